"""A policy in the person's place, for `Study` and `Refinement`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from gym_pacman_hitl import ROUND_LIMIT
from gym_pacman_hitl.agents.foreign import as_policy
from gym_pacman_hitl.envs.env import base_env
from gym_pacman_hitl.envs.wrappers import Env
from gym_pacman_hitl.game.chance import draw_actions, new_streams
from gym_pacman_hitl.game.state import State


class SimulatedSeat:
    simulated = True

    def __init__(self, policy: Any) -> None:
        self.policy = as_policy(policy)

    def play(self, env: Env, seed: int, start: State | None, caption: str) -> None:
        base, stream = base_env(env), new_streams(np.random.default_rng([seed, 1]), 1)
        env.reset(seed=seed, options={"state": start})
        for _ in range(ROUND_LIMIT):
            odds = self.policy.decide(base.game, base.row[None]).odds
            if any(env.step(draw_actions(odds, stream)[0])[2:4]):
                return

    def rest(self, title: str, bars: Mapping[str, tuple[float, str]]) -> None:
        """A script needs none."""

    def announce(self, text: str) -> None:
        """Nor does it read."""
