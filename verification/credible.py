"""How sure a few observations make us: the win probabilities that a strategy's counts support."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from gym_pacman_hitl.agents.policy import Policy
from gym_pacman_hitl.agents.posterior import plausible_agents
from gym_pacman_hitl.agents.runs import play_games
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.state import WON, State
from gym_pacman_hitl.progress import task
from gym_pacman_hitl.results import Interval, Result


@dataclass(frozen=True)
class CredibleRange(Result):
    """Each drawn agent's win probability is sampled, which widens the range a little."""

    horizon: int
    draws: int
    games: int  # for each draw
    credibility: float
    win: Interval
    median: float

    def __str__(self) -> str:
        return (
            f"{100 * self.credibility:g}% credible range of the win probability, fatal moves"
            f" included: [{self.win.low:.3f}, {self.win.high:.3f}], median {self.median:.3f}"
            f" (within {self.horizon:,} rounds, {self.draws} draws of {self.games:,} games)"
        )


def credible_range(
    context: dict[str, Any],
    policy: Policy,
    game: Game,
    start: State,
    horizon: int,
    draws: int,
    games: int,
    credibility: float,
    rng: np.random.Generator,
) -> CredibleRange:
    rates = []
    with task("Drawing plausible agents", draws) as advance:
        for agent in itertools.islice(plausible_agents(policy, rng), draws):
            rates.append(play_games(agent, game, games, horizon, rng, start).count(WON) / games)
            advance(1)
    tail = (1 - credibility) / 2
    low, median, high = np.quantile(rates, [tail, 0.5, 1 - tail], method="weibull").tolist()
    return CredibleRange(context, horizon, draws, games, credibility, Interval(low, high), median)
