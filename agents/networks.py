"""A Stable-Baselines3 model as a policy."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from gym_pacman_hitl.agents.policy import Agent, Decision
from gym_pacman_hitl.errors import PacmanError, require_sb3
from gym_pacman_hitl.game.actions import ACTIONS
from gym_pacman_hitl.game.relative import FOOD, RELATIVE_WIDTH, WAY, WAYS
from gym_pacman_hitl.game.state import Bools
from gym_pacman_hitl.game.views import (
    VIEWS,
    Observations,
    RelativeView,
    VectorView,
    View,
    unexpected,
)

require_sb3()

import torch  # noqa: E402
from sb3_contrib import MaskablePPO, RecurrentPPO  # noqa: E402
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor  # noqa: E402

_BATCH = 2048


class NetworkPolicy(Agent):
    """What `model.predict(deterministic=True)` does; with `sample`, what it does otherwise.

    The view is `view` if that is not the default, and otherwise follows from the model's space.
    """

    def __init__(self, model: Any, view: View | None = None, sample: bool = False) -> None:
        if isinstance(model, RecurrentPPO):
            raise PacmanError("a RecurrentPPO model has memory, so it induces no Markov chain")
        if getattr(model.action_space, "n", None) != ACTIONS:
            raise PacmanError(f"this model's actions are {model.action_space}, not Pac-Man's five")
        if sample and not hasattr(model.policy, "get_distribution"):
            raise PacmanError(f"a {type(model).__name__} model has no distribution to sample")
        self.model, self._normalise = model, _normaliser(model)
        self.view = _view_of(model.observation_space) if view in (None, VectorView()) else view
        self.selection = "sampled" if sample else "argmax"
        self.uses_masks = isinstance(model, MaskablePPO)

    @property
    def name(self) -> str:
        return type(self.model).__name__

    def sampled(self) -> "NetworkPolicy":
        return NetworkPolicy(self.model, self.view, sample=True)

    def choose(self, observations: Observations, masks: Bools) -> Decision:
        shape = self.model.observation_space.shape
        if observations.shape[1:] != shape:
            raise unexpected(
                observations, f"shape {shape}", "use the layout and view it trained on"
            )
        with one_thread():
            parts = [
                self._odds(observations[begin : begin + _BATCH], masks[begin : begin + _BATCH])
                for begin in range(0, len(observations), _BATCH)
            ]
        return Decision(np.concatenate(parts))

    def _odds(self, observations: Observations, masks: Bools) -> Any:
        seen = self._normalise(observations)
        options = {"action_masks": masks} if self.uses_masks else {}
        if self.selection == "argmax":
            return np.eye(ACTIONS)[self.model.predict(seen, deterministic=True, **options)[0]]
        with torch.no_grad():
            tensor, _ = self.model.policy.obs_to_tensor(seen)
            logits = self.model.policy.get_distribution(tensor, **options).distribution.logits
        return logits.double().softmax(dim=1).cpu().numpy()


class RelativeFeatures(BaseFeaturesExtractor):
    """Relative states as a network likes them: the way one-hot, and nearness for distance."""

    def __init__(self, observation_space: Any) -> None:
        super().__init__(observation_space, len(WAYS) + 2 * (RELATIVE_WIDTH - 1))

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        ways = torch.nn.functional.one_hot(observations[:, WAY].long(), len(WAYS))
        distances = observations[:, FOOD:]
        nearness = (distances > 0) / distances.clamp(min=1)
        return torch.cat([ways, nearness, nearness.sqrt()], dim=1)


@contextmanager
def one_thread() -> Iterator[None]:
    """Faster for networks this small, and results then do not depend on the number of cores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _view_of(space: Any) -> View:
    if len(space.shape or ()) == 3:
        return VIEWS["planes"]
    relative = space.shape == (RELATIVE_WIDTH,) and space.dtype.kind == "i"
    return RelativeView() if relative else VectorView()


def _normaliser(model: Any) -> Any:
    if (env := model.get_vec_normalize_env()) is not None:
        return env.normalize_obs
    raw = getattr(model, "_last_original_obs", None)
    if raw is not None and model._last_obs is not None and not np.array_equal(raw, model._last_obs):
        raise PacmanError("this model was trained under VecNormalize: load it with that env")
    return np.asarray
