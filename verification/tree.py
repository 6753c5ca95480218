"""The policy tree of Bergau 2019, chapter 5, with equal nodes merged and counted."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gym_pacman_hitl.agents.policy import Policy
from gym_pacman_hitl.errors import TooLargeError
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.index import RowIndex
from gym_pacman_hitl.game.search import HIGH, LOW
from gym_pacman_hitl.game.shield import OnlineShield
from gym_pacman_hitl.game.state import LOST, OUTCOME, PLAYING, WON, Floats, Rows, State
from gym_pacman_hitl.progress import task
from gym_pacman_hitl.results import CONFIDENCE, Interval, Result, clipped, mean_interval, plain
from gym_pacman_hitl.verification.exploration import expand

NODE_BUDGET = 250_000
REPLICATES = 10
_MOST_THINNED = 20_000  # nodes a step, over all replicates
_CHUNK = 1024
_MOST_CHILD_BYTES = 300_000_000

# A merged node's weights: how many nodes it stands for, the sum over them of the ghosts'
# probabilities on the way there, and its true probability.
_NODES, _PATHS, _PROBABILITY = range(3)


class _Sums(NamedTuple):
    """One step's sums. Thinning keeps each of them unbiased."""

    live_nodes: Any
    lost_nodes: Any
    won_nodes: Any
    alive: Any
    died: Any
    won: Any
    path_risk_low: Any
    path_risk_high: Any
    risk_low: Any
    risk_high: Any


@dataclass(frozen=True)
class TreeRow:
    """`death_ratio` and `death_probability` are the thesis's measures, and are not probabilities
    of anything. `death` and `win` are the true ones. A row that is not `exact` has `intervals`."""

    step: int
    states_in_step: float
    total_states: float
    death_states: float
    death_ratio: float
    win_states: float
    death_probability: float
    risk: float
    death: float
    win: float
    exact: bool
    intervals: dict[str, Interval]

    def to_dict(self) -> dict[str, Any]:
        values = plain(self)
        intervals = values.pop("intervals")
        return dict(values | {f"{name}_interval": ends for name, ends in intervals.items()})


@dataclass(frozen=True)
class Tree(Result):
    risk_engine: str
    risk_shield: dict[str, Any]  # the settings behind the risks
    confidence: float
    rows: list[TreeRow]

    def __iter__(self) -> Iterator[TreeRow]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> TreeRow:
        return self.rows[index]

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"rows": [row.to_dict() for row in self.rows]}

    def __str__(self) -> str:
        names = [name for name in TreeRow.__annotations__ if name not in ("exact", "intervals")]
        lines = ["  ".join(f"{name:>10}" for name in names)]
        for row in self.rows:
            cells = (f"{getattr(row, name):{max(len(name), 10)}.5g}" for name in names)
            lines.append("  ".join(cells) + ("" if row.exact else "  estimate"))
        return "\n".join(lines)


class _Layer(NamedTuple):
    states: Rows
    weights: Floats  # (states, 3)
    odds: Floats  # (states, 5): the policy's


class TreeGrower:
    """Grows the tree exactly while a step's merged nodes fit `budget`, and thinned from then on."""

    def __init__(
        self,
        game: Game,
        policy: Policy,
        shield: OnlineShield,
        budget: int,
        rng: np.random.Generator,
    ) -> None:
        self.game, self.policy, self.shield = game, policy, shield
        self.budget, self.rng = budget, rng
        self.kept = max(min(budget, _MOST_THINNED) // REPLICATES, 2)

    def rows(self, start: State, steps: int) -> list[TreeRow]:
        states = self.game.live_row(start)[None]
        layer = _Layer(states, np.ones((1, 3)), self.policy.decide(self.game, states).odds)
        exact: list[_Sums] = []
        with task(f"Growing the tree of {self.policy.name}", steps * REPLICATES) as advance:
            while len(exact) < steps and (grown := self._exact_step(layer)):
                layer = grown[0]
                exact.append(grown[1])
                advance(REPLICATES)
            replicates = []
            for _ in range(REPLICATES):
                thinned, sums = layer, list(exact)
                while len(sums) < steps:
                    thinned, step = self._thinned_step(thinned)
                    sums.append(step)
                    advance(1)
                replicates.append(sums)
        # Where no sample met a win or a death, the replicates agree but are not certain.
        unseen = 3 * -math.log((1 - CONFIDENCE) / 2) / (self.kept * REPLICATES)
        return _tabulate(
            np.array(replicates), len(exact), unseen * layer.weights[:, _PROBABILITY].sum()
        )

    def _exact_step(self, layer: _Layer) -> tuple[_Layer, _Sums] | None:
        try:
            states, weights, ends = self._children(layer, self.budget)
        except TooLargeError:
            return None
        return self._measured(states, weights, weights.sum(axis=0), ends)

    def _thinned_step(self, layer: _Layer) -> tuple[_Layer, _Sums]:
        size = self.kept
        while True:
            chosen, weights = thin(layer.weights, size, self.rng)
            try:
                parents = _Layer(layer.states[chosen], weights, layer.odds[chosen])
                states, weights, ends = self._children(parents, math.inf)
                break
            except TooLargeError:
                if size == 1:
                    raise
                size = max(size // 4, 1)
        chosen, kept = thin(weights, size, self.rng)
        return self._measured(states[chosen], kept, weights.sum(axis=0), ends)

    def _children(self, layer: _Layer, most: float) -> tuple[Rows, Floats, Floats]:
        """The live children with their weights, and the weights (lost or won, 3) of the rest."""
        index, ends = RowIndex(layer.states.shape[1]), np.zeros((2, 3))
        weights = np.zeros((0, 3))
        for begin in range(0, len(layer.states), _CHUNK):
            chunk = slice(begin, begin + _CHUNK)
            states, own, odds = layer.states[chunk], layer.weights[chunk], layer.odds[chunk]
            edges = expand(self.game, states, odds, index, self.policy.uses_heading)
            if len(index) > 2 * most or index.rows.nbytes > _MOST_CHILD_BYTES:
                raise TooLargeError("one step of the tree has too many nodes to list")
            passed = own[edges.parents]
            passed[:, _PROBABILITY] *= odds[edges.parents, edges.actions]
            targets, chances = edges.matrix.indices, edges.matrix.data
            choices = np.repeat(np.arange(len(passed)), np.diff(edges.matrix.indptr))
            if len(weights) < len(index):
                weights = np.pad(weights, ((0, len(index)), (0, 0)))
            for kind in (_NODES, _PATHS, _PROBABILITY):
                share = 1 if kind == _NODES else chances
                np.add.at(weights[:, kind], targets, passed[choices, kind] * share)
            # All deaths after one action are one node.
            ends[0, _NODES] += passed[
                np.unique(choices[index.rows[targets, OUTCOME] == LOST]), _NODES
            ].sum()
        weights, outcomes = weights[: len(index)], index.rows[:, OUTCOME]
        if np.count_nonzero(outcomes == PLAYING) > most:
            raise TooLargeError("one step of the tree has too many nodes to list")
        ends[0, _PROBABILITY] = weights[outcomes == LOST, _PROBABILITY].sum()
        ends[1] = weights[outcomes == WON].sum(axis=0)
        return index.rows[outcomes == PLAYING], weights[outcomes == PLAYING], ends

    def _measured(
        self, states: Rows, weights: Floats, totals: Floats, ends: Floats
    ) -> tuple[_Layer, _Sums]:
        odds = self.policy.decide(self.game, states).odds if len(states) else np.zeros((0, 5))
        risks = np.einsum("sba,sa->sb", self.shield.bounds(states), odds)
        (lost, won), summed = ends, weights.T @ risks
        return _Layer(states, weights, odds), _Sums(
            *(part[_NODES] for part in (totals, lost, won)),
            *(part[_PROBABILITY] for part in (totals, lost, won)),
            *summed[_PATHS],
            *summed[_PROBABILITY],
        )


def thin(weights: Floats, size: int, rng: np.random.Generator) -> tuple[Any, Floats]:
    """Keep about `size` rows, each reweighted by its chance of being kept (Horvitz-Thompson)."""
    if len(weights) <= size:
        return np.arange(len(weights)), weights
    shares = (weights / np.maximum(weights.sum(axis=0), np.finfo(float).tiny)).mean(axis=1)
    chances = np.minimum(size * shares, 1)
    marks = np.floor(np.append(0, chances.cumsum()) + rng.random())  # systematic sampling
    chosen = np.flatnonzero(np.diff(marks))
    return chosen, weights[chosen] / chances[chosen, None]


def _columns(steps: Floats, bound: int) -> dict[str, Floats]:
    """The table's columns from each step's sums, with the lower or upper bounds on risks."""
    sums = _Sums(*steps.T)
    total = (sums.live_nodes + sums.lost_nodes + sums.won_nodes).cumsum()
    path_risk = (sums.path_risk_low, sums.path_risk_high)[bound]
    risk = (sums.risk_low, sums.risk_high)[bound]
    return {
        "states_in_step": sums.live_nodes,
        "total_states": total,
        "death_states": sums.lost_nodes.cumsum(),
        "death_ratio": sums.lost_nodes.cumsum() / total,
        "win_states": sums.won_nodes,
        "death_probability": path_risk.cumsum() / total,
        "risk": np.divide(risk, sums.alive, out=np.zeros(len(total)), where=sums.alive > 0),
        "death": sums.died.cumsum(),
        "win": sums.won.cumsum(),
    }


def _tabulate(replicates: Floats, exact_steps: int, unseen: float) -> list[TreeRow]:
    """`replicates` is (replicates, steps, sums). Intervals are by the jackknife, as some columns
    are ratios; for a plain sum that is Student's interval."""
    if not np.isfinite(replicates.sum()):
        raise TooLargeError("the tree's node counts outgrow floating point: ask for fewer steps")
    count, mean = len(replicates), replicates.mean(axis=0)
    mean[:exact_steps] = replicates[0, :exact_steps]
    values = [_columns(mean, bound) for bound in (LOW, HIGH)]
    others = (replicates.sum(axis=0) - replicates) / (count - 1)
    left_out = [[_columns(sums, bound) for sums in others] for bound in (LOW, HIGH)]

    def interval(name: str, step: int) -> Interval:
        ends = [values[bound][name][step] for bound in (LOW, HIGH)]
        if step >= exact_steps:
            for bound, sign in ((LOW, -1), (HIGH, 1)):
                spread = mean_interval([(count - 1) * row[name][step] for row in left_out[bound]])
                ends[bound] += sign * (spread.high - spread.low) / 2
            if name in ("death", "win"):
                ends[HIGH] = max(ends[HIGH], values[HIGH][name][step] + unseen)
        return clipped(Interval(*map(float, ends)), high=math.inf if "states" in name else 1)

    rows = []
    for step in range(len(mean)):
        low, high = (
            {name: float(column[step]) for name, column in side.items()} for side in values
        )
        exact = step < exact_steps and low == high
        intervals = {} if exact else {name: interval(name, step) for name in high}
        rows.append(TreeRow(step + 1, **high, exact=exact, intervals=intervals))
    return rows
