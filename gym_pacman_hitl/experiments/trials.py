"""One run of a comparison: train if need be, play test games, and verify if the chain fits."""

import contextlib
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from gym_pacman_hitl.agents.learner import History
from gym_pacman_hitl.agents.policy import Policy
from gym_pacman_hitl.envs.setting import Setting
from gym_pacman_hitl.errors import MissingDependencyError, TooLargeError
from gym_pacman_hitl.experiments.evaluation import Evaluation, evaluate
from gym_pacman_hitl.experiments.lookup import learner_class
from gym_pacman_hitl.game.state import LOST, WON
from gym_pacman_hitl.verification.exploration import STATE_BUDGET
from gym_pacman_hitl.verification.optimal import Optimum
from gym_pacman_hitl.verification.verifier import Verification, Verifier, is_small

_CURVE_POINTS, _SHORTEST_STRETCH = 40, 20
_BUDGET_ON_LARGE_MAZES = 50_000  # a chain there seldom fits at all, so give up early


@dataclass(frozen=True)
class Curve:
    """Training in stretches of episodes, exploration included."""

    episodes: list[int]  # at the end of each stretch
    win_rates: list[float]
    scores: list[float]
    deaths: list[int]  # so far

    @classmethod
    def of(cls, history: History) -> "Curve":
        count = min(_CURVE_POINTS, math.ceil(len(history) / _SHORTEST_STRETCH))
        stretches = np.array_split(np.arange(len(history)), count) if count else []
        deaths = np.cumsum(history.outcomes == LOST)
        return cls(
            [int(stretch[-1]) + 1 for stretch in stretches],
            [float((history.outcomes[stretch] == WON).mean()) for stretch in stretches],
            [float(history.scores[stretch].mean()) for stretch in stretches],
            [int(deaths[stretch[-1]]) for stretch in stretches],
        )


@dataclass(frozen=True)
class Trial:
    evaluation: Evaluation
    exact: Verification | None  # at the same round limit
    curve: Curve | None = None


def measure(policy: Policy, setting: Setting, games: int, seed: int) -> list[Trial]:
    evaluation, exact = evaluate(policy, setting, games, seed), None
    if not policy.has_memory:
        with contextlib.suppress(TooLargeError, MissingDependencyError):
            exact = quick_verifier(setting).check(policy, setting.round_limit, method="exact")
    return [Trial(evaluation, exact)]


def train_and_measure(
    kind: str,
    options: dict[str, Any],
    effort: dict[str, int],
    setting: Setting,
    games: int,
    seed: int,
) -> list[Trial]:
    """A learner that trains behind a shield is measured with it, and then without."""
    learner = learner_class(kind)(setting, seed=seed, **options).learn(**effort)
    bare = Setting(setting.game, round_limit=setting.round_limit)
    policies = [learner.as_trained(setting.game), *[learner] * (setting.shield is not None)]
    trials = [trial for policy in policies for trial in measure(policy, bare, games, seed)]
    return [Trial(trial.evaluation, trial.exact, Curve.of(learner.history)) for trial in trials]


def find_optimum(setting: Setting) -> list[Optimum]:
    try:
        return [quick_verifier(setting).optimum(setting.round_limit)]
    except (TooLargeError, MissingDependencyError):
        return []


def quick_verifier(setting: Setting) -> Verifier:
    return Verifier(setting, STATE_BUDGET if is_small(setting.game) else _BUDGET_ON_LARGE_MAZES)
