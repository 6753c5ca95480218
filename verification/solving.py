"""The questions that Storm answers about an explored model."""

import contextlib
import math
from typing import NamedTuple

import numpy as np

from gym_pacman_hitl.errors import TooLargeError
from gym_pacman_hitl.game.actions import ACTION_NAMES
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.state import (
    FOOD_LEFT,
    LOST,
    OUTCOME,
    PLAYING,
    TIMER,
    WON,
    Bools,
    Floats,
    Rows,
    ghost_fields,
    pellets_left,
)
from gym_pacman_hitl.results import Interval, clipped
from gym_pacman_hitl.verification.exploration import Model
from gym_pacman_hitl.verification.storm import StormModel

NEGLIGIBLE = 1e-12
_SCORE_ROUNDING = 1e-10
_TIGHT = 1e-9
_NEARLY_SURE = 0.99
_LONG = 200  # rounds
_COST = 'R=? [F "over"]'


class Figures(NamedTuple):
    win: Interval
    death: Interval
    score: Interval | None


def solve_chain(chain: Model, horizon: int | None) -> Figures:
    if horizon is None:
        return _unbounded(chain)
    if horizon > _LONG and (figures := _all_but_unbounded(chain, horizon)):
        return figures
    model = StormModel(chain.matrix, outcome_labels(chain.states), {"score": chain.rewards})
    return Figures(
        probability(model, "P", "win", horizon),
        probability(model, "P", "death", horizon),
        _widened(model.at_start(f"R=? [C<={horizon}]"), _SCORE_ROUNDING),
    )


class Flow(NamedTuple):
    mass: Floats  # (states,): the probability of each in the end
    visits: Floats  # (states,): the expected rounds begun in each
    unsettled: float  # the probability of a game that is still going on


def flow(chain: Model, horizon: int) -> Flow:
    """Follow the chain for `horizon` rounds, or until next to no game is left."""
    live, backward = np.flatnonzero(chain.states[:, OUTCOME] == PLAYING), chain.matrix.T.tocsr()
    mass, visits = np.zeros((2, len(chain.states)))
    mass[0] = 1
    for rounds in range(1, horizon + 1):
        visits += mass
        mass = backward @ mass
        if rounds % 16 == 0 and mass[live].sum() < NEGLIGIBLE:
            break
    return Flow(mass, visits, float(mass[live].sum()))


def best_probability(mdp: StormModel, operator: str, label: str, horizon: int | None) -> Interval:
    """A long horizon's value lies between a short one's and the unbounded one, which often meet."""
    if horizon is not None and horizon > _LONG:
        with contextlib.suppress(TooLargeError):
            high = probability(mdp, operator, label).high
            low = probability(mdp, operator, label, _LONG).low if high else 0.0
            if high - low < _TIGHT:
                return Interval(low, high)
    return probability(mdp, operator, label, horizon)


def _cost_model(chain: Model) -> StormModel:
    """Sound methods need rewards of one sign. So count what each round costs of the most that is
    still to be had; the score is that most, less the expected cost."""
    most = _most_to_gain(chain.game, chain.states)
    costs = np.maximum(most - chain.matrix @ most - chain.rewards, 0)
    return StormModel(chain.matrix, outcome_labels(chain.states), {"cost": costs})


def _unbounded(chain: Model) -> Figures:
    model = _cost_model(chain)
    win, cost = probability(model, "P", "win"), model.at_start(_COST)
    if math.isinf(cost.high):  # some games never end
        return Figures(win, probability(model, "P", "death"), None)
    most = float(_most_to_gain(chain.game, chain.states[:1])[0])
    score = Interval(most - cost.high, most - cost.low)
    return Figures(win, _death_in_ending_games(model, win), score)


def _death_in_ending_games(model: StormModel, win: Interval) -> Interval:
    if win.low > _NEARLY_SURE:  # a small probability deserves digits of its own
        return probability(model, "P", "death")
    return Interval(1 - win.high, 1 - win.low)


def _all_but_unbounded(chain: Model, horizon: int) -> Figures | None:
    """Storm takes every step of a horizon. Where next to no game lasts that long, it is much
    quicker to solve without one, and to widen the bounds by what those games could change. The
    score is summed on the way to finding that out."""
    _, visits, unsettled = flow(chain, horizon)
    if not 0 < unsettled < NEGLIGIBLE:
        return None
    model = StormModel(chain.matrix, outcome_labels(chain.states))
    with contextlib.suppress(TooLargeError):
        win = probability(model, "P", "win")
        death = _death_in_ending_games(model, win)
        if win.high - win.low < _TIGHT:
            rules = chain.game.rules
            loss = -horizon * rules.time_reward - rules.ghosts * rules.death_reward
            stake = float(_most_to_gain(chain.game, chain.states).max() + loss)
            score = float(visits @ chain.rewards)
            return Figures(
                clipped(Interval(win.low - unsettled, win.high)),
                clipped(Interval(death.low - unsettled, death.high)),
                _widened(Interval(score, score), unsettled * stake + _SCORE_ROUNDING),
            )
    return None


def _widened(interval: Interval, margin: float) -> Interval:
    return Interval(interval.low - margin, interval.high + margin)


def probability(
    model: StormModel, operator: str, label: str, horizon: int | None = None
) -> Interval:
    bound = "" if horizon is None else f"<={horizon}"
    return clipped(model.at_start(f'{operator}=? [F{bound} "{label}"]'))


def outcome_labels(states: Rows) -> dict[str, Bools]:
    outcomes = states[:, OUTCOME]
    return {"win": outcomes == WON, "death": outcomes == LOST, "over": outcomes != PLAYING}


def labelled_model(model: Model) -> StormModel:
    """The model with every label and reward that users' properties and exports may need."""
    states, layout = model.states, model.game.layout
    labels = outcome_labels(states)
    labels["scared"] = _scared_ghosts(model.game, states) > 0
    labels["no_capsules"] = _capsules_left(model.game, states) == 0
    labels["half_eaten"] = 2 * states[:, FOOD_LEFT] <= len(layout.food)
    rewards = {
        "score": model.rewards,
        "rounds": (~labels["over"][model.owners]).astype(np.float64),
    }
    actions = None
    if model.actions is not None:
        actions = {name: model.actions == number for number, name in enumerate(ACTION_NAMES)}
    return StormModel(model.matrix, labels, rewards, model.first_choices, actions)


def _most_to_gain(game: Game, states: Rows) -> Floats:
    """No round pays more than it takes from this."""
    rules = game.rules
    meals = _scared_ghosts(game, states) + rules.ghosts * _capsules_left(game, states)
    most = rules.win_reward + rules.food_reward * states[:, FOOD_LEFT] + rules.ghost_reward * meals
    return np.where(states[:, OUTCOME] == PLAYING, most, 0.0)


def _scared_ghosts(game: Game, states: Rows) -> Floats:
    return np.asarray((ghost_fields(game.layout, states)[..., TIMER] > 0).sum(axis=1))


def _capsules_left(game: Game, states: Rows) -> Floats:
    return np.asarray(pellets_left(game.layout, states, len(game.layout.capsules)).sum(axis=1))
