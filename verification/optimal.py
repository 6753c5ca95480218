"""The best that any policy can do, and a policy that does it."""

from dataclasses import dataclass

import numpy as np

from gym_pacman_hitl.agents.policy import Decision, StateAgent, check_same_maze
from gym_pacman_hitl.errors import PacmanError
from gym_pacman_hitl.game.actions import ACTIONS
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.index import MISSING
from gym_pacman_hitl.game.state import Bools, Floats, Ints, Rows
from gym_pacman_hitl.results import Interval, Result, clipped
from gym_pacman_hitl.verification.exploration import STATE_BUDGET, Model, explore_mdp
from gym_pacman_hitl.verification.solving import outcome_labels
from gym_pacman_hitl.verification.storm import PRECISION, StormModel, stormpy


@dataclass(frozen=True)
class Optimum(Result):
    """Each bound is reached by some policy, but not always both by the same one."""

    horizon: int | None
    win: Interval  # the highest probability of winning
    death: Interval  # the least probability of dying
    states: int

    def gap(self, win: Interval) -> Interval:
        """How far a win probability, at the same horizon, falls short of the best."""
        return clipped(Interval(self.win.low - win.high, self.win.high - win.low))

    def __str__(self) -> str:
        return f"best win probability {self.win}, least death probability {self.death}"


class OptimalAgent(StateAgent):
    """Storm's policy with the highest probability of winning and, of those, the fewest rounds."""

    name = "optimal"
    selection = "argmax"

    def __init__(self, game: Game, budget: int = STATE_BUDGET) -> None:
        super().__init__(game)
        stormpy()
        mdp = explore_mdp(game, None, game.initial_state(), None, budget)
        self.uses_heading = not game.has_built_in_ghosts
        self._index, self._actions = mdp.index, best_actions(mdp)

    def decide(
        self, game: Game, states: Rows, allowed: Bools | None = None, hunger: Ints | None = None
    ) -> Decision:
        check_same_maze("this optimal policy", self.game, game)
        keys = states.copy()
        if not self.uses_heading:
            game.forget_headings(keys)
        numbers = self._index.find(keys)
        if (numbers == MISSING).any():
            raise PacmanError("the optimal policy covers only states that its own game can reach")
        return Decision(np.eye(ACTIONS).take(self._actions[numbers], axis=0))


def best_actions(mdp: Model) -> Ints:
    """An action for each state.

    A choice that keeps the best win probability can still loop for ever. Among such choices, the
    quickest way to the game's end cannot, and so it really wins that often.
    """
    assert mdp.first_choices is not None and mdp.actions is not None
    labels, owners = outcome_labels(mdp.states), mdp.owners
    win = StormModel(mdp.matrix, labels, None, mdp.first_choices).everywhere('Pmax=? [F "win"]')
    losses = mdp.matrix @ (1 - win)
    least = np.minimum.reduceat(losses, mdp.first_choices)[owners]
    kept = np.flatnonzero(losses <= least + np.where(least > 0, 4 * PRECISION, 0))
    matrix, firsts = mdp.matrix[kept], np.searchsorted(owners[kept], np.arange(len(win)))

    def rounds_until(goal: Bools) -> Floats:
        model = StormModel(matrix, {"goal": goal}, {"rounds": np.ones(len(kept))}, firsts)
        return model.everywhere('Rmin=? [F "goal"]')

    rounds = rounds_until(labels["over"])
    if np.isinf(rounds).any():  # a game that can be neither won nor ended is as good as over
        rounds = rounds_until(labels["over"] | (np.isinf(rounds) & (win == 0)))
    ahead = matrix @ rounds
    quickest = np.flatnonzero(ahead == np.minimum.reduceat(ahead, firsts)[owners[kept]])
    return np.asarray(mdp.actions[kept[quickest[np.searchsorted(quickest, firsts)]]])
