"""Turns what users pass as a policy into one that can be trusted."""

import hashlib
from collections.abc import Callable
from typing import Any

import numpy as np

from gym_pacman_hitl.agents.policy import Agent, Decision, Policy
from gym_pacman_hitl.errors import PacmanError
from gym_pacman_hitl.game.actions import ACTIONS
from gym_pacman_hitl.game.game import checked_distributions
from gym_pacman_hitl.game.state import Bools, Floats
from gym_pacman_hitl.game.views import Observations, VectorView, View, find_view

_MOST_REMEMBERED = 3_000_000  # answers; about 600 MB
_PROBES = 3


def as_policy(policy: Any, view: View | None = None) -> Policy:
    """Accepts a `Policy`, a Stable-Baselines3 model, any object with `action_probabilities` or
    `predict`, or a function of (observations, masks). One without a `view` gets `view`."""
    if isinstance(policy, Agent):
        return policy
    if isinstance(policy, type):
        raise PacmanError(f"{policy.__name__} is a class: pass an instance of it")
    if any(kind.__module__.startswith("stable_baselines3") for kind in type(policy).__mro__):
        from gym_pacman_hitl.agents.networks import NetworkPolicy

        return _Interview(NetworkPolicy(policy, view), None)
    return _Interview(policy, view)


class _Interview(Agent):
    """Asks a user's policy about each distinct observation once, and checks the answers.

    It also repeats its first few questions now and then: a policy that answers differently has
    memory, and no result that assumes otherwise would be true.
    """

    def __init__(self, policy: Any, view: View | None) -> None:
        own = getattr(policy, "view", None)
        self.view = find_view(view or VectorView() if own is None or own is Policy.view else own)
        self.selection = getattr(policy, "selection", "sampled")
        self.uses_masks = getattr(policy, "uses_masks", False)
        self._name = str(
            getattr(policy, "name", getattr(policy, "__name__", type(policy).__name__))
        )
        self._query = self._entry_point(policy)
        self._answers: dict[bytes, bytes] = {}
        self._probe: tuple[Observations, Bools, Floats] | None = None
        self._batches = 0
        if getattr(policy, "has_memory", False):
            raise self._memory_error()

    @property
    def name(self) -> str:
        return self._name

    def choose(self, observations: Observations, masks: Bools) -> Decision:
        if len(self._answers) > _MOST_REMEMBERED:
            self._answers.clear()
        keys = [
            hashlib.blake2b(observation.tobytes() + mask.tobytes(), digest_size=16).digest()
            for observation, mask in zip(observations, masks, strict=True)
        ]
        new = {key: index for index, key in enumerate(keys) if key not in self._answers}
        if new:
            chosen = list(new.values())
            odds = self._ask(observations[chosen], masks[chosen])
            self._answers.update(zip(new, map(np.ndarray.tobytes, odds), strict=True))
            self._check_for_memory(observations[chosen], masks[chosen], odds)
        answers = bytearray().join(map(self._answers.__getitem__, keys))
        return Decision(np.frombuffer(answers).reshape(-1, ACTIONS))

    def _ask(self, observations: Observations, masks: Bools) -> Floats:
        answer = self._query(observations.copy(), masks.copy())
        return checked_distributions(answer, masks.shape, f"the policy {self.name}")

    def _check_for_memory(self, observations: Observations, masks: Bools, odds: Floats) -> None:
        if self._probe is None:
            self._probe = observations[:_PROBES], masks[:_PROBES], odds[:_PROBES]
        self._batches += 1
        if self._batches.bit_count() == 1:
            *question, first = self._probe
            if not np.allclose(self._ask(*question), first, atol=1e-4):
                raise self._memory_error()

    def _entry_point(self, policy: Any) -> Callable[[Observations, Bools], Any]:
        if hasattr(policy, "action_probabilities"):
            return policy.action_probabilities  # type: ignore[no-any-return]
        if hasattr(policy, "predict"):
            self.selection = "argmax"
            return lambda observations, masks: self._predicted(policy, observations)
        if callable(policy):
            return policy  # type: ignore[no-any-return]
        raise PacmanError(f"{self.name} is not a policy: it has no action_probabilities or predict")

    def _predicted(self, policy: Any, observations: Observations) -> Any:
        answer = policy.predict(observations, deterministic=True)
        actions, state = answer if isinstance(answer, tuple) else (answer, None)
        if state is not None:
            raise self._memory_error()
        return np.asarray(actions)[..., None] == np.arange(ACTIONS)

    def _memory_error(self) -> PacmanError:
        return PacmanError(
            f"the policy {self.name} has memory, or draws its answers at random: it must give the"
            " same probabilities whenever it sees the same observation"
        )
