"""The agents that a strategy's counts, fatal moves included, leave plausible."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from gym_pacman_hitl.agents.human import EVERYTHING, FOCUS, FOOD_ONLY, GHOSTS_ONLY, CountingAgent
from gym_pacman_hitl.agents.policy import Agent, Argmax, Decision, Policy
from gym_pacman_hitl.agents.pooled import FAITHFUL, PooledAgent
from gym_pacman_hitl.agents.shielded import ShieldedPolicy
from gym_pacman_hitl.errors import PacmanError
from gym_pacman_hitl.game.actions import ACTIONS
from gym_pacman_hitl.game.index import RowIndex
from gym_pacman_hitl.game.state import Bools, Floats, Ints
from gym_pacman_hitl.game.views import Observations, RelativeView

_CONCENTRATIONS = np.geomspace(0.1, 300, 16)
_SHARPNESSES = np.array([0.5, 0.75, 1, 1.5, 2, 3, 4])
_BURN_IN, _SWEEPS = 300, 10
_FOCI = EVERYTHING, GHOSTS_ONLY, FOOD_ONLY


def plausible_agents(policy: Policy, rng: np.random.Generator) -> Iterator[Policy]:
    """Endless draws from the posterior over the player's policy, among those of this kind."""
    if isinstance(policy, ShieldedPolicy):
        inner = plausible_agents(policy.policy, rng)
        return (ShieldedPolicy(own, policy.shield, policy.replace) for own in inner)
    if isinstance(policy, Argmax):
        return (own.argmax() for own in plausible_agents(policy.policy, rng))
    if isinstance(policy, PooledAgent):
        return policy.plausible(rng)
    if isinstance(policy, CountingAgent):
        return _plausible_tables(policy, rng)
    raise PacmanError(f"{policy.name} is not made from a strategy, so it has no credible range")


def _plausible_tables(agent: CountingAgent, rng: np.random.Generator) -> Iterator[Policy]:
    """Each key's shares have a Dirichlet prior around what the pooled model expects there, since
    a flat one would make every thinly observed player look reckless. A move counts only for the
    table that was asked; for Mixed that is hidden, and is drawn by Gibbs sampling."""
    strategy = agent.strategy
    states, counts = strategy.states, np.pad(strategy.counts + strategy.fatal, ((0, 0), (0, 1)))
    guides = PooledAgent(strategy, FAITHFUL).plausible(rng)
    chances = list(agent.tables.values())
    keys = RowIndex(agent.keys_of(states).shape[1])
    numbers = [keys.add(agent.keys_of(states, focus)) for focus in agent.tables]
    tables = keys.rows[:, FOCUS]
    shares, sweeps = np.ones((len(keys), ACTIONS)), _BURN_IN
    while True:
        guide = next(guides)
        expected = guide.action_probabilities(states) * counts.sum(axis=1, keepdims=True).clip(1)
        means = _summed(numbers, [expected] * len(numbers), len(keys))
        if len(numbers) == 1:
            seen = _summed(numbers, [counts], len(keys))
            priors = {
                own: _Prior.drawn(means[tables == own], seen[tables == own], rng) for own in _FOCI
            }
            shares = _dirichlet(_weights(priors, keys.rows, means) + seen, rng)
        else:
            # Hidden choices say little about the prior, so it stays loose and lets tables differ.
            priors = dict.fromkeys(_FOCI, _Prior(concentration=1, sharpness=2))
            weights = _weights(priors, keys.rows, means)
            for _ in range(sweeps):
                food, ghost = (
                    p * shares[own] + 1e-300 for p, own in zip(chances, numbers, strict=True)
                )
                asked_food = rng.binomial(counts, food / (food + ghost))
                seen = _summed(numbers, [asked_food, counts - asked_food], len(keys))
                shares = _dirichlet(weights + seen, rng)
            sweeps = _SWEEPS
        yield _Drawn(agent, keys.rows, shares, guide, priors, rng)


class _Drawn(Agent):
    """One draw of an agent's tables. A key without data gets its shares when it first comes up."""

    view = RelativeView()

    def __init__(
        self,
        agent: CountingAgent,
        keys: Observations,
        shares: Floats,
        guide: Agent,
        priors: dict[int, "_Prior"],
        rng: np.random.Generator,
    ) -> None:
        self._agent, self._shares, self._keys = agent, shares, RowIndex(keys.shape[1])
        self._guide, self._priors, self._rng = guide, priors, rng
        self._keys.add(keys)

    @property
    def name(self) -> str:
        return self._agent.name

    def choose(self, observations: Observations, masks: Bools) -> Decision:
        odds = np.zeros((len(observations), ACTIONS))
        for focus, chance in self._agent.tables.items():
            numbers = self._keys.add(self._agent.keys_of(observations, focus))
            if len(self._keys) > len(self._shares):
                met, firsts = np.unique(numbers, return_index=True)
                new = firsts[met >= len(self._shares)]
                means = self._guide.choose(observations[new], masks[new]).odds
                drawn = _dirichlet(
                    _weights(self._priors, self._keys.rows[numbers[new]], means), self._rng
                )
                self._shares = np.concatenate([self._shares, drawn])
            odds += chance * self._shares.take(numbers, axis=0)
        return Decision(odds)


def _summed(numbers: list[Ints], parts: list[Any], keys: int) -> Floats:
    totals = np.zeros((keys, ACTIONS))
    np.add.at(totals, np.concatenate(numbers), np.concatenate(parts))
    return totals


class _Prior(NamedTuple):
    """How one table's keys lie around the pooled model."""

    concentration: float  # how closely
    sharpness: float  # the power to which its probabilities are raised

    @classmethod
    def drawn(cls, means: Floats, seen: Floats, rng: np.random.Generator) -> "_Prior":
        """By each pair's marginal likelihood."""
        grid, taken = _CONCENTRATIONS[:, None, None], seen > 0
        weights = grid * np.array([_sharpened(means, power)[taken] for power in _SHARPNESSES])
        fits = (special.gammaln(weights + seen[taken]) - special.gammaln(weights)).sum(axis=2)
        fits += (special.gammaln(grid) - special.gammaln(grid + seen.sum(axis=1))).sum(axis=2)
        row, column = np.unravel_index((fits + rng.gumbel(size=fits.shape)).argmax(), fits.shape)
        return cls(float(_CONCENTRATIONS[row]), float(_SHARPNESSES[column]))


def _weights(priors: dict[int, _Prior], keys: Observations, means: Floats) -> Floats:
    weights = np.zeros_like(means)
    for focus, prior in priors.items():
        own = keys[:, FOCUS] == focus
        weights[own] = prior.concentration * _sharpened(means[own], prior.sharpness)
    return weights


def _sharpened(odds: Floats, power: float) -> Floats:
    return np.asarray(odds**power / (odds**power).sum(axis=1, keepdims=True))


def _dirichlet(weights: Floats, rng: np.random.Generator) -> Floats:
    """A draw for each row. In logarithms, because a small weight's gamma draw underflows."""
    with np.errstate(divide="ignore", over="ignore"):
        logs = np.log(rng.gamma(weights + 1)) - rng.exponential(size=weights.shape) / weights
    return np.asarray(special.softmax(logs, axis=1))
