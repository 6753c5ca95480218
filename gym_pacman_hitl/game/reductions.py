"""What lets the shield skip most of the future. Each reduction leaves every risk unchanged.

They work on the game without food, and hold for ghosts that ignore food and each other.
"""

from gym_pacman_hitl.game.actions import ACTIONS, DIRECTIONS, STOP
from gym_pacman_hitl.game.compiling import inlined_kernel, kernel
from gym_pacman_hitl.game.routes import NEVER, Arrivals, need_arrivals
from gym_pacman_hitl.game.rules import ghost_block, place_ghost
from gym_pacman_hitl.game.state import (
    CELL,
    FACING,
    HEADING,
    PACMAN,
    SCARED_ROUNDS,
    TIMER,
    Bools,
    Ints,
    Row,
    Rows,
)
from gym_pacman_hitl.game.tables import Packed, Rules

# Risk does not depend on Pac-Man's heading, so a reduced row reuses the field.
ROUNDS_LEFT = HEADING


@kernel
def reduce_state(rules: Rules, arrivals: Arrivals, state: Row, rounds: int) -> bool:
    """Park each ghost that cannot kill within `rounds`. Returns whether any is left."""
    state[ROUNDS_LEFT] = rounds
    threatened = False
    for ghost in range(rules.ghosts):
        at = ghost_block(ghost)
        if state[at + CELL] != rules.cells and _may_kill(rules, arrivals, state, ghost, rounds):
            state[at + TIMER] = min(state[at + TIMER], rounds + 1)  # longer timers act alike
            threatened = True
        else:
            place_ghost(state, ghost, rules.cells)
    return threatened and rounds > 0


@inlined_kernel
def _may_kill(rules: Rules, arrivals: Arrivals, state: Row, ghost: int, rounds: int) -> bool:
    at, pacman = ghost_block(ghost), state[PACMAN]
    cell, home = state[at + CELL], rules.ghost_start[ghost]
    need_arrivals(rules, arrivals, cell)
    distance = arrivals[cell, STOP, pacman]
    if distance > 2 * rounds:
        return False
    if state[at + TIMER] == 0:
        # A ghost that walks into Pac-Man's reach could walk straight on to where he is now.
        arrival = arrivals[cell, _binding_facing(state, ghost), pacman]
        return bool(distance <= rounds or arrival <= 2 * rounds)
    need_arrivals(rules, arrivals, home)
    reborn = _earliest_rebirth(distance) + arrivals[home, STOP, pacman]
    return bool(state[at + TIMER] <= rounds or reborn <= 2 * rounds)


@inlined_kernel
def _binding_facing(state: Row, ghost: int) -> int:
    """A ghost whose timer runs out may be snapped back round a corner, and so turn about."""
    at = ghost_block(ghost)
    return STOP if state[ROUNDS_LEFT] >= SCARED_ROUNDS else int(state[at + FACING])


@inlined_kernel
def _earliest_rebirth(distance: int) -> int:
    """Rounds that pass before a scared ghost can have been eaten and be moving from its start."""
    return max(distance - 1, 0) // 2


@inlined_kernel
def earliest_danger(rules: Rules, arrivals: Arrivals, state: Row, target: int) -> int:
    """The first round in which a ghost of a reduced state could be deadly on a cell."""
    earliest = NEVER
    for ghost in range(rules.ghosts):
        at = ghost_block(ghost)
        cell, timer = state[at + CELL], state[at + TIMER]
        if cell == rules.cells:
            continue
        if timer == 0:
            earliest = min(earliest, arrivals[cell, _binding_facing(state, ghost), target])
        else:
            rebirth = _earliest_rebirth(arrivals[cell, STOP, state[PACMAN]])
            reborn = rebirth + arrivals[rules.ghost_start[ghost], STOP, target]
            earliest = min(earliest, reborn, max(timer, arrivals[cell, STOP, target]))
    return earliest


@inlined_kernel
def farthest_action(rules: Rules, arrivals: Arrivals, state: Row, actions: int) -> tuple[int, int]:
    """The action whose cell a ghost can reach last, and in which round."""
    best, latest = STOP, -1
    for action in range(ACTIONS):
        if actions >> action & 1:
            danger = earliest_danger(rules, arrivals, state, rules.neighbor[state[PACMAN], action])
            if danger > latest:
                best, latest = action, danger
    return best, latest


@kernel
def can_outrun(rules: Rules, arrivals: Arrivals, state: Row, queue: Ints, reached: Ints) -> bool:
    """Whether one fixed path stays ahead of every ghost to the horizon, so that the risk is 0.

    `queue` and `reached` have room for each cell; `reached` is all 0 before and after.
    """
    queue[0] = state[PACMAN]
    reached[queue[0]] = 1  # the round in which Pac-Man can leave a cell
    head, tail = 0, 1
    safe = earliest_danger(rules, arrivals, state, queue[0]) > state[ROUNDS_LEFT]
    while head < tail and not safe:
        cell = queue[head]
        head += 1
        for way in range(DIRECTIONS):
            onward = rules.neighbor[cell, way]
            if reached[onward] == 0:
                danger = earliest_danger(rules, arrivals, state, onward)
                if danger > reached[cell]:
                    safe |= danger > state[ROUNDS_LEFT]
                    reached[onward] = reached[cell] + 1
                    queue[tail] = onward
                    tail += 1
    for index in range(tail):
        reached[queue[index]] = 0
    return bool(safe)


@kernel
def reduce_states(packed: Packed, arrivals: Arrivals, states: Rows, rounds: int) -> None:
    rules = packed[0]
    for index in range(len(states)):
        reduce_state(rules, arrivals, states[index], rounds)


@kernel
def mark_safe(
    packed: Packed, arrivals: Arrivals, states: Rows, queue: Ints, reached: Ints, safe: Bools
) -> None:
    """Which of these reduced states provably have risk 0."""
    rules = packed[0]
    for index in range(len(states)):
        state = states[index]
        safe[index] = state[ROUNDS_LEFT] == 0 or can_outrun(rules, arrivals, state, queue, reached)
