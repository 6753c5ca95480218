"""Views: how a policy sees a state, and how it names its actions."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gym_pacman_hitl.errors import PacmanError, one_of
from gym_pacman_hitl.game.actions import ACTIONS, COLUMN_STEP, ROW_STEP, STOP
from gym_pacman_hitl.game.compiling import inlined_kernel, kernel
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.layout import MAX_CELLS
from gym_pacman_hitl.game.relative import (
    IS_EXIT,
    MOVES_OF,
    RELATIVE_WIDTH,
    WAY,
    WAYS,
    write_relatives,
)
from gym_pacman_hitl.game.rules import ghost_block, has_pellet
from gym_pacman_hitl.game.state import (
    CELL,
    FACING,
    HALFWAY,
    HEADING,
    PACMAN,
    SCARED_ROUNDS,
    TIMER,
    Bools,
    Floats,
    Ints,
    Row,
    Rows,
)
from gym_pacman_hitl.game.tables import Packed, Rules
from gym_pacman_hitl.game.threads import in_threads
from gym_pacman_hitl.game.vector import FIRST_EXIT, PACMAN_VALUES, vector_size, write_vectors

Observations = NDArray[Any]  # (states, *the view's shape)

_OWN_MOVES = np.arange(ACTIONS)[None]
_RELATIVE_HIGH = np.array([len(WAYS) - 1] + [MAX_CELLS] * (RELATIVE_WIDTH - 1), np.int16)
_RELATIVE_LEGAL = IS_EXIT | (np.arange(ACTIONS) == STOP)


class View(ABC):
    """Turns rows into observations. Actions are the game's own unless a subclass renames them."""

    @abstractmethod
    def space(self, game: Game) -> spaces.Box: ...

    @abstractmethod
    def observe(self, game: Game, states: Rows) -> Observations: ...

    def batch(self, observations: Any) -> Observations:
        """A user's observation, or batch of them, as a batch that is safe to compute on."""
        return np.atleast_2d(observations)

    def legal(self, observations: Observations) -> Bools:
        """(observations, 5): the exits and Stop, as far as the observations show them."""
        return np.ones((len(observations), ACTIONS), bool)

    def moves(self, game: Game, states: Rows) -> Ints:
        """(states, 5): the game's action for each of this view's."""
        return _OWN_MOVES.repeat(len(states), axis=0)

    def own_actions(self, game: Game, states: Rows, actions: Ints) -> Ints:
        """One of the exits or Stop for each state, by this view's name for it."""
        named = (self.moves(game, states) == actions[:, None]).argmax(axis=1)
        return np.where(actions == STOP, STOP, named)

    def masks(self, game: Game, states: Rows, allowed: Bools) -> Bools:
        """Masks over the game's actions, as masks over this view's."""
        return allowed

    def game_actions(self, game: Game, states: Rows, actions: Ints) -> Ints:
        """One of this view's actions for each state, as the game's."""
        return actions

    def game_odds(self, game: Game, states: Rows, odds: Floats) -> Floats:
        """Distributions over this view's actions, as distributions over the exits and Stop."""
        result = np.zeros_like(odds)
        _stop_at_walls(game.packed, states, odds, result)
        return result


@dataclass(frozen=True)
class VectorView(View):
    """The env's default observation."""

    def space(self, game: Game) -> spaces.Box:
        return spaces.Box(-1, 1, (vector_size(game.layout),), np.float32)

    def observe(self, game: Game, states: Rows) -> Observations:
        vectors = np.empty((len(states), vector_size(game.layout)), np.float32)
        in_threads(partial(write_vectors, game.packed), states, vectors)
        return vectors

    def batch(self, observations: Any) -> Observations:
        batch = np.atleast_2d(observations)
        if batch.ndim != 2 or batch.dtype.kind != "f" or batch.shape[1] < PACMAN_VALUES:
            raise unexpected(batch, "the env's default observation", "leave the env unwrapped")
        return np.ascontiguousarray(batch, np.float32)

    def legal(self, observations: Observations) -> Bools:
        masks = super().legal(observations)
        masks[:, :STOP] = observations[:, FIRST_EXIT : FIRST_EXIT + STOP] > 0
        return masks


@dataclass(frozen=True)
class RelativeView(View):
    """The thesis's relative state, with the actions Go, Left, Right, Reverse and Stop."""

    def space(self, game: Game) -> spaces.Box:
        return spaces.Box(0, _RELATIVE_HIGH, dtype=np.int16)

    def observe(self, game: Game, states: Rows) -> Observations:
        observations = np.empty((len(states), RELATIVE_WIDTH), np.int16)
        in_threads(partial(write_relatives, game.packed, game.routes), states, observations)
        return observations

    def batch(self, observations: Any) -> Observations:
        batch = np.atleast_2d(observations)
        fits = batch.shape[1:] == (RELATIVE_WIDTH,) and batch.dtype.kind in "iuf"
        if not (fits and _are_relative(np.ascontiguousarray(batch, np.float64))):
            raise unexpected(batch, "relative states", "wrap the env in RelativeState")
        return np.ascontiguousarray(batch, np.int16)

    def legal(self, observations: Observations) -> Bools:
        return np.asarray(_RELATIVE_LEGAL.take(observations[:, WAY], axis=0))

    def moves(self, game: Game, states: Rows) -> Ints:
        return np.asarray(MOVES_OF[game.rules.exits[states[:, PACMAN]], states[:, HEADING]])

    def masks(self, game: Game, states: Rows, allowed: Bools) -> Bools:
        masks = np.empty((len(states), ACTIONS), bool)
        _turn_masks(game.packed, states, allowed, masks)
        return masks

    def game_actions(self, game: Game, states: Rows, actions: Ints) -> Ints:
        exits = game.rules.exits[states[:, PACMAN]]
        return np.asarray(MOVES_OF[exits, states[:, HEADING], actions])

    def game_odds(self, game: Game, states: Rows, odds: Floats) -> Floats:
        result = np.zeros_like(odds)
        _turn_odds(game.packed, states, odds, result)
        return result


PLANES = ("walls", "food", "capsules", "pacman", "ghosts", "scared ghosts")
_WALLS, _FOOD, _CAPSULES, _PACMAN, _GHOSTS, _SCARED = range(len(PLANES))
_FULL, _TRAIL = 255, 64
MIN_SIDE = 36  # the smallest picture that Stable-Baselines3's default CNN takes


@dataclass(frozen=True)
class PlanesView(View):
    """One uint8 picture for each of `PLANES`, channels first, walled in up to 36 x 36.

    An actor's cell is 255, and the cell behind it 64. A scared ghost's cell is brighter the
    longer its timer runs, and half way between cells it lights both.
    """

    def space(self, game: Game) -> spaces.Box:
        return spaces.Box(0, _FULL, self._shape(game), np.uint8)

    def observe(self, game: Game, states: Rows) -> Observations:
        planes = np.zeros((len(states), *self._shape(game)), np.uint8)
        planes[:, _WALLS] = _FULL
        _write_planes(game.packed, states, planes)
        return planes

    def batch(self, observations: Any) -> Observations:
        batch = np.asarray(observations)
        if batch.ndim not in (3, 4) or batch.shape[-3] != len(PLANES):
            raise unexpected(batch, "grid planes", "wrap the env in GridPlanes")
        return batch.reshape(-1, *batch.shape[-3:])

    def legal(self, observations: Observations) -> Bools:
        games = np.arange(len(observations))[:, None]
        brightest = observations[:, _PACMAN].reshape(len(observations), -1).argmax(axis=1)
        rows, columns = np.divmod(brightest[:, None], observations.shape[-1])
        floor = np.pad(observations[:, _WALLS] == 0, ((0, 0), (1, 1), (1, 1)))
        return np.asarray(floor[games, rows + 1 + ROW_STEP, columns + 1 + COLUMN_STEP])

    def _shape(self, game: Game) -> tuple[int, int, int]:
        height, width = game.layout.shape
        return len(PLANES), max(height, MIN_SIDE), max(width, MIN_SIDE)


VIEWS: dict[str, View] = {
    "vector": VectorView(),
    "relative": RelativeView(),
    "planes": PlanesView(),
}


def unexpected(batch: Observations, wanted: str, remedy: str) -> PacmanError:
    given = f"these {batch.dtype} values of shape {batch.shape}"
    return PacmanError(f"this policy sees {wanted}, not {given}: {remedy}")


def find_view(view: str | View) -> View:
    return view if isinstance(view, View) else VIEWS[one_of("view", view, VIEWS)]


@inlined_kernel
def turn_mask(rules: Rules, state: Row, allowed: Any, mask: Any) -> None:
    """Write a mask over the game's actions as one over relative actions. The two may be one."""
    moves = MOVES_OF[rules.exits[state[PACMAN]], state[HEADING]]
    bits = 0
    for move in range(STOP):
        bits |= int(allowed[move]) << move
    for way in range(STOP):
        mask[way] = bits >> moves[way] & 1
    mask[STOP] = allowed[STOP]


@kernel
def _are_relative(observations: Floats) -> bool:
    valid = True
    for row in observations:
        for field in range(RELATIVE_WIDTH):
            valid &= 0 <= row[field] <= _RELATIVE_HIGH[field] and row[field] % 1 == 0
    return valid


@kernel
def _turn_masks(packed: Packed, states: Rows, allowed: Bools, masks: Bools) -> None:
    rules = packed[0]
    for index in range(len(states)):
        turn_mask(rules, states[index], allowed[index], masks[index])


@kernel
def _stop_at_walls(packed: Packed, states: Rows, odds: Floats, result: Floats) -> None:
    rules = packed[0]
    for index in range(len(states)):
        exits = rules.exits[states[index, PACMAN]]
        for action in range(ACTIONS):
            result[index, action if exits >> action & 1 else STOP] += odds[index, action]


@kernel
def _turn_odds(packed: Packed, states: Rows, odds: Floats, result: Floats) -> None:
    rules = packed[0]
    for index in range(len(states)):
        moves = MOVES_OF[rules.exits[states[index, PACMAN]], states[index, HEADING]]
        for action in range(ACTIONS):
            result[index, moves[action]] += odds[index, action]


@kernel
def _write_planes(packed: Packed, states: Rows, pictures: NDArray[np.uint8]) -> None:
    rules = packed[0]
    for index in range(len(states)):
        state, planes = states[index], pictures[index]
        for cell in range(rules.cells):
            planes[_WALLS, rules.row[cell], rules.column[cell]] = 0
            pellet = rules.pellet_at[cell]
            if has_pellet(rules, state, pellet):
                plane = _CAPSULES if pellet < rules.capsules else _FOOD
                planes[plane, rules.row[cell], rules.column[cell]] = _FULL
        _mark(rules, planes[_PACMAN], state[PACMAN], state[HEADING], _FULL)
        for ghost in range(rules.ghosts):
            at = ghost_block(ghost)
            cell, facing, timer = state[at + CELL], state[at + FACING], state[at + TIMER]
            plane, level = (
                (_SCARED, _FULL - 4 * (SCARED_ROUNDS - timer)) if timer else (_GHOSTS, _FULL)
            )
            _mark(rules, planes[plane], cell, facing, level)
            if state[at + HALFWAY]:
                _mark(rules, planes[plane], rules.neighbor[cell, facing], facing, level)


@kernel
def _mark(rules: Rules, plane: NDArray[np.uint8], cell: int, facing: int, level: int) -> None:
    row, column = rules.row[cell], rules.column[cell]
    plane[row, column] = max(plane[row, column], level)
    row, column = row - ROW_STEP[facing], column - COLUMN_STEP[facing]
    if 0 <= row < plane.shape[0] and 0 <= column < plane.shape[1]:
        plane[row, column] = max(plane[row, column], _TRAIL)
