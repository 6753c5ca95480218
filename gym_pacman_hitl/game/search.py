"""The shield's search: memoised expectimin over all ghosts at once, within a work budget.

Every value is a (low, high) pair that contains the true risk, so the search may stop anywhere.
Its memo lasts for one query, which makes the answer a function of the state alone.
"""

from typing import Any, NamedTuple

import numpy as np

from gym_pacman_hitl.game.actions import ACTIONS, STOP
from gym_pacman_hitl.game.compiling import inlined_kernel, kernel
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.ghosts import fill_ghost_odds
from gym_pacman_hitl.game.index import MISSING, Slots, find_slot
from gym_pacman_hitl.game.reductions import (
    ROUNDS_LEFT,
    can_outrun,
    farthest_action,
    reduce_state,
)
from gym_pacman_hitl.game.rounds import first_joint_move, joint_probability, next_joint_move
from gym_pacman_hitl.game.routes import Arrivals
from gym_pacman_hitl.game.rules import copy_row, move_ghosts, move_pacman
from gym_pacman_hitl.game.state import LOST, OUTCOME, PACMAN, Floats, Ints, Row, Rows
from gym_pacman_hitl.game.tables import Packed, Rules

LOW, HIGH = range(2)
_ROUNDING = 1e-14  # bounds this close are one value
_NO_CUTOFF = 2.0
_FIRST_CHOICE_SHARE = 0.8  # of a rationed budget: a good upper bound needs one good action
_NODES, _ENTRIES, _RATIONING = range(3)


class Workspace(NamedTuple):
    """One thread's scratch memory. The first four have a row for each count of rounds left."""

    states: Rows
    moved: Rows  # after Pac-Man's half
    odds: Floats
    moves: Ints
    memo: Rows
    memo_slots: Slots
    memo_homes: Ints  # each entry's slot, to clear it by
    memo_bounds: Floats
    queue: Ints
    reached: Ints
    counters: Ints


def new_workspace(game: Game, horizon: int, budget: int) -> tuple[Any, ...]:
    """A plain tuple, which crosses into compiled code much faster than a named one."""
    width, ghosts = len(game.initial_state().row), game.layout.num_ghosts
    entries = budget + 1
    work = Workspace(
        states=np.zeros((horizon + 1, width), np.int16),
        moved=np.zeros((horizon + 1, width), np.int16),
        odds=np.zeros((horizon + 1, ghosts, ACTIONS)),
        moves=np.zeros((horizon + 1, ghosts), np.int64),
        memo=np.empty((entries, width), np.int16),
        memo_slots=np.full(2 << entries.bit_length(), MISSING, np.int32),
        memo_homes=np.empty(entries, np.int64),
        memo_bounds=np.empty((entries, 2)),
        queue=np.zeros(len(game.layout.cells), np.int64),
        reached=np.zeros(len(game.layout.cells), np.int64),
        counters=np.zeros(3, np.int64),
    )
    return tuple(work)


@kernel
def search_risks(
    packed: Packed, arrivals: Arrivals, scratch: Any, budget: int, states: Rows, bounds: Floats
) -> None:
    """Fill `bounds` (states, 2, 5) for reduced states, visiting at most `budget` nodes for each."""
    rules = packed[0]
    work = Workspace(*scratch)
    for index in range(len(states)):
        rounds: Any = np.int64(states[index, ROUNDS_LEFT])
        copy_row(states[index], work.states[rounds])
        legal = rules.exits[states[index, PACMAN]] | 1 << STOP
        low, high = bounds[index, LOW], bounds[index, HIGH]
        for action in range(ACTIONS):
            low[action], high[action] = 0.0, 1.0
        work.counters[_NODES] = 0
        # First go for exact values. What half the budget does not settle is searched again
        # with the rest shared out by probability, which gives the tightest bounds.
        for rationing in range(2):
            work.counters[_RATIONING] = rationing
            for action in range(ACTIONS):
                if legal >> action & 1 and low[action] < high[action]:
                    spent = work.counters[_NODES]
                    last = spent + (budget - spent) // _count(legal >> action)
                    last = last if rationing else budget // 2
                    only = 1 << action
                    found = _least_risk(rules, arrivals, work, rounds, only, _NO_CUTOFF, last)
                    low[action], high[action] = _tightened(low[action], high[action], *found)
        for action in range(STOP):
            if not legal >> action & 1:
                low[action], high[action] = low[STOP], high[STOP]
        for entry in range(work.counters[_ENTRIES]):
            work.memo_slots[work.memo_homes[entry]] = MISSING
        work.counters[_ENTRIES] = 0


@kernel
def _least_risk(
    rules: Rules,
    arrivals: Arrivals,
    work: Workspace,
    rounds: int,
    actions: int,
    cutoff: float,
    last_node: int,
) -> tuple[float, float]:
    """Bounds on the least risk among `actions` (bits) in `work.states[rounds]`.

    A risk at or above `cutoff` cannot change the caller's choice, and is not worked out.
    """
    state, moved, child = work.states[rounds], work.moved[rounds], work.states[rounds - 1]
    odds, moves, counters = work.odds[rounds], work.moves[rounds], work.counters
    best_low = best_high = 1.0
    while actions and best_high > 0:
        # A low risk found early cuts off the rest.
        action, _ = farthest_action(rules, arrivals, state, actions)
        actions ^= 1 << action
        copy_row(state, moved)
        move_pacman(rules, moved, action)
        if moved[OUTCOME] == LOST:
            continue
        fill_ghost_odds(rules, moved, rules.attack, rules.flee, odds)
        first_joint_move(odds, moves)
        bar = min(best_high, cutoff)
        last = _ration(counters, last_node, _FIRST_CHOICE_SHARE if actions else 1.0)
        low, high, unseen = 0.0, 0.0, 1.0
        while unseen > 0 and low < bar and counters[_NODES] < last:
            counters[_NODES] += 1
            probability = joint_probability(odds, moves)
            copy_row(moved, child)
            move_ghosts(rules, child, moves)
            if child[OUTCOME] == LOST:
                low, high = low + probability, high + probability
            elif reduce_state(rules, arrivals, child, rounds - 1):
                known = work.memo_bounds[_memo_entry(rules, arrivals, work, child)]
                needed = (bar - low) / probability
                if known[LOW] < min(known[HIGH], needed):
                    legal = rules.exits[child[PACMAN]] | 1 << STOP
                    share = _ration(counters, last, probability / unseen)
                    found = _least_risk(rules, arrivals, work, rounds - 1, legal, needed, share)
                    known[LOW], known[HIGH] = _tightened(known[LOW], known[HIGH], *found)
                low, high = low + probability * known[LOW], high + probability * known[HIGH]
            unseen = max(unseen - probability, _ROUNDING) if next_joint_move(odds, moves) else 0.0
        best_low, best_high = min(best_low, low), min(best_high, high + unseen)
    return best_low, best_high


@inlined_kernel
def _memo_entry(rules: Rules, arrivals: Arrivals, work: Workspace, state: Row) -> int:
    slot = find_slot(work.memo, work.memo_slots, state)
    if work.memo_slots[slot] == MISSING:
        entry = work.counters[_ENTRIES]
        work.counters[_ENTRIES] += 1
        work.memo_slots[slot], work.memo_homes[entry] = entry, slot
        copy_row(state, work.memo[entry])
        safe = can_outrun(rules, arrivals, state, work.queue, work.reached)
        work.memo_bounds[entry, LOW], work.memo_bounds[entry, HIGH] = 0.0, 0.0 if safe else 1.0
    return int(work.memo_slots[slot])


@inlined_kernel
def _ration(counters: Ints, last_node: int, share: float) -> int:
    if not counters[_RATIONING]:
        return last_node
    left = last_node - counters[_NODES]
    return int(counters[_NODES] + min(left, int(left * share) + 1))


@inlined_kernel
def _tightened(low: float, high: float, new_low: float, new_high: float) -> tuple[float, float]:
    low, high = max(low, new_low), min(high, new_high)
    return (high if high - low < _ROUNDING else low), high


@inlined_kernel
def _count(bits: int) -> int:
    count = 0
    for action in range(ACTIONS):
        count += bits >> action & 1
    return count
