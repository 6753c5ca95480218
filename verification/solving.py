"""The questions that Storm answers about an explored model."""

import math
from typing import NamedTuple

import numpy as np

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

_SCORE_ROUNDING = 1e-10


class Figures(NamedTuple):
    win: Interval
    death: Interval
    score: Interval | None


def solve_chain(chain: Model, horizon: int | None) -> Figures:
    labels = outcome_labels(chain.states)
    if horizon is not None:
        model = StormModel(chain.matrix, labels, {"score": chain.rewards})
        low, high = model.at_start(f"R=? [C<={horizon}]")
        return Figures(
            probability(model, "P", "win", horizon),
            probability(model, "P", "death", horizon),
            Interval(low - _SCORE_ROUNDING, high + _SCORE_ROUNDING),
        )
    # Sound methods need rewards of one sign. So count what each round costs of the most that is
    # still to be had; the score is that most, less the expected cost.
    most = _most_to_gain(chain.game, chain.states)
    costs = np.maximum(most - chain.matrix @ most - chain.rewards, 0)
    model = StormModel(chain.matrix, labels, {"cost": costs})
    win, cost = probability(model, "P", "win"), model.at_start('R=? [F "over"]')
    if math.isinf(cost.high):  # some games never end
        return Figures(win, probability(model, "P", "death"), None)
    score = Interval(float(most[0] - cost.high), float(most[0] - cost.low))
    if win.low > 0.99:  # a small probability deserves digits of its own
        return Figures(win, probability(model, "P", "death"), score)
    return Figures(win, Interval(1 - win.high, 1 - win.low), score)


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
