"""`Game`: a layout, ghosts and rewards, with the rules for one state or for a batch of rows."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from gym_pacman_hitl.errors import PacmanError, TooLargeError, one_of
from gym_pacman_hitl.files import PathLike
from gym_pacman_hitl.game.actions import ACTION_NAMES, ACTIONS, OPPOSITE, STOP, checked_action
from gym_pacman_hitl.game.chance import Streams
from gym_pacman_hitl.game.ghosts import DirectionalGhosts, GhostPolicy, find_ghosts
from gym_pacman_hitl.game.layout import Layout
from gym_pacman_hitl.game.rounds import (
    count_outcomes,
    finish_rounds,
    list_outcomes,
    mark_legal_ghost_moves,
    play_rounds,
    replay_rounds,
    start_rounds,
)
from gym_pacman_hitl.game.routes import Arrivals, Routes, empty_arrivals, empty_routes
from gym_pacman_hitl.game.rules import ILLEGAL
from gym_pacman_hitl.game.state import (
    HEADING,
    OUTCOME,
    PACMAN,
    PLAYING,
    Bools,
    Floats,
    Ints,
    Row,
    Rows,
    State,
)
from gym_pacman_hitl.game.tables import REWARDS, pack_rules, unpack_rules
from gym_pacman_hitl.game.threads import in_threads

MAX_OUTCOME_BYTES = 500_000_000


class Outcomes(NamedTuple):
    """The ways in which some rounds can end: one entry for each joint move of the ghosts."""

    sources: Ints  # which round, ascending
    states: Rows
    probabilities: Floats
    rewards: Floats


class Game:
    """The rules on one maze. A game holds no state of play, so it can be shared freely.

    Args:
        layout: a bundled name, a path or a `Layout`.
        ghosts: `"random"`, `"directional"`, `"directional:ATTACK,FLEE"`, a file of trained
            ghosts or a `GhostPolicy`.
        num_ghosts: keep only the first so many ghosts.
        rewards: `"berkeley"` or `"level-k"`.

    >>> game = Game("small")
    >>> state, reward = game.step(game.initial_state(), 0, [3])
    >>> state.pacman, state.ghosts, reward
    ((3, 1), ((4.0, 4.0),), 9.0)
    """

    def __init__(
        self,
        layout: PathLike | Layout = "small",
        ghosts: PathLike | GhostPolicy = "random",
        num_ghosts: int | None = None,
        rewards: str = "berkeley",
    ) -> None:
        layout = layout if isinstance(layout, Layout) else Layout.load(layout)
        self.layout = layout if num_ghosts is None else layout.with_ghosts(num_ghosts)
        self.ghosts = find_ghosts(ghosts)
        self.rewards = one_of("rewards", rewards, REWARDS)
        shares = (0.0, 0.0)
        self.has_built_in_ghosts = False
        if type(self.ghosts) is DirectionalGhosts:
            shares, self.has_built_in_ghosts = (self.ghosts.attack, self.ghosts.flee), True
        self.packed = pack_rules(self.layout, REWARDS[rewards], *shares)
        self.rules = unpack_rules(self.packed)
        self._start = State.of(self.layout)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.layout, self.ghosts, None, self.rewards)

    def __repr__(self) -> str:
        options = ", ".join(f"{name}={value!r}" for name, value in self.describe().items())
        return f"Game({options})"

    def describe(self) -> dict[str, Any]:
        """The options, as results show them."""
        return {
            "layout": self.layout.name,
            "ghosts": self.ghosts.name,
            "num_ghosts": self.layout.num_ghosts,
            "rewards": self.rewards,
        }

    def against(self, ghosts: PathLike | GhostPolicy) -> "Game":
        """The same game with other ghosts."""
        other = Game(self.layout, ghosts, rewards=self.rewards)
        other.routes, other.arrivals = self.routes, self.arrivals
        return other

    def initial_state(self) -> State:
        return self._start

    def step(self, state: State, action: int, ghost_actions: Sequence[int]) -> tuple[State, float]:
        """Play one round. Moves that the game's end cuts off are ignored, and may be left out."""
        moves = [checked_action(move) for move in ghost_actions]
        missing = self.layout.num_ghosts - len(moves)
        if missing < 0:
            raise PacmanError(f"{len(moves)} ghost actions for {self.layout.num_ghosts} ghosts")
        own, theirs = np.array([checked_action(action)]), np.array([moves + [STOP] * missing], int)
        states, rewards = self._replay(self.live_row(state), own, theirs)
        return self.state(states[1]), float(rewards[0])

    def transitions(self, state: State, action: int) -> list[tuple[float, State, float]]:
        """Each distinct (probability, next state, reward) after an action."""
        outcomes = self.outcomes(self.live_row(state)[None], np.array([checked_action(action)]))
        merged: dict[tuple[State, float], float] = {}
        for row, probability, reward in zip(
            outcomes.states, outcomes.probabilities.tolist(), outcomes.rewards.tolist(), strict=True
        ):
            key = self.state(row), reward
            merged[key] = merged.get(key, 0.0) + probability
        return [(probability, *key) for key, probability in merged.items()]

    def ghost_rewards(self, rewards: Any) -> Any:
        """What each ghost gets in a round: the opposite of Pac-Man, except that time costs both."""
        return 2 * REWARDS[self.rewards].time - rewards

    def state(self, row: Row) -> State:
        return State(self.layout, row.tobytes())

    def live_row(self, state: State) -> Row:
        """A state's row, once it is known to be a game in progress on this maze."""
        if not isinstance(state, State):
            raise PacmanError(f"expected a State, not {type(state).__name__}")
        if state.layout is not self.layout and state.layout != self.layout:
            raise PacmanError("that state belongs to another layout, or another number of ghosts")
        if state.outcome is not None:
            raise PacmanError(f"that game is over: it ended in a {state.outcome}")
        return state.row

    # The rest works on batches of rows that this game's own methods have produced.

    @cached_property
    def routes(self) -> Routes:
        return empty_routes(len(self.layout.cells))

    @cached_property
    def arrivals(self) -> Arrivals:
        return empty_arrivals(len(self.layout.cells))

    @cached_property
    def cell_masks(self) -> Bools:
        """(cells, 5): each cell's exits, and Stop."""
        exits = self.rules.exits[: len(self.layout.cells), None] | 1 << STOP
        return np.asarray(exits >> np.arange(ACTIONS) & 1, bool)

    def legal_actions(self, states: Rows) -> Bools:
        """(states, 5): Pac-Man's exits, and Stop."""
        return self.cell_masks.take(states[:, PACMAN], axis=0)

    @cached_property
    def _first_headings(self) -> Ints:
        return np.asarray(self.cell_masks[:, OPPOSITE[:STOP]].argmax(axis=1))

    def forget_headings(self, states: Rows) -> None:
        """Give each row, in place, the heading that Pac-Man would start with on its cell."""
        states[:, HEADING] = self._first_headings.take(states[:, PACMAN])

    def legal_ghost_moves(self, states: Rows) -> Bools:
        """(states, ghosts, 5)."""
        legal = np.empty((len(states), self.layout.num_ghosts, ACTIONS), bool)
        mark_legal_ghost_moves(self.packed, states, legal)
        return legal

    def after_pacman(self, states: Rows, actions: Ints) -> tuple[Rows, Floats]:
        """New rows and rewards after Pac-Man's half of each round."""
        moved, rewards = states.copy(), np.zeros(len(states))
        start_rounds(self.packed, moved, actions, rewards)
        return moved, rewards

    def ghost_odds(self, states: Rows) -> Floats:
        """(states, ghosts, 5) after Pac-Man's half. Rows of finished games mean nothing."""
        if self.ghosts.move_probabilities.__module__.startswith("gym_pacman_hitl.game."):
            return self.ghosts.move_probabilities(self, states)  # our own need no checking
        odds = np.zeros((len(states), self.layout.num_ghosts, ACTIONS))
        live = states[:, OUTCOME] == PLAYING
        if live.any():
            legal = self.legal_ghost_moves(states[live])
            answer = self.ghosts.move_probabilities(self, states[live])
            answer = checked_distributions(answer, legal.shape, f"the ghosts {self.ghosts.name}")
            if answer[~legal].any():
                raise PacmanError(f"the ghosts {self.ghosts.name} chose an illegal move")
            odds[live] = answer
        return odds

    def play(self, states: Rows, actions: Ints, streams: Streams) -> tuple[Floats, Ints]:
        """Sample one round of each live game, in place. Returns rewards and the ghosts' moves."""
        rewards = np.zeros(len(states))
        moves = np.zeros((len(states), self.layout.num_ghosts), np.int64)
        if self.has_built_in_ghosts:
            in_threads(partial(play_rounds, self.packed), states, actions, streams, moves, rewards)
        else:
            start_rounds(self.packed, states, actions, rewards)
            finish_rounds(self.packed, states, self.ghost_odds(states), streams, moves, rewards)
        return rewards, moves

    def outcomes(self, states: Rows, actions: Ints) -> Outcomes:
        """List every way in which one round of each live game can end."""
        moved, pacman_rewards = self.after_pacman(states, actions)
        odds = self.ghost_odds(moved)
        count = count_outcomes(moved, odds)
        if count * (states.itemsize * states.shape[1] + 24) > MAX_OUTCOME_BYTES:
            raise TooLargeError(f"the ghosts have {count:.3g} joint moves here: too many to list")
        size = int(count)
        rows = np.empty((size, states.shape[1]), np.int16)
        outcomes = Outcomes(np.empty(size, np.int64), rows, np.empty(size), np.empty(size))
        moves = np.empty(self.layout.num_ghosts, np.int64)
        list_outcomes(self.packed, moved, odds, moves, *outcomes)
        outcomes.rewards[:] += pacman_rewards[outcomes.sources]
        return outcomes

    def replay(self, start: State, actions: Ints, ghost_actions: Ints) -> tuple[Rows, Floats]:
        """Every state of a game with the given moves, the start included, and each reward."""
        moves = _checked_moves(actions, ghost_actions, self.layout.num_ghosts)
        return self._replay(self.live_row(start), *moves)

    def _replay(self, row: Row, actions: Ints, ghost_actions: Ints) -> tuple[Rows, Floats]:
        states, rewards = np.empty((len(actions) + 1, len(row)), np.int16), np.empty(len(actions))
        states[0] = row
        played = replay_rounds(self.packed, states, actions, ghost_actions, rewards)
        if states[played, OUTCOME] == ILLEGAL:
            moves = ", ".join(ACTION_NAMES[move] for move in ghost_actions[played - 1])
            raise PacmanError(f"an illegal ghost move in round {played}, among: {moves}")
        if played < len(actions):
            raise PacmanError(f"moves go on after the game's end in round {played}")
        return states, rewards


def _checked_moves(actions: Any, ghost_actions: Any, ghosts: int) -> tuple[Ints, Ints]:
    own, theirs = (np.ascontiguousarray(moves, np.int64) for moves in (actions, ghost_actions))
    if own.ndim != 1 or theirs.shape != (len(own), ghosts):
        raise PacmanError(f"each round needs one action, and one for each of {ghosts} ghosts")
    if any(moves.view(np.uint64).max(initial=0) >= ACTIONS for moves in (own, theirs)):
        raise PacmanError("an action is a whole number from 0 to 4")
    return own, theirs


def checked_distributions(answer: Any, shape: tuple[int, ...], who: str) -> Floats:
    """A user's probabilities, checked, with float32 rounding taken out of their sums."""
    try:
        odds = np.asarray(answer, np.float64)
    except (TypeError, ValueError):
        raise PacmanError(f"{who} returned {type(answer).__name__}, not probabilities") from None
    if odds.shape != shape:
        raise PacmanError(f"{who} returned shape {odds.shape}, not probabilities of shape {shape}")
    totals = odds.sum(axis=-1, keepdims=True)
    valid = (odds >= 0).all(axis=-1) & (np.abs(totals[..., 0] - 1) < 1e-5)
    if not valid.all():
        raise PacmanError(f"{who} returned {odds[~valid][0].tolist()}: not a distribution")
    return np.asarray(odds / totals)
