"""Strategies: how often a player took each relative action in each relative state."""

from dataclasses import dataclass, field
from typing import Annotated, Self

import msgspec
import numpy as np

from gym_pacman_hitl.errors import PacmanError
from gym_pacman_hitl.files import PathLike, read_json, write_text
from gym_pacman_hitl.game.actions import DIRECTIONS
from gym_pacman_hitl.game.index import distinct_rows
from gym_pacman_hitl.game.layout import MAX_CELLS
from gym_pacman_hitl.game.relative import (
    EXIT_NAMES,
    FOOD,
    GHOSTS,
    RELATIVE_WIDTH,
    WAY,
    WAY_EXITS,
    WAYS,
    describe_relative,
    exit_distances,
)
from gym_pacman_hitl.game.state import Ints, Rows
from gym_pacman_hitl.recordings.coverage import Coverage, coverage
from gym_pacman_hitl.recordings.reading import Sources, read_recordings
from gym_pacman_hitl.recordings.recording import Recording

FORMAT = "pacman-hitl-strategy"
VERSION = 1

Count = Annotated[int, msgspec.Meta(ge=0, le=10**12)]
Distance = Annotated[int, msgspec.Meta(ge=1, le=MAX_CELLS)] | None


class Tally(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How a player's games on one layout ended."""

    wins: Count = 0
    losses: Count = 0
    unfinished: Count = 0  # abandoned or cut off
    drills: Count = 0  # begun mid-game, and so no measure of the player

    def __add__(self, other: "Tally") -> "Tally":
        pairs = zip(msgspec.structs.astuple(self), msgspec.structs.astuple(other), strict=True)
        return Tally(*map(sum, pairs))

    @property
    def games(self) -> int:
        return self.wins + self.losses + self.unfinished + self.drills


@dataclass(frozen=True, eq=False, repr=False)
class Strategy:
    """Counts by relative state, with exact distances. Agents apply their labels to it.

    Stops are not counted. The move of a round that ended in death is counted apart, in `fatal`.
    """

    states: Rows = field(default_factory=lambda: np.empty((0, RELATIVE_WIDTH), np.int16))
    counts: Ints = field(default_factory=lambda: np.empty((0, DIRECTIONS), np.int64))
    fatal: Ints = field(default_factory=lambda: np.empty((0, DIRECTIONS), np.int64))
    results: dict[str, Tally] = field(default_factory=dict)  # by layout name
    players: tuple[str, ...] = ()
    simulated: bool = False  # whether any of its games was played by a script

    @classmethod
    def from_recordings(cls, sources: Sources, observations: int | None = None) -> Self:
        """Count the moves in files, folders or `Recording`s: all, or the first `observations`."""
        games, parts = [], []
        wanted = np.inf if observations is None else observations
        for game in read_recordings(sources):
            if wanted <= 0:
                break
            states, actions, fatal = game.relative_moves()
            kept = np.cumsum(~fatal) <= wanted
            wanted -= (~fatal).sum()
            games.append(game)
            parts.append((states[kept], actions[kept], fatal[kept]))
        if not games:
            return cls()
        states, actions, fatal = map(np.concatenate, zip(*parts, strict=True))
        taken = (actions[:, None] == np.arange(DIRECTIONS)).astype(np.int64)
        results: dict[str, Tally] = {}
        for game in games:
            results[game.layout.name] = results.get(game.layout.name, Tally()) + _tally(game)
        return cls(
            *_summed(states, taken * ~fatal[:, None], taken * fatal[:, None]),
            results,
            tuple(sorted({game.player for game in games})),
            any(game.simulated for game in games),
        )

    def merge(self, *others: "Strategy") -> Self:
        """The sum of this strategy and others."""
        parts: list[Strategy] = [self, *others]
        columns = zip(*((part.states, part.counts, part.fatal) for part in parts), strict=True)
        layouts = dict.fromkeys(name for part in parts for name in part.results)
        return type(self)(
            *_summed(*map(np.concatenate, columns)),
            {
                name: sum((part.results.get(name, Tally()) for part in parts), Tally())
                for name in layouts
            },
            tuple(sorted({player for part in parts for player in part.players})),
            any(part.simulated for part in parts),
        )

    __add__ = merge

    @property
    def games(self) -> int:
        return sum(tally.games for tally in self.results.values())

    @property
    def observations(self) -> int:
        """The moves counted, fatal ones aside, as the thesis counts them."""
        return int(self.counts.sum())

    @property
    def name(self) -> str:
        """Who played, marked if that was a script."""
        names = ", ".join(self.players) or "nobody"
        marked = not self.simulated or all("simulated" in name for name in self.players)
        return names if marked else f"{names} (simulated)"

    def coverage(self) -> dict[str, Coverage]:
        """By field piece."""
        return coverage(self.states, self.counts.sum(axis=1))

    def lines(self, most: int | None = None) -> list[str]:
        """The most observed relative states with their counts, as the thesis prints them."""
        order = np.argsort(-self.counts.sum(axis=1), kind="stable")[:most]
        return [
            f"{describe_relative(self.states[index])}: {_named(self.counts[index])}"
            + (f" fatal: {_named(self.fatal[index])}" if self.fatal[index].any() else "")
            for index in order
        ]

    def save(self, path: PathLike) -> None:
        """Write JSON, one relative state to a line."""
        header = _File(FORMAT, VERSION, list(self.players), self.simulated, self.results, [])
        entries = (
            _Entry(
                WAYS[state[WAY]],
                exit_distances(state, FOOD),
                exit_distances(state, GHOSTS),
                _named(counts),
                _named(fatal),
            )
            for state, counts, fatal in zip(self.states, self.counts, self.fatal, strict=True)
        )
        body = b",\n".join(map(msgspec.json.encode, entries))
        write_text(path, (msgspec.json.encode(header)[:-2] + b"\n" + body + b"\n]}\n").decode())

    @classmethod
    def load(cls, path: PathLike) -> Self:
        stored = read_json(path, _File, FORMAT, VERSION)
        try:
            rows = np.array([_row(entry) for entry in stored.states], np.int64)
        except PacmanError as error:
            raise PacmanError(f"{path}: {error}") from None
        columns = rows.reshape(-1, RELATIVE_WIDTH + 2 * DIRECTIONS)
        states, counts, fatal = np.split(columns, [RELATIVE_WIDTH, -DIRECTIONS], axis=1)
        arrays = _summed(states.astype(np.int16), counts, fatal)
        return cls(*arrays, stored.results, tuple(stored.players), stored.simulated)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Strategy) and all(
            np.array_equal(mine, theirs) if isinstance(mine, np.ndarray) else mine == theirs
            for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True)
        )

    def __repr__(self) -> str:
        return (
            f"Strategy of {self.name}: {self.games:,} games, {self.observations:,} observations"
            f" in {len(self.states):,} relative states"
        )

    def __str__(self) -> str:
        return "\n".join([repr(self), *self.lines(10), *["..."] * (len(self.states) > 10)])


def _tally(game: Recording) -> Tally:
    kind = {"win": "wins", "loss": "losses", None: "unfinished"}[game.outcome]
    return Tally(**{kind if game.from_the_start else "drills": 1})


def _summed(states: Rows, counts: Ints, fatal: Ints) -> tuple[Rows, Ints, Ints]:
    """One row for each distinct state, in a fixed order."""
    distinct, numbers = distinct_rows(states)
    totals = np.zeros((2, len(distinct), DIRECTIONS), np.int64)
    np.add.at(totals[0], numbers, counts)
    np.add.at(totals[1], numbers, fatal)
    order = np.lexsort(distinct.T[::-1])
    return distinct[order], totals[0, order], totals[1, order]


def _named(counts: Ints) -> dict[str, int]:
    return {name: count for name, count in zip(EXIT_NAMES, counts.tolist(), strict=True) if count}


class _Entry(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    way: str
    food: dict[str, Distance]
    ghosts: dict[str, Distance]
    counts: dict[str, Count]
    fatal: dict[str, Count] = {}


class _File(msgspec.Struct):
    format: str
    version: int
    players: list[str]
    simulated: bool
    results: dict[str, Tally]
    states: list[_Entry]


def _row(entry: _Entry) -> list[int]:
    if entry.way not in WAY_EXITS:
        raise PacmanError(f"unknown way {entry.way!r}")
    exits = {EXIT_NAMES[way] for way in WAY_EXITS[entry.way]}
    row = [WAYS.index(entry.way)]
    for values in (entry.food, entry.ghosts, entry.counts, entry.fatal):
        if not exits.issuperset(values):
            raise PacmanError(f"a {entry.way} has no exit {min(set(values) - exits)!r}")
        row += [values.get(name) or 0 for name in EXIT_NAMES]
    return row
