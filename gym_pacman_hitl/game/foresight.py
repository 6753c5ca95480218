"""Pac-Man's look-ahead: how long he can last against a model of how the ghosts move."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gym_pacman_hitl.game.actions import ACTIONS, STOP
from gym_pacman_hitl.game.compiling import allocating_kernel, kernel
from gym_pacman_hitl.game.features import FeatureView, need_ghost_arrivals
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.pursuit import write_options
from gym_pacman_hitl.game.reductions import farthest_action
from gym_pacman_hitl.game.routes import Arrivals, Routes
from gym_pacman_hitl.game.rules import copy_row, move_ghosts, move_pacman
from gym_pacman_hitl.game.state import LOST, OUTCOME, PACMAN, PLAYING, WON, Floats, Ints, Rows
from gym_pacman_hitl.game.tables import Packed, Rules
from gym_pacman_hitl.game.threads import in_threads
from gym_pacman_hitl.game.trained_ghosts import TrainedGhosts
from gym_pacman_hitl.game.views import Observations

DEPTH = 20  # rounds
_NODES = 120  # for one action


@dataclass(frozen=True, kw_only=True)
class ForesightView(FeatureView):
    """The features, and one more for each model in `foes`: how soon the move leads to death, if
    those ghosts go by their values and Pac-Man runs as well as a short search can."""

    foes: tuple[TrainedGhosts, ...]

    def observe(self, game: Game, states: Rows) -> Observations:
        columns = [super().observe(game, states)]
        for foe in self.foes:
            doom = np.zeros((len(states), ACTIONS))
            tables = game.routes, game.arrivals
            in_threads(partial(_write_doom, game.packed, tables, foe.brain), states, doom, least=8)
            columns.append(doom[..., None])
        return np.concatenate(columns, axis=2)


@allocating_kernel
def _write_doom(
    packed: Packed,
    tables: tuple[Routes, Arrivals],
    brain: tuple[Floats, Floats],
    states: Rows,
    doom: Floats,
) -> None:
    rules, width = packed[0], states.shape[1]
    path, untried = np.empty((DEPTH + 1, width), np.int16), np.zeros(DEPTH + 1, np.int64)
    cells = np.zeros(rules.cells, np.int64)
    options = (
        np.zeros((rules.ghosts, ACTIONS, brain[1].shape[1])),
        np.zeros((rules.ghosts, ACTIONS)),
        np.zeros(rules.ghosts, np.int64),
        (np.empty((2, width), np.int16), cells, cells.copy()),
    )
    for index in range(len(states)):
        legal = rules.exits[states[index, PACMAN]] | 1 << STOP
        for action in range(ACTIONS):
            if legal >> action & 1:
                copy_row(states[index], path[0])
                untried[0] = 1 << action
                rounds = _rounds_survived(rules, tables, brain, path, untried, options)
                doom[index, action] = 0.0 if rounds == DEPTH else 1 - rounds / (2 * DEPTH)


@kernel
def _rounds_survived(
    rules: Rules,
    tables: tuple[Routes, Arrivals],
    brain: tuple[Floats, Floats],
    path: Rows,
    untried: Ints,
    options: Any,
) -> int:
    """Depth first, away from the ghosts first. `untried` has the actions left at each depth."""
    features, values, moves, scratch = options
    depth = deepest = nodes = 0
    while depth >= 0 and nodes < _NODES:
        if untried[depth] == 0:
            depth -= 1
            continue
        state, after = path[depth], path[depth + 1]
        need_ghost_arrivals(rules, tables[1], state)
        action, danger = farthest_action(rules, tables[1], state, untried[depth])
        if danger > DEPTH - depth:
            return DEPTH  # he can just stay there
        untried[depth] ^= 1 << action
        copy_row(state, after)
        move_pacman(rules, after, action)
        if after[OUTCOME] == PLAYING:
            nodes += 1
            write_options(rules, tables, brain, after, features, values, moves, scratch)
            move_ghosts(rules, after, moves)
        if after[OUTCOME] != LOST:
            depth += 1
            if depth == DEPTH or after[OUTCOME] == WON:
                return DEPTH
            deepest, untried[depth] = max(deepest, depth), rules.exits[after[PACMAN]]
    return deepest
