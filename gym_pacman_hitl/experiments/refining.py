"""The loop: verify a strategy, have the player drill its weak spots, and verify it again."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.wrappers import TimeLimit

from gym_pacman_hitl import ROUND_LIMIT
from gym_pacman_hitl.agents.strategy import Strategy
from gym_pacman_hitl.envs.setting import Setting
from gym_pacman_hitl.errors import one_of, whole_number
from gym_pacman_hitl.experiments.lookup import IMITATORS
from gym_pacman_hitl.experiments.tables import Table, count, number
from gym_pacman_hitl.experiments.trials import quick_verifier
from gym_pacman_hitl.experiments.weak_spots import WeakSpot, weak_spots
from gym_pacman_hitl.files import PathLike
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.shield import OnlineShield
from gym_pacman_hitl.recordings.recorder import RecordGames
from gym_pacman_hitl.recordings.study import Seat, env_of
from gym_pacman_hitl.results import Interval

_SAMPLED_GAMES = 10_000
_BARS = 8


@dataclass(frozen=True)
class Checkpoint:
    moves: int  # made in drills so far
    observations: int
    method: str
    win: Interval  # within the round limit
    weak_spots: list[WeakSpot]


class Refinement:
    """Drills are ordinary recordings with a start state, written to `folder` move by move.

    Args:
        strategy: what is known of the player so far.
        agent: the kind of agent to verify.
        drills: between two verifications.
        moves: the most rounds of one drill.
        lead: how many rounds before a weak spot its drill begins.
    """

    def __init__(
        self,
        strategy: Strategy,
        game: Game,
        folder: PathLike,
        player: str,
        *,
        agent: str = "safe",
        drills: int = 8,
        moves: int = 6,
        lead: int = 0,
        seed: int = 0,
    ) -> None:
        self.strategy, self.game, self.folder, self.player = strategy, game, folder, player
        self.kind = one_of("agent", agent, IMITATORS)
        self.drills, self.moves = whole_number("drills", drills, 1), whole_number("moves", moves, 1)
        self.lead = whole_number("lead", lead, 0, self.moves - 1)
        self.checkpoints: list[Checkpoint] = []
        self._rng = np.random.default_rng([whole_number("seed", seed), strategy.observations])
        self._shield, self.moves_made = OnlineShield(game), 0

    def run(self, seat: Seat, rounds: int, target: float | None = None) -> None:
        """Drill so many times, or until the win probability is at least `target`."""
        for turn in range(whole_number("rounds", rounds) + 1):
            seat.announce("Verifying")
            last = self.verify()
            done = turn == rounds or not last.weak_spots or last.win.low >= (target or np.inf)
            bars = {
                f"After {own.moves} drill moves": (own.win.middle, f"wins {own.win.middle:.0%}")
                for own in self.checkpoints[-_BARS:]
            }
            seat.rest("That is all: thank you" if done else "The agent made from your moves", bars)
            if done:
                return
            self.drill(seat, last.weak_spots)

    def verify(self) -> Checkpoint:
        agent: Any = IMITATORS[self.kind](self.strategy)
        verifier = quick_verifier(Setting(self.game))
        result = verifier.check(agent, ROUND_LIMIT, games=_SAMPLED_GAMES, seed=self._rng)
        spots = self.weak_spots()
        made = self.moves_made, self.strategy.observations
        self.checkpoints.append(Checkpoint(*made, result.method, result.win, spots))
        return self.checkpoints[-1]

    def weak_spots(self) -> list[WeakSpot]:
        agent: Any = IMITATORS[self.kind](self.strategy)
        return weak_spots(agent, self._shield, self.drills, self.lead, self._rng)

    def drill(self, seat: Seat, spots: list[WeakSpot]) -> None:
        """One drill for each spot, and round again if there are too few."""
        starts = itertools.chain(*zip(*(spot.starts for spot in spots), strict=True))
        limited = TimeLimit(env_of(self.game), self.moves)
        with RecordGames(limited, self.folder, self.player, seat.simulated) as env:
            self.folder = env.path  # one file for the whole sitting
            for place, start in zip(range(1, self.drills + 1), starts, strict=False):
                caption = f"Drill {place} of {self.drills}"
                try:
                    seat.play(env, int(self._rng.integers(2**63)), start, caption)
                finally:
                    if (game := env.recording) is not None and game.rounds:
                        self.strategy += Strategy.from_recordings(game)
                        self.moves_made += game.rounds

    def table(self) -> Table:
        rows = [
            {
                "Drill moves": count(own.moves),
                "Observations": count(own.observations),
                "Win probability": number(
                    own.win.middle, None if own.method == "exact" else own.win, 4
                ),
                "Method": own.method,
                "Weakest spot": own.weak_spots[0].situation if own.weak_spots else "none",
            }
            for own in self.checkpoints
        ]
        note = f"Within {ROUND_LIMIT:,} rounds. Statistical intervals hold at 95%."
        return Table(f"{self.kind} of {self.strategy.name} on {self.game.layout.name}", rows, note)
