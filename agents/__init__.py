"""Policies: the interface, strategies and the agents made from them, and learners."""

import importlib
from typing import TYPE_CHECKING, Any

from gym_pacman_hitl.agents.approximate import ApproximateQ
from gym_pacman_hitl.agents.ghost_learner import GhostLearner
from gym_pacman_hitl.agents.human import (
    FoodAgent,
    GhostAgent,
    GreedyAgent,
    MixedAgent,
    RandomAgent,
    SafeAgent,
)
from gym_pacman_hitl.agents.observer import AdaptivePlayer, LevelObserver
from gym_pacman_hitl.agents.policy import Policy
from gym_pacman_hitl.agents.pooled import PooledAgent
from gym_pacman_hitl.agents.runs import record_games
from gym_pacman_hitl.agents.shielded import ShieldedPolicy
from gym_pacman_hitl.agents.simulated import SIMULATED_PLAYERS
from gym_pacman_hitl.agents.strategy import Strategy
from gym_pacman_hitl.agents.tabular import QLearning

if TYPE_CHECKING:
    from gym_pacman_hitl.agents.deep import DQNLearner as DQNLearner
    from gym_pacman_hitl.agents.deep import MaskablePPOLearner as MaskablePPOLearner
    from gym_pacman_hitl.agents.deep import PPOLearner as PPOLearner

__all__ = [
    "SIMULATED_PLAYERS",
    "AdaptivePlayer",
    "ApproximateQ",
    "FoodAgent",
    "GhostAgent",
    "GhostLearner",
    "GreedyAgent",
    "LevelObserver",
    "MixedAgent",
    "Policy",
    "PooledAgent",
    "QLearning",
    "RandomAgent",
    "SafeAgent",
    "ShieldedPolicy",
    "Strategy",
    "record_games",
]


def __getattr__(name: str) -> Any:
    # These need the sb3 extra, and torch takes seconds to import.
    if name in ("DQNLearner", "MaskablePPOLearner", "PPOLearner"):
        return getattr(importlib.import_module(f"{__name__}.deep"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
