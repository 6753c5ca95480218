"""Does starting from a player's strategy cut the attempts that RL needs?"""

import functools
import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from gym_pacman_hitl.agents.learner import guide_from
from gym_pacman_hitl.envs.setting import Setting
from gym_pacman_hitl.errors import fraction, whole_number
from gym_pacman_hitl.experiments.evaluation import evaluate
from gym_pacman_hitl.experiments.lookup import learner_class
from gym_pacman_hitl.experiments.parallel import run_all
from gym_pacman_hitl.experiments.tables import Table, number
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.shield import OnlineShield
from gym_pacman_hitl.results import Interval, Result, clipped, mean_interval

STARTS = {
    "cold": (False, False),
    "warm": (True, False),
    "shielded": (False, True),
    "both": (True, True),
}
_GROWTH = 0.2  # of the episodes so far, between two tests
_TEST_GAMES = 500


@dataclass(frozen=True)
class Start:
    """Means over seeds. A seed that never got there counts with all that it played."""

    start: str
    reached: int  # seeds
    episodes: float
    episodes_interval: Interval
    deaths: float
    deaths_interval: Interval


@dataclass(frozen=True)
class WarmStartStudy(Result):
    rows: list[Start]

    def __str__(self) -> str:
        title = "{learner} on {layout}, from {guide}: to a win rate of {target:.0%}"
        rows = [
            {
                "Start": row.start,
                "Seeds that got there": f"{row.reached} of {self.context['seeds']}",
                "Episodes": number(row.episodes, row.episodes_interval, 0),
                "Deaths": number(row.deaths, row.deaths_interval, 1),
            }
            for row in self.rows
        ]
        note = "95% intervals over seeds. Each learner is tested alone: no shield, and no guide."
        return str(Table(title.format(**self.context), rows, note))


def warm_start_study(
    guide: Any,
    game: Game,
    kind: str = "q",
    *,
    target: float = 0.9,
    seeds: int = 20,
    most_episodes: int = 100_000,
    seed: int = 0,
    workers: int | None = 1,
    **settings: Any,
) -> WarmStartStudy:
    """Train until the learner wins `target` of its test games. `guide` may be a strategy."""
    guide, seeds = guide_from(guide), whole_number("seeds", seeds, 1)
    race = functools.partial(_race, kind, game, fraction("target", target), most_episodes)
    jobs = [
        functools.partial(
            race, shielded, settings | {"seed": own, "warm_start": guide if warm else None}
        )
        for (warm, shielded), own in itertools.product(STARTS.values(), range(seed, seed + seeds))
    ]
    results = np.reshape(run_all("Training", jobs, workers), (len(STARTS), seeds, 3))
    rows = [
        Start(name, int(reached.sum()), *_mean(episodes), *_mean(deaths))
        for name, (reached, episodes, deaths) in zip(STARTS, results.swapaxes(1, 2), strict=True)
    ]
    context = {"learner": kind, "guide": guide.name, "target": target, "seeds": seeds}
    return WarmStartStudy(game.describe() | context, rows)


def _race(
    kind: str, game: Game, target: float, most: int, shielded: bool, options: dict[str, Any]
) -> tuple[bool, int, int]:
    setting = Setting(game, shield=OnlineShield(game) if shielded else None)
    learner = learner_class(kind)(setting, **options)
    while True:
        played = len(learner.history)
        reached = evaluate(learner, game, _TEST_GAMES, options["seed"]).win_rate >= target
        if reached or played >= most:
            return reached, played, learner.history.deaths
        learner.learn(min(max(round(_GROWTH * played), 1), most - played))


def _mean(values: Any) -> tuple[float, Interval]:
    return float(values.mean()), clipped(mean_interval(values), high=np.inf)
