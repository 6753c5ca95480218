"""Ghosts' look-ahead: a beam search for a kill, against a model of how Pac-Man moves."""

from typing import Any, NamedTuple

import numpy as np

from gym_pacman_hitl.game.actions import ACTIONS, STOP
from gym_pacman_hitl.game.compiling import allocating_kernel, inlined_kernel, kernel
from gym_pacman_hitl.game.features import BIAS, dot, write_features
from gym_pacman_hitl.game.ghosts import fill_ghost_odds
from gym_pacman_hitl.game.rounds import first_joint_move, next_joint_move
from gym_pacman_hitl.game.routes import Arrivals, Routes, need_arrivals
from gym_pacman_hitl.game.rules import copy_row, ghost_block, move_ghosts, move_pacman
from gym_pacman_hitl.game.state import (
    CELL,
    LOST,
    OUTCOME,
    PACMAN,
    PLAYING,
    TIMER,
    Floats,
    Ints,
    Row,
)
from gym_pacman_hitl.game.tables import Rules

BEAM = 12
_MOST_JOINT_MOVES = 32  # tried from one state


class Beam(NamedTuple):
    """Scratch space. The first axis of the first three is this round's layer, or the next one's."""

    states: Any  # (2, BEAM + 1, width); the last row is a candidate
    openings: Any  # (2, BEAM + 1, ghosts): the first joint move on the way to each state
    slack: Any  # (2, BEAM + 1): lower is more promising
    odds: Floats  # (ghosts, 5)
    moves: Ints  # (ghosts,)
    features: Floats  # (5, Pac-Man's features)
    queue: Ints
    reached: Ints


@allocating_kernel
def new_beam(rules: Rules, width: int, features: int) -> Beam:
    ghosts = rules.ghosts
    return Beam(
        np.zeros((2, BEAM + 1, width), np.int16),
        np.zeros((2, BEAM + 1, ghosts), np.int64),
        np.zeros((2, BEAM + 1), np.int64),
        np.zeros((ghosts, ACTIONS)),
        np.zeros(ghosts, np.int64),
        np.zeros((ACTIONS, features)),
        np.zeros(rules.cells, np.int64),
        np.zeros(rules.cells, np.int64),
    )


@kernel
def find_kill(
    rules: Rules,
    tables: tuple[Routes, Arrivals],
    model: Floats,
    depth: int,
    state: Row,
    opening: Ints,
    beam: Beam,
) -> bool:
    """Whether the search finds a kill within `depth` rounds of a Pac-Man who takes his best move by
    the weights `model`. If so, `opening` is set to the first move of the quickest."""
    copy_row(state, beam.states[0, 0])
    size = 1
    for rounds in range(depth):
        here, there, kept = rounds % 2, 1 - rounds % 2, 0
        child, first = beam.states[there, BEAM], beam.openings[there, BEAM]
        for parent in range(size):
            board = beam.states[here, parent]
            if rounds > 0:
                move_pacman(rules, board, _predicted(rules, tables, model, board, beam))
            fill_ghost_odds(rules, board, 0.0, 0.0, beam.odds)
            first_joint_move(beam.odds, beam.moves)
            for _ in range(_MOST_JOINT_MOVES):
                copy_row(board, child)
                copy_row(beam.openings[here, parent] if rounds else beam.moves, first)
                move_ghosts(rules, child, beam.moves)
                if child[OUTCOME] == LOST:
                    copy_row(first, opening)
                    return True
                if child[OUTCOME] == PLAYING:
                    kept = _offer(rules, tables[1], beam, there, kept, depth - rounds - 1)
                if not next_joint_move(beam.odds, beam.moves):
                    break
        size = kept
    return False


@inlined_kernel
def _predicted(
    rules: Rules, tables: tuple[Routes, Arrivals], model: Floats, state: Row, beam: Beam
) -> int:
    for action in range(ACTIONS):
        beam.features[action, BIAS] = 0.0
    write_features(rules, tables[0], tables[1], state, beam.features, beam.queue, beam.reached)
    best, highest = STOP, -np.inf
    for action in range(ACTIONS):
        value = dot(beam.features[action], model)
        if beam.features[action, BIAS] > 0 and value > highest:
            best, highest = action, value
    return best


@inlined_kernel
def _offer(rules: Rules, arrivals: Arrivals, beam: Beam, layer: int, kept: int, left: int) -> int:
    """Keep a layer's candidate if a ghost can still kill in time, and it is among the best."""
    state = beam.states[layer, BEAM]
    need_arrivals(rules, arrivals, state[PACMAN])
    slack, in_time = 0, False
    for ghost in range(rules.ghosts):
        at = ghost_block(ghost)
        distance = arrivals[state[PACMAN], STOP, state[at + CELL]]
        slack += distance + state[at + TIMER]
        in_time |= distance <= 2 * left and state[at + TIMER] <= left
    place = kept if kept < BEAM else int(np.argmax(beam.slack[layer, :BEAM]))
    if not in_time or (kept == BEAM and slack >= beam.slack[layer, place]):
        return kept
    copy_row(state, beam.states[layer, place])
    copy_row(beam.openings[layer, BEAM], beam.openings[layer, place])
    beam.slack[layer, place] = slack
    return min(kept + 1, BEAM)
