"""The pooled imitator: one choice model over all of a strategy's situations."""

import copy
from collections.abc import Iterator
from typing import Self

import numpy as np

from gym_pacman_hitl.agents.human import UNIFORM_ON_EXITS, checked_strategy
from gym_pacman_hitl.agents.policy import Agent, Decision
from gym_pacman_hitl.agents.strategy import Strategy
from gym_pacman_hitl.errors import non_negative
from gym_pacman_hitl.game.actions import ACTIONS, DIRECTIONS
from gym_pacman_hitl.game.compiling import allocating_kernel, inlined_kernel
from gym_pacman_hitl.game.features import dot
from gym_pacman_hitl.game.relative import FOOD, GHOSTS, GO, IS_EXIT, LEFT, REVERSE, RIGHT, WAY, WAYS
from gym_pacman_hitl.game.routes import NO_ROUTE
from gym_pacman_hitl.game.state import Bools, Floats, Ints, Row, Rows
from gym_pacman_hitl.game.views import Observations, RelativeView

DECISIVE, FAITHFUL = 0.2, 1.0

# An exit's features. None tells Left from Right, so mirror images share their evidence.
FEATURES = (
    "reverses",
    "turns",
    "reverses at a junction",
    "log food distance",
    "nearest food",
    "eats",
    "ghost nearness",
    "ghost nearness squared",
    "reverses when alarmed",
    "nearest food when alarmed",
)
HABITS = ("coasts in a corridor", "coasts in a corner", "coasts at a junction", "slips")
_WEIGHTS = len(FEATURES)
# For each way: which of the habits is its coasting.
_COASTING = np.array([{"Straight": 0, "Corner": 1}.get(way, 2) for way in WAYS])
_OUT_OF_REACH = 60
_LEAPS, _LEAPFROGS = 2, 5
_LOGS = np.log(np.arange(_OUT_OF_REACH + 1).clip(1))
_ALARMS = np.exp((1 - np.arange(_OUT_OF_REACH + 1)) / 3)
# A normal prior on the weights and the habits' log-odds, with no view on what is good or bad.
# Nearness changes little from one cell to the next, so its weights may be far larger.
_PRIOR_MEAN = np.array([0.0] * _WEIGHTS + [-2.0] * len(HABITS))
_PRIOR_PRECISION = np.array(
    [0.003 if "nearness" in name else 1 for name in FEATURES] + [0.25] * len(HABITS)
)


class PooledAgent(Agent):
    """Weighs each exit by its food and its ghosts at once, with weights fitted to all of a
    strategy's moves, the fatal ones included.

    People often press no key in time, and coast on into what they would never choose. The model
    fits how often, and how often they slip, so that these moves do not blur what they meant.

    Args:
        temperature: 1 is faithful, and only that describes the person. Lower is more decisive:
            coasting and slips are gone by 0.5, and 0 always takes the most appealing exit.
    """

    view = RelativeView()
    kind = "pooled"

    def __init__(self, strategy: Strategy, temperature: float = DECISIVE) -> None:
        from scipy import optimize  # slow to import

        self.strategy = checked_strategy(strategy)
        self.temperature = non_negative("temperature", temperature)
        start = np.zeros(len(_PRIOR_MEAN))
        start[-1] = _PRIOR_MEAN[-1]
        fit = optimize.minimize(self._loss, start, jac=True, method="BFGS", options={"gtol": 1e-3})
        self.parameters: Floats = np.array(fit.x)

    @property
    def name(self) -> str:
        manner = {DECISIVE: "", FAITHFUL: "faithful "}.get(self.temperature)
        at = f" at temperature {self.temperature:g}" if manner is None else ""
        return f"{manner or ''}pooled of {self.strategy.name}{at}"

    @property
    def named_weights(self) -> dict[str, float]:
        """Each feature's weight, then each habit's probability."""
        values = [*self.parameters[:_WEIGHTS], *_habits(self.parameters)]
        return dict(zip((*FEATURES, *HABITS), map(float, values), strict=True))

    def at(self, temperature: float) -> Self:
        """The same fit at another temperature."""
        other = copy.copy(self)
        other.temperature = non_negative("temperature", temperature)
        return other

    def choose(self, observations: Observations, masks: Bools) -> Decision:
        weights = self.parameters[:_WEIGHTS] / max(self.temperature, 1e-9)
        habits = _habits(self.parameters) * np.clip(2 * self.temperature - 1, 0, 1)
        return Decision(_all_odds(observations, weights, habits))

    def plausible(self, rng: np.random.Generator) -> Iterator[Self]:
        """Endless draws from the parameters' posterior."""
        steps = 1e-4 * np.eye(len(self.parameters))
        slopes = [
            self._loss(self.parameters + h)[1] - self._loss(self.parameters - h)[1] for h in steps
        ]
        curvatures, axes = np.linalg.eigh(np.array(slopes) / 2e-4)
        spread = axes / np.sqrt(np.maximum(curvatures, _PRIOR_PRECISION.min()))
        place = self.parameters
        while True:
            for _ in range(_LEAPS):
                place = self._leap(place, spread, rng)
            other = copy.copy(self)
            other.parameters = place
            yield other

    def _leap(self, start: Floats, spread: Floats, rng: np.random.Generator) -> Floats:
        """One step of Hamiltonian Monte Carlo, in coordinates that `spread` makes about normal."""
        push, size = rng.standard_normal(len(start)), rng.uniform(0.1, 0.5)
        place, (loss, slope) = start, self._loss(start)
        energy = loss + push @ push / 2
        for _ in range(_LEAPFROGS):
            push = push - size / 2 * slope @ spread
            place = place + size * spread @ push
            loss, slope = self._loss(place)
            push = push - size / 2 * slope @ spread
        return place if rng.exponential() > loss + push @ push / 2 - energy else start

    def _loss(self, parameters: Floats) -> tuple[float, Floats]:
        """The negative log-posterior and its gradient."""
        habits, slope, gap = (
            _habits(parameters),
            np.zeros(len(parameters)),
            parameters - _PRIOR_MEAN,
        )
        counts = self.strategy.counts + self.strategy.fatal
        fit = _log_likelihood(self.strategy.states, counts, parameters[:_WEIGHTS], habits, slope)
        slope[_WEIGHTS:] *= habits * (1 - habits)
        return float(_PRIOR_PRECISION @ gap**2 / 2 - fit), _PRIOR_PRECISION * gap - slope


def _habits(parameters: Floats) -> Floats:
    return np.asarray((1 + np.tanh(parameters[_WEIGHTS:] / 2)) / 2)


@inlined_kernel
def _distance(observation: Row, field: int) -> int:
    distance = int(observation[field])
    return _OUT_OF_REACH if distance == NO_ROUTE else min(distance, _OUT_OF_REACH)


@inlined_kernel
def _write_features(observation: Row, features: Floats) -> None:
    nearest_food = nearest_ghost = _OUT_OF_REACH
    exits = 0
    for way in range(DIRECTIONS):
        nearest_food = min(nearest_food, _distance(observation, FOOD + way))
        nearest_ghost = min(nearest_ghost, _distance(observation, GHOSTS + way))
        exits += IS_EXIT[observation[WAY], way]
    alarm = _ALARMS[nearest_ghost]
    for way in range(DIRECTIONS):
        food, nearness = (
            _distance(observation, FOOD + way),
            1 / _distance(observation, GHOSTS + way),
        )
        reverses, is_nearest = 1.0 * (way == REVERSE), 1.0 * (food == nearest_food)
        values = (
            reverses,
            1.0 * (way in (LEFT, RIGHT)),
            reverses * (exits > 2),
            _LOGS[food],
            is_nearest,
            1.0 * (food == 1),
            nearness,
            nearness * nearness,
            reverses * alarm,
            is_nearest * alarm,
        )
        for feature in range(_WEIGHTS):
            features[way, feature] = values[feature]


@inlined_kernel
def _write_odds(
    observation: Row, weights: Floats, habits: Floats, features: Floats, meant: Floats, odds: Floats
) -> float:
    """What the player means to do, and what comes of it. Returns the chance of coasting."""
    way = observation[WAY]
    _write_features(observation, features)
    best, total = -np.inf, 0.0
    for side in range(DIRECTIONS):
        meant[side] = dot(features[side], weights) if IS_EXIT[way, side] else -np.inf
        best = max(best, meant[side])
    for side in range(DIRECTIONS):
        meant[side] = np.exp(meant[side] - best) if IS_EXIT[way, side] else 0.0
        total += meant[side]
    coasts, slips = habits[_COASTING[way]] * IS_EXIT[way, GO], habits[-1]
    for side in range(DIRECTIONS):
        meant[side] /= total
        pressed = (1 - slips) * meant[side] + slips * UNIFORM_ON_EXITS[way, side]
        odds[side] = (1 - coasts) * pressed + coasts * (side == GO)
    return float(coasts)


@allocating_kernel
def _all_odds(observations: Rows, weights: Floats, habits: Floats) -> Floats:
    features, meant = np.empty((DIRECTIONS, _WEIGHTS)), np.empty(DIRECTIONS)
    odds = np.zeros((len(observations), ACTIONS))
    for index in range(len(observations)):
        _write_odds(observations[index], weights, habits, features, meant, odds[index])
    return odds


@allocating_kernel
def _log_likelihood(
    states: Rows, counts: Ints, weights: Floats, habits: Floats, slope: Floats
) -> float:
    """Adds its derivatives by the weights, and then by the habits' probabilities, to `slope`."""
    features, meant, odds = (
        np.empty((DIRECTIONS, _WEIGHTS)),
        np.empty(DIRECTIONS),
        np.empty(DIRECTIONS),
    )
    total, slips = 0.0, habits[-1]
    for index in range(len(states)):
        way = states[index, WAY]
        coasts = _write_odds(states[index], weights, habits, features, meant, odds)
        for made in range(DIRECTIONS):
            if counts[index, made] == 0:
                continue
            chance = max(odds[made], 1e-300)
            total += counts[index, made] * np.log(chance)
            pull, even = counts[index, made] / chance, UNIFORM_ON_EXITS[way, made]
            pressed = (1 - slips) * meant[made] + slips * even
            slope[_WEIGHTS + _COASTING[way]] += pull * ((made == GO) - pressed) * IS_EXIT[way, GO]
            slope[-1] += pull * (1 - coasts) * (even - meant[made])
            on_meant = pull * (1 - coasts) * (1 - slips) * meant[made]
            for side in range(DIRECTIONS):
                for feature in range(_WEIGHTS):
                    slope[feature] += (
                        on_meant * ((side == made) - meant[side]) * features[side, feature]
                    )
    return total
