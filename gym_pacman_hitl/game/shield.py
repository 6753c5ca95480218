"""The online shield: each action's risk, and which actions that leaves."""

import threading
from typing import Any

import numpy as np

from gym_pacman_hitl.errors import PacmanError, fraction, whole_number
from gym_pacman_hitl.game.actions import ACTIONS, STOP
from gym_pacman_hitl.game.compiling import kernel
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.ghosts import GhostPolicy
from gym_pacman_hitl.game.index import RowIndex
from gym_pacman_hitl.game.reductions import reduce_state
from gym_pacman_hitl.game.routes import Arrivals
from gym_pacman_hitl.game.rules import has_pellet
from gym_pacman_hitl.game.search import HIGH, LOW, new_workspace, search_risks
from gym_pacman_hitl.game.state import (
    FOOD_LEFT,
    PACMAN,
    PELLETS_PER_WORD,
    Bools,
    Floats,
    Ints,
    Rows,
    State,
)
from gym_pacman_hitl.game.tables import Packed
from gym_pacman_hitl.game.threads import in_threads

MAX_HORIZON = 100
_NO_PATIENCE = 2**62
TOLERANCE = 1e-12  # risks this close count as equal


class OnlineShield:
    """Blocks the actions that are riskier than they need be.

    An action's risk is the least probability of dying within `horizon` rounds, when Pac-Man takes
    it and then plays as safely as he can. Of the exits and Stop, the shield allows those with
    `risk <= max(least risk / delta, threshold)`, which is never none.

    Args:
        delta: 1 keeps only the safest actions, and 0 keeps all.
        threshold: a risk that is always acceptable.
        patience: after this many rounds without food, `threshold` grows by `relaxation` each
            round until Pac-Man eats. Such a shield has memory, and is verified statistically.
        ghosts: the ghost model to assume. By default it is the game's own; for ghosts that are not
            built in it is `"directional"`, and results say so.
        budget: the most nodes that one query may visit. Past it the risks are bounds, and the
            shield decides on the upper ones.
        cache_bytes: the most memory that remembered answers may take.
    """

    _known_bounds: Floats

    def __init__(
        self,
        game: Game,
        horizon: int = 10,
        *,
        delta: float = 1.0,
        threshold: float = 0.0,
        patience: int | None = None,
        relaxation: float = 0.01,
        ghosts: str | GhostPolicy | None = None,
        budget: int = 30_000,
        cache_bytes: int = 200_000_000,
    ) -> None:
        self.game = game
        self.horizon = whole_number("the shield's horizon", horizon, 1, MAX_HORIZON)
        self.delta = fraction("delta", delta)
        self.threshold = fraction("threshold", threshold)
        self.patience = (
            None if patience is None else whole_number("patience", patience, 0, _NO_PATIENCE)
        )
        self.relaxation = fraction("relaxation", relaxation)
        self.budget = whole_number("the shield's budget", budget, 1, 100_000_000)
        self.cache_bytes = whole_number("cache_bytes", cache_bytes)
        own = game.ghosts if game.has_built_in_ghosts else "directional"
        self.model = Game(game.layout.without_food(), own if ghosts is None else ghosts)
        if not self.model.has_built_in_ghosts:
            raise PacmanError("a shield can assume only random or directional ghosts")
        self._width = len(self.model.initial_state().row)
        self._forget()

    def __getstate__(self) -> dict[str, Any]:
        scratch = ("_known", "_known_bounds", "_workspaces")
        return {name: value for name, value in vars(self).items() if name not in scratch}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._forget()

    def settings(self) -> dict[str, Any]:
        """The options that decide what is allowed, as results show them and models store them."""
        assumed = self.model.ghosts
        return {
            "horizon": self.horizon,
            "delta": self.delta,
            "threshold": self.threshold,
            "patience": self.patience,
            "relaxation": self.relaxation,
            "ghosts": None if assumed == self.game.ghosts else assumed.name,
            "budget": self.budget,
        }

    def risks(self, state: State) -> tuple[float, ...]:
        """The risk of each action; where the budget ran out, its upper bound."""
        return self.risk_bounds(state)[HIGH]

    def risk_bounds(self, state: State) -> tuple[tuple[float, ...], tuple[float, ...]]:
        """Five lower bounds and five upper bounds, equal wherever the risk is exact."""
        bounds = self.bounds(self.game.live_row(state)[None])[0].tolist()
        return tuple(bounds[LOW]), tuple(bounds[HIGH])

    def mask(self, state: State) -> Bools:
        """Which actions are allowed."""
        states = self.game.live_row(state)[None]
        return np.asarray(self.allowed(states, self.bounds(states)[:, HIGH])[0])

    def bounds(self, states: Rows) -> Floats:
        """(states, 2, 5): lower and upper bounds for a batch of live rows."""
        reduced = states[:, : self._width].copy()
        _reduce(self.model.packed, self.model.arrivals, reduced, self.horizon)
        bounds = self._recall(reduced)
        _clear_winning_moves(self.game.packed, states, bounds)
        return bounds

    def allowed(self, states: Rows, risks: Floats, hunger: Ints | None = None) -> Bools:
        """(states, 5). `hunger` is each game's count of rounds since Pac-Man last ate food."""
        allowed = np.empty((len(states), ACTIONS), bool)
        hunger = np.zeros(len(states), np.int64) if hunger is None else np.ascontiguousarray(hunger)
        rule = (
            self.delta,
            self.threshold,
            self.relaxation,
            _NO_PATIENCE if self.patience is None else self.patience,
        )
        _allow(self.game.packed, states, np.ascontiguousarray(risks), hunger, *rule, allowed)
        return allowed

    def corrected(self, states: Rows, actions: Ints, risks: Floats, allowed: Bools) -> Ints:
        """Each action if it is allowed, and otherwise the safest."""
        taken = np.array(actions, np.int64)
        _correct(self.game.packed, states, np.ascontiguousarray(risks), allowed, taken)
        return taken

    def solve(self, reduced: Rows) -> Floats:
        """Bounds for distinct reduced rows that the cache does not hold."""
        bounds = np.empty((len(reduced), 2, ACTIONS))
        self.model.arrivals  # noqa: B018 (made once, before the threads need it)
        in_threads(self._search, reduced, bounds, least=32)
        return bounds

    def _search(self, reduced: Rows, bounds: Floats) -> None:
        thread = threading.get_ident()
        if thread not in self._workspaces:
            self._workspaces[thread] = new_workspace(self.model, self.horizon, self.budget)
        work = self._workspaces[thread]
        search_risks(self.model.packed, self.model.arrivals, work, self.budget, reduced, bounds)

    def _recall(self, reduced: Rows) -> Floats:
        first_new = len(self._known)
        try:
            numbers = self._known.add(reduced)
            if len(self._known) > len(self._known_bounds):
                room = (len(self._known.storage), 2, ACTIONS)
                self._known_bounds = np.resize(self._known_bounds, room)
            if len(self._known) > first_new:
                new = self._known.rows[first_new:]
                self._known_bounds[first_new : len(self._known)] = self.solve(new)
        except BaseException:
            self._forget()  # or an interrupted query would leave states on file with no answer
            raise
        bounds = self._known_bounds.take(numbers, axis=0)
        if len(self._known) > first_new and self.cache_size > self.cache_bytes:
            self._forget()
        return bounds

    @property
    def cache_size(self) -> int:
        """Bytes of remembered answers."""
        return self._known_bounds.nbytes + self._known.storage.nbytes + self._known.slots.nbytes

    def _forget(self) -> None:
        self._known = RowIndex(self._width)
        self._known_bounds = np.empty((0, 2, ACTIONS))
        self._workspaces: dict[int, Any] = {}


def next_hunger(hunger: Ints, food_before: Any, states: Rows) -> Ints:
    """Rounds since Pac-Man last ate food, after one more round."""
    return np.where(states[:, FOOD_LEFT] == food_before, hunger + 1, 0)


@kernel
def _allow(
    packed: Packed,
    states: Rows,
    risks: Floats,
    hunger: Ints,
    delta: float,
    threshold: float,
    relaxation: float,
    patience: int,
    allowed: Bools,
) -> None:
    rules = packed[0]
    for index in range(len(states)):
        relaxed = threshold + relaxation * max(hunger[index] - patience, 0)
        limit = max(min(risks[index]) / delta, relaxed) if delta > 0 else np.inf
        legal = rules.exits[states[index, PACMAN]] | 1 << STOP
        for action in range(ACTIONS):
            allowed[index, action] = (
                legal >> action & 1 and risks[index, action] <= limit + TOLERANCE
            )


@kernel
def _correct(packed: Packed, states: Rows, risks: Floats, allowed: Bools, actions: Ints) -> None:
    """A blocked action becomes the allowed one of least risk, lowest number first."""
    rules = packed[0]
    for index in range(len(states)):
        is_exit = rules.exits[states[index, PACMAN]] >> actions[index] & 1
        if not allowed[index, actions[index] if is_exit else STOP]:
            least = min(risks[index]) + TOLERANCE
            for action in range(STOP, -1, -1):
                if allowed[index, action] and risks[index, action] <= least:
                    actions[index] = action


@kernel
def _reduce(packed: Packed, arrivals: Arrivals, states: Rows, horizon: int) -> None:
    """Turn rows, already cut to length, into reduced rows of the game without food."""
    rules = packed[0]
    for index in range(len(states)):
        states[index, FOOD_LEFT] = 0
        if rules.capsules % PELLETS_PER_WORD:
            states[index, -1] &= (1 << rules.capsules % PELLETS_PER_WORD) - 1
        reduce_state(rules, arrivals, states[index], horizon)


@kernel
def _clear_winning_moves(packed: Packed, states: Rows, bounds: Floats) -> None:
    rules = packed[0]
    for index in range(len(states)):
        if states[index, FOOD_LEFT] == 1:
            for action in range(ACTIONS):
                pellet = rules.pellet_at[rules.neighbor[states[index, PACMAN], action]]
                if pellet >= rules.capsules and has_pellet(rules, states[index], pellet):
                    bounds[index, LOW, action] = bounds[index, HIGH, action] = 0.0
