"""The experiment of Sarabu et al. 2018: their table 2 and their learning curves."""

import dataclasses
import functools
from dataclasses import dataclass
from pathlib import Path

from gym_pacman_hitl.agents.approximate import ApproximateQ
from gym_pacman_hitl.agents.ghost_learner import PAPER_SETTINGS, GhostLearner
from gym_pacman_hitl.agents.tabular import QLearning
from gym_pacman_hitl.errors import whole_number
from gym_pacman_hitl.experiments.comparison_report import curves_picture
from gym_pacman_hitl.experiments.evaluation import evaluate
from gym_pacman_hitl.experiments.parallel import run_all
from gym_pacman_hitl.experiments.report import Block, write_json, write_report
from gym_pacman_hitl.experiments.standings import Standing, standing
from gym_pacman_hitl.experiments.tables import Table, number, percent
from gym_pacman_hitl.experiments.trials import Curve, Trial
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.results import Result

TABULAR, LEVEL_1, THEIR_GHOSTS, OUR_GHOSTS = (
    "Q-learning",
    "Approximate Q",
    "Approximate Q against the paper's level-2 ghosts",
    "Approximate Q against our level-2 ghosts",
)
# Table 2 of the paper, on its own mazes: Pac-Man's win rate, mean score and standard deviation.
PUBLISHED = {
    (TABULAR, "small"): "75%, 343, 286",
    (TABULAR, "medium"): "1%, -532, 129",
    (LEVEL_1, "medium"): "85%, 433, 379",
    (LEVEL_1, "large"): "94%, 546, 266",
    (THEIR_GHOSTS, "medium"): "88%, 277, 43",
    (THEIR_GHOSTS, "large"): "53%, 126, 53",
}
_EPISODES_ON_MEDIUM = 50_000  # the table grows by some fifty states with each


@dataclass(frozen=True)
class Replication(Result):
    rows: list[Standing]

    def table(self) -> Table:
        rows = [
            {
                "Pac-Man": row.agent,
                "Layout": row.layout,
                "Win rate": percent(row.win_rate, row.win_rate_interval),
                "Mean score": number(row.mean_score, row.mean_score_interval),
                "Deviation": number(row.score_deviation, digits=0),
                "The paper": PUBLISHED.get((row.agent, row.layout), "-"),
            }
            for row in self.rows
        ]
        note = (
            f"95% intervals over {self.context['seeds']} training seeds. Approximate Q and the"
            " ghosts are trained on medium. The paper's mazes are not ours."
        )
        return Table("Table 2 of Sarabu et al.", rows, note)

    def save(self, folder: Path) -> Path:
        write_json(folder, self)
        curves = {(row.agent, row.layout): row.curves for row in self.rows}
        figures = [
            {"Q-learning on small": curves[TABULAR, "small"]},
            {"Q-learning on medium": curves[TABULAR, "medium"]},
            {"Approximate Q on medium": curves[LEVEL_1, "medium"]},
            {
                "The paper's ghosts": curves[THEIR_GHOSTS, "medium"],
                "Ours": curves[OUR_GHOSTS, "medium"],
            },
        ]
        note = "In the last figure the score is the ghosts', and wins and deaths are Pac-Man's."
        sections: dict[str, list[Block]] = {
            "Test games": [self.table()],
            "Learning curves": [*map(curves_picture, figures), note],
        }
        return write_report(folder / "report.html", "Sarabu et al. 2018, reproduced", sections)


def replicate(
    seeds: int = 5, games: int = 300, seed: int = 0, effort: float = 1.0, workers: int | None = 1
) -> Replication:
    """`effort` scales the training."""
    seeds = whole_number("seeds", seeds, 1)
    jobs = [functools.partial(_run, own, games, effort) for own in range(seed, seed + seeds)]
    runs = run_all("Training", jobs, workers)
    rows = [standing(key[0], [run[key] for run in runs], None) for key in runs[0]]
    return Replication({"rewards": "level-k", "seeds": seeds, "seed": seed}, rows)


def _run(seed: int, games: int, effort: float) -> dict[tuple[str, str], Trial]:
    small, medium, large = (
        Game(name, "random", 2, "level-k") for name in ("small", "medium", "large")
    )
    trials = {}
    for game, episodes in ((small, QLearning.default_episodes), (medium, _EPISODES_ON_MEDIUM)):
        table = QLearning(game, seed=seed).learn(max(round(effort * episodes), 1))
        trial = Trial(evaluate(table, game, games, seed), None, Curve.of(table.history))
        trials[TABULAR, game.layout.name] = trial
    episodes = max(round(effort * ApproximateQ.default_episodes), 1)
    pacman = ApproximateQ(medium, seed=seed).learn(episodes)
    opponents = {LEVEL_1: (medium.ghosts, pacman.history)}
    for name, settings in ((THEIR_GHOSTS, PAPER_SETTINGS), (OUR_GHOSTS, {})):
        learner = GhostLearner(medium, pacman, seed, **settings).learn(episodes)
        opponents[name] = dataclasses.replace(learner.ghosts, label="level-2"), learner.history
    for name, (ghosts, history) in opponents.items():
        for game in (medium, large):
            runs = evaluate(pacman, game.against(ghosts), games, seed)
            trials[name, game.layout.name] = Trial(runs, None, Curve.of(history))
    return trials
