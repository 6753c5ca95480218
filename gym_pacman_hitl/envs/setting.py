"""What a wrapped env amounts to, for code that plays or explores it without stepping it."""

from dataclasses import dataclass, field

from gymnasium import wrappers

from gym_pacman_hitl import ROUND_LIMIT
from gym_pacman_hitl.envs.env import base_env
from gym_pacman_hitl.envs.shielded import Shielded
from gym_pacman_hitl.envs.wrappers import Env, GridPlanes, Observe, RelativeState, layers, view_of
from gym_pacman_hitl.errors import PacmanError
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.shield import OnlineShield
from gym_pacman_hitl.game.views import VectorView, View

# Exact types: a subclass may do anything.
_MODELLED = (Observe, GridPlanes, RelativeState, Shielded, wrappers.TimeLimit)
_ONLOOKERS = (
    wrappers.HumanRendering,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.RecordVideo,
    wrappers.RenderCollection,
)
_ONLOOKERS_BY_NAME = (
    "gym_pacman_hitl.recordings.recorder.RecordGames",
    "stable_baselines3.common.monitor.Monitor",
)


@dataclass(frozen=True)
class Setting:
    game: Game
    view: View = field(default_factory=VectorView)
    shield: OnlineShield | None = None
    round_limit: int = ROUND_LIMIT


def setting_of(env: Env | Game | Setting) -> Setting:
    """Read an env's wrappers, and refuse by name any whose effect is unknown."""
    if isinstance(env, Setting):
        return env
    if isinstance(env, Game):
        return Setting(env)
    game, shield, limits = base_env(env).game, None, []
    for layer in layers(env):
        kind = type(layer)
        known = kind in _MODELLED or kind in _ONLOOKERS
        if not known and f"{kind.__module__}.{kind.__name__}" not in _ONLOOKERS_BY_NAME:
            raise PacmanError(f"cannot model the wrapper {kind.__name__}: pass the env without it")
        if isinstance(layer, Shielded):
            shield = layer.shield
        if isinstance(layer, wrappers.TimeLimit):
            limits.append(layer._max_episode_steps)
    return Setting(game, view_of(env), shield, min(limits, default=ROUND_LIMIT))
