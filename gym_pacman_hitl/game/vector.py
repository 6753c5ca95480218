"""The default observation: a flat vector in [-1, 1] from which the whole state can be read."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gym_pacman_hitl.errors import PacmanError
from gym_pacman_hitl.game.actions import COLUMN_STEP, DIRECTIONS, ROW_STEP, STOP
from gym_pacman_hitl.game.compiling import inlined_kernel, kernel
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.ghosts import ghost_offset
from gym_pacman_hitl.game.layout import Layout
from gym_pacman_hitl.game.rules import ghost_block
from gym_pacman_hitl.game.state import (
    FACING,
    HEADING,
    PACMAN,
    SCARED_ROUNDS,
    TIMER,
    Ints,
    Row,
    Rows,
    pack_states,
)
from gym_pacman_hitl.game.tables import Packed, Rules

Vectors = NDArray[np.float32]

# Pac-Man's values, then each ghost's, then 1 for each pellet that is left. A ghost's row and
# column are counted from Pac-Man; DOWN and ACROSS are the step that an actor last made.
ROW, COLUMN, DOWN, ACROSS = range(4)
FIRST_EXIT, PACMAN_VALUES = 4, 8
SCARED, NEARNESS, GHOST_VALUES = 4, 5, 6

_STEPS = np.array([ROW_STEP, COLUMN_STEP], np.float32)
_EIGHT_VALUES = np.dtype([("values", np.float32, (8,))])
_BIT_VALUES = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(np.float32)
_BITS = _BIT_VALUES.view(_EIGHT_VALUES)[:, 0]


def vector_size(layout: Layout) -> int:
    return PACMAN_VALUES + GHOST_VALUES * layout.num_ghosts + len(layout.pellets)


@inlined_kernel
def write_vector(rules: Rules, state: Row, vector: Vectors) -> None:
    # Unsigned indices and single precision throughout: this bounds the vector env's speed.
    cell, heading = np.uint16(state[PACMAN]), np.uint16(state[HEADING])
    per_row, per_column = (
        np.float32(0.5) / np.float32(rules.height),
        np.float32(0.5) / np.float32(rules.width),
    )
    vector[ROW] = np.float32(4 * rules.row[cell] + 2 - 2 * rules.height) * per_row
    vector[COLUMN] = np.float32(4 * rules.column[cell] + 2 - 2 * rules.width) * per_column
    vector[DOWN], vector[ACROSS] = _STEPS[0, heading], _STEPS[1, heading]
    for way in range(DIRECTIONS):
        vector[FIRST_EXIT + way] = _BIT_VALUES[np.uint8(rules.exits[cell]), way]
    for ghost in range(rules.ghosts):
        at, own = ghost_block(ghost), PACMAN_VALUES + GHOST_VALUES * int(np.uint8(ghost))
        facing, (rows, columns) = np.uint16(state[at + FACING]), ghost_offset(rules, state, ghost)
        vector[own + ROW] = np.float32(rows) * per_row
        vector[own + COLUMN] = np.float32(columns) * per_column
        vector[own + DOWN], vector[own + ACROSS] = _STEPS[0, facing], _STEPS[1, facing]
        vector[own + SCARED] = np.float32(state[at + TIMER]) * np.float32(1 / SCARED_ROUNDS)
        vector[own + NEARNESS] = np.float32(2) / np.float32(max(abs(rows) + abs(columns), 2))
    first_word, first_value = (
        np.uint16(rules.first_pellet_word),
        np.uint16(len(vector) - rules.pellets),
    )
    _write_bits(state[first_word:], vector[first_value:])


@inlined_kernel
def _write_bits(words: Row, values: Vectors) -> None:
    """One value for each bit, copied eight at a time from a table of the 256 bytes."""
    octets, whole = words.view(np.uint8), len(values) >> 3
    eights = values[: 8 * whole].view(_EIGHT_VALUES)
    for index in range(whole):
        eights[index] = _BITS[octets[index]]
    for bit in range(np.uint64(len(values) & 7)):
        values[np.uint64(8 * whole) + bit] = _BIT_VALUES[octets[np.uint64(whole)], bit]


@kernel
def write_vectors(packed: Packed, states: Rows, vectors: Vectors) -> None:
    rules = packed[0]
    for index in range(len(states)):
        write_vector(rules, states[index], vectors[index])


def read_vectors(game: Game, vectors: Vectors) -> Rows:
    """The live states that gave these observations."""
    layout, rules = game.layout, game.rules
    count, size = len(vectors), np.array(layout.shape)
    pellets = PACMAN_VALUES + GHOST_VALUES * layout.num_ghosts
    values = np.clip(np.nan_to_num(vectors), -1, 1)
    seen = values[:, PACMAN_VALUES:pellets].reshape(count, layout.num_ghosts, GHOST_VALUES)
    pacman = _whole(((values[:, :DOWN] + 1) * size - 1) / 2)
    facing = _direction(seen)
    halves = 2 * pacman[:, None] + _whole(2 * size * seen[..., :DOWN])
    halfway = (halves % 2).max(axis=-1)
    left = (halves - halfway[..., None] * _whole(_STEPS.T[facing])) // 2
    timers = _whole(np.abs(seen[..., SCARED]) * SCARED_ROUNDS)
    ghosts = np.stack([_cell_numbers(rules, left), facing, halfway, timers], axis=-1)
    headings = _direction(values) % DIRECTIONS
    cells = _cell_numbers(rules, pacman)
    states = pack_states(layout, cells, headings, ghosts, values[:, pellets:] > 0.5)
    again = np.empty(vectors.shape, np.float32)
    write_vectors(game.packed, states, again)
    if not np.allclose(again, vectors, atol=1e-5):
        raise PacmanError(f"that is not an observation of the layout {layout.name}")
    return states


def _whole(values: NDArray[Any]) -> Ints:
    return np.asarray(np.rint(values), np.int64)


def _direction(values: Vectors) -> Ints:
    matches = (_whole(values[..., None, DOWN : ACROSS + 1]) == _STEPS.T).all(axis=-1)
    return np.where(matches.any(axis=-1), matches.argmax(axis=-1), STOP)


def _cell_numbers(rules: Rules, positions: Ints) -> Ints:
    squares = rules.row[: rules.cells] * rules.width + rules.column[: rules.cells]
    numbers = np.searchsorted(squares, positions[..., 0] * rules.width + positions[..., 1])
    return np.asarray(np.minimum(numbers, rules.cells - 1))
