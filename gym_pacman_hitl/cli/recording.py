"""The commands about recorded games: `play`, `replay` and `minari`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from gym_pacman_hitl.cli.command import Output
from gym_pacman_hitl.cli.options import (
    Folder,
    Layout,
    Layouts,
    Recordings,
    Rules,
    Seating,
    Seed,
    Shielding,
    Speed,
    contestant,
)
from gym_pacman_hitl.errors import PacmanError
from gym_pacman_hitl.layouts import TRAINING

if TYPE_CHECKING:
    from gym_pacman_hitl.recordings.recording import Recording


def play(
    seating: Seating,
    rules: Rules,
    shielding: Shielding,
    out: Folder = Path("recordings"),
    layout: Layouts = None,
    games: Annotated[int | None, Option(min=1, help="Stop after so many.")] = None,
    seed: Seed = 0,
) -> Output:
    """Record a person's games, on the seven training layouts or your own."""
    from gym_pacman_hitl.experiments.strategy_report import coverage_table
    from gym_pacman_hitl.recordings.study import Study

    mazes = [rules.game(name) for name in layout or TRAINING]
    player, open_seat = seating.seat(mazes[0])
    study = Study(player, out, mazes, seed, shielding.settings())
    with open_seat() as seat:
        study.run(seat, games or (len(mazes) if seat.simulated else None))
    pieces = study.coverage()
    moves = sum(piece.observations for piece in pieces.values())
    values = {"player": study.player, "games": study.finished, "observations": moves}
    who = study.recordings[-1].player_label if study.recordings else study.player
    text = f"{who}: {study.finished} finished games and {moves:,} observations in {out}"
    return Output(values | {"coverage": pieces}, coverage_table(pieces), text)


def replay(
    source: Annotated[str, Argument(metavar="RECORDING|AGENT", help="An agent plays a new game.")],
    rules: Rules,
    shielding: Shielding,
    gif: Annotated[
        Path | None, Option("--gif", "--out", "-o", help="Write a GIF, and open no window.")
    ] = None,
    game: Annotated[int, Option(help="Which recorded game: 1 is the first, -1 the last.")] = 1,
    layout: Layout = "small",
    speed: Speed = 8.0,
    risks: Annotated[bool, Option("--risks", help="Show each move's risk in percent.")] = False,
    seed: Seed = 0,
) -> Output:
    """Watch a recorded game or an agent's, or write it as a GIF."""
    from gym_pacman_hitl.agents.runs import record_games
    from gym_pacman_hitl.game.game import Game
    from gym_pacman_hitl.game.ghosts import built_in_ghosts
    from gym_pacman_hitl.game.shield import OnlineShield
    from gym_pacman_hitl.recordings.replay import save_gif, watch

    if Path(source).exists() or (":" not in source and set(source) & set("./\\")):
        recording = _recorded_game(source, game)
        played = Game(recording.layout, built_in_ghosts(recording.ghosts) or rules.ghosts)
    else:
        policy, setting = contestant(source, layout, rules, shielding)
        recording, played = record_games(policy, setting, 1, seed)[0], setting.game
    shield = OnlineShield(played, **shielding.settings() or {}) if risks else None
    if gif is None:
        watch(recording, speed, shield)
    else:
        save_gif(recording, gif, speed, shield)
    values = {name: getattr(recording, name) for name in ("player", "rounds", "score", "outcome")}
    text = f"{recording.player_label} on {recording.layout.name}: {recording.rounds} rounds,"
    text += f" score {recording.score:.0f}, {recording.outcome or 'unfinished'}"
    return Output(values, text, *[f"Wrote {gif}"] * (gif is not None))


def minari(
    recordings: Recordings,
    dataset: Annotated[str, Option(help="Its id in Minari's local store.")] = "pacman/play-v0",
    view: Annotated[str, Option(help="vector, relative or planes.")] = "vector",
    player: Annotated[str | None, Option(help="Use only this player's games.")] = None,
) -> Output:
    """Export recordings for offline RL: one Minari dataset for each layout."""
    from gym_pacman_hitl.recordings import export_minari
    from gym_pacman_hitl.recordings.reading import games_of

    ids = export_minari(games_of(player, recordings), dataset, view)
    return Output({"datasets": ids}, *(f"Wrote the Minari dataset {name}" for name in ids))


def _recorded_game(source: str, number: int) -> "Recording":
    from gym_pacman_hitl.recordings import read_recordings

    games = read_recordings(source)
    if not 0 < abs(number) <= len(games):
        raise PacmanError(f"there is no game {number}: {source} holds {len(games)}")
    return games[number - (number > 0)]
