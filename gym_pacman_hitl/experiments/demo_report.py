"""The demo's report."""

import contextlib
import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gym_pacman_hitl.agents.simulated import SIMULATED_PLAYERS
from gym_pacman_hitl.errors import TooLargeError
from gym_pacman_hitl.experiments import comparison_report, plots
from gym_pacman_hitl.experiments.demo import Demo
from gym_pacman_hitl.experiments.report import Block, write_report
from gym_pacman_hitl.experiments.strategy_report import own_win_rate, shrinkage
from gym_pacman_hitl.experiments.tables import Table, count, percent
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.state import OUTCOME, PLAYING
from gym_pacman_hitl.game.views import RelativeView
from gym_pacman_hitl.recordings.recording import Recording
from gym_pacman_hitl.verification.tree import Tree
from gym_pacman_hitl.verification.verifier import Verifier, is_small

_THESIS_TABLES = {"small": "5.3", "large": "5.4"}
_MOST_PICTURES = 12


def save_demo(demo: Demo, folder: Path) -> Path:
    comparison_report.save_results(demo.comparison, folder)
    sections = {"Players": _players(demo), "State space": _state_space(demo)}
    results = comparison_report.by_game(demo.comparison)
    for game, trees, (heading, rows) in zip(demo.games, demo.trees, results, strict=False):
        name, intro = game.layout.name, [*demo.omissions] if is_small(game) else []
        if name in _THESIS_TABLES:
            intro.append(
                f"The test runs correspond to the thesis's table {_THESIS_TABLES[name]}, which has"
                " 100 games a row. Its agents leave out the moves that ended in death, so they can"
                " do better than the player. A random choice is a move in a situation that the"
                " strategy has not seen."
            )
        own = "; ".join(
            f"{who} {percent(*own_win_rate(it))}" for who, it in demo.strategies.items()
        )
        intro.append(
            "Pooled is decisive, and plays what the player meant. Only faithful pooled describes"
            f" the player. Their own win rates, on the layouts that they played: {own}."
        )
        sections[heading] = [
            [plots.maze_picture(name, game.layout)],
            *intro,
            *comparison_report.game_tables(demo.comparison, rows),
            *comparison_report.learning_curves(rows),
            *_trees(name, trees),
        ]
    return write_report(folder / "report.html", "From recorded games to verified agents", sections)


def players_table(demo: Demo) -> Table:
    rows = [
        {
            "Player": name,
            "Games": count(strategy.games),
            "Observations": count(strategy.observations),
            "Own win rate": percent(*own_win_rate(strategy)),
        }
        for name, strategy in demo.strategies.items()
    ]
    return Table("Players", rows, "Win rates are over finished games, with 95% intervals.")


def _players(demo: Demo) -> list[Block]:
    layouts = {game.layout: None for own in demo.recordings.values() for game in own}
    played = [
        {"Player": name}
        | {layout: f"{own.wins} of {own.games}" for layout, own in sorted(strategy.results.items())}
        for name, strategy in demo.strategies.items()
    ]
    text = "Each player's recorded games become one strategy, and each strategy several agents."
    if any(strategy.simulated for strategy in demo.strategies.values()):
        text += " Simulated players are scripts: their figures say nothing about people."
    mazes = [plots.maze_picture(own.name, own) for own in list(layouts)[:_MOST_PICTURES]]
    return [text, players_table(demo), Table("Games won, by layout", played), mazes]


def _state_space(demo: Demo) -> list[Block]:
    rows = [
        {"Distinct states in": f"the games of {name}"}
        | shrinkage(_moved_from(demo.recordings[name]), strategy.states)
        for name, strategy in demo.strategies.items()
    ]
    for game in filter(is_small, demo.games):
        with contextlib.suppress(TooLargeError):
            rows.append({"Distinct states in": f"all games on {game.layout.name}"} | _whole(game))
    text = (
        "A relative state keeps only the field piece and the distances along each exit, so it"
        " carries over to other mazes. Labels then merge similar distances, and Ghost and Food"
        " look at just two exits."
    )
    return [text, Table("How far each step shrinks it", rows, "Stops are left out.")]


def _moved_from(recordings: Sequence[Recording]) -> int:
    moves = (move for game in recordings for move in itertools.pairwise(game.states))
    return len({state for state, after in moves if state.pacman != after.pacman})


def _whole(game: Game) -> dict[str, str]:
    states = Verifier(game).model(SIMULATED_PLAYERS["novice"]).states  # he may take any exit
    live = np.ascontiguousarray(states[states[:, OUTCOME] == PLAYING])
    return shrinkage(len(live), RelativeView().observe(game, live))


def _trees(layout: str, trees: dict[str, Tree]) -> list[Block]:
    caption = (
        f"Policy trees on {layout}. The thesis's measures count nodes and are not probabilities"
        " of anything, so compare agents by the true ones."
    )
    if estimated := [row.step for tree in trees.values() for row in tree if not row.exact]:
        caption += f" From step {min(estimated)} on, some are estimates, with 95% bands."
    return [plots.picture(caption, plots.tree_figure(trees))]
