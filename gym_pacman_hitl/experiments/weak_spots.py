"""Where an imitator's deaths come from, and which of those situations lack data."""

from dataclasses import dataclass, field

import numpy as np

from gym_pacman_hitl.agents.human import CountingAgent, SafeAgent
from gym_pacman_hitl.agents.pooled import PooledAgent
from gym_pacman_hitl.agents.runs import record_games
from gym_pacman_hitl.game.chance import Seed, generator
from gym_pacman_hitl.game.index import RowIndex
from gym_pacman_hitl.game.relative import describe_relative
from gym_pacman_hitl.game.search import HIGH
from gym_pacman_hitl.game.shield import TOLERANCE, OnlineShield
from gym_pacman_hitl.game.state import State

_GAMES = 100


@dataclass(frozen=True)
class WeakSpot:
    """Relative states that the agent treats as one."""

    situation: str  # one of them
    blame: float  # the risk that the agent takes there beyond the least, summed over a mean game
    observations: int
    starts: list[State] = field(repr=False)  # from the agent's own games, leading there


def weak_spots(
    agent: CountingAgent | PooledAgent,
    shield: OnlineShield,
    count: int,
    lead: int = 0,
    seed: Seed = None,
) -> list[WeakSpot]:
    """The `count` spots with the most blame for each observation, worst first. Each has a few
    states to start from, `lead` rounds before it came up."""
    game, strategy, rng = shield.game, agent.strategy, generator(seed)
    played = record_games(agent, game, _GAMES, rng)
    states = np.concatenate([own.rows[:-1] for own in played])
    rounds = np.concatenate([np.arange(own.rounds) for own in played])
    risks = shield.bounds(states)[:, HIGH]
    excess = (agent.decide(game, states).odds * risks).sum(axis=1) - risks.min(axis=1)
    # A game from the layout's own start would pass for a whole one, so no drill begins there.
    blamed = np.flatnonzero((excess > TOLERANCE) & (rounds > 0))

    grouping = agent if isinstance(agent, CountingAgent) else SafeAgent(strategy)
    seen = agent.view.observe(game, states[blamed])
    keys = grouping.keys_of(seen)
    index = RowIndex(keys.shape[1])
    spots = index.add(keys)
    blame = np.bincount(spots, excess[blamed], len(index))
    known = index.find(grouping.keys_of(strategy.states)) + 1  # 0 where there is no blame
    data = np.bincount(known, (strategy.counts + strategy.fatal).sum(axis=1), len(index) + 1)[1:]

    def described(spot: int) -> WeakSpot:
        own = np.flatnonzero(spots == spot)
        picks = rng.choice(own, count, p=excess[blamed[own]] / blame[spot])
        starts = blamed[picks] - np.minimum(lead, rounds[blamed[picks]] - 1)
        details = describe_relative(seen[picks[0]]), float(blame[spot] / _GAMES), int(data[spot])
        return WeakSpot(*details, [game.state(row) for row in states[starts]])

    return [described(spot) for spot in np.argsort(-blame / (1 + data), kind="stable")[:count]]
