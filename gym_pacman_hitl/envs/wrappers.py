"""Observation wrappers: thin adapters on the views."""

from collections.abc import Iterator
from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium.utils import RecordConstructorArgs

from gym_pacman_hitl.envs.env import Info, base_env
from gym_pacman_hitl.errors import PacmanError
from gym_pacman_hitl.game.actions import ACTIONS, STOP, checked_action
from gym_pacman_hitl.game.compiling import kernel
from gym_pacman_hitl.game.relative import MOVES_OF, RELATIVE_WIDTH, write_relative
from gym_pacman_hitl.game.routes import Routes
from gym_pacman_hitl.game.state import HEADING, PACMAN, Bools, Row
from gym_pacman_hitl.game.tables import Packed
from gym_pacman_hitl.game.views import (
    PlanesView,
    RelativeView,
    VectorView,
    View,
    find_view,
    turn_mask,
)

Env = gymnasium.Env[Any, Any]
Wrapper = gymnasium.Wrapper[Any, Any, Any, Any]
Step = tuple[Any, SupportsFloat, bool, bool, Info]

_MOVES = MOVES_OF.reshape(-1, ACTIONS).tolist()


class Observe(Wrapper, RecordConstructorArgs):
    """Shows the env through a view that keeps the game's actions."""

    def __init__(self, env: Env, view: str | View) -> None:
        if type(self) is Observe:
            RecordConstructorArgs.__init__(self, view=view)
        gymnasium.Wrapper.__init__(self, env)
        self.base = base_env(env)
        self.view = find_view(view)
        if view_of(env) != VectorView():
            raise PacmanError(f"{type(self).__name__} cannot wrap an env that has another view")
        if isinstance(self.view, RelativeView) and not isinstance(self, RelativeState):
            raise PacmanError("the relative view renames the actions too: use RelativeState(env)")
        self.observation_space = self.view.space(self.base.game)

    def action_masks(self) -> Bools:
        allowed = self.env.get_wrapper_attr("action_masks")()
        return np.asarray(self.view.masks(self.base.game, self.base.row[None], allowed[None])[0])

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        _, info = self.env.reset(seed=seed, options=options)
        return self._observe(info), info

    def step(self, action: Any) -> Step:
        _, reward, terminated, truncated, info = self.env.step(action)
        return self._observe(info), reward, terminated, truncated, info

    def _observe(self, info: Info) -> Any:
        return self.view.observe(self.base.game, self.base.row[None])[0]


class GridPlanes(Observe):
    """Observations as uint8 pictures for a CNN: see `PlanesView`.

    >>> GridPlanes(gymnasium.make("PacmanHITL-small")).observation_space.shape
    (6, 36, 36)
    """

    def __init__(self, env: Env) -> None:
        RecordConstructorArgs.__init__(self)
        super().__init__(env, PlanesView())


class RelativeState(Observe):
    """The thesis's relative state. Actions are Go, Left, Right, Reverse and Stop.

    An observation is the way's number, then the distance to food along each of the four exits,
    then the same to a ghost that is not scared. 0 means none that way. A missing exit is Stop.

    >>> RelativeState(gymnasium.make("PacmanHITL-small")).reset(seed=0)[0].tolist()
    [2, 1, 0, 0, 1, 4, 0, 0, 10]
    """

    def __init__(self, env: Env) -> None:
        RecordConstructorArgs.__init__(self)
        super().__init__(env, RelativeView())
        self._moves = _MOVES[0]

    def step(self, action: Any) -> Step:
        action, moves = checked_action(action), self._moves
        _, reward, terminated, truncated, info = self.env.step(moves[action])
        if "risks" in info:  # from a shield further in, which speaks of the game's actions
            taken = info["taken_action"] if info["blocked"] else None
            taken = action if taken is None else STOP if taken == STOP else moves.index(taken)
            info.update(proposed_action=action, taken_action=taken, risks=info["risks"][moves])
        return self._observe(info), reward, terminated, truncated, info

    def _observe(self, info: Info) -> Any:
        game, observation = self.base.game, np.empty(RELATIVE_WIDTH, np.int16)
        piece = _turn(game.packed, game.routes, self.base.row, observation, info["action_mask"])
        self._moves = _MOVES[piece]
        return observation


def layers(env: Env) -> Iterator[Wrapper]:
    """An env's wrappers, outermost first."""
    while isinstance(env, gymnasium.Wrapper):
        yield env
        env = env.env


def view_of(env: Env) -> View:
    return next((layer.view for layer in layers(env) if isinstance(layer, Observe)), VectorView())


def with_view(env: Env, view: View) -> Env:
    """Wrap an env so that it speaks as a policy with this view expects."""
    if view_of(env) == view:
        return env
    if isinstance(view, RelativeView):
        return RelativeState(env)
    return GridPlanes(env) if isinstance(view, PlanesView) else Observe(env, view)


@kernel
def _turn(packed: Packed, routes: Routes, state: Row, observation: Row, mask: Any) -> int:
    """Write the relative state, rename the mask in place, and return the row of `_MOVES`."""
    rules = packed[0]
    write_relative(rules, routes, state, observation)
    turn_mask(rules, state, mask, mask)
    return int(rules.exits[state[PACMAN]] * MOVES_OF.shape[1] + state[HEADING])
