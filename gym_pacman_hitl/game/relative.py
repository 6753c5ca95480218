"""Relative states (Bergau 2019, section 3.3): the field piece, and distances along each exit."""

import functools
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gym_pacman_hitl.errors import PacmanError, whole_number
from gym_pacman_hitl.game.actions import ACTIONS, DIRECTIONS, STOP
from gym_pacman_hitl.game.compiling import inlined_kernel, kernel
from gym_pacman_hitl.game.layout import MAX_CELLS
from gym_pacman_hitl.game.routes import NO_ROUTE, Routes, food_distance, need_routes
from gym_pacman_hitl.game.rules import ghost_block
from gym_pacman_hitl.game.state import CELL, HEADING, PACMAN, TIMER, Row, Rows
from gym_pacman_hitl.game.tables import Packed, Rules

GO, LEFT, RIGHT, REVERSE = range(4)
EXIT_NAMES = ("Go", "Left", "Right", "Reverse")
WAY_EXITS = {
    "Dead end": (REVERSE,),
    "Straight": (GO, REVERSE),
    "Corner": (GO, REVERSE),
    "T-Crossing-Straight-Left": (GO, LEFT, REVERSE),
    "T-Crossing-Straight-Right": (GO, RIGHT, REVERSE),
    "T-Crossing-Left-Right": (LEFT, RIGHT, REVERSE),
    "Crossing": (GO, LEFT, RIGHT, REVERSE),
}
WAYS = tuple(WAY_EXITS)
IS_EXIT = np.array([[way in exits for way in range(ACTIONS)] for exits in WAY_EXITS.values()])
# For each way: its exits, padding, and last how many there are.
_EXITS_OF = np.array(
    [[*(exits * DIRECTIONS)[:DIRECTIONS], len(exits)] for exits in WAY_EXITS.values()], np.uint8
)

# A relative state is a row: the way, then a distance for each exit to food, then to ghosts.
WAY, FOOD, GHOSTS, RELATIVE_WIDTH = 0, 1, 5, 9

LABELS = ("Very Close", "Close", "Medium", "Medium Far", "Far", "No")
VERY_CLOSE, CLOSE, MEDIUM, MEDIUM_FAR, FAR, NO = range(6)
LABEL_EDGES = (1, 3, 8, 15)  # the greatest distance of each label before Far

_QUARTER_TURNS = {GO: 0, RIGHT: 1, REVERSE: 2, LEFT: 3}  # clockwise, as the directions are numbered


def _field_pieces() -> tuple[NDArray[np.int16], NDArray[np.int64]]:
    """By a cell's exit bits and the heading: its way, and the move for each relative action."""
    ways = np.zeros((1 << DIRECTIONS, DIRECTIONS), np.int16)
    moves = np.full((1 << DIRECTIONS, DIRECTIONS, ACTIONS), STOP)
    by_exits = {exits: name for name, exits in WAY_EXITS.items() if name != "Corner"}
    for bits, heading in np.ndindex(ways.shape):
        turned = {way: (heading + turns) % DIRECTIONS for way, turns in _QUARTER_TURNS.items()}
        exits = {way: move for way, move in turned.items() if bits >> move & 1}
        if REVERSE not in exits:
            continue  # Pac-Man always has the way that he came
        name = by_exits.get(tuple(sorted(exits)), "Corner")
        if name == "Corner":
            exits[GO] = exits.pop(LEFT if LEFT in exits else RIGHT)
        ways[bits, heading] = WAYS.index(name)
        moves[bits, heading, list(exits)] = list(exits.values())
    return ways, moves


WAY_OF, MOVES_OF = _field_pieces()


@functools.lru_cache(maxsize=16)
def label_table(edges: tuple[int, ...] = LABEL_EDGES) -> NDArray[np.int16]:
    """The label of every distance."""
    checked = [whole_number("a label edge", edge, 1) for edge in edges]
    if len(checked) != len(LABEL_EDGES) or any(low >= high for low, high in pairwise(checked)):
        raise PacmanError(f"label edges are four rising distances like {LABEL_EDGES}, not {edges}")
    labels = np.searchsorted(checked, np.arange(MAX_CELLS + 1)).astype(np.int16)
    labels[NO_ROUTE] = NO
    return labels


def labelled(observations: Rows, edges: Sequence[int] = LABEL_EDGES) -> Rows:
    """Relative states with labels in place of distances."""
    rows = observations.copy()
    rows[:, FOOD:] = label_table(tuple(edges)).take(observations[:, FOOD:])
    return rows


def exit_distances(observation: Row, first: int) -> dict[str, int | None]:
    """The distances from FOOD or GHOSTS on, by exit name; None where nothing can be reached."""
    exits = WAY_EXITS[WAYS[observation[WAY]]]
    return {EXIT_NAMES[way]: int(observation[first + way]) or None for way in exits}


def describe_relative(observation: Row) -> str:
    """A relative state as the thesis prints it."""
    food, ghosts = (list(exit_distances(observation, first).items()) for first in (FOOD, GHOSTS))
    return f"Way: {WAYS[observation[WAY]]} Food: {food} Ghosts: {ghosts}"


@inlined_kernel
def write_relative(rules: Rules, routes: Routes, state: Row, observation: Row) -> None:
    cell: Any = np.uint16(state[PACMAN])  # unsigned indices need no check for wrapping round
    piece = np.uint8(rules.exits[cell]), np.uint8(state[HEADING])
    need_routes(rules, routes, cell)
    observation[WAY] = WAY_OF[piece]
    for way in range(DIRECTIONS):
        observation[FOOD + way] = observation[GHOSTS + way] = NO_ROUTE
    exits = _EXITS_OF[observation[WAY]]
    for index in range(exits[-1]):
        way = exits[index]
        move: Any = np.uint8(MOVES_OF[piece][way])
        observation[FOOD + way] = food_distance(rules, routes, state, cell, move)
        # Unsigned and less one, NO_ROUTE is the greatest distance, and no branch is needed.
        nearest = np.uint16(NO_ROUTE - 1)
        for ghost in range(rules.ghosts):
            at = ghost_block(ghost)
            distance = routes[cell, move, np.uint16(state[at + CELL])] * (state[at + TIMER] == 0)
            nearest = min(nearest, np.uint16(distance - 1))
        observation[GHOSTS + way] = np.uint16(nearest + 1)


@kernel
def write_relatives(packed: Packed, routes: Routes, states: Rows, observations: Rows) -> None:
    rules = packed[0]
    for index in range(len(states)):
        write_relative(rules, routes, states[index], observations[index])
