"""Approximate Q-learning: action values that are linear in features."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gym_pacman_hitl.agents.batch import ROUNDS, SEAT, Batch
from gym_pacman_hitl.agents.choice import fit_choices
from gym_pacman_hitl.agents.policy import Decision, Policy, best_of
from gym_pacman_hitl.agents.runs import demonstrations
from gym_pacman_hitl.agents.temporal_difference import (
    QLearner,
    QSettings,
    Share,
    epsilon_greedy,
    target_value,
)
from gym_pacman_hitl.envs.setting import Setting
from gym_pacman_hitl.envs.wrappers import Env
from gym_pacman_hitl.errors import PacmanError
from gym_pacman_hitl.game.actions import ACTIONS
from gym_pacman_hitl.game.chance import Streams
from gym_pacman_hitl.game.compiling import kernel
from gym_pacman_hitl.game.features import FEATURE_SETS, FeatureView, dot
from gym_pacman_hitl.game.foresight import ForesightView
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.state import OUTCOME, Bools, Floats, Ints, Rows
from gym_pacman_hitl.game.trained_ghosts import TrainedGhosts
from gym_pacman_hitl.game.views import Observations, unexpected

_DEMONSTRATED_STATES = 3000


@dataclass(frozen=True)
class ApproximateSettings(QSettings):
    learning_rate: Share = 0.002
    discount: Share = 0.95
    exploration: Share = 0.05
    features: Any = "paper"  # "rich", or a function of (game, state, action)
    foes: tuple[TrainedGhosts, ...] = ()  # models of the ghosts, to look ahead with
    warm_value: float = 10.0  # the first weights are this times those that imitate a warm start


class ApproximateQ(QLearner):
    """One weight for each feature, so what it learns on one maze plays on any.

    >>> agent = ApproximateQ(Game("medium"), seed=0).learn(50)
    >>> agent.named_weights["collision"] < 0
    True
    """

    kind = "approx-q"
    Settings = ApproximateSettings
    default_episodes = 1000
    view: FeatureView

    def __init__(self, env: Env | Game | Setting, **options: Any) -> None:
        if options.get("features") == "custom":
            raise PacmanError("this model has features of your own: pass load() features=function")
        super().__init__(env, **options)
        features, foes = self.settings.features, self.settings.foes
        self.view = ForesightView(features, foes=foes) if foes else FeatureView(features)
        self.uses_heading = features != "paper"
        game = self.setting.game
        self.weights: Floats = np.zeros(self.view.space(game).shape[1])
        if self.guide is not None:
            fitted = imitating_weights(self.guide, self.view, game, self.training_seed)
            self.weights = self.settings.warm_value * fitted

    @property
    def named_weights(self) -> dict[str, float]:
        dooms = [f"doomed by {foe.name}" for foe in self.settings.foes]
        numbered = ("bias", *map(str, range(len(self.weights) - len(dooms) - 1)))
        names = *FEATURE_SETS.get(self.settings.features, numbered), *dooms
        return dict(zip(names, self.weights.tolist(), strict=True))

    def choose(self, observations: Observations, masks: Bools) -> Decision:
        if observations.shape[-1] != len(self.weights):
            raise unexpected(observations, f"{len(self.weights)} features", "use agent.wrap(env)")
        return Decision(best_of(observations @ self.weights, masks))

    def _new_memory(self, seats: int) -> Floats:
        return np.zeros((seats, len(self.weights)))

    def _step(self, batch: Batch, allowed: Bools, advice: Floats, memory: Floats) -> Ints:
        features, settings = self.view.observe(batch.game, batch.states), self.settings
        if features.shape[-1] != len(self.weights):
            raise PacmanError("a feature function must always return equally many finite numbers")
        actions = np.empty(len(batch), np.int64)
        stable = _update_and_choose(
            (self.weights, memory, np.empty(ACTIONS)),
            (batch.states, batch.lanes, batch.rewards, batch.streams),
            (settings.learning_rate, settings.discount, settings.exploration),
            features,
            allowed,
            advice,
            actions,
        )
        if not stable:
            raise PacmanError(
                "the weights diverged: lower learning_rate, or scale the features down"
            )
        return actions

    def _arrays(self) -> dict[str, Any]:
        return {"weights": self.weights}

    def _restore(self, arrays: dict[str, Any]) -> None:
        self.weights = np.array(arrays["weights"], np.float64).reshape(self.weights.shape)
        if not np.isfinite(self.weights).all():
            raise ValueError("weights must be finite")


def imitating_weights(policy: Policy, view: FeatureView, game: Game, seed: int) -> Floats:
    """The weights whose softmax comes nearest to a policy, in the policy's own games."""
    states, odds = demonstrations(policy, game, _DEMONSTRATED_STATES, seed)
    return fit_choices(view.observe(game, states), game.legal_actions(states), odds)


@kernel
def _update_and_choose(
    model: tuple[Floats, Floats, Floats],
    games: tuple[Rows, Ints, Floats, Streams],
    settings: tuple[float, float, float],
    features: Floats,
    allowed: Bools,
    advice: Floats,
    actions: Ints,
) -> bool:
    """Returns whether the values are still of a sane size."""
    weights, memory, values = model
    states, lanes, rewards, streams = games
    rate, discount, exploration = settings
    for lane in range(len(states)):
        last = memory[lanes[lane, SEAT]]
        for action in range(ACTIONS):
            values[action] = dot(features[lane, action], weights)
        if lanes[lane, ROUNDS] > 0:
            target = target_value(
                rewards[lane], states[lane, OUTCOME], discount, values, allowed[lane]
            )
            error = target - dot(last, weights)
            if not abs(error) < 1e12:
                return False
            for feature in range(len(weights)):
                weights[feature] += rate * error * last[feature]
        actions[lane] = epsilon_greedy(
            values, allowed[lane], advice[lane], exploration, streams, lane
        )
        for feature in range(len(weights)):
            last[feature] = features[lane, actions[lane], feature]
    return True
