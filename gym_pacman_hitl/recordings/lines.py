"""The recording format: JSON Lines, made to be appended to while a game is played.

A *game line* describes a game and holds its rounds so far. A *round line* adds one round. A game
is written as a game line with its first round, then round lines, and then a full game line that
supersedes them. So a crash loses at most the line being written, and damage to any one line of a
finished game loses nothing.
"""

import functools
import re
from collections.abc import Iterable
from typing import Any

import msgspec
import numpy as np

from gym_pacman_hitl.errors import PacmanError
from gym_pacman_hitl.game.layout import Layout
from gym_pacman_hitl.game.state import Outcome, State
from gym_pacman_hitl.recordings.recording import Recording, replay_game

FORMAT = "pacman-hitl-recording"
VERSION = 1
SUFFIX = ".jsonl"


class StoredLayout(msgspec.Struct, frozen=True):
    name: str
    rows: tuple[str, ...]
    num_ghosts: int

    @classmethod
    def of(cls, layout: Layout) -> "StoredLayout":
        return cls(layout.name, layout.rows, layout.num_ghosts)


class StoredState(msgspec.Struct):
    pacman: tuple[int, int]
    heading: int
    ghosts: list[tuple[float, float]]
    ghost_headings: list[int]
    scared: list[int]
    food: list[tuple[int, int]]
    capsules: list[tuple[int, int]]


class GameLine(msgspec.Struct, kw_only=True):
    format: str = FORMAT
    version: int = VERSION
    game: str
    player: str
    simulated: bool
    layout: StoredLayout
    ghosts: str
    rewards: str
    start: StoredState | None  # None for the layout's own start
    outcome: Outcome | None
    score: float
    rounds: list[str]  # each a digit for Pac-Man's action, then one for each ghost's


class RoundLine(msgspec.Struct):
    game: str
    round: int
    moves: str


def encode(line: GameLine | RoundLine) -> bytes:
    return msgspec.json.encode(line) + b"\n"


def round_digits(action: int, ghost_actions: Iterable[int]) -> str:
    return str(action) + "".join(map(str, ghost_actions))


def game_line(recording: Recording) -> GameLine:
    rounds = zip(recording.actions.tolist(), recording.ghost_actions.tolist(), strict=True)
    return GameLine(
        game=recording.id,
        player=recording.player,
        simulated=recording.simulated,
        layout=StoredLayout.of(recording.layout),
        ghosts=recording.ghosts,
        rewards=recording.rewards,
        start=None if recording.from_the_start else StoredState(**recording.start.to_dict()),
        outcome=recording.outcome,
        score=recording.score,
        rounds=[round_digits(*moves) for moves in rounds],
    )


def recording_of(line: GameLine, rounds: list[str]) -> Recording:
    """The game that `line` describes, with these rounds."""
    layout = stored_layout(line.layout)
    start = replay_game(layout, layout.name, line.rewards).initial_state()
    if line.start is not None:
        values: dict[str, Any] = msgspec.structs.asdict(line.start)
        start = State.of(layout, **values)
    digits, width = "".join(rounds), 1 + layout.num_ghosts
    if not (set(map(len, rounds)) <= {width} and re.fullmatch("[0-4]*", digits)):
        raise PacmanError(f"each round must be {width} digits from 0 to 4")
    moves = np.frombuffer(digits.encode(), np.uint8).reshape(-1, width).astype(np.int64) - ord("0")
    details = line.ghosts, line.rewards, line.player, line.simulated, line.game
    return Recording(start, moves[:, 0].copy(), moves[:, 1:].copy(), *details)


@functools.lru_cache(maxsize=32)
def stored_layout(stored: StoredLayout) -> Layout:
    return Layout.parse("\n".join(stored.rows), stored.name).with_ghosts(stored.num_ghosts)
