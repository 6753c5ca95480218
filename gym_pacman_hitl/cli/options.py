"""Options that several commands take."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from gym_pacman_hitl.agents.policy import Policy
    from gym_pacman_hitl.envs.setting import Setting
    from gym_pacman_hitl.game.game import Game
    from gym_pacman_hitl.recordings.study import Seat

GHOSTS_HELP = "random, directional, directional:SHARE, or a file of trained ghosts."

Agent = Annotated[str, Argument(metavar="AGENT", help="See pacman-hitl --help.")]
Recordings = Annotated[list[Path], Argument(metavar="RECORDING...", help="Files or folders.")]
Layout = Annotated[str, Option(help="A bundled layout's name, or a .lay file.")]
Layouts = Annotated[list[str] | None, Option(help="A name or a .lay file; may be repeated.")]
Ghosts = Annotated[str, Option(help=GHOSTS_HELP)]
NumGhosts = Annotated[int | None, Option(help="Keep only the first so many ghosts.")]
Rewards = Annotated[str, Option(help="berkeley or level-k.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.")]
RoundLimit = Annotated[int, Option(min=1, help="Rounds after which a game is cut off.")]
Workers = Annotated[int | None, Option(min=1, help="Processes.  [default: one for each core]")]
Folder = Annotated[Path, Option("--out", "-o", file_okay=False, help="The folder to write to.")]
Speed = Annotated[float, Option(help="Rounds a second.")]


@dataclass(frozen=True)
class Rules:
    ghosts: Ghosts = "random"
    num_ghosts: NumGhosts = None
    rewards: Rewards = "berkeley"

    def game(self, layout: str) -> "Game":
        from gym_pacman_hitl.game.game import Game

        return Game(layout, self.ghosts, self.num_ghosts, self.rewards)


@dataclass(frozen=True)
class Shielding:
    """Any of the shield's settings turns it on."""

    shield: Annotated[bool, Option("--shield", help="Block needlessly risky moves.")] = False
    shield_horizon: Annotated[int | None, Option(help="Rounds ahead.  [default: 10]")] = None
    delta: Annotated[float | None, Option(help="1 allows the safest moves only, 0 all.")] = None
    threshold: Annotated[float | None, Option(help="A risk that is always allowed.")] = None
    patience: Annotated[
        int | None, Option(help="Rounds without food before the threshold starts to rise.")
    ] = None
    relaxation: Annotated[float | None, Option(help="Its rise a round.  [default: 0.01]")] = None
    shield_ghosts: Annotated[
        str | None, Option(help="The ghosts that the shield assumes, or recordings to learn them.")
    ] = None

    def settings(self) -> dict[str, Any] | None:
        given = {name.removeprefix("shield_"): value for name, value in vars(self).items()}
        chosen = {name: value for name, value in given.items() if value is not None}
        if not chosen.pop("shield") and not chosen:
            return None
        if self.shield_ghosts is not None and Path(self.shield_ghosts).exists():
            from gym_pacman_hitl.recordings import fit_ghosts

            chosen["ghosts"] = fit_ghosts(self.shield_ghosts).name
        return chosen


@dataclass(frozen=True)
class Seating:
    player: Annotated[str | None, Option(help="Who is playing.  [default: anonymous]")] = None
    turn_based: Annotated[bool, Option("--turn-based", help="Wait for a key each round.")] = False
    speed: Speed = 5.0
    simulated: Annotated[
        str | None,
        Option(help="A skill, such as expert, or an AGENT, to play instead of a person."),
    ] = None

    def seat(self, game: "Game") -> tuple[str, Callable[[], AbstractContextManager["Seat"]]]:
        """The player's name, and what opens the seat."""
        if self.simulated is None:
            from gym_pacman_hitl.recordings.keyboard import KeyboardPlayer

            name = "anonymous" if self.player is None else self.player
            return name, lambda: KeyboardPlayer(self.speed, self.turn_based)
        from gym_pacman_hitl.agents.seat import SimulatedSeat
        from gym_pacman_hitl.agents.simulated import SIMULATED_PLAYERS
        from gym_pacman_hitl.experiments.lookup import load_agent

        script = SIMULATED_PLAYERS.get(self.simulated) or load_agent(self.simulated, game)
        return self.player or script.name, lambda: nullcontext(SimulatedSeat(script))


def contestant(
    agent: str, layout: str, rules: Rules, shielding: Shielding, round_limit: int = 1000
) -> tuple["Policy", "Setting"]:
    from gym_pacman_hitl.envs.setting import Setting
    from gym_pacman_hitl.experiments.lookup import load_agent

    game = rules.game(layout)
    return load_agent(agent, game, shielding.settings()), Setting(game, round_limit=round_limit)
