"""Walking distances. A cell's part of a table is filled when it is first needed.

The tables are square in the number of cells, but memory that is never written costs nothing.
"""

import numpy as np
from numpy.typing import NDArray

from gym_pacman_hitl.game.actions import ACTIONS, DIRECTIONS, STOP
from gym_pacman_hitl.game.compiling import allocating_kernel, inlined_kernel
from gym_pacman_hitl.game.rules import has_pellet
from gym_pacman_hitl.game.state import Row
from gym_pacman_hitl.game.tables import NO_PELLET, Rules

# routes[cell, exit, target]: moves to the target by that exit, never passing `cell` again.
# routes[cell, NEAREST_FOOD + exit]: the food that way as pellet numbers, nearest first.
Routes = NDArray[np.int16]
NEAREST_FOOD = DIRECTIONS
NO_ROUTE = 0

# arrivals[cell, facing, target]: the fewest moves for a ghost, which may not reverse.
# Facing STOP it may leave any way, which makes that row the plain maze distance.
Arrivals = NDArray[np.int16]
NEVER = 32_000

_FILLED = -1  # the spare last column of a cell's first row says whether the cell is done


def empty_routes(cells: int) -> Routes:
    return np.zeros((cells, 2 * DIRECTIONS, cells + 1), np.int16)


def empty_arrivals(cells: int) -> Arrivals:
    return np.zeros((cells, ACTIONS, cells + 1), np.int16)


@inlined_kernel
def need_routes(rules: Rules, routes: Routes, cell: int) -> None:
    if not routes[cell, 0, _FILLED]:
        _fill_routes(rules, routes, cell)


@inlined_kernel
def need_arrivals(rules: Rules, arrivals: Arrivals, cell: int) -> None:
    if not arrivals[cell, 0, _FILLED]:
        _fill_arrivals(rules, arrivals, cell)


@inlined_kernel
def food_distance(rules: Rules, routes: Routes, state: Row, cell: int, way: int) -> int:
    """Moves from `cell` to the nearest food by one exit, or NO_ROUTE."""
    for pellet in routes[cell, NEAREST_FOOD + way]:
        if pellet == NO_PELLET:
            break
        if has_pellet(rules, state, pellet):
            return int(routes[cell, way, np.uint16(rules.pellet_cell[np.uint16(pellet)])])
    return NO_ROUTE


# Both searches keep their marks to themselves and write only final values, so threads that
# fill the same cell at once do no harm.


@allocating_kernel
def _fill_routes(rules: Rules, routes: Routes, start: int) -> None:
    queue = np.empty(rules.cells, np.int64)
    distance = np.empty(rules.cells, np.int64)
    for way in range(DIRECTIONS):
        for cell in range(rules.cells):
            distance[cell] = NO_ROUTE
        queue[0] = rules.neighbor[start, way]
        distance[queue[0]] = 1
        head, tail, food = 0, int(queue[0] != start), 0
        while head < tail:
            cell = queue[head]
            head += 1
            routes[start, way, cell] = distance[cell]
            if rules.pellet_at[cell] >= rules.capsules:
                routes[start, NEAREST_FOOD + way, food] = rules.pellet_at[cell]
                food += 1
            for turn in range(DIRECTIONS):
                onward = rules.neighbor[cell, turn]
                if onward != start and distance[onward] == NO_ROUTE:
                    distance[onward] = distance[cell] + 1
                    queue[tail] = onward
                    tail += 1
        routes[start, NEAREST_FOOD + way, food] = NO_PELLET
    routes[start, 0, _FILLED] = True


@allocating_kernel
def _fill_arrivals(rules: Rules, arrivals: Arrivals, start: int) -> None:
    queue = np.empty(rules.cells * ACTIONS, np.int64)  # of cell * ACTIONS + facing
    moves = np.empty(rules.cells * ACTIONS, np.int64)
    for facing in range(ACTIONS):
        for node in range(len(moves)):
            moves[node] = NEVER
        queue[0] = start * ACTIONS + facing
        moves[queue[0]] = 0
        head, tail = 0, 1
        while head < tail:
            node = queue[head]
            head += 1
            cell = node // ACTIONS
            for turn in range(STOP):
                onward = rules.neighbor[cell, turn] * ACTIONS + turn
                if rules.ghost_exits[cell, node % ACTIONS] >> turn & 1 and moves[onward] == NEVER:
                    moves[onward] = min(moves[node] + 1, NEVER - 1)
                    queue[tail] = onward
                    tail += 1
        for cell in range(rules.cells):
            earliest = NEVER
            for entry in range(ACTIONS):
                earliest = min(earliest, moves[cell * ACTIONS + entry])
            arrivals[start, facing, cell] = earliest
    arrivals[start, 0, _FILLED] = True
