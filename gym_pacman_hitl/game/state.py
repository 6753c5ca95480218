"""A game state: one row of int16 for compiled code, and `State` around it for people."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from gym_pacman_hitl.errors import PacmanError, whole_number
from gym_pacman_hitl.game.actions import COLUMN_STEP, DIRECTIONS, OPPOSITE, ROW_STEP, STOP
from gym_pacman_hitl.game.layout import Layout, Position

Row = NDArray[np.int16]  # (width,) one state
Rows = NDArray[np.int16]  # (states, width)
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Outcome = Literal["win", "loss"]

# A row holds these fields, then a block for each ghost, then one bit for each pellet.
PACMAN, HEADING, OUTCOME, FOOD_LEFT, FIRST_GHOST = range(5)
# A ghost's block. With HALFWAY set it has left CELL towards FACING. It faces STOP until it moves.
CELL, FACING, HALFWAY, TIMER, GHOST_FIELDS = range(5)
PELLETS_PER_WORD = 16
PLAYING, WON, LOST, CUT_OFF = range(4)  # the rules never cut a game off; a round limit does
OUTCOMES: tuple[Outcome | None, ...] = (None, "win", "loss", None)
SCARED_ROUNDS = 40

_HALF_STEPS = np.transpose([ROW_STEP, COLUMN_STEP]) / 2
_FIELDS = ("pacman", "heading", "ghosts", "ghost_headings", "scared", "food", "capsules")


def first_pellet_word(layout: Layout) -> int:
    return FIRST_GHOST + GHOST_FIELDS * layout.num_ghosts


def pellets_left(layout: Layout, states: Rows, first: int | None = None) -> Bools:
    """(states, pellets): which of `layout.pellets`, or of the first so many, are still there."""
    words = np.ascontiguousarray(states[:, first_pellet_word(layout) :], "<i2")
    count = len(layout.pellets) if first is None else first
    return np.unpackbits(words.view(np.uint8), axis=1, count=count, bitorder="little").view(bool)


def ghost_fields(layout: Layout, states: Rows) -> Rows:
    """(states, ghosts, fields)."""
    blocks = states[:, FIRST_GHOST : first_pellet_word(layout)]
    return blocks.reshape(len(states), layout.num_ghosts, GHOST_FIELDS)


def ghost_positions(layout: Layout, states: Rows) -> Floats:
    """(states, ghosts, 2): rows and columns, which may end in a half."""
    blocks = ghost_fields(layout, states)
    steps = _HALF_STEPS[blocks[..., FACING]] * blocks[..., HALFWAY, None]
    return np.asarray(layout.positions[blocks[..., CELL]] + steps)


def pack_states(layout: Layout, pacman: Ints, headings: Ints, ghosts: Ints, pellets: Bools) -> Rows:
    """Rows of live games, from cell numbers, ghost blocks (states, ghosts, fields) and pellets."""
    first = first_pellet_word(layout)
    words = math.ceil(pellets.shape[1] / PELLETS_PER_WORD)
    bits = np.zeros((len(pacman), words * PELLETS_PER_WORD), bool)
    bits[:, : pellets.shape[1]] = pellets
    states = np.zeros((len(pacman), first + words), np.int16)
    states[:, PACMAN] = pacman
    states[:, HEADING] = headings
    states[:, FOOD_LEFT] = pellets[:, len(layout.capsules) :].sum(axis=1)
    states[:, FIRST_GHOST:first] = ghosts.reshape(len(pacman), first - FIRST_GHOST)
    states[:, first:] = np.packbits(bits, axis=1, bitorder="little").view("<i2")
    return states


@dataclass(frozen=True, slots=True, repr=False)
class State:
    """Everything that can change in a game. Immutable and hashable."""

    layout: Layout
    data: bytes

    def __hash__(self) -> int:
        return hash(self.data)

    @classmethod
    def of(
        cls,
        layout: Layout,
        *,
        pacman: Sequence[int] | None = None,
        heading: int | None = None,
        ghosts: Sequence[Sequence[float]] | None = None,
        ghost_headings: Sequence[int] | None = None,
        scared: Sequence[int] | None = None,
        food: Iterable[Sequence[int]] | None = None,
        capsules: Iterable[Sequence[int]] | None = None,
    ) -> Self:
        """A live state on `layout`. Whatever is left out is as at the start of a game."""
        cell = _cell_number(layout, "Pac-Man", layout.pacman if pacman is None else pacman)
        exits = layout.exits(layout.cells[cell])
        headings = [way for way in range(DIRECTIONS) if OPPOSITE[way] in exits]
        if not headings:
            raise PacmanError(f"Pac-Man is walled in at {layout.cells[cell]}")
        if heading is not None and heading not in headings:
            raise PacmanError(f"Pac-Man cannot have entered {pacman} with heading {heading!r}")

        count = layout.num_ghosts
        columns = (
            layout.ghosts if ghosts is None else ghosts,
            [STOP] * count if ghost_headings is None else ghost_headings,
            [0] * count if scared is None else scared,
        )
        if any(len(column) != count for column in columns):
            raise PacmanError(f"this game has {count} ghosts: give a place, heading and timer each")
        blocks = [_ghost_block(layout, *ghost) for ghost in zip(*columns, strict=True)]

        left = _subset("capsule", capsules, layout.capsules) + _subset("food", food, layout.food)
        states = pack_states(
            layout,
            np.array([cell]),
            np.array([headings[0] if heading is None else heading]),
            np.array([blocks], np.int64),
            np.array([left], bool),
        )
        return cls(layout, states.tobytes())

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON. `State.of(layout, **values)` gives a live state back."""
        values = {name: getattr(self, name) for name in _FIELDS}
        return values | {"food": sorted(self.food), "capsules": sorted(self.capsules)}

    @property
    def row(self) -> Row:
        """A fresh copy for compiled code."""
        return np.frombuffer(self.data, np.int16).copy()

    @property
    def pacman(self) -> Position:
        return self.layout.cells[self._words[PACMAN]]

    @property
    def heading(self) -> int:
        """The direction of Pac-Man's last real move."""
        return self._words[HEADING]

    @property
    def ghosts(self) -> tuple[tuple[float, float], ...]:
        """Each ghost's (row, column). A scared ghost may be half way between two cells."""
        return tuple(map(tuple, ghost_positions(self.layout, self.row[None])[0].tolist()))

    @property
    def ghost_headings(self) -> tuple[int, ...]:
        """Each ghost's last move; Stop if it has not moved since it was placed."""
        return self._ghost_field(FACING)

    @property
    def scared(self) -> tuple[int, ...]:
        """Each ghost's timer."""
        return self._ghost_field(TIMER)

    @property
    def food(self) -> frozenset[Position]:
        return self._pellets().difference(self.layout.capsules)

    @property
    def capsules(self) -> frozenset[Position]:
        return self._pellets().intersection(self.layout.capsules)

    @property
    def outcome(self) -> Outcome | None:
        return OUTCOMES[self._words[OUTCOME]]

    @property
    def _words(self) -> Sequence[int]:
        return memoryview(self.data).cast("h")

    def _ghost_field(self, field: int) -> tuple[int, ...]:
        end = first_pellet_word(self.layout)
        return tuple(self._words[FIRST_GHOST + field : end : GHOST_FIELDS])

    def _pellets(self) -> frozenset[Position]:
        left = pellets_left(self.layout, self.row[None])[0].tolist()
        return frozenset(at for at, there in zip(self.layout.pellets, left, strict=True) if there)

    def __repr__(self) -> str:
        return (
            f"State(pacman={self.pacman}, ghosts={self.ghosts}, scared={self.scared},"
            f" food left={self._words[FOOD_LEFT]}, outcome={self.outcome!r})"
        )


def _cell_number(layout: Layout, who: str, position: Sequence[float]) -> int:
    numbers: dict[Any, int] = layout.cell_numbers
    if tuple(position) not in numbers:
        raise PacmanError(f"{who} cannot be at {tuple(position)}: not an open cell")
    return numbers[tuple(position)]


def _ghost_block(layout: Layout, position: Sequence[float], way: int, timer: int) -> list[int]:
    way = whole_number("a ghost's heading", way, 0, STOP)
    timer = whole_number("a ghost's timer", timer, 0, SCARED_ROUNDS)
    if len(position) != 2 or all(coordinate % 1 == 0 for coordinate in position):
        return [_cell_number(layout, "a ghost", position), way, 0, timer]
    row, column = position
    cell = _cell_number(layout, "a ghost", (row - ROW_STEP[way] / 2, column - COLUMN_STEP[way] / 2))
    if timer == 0 or way not in layout.exits(layout.cells[cell]):
        raise PacmanError(f"a ghost at {tuple(position)} must be scared and between two open cells")
    return [cell, way, 1, timer]


def _subset(
    kind: str, chosen: Iterable[Sequence[int]] | None, drawn: tuple[Position, ...]
) -> list[bool]:
    places = set(drawn) if chosen is None else set(map(tuple, chosen))
    if extra := places.difference(drawn):
        raise PacmanError(f"the layout has no {kind} at {min(extra)}")
    return [position in places for position in drawn]
