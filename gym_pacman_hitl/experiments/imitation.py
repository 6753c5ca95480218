"""How like the player is each agent, and would more games help?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gym_pacman_hitl.agents.human import THESIS_AGENTS, RandomAgent, SafeAgent
from gym_pacman_hitl.agents.policy import Agent, best_of
from gym_pacman_hitl.agents.pooled import FAITHFUL, PooledAgent
from gym_pacman_hitl.agents.strategy import Strategy
from gym_pacman_hitl.errors import PacmanError
from gym_pacman_hitl.experiments.evaluation import evaluate
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.state import Floats
from gym_pacman_hitl.recordings.recording import Recording
from gym_pacman_hitl.results import Interval, clipped, mean_interval

SMOOTHINGS = (0.1, 0.3, 1.0)
_FOLDS = 5
_FEWEST_OBSERVATIONS = 50


@dataclass(frozen=True)
class Likeness:
    """Means for each held-out move, fatal ones included, with intervals over games."""

    agent: str
    smoothing: float | None  # the count on every exit that suits the held-out moves best
    log_likelihood: float
    log_likelihood_interval: Interval
    agreement: float  # how often the move was the agent's most probable; ties share the credit
    agreement_interval: Interval
    moves: int


@dataclass(frozen=True)
class CurvePoint:
    agent: str
    layout: str
    observations: int
    win_rate: float
    win_rate_interval: Interval


def likeness(
    games: Sequence[Recording],
    held_out: Sequence[Recording] | None = None,
    observations: int | None = None,
) -> list[Likeness]:
    """Fit on `games`, or their first `observations`, and predict `held_out`. Without those, predict
    each fifth of the games from the rest.

    Unsmoothed, the thesis's agents give some moves no chance at all. Here they get the best
    smoothing, and the fatal moves.
    """
    if held_out is None and len(games) < 2:
        raise PacmanError("holding games out takes at least two")
    folds = min(_FOLDS, len(games))
    splits = (
        [(games, held_out)]
        if held_out is not None
        else [
            ([game for n, game in enumerate(games) if n % folds != fold], games[fold::folds])
            for fold in range(folds)
        ]
    )
    totals: dict[tuple[str, float | None], list[Floats]] = {}
    for training, tests in splits:
        moves = [game.relative_moves() for game in tests]
        states, actions, _ = map(np.concatenate, zip(*moves, strict=True))
        owners = np.repeat(np.arange(len(moves)), [len(own.actions) for own in moves])
        for key, agent in _contenders(Strategy.from_recordings(training, observations)).items():
            masks, made = agent.view.legal(states), (np.arange(len(states)), actions)
            odds = agent.choose(states, masks).odds
            columns = np.ones(len(odds)), np.log(odds[made]), best_of(odds, masks)[made]
            sums = [np.bincount(owners, column, len(moves)) for column in columns]
            totals.setdefault(key, []).append(np.array(sums))
    rows: dict[str, Likeness] = {}
    for (name, smoothing), parts in totals.items():
        counts, logs, hits = np.concatenate(parts, axis=1)
        agreement, spread = _per_move(hits, counts)
        row = Likeness(
            name, smoothing, *_per_move(logs, counts), agreement, clipped(spread), int(counts.sum())
        )
        rows[name] = max(rows.get(name, row), row, key=lambda own: own.log_likelihood)
    return list(rows.values())


def learning_curve(
    games: Sequence[Recording], game: Game, observations: int, tests: int = 1000, seed: int = 0
) -> list[CurvePoint]:
    """Win rates from the first `observations`, half of those, a quarter and so on."""
    sizes = [observations]
    while sizes[0] >= 2 * _FEWEST_OBSERVATIONS and len(sizes) < 8:
        sizes.insert(0, sizes[0] // 2)
    points = []
    for size in sizes:
        strategy = Strategy.from_recordings(games, size)
        pooled = PooledAgent(strategy)
        agents = {
            "safe": SafeAgent(strategy),
            "faithful pooled": pooled.at(FAITHFUL),
            "pooled": pooled,
        }
        for name, agent in agents.items():
            runs = evaluate(agent, game, tests, seed)
            points.append(
                CurvePoint(name, game.layout.name, size, runs.win_rate, runs.win_rate_interval)
            )
    return points


def _contenders(strategy: Strategy) -> dict[tuple[str, float | None], Agent]:
    agents: dict[tuple[str, float | None], Agent] = {("random", None): RandomAgent()}
    for kind, agent in THESIS_AGENTS.items():
        for smoothing in SMOOTHINGS:
            agents[kind, smoothing] = agent(strategy, fatal_moves=True, smoothing=smoothing)
    return agents | {("faithful pooled", None): PooledAgent(strategy, FAITHFUL)}


def _per_move(sums: Floats, counts: Floats) -> tuple[float, Interval]:
    """A ratio of totals. Moves within a game are not independent, so games are the samples."""
    mean = float(sums.sum() / counts.sum())
    return mean, mean_interval(mean + (sums - mean * counts) / counts.mean())
