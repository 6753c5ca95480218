"""The rows of a comparison: each agent's trials in one game, summed up."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gym_pacman_hitl.experiments.trials import Curve, Trial
from gym_pacman_hitl.results import Interval, clipped, mean_interval, share_interval
from gym_pacman_hitl.verification.optimal import Optimum


@dataclass(frozen=True)
class Standing:
    """A learner's intervals are over its training seeds, and other agents' over games.

    The `exact` figures are Storm's, at the round limit. For a learner they are the mean of each
    seed's, and their intervals too are over seeds.
    """

    agent: str
    layout: str
    ghosts: str
    selection: str
    shield: dict[str, Any] | None
    seeds: int | None  # None for an agent that was not trained here
    games: int  # in all, as are the counts below
    win_rate: float
    win_rate_interval: Interval
    mean_score: float
    mean_score_interval: Interval
    score_deviation: float
    cut_off: int
    steps: int
    random_choices: int
    random_ghost_choices: int
    interventions: int
    exact_win: float | None
    exact_win_interval: Interval | None
    exact_death: float | None
    exact_death_interval: Interval | None
    exact_score: float | None
    exact_score_interval: Interval | None
    gap: float | None  # the optimum's win probability less this agent's
    gap_interval: Interval | None
    training_episodes: float | None
    training_deaths: float | None
    training_deaths_interval: Interval | None
    curves: list[Curve]


def standing(agent: str, trials: Sequence[Trial], optimum: Optimum | None) -> Standing:
    runs, first = [trial.evaluation for trial in trials], trials[0].evaluation
    curves = [trial.curve for trial in trials if trial.curve is not None]
    games = sum(run.games for run in runs)
    wins = round(sum(run.win_rate * run.games for run in runs))
    win, score = share_interval(wins, games), first.mean_score_interval
    scores = np.array([run.mean_score for run in runs])
    if curves:  # seeds that all agree still leave the games' own uncertainty
        spread = clipped(mean_interval([run.win_rate for run in runs]))
        win = Interval(min(win.low, spread.low), max(win.high, spread.high))
        score = mean_interval(scores)
    exact_win, bounds = _exact(trials, "win")
    best = None if optimum is None else optimum.win.middle
    gap = gap_interval = None
    if best is not None:
        low, high = bounds or win
        gap = best - wins / games if exact_win is None else max(best - exact_win, 0.0)
        gap_interval = clipped(Interval(best - high, best - low))
    deaths = [curve.deaths[-1] if curve.deaths else 0 for curve in curves]
    episodes = [curve.episodes[-1] if curve.episodes else 0 for curve in curves]
    return Standing(
        agent,
        first.context["layout"],
        first.context["ghosts"],
        first.context["selection"],
        first.context["shield"],
        len(curves) or None,
        games,
        wins / games,
        win,
        float(scores.mean()),
        score,
        float(np.sqrt(scores.var() + np.mean([run.score_deviation**2 for run in runs]))),
        round(sum(run.cut_off_rate * run.games for run in runs)),
        sum(run.steps for run in runs),
        sum(run.random_choices for run in runs),
        sum(run.random_ghost_choices for run in runs),
        sum(run.interventions for run in runs),
        exact_win,
        bounds,
        *_exact(trials, "death"),
        *_exact(trials, "score"),
        gap,
        gap_interval,
        float(np.mean(episodes)) if curves else None,
        float(np.mean(deaths)) if curves else None,
        clipped(mean_interval(deaths), high=np.inf) if curves else None,
        curves,
    )


def _exact(trials: Sequence[Trial], figure: str) -> tuple[float | None, Interval | None]:
    if any(trial.exact is None for trial in trials):
        return None, None
    bounds: list[Interval] = [getattr(trial.exact, figure) for trial in trials]
    values = [interval.middle for interval in bounds]
    spread = bounds[0] if trials[0].curve is None else mean_interval(values)
    return float(np.mean(values)), spread if figure == "score" else clipped(spread)
