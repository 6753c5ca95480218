"""Policies: the interface, strategies and the agents made from them, and learners."""

from gym_pacman_hitl.agents.human import (
    FoodAgent,
    GhostAgent,
    GreedyAgent,
    MixedAgent,
    RandomAgent,
    SafeAgent,
)
from gym_pacman_hitl.agents.policy import Policy
from gym_pacman_hitl.agents.runs import record_games
from gym_pacman_hitl.agents.shielded import ShieldedPolicy
from gym_pacman_hitl.agents.strategy import Strategy
