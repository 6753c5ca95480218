"""Pac-Man for imitation learning, safe RL and probabilistic verification.

Importing the package registers `PacmanHITL` and one `PacmanHITL-<name>` for each bundled layout.
"""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

import gymnasium

__path__ = pkgutil.extend_path(__path__, __name__)

from gym_pacman_hitl.errors import PacmanError
from gym_pacman_hitl.layouts import BUNDLED

if TYPE_CHECKING:
    from gym_pacman_hitl.envs import GridPlanes, RelativeState
    from gym_pacman_hitl.game import DirectionalGhosts, Game, GhostPolicy, Layout, State
    from gym_pacman_hitl.recordings import RecordGames

__all__ = [
    "DirectionalGhosts",
    "Game",
    "GhostPolicy",
    "GridPlanes",
    "Layout",
    "PacmanError",
    "RecordGames",
    "RelativeState",
    "State",
]

ROUND_LIMIT = 1000

_HOMES = {"GridPlanes": "envs", "RelativeState": "envs", "RecordGames": "recordings"}


def __getattr__(name: str) -> Any:
    # numba is slow to import, so public names load on first use.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES.get(name, 'game')}"), name)


def _register(env_id: str, layout: str) -> None:
    gymnasium.register(
        env_id,
        entry_point="gym_pacman_hitl.envs:PacmanEnv",
        vector_entry_point="gym_pacman_hitl.envs:PacmanVectorEnv",
        kwargs={"layout": layout},
        max_episode_steps=ROUND_LIMIT,
        # The env checks its own input and call order; these two wrappers would only cost time.
        order_enforce=False,
        disable_env_checker=True,
    )


_register("PacmanHITL", "small")
for _name in BUNDLED:
    _register(f"PacmanHITL-{_name}", _name)
