"""Trained ghosts: plain numbers that compiled code plays, and their file."""

import functools
from dataclasses import dataclass
from typing import Annotated

import msgspec
import numpy as np

from gym_pacman_hitl.errors import PacmanError, fraction, one_of, whole_number
from gym_pacman_hitl.files import PathLike, read_json, write_text
from gym_pacman_hitl.game.actions import ACTIONS
from gym_pacman_hitl.game.ambush import find_kill, new_beam
from gym_pacman_hitl.game.compiling import allocating_kernel
from gym_pacman_hitl.game.features import FEATURE_SETS, PAPER
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.ghosts import UNIFORM, GhostPolicy
from gym_pacman_hitl.game.pursuit import GHOST_FEATURES, write_options
from gym_pacman_hitl.game.routes import Arrivals, Routes
from gym_pacman_hitl.game.rules import legal_ghost_moves
from gym_pacman_hitl.game.state import Floats, Rows
from gym_pacman_hitl.game.tables import Packed
from gym_pacman_hitl.game.threads import in_threads

FORMAT = "pacman-hitl-ghosts"
VERSION = 1
MAX_LOOK_AHEAD = 100

Numbers = tuple[Annotated[float, msgspec.Meta(ge=-1e15, le=1e15)], ...]


@dataclass(frozen=True)
class TrainedGhosts(GhostPolicy):
    """Ghosts that take their best move, or with probability `slip` any legal one.

    Args:
        features: `"paper"` or `"rich"`.
        weights: one for each feature, then one for each hidden unit.
        hidden: each hidden unit's weights; none for a linear value.
        prey: models of Pac-Man as weights on his features, the likeliest first.
        look_ahead: rounds in which to search for a kill of the prey, before going by the values.
    """

    features: str
    weights: Numbers
    hidden: tuple[Numbers, ...] = ()
    prey: tuple[Numbers, ...] = ()
    look_ahead: int = 0
    slip: float = 0.05
    label: str = "trained"

    def __post_init__(self) -> None:
        size = len(GHOST_FEATURES[one_of("ghost features", self.features, GHOST_FEATURES)])
        whole_number("look_ahead", self.look_ahead, 0, MAX_LOOK_AHEAD)
        fraction("slip", self.slip)
        fits = len(self.weights) == size + len(self.hidden)
        fits &= all(len(unit) == size for unit in self.hidden)
        if not (fits and set(map(len, self.prey)) <= set(map(len, FEATURE_SETS.values()))):
            raise PacmanError("the ghosts' weights do not match their features")

    @property
    def name(self) -> str:
        return self.label

    @functools.cached_property
    def brain(self) -> tuple[Floats, Floats]:
        """The weights and the hidden layer, for compiled code."""
        hidden = np.array(self.hidden, np.float64).reshape(-1, len(GHOST_FEATURES[self.features]))
        return np.array(self.weights, np.float64), hidden

    def move_probabilities(self, game: Game, states: Rows) -> Floats:
        return self._consider(game, states, self.look_ahead)[0]

    def options(self, game: Game, states: Rows) -> Floats:
        """(states, ghosts, 5, features), 0 except for the moves of ghosts that have a choice."""
        return self._consider(game, states, 0)[1]

    def save(self, path: PathLike) -> None:
        content = msgspec.json.encode(_File(FORMAT, VERSION, self))
        write_text(path, msgspec.json.format(content, indent=1).decode() + "\n")

    @staticmethod
    def load(path: PathLike) -> "TrainedGhosts":
        return read_json(path, _File, FORMAT, VERSION).ghosts

    def _consider(self, game: Game, states: Rows, depth: int) -> tuple[Floats, Floats]:
        shape = len(states), game.layout.num_ghosts, ACTIONS
        odds, features = np.empty(shape), np.zeros((*shape, len(GHOST_FEATURES[self.features])))
        mind = *self.brain, self._prey, depth, float(self.slip)
        work = functools.partial(_consider, game.packed, game.routes, game.arrivals, *mind)
        in_threads(work, np.ascontiguousarray(states), odds, features, least=16 if depth else 512)
        return odds, features

    @functools.cached_property
    def _prey(self) -> Floats:
        """(models, features), padded to the widest."""
        size = max(map(len, self.prey), default=len(PAPER))
        padded = [[*model, *[0] * (size - len(model))] for model in self.prey]
        return np.array(padded, np.float64).reshape(-1, size)


class _File(msgspec.Struct):
    format: str
    version: int
    ghosts: TrainedGhosts


@allocating_kernel
def _consider(
    packed: Packed,
    routes: Routes,
    arrivals: Arrivals,
    weights: Floats,
    hidden: Floats,
    prey: Floats,
    depth: int,
    slip: float,
    states: Rows,
    odds: Floats,
    features: Floats,
) -> None:
    rules, tables, brain = packed[0], (routes, arrivals), (weights, hidden)
    beam, boards = (
        new_beam(rules, states.shape[1], prey.shape[1]),
        np.empty((2, states.shape[1]), np.int16),
    )
    values, moves = np.zeros((rules.ghosts, ACTIONS)), np.empty(rules.ghosts, np.int64)
    for index in range(len(states)):
        state, flood = states[index], (boards, beam.queue, beam.reached)
        planned = False
        if write_options(rules, tables, brain, state, features[index], values, moves, flood):
            for model in range(len(prey)):
                planned = planned or find_kill(
                    rules, tables, prey[model], depth, state, moves, beam
                )
        for ghost in range(rules.ghosts):
            legal, best = legal_ghost_moves(rules, state, ghost), 1 << moves[ghost]
            for move in range(0 if planned else ACTIONS):
                best |= (values[ghost, move] == values[ghost, moves[ghost]]) << move & legal
            for move in range(ACTIONS):
                odds[index, ghost, move] = (1 - slip) * UNIFORM[best, move]
                odds[index, ghost, move] += slip * UNIFORM[legal, move]
