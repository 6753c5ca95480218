"""Statistical verification, for chains that are too large to build."""

import numpy as np

from gym_pacman_hitl.agents.policy import Policy
from gym_pacman_hitl.agents.runs import Runs, play_games
from gym_pacman_hitl.agents.shielded import ShieldedPolicy
from gym_pacman_hitl.game.chance import Seed, generator
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.state import CUT_OFF, LOST, WON, State
from gym_pacman_hitl.results import Interval, mean_interval, share_interval
from gym_pacman_hitl.verification.solving import Figures

_PILOT_GAMES = 50
_FEWEST_GAMES, _MOST_GAMES = 1_000, 100_000
_ROUNDS, _SHIELDED_ROUNDS = 10_000_000, 1_000_000


def sample(
    policy: Policy, game: Game, start: State, rounds: int, games: int | None, seed: Seed
) -> Runs:
    """Play `games` games, or by default as many as take a few seconds.

    That number comes from a pilot run which is then thrown away, so it cannot bias an interval.
    """
    rng = generator(seed)
    if games is None:
        length = play_games(policy, game, _PILOT_GAMES, rounds, rng, start).rounds.mean()
        affordable = (_SHIELDED_ROUNDS if isinstance(policy, ShieldedPolicy) else _ROUNDS) / length
        games = int(np.clip(round(affordable, -3), _FEWEST_GAMES, _MOST_GAMES))
    return play_games(policy, game, games, rounds, rng, start)


def estimate(runs: Runs, bounded: bool, confidence: float) -> Figures:
    """Without a horizon, a game that the round limit cut off might still have ended either way."""
    games = len(runs.outcomes)
    open_ended = 0 if bounded else runs.count(CUT_OFF)

    def share(hits: int) -> Interval:
        high = share_interval(hits + open_ended, games, confidence).high
        return Interval(share_interval(hits, games, confidence).low, high)

    score = None if open_ended else mean_interval(runs.scores, confidence)
    return Figures(share(runs.count(WON)), share(runs.count(LOST)), score)
