"""Why a policy dies: its most probable paths to death, and where its deaths happen."""

import itertools
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gym_pacman_hitl.agents.policy import Policy
from gym_pacman_hitl.agents.runs import Runs
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.index import RowIndex
from gym_pacman_hitl.game.layout import Layout, Position
from gym_pacman_hitl.game.relative import GHOSTS
from gym_pacman_hitl.game.routes import NO_ROUTE
from gym_pacman_hitl.game.state import LOST, OUTCOME, PACMAN, PLAYING, Floats, Ints, Rows, State
from gym_pacman_hitl.game.views import RelativeView
from gym_pacman_hitl.recordings.recording import Recording
from gym_pacman_hitl.results import Interval, Result, share_interval
from gym_pacman_hitl.verification.exploration import Model, expand
from gym_pacman_hitl.verification.solving import NEGLIGIBLE, flow

BEAM = 5_000
_FAR, _COST_PER_CELL = 40, 1.0  # a guess at the log-probability of closing a gap


@dataclass(frozen=True)
class DeathPath:
    probability: float  # of this very sequence of moves and states
    rounds: int
    proved: bool  # that no path which is left out of the list is more probable
    recording: Recording = field(repr=False)


@dataclass(frozen=True)
class DeathCell:
    position: Position
    probability: float
    probability_interval: Interval


@dataclass(frozen=True)
class DeathMap(Result):
    """The probability of dying on each cell within `horizon` rounds, likeliest first."""

    method: str
    horizon: int
    cells: list[DeathCell]
    maze: Layout = field(repr=False)


class _Step(NamedTuple):
    """The last round of each of some paths."""

    states: Rows
    probabilities: Floats
    parents: Ints  # among the step before
    actions: Ints

    def keep(self, chosen: Ints) -> "_Step":
        return _Step(*(column[chosen] for column in self))  # type: ignore[arg-type]


def likeliest_deaths(
    game: Game, policy: Policy, start: State, count: int, horizon: int, beam: int = BEAM
) -> list[DeathPath]:
    """Round by round, follow each path that could still be among the `count` likeliest deaths."""
    none = np.zeros(1, np.int64)
    steps = [_Step(game.live_row(start)[None], np.ones(1), none, none)]
    found: list[tuple[float, int, _Step]] = []  # probability, rounds and the fatal round
    dropped = 0.0  # the likeliest path that the beam had no room for
    while len(steps) <= horizon and len(steps[-1].states):
        step, targets = _extended(game, policy, steps[-1])
        order = np.argsort(-step.probabilities, kind="stable")
        outcomes = step.states[order, OUTCOME]
        for path in order[outcomes == LOST][:count]:
            found.append((float(step.probabilities[path]), len(steps), step.keep(path[None])))
        found = sorted(found, key=lambda death: -death[0])[:count]
        bar = found[-1][0] if len(found) == count else 0
        live = order[(outcomes == PLAYING) & (step.probabilities[order] > bar)]
        live = live[_ranks(targets[live]) < count]  # a state needs only its likeliest ways in
        if len(live) > beam:
            live = live[np.argsort(-_promise(game, step.keep(live)), kind="stable")]
        dropped = max(dropped, step.probabilities[live[beam:]].max(initial=0))
        steps.append(step.keep(live[:beam]))
    return [
        DeathPath(
            chance,
            rounds,
            bool(chance >= dropped),
            _recording(game, policy, [*steps[:rounds], last]),
        )
        for chance, rounds, last in found
    ]


def _extended(game: Game, policy: Policy, step: _Step) -> tuple[_Step, Ints]:
    odds, index = policy.decide(game, step.states).odds, RowIndex(step.states.shape[1])
    edges = expand(game, step.states, odds, index)
    entries = edges.matrix.tocoo()
    parents, actions = edges.parents[entries.row], edges.actions[entries.row]
    probabilities = step.probabilities[parents] * odds[parents, actions] * entries.data
    targets = entries.col.astype(np.int64)
    return _Step(index.rows[targets], probabilities, parents, actions), targets


def _promise(game: Game, step: _Step) -> Floats:
    """Likely paths that keep far from the ghosts would otherwise fill the beam."""
    distances = RelativeView().observe(game, step.states)[:, GHOSTS:]
    nearest = np.where(distances == NO_ROUTE, _FAR, distances).min(axis=1)
    return np.asarray(np.log(step.probabilities + np.finfo(float).tiny) - nearest * _COST_PER_CELL)


def _ranks(groups: Ints) -> Ints:
    """How many equal values come before each."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks


def _recording(game: Game, policy: Policy, steps: list[_Step]) -> Recording:
    actions, moves, path = [], [], 0
    for after, before in itertools.pairwise(reversed(steps)):
        action, row, path = int(after.actions[path]), after.states[path], int(after.parents[path])
        actions.append(action)
        moves.append(_ghost_moves(game, before.states[path : path + 1], action, game.state(row)))
    details = game.ghosts.name, game.rewards, policy.name, True
    start = game.state(steps[0].states[0])
    return Recording(start, np.array(actions[::-1]), np.array(moves[::-1], np.int64), *details)


def _ghost_moves(game: Game, before: Rows, action: int, after: State) -> tuple[int, ...]:
    moved, _ = game.after_pacman(before, np.array([action]))
    options = [np.flatnonzero(legal).tolist() for legal in game.legal_ghost_moves(moved)[0]]
    state = game.state(before[0])
    return next(m for m in itertools.product(*options) if game.step(state, action, m)[0] == after)


def exact_death_cells(chain: Model, horizon: int) -> list[DeathCell]:
    mass, _, unsettled = flow(chain, horizon)
    unsettled = unsettled if unsettled < NEGLIGIBLE else 0.0  # more is left only at the horizon
    lost = chain.states[:, OUTCOME] == LOST
    shares = np.bincount(chain.states[lost, PACMAN], mass[lost]).tolist()
    return _listed(chain.game, [(share, Interval(share, share + unsettled)) for share in shares])


def sampled_death_cells(game: Game, runs: Runs, confidence: float) -> list[DeathCell]:
    games, deaths = len(runs.outcomes), np.bincount(runs.cells[runs.outcomes == LOST]).tolist()
    return _listed(
        game, [(hits / games, share_interval(hits, games, confidence)) for hits in deaths]
    )


def _listed(game: Game, figures: list[tuple[float, Interval]]) -> list[DeathCell]:
    cells = [DeathCell(at, *figure) for at, figure in zip(game.layout.cells, figures, strict=False)]
    return sorted((cell for cell in cells if cell.probability), key=lambda cell: -cell.probability)
