"""Ghost policies: a distribution over each ghost's legal moves, after Pac-Man's half of a round."""

import os
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gym_pacman_hitl.errors import PacmanError, fraction
from gym_pacman_hitl.files import PathLike
from gym_pacman_hitl.game.actions import ACTIONS, COLUMN_STEP, DIRECTIONS, ROW_STEP
from gym_pacman_hitl.game.compiling import inlined_kernel, kernel
from gym_pacman_hitl.game.rules import ghost_block, legal_ghost_moves
from gym_pacman_hitl.game.state import CELL, FACING, HALFWAY, PACMAN, TIMER, Floats, Row, Rows
from gym_pacman_hitl.game.tables import Packed, Rules

if TYPE_CHECKING:
    from gym_pacman_hitl.game.game import Game

_NUMBER = r"\d*\.?\d+(?:e-\d+)?"

_ROW_STEP, _COLUMN_STEP = np.array(ROW_STEP), np.array(COLUMN_STEP)  # a tuple compiles to branches

# For each set of moves, one bit a move: the uniform distribution on it.
_MEMBERS = np.arange(1 << ACTIONS)[:, None] >> np.arange(ACTIONS) & 1
UNIFORM = _MEMBERS / np.maximum(_MEMBERS.sum(axis=1, keepdims=True), 1)


class GhostPolicy(ABC):
    """Subclass this to move the ghosts. The answer must depend on the state alone."""

    @property
    def name(self) -> str:
        """What results and recordings call these ghosts."""
        return type(self).__name__

    @abstractmethod
    def move_probabilities(self, game: "Game", states: Rows) -> Floats:
        """(states, ghosts, 5), for live states in which Pac-Man has just moved.

        `game.state(row)` reads a row, and `game.legal_ghost_moves(states)` says what may be played.
        """


@dataclass(frozen=True)
class DirectionalGhosts(GhostPolicy):
    """Ghosts that give a share of their probability to the moves that end nearest to Pac-Man.

    The rest goes evenly to all legal moves. When scared they prefer the farthest, with `flee`.
    Compiled code plays these itself, and the shield's reductions are sound for them.
    """

    attack: float = 0.8
    flee: float = 0.8

    def __post_init__(self) -> None:
        fraction("attack", self.attack)
        fraction("flee", self.flee)

    @property
    def name(self) -> str:
        names = (name for name, ghosts in BUILT_IN_GHOSTS.items() if ghosts == self)
        return next(names, f"directional:{self.attack},{self.flee}")

    def move_probabilities(self, game: "Game", states: Rows) -> Floats:
        odds = np.empty((len(states), game.layout.num_ghosts, ACTIONS))
        _fill_odds(game.packed, states, float(self.attack), float(self.flee), odds)
        return odds


BUILT_IN_GHOSTS = {"random": DirectionalGhosts(0, 0), "directional": DirectionalGhosts()}


def find_ghosts(ghosts: PathLike | GhostPolicy) -> GhostPolicy:
    """The policy that a `ghosts=` option names."""
    if isinstance(ghosts, GhostPolicy):
        return ghosts
    if built_in := built_in_ghosts(str(ghosts)):
        return built_in
    if not (isinstance(ghosts, str | os.PathLike) and Path(ghosts).is_file()):
        raise PacmanError(f"unknown ghosts {str(ghosts)!r}: not random, directional or a file")
    from gym_pacman_hitl.game.trained_ghosts import TrainedGhosts

    return TrainedGhosts.load(ghosts)


def built_in_ghosts(name: str) -> DirectionalGhosts | None:
    """The inverse of `DirectionalGhosts.name`. It never opens a file."""
    if shares := re.fullmatch(f"directional:({_NUMBER})(?:,({_NUMBER}))?", name):
        return DirectionalGhosts(float(shares[1]), float(shares[2] or shares[1]))
    return BUILT_IN_GHOSTS.get(name)


@inlined_kernel
def ghost_odds(
    rules: Rules, state: Row, ghost: int, attack: float, flee: float
) -> tuple[float, float, float, float, float]:
    """The probability of each action, for one of the `DirectionalGhosts`."""
    legal = legal_ghost_moves(rules, state, ghost)
    share = flee if state[ghost_block(ghost) + TIMER] > 0 else attack
    even = UNIFORM[legal]
    if share == 0 or legal & (legal - 1) == 0:
        return even[0], even[1], even[2], even[3], even[4]
    aimed = UNIFORM[_preferred_moves(rules, state, ghost, legal)]
    rest = 1 - share
    return (
        share * aimed[0] + rest * even[0],
        share * aimed[1] + rest * even[1],
        share * aimed[2] + rest * even[2],
        share * aimed[3] + rest * even[3],
        0.0,
    )


@inlined_kernel
def ghost_offset(rules: Rules, state: Row, ghost: int) -> tuple[int, int]:
    """Rows and columns from Pac-Man to a ghost, in half cells."""
    at = ghost_block(ghost)
    cell, pacman = np.uint16(state[at + CELL]), np.uint16(state[PACMAN])
    facing, half = np.uint16(state[at + FACING]), state[at + HALFWAY]
    rows = 2 * (rules.row[cell] - rules.row[pacman]) + half * _ROW_STEP[facing]
    columns = 2 * (rules.column[cell] - rules.column[pacman]) + half * _COLUMN_STEP[facing]
    return rows, columns


@kernel
def _preferred_moves(rules: Rules, state: Row, ghost: int, legal: int) -> int:
    rows, columns = ghost_offset(rules, state, ghost)
    scared = state[ghost_block(ghost) + TIMER] > 0
    stride, sign = (1, -1) if scared else (2, 1)
    best, preferred = 0, 0
    for move in range(DIRECTIONS):
        if legal >> move & 1:
            gap = abs(rows + stride * _ROW_STEP[move]) + abs(columns + stride * _COLUMN_STEP[move])
            if preferred == 0 or sign * gap < best:
                best, preferred = sign * gap, 0
            if sign * gap == best:
                preferred |= 1 << move
    return preferred


@inlined_kernel
def fill_ghost_odds(rules: Rules, state: Row, attack: float, flee: float, odds: Floats) -> None:
    for ghost in range(rules.ghosts):
        shares = ghost_odds(rules, state, ghost, attack, flee)
        for move in range(ACTIONS):
            odds[ghost, move] = shares[move]


@kernel
def _fill_odds(packed: Packed, states: Rows, attack: float, flee: float, odds: Floats) -> None:
    rules = packed[0]
    for index in range(len(states)):
        fill_ghost_odds(rules, states[index], attack, flee, odds[index])
