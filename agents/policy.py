"""The one policy interface. Whatever implements it can be run, verified, shielded and compared."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from gym_pacman_hitl.envs.wrappers import Env, with_view
from gym_pacman_hitl.errors import PacmanError
from gym_pacman_hitl.game.actions import ACTIONS, STOP
from gym_pacman_hitl.game.chance import Seed, Streams, draw_actions, new_streams
from gym_pacman_hitl.game.game import Game, checked_distributions
from gym_pacman_hitl.game.state import Bools, Floats, Ints, Rows
from gym_pacman_hitl.game.vector import read_vectors, vector_size
from gym_pacman_hitl.game.views import Observations, VectorView, View, unexpected

RANDOM_CHOICE, RANDOM_GHOST_CHOICE = range(2)


class Decision(NamedTuple):
    """What a policy does in a batch of states, and the probabilities that test runs count."""

    odds: Floats  # (states, 5)
    guesses: Floats | None = None  # (states, 2): of a random choice, and a random ghost choice
    blocked: Floats | None = None  # (states,): of the shield stepping in


class Policy(ABC):
    """A view, and a batched `action_probabilities` that depends on its arguments alone.

    >>> class Wanderer(Policy):
    ...     def action_probabilities(self, observations, masks):
    ...         return masks / masks.sum(axis=1, keepdims=True)
    """

    view: View = VectorView()
    selection = "sampled"  # or "argmax"; results say which
    uses_masks = False  # whether a shield's mask is passed in, not applied afterwards
    uses_heading = True  # if not, verification can merge states that differ only in that
    has_memory = False

    @property
    def name(self) -> str:
        return type(self).__name__

    @abstractmethod
    def action_probabilities(self, observations: Observations, masks: Bools) -> Floats:
        """(observations, 5), over the view's actions. `masks` marks the exits and Stop."""

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, None]:
        """Draw an action for one observation or a batch, with Stable-Baselines3's signature.

        `deterministic` is ignored, so that every route measures the same policy: see `argmax`.
        """
        observations = self.view.batch(observation)
        masks = self._masks(observations, action_masks)
        odds = self.choose(observations, masks).odds
        if action_masks is not None:
            odds = self._within(odds, observations, masks)
        actions = draw_actions(odds, self._stream)
        return (actions if np.ndim(observation) == observations.ndim else actions[0]), None

    def seed(self, seed: Seed) -> Self:
        """Make `predict` repeatable."""
        self._stream = new_streams(seed, 1)
        return self

    def argmax(self) -> "Policy":
        """The policy that always takes this one's most probable action, lowest number first."""
        return Argmax(self)

    def wrap(self, env: Env) -> Env:
        """The env as this policy expects to see it."""
        return with_view(env, self.view)

    def choose(self, observations: Observations, masks: Bools) -> Decision:
        """`action_probabilities`, for observations that our own views produced."""
        odds = self.action_probabilities(observations, masks)
        return Decision(checked_distributions(odds, masks.shape, f"the policy {self.name}"))

    def decide(
        self, game: Game, states: Rows, allowed: Bools | None = None, hunger: Ints | None = None
    ) -> Decision:
        """The distribution over each live state's exits and Stop, in the game's actions."""
        observations = self.view.observe(game, states)
        if allowed is None:
            masks = self.view.legal(observations)
        else:
            masks = self.view.masks(game, states, allowed)
        odds, guesses, _ = self.choose(observations, masks)
        return Decision(self.view.game_odds(game, states, odds), guesses)

    def _masks(self, observations: Observations, given: Any) -> Bools:
        if given is None:
            return self.view.legal(observations)
        masks = np.atleast_2d(given).astype(bool)
        if masks.shape != (len(observations), ACTIONS) or not masks.any(axis=1).all():
            raise PacmanError("a mask holds five values for each observation, and allows an action")
        return masks

    def _within(self, odds: Floats, observations: Observations, masks: Bools) -> Floats:
        """Restricted to the masks, once each move into a wall counts as the Stop that it is."""
        legal = self.view.legal(observations)
        effective = odds * legal
        effective[:, STOP] += (odds * ~legal).sum(axis=1)
        return restricted(effective, masks)

    @cached_property
    def _stream(self) -> Streams:
        return new_streams(None, 1)


class Agent(Policy):
    """A policy of this package. It needs no checking, and so implements `choose` instead."""

    def action_probabilities(self, observations: Any, masks: Any = None) -> Floats:
        batch = self.view.batch(observations)
        checked = self._masks(batch, masks)
        return self._within(self.choose(batch, checked).odds, batch, checked)

    @abstractmethod
    def choose(self, observations: Observations, masks: Bools) -> Decision: ...


class StateAgent(Agent):
    """An agent that looks at whole states of one maze, which the default observation holds."""

    def __init__(self, game: Game) -> None:
        self.game = game

    def choose(self, observations: Observations, masks: Bools) -> Decision:
        return self.decide(self.game, states_of(self.game, observations), masks)

    @abstractmethod
    def decide(
        self, game: Game, states: Rows, allowed: Bools | None = None, hunger: Ints | None = None
    ) -> Decision: ...


class Argmax(Agent):
    selection = "argmax"

    def __init__(self, policy: Policy) -> None:
        self.policy, self.view, self.uses_masks = policy, policy.view, policy.uses_masks
        self.uses_heading = policy.uses_heading

    @property
    def name(self) -> str:
        return self.policy.name

    def choose(self, observations: Observations, masks: Bools) -> Decision:
        odds = self._within(self.policy.choose(observations, masks).odds, observations, masks)
        return Decision(np.eye(ACTIONS).take(odds.argmax(axis=1), axis=0))


def restricted(odds: Floats, masks: Bools) -> Floats:
    """Distributions renormalised on what the masks allow, or uniform there if nothing is left."""
    kept = odds * masks
    kept = np.where(kept.any(axis=1, keepdims=True), kept, masks)
    return np.asarray(kept / kept.sum(axis=1, keepdims=True))


def best_of(values: Floats, masks: Bools) -> Floats:
    """Uniform on the allowed actions of highest value."""
    scores = np.where(masks, values, -np.inf)
    best = scores >= scores.max(axis=1, keepdims=True) - 1e-12
    return np.asarray(best / best.sum(axis=1, keepdims=True))


def states_of(game: Game, vectors: Observations) -> Rows:
    if vectors.shape[1] != vector_size(game.layout):
        raise unexpected(vectors, f"the layout {game.layout.name}", "play it on that layout")
    return read_vectors(game, vectors)


def check_same_maze(owner: str, own: Game, game: Game) -> None:
    if game.layout is not own.layout and game.layout != own.layout:
        raise PacmanError(
            f"{owner} belongs to the layout {own.layout.name} with {own.layout.num_ghosts} ghosts,"
            f" not to this {game.layout.name} with {game.layout.num_ghosts}"
        )
