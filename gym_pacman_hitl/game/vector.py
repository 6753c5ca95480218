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
_BITS = np.array([([octet >> bit & 1 for bit in range(8)],) for octet in range(256)], _EIGHT_VALUES)


def vector_size(layout: Layout) -> int:
    return PACMAN_VALUES + GHOST_VALUES * layout.num_ghosts + len(layout.pellets)


@inlined_kernel
def write_vector(rules: Rules, state: Row, vector: Vectors) -> None:
    cell = state[PACMAN]
    per_row, per_column = 1 / rules.height, 1 / rules.width
    vector[ROW] = (2 * rules.row[cell] + 1) * per_row - 1
    vector[COLUMN] = (2 * rules.column[cell] + 1) * per_column - 1
    vector[DOWN], vector[ACROSS] = _STEPS[0, state[HEADING]], _STEPS[1, state[HEADING]]
    for way in range(DIRECTIONS):
        vector[FIRST_EXIT + way] = rules.exits[cell] >> way & 1
    for ghost in range(rules.ghosts):
        values = vector[PACMAN_VALUES + GHOST_VALUES * ghost :]
        at = ghost_block(ghost)
        rows, columns = ghost_offset(rules, state, ghost)
        values[ROW], values[COLUMN] = 0.5 * rows * per_row, 0.5 * columns * per_column
        values[DOWN], values[ACROSS] = _STEPS[0, state[at + FACING]], _STEPS[1, state[at + FACING]]
        values[SCARED] = state[at + TIMER] * (1 / SCARED_ROUNDS)
        values[NEARNESS] = np.float32(2) / np.float32(max(abs(rows) + abs(columns), 2))
    _write_bits(state[rules.first_pellet_word :], vector[len(vector) - rules.pellets :])


@inlined_kernel
def _write_bits(words: Row, values: Vectors) -> None:
    """One value for each bit, copied eight at a time from a table of the 256 bytes."""
    octets, whole = words.view(np.uint8), len(values) // 8
    eights = values[: 8 * whole].view(_EIGHT_VALUES)
    for index in range(whole):
        eights[index] = _BITS[octets[index]]
    for bit in range(len(values) % 8):
        values[8 * whole + bit] = octets[whole] >> bit & 1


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
