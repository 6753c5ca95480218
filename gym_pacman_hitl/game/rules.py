"""The rules of a round, deterministic and in place. Nothing else in the package moves anything.

A round is `move_pacman`, then `move_ghosts`. Ghost policies choose between the two.
"""

from typing import Any

import numpy as np

from gym_pacman_hitl.game.actions import EAST, NORTH, STOP
from gym_pacman_hitl.game.compiling import inlined_kernel
from gym_pacman_hitl.game.state import (
    CELL,
    FACING,
    FIRST_GHOST,
    FOOD_LEFT,
    GHOST_FIELDS,
    HALFWAY,
    HEADING,
    LOST,
    OUTCOME,
    PACMAN,
    PELLETS_PER_WORD,
    PLAYING,
    SCARED_ROUNDS,
    TIMER,
    WON,
    Ints,
    Row,
)
from gym_pacman_hitl.game.tables import NO_PELLET, Rules

ILLEGAL = -1  # the outcome that an illegal ghost move leaves behind


@inlined_kernel
def move_pacman(rules: Rules, state: Row, action: int) -> float:
    """Pac-Man moves and eats, then meets the ghosts where they stand. Returns his reward."""
    reward: float = rules.time_reward
    cell = rules.neighbor[np.uint16(state[PACMAN]), np.uint8(action)]
    state[HEADING] += (action - state[HEADING]) * (cell != state[PACMAN])  # a branch is slower
    state[PACMAN] = cell
    pellet = rules.pellet_at[np.uint16(cell)]
    if has_pellet(rules, state, pellet):
        word, bit = _pellet_bit(rules, pellet)
        state[word] ^= bit
        if pellet < rules.capsules:
            for ghost in range(rules.ghosts):
                state[ghost_block(ghost) + TIMER] = SCARED_ROUNDS
        else:
            reward += rules.food_reward
            state[FOOD_LEFT] -= 1
            if state[FOOD_LEFT] == 0:
                reward += rules.win_reward
                state[OUTCOME] = WON
    for ghost in range(rules.ghosts):
        reward += _collide(rules, state, ghost)
    return reward


@inlined_kernel
def move_ghosts(rules: Rules, state: Row, moves: Ints) -> float:
    """Each ghost in order makes its move, while the game is on. Returns Pac-Man's reward."""
    reward = 0.0
    for ghost in range(rules.ghosts):
        if state[OUTCOME] != PLAYING:
            break
        if legal_ghost_moves(rules, state, ghost) >> moves[ghost] & 1:
            move_ghost(rules, state, ghost, moves[ghost])
            reward += _collide(rules, state, ghost)
        else:
            state[OUTCOME] = ILLEGAL
    return reward


@inlined_kernel
def legal_ghost_moves(rules: Rules, state: Row, ghost: int) -> int:
    """One bit for each action."""
    at = ghost_block(ghost)
    if state[at + HALFWAY]:
        return 1 << int(state[at + FACING])
    return int(rules.ghost_exits[np.uint16(state[at + CELL]), np.uint16(state[at + FACING])])


@inlined_kernel
def move_ghost(rules: Rules, state: Row, ghost: int, move: int) -> None:
    at = ghost_block(ghost)
    timer = state[at + TIMER]
    state[at + FACING] = move
    arrives = True
    if timer > 0:
        # As its timer runs out a ghost is snapped to a whole cell, and halves round this way.
        arrives = state[at + HALFWAY] > 0 or (timer == 1 and move in (NORTH, EAST))
        state[at + HALFWAY] = timer > 1 and not arrives and move != STOP
        state[at + TIMER] = timer - 1
    if arrives:
        state[at + CELL] = rules.neighbor[np.uint16(state[at + CELL]), np.uint8(move)]


@inlined_kernel
def _collide(rules: Rules, state: Row, ghost: int) -> float:
    at = ghost_block(ghost)
    cell = state[at + CELL]
    if cell != state[PACMAN] and not (
        state[at + HALFWAY] and rules.neighbor[cell, state[at + FACING]] == state[PACMAN]
    ):
        return 0.0
    if state[at + TIMER] > 0:
        place_ghost(state, ghost, rules.ghost_start[ghost])
        return float(rules.ghost_reward)
    if state[OUTCOME] == WON:
        return 0.0
    state[OUTCOME] = LOST
    return float(rules.death_reward)


@inlined_kernel
def place_ghost(state: Row, ghost: int, cell: int) -> None:
    at = ghost_block(ghost)
    state[at + CELL] = cell
    state[at + FACING] = STOP
    state[at + HALFWAY] = 0
    state[at + TIMER] = 0


@inlined_kernel
def has_pellet(rules: Rules, state: Row, pellet: int) -> bool:
    if pellet == NO_PELLET:
        return False
    word, bit = _pellet_bit(rules, pellet)
    return bool(state[word] & bit)


@inlined_kernel
def _pellet_bit(rules: Rules, pellet: int) -> tuple[Any, Any]:
    """Unsigned, which spares the hottest loops Python's care for negative numbers."""
    number, size = np.uint16(pellet), np.uint16(PELLETS_PER_WORD)
    return np.uint16(rules.first_pellet_word) + number // size, 1 << np.int64(number % size)


@inlined_kernel
def ghost_block(ghost: int) -> int:
    return FIRST_GHOST + GHOST_FIELDS * int(np.uint8(ghost))  # so known not to be negative


@inlined_kernel
def copy_row(source: Any, target: Any) -> None:
    for word in range(len(target)):
        target[word] = source[word]
