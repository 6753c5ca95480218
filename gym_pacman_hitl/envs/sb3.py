"""The native vector env as a Stable-Baselines3 `VecEnv`."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from gym_pacman_hitl import ROUND_LIMIT
from gym_pacman_hitl.envs.vector import PacmanVectorEnv
from gym_pacman_hitl.errors import require_sb3

require_sb3()

from stable_baselines3.common.vec_env import VecEnv  # noqa: E402


class PacmanVecEnv(VecEnv):
    """Takes the options of `PacmanVectorEnv`, and has `action_masks` for MaskablePPO.

    Rewards are multiplied by `reward_scale`. A finished game's info has `episode`, with its true
    score and length, as a `Monitor` would give it.
    """

    def __init__(self, num_envs: int = 64, reward_scale: float = 1.0, **options: Any) -> None:
        options.setdefault("max_episode_steps", ROUND_LIMIT)
        self.games = PacmanVectorEnv(num_envs, autoreset_mode=AutoresetMode.SAME_STEP, **options)
        self.reward_scale = reward_scale
        self._actions = np.zeros(num_envs, np.int64)
        self._totals = np.zeros((2, num_envs))  # each game's score and length so far
        super().__init__(
            num_envs, self.games.single_observation_space, self.games.single_action_space
        )

    def reset(self) -> Any:
        observations, _ = self.games.reset(seed=list(self._seeds), options=self._options[0])
        self._reset_seeds()
        self._reset_options()
        self._totals[:] = 0
        return observations

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        observations, rewards, terminated, truncated, info = self.games.step(self._actions)
        self._totals[0] += rewards
        self._totals[1] += 1
        done = terminated | truncated
        infos = _by_env(info)
        last = _by_env(info.get("final_info", {}))
        for env in np.flatnonzero(done):
            score, rounds = self._totals[:, env].tolist()
            infos[env] = last[env] | {
                "terminal_observation": info["final_obs"][env],
                "TimeLimit.truncated": not terminated[env],
                "episode": {"r": score, "l": int(rounds)},
            }
            self._totals[:, env] = 0
        return observations, (rewards * self.reward_scale).astype(np.float32), done, infos

    def action_masks(self) -> Any:
        return self.games.action_masks()

    def get_images(self) -> Any:
        return self.games.render() or [None] * self.num_envs

    def close(self) -> None:
        self.games.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.games, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise NotImplementedError("these games share one env, and have no attributes of their own")

    def env_method(
        self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any
    ) -> list[Any]:
        if method_name != "action_masks":
            raise NotImplementedError(f"these games share one env, and have no {method_name} each")
        return list(self.action_masks()[list(self._get_indices(indices))])

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [wrapper_class.__name__ == "Monitor" for _ in self._get_indices(indices)]


def _by_env(info: dict[str, Any]) -> list[dict[str, Any]]:
    columns = {
        key: values.tolist() if values.ndim == 1 else values
        for key, values in info.items()
        if not key.startswith(("_", "final_"))
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
