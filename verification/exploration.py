"""Turns a game into sparse arrays: a policy's Markov chain, or the MDP of all choices."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from gym_pacman_hitl.agents.policy import Policy
from gym_pacman_hitl.errors import TooLargeError
from gym_pacman_hitl.game.actions import STOP
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.index import RowIndex
from gym_pacman_hitl.game.search import HIGH
from gym_pacman_hitl.game.shield import OnlineShield
from gym_pacman_hitl.game.state import OUTCOME, PLAYING, Floats, Ints, Rows, State
from gym_pacman_hitl.progress import task

STATE_BUDGET = 2_000_000
CHUNK = 8192  # states expanded at once
_TRANSITIONS_PER_STATE = 12  # on average; with the budget, this bounds Storm's memory
_MOST_STATE_BYTES = 500_000_000


class Edges(NamedTuple):
    """Each choice (a state and an action), and the distinct states that it can lead to."""

    parents: Ints  # (choices,)
    actions: Ints  # (choices,)
    rewards: Floats  # (choices,) expected
    matrix: sparse.csr_array  # (choices, numbered states): the ghosts' probabilities


@dataclass(frozen=True)
class Model:
    """State 0 is the start. Finished games, and states at the horizon, lead only to themselves."""

    game: Game
    index: RowIndex
    matrix: sparse.csr_array  # (choices, states); a chain has one choice a state
    rewards: Floats  # (choices,) expected
    first_choices: Ints | None = None  # (states,), in an MDP
    actions: Ints | None = None  # (choices,), in an MDP

    @property
    def states(self) -> Rows:
        return self.index.rows

    @property
    def owners(self) -> Ints:
        """(choices,): the state that each belongs to."""
        own = np.arange(len(self.index))
        if self.first_choices is None:
            return own
        return np.repeat(own, np.diff(self.first_choices, append=len(self.rewards)))


def expand(
    game: Game, states: Rows, chosen: Floats, index: RowIndex, keep_heading: bool = True
) -> Edges:
    """Follow each action of positive weight in `chosen`, numbering the next states in `index`.

    A finished game stays as it is.
    """
    parents, actions = np.nonzero(chosen)
    actions = np.ascontiguousarray(actions)
    outcomes = game.outcomes(states.take(parents, axis=0), actions)
    if not keep_heading and game.has_built_in_ghosts:
        game.forget_headings(outcomes.states)
    targets = index.add(outcomes.states)
    counts = np.bincount(outcomes.sources, minlength=len(parents))
    rewards: Any = np.bincount(
        outcomes.sources, outcomes.probabilities * outcomes.rewards, len(parents)
    )
    return Edges(
        parents, actions, rewards, row_matrix(outcomes.probabilities, targets, counts, len(index))
    )


def explore_chain(
    game: Game, policy: Policy, start: State, horizon: int | None, budget: int
) -> Model:
    def odds(states: Rows) -> Floats:
        return policy.decide(game, states).odds

    return _explore(game, odds, start, horizon, budget, policy.uses_heading, is_chain=True)


def explore_mdp(
    game: Game, shield: OnlineShield | None, start: State, horizon: int | None, budget: int
) -> Model:
    def options(states: Rows) -> Floats:
        if shield is None:
            return game.legal_actions(states).astype(np.float64)
        return shield.allowed(states, shield.bounds(states)[:, HIGH]).astype(np.float64)

    return _explore(game, options, start, horizon, budget, keep_heading=False, is_chain=False)


def _explore(
    game: Game,
    weights_of: Callable[[Rows], Floats],
    start: State,
    horizon: int | None,
    budget: int,
    keep_heading: bool,
    is_chain: bool,
) -> Model:
    """Breadth first, so that states are numbered in order of depth."""
    first = game.live_row(start)[None]
    if not keep_heading and game.has_built_in_ghosts:
        game.forget_headings(first)
    index = RowIndex(first.shape[1])
    index.add(first)
    budget = min(budget, _MOST_STATE_BYTES // first.nbytes)
    parts: list[Edges] = []
    done = depth = transitions = 0
    with task("Exploring states") as advance:
        while done < len(index):
            layer_end = len(index)
            for begin in range(done, layer_end, CHUNK):
                states = index.rows[begin : min(begin + CHUNK, layer_end)]
                if depth == horizon:
                    edges = _standing_still(len(states), begin)
                else:
                    weights = _with_finished(weights_of, states)
                    edges = expand(game, states, weights, index, keep_heading)
                    edges = _averaged(edges, weights) if is_chain else edges
                parts.append(edges._replace(parents=edges.parents + begin))
                transitions += edges.matrix.nnz
                if len(index) > budget or transitions > _TRANSITIONS_PER_STATE * budget:
                    raise TooLargeError(
                        f"the model of {game.layout.name} outgrows the budget of {budget:,} states:"
                        " set a horizon, use a smaller maze or raise the budget"
                    )
                advance(len(states))
            done, depth = layer_end, depth + 1
    return _assembled(game, index, parts, is_chain)


def _with_finished(weights_of: Callable[[Rows], Floats], states: Rows) -> Floats:
    """Ask only about live states. A finished one has the one choice Stop."""
    live = np.flatnonzero(states[:, OUTCOME] == PLAYING)
    weights = np.zeros((len(states), STOP + 1))
    weights[:, STOP] = 1
    if len(live):
        weights[live] = weights_of(states.take(live, axis=0))
    return weights


def _standing_still(count: int, first: int) -> Edges:
    own, ones = np.arange(count), np.ones(count)
    matrix = row_matrix(ones, first + own, np.ones(count, np.int64), first + count)
    return Edges(own, np.full(count, STOP), np.zeros(count), matrix)


def _averaged(edges: Edges, odds: Floats) -> Edges:
    """One choice for each state: the policy's mix of them."""
    shares, count = odds[edges.parents, edges.actions], len(odds)
    lengths = np.diff(edges.matrix.indptr)
    values = edges.matrix.data * np.repeat(shares, lengths)
    counts = np.bincount(edges.parents, lengths, count).astype(np.int64)
    matrix = row_matrix(values, edges.matrix.indices, counts, edges.matrix.shape[1])
    rewards: Any = np.bincount(edges.parents, shares * edges.rewards, count)
    return Edges(np.arange(count), np.full(count, STOP), rewards, matrix)


def row_matrix(values: Floats, columns: Any, row_lengths: Ints, width: int) -> sparse.csr_array:
    starts = np.concatenate([[0], row_lengths.cumsum()])
    matrix = sparse.csr_array((values, columns, starts), shape=(len(row_lengths), width))
    matrix.sum_duplicates()
    return matrix


def stacked(parts: list[Any], width: int) -> sparse.csr_array:
    """One matrix from blocks of rows that were made while states were still being numbered."""
    for part in parts:
        part.resize(part.shape[0], width)
    return sparse.csr_array(sparse.vstack(parts, format="csr"))


def _assembled(game: Game, index: RowIndex, parts: list[Edges], is_chain: bool) -> Model:
    matrix = stacked([part.matrix for part in parts], len(index))
    rewards = np.concatenate([part.rewards for part in parts])
    if is_chain:
        return Model(game, index, matrix, rewards)
    parents = np.concatenate([part.parents for part in parts])
    actions = np.concatenate([part.actions for part in parts])
    return Model(
        game, index, matrix, rewards, np.searchsorted(parents, np.arange(len(index))), actions
    )
