"""`Shield`, with a choice of engine: the online search, or Storm on a reduced model."""

from typing import Any

import numpy as np
from scipy import sparse

from gym_pacman_hitl.errors import TooLargeError, one_of
from gym_pacman_hitl.game.actions import ACTIONS, STOP
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.index import RowIndex
from gym_pacman_hitl.game.reductions import mark_safe, reduce_states
from gym_pacman_hitl.game.shield import OnlineShield
from gym_pacman_hitl.game.state import LOST, OUTCOME, Floats, Rows
from gym_pacman_hitl.verification.exploration import CHUNK, STATE_BUDGET, row_matrix, stacked
from gym_pacman_hitl.verification.storm import StormModel, stormpy

ENGINES = ("search", "storm")
_SAFE, _DEAD, _FIRST_QUERY = range(3)  # state numbers in Storm's model


class Shield(OnlineShield):
    """Each action's risk, and the actions that are safe enough. See `OnlineShield` for the options.

    Both engines run on the game's own transition function and give the same risks. `"search"`
    takes microseconds, and gives bounds past its budget. `"storm"` is exact or refuses.

    >>> game = Game("small")
    >>> Shield(game).risks(game.initial_state())
    (0.0, 0.0, 0.0, 0.0, 0.0)
    """

    def __init__(
        self, game: Game, horizon: int = 10, engine: str = "search", **options: Any
    ) -> None:
        super().__init__(game, horizon, **options)
        self.engine = one_of("engine", engine, ENGINES)
        if engine == "storm":
            stormpy()

    def solve(self, reduced: Rows) -> Floats:
        if self.engine == "search":
            return super().solve(reduced)
        try:
            risks = storm_risks(self.model, reduced, self.horizon)
        except TooLargeError:
            if len(reduced) == 1:
                raise
            return np.concatenate([self.solve(half) for half in np.array_split(reduced, 2)])
        return np.stack([risks, risks], axis=1)


def storm_risks(game: Game, queries: Rows, horizon: int) -> Floats:
    """(queries, 5) for distinct reduced rows, from one MDP with a layer for each round."""
    sinks = row_matrix(np.ones(2), np.array([_SAFE, _DEAD]), np.ones(2, np.int64), _FIRST_QUERY)
    parts, options = [sinks], [np.ones(2, np.int64)]
    layer, count = queries, _FIRST_QUERY + len(queries)
    for rounds in range(horizon - 1, -1, -1):
        following = RowIndex(queries.shape[1])
        for begin in range(0, len(layer), CHUNK):
            states = layer[begin : begin + CHUNK]
            parts.append(_choices(game, states, rounds, following, count))
            options.append(game.legal_actions(states).sum(axis=1))
            if count + len(following) > STATE_BUDGET:
                raise TooLargeError(
                    f"Storm's model of this shield query outgrows {STATE_BUDGET:,} states:"
                    ' use engine="search", or a shorter horizon'
                )
        layer, count = following.rows, count + len(following)
    matrix = stacked(parts, count)
    ends = np.concatenate(options).cumsum()
    model = StormModel(matrix, {"death": np.arange(count) == _DEAD}, None, np.append(0, ends[:-1]))
    least = model.everywhere(f'Pmin=? [F<={horizon} "death"]')

    legal = game.legal_actions(queries)
    risks = np.zeros((len(queries), ACTIONS))
    risks[legal] = matrix[_FIRST_QUERY : _FIRST_QUERY + legal.sum()] @ least
    return np.where(legal, risks, risks[:, [STOP]])


def _choices(
    game: Game, states: Rows, rounds: int, following: RowIndex, first: int
) -> sparse.csr_array:
    """A row for each exit and Stop. Provably safe states collapse into one, and so do deaths."""
    parents, actions = np.nonzero(game.legal_actions(states))
    outcomes = game.outcomes(states[parents], np.ascontiguousarray(actions))
    after, safe = outcomes.states, np.empty(len(outcomes.states), bool)
    reduce_states(game.packed, game.arrivals, after, rounds)
    queue, reached = np.zeros((2, len(game.layout.cells)), np.int64)
    mark_safe(game.packed, game.arrivals, after, queue, reached, safe)
    dead = after[:, OUTCOME] == LOST
    targets = np.where(dead, _DEAD, _SAFE)
    targets[~dead & ~safe] = first + following.add(after[~dead & ~safe])
    lengths = np.bincount(outcomes.sources, minlength=len(parents))
    return row_matrix(outcomes.probabilities, targets, lengths, first + len(following))
