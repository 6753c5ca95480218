"""Scripted players of differing skill, who stand in where no person has played."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from gym_pacman_hitl.agents.human import UNIFORM_ON_EXITS
from gym_pacman_hitl.agents.policy import Agent, Decision
from gym_pacman_hitl.game.actions import ACTIONS, DIRECTIONS
from gym_pacman_hitl.game.relative import FOOD, GHOSTS, IS_EXIT, REVERSE, WAY
from gym_pacman_hitl.game.routes import NO_ROUTE
from gym_pacman_hitl.game.state import Bools
from gym_pacman_hitl.game.views import Observations, RelativeView

_OUT_OF_REACH = 60


@dataclass(eq=False)
class SimulatedPlayer(Agent):
    """Weighs each exit by its food and its ghosts, draws by softmax, and sometimes slips."""

    skill: str
    appetite: float  # per doubling of the distance to food
    fear: float  # of a ghost one cell away; it fades with distance
    sight: float  # the distance over which fear fades
    habit: float  # against turning back
    slips: float  # the share of moves that are made at random

    view = RelativeView()

    @property
    def name(self) -> str:
        return f"simulated {self.skill}"

    def choose(self, observations: Observations, masks: Bools) -> Decision:
        distances = np.where(observations == NO_ROUTE, _OUT_OF_REACH, observations)
        food, ghosts = (distances[:, first : first + DIRECTIONS] for first in (FOOD, GHOSTS))
        appeal = np.zeros((len(observations), ACTIONS))
        appeal[:, :DIRECTIONS] = -self.appetite * np.log2(food, dtype=np.float64)
        appeal[:, :DIRECTIONS] -= self.fear * np.exp((1 - ghosts) / self.sight)
        appeal[:, REVERSE] -= self.habit
        ways = observations[:, WAY]
        odds = special.softmax(np.where(IS_EXIT[ways], appeal, -np.inf), axis=1)
        return Decision((1 - self.slips) * odds + self.slips * UNIFORM_ON_EXITS[ways])


SIMULATED_PLAYERS = {
    player.skill: player
    for player in (
        SimulatedPlayer("novice", appetite=0.7, fear=5, sight=1.5, habit=2.0, slips=0.15),
        SimulatedPlayer("casual", appetite=1.1, fear=8, sight=1.5, habit=2.0, slips=0.08),
        SimulatedPlayer("regular", appetite=1.6, fear=13, sight=1.5, habit=2.0, slips=0.04),
        SimulatedPlayer("expert", appetite=2.2, fear=22, sight=1.5, habit=2.0, slips=0.01),
    )
}
