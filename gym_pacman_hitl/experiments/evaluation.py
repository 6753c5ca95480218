"""Test runs: the columns of Bergau 2019, tables 5.3 and 5.4, with intervals."""

from dataclasses import dataclass
from typing import Any

from gym_pacman_hitl.agents.runs import play_games
from gym_pacman_hitl.agents.shielded import as_played, describe_policy
from gym_pacman_hitl.envs.setting import Setting, setting_of
from gym_pacman_hitl.envs.wrappers import Env
from gym_pacman_hitl.game.chance import Seed
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.state import CUT_OFF, LOST, WON
from gym_pacman_hitl.results import CONFIDENCE, Interval, Result, mean_interval, share_interval


@dataclass(frozen=True)
class Evaluation(Result):
    """Rates have Clopper-Pearson intervals and the score Student's. The counts are totals."""

    games: int
    round_limit: int
    confidence: float
    win_rate: float
    win_rate_interval: Interval
    death_rate: float
    death_rate_interval: Interval
    cut_off_rate: float
    cut_off_rate_interval: Interval
    mean_score: float
    mean_score_interval: Interval
    score_deviation: float
    steps: int
    random_choices: int
    random_ghost_choices: int
    interventions: int  # steps in which a shield stepped in

    def __str__(self) -> str:
        (low, high), (least, most) = self.win_rate_interval, self.mean_score_interval
        return (
            f"won {self.win_rate:.1%} [{low:.1%}, {high:.1%}] of {self.games:,} games,"
            f" mean score {self.mean_score:.1f} [{least:.1f}, {most:.1f}]"
        )


def evaluate(
    policy: Any, env: Env | Game | Setting, games: int = 1000, seed: Seed = 0
) -> Evaluation:
    """Play games as the env would, its shield and round limit included.

    >>> from gym_pacman_hitl.agents import RandomAgent
    >>> evaluate(RandomAgent(), Game("small"), games=100).win_rate
    0.0
    """
    setting = setting_of(env)
    played = as_played(policy, setting)
    runs = play_games(played, setting.game, games, setting.round_limit, seed)
    games = len(runs.outcomes)
    won, lost, cut_off = map(runs.count, (WON, LOST, CUT_OFF))
    return Evaluation(
        setting.game.describe() | describe_policy(played),
        games,
        setting.round_limit,
        CONFIDENCE,
        won / games,
        share_interval(won, games),
        lost / games,
        share_interval(lost, games),
        cut_off / games,
        share_interval(cut_off, games),
        float(runs.scores.mean()),
        mean_interval(runs.scores),
        float(runs.scores.std()),
        int(runs.rounds.sum()),
        runs.random_choices,
        runs.random_ghost_choices,
        runs.interventions,
    )
