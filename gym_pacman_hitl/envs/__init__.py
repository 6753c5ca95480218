"""Gymnasium envs, wrappers, adapters and rendering."""

from gym_pacman_hitl.envs.env import PacmanEnv
from gym_pacman_hitl.envs.shielded import Shielded
from gym_pacman_hitl.envs.vector import PacmanVectorEnv
from gym_pacman_hitl.envs.wrappers import GridPlanes, Observe, RelativeState, with_view

__all__ = [
    "GridPlanes",
    "Observe",
    "PacmanEnv",
    "PacmanVectorEnv",
    "RelativeState",
    "Shielded",
    "with_view",
]
