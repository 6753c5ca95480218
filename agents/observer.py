"""Infers an opponent's level from its moves, and plays to suit."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import special

from gym_pacman_hitl import ROUND_LIMIT
from gym_pacman_hitl.agents.batch import NUMBER, Batch
from gym_pacman_hitl.agents.foreign import as_policy
from gym_pacman_hitl.errors import PacmanError
from gym_pacman_hitl.game.actions import ACTIONS, STOP, checked_action
from gym_pacman_hitl.game.chance import Seed, generator
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.ghosts import GhostPolicy
from gym_pacman_hitl.game.state import OUTCOME, PLAYING, Floats, Ints, Rows, State
from gym_pacman_hitl.recordings.recording import Recording

# Nobody plays a level exactly, so each may come with a share of moves made at random.
LAPSES = np.array([1e-6, 0.02, 0.05, 0.1, 0.2, 0.3, 0.45, 0.6])
_LAPSE_PRIOR = np.log([0.993, *[0.001] * 7])
_CERTAIN = 1 - 1e-6


class Side:
    """One side's levels: Pac-Man's policies, or the ghosts'."""

    def __init__(self, levels: Mapping[int, Any]) -> None:
        if not levels:
            raise PacmanError("a side needs at least one level")
        self.levels = list(levels)
        self.is_ghosts = all(isinstance(own, GhostPolicy) for own in levels.values())
        self.policies: list[Any] = [
            own if self.is_ghosts else as_policy(own) for own in levels.values()
        ]

    def odds(self, game: Game, states: Rows, index: int) -> Floats:
        """(states, movers, 5) under one level. Ghosts' states are those after Pac-Man's move."""
        if self.is_ghosts:
            return np.asarray(self.policies[index].move_probabilities(game, states))
        return np.asarray(self.policies[index].decide(game, states).odds[:, None])

    def mixed_odds(self, game: Game, states: Rows, indices: Ints) -> Floats:
        """The same, with a level for each state."""
        odds = np.empty((len(states), game.layout.num_ghosts if self.is_ghosts else 1, ACTIONS))
        for index in np.unique(indices):
            odds[indices == index] = self.odds(game, states[indices == index], index)
        return odds


class LevelObserver:
    """A Bayesian posterior over which of `levels` one side is playing.

    Args:
        levels: from level to policy: Pac-Man's to watch him, or ghost policies to watch them.
        prior: a weight for each level. By default they are equal.
    """

    def __init__(self, levels: Mapping[int, Any], prior: Mapping[int, float] | None = None) -> None:
        self.side = Side(levels)
        with np.errstate(divide="ignore"):
            self._prior = np.log([1.0 if prior is None else prior[own] for own in levels])
        self.reset()

    def reset(self) -> None:
        self.evidence = np.zeros((len(self.side.levels), len(LAPSES)))  # log-likelihoods

    def update(self, game: Game, state: State, action: int, ghost_actions: Sequence[int]) -> None:
        """Take in one round, played from `state`."""
        game.step(state, action, ghost_actions)  # refuses moves that cannot have been made
        moves = [*ghost_actions, *[STOP] * (game.layout.num_ghosts - len(ghost_actions))]
        own = np.array([checked_action(action)]), np.array([moves], np.int64)
        self.evidence += self.likelihoods(game, state.row[None], *own)[0]

    def read(self, recordings: Iterable[Recording]) -> None:
        """Take in whole games, all played at one level."""
        for own in recordings:
            rounds = own.rows[:-1], np.ascontiguousarray(own.actions), own.ghost_actions
            self.evidence += self.likelihoods(own.game, *rounds).sum(axis=0)

    @property
    def posterior(self) -> dict[int, float]:
        return dict(zip(self.side.levels, self.beliefs(self.evidence).tolist(), strict=True))

    @property
    def level(self) -> int:
        """The most probable one."""
        return self.side.levels[int(self.beliefs(self.evidence).argmax())]

    @property
    def lapse(self) -> float:
        """The expected share of moves made at random. If it is high, no level fits well."""
        return float(self._joint(self.evidence).sum(axis=0) @ LAPSES)

    def beliefs(self, evidence: Floats) -> Floats:
        """(..., levels) from (..., levels, lapses)."""
        return np.asarray(self._joint(evidence).sum(axis=-1))

    def likelihoods(self, game: Game, states: Rows, actions: Ints, ghost_actions: Ints) -> Floats:
        """(rounds, levels, lapses), as logarithms."""
        result = np.zeros((len(states), *self.evidence.shape))
        live, seen, moves = self.turns(game, states, actions, ghost_actions)
        legal = game.legal_ghost_moves(seen) if self.side.is_ghosts else game.legal_actions(seen)
        legal = legal.reshape(*moves.shape, ACTIONS)
        even = np.take_along_axis(legal / legal.sum(axis=2, keepdims=True), moves[..., None], 2)
        for index in range(len(self.side.levels) if len(seen) else 0):
            own = np.take_along_axis(self.side.odds(game, seen, index), moves[..., None], 2)
            # A ghost's move is not legal only where a death cut it off.
            chances = np.where(even > 0, (1 - LAPSES) * own + LAPSES * even, 1)
            result[live, index] = np.log(chances).sum(axis=1)
        return result

    def turns(self, game: Game, states: Rows, actions: Ints, ghost_actions: Ints) -> Any:
        """In which rounds the watched side moved, in which states, and how (rounds, movers)."""
        if self.side.is_ghosts:
            moved, _ = game.after_pacman(states, actions)
            live = moved[:, OUTCOME] == PLAYING
            return live, moved[live], ghost_actions[live]
        is_legal = game.legal_actions(states)[np.arange(len(states)), actions]
        return np.ones(len(states), bool), states, np.where(is_legal, actions, STOP)[:, None]

    def _joint(self, evidence: Floats) -> Floats:
        return np.asarray(special.softmax(evidence + self._prior[:, None] + _LAPSE_PRIOR, (-2, -1)))


class AdaptivePlayer:
    """Each round, plays whichever of its own levels does best against the observer's posterior.

    It has memory, so it is not a `Policy`: call `act` and `observer.update` in turn, and
    `observer.reset()` between opponents.

    Args:
        levels: its own, for either side.
        payoffs: `payoffs[own level][opponent's level]`, such as a win rate.
    """

    def __init__(
        self,
        levels: Mapping[int, Any],
        observer: LevelObserver,
        payoffs: Mapping[int, Mapping[int, float]],
        seed: Seed = None,
    ) -> None:
        self.side, self.observer, self._rng = Side(levels), observer, generator(seed)
        if self.side.is_ghosts == observer.side.is_ghosts:
            raise PacmanError("an adaptive player's observer must watch the other side")
        self._payoffs = np.array(
            [[payoffs[own][other] for other in observer.side.levels] for own in levels]
        )

    @property
    def level(self) -> int:
        return self.side.levels[int(self._choices(self.observer.evidence))]

    def act(self, game: Game, state: State, pacman_action: int = STOP) -> Any:
        """Pac-Man's action or, for ghosts, their moves in answer to `pacman_action`."""
        states = game.live_row(state)[None]
        if self.side.is_ghosts:
            states, _ = game.after_pacman(states, np.array([checked_action(pacman_action)]))
        odds = self.side.odds(game, states, self.side.levels.index(self.level))[0]
        moves = [int(self._rng.choice(ACTIONS, p=own)) for own in odds]
        return moves if self.side.is_ghosts else moves[0]

    def play(self, game: Game, opponents: Ints, round_limit: int = ROUND_LIMIT) -> Ints:
        """A game against each of `opponents`, levels that it is not told. Returns outcome codes."""
        watched, puppets = self.observer.side, _Puppets()
        truth = np.array([watched.levels.index(level) for level in opponents])
        evidence = np.zeros((len(truth), *self.observer.evidence.shape))
        batch = Batch(game.against(puppets), len(truth), len(truth), round_limit, self._rng)
        while len(batch):
            states, numbers = batch.states.copy(), batch.lanes[:, NUMBER].copy()
            sides = [(self.side, self._choices(evidence[numbers])), (watched, truth[numbers])]
            (pacman, his), (ghosts, theirs) = sides[:: -1 if self.side.is_ghosts else 1]
            actions = batch.draw(pacman.mixed_odds(game, states, his)[:, 0])
            moved, _ = game.after_pacman(states, actions)
            live = moved[:, OUTCOME] == PLAYING
            puppets.odds = ghosts.mixed_odds(game, moved[live], theirs[live])
            moves = batch.play(actions)
            open_ = self.observer.beliefs(evidence[numbers]).max(axis=1) < _CERTAIN
            rounds = states[open_], actions[open_], moves[open_]
            evidence[numbers[open_]] += self.observer.likelihoods(game, *rounds)
        return batch.outcomes

    def _choices(self, evidence: Floats) -> Ints:
        return np.asarray((self.observer.beliefs(evidence) @ self._payoffs.T).argmax(axis=-1))


class _Puppets(GhostPolicy):
    odds: Floats

    def move_probabilities(self, game: Game, states: Rows) -> Floats:
        return self.odds
