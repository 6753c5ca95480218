"""The agents of Bergau 2019, chapter 4. They differ in which relative states they treat as one."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from gym_pacman_hitl.agents.policy import RANDOM_CHOICE, RANDOM_GHOST_CHOICE, Agent, Decision
from gym_pacman_hitl.agents.strategy import Strategy
from gym_pacman_hitl.errors import PacmanError, fraction, non_negative
from gym_pacman_hitl.game.actions import ACTIONS, DIRECTIONS
from gym_pacman_hitl.game.compiling import inlined_kernel, kernel
from gym_pacman_hitl.game.index import MISSING, RowIndex
from gym_pacman_hitl.game.relative import (
    CLOSE,
    FOOD,
    GHOSTS,
    IS_EXIT,
    LABEL_EDGES,
    LABELS,
    NO,
    WAY,
    label_table,
)
from gym_pacman_hitl.game.state import Bools, Floats, Ints, Row, Rows
from gym_pacman_hitl.game.views import Observations, RelativeView

# What an agent looks at. SAFE is GHOST when a ghost is close, and otherwise FOOD_ONLY.
EVERYTHING, GHOSTS_ONLY, FOOD_ONLY, SAFE = range(4)
FOCUS, _WAY, _FIRST, _SECOND, _KEY_WIDTH = range(5)
_LABEL_COUNT = len(LABELS)
_NO_PAIR = NO * DIRECTIONS
UNIFORM_ON_EXITS = IS_EXIT / IS_EXIT.sum(axis=1, keepdims=True)


class RandomAgent(Agent):
    """Draws uniformly among the exits."""

    view = RelativeView()
    name = "random"
    uses_heading = False

    def choose(self, observations: Observations, masks: Bools) -> Decision:
        guesses = np.zeros((len(observations), 2))
        guesses[:, RANDOM_CHOICE] = 1
        return Decision(UNIFORM_ON_EXITS.take(observations[:, WAY], axis=0), guesses)


class CountingAgent(Agent):
    """Draws in proportion to a strategy's counts, summed over the states that share a key.

    With no counts for a key it draws uniformly among the exits: a *random choice*.

    Args:
        edges: the greatest distance that is Very Close, Close, Medium and Medium Far.
        fatal_moves: count the moves that ended in death too. The thesis leaves them out, which
            makes its agents better than the player.
        smoothing: a count to add to every exit.
    """

    view = RelativeView()
    kind: ClassVar[str]
    _focus: ClassVar[int]

    def __init__(
        self,
        strategy: Strategy,
        *,
        edges: Sequence[int] = LABEL_EDGES,
        fatal_moves: bool = False,
        smoothing: float = 0.0,
    ) -> None:
        smoothing = non_negative("smoothing", smoothing)
        self.strategy = checked_strategy(strategy)
        self._labels = label_table(tuple(np.atleast_1d(edges).tolist()))
        self._keys = RowIndex(_KEY_WIDTH)
        counts = strategy.counts + strategy.fatal if fatal_moves else strategy.counts
        seen = counts.any(axis=1)
        tables = (GHOSTS_ONLY, FOOD_ONLY) if self._focus == SAFE else (self._focus,)
        numbers = [self._keys.add(self.keys_of(strategy.states[seen], focus)) for focus in tables]
        self.counts: Floats = np.zeros((len(self._keys), ACTIONS))  # by key
        np.add.at(
            self.counts[:, :DIRECTIONS],
            np.concatenate(numbers),
            np.tile(counts[seen], (len(tables), 1)),
        )
        self._set_shares(self.counts + smoothing * IS_EXIT[self._keys.rows[:, _WAY]])

    @property
    def name(self) -> str:
        return f"{self.kind} of {self.strategy.name}"

    @property
    def tables(self) -> dict[int, float]:
        """What the agent looks at, and with which probability."""
        return {self._focus: 1.0}

    def choose(self, observations: Observations, masks: Bools) -> Decision:
        return self._ask(observations, self._focus)

    def _set_shares(self, weights: Floats) -> None:
        """A row for each key, then a fallback for each way: first the others', then Ghost's."""
        shares = weights / weights.sum(axis=1, keepdims=True)
        self._shares = np.concatenate([shares, UNIFORM_ON_EXITS, UNIFORM_ON_EXITS])
        self._guesses = np.zeros((len(self._shares), 2))
        self._guesses[len(shares) :, RANDOM_CHOICE] = 1
        self._guesses[-len(UNIFORM_ON_EXITS) :, RANDOM_GHOST_CHOICE] = self._focus == SAFE

    def _ask(self, observations: Observations, focus: int) -> Decision:
        keys = self.keys_of(observations, focus)
        rows = self._keys.find(keys)
        _fall_back(keys, len(self._keys), rows)
        return Decision(self._shares.take(rows, axis=0), self._guesses.take(rows, axis=0))

    def keys_of(self, observations: Observations, focus: int | None = None) -> Rows:
        keys = np.empty((len(observations), _KEY_WIDTH), np.int16)
        _write_keys(self._labels, observations, self._focus if focus is None else focus, keys)
        return keys


class GreedyAgent(CountingAgent):
    """Matches the way and every food and ghost label."""

    kind, _focus = "greedy", EVERYTHING


class GhostAgent(CountingAgent):
    """Matches the way and the two exits with the nearest ghosts."""

    kind, _focus = "ghost", GHOSTS_ONLY


class FoodAgent(CountingAgent):
    """Matches the way and the two exits with the nearest food."""

    kind, _focus = "food", FOOD_ONLY


class SafeAgent(CountingAgent):
    """Asks Ghost if any ghost is Close or Very Close, and otherwise Food."""

    kind, _focus = "safe", SAFE


class MixedAgent(CountingAgent):
    """Asks Food with probability `food_weight`, and otherwise Ghost."""

    kind, _focus = "mixed", SAFE  # it needs the same two tables

    def __init__(
        self,
        strategy: Strategy,
        food_weight: float = 0.2,
        *,
        edges: Sequence[int] = LABEL_EDGES,
        fatal_moves: bool = False,
        smoothing: float = 0.0,
    ) -> None:
        super().__init__(strategy, edges=edges, fatal_moves=fatal_moves, smoothing=smoothing)
        self.food_weight = fraction("food_weight", food_weight)

    @property
    def tables(self) -> dict[int, float]:
        return {FOOD_ONLY: self.food_weight, GHOSTS_ONLY: 1 - self.food_weight}

    def choose(self, observations: Observations, masks: Bools) -> Decision:
        food, ghost = self._ask(observations, FOOD_ONLY), self._ask(observations, GHOSTS_ONLY)
        weight = self.food_weight
        assert food.guesses is not None and ghost.guesses is not None
        return Decision(
            weight * food.odds + (1 - weight) * ghost.odds,
            weight * food.guesses + (1 - weight) * ghost.guesses,
        )


THESIS_AGENTS: dict[str, type[CountingAgent]] = {
    agent.kind: agent for agent in (GreedyAgent, GhostAgent, FoodAgent, MixedAgent, SafeAgent)
}


def checked_strategy(strategy: object) -> Strategy:
    if not isinstance(strategy, Strategy):
        raise PacmanError(f"expected a Strategy, not {strategy!r}: use Strategy.load(path)")
    return strategy


@kernel
def _write_keys(labels: Row, observations: Rows, focus: int, keys: Rows) -> None:
    for index in range(len(observations)):
        observation, key = observations[index], keys[index]
        key[FOCUS], key[_WAY] = focus, observation[WAY]
        if focus == EVERYTHING:
            key[_FIRST] = _all_labels(labels, observation, FOOD)
            key[_SECOND] = _all_labels(labels, observation, GHOSTS)
            continue
        first, second = _nearest_pairs(labels, observation, GHOSTS)
        if focus == SAFE:
            key[FOCUS] = GHOSTS_ONLY if first // DIRECTIONS <= CLOSE else FOOD_ONLY
        if key[FOCUS] == FOOD_ONLY:
            first, second = _nearest_pairs(labels, observation, FOOD)
        key[_FIRST], key[_SECOND] = first, second


@inlined_kernel
def _all_labels(labels: Row, observation: Row, field: int) -> int:
    code = 0
    for way in range(DIRECTIONS):
        code = code * _LABEL_COUNT + labels[observation[field + way]]
    return code


@inlined_kernel
def _nearest_pairs(labels: Row, observation: Row, field: int) -> tuple[int, int]:
    """The two least (label, exit) pairs, each as one number that sorts as the pair does."""
    first = second = _NO_PAIR
    for way in range(DIRECTIONS):
        pair = labels[np.uint16(observation[field + way])] * DIRECTIONS + way
        first, second = min(first, pair), min(second, max(first, pair))
    return first, second


@kernel
def _fall_back(keys: Rows, known: int, rows: Ints) -> None:
    for index in range(len(rows)):
        if rows[index] == MISSING:
            asked_ghost = keys[index, FOCUS] == GHOSTS_ONLY
            rows[index] = known + asked_ghost * len(UNIFORM_ON_EXITS) + keys[index, _WAY]
