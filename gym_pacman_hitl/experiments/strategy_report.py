"""What a strategy has learned, as tables and as a picture."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from gym_pacman_hitl.agents.human import FoodAgent, GhostAgent, GreedyAgent
from gym_pacman_hitl.agents.strategy import Strategy, Tally
from gym_pacman_hitl.experiments.imitation import CurvePoint, Likeness
from gym_pacman_hitl.experiments.tables import Table, count, number, percent
from gym_pacman_hitl.game.actions import DIRECTIONS
from gym_pacman_hitl.game.index import distinct_rows
from gym_pacman_hitl.game.relative import (
    EXIT_NAMES,
    FOOD,
    GHOSTS,
    LABELS,
    WAY,
    WAY_EXITS,
    WAYS,
    labelled,
)
from gym_pacman_hitl.game.state import Ints, Row, Rows
from gym_pacman_hitl.recordings.coverage import Coverage
from gym_pacman_hitl.results import Interval, share_interval

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STEPS = ((0, 1), (-1, 0), (1, 0), (0, -1))  # x and y of Go, Left, Right and Reverse


def coverage_table(pieces: Mapping[str, Coverage]) -> Table:
    rows = [
        {
            "Field piece": way,
            "Observations": count(piece.observations),
            "Situations": count(piece.situations),
            "Familiar": percent(piece.familiar),
        }
        for way, piece in pieces.items()
    ]
    note = "Familiar: the share of observations whose labelled situation came up more than once."
    return Table("Coverage", rows, note)


def situations_table(strategy: Strategy, most: int) -> Table:
    def labels(situation: Row, first: int) -> str:
        exits = WAY_EXITS[WAYS[situation[WAY]]]
        return ", ".join(f"{EXIT_NAMES[way]} {LABELS[situation[first + way]]}" for way in exits)

    rows = [
        {
            "Field piece": WAYS[situation[WAY]],
            "Food": labels(situation, FOOD),
            "Ghosts": labels(situation, GHOSTS),
            "Moves": count(counts.sum()),
        }
        | {
            EXIT_NAMES[way]: f"{counts[way] / counts.sum():.0%}"
            for way in WAY_EXITS[WAYS[situation[WAY]]]
        }
        for situation, counts in zip(*common_situations(strategy, most), strict=True)
    ]
    return Table("The most common situations", rows)


def likeness_table(rows: Sequence[Likeness]) -> Table:
    cells = [
        {
            "Agent": row.agent,
            "Smoothing": number(row.smoothing),
            "Log-likelihood a move": number(row.log_likelihood, row.log_likelihood_interval, 3),
            "Agreement": percent(row.agreement, row.agreement_interval),
        }
        for row in rows
    ]
    note = f"On {rows[0].moves:,} held-out moves, fatal ones included; 95% intervals over games."
    return Table("How like the player is each agent?", cells, note)


def curve_table(points: Sequence[CurvePoint], layout: str) -> Table:
    rows: dict[int, dict[str, str]] = {}
    for point in points:
        row = rows.setdefault(point.observations, {"Observations": count(point.observations)})
        row[point.agent] = percent(point.win_rate, point.win_rate_interval)
    note = (
        "Intervals are over test games, for these very observations. Once the rates level off, more"
        " games add little. Only faithful pooled describes the player."
    )
    return Table(f"Win rate on {layout} against observations", list(rows.values()), note)


def own_win_rate(strategy: Strategy) -> tuple[float | None, Interval | None]:
    """Over the player's whole, finished games."""
    tally = sum(strategy.results.values(), Tally())
    games = tally.wins + tally.losses
    return (tally.wins / games, share_interval(tally.wins, games)) if games else (None, None)


def common_situations(strategy: Strategy, most: int) -> tuple[Rows, Ints]:
    """Labelled relative states and their counts, most observed first."""
    situations, numbers = distinct_rows(labelled(strategy.states))
    counts = np.zeros((len(situations), DIRECTIONS), np.int64)
    np.add.at(counts, numbers, strategy.counts)
    order = np.argsort(-counts.sum(axis=1), kind="stable")[: min(most, counts.any(axis=1).sum())]
    return situations[order], counts[order]


def shrinkage(game_states: int, relative_states: Rows) -> dict[str, str]:
    """How many states are left after each step from game states to an agent's keys."""
    states, _ = distinct_rows(relative_states)
    ones = np.ones((len(states), DIRECTIONS), np.int64)
    strategy = Strategy(states, ones, 0 * ones)
    return {
        "Game states": count(game_states),
        "Relative states": count(len(states)),
        "With labels (Greedy)": count(len(GreedyAgent(strategy).counts)),
        "Ghost's keys": count(len(GhostAgent(strategy).counts)),
        "Food's keys": count(len(FoodAgent(strategy).counts)),
    }


def strategy_figure(strategy: Strategy, curve: Sequence[CurvePoint] = ()) -> "Figure":
    """Coverage by field piece and any curve, above each piece's most common situations."""
    from matplotlib.figure import Figure

    from gym_pacman_hitl.experiments.plots import styled

    with styled():
        figure = Figure((12, 11))
        grid = figure.add_gridspec(2, height_ratios=(1, 3))
        top, bottom = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
        pieces = strategy.coverage()
        axes = top.add_subplot(1, 1 + bool(curve), 1, title="Coverage", xlabel="observations")
        bars = axes.barh(list(pieces), [piece.observations for piece in pieces.values()])
        axes.bar_label(bars, [f" {piece.familiar:.0%} familiar" for piece in pieces.values()])
        axes.invert_yaxis()
        axes.margins(x=0.25)
        top.suptitle(repr(strategy))
        if curve:
            _draw_curve(top.add_subplot(1, 2, 2), curve)
        bottom.suptitle("The most common situations of each piece, with Pac-Man heading up")
        situations, counts = common_situations(strategy, len(strategy.states))
        shown = [np.flatnonzero(situations[:, WAY] == way)[:2] for way in range(len(WAYS))]
        for place, own in enumerate(np.sort(np.concatenate(shown))[:12], 1):
            _draw_situation(bottom.add_subplot(3, 4, place), situations[own], counts[own])
    return figure


def _draw_curve(axes: Any, curve: Sequence[CurvePoint]) -> None:
    for agent in dict.fromkeys(point.agent for point in curve):
        own = [point for point in curve if point.agent == agent]
        sizes = [point.observations for point in own]
        axes.plot(sizes, [point.win_rate for point in own], ".-", label=agent)
        axes.fill_between(
            sizes, *np.transpose([point.win_rate_interval for point in own]), alpha=0.15
        )
    axes.set(
        title=f"Win rate on {curve[0].layout}", xlabel="observations", xscale="log", ylim=(0, 1.02)
    )
    axes.set_xticks(sizes, map(count, sizes))
    axes.minorticks_off()
    axes.legend(frameon=False)


def _draw_situation(axes: Any, situation: Row, counts: Ints) -> None:
    way = WAYS[situation[WAY]]
    axes.set(xlim=(-2.7, 2.7), ylim=(-2.3, 2.3), title=f"{way}: {counts.sum():,} moves")
    axes.set_axis_off()
    for side in WAY_EXITS[way]:
        (x, y), share = _STEPS[side], counts[side] / counts.sum()
        food, ghost = (LABELS[situation[first + side]] for first in (FOOD, GHOSTS))
        axes.plot([0, 0.8 * x], [0, 0.8 * y], color="#e3e7f3", linewidth=22, zorder=0)
        if share:
            axes.arrow(0, 0, 0.9 * x, 0.9 * y, width=0.02 + 0.16 * share, head_length=0.3,
                       length_includes_head=True, color="#2b55c7")  # fmt: skip
        words = f"{EXIT_NAMES[side]} {share:.0%}\nfood: {food}\nghost: {ghost}"
        axes.text(1.95 * x, 1.65 * y, words, ha="center", va="center", size=7.5)
    axes.plot(0, 0, "o", color="#ffd036", markersize=15)
