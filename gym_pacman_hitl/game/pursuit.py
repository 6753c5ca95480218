"""How trained ghosts weigh their moves: features, and a value that is linear or a small network.

Ghosts decide in turn, and each sees the board as the others' moves so far will leave it. That is
all their cooperation needs.
"""

from gym_pacman_hitl.game.actions import ACTIONS, DIRECTIONS, STOP
from gym_pacman_hitl.game.compiling import inlined_kernel, kernel
from gym_pacman_hitl.game.features import LOOKAHEAD, dot, need_ghost_arrivals, safe_room
from gym_pacman_hitl.game.routes import (
    NEVER,
    NO_ROUTE,
    Arrivals,
    Routes,
    need_arrivals,
    need_routes,
)
from gym_pacman_hitl.game.rules import (
    copy_row,
    ghost_block,
    has_pellet,
    legal_ghost_moves,
    move_ghost,
)
from gym_pacman_hitl.game.state import CELL, FACING, HALFWAY, PACMAN, TIMER, Floats, Ints, Row, Rows
from gym_pacman_hitl.game.tables import Rules

# The two of Sarabu et al. 2018, after a bias that is 0 unless the move is one of a ghost's options.
PAPER = ("bias", "distance", "scared")
RICH = (*PAPER, "flight", "route", "follows", "room", "junctions", "trapped", "food", "capsule")
GHOST_FEATURES = {"paper": PAPER, "rich": RICH}
BIAS, DISTANCE, SCARED, FLIGHT, ROUTE, FOLLOWS, ROOM, JUNCTIONS, TRAPPED, FOOD, CAPSULE = range(11)

_FAR = 40  # cells
_AMPLE_ROOM, _AMPLE_JUNCTIONS, _AMPLE_FOOD = 100, 8, 10


@kernel
def write_options(
    rules: Rules,
    tables: tuple[Routes, Arrivals],
    brain: tuple[Floats, Floats],
    state: Row,
    features: Floats,
    values: Floats,
    moves: Ints,
    scratch: tuple[Rows, Ints, Ints],
) -> bool:
    """Fill `features` (ghosts, 5, features) and `values` (ghosts, 5) for the ghosts that have a
    choice, and `moves` with each one's best. Returns whether any had a choice."""
    boards, queue, reached = scratch
    board, trial = boards[0], boards[1]
    copy_row(state, board)
    any_choice = False
    for choosing in (False, True):  # forced moves first, since everyone knows them
        for ghost in range(rules.ghosts):
            legal = legal_ghost_moves(rules, state, ghost)
            if (legal & (legal - 1) != 0) != choosing:
                continue
            any_choice |= choosing
            moves[ghost] = -1
            for move in range(ACTIONS):
                if legal >> move & 1:
                    if choosing:
                        copy_row(board, trial)
                        move_ghost(rules, trial, ghost, move)
                        row = features[ghost, move]
                        _write_features(rules, tables, trial, ghost, row, queue, reached)
                        values[ghost, move] = _value(brain, row)
                    if moves[ghost] < 0 or values[ghost, move] > values[ghost, moves[ghost]]:
                        moves[ghost] = move
            move_ghost(rules, board, ghost, moves[ghost])
    return any_choice


@inlined_kernel
def _value(brain: tuple[Floats, Floats], row: Floats) -> float:
    """`weights` has one entry for each feature, and then one for each hidden unit."""
    weights, hidden = brain
    total = dot(row, weights)
    for unit in range(len(hidden)):
        total += weights[len(row) + unit] * max(dot(row, hidden[unit]), 0.0)
    return total


@kernel
def _write_features(
    rules: Rules,
    tables: tuple[Routes, Arrivals],
    state: Row,
    ghost: int,
    row: Floats,
    queue: Ints,
    reached: Ints,
) -> None:
    routes, arrivals = tables
    need_ghost_arrivals(rules, arrivals, state)
    at, pacman = ghost_block(ghost), state[PACMAN]
    cell, scared = state[at + CELL], state[at + TIMER] > 0
    bound_for = rules.neighbor[cell, state[at + FACING]] if state[at + HALFWAY] else cell
    need_arrivals(rules, arrivals, pacman)
    distance = arrivals[pacman, STOP, bound_for]
    row[BIAS], row[DISTANCE], row[SCARED] = 1.0, min(distance, _FAR) / _FAR, scared
    if len(row) == len(PAPER):
        return
    row[FLIGHT] = scared * 2 / (2 + distance)
    row[ROUTE] = 0.0 if scared else min(arrivals[cell, state[at + FACING], pacman], _FAR) / _FAR
    need_routes(rules, routes, pacman)
    row[FOLLOWS] = 0.0
    for other in range(0 if scared else rules.ghosts):
        ahead = state[ghost_block(other) + CELL]
        if other != ghost and arrivals[pacman, STOP, ahead] <= distance:
            same_side = _side(routes, pacman, ahead) == _side(routes, pacman, cell)
            row[FOLLOWS] = max(row[FOLLOWS], same_side)
    rounds, room = safe_room(rules, arrivals, state, pacman, 0, _AMPLE_ROOM, queue, reached)
    junctions = food = capsules = 0
    for own in queue[:room]:
        exits = rules.exits[own]
        exits &= exits - 1
        junctions += exits & (exits - 1) != 0
        if has_pellet(rules, state, rules.pellet_at[own]):
            food += rules.pellet_at[own] >= rules.capsules
            capsules += rules.pellet_at[own] < rules.capsules
    row[ROOM] = (room / min(rules.cells, _AMPLE_ROOM)) ** 0.5
    row[JUNCTIONS] = (min(junctions, _AMPLE_JUNCTIONS) / _AMPLE_JUNCTIONS) ** 0.5
    row[TRAPPED] = 1 - rounds / (LOOKAHEAD + 1)
    row[FOOD], row[CAPSULE] = min(food, _AMPLE_FOOD) / _AMPLE_FOOD, capsules > 0


@inlined_kernel
def _side(routes: Routes, pacman: int, cell: int) -> int:
    """The exit by which Pac-Man is nearest to a cell."""
    side, least = STOP, NEVER
    for way in range(DIRECTIONS):
        if routes[pacman, way, cell] != NO_ROUTE and routes[pacman, way, cell] < least:
            side, least = way, routes[pacman, way, cell]
    return side
