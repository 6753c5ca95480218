"""Deep Q-learning for the ghosts: one hidden layer, a replay buffer and a target network."""

from typing import TYPE_CHECKING

import numpy as np

from gym_pacman_hitl.agents.networks import one_thread
from gym_pacman_hitl.game.pursuit import BIAS
from gym_pacman_hitl.game.state import Floats

# isort: split
import torch

if TYPE_CHECKING:
    from gym_pacman_hitl.agents.ghost_learner import Transitions

_UNITS, _BUFFER, _BATCH, _STEPS = 32, 100_000, 256, 100


class GhostNetwork:
    def __init__(self, weights: Floats, hidden: Floats, seed: int) -> None:
        """Linear weights get a new hidden layer, which at first changes no value."""
        self._rng = torch.Generator().manual_seed(seed)
        self._weights, self._hidden = torch.tensor(weights).float(), torch.tensor(hidden).float()
        if not len(hidden):
            self._hidden = (
                torch.randn(_UNITS, len(weights), generator=self._rng) / len(weights) ** 0.5
            )
            self._weights = torch.cat([self._weights, torch.zeros(_UNITS)])
        self._optimiser = torch.optim.Adam(
            [self._hidden.requires_grad_(), self._weights.requires_grad_()]
        )
        self._buffer: list[torch.Tensor] = []

    def update(self, steps: "Transitions", rate: float) -> tuple[Floats, Floats]:
        """Learn from the buffer and these steps. Returns the weights and the hidden layer."""
        columns = [torch.as_tensor(column, dtype=torch.float32) for column in steps]
        if self._buffer:
            columns = [
                torch.cat(pair)[-_BUFFER:] for pair in zip(self._buffer, columns, strict=True)
            ]
        self._buffer = columns
        chosen, rewards, discounts, following = columns
        self._optimiser.param_groups[0]["lr"] = rate
        with one_thread():
            batches = torch.randint(len(rewards), (_STEPS, _BATCH), generator=self._rng)
            with torch.no_grad():  # the target network is this one, before these steps
                options = following[batches]
                ahead = self._values(options).masked_fill(options[..., BIAS] == 0, -torch.inf)
                targets = rewards[batches] + discounts[batches] * ahead.amax(dim=-1)
            for batch, target in zip(batches, targets, strict=True):
                self._optimiser.zero_grad()
                torch.nn.functional.mse_loss(self._values(chosen[batch]), target).backward()  # type: ignore[no-untyped-call]
                self._optimiser.step()
        return np.array(self._weights.tolist()), np.array(self._hidden.tolist())

    def _values(self, features: torch.Tensor) -> torch.Tensor:
        return torch.cat([features, (features @ self._hidden.T).relu()], dim=-1) @ self._weights
