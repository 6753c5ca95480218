"""Features of a state and an action, for linear learners. They carry over from maze to maze."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces

from gym_pacman_hitl.errors import PacmanError, one_of
from gym_pacman_hitl.game.actions import ACTIONS, DIRECTIONS, OPPOSITE, STOP
from gym_pacman_hitl.game.compiling import allocating_kernel, inlined_kernel, kernel
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.reductions import earliest_danger
from gym_pacman_hitl.game.routes import (
    NEVER,
    NO_ROUTE,
    Arrivals,
    Routes,
    food_distance,
    need_arrivals,
    need_routes,
)
from gym_pacman_hitl.game.rules import ghost_block, has_pellet
from gym_pacman_hitl.game.state import (
    CELL,
    FOOD_LEFT,
    HEADING,
    PACMAN,
    TIMER,
    Bools,
    Floats,
    Ints,
    Row,
    Rows,
    State,
)
from gym_pacman_hitl.game.tables import Packed, Rules
from gym_pacman_hitl.game.threads import in_threads
from gym_pacman_hitl.game.views import Observations, View, unexpected

FeatureFunction = Callable[[Game, State, int], Sequence[float]]

# The five of Sarabu et al. 2018, after a bias that is 0 for a move into a wall.
PAPER = ("bias", "collision", "eats food", "eats capsule", "food distance", "capsule distance")
RICH = (*PAPER, "trapped", "cramped", "ghost near", "prey near", "stops", "reverses", "rash")
FEATURE_SETS = {"paper": PAPER, "rich": RICH}
BIAS, COLLISION, EATS_FOOD, EATS_CAPSULE, FOOD_DISTANCE, CAPSULE_DISTANCE = range(len(PAPER))
TRAPPED, CRAMPED, GHOST_NEAR, PREY_NEAR, STOPS, REVERSES, RASH = range(len(PAPER), len(RICH))

LOOKAHEAD = 14  # rounds
_ENOUGH_ROOM = 30  # cells
_DISTANCE_SCALE = 100


@dataclass(frozen=True)
class FeatureView(View):
    """Observations of shape (5, features), a row for each action.

    `features` is `"paper"`, `"rich"`, or a function of (game, state, action) that returns numbers.
    """

    features: str | FeatureFunction = "paper"

    def __post_init__(self) -> None:
        if not callable(self.features):
            one_of("features", self.features, FEATURE_SETS)

    def space(self, game: Game) -> spaces.Box:
        shape = self.observe(game, game.initial_state().row[None]).shape[1:]
        return spaces.Box(-np.inf, np.inf, shape, np.float64)

    def observe(self, game: Game, states: Rows) -> Observations:
        if callable(self.features):
            return _users_features(self.features, game, states)
        features = np.zeros((len(states), ACTIONS, len(FEATURE_SETS[self.features])))
        write = partial(_write_batch, game.packed, game.routes, game.arrivals)
        in_threads(write, states, features, least=512)
        return features

    def batch(self, observations: Any) -> Observations:
        batch = np.asarray(observations)
        if batch.ndim not in (2, 3) or batch.shape[-2] != ACTIONS:
            raise unexpected(batch, "features", "wrap the env with agent.wrap(env)")
        return batch.reshape(-1, *batch.shape[-2:]).astype(np.float64)

    def legal(self, observations: Observations) -> Bools:
        return np.asarray(observations[:, :, BIAS] > 0)


def _users_features(function: FeatureFunction, game: Game, states: Rows) -> Floats:
    legal = game.legal_actions(states)
    # A finished game has no features; those of the start stand in, to give the right shape.
    seen = [
        state if state.outcome is None else game.initial_state()
        for state in map(game.state, states)
    ]
    legal[[state.outcome is not None for state in map(game.state, states)], :STOP] = False
    rows = [
        [1.0, *function(game, seen[index], int(action))] for index, action in np.argwhere(legal)
    ]
    if len(set(map(len, rows))) != 1 or not np.isfinite(rows).all():
        raise PacmanError("a feature function must always return equally many finite numbers")
    features = np.zeros((*legal.shape, len(rows[0])))
    features[legal] = rows
    return features


@allocating_kernel
def _write_batch(
    packed: Packed, routes: Routes, arrivals: Arrivals, states: Rows, features: Floats
) -> None:
    rules = packed[0]
    queue, reached = np.zeros(rules.cells, np.int64), np.zeros(rules.cells, np.int64)
    for index in range(len(states)):
        write_features(rules, routes, arrivals, states[index], features[index], queue, reached)


@kernel
def write_features(
    rules: Rules,
    routes: Routes,
    arrivals: Arrivals,
    state: Row,
    features: Floats,
    queue: Ints,
    reached: Ints,
) -> None:
    """Fill `features` (5, paper or rich), whose rows for moves into walls are left alone."""
    need_ghost_arrivals(rules, arrivals, state)
    for action in range(ACTIONS):
        cell = rules.neighbor[state[PACMAN], action]
        if action == STOP or cell != state[PACMAN]:
            _write_paper(rules, routes, arrivals, state, cell, features[action])
            if features.shape[1] == len(RICH):
                _write_rich(rules, arrivals, state, action, features[action], queue, reached)
    if features.shape[1] == len(RICH):
        # A move is rash if another is less trapped. How trapped he is says more about the state
        # than about the move, so without this he learns to walk into traps.
        legal, least = rules.exits[state[PACMAN]] | 1 << STOP, features[STOP, TRAPPED]
        for action in range(DIRECTIONS):
            least = min(least, features[action, TRAPPED]) if legal >> action & 1 else least
        for action in range(ACTIONS):
            features[action, RASH] = legal >> action & 1 and features[action, TRAPPED] > least


@inlined_kernel
def need_ghost_arrivals(rules: Rules, arrivals: Arrivals, state: Row) -> None:
    """What `earliest_danger` reads."""
    for ghost in range(rules.ghosts):
        need_arrivals(rules, arrivals, state[ghost_block(ghost) + CELL])
        need_arrivals(rules, arrivals, rules.ghost_start[ghost])


@kernel
def _write_paper(
    rules: Rules, routes: Routes, arrivals: Arrivals, state: Row, cell: int, row: Floats
) -> None:
    pellet = rules.pellet_at[cell]
    eats = has_pellet(rules, state, pellet)
    capsule = eats and pellet < rules.capsules
    collision = earliest_danger(rules, arrivals, state, cell) <= 1 and not capsule
    row[BIAS], row[COLLISION], row[EATS_CAPSULE] = 1.0, collision, capsule
    row[EATS_FOOD] = eats and not capsule and not collision

    need_routes(rules, routes, cell)
    food = 0 if eats and not capsule else NEVER
    for way in range(DIRECTIONS):
        distance = food_distance(rules, routes, state, cell, way)
        food = food if distance == NO_ROUTE else min(food, distance)
    row[FOOD_DISTANCE] = food / _DISTANCE_SCALE if food < NEVER else 0.0

    nearest = NEVER
    for pellet in range(rules.capsules):
        if has_pellet(rules, state, pellet):
            need_arrivals(rules, arrivals, rules.pellet_cell[pellet])
            nearest = min(nearest, arrivals[rules.pellet_cell[pellet], STOP, cell])
    # On a smaller scale, or it would outweigh the food: a capsule is usually much further off.
    row[CAPSULE_DISTANCE] = nearest / _DISTANCE_SCALE**1.5 if nearest < NEVER else 0.0


@kernel
def _write_rich(
    rules: Rules,
    arrivals: Arrivals,
    state: Row,
    action: int,
    row: Floats,
    queue: Ints,
    reached: Ints,
) -> None:
    cell = rules.neighbor[state[PACMAN], action]
    wins = (
        state[FOOD_LEFT] == 1
        and row[FOOD_DISTANCE] == 0
        and rules.pellet_at[cell] >= rules.capsules
    )
    rounds, room = safe_room(rules, arrivals, state, cell, 1, _ENOUGH_ROOM, queue, reached)
    safe = wins or row[EATS_CAPSULE] > 0
    row[TRAPPED] = 0.0 if safe or rounds > LOOKAHEAD else 1 - rounds / (2 * LOOKAHEAD)
    row[CRAMPED] = 0.0 if safe else 1 - room / _ENOUGH_ROOM
    row[GHOST_NEAR] = (
        0.0 if safe else 1 / max(earliest_danger(rules, arrivals, state, cell), 1) ** 2
    )
    row[PREY_NEAR] = 0.0
    # Nothing tempts where there is no sure way out, as food does not in the paper's collisions.
    row[EATS_FOOD] *= row[TRAPPED] == 0
    for ghost in range(rules.ghosts if row[TRAPPED] == 0 else 0):
        at = ghost_block(ghost)
        distance = arrivals[state[at + CELL], STOP, cell]
        if 2 * distance < state[at + TIMER]:
            row[PREY_NEAR] = max(row[PREY_NEAR], 1 - distance / 20)
    row[STOPS], row[REVERSES] = action == STOP, action == OPPOSITE[state[HEADING]]


@kernel
def safe_room(
    rules: Rules,
    arrivals: Arrivals,
    state: Row,
    start: int,
    delay: int,
    enough: int,
    queue: Ints,
    reached: Ints,
) -> tuple[int, int]:
    """For Pac-Man on `start` after `delay` rounds: the first round that he may not survive, and
    how many cells he reaches before any ghost can. Both stop counting once they are ample.

    `queue` is left holding those cells. `reached` has a 0 for each cell, before and after.
    """
    rounds = earliest_danger(rules, arrivals, state, start)
    if rounds <= delay:
        return rounds, 0
    queue[0], reached[start] = start, delay + 1
    head, tail = 0, 1
    while head < tail and (tail < enough or rounds <= LOOKAHEAD):
        cell = queue[head]
        head += 1
        for way in range(DIRECTIONS):
            onward = rules.neighbor[cell, way]
            if reached[onward] == 0:
                danger = earliest_danger(rules, arrivals, state, onward)
                if danger > reached[cell]:
                    pellet = rules.pellet_at[onward]
                    rescue = pellet < rules.capsules and has_pellet(rules, state, pellet)
                    rounds = max(rounds, NEVER if rescue else danger)
                    queue[tail], reached[onward] = onward, reached[cell] + 1
                    tail += 1
    for index in range(tail):
        reached[queue[index]] = 0
    return min(rounds, LOOKAHEAD + 1), min(tail, enough)


@inlined_kernel
def dot(features: Floats, weights: Floats) -> float:
    total = 0.0
    for feature in range(len(features)):
        total += features[feature] * weights[feature]
    return total
