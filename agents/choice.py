"""The conditional logit: a softmax over actions whose appeal is linear in their features."""

import numpy as np
from scipy import special

from gym_pacman_hitl.game.state import Bools, Floats

_MOST_STEPS = 100


def choice_odds(features: Floats, masks: Bools, weights: Floats) -> Floats:
    """`features` is (situations, actions, features)."""
    return np.asarray(special.softmax(np.where(masks, features @ weights, -np.inf), axis=1))


def fit_choices(features: Floats, masks: Bools, counts: Floats) -> Floats:
    """The most probable weights under a standard normal prior, by Newton's method."""
    size, totals = features.shape[-1], counts.sum(axis=1)
    prior = np.eye(size)

    def loss(weights: Floats) -> float:
        likelihood = special.xlogy(counts, choice_odds(features, masks, weights)).sum()
        return float(weights @ prior @ weights / 2 - likelihood)

    weights = np.zeros(size)
    for _ in range(_MOST_STEPS):
        odds = choice_odds(features, masks, weights)
        centred = features - np.einsum("sa,saf->sf", odds, features)[:, None]
        flat = centred.reshape(-1, size)
        precision = prior + flat.T @ (flat * (totals[:, None] * odds).reshape(-1, 1))
        step = np.linalg.solve(precision, counts.ravel() @ flat - prior @ weights)
        before = loss(weights)
        while loss(weights + step) > before and np.abs(step).max() > 1e-9:
            step /= 2
        weights = weights + step
        if np.abs(step).max() < 1e-7:
            break
    return weights
