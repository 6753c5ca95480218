"""The game: layouts, states, rules, ghost policies and views. It knows nothing of episodes."""

from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.ghosts import DirectionalGhosts, GhostPolicy
from gym_pacman_hitl.game.layout import Layout
from gym_pacman_hitl.game.state import State
from gym_pacman_hitl.game.views import PlanesView, RelativeView, VectorView, View

__all__ = [
    "DirectionalGhosts",
    "Game",
    "GhostPolicy",
    "Layout",
    "PlanesView",
    "RelativeView",
    "State",
    "VectorView",
    "View",
]
