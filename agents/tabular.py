"""Tabular Q-learning."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from gym_pacman_hitl.agents.batch import ROUNDS, SEAT, Batch
from gym_pacman_hitl.agents.policy import Decision, best_of, check_same_maze, restricted, states_of
from gym_pacman_hitl.agents.temporal_difference import (
    QLearner,
    QSettings,
    Share,
    epsilon_greedy,
    target_value,
)
from gym_pacman_hitl.envs.setting import Setting, setting_of
from gym_pacman_hitl.envs.wrappers import Env
from gym_pacman_hitl.game.actions import ACTIONS
from gym_pacman_hitl.game.chance import Streams
from gym_pacman_hitl.game.compiling import kernel
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.index import MISSING, RowIndex
from gym_pacman_hitl.game.relative import RELATIVE_WIDTH, labelled
from gym_pacman_hitl.game.state import OUTCOME, Bools, Floats, Ints, Rows
from gym_pacman_hitl.game.views import Observations, RelativeView, VectorView


@dataclass(frozen=True)
class TabularSettings(QSettings):
    learning_rate: Share = 0.05  # the floor of a rate that starts at 1 and falls with each visit
    discount: Share = 0.95
    exploration: Share = 0.1
    states: Literal["full", "relative"] = "full"  # relative states carry the thesis's labels
    warm_value: float = 100.0  # a new state's values are this times a warm start's probabilities


class QLearning(QLearner):
    """A table of action values. In a `RelativeState` env it learns on relative states.

    >>> agent = QLearning(Game("small"), seed=0).learn(1000)
    >>> len(agent.history)
    1000
    """

    kind = "q"
    Settings = TabularSettings
    default_episodes = 500_000

    def __init__(self, env: Env | Game | Setting, **options: Any) -> None:
        relative = setting_of(env).view == RelativeView()
        options.setdefault("states", "relative" if relative else "full")
        super().__init__(env, **options)
        self.uses_heading = self._relative = self.settings.states == "relative"
        self.view = RelativeView() if self._relative else VectorView()
        width = RELATIVE_WIDTH if self._relative else len(self.setting.game.initial_state().row)
        self._index = RowIndex(width)
        self._values: Floats = np.zeros((0, ACTIONS))
        self._visits: Floats = np.zeros((0, ACTIONS))

    def choose(self, observations: Observations, masks: Bools) -> Decision:
        if self._relative:
            return self._best(labelled(observations), masks)
        game = self.setting.game
        return self.decide(game, states_of(game, observations), masks)

    def decide(
        self, game: Game, states: Rows, allowed: Bools | None = None, hunger: Ints | None = None
    ) -> Decision:
        if self._relative:
            return super().decide(game, states, allowed)
        self._check_fits(game)
        legal = game.legal_actions(states)
        masks = legal if allowed is None else restricted(legal.astype(float), allowed) > 0
        return self._best(self._keys(game, states), masks)

    def _best(self, keys: Rows, masks: Bools) -> Decision:
        """In a state that it has never seen, every action is as good as any."""
        entries = self._index.find(keys)
        known = entries != MISSING
        values = np.zeros((len(keys), ACTIONS))
        values[known] = self._values[entries[known]]
        return Decision(best_of(values, masks), np.stack([~known, np.zeros(len(keys))], axis=1))

    def _keys(self, game: Game, states: Rows) -> Rows:
        if self._relative:
            return labelled(self.view.observe(game, states))
        keys = states.copy()
        keys[:, OUTCOME] = 0
        game.forget_headings(keys)
        return keys

    def _check_fits(self, game: Game) -> None:
        if not self._relative:
            check_same_maze("this Q-table", self.setting.game, game)

    def _new_memory(self, seats: int) -> Ints:
        return np.zeros((seats, 2), np.int64)

    def _step(self, batch: Batch, allowed: Bools, advice: Floats, memory: Ints) -> Ints:
        game, states, known = batch.game, batch.states, len(self._index)
        if self._relative:
            allowed = self.view.masks(game, states, allowed)
            advice = np.take_along_axis(advice, self.view.moves(game, states), axis=1) * allowed
        entries = self._index.add(self._keys(game, states))
        if len(self._index) > len(self._values):
            extra = ((0, len(self._index.storage) - len(self._values)), (0, 0))
            self._values, self._visits = np.pad(self._values, extra), np.pad(self._visits, extra)
        if self.guide is not None:
            new = entries >= known
            self._values[entries[new]] = self.settings.warm_value * advice[new]
        actions = np.empty(len(batch), np.int64)
        settings = self.settings
        _update_and_choose(
            (self._values, self._visits, memory),
            (states, batch.lanes, batch.rewards, batch.streams),
            (settings.learning_rate, settings.discount, settings.exploration),
            entries,
            allowed,
            advice,
            actions,
        )
        return self.view.game_actions(game, states, actions)

    def _arrays(self) -> dict[str, Any]:
        size = len(self._index)
        return {
            "keys": self._index.rows,
            "values": self._values[:size],
            "visits": self._visits[:size],
        }

    def _restore(self, arrays: dict[str, Any]) -> None:
        self._index.add(arrays["keys"])
        self._values, self._visits = (
            np.ascontiguousarray(arrays[name], np.float64).reshape(len(self._index), ACTIONS)
            for name in ("values", "visits")
        )
        if not np.isfinite(self._values).all():
            raise ValueError("values must be finite")


@kernel
def _update_and_choose(
    table: tuple[Floats, Floats, Ints],
    games: tuple[Rows, Ints, Floats, Streams],
    settings: tuple[float, float, float],
    entries: Ints,
    allowed: Bools,
    advice: Floats,
    actions: Ints,
) -> None:
    values, visits, memory = table
    states, lanes, rewards, streams = games
    least_rate, discount, exploration = settings
    for lane in range(len(states)):
        seat, here = lanes[lane, SEAT], values[entries[lane]]
        if lanes[lane, ROUNDS] > 0:
            last = memory[seat, 0], memory[seat, 1]
            target = target_value(
                rewards[lane], states[lane, OUTCOME], discount, here, allowed[lane]
            )
            visits[last] += 1
            values[last] += max(least_rate, visits[last] ** -0.5) * (target - values[last])
        actions[lane] = epsilon_greedy(
            here, allowed[lane], advice[lane], exploration, streams, lane
        )
        memory[seat, 0], memory[seat, 1] = entries[lane], actions[lane]
