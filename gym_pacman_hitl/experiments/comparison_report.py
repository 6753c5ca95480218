"""A comparison as tables, learning curves and files."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gym_pacman_hitl.experiments.comparison import Comparison
from gym_pacman_hitl.experiments.report import Block, Picture, write_json, write_report
from gym_pacman_hitl.experiments.standings import Standing
from gym_pacman_hitl.experiments.tables import ABSENT, Table, count, number, percent, write_csv
from gym_pacman_hitl.experiments.trials import Curve
from gym_pacman_hitl.results import mean_interval, plain

_CURVES = {"win_rates": "Win rate", "scores": "Mean score", "deaths": "Deaths so far"}


def save_comparison(comparison: Comparison, folder: Path) -> Path:
    save_results(comparison, folder)
    sections = {
        game: [*game_tables(comparison, rows), *learning_curves(rows)]
        for game, rows in by_game(comparison)
    }
    return write_report(folder / "report.html", "Pac-Man agents compared", sections)


def save_results(comparison: Comparison, folder: Path) -> None:
    write_json(folder, comparison)
    rows = [plain(row) | {"shield": row.shield is not None} for row in comparison.rows]
    write_csv(folder / "results.csv", [{k: v for k, v in r.items() if k != "curves"} for r in rows])


def by_game(comparison: Comparison) -> Iterator[tuple[str, list[Standing]]]:
    for (layout, ghosts), rows in itertools.groupby(
        comparison.rows, lambda r: (r.layout, r.ghosts)
    ):
        yield f"{layout}, {ghosts} ghosts", list(rows)


def comparison_tables(comparison: Comparison) -> list[Table]:
    return [table for _, rows in by_game(comparison) for table in game_tables(comparison, rows)]


def game_tables(comparison: Comparison, rows: list[Standing]) -> list[Table]:
    tables = [
        runs_table(rows, comparison.context["round_limit"]),
        exact_table(comparison, rows),
        training_table(rows),
    ]
    return [table for table in tables if table.rows]


def runs_table(rows: list[Standing], round_limit: int) -> Table:
    note = f"Sampled, with 95% intervals and a limit of {round_limit:,} rounds. Counts are totals."
    if any(row.seeds for row in rows):
        note += " A learner's intervals are over its training seeds."
    assumed = {row.shield["ghosts"] for row in rows if row.shield} - {None}
    note += "".join(f" The shield assumes {name} ghosts." for name in sorted(assumed))
    cells = [
        {
            "Agent": row.agent,
            "Plays": row.selection,
            "Games": count(row.games),
            "Win rate": percent(row.win_rate, row.win_rate_interval),
            "Mean score": number(row.mean_score, row.mean_score_interval),
            "Steps": count(row.steps),
            "Random choices": count(row.random_choices),
            "Random ghost choices": count(row.random_ghost_choices),
            "Cut off": percent(row.cut_off / row.games),
            "Shield stepped in": count(row.interventions) if row.shield else ABSENT,
        }
        for row in rows
    ]
    return Table(f"Test runs on {rows[0].layout} against {rows[0].ghosts} ghosts", cells, note)


def exact_table(comparison: Comparison, rows: list[Standing]) -> Table:
    note = f"Solved by Storm, within {comparison.context['round_limit']:,} rounds."
    for optimum in comparison.optima:
        if (optimum.context["layout"], optimum.context["ghosts"]) == (
            rows[0].layout,
            rows[0].ghosts,
        ):
            note += f" Over all policies: {optimum}."
    if any(row.seeds for row in rows):
        note += " A learner's row is the mean of its seeds' exact values, with a 95% interval."

    def shown(row: Standing, figure: str, digits: int) -> str:
        spread = getattr(row, f"{figure}_interval") if row.seeds else None
        return number(getattr(row, figure), spread, 4 if row.seeds and digits > 4 else digits)

    cells = [
        {
            "Agent": row.agent,
            "Win": shown(row, "exact_win", 7),
            "Death": shown(row, "exact_death", 7),
            "Score": shown(row, "exact_score", 2),
            "Gap to the optimum": shown(row, "gap", 7),
        }
        for row in rows
        if row.exact_win is not None
    ]
    return Table(f"Exact values on {rows[0].layout}", cells, note)


def training_table(rows: list[Standing]) -> Table:
    cells = [
        {
            "Learner": row.agent,
            "Seeds": count(row.seeds),
            "Episodes": count(row.training_episodes),
            "Deaths": number(row.training_deaths, row.training_deaths_interval, 0),
        }
        for row in _learners(rows)
    ]
    return Table(f"Training on {rows[0].layout}", cells, "Means over seeds, with 95% intervals.")


def learning_curves(rows: list[Standing]) -> list[Block]:
    """Learners share a figure where they trained for about as long."""
    groups: dict[int, dict[str, list[Curve]]] = {}
    for row in _learners(rows):
        if all(curve.episodes for curve in row.curves):
            size = round(np.log10(row.training_episodes or 1))
            groups.setdefault(size, {})[row.agent] = row.curves
    return [curves_picture(group) for group in groups.values()]


def curves_picture(learners: Mapping[str, Sequence[Curve]]) -> Picture:
    from gym_pacman_hitl.experiments import plots

    def line(curves: Sequence[Curve], column: str) -> Any:
        grid = min((curve.episodes for curve in curves), key=lambda ends: ends[-1])
        values = np.array([np.interp(grid, own.episodes, getattr(own, column)) for own in curves])
        low, high = {"win_rates": (0, 1), "deaths": (0, np.inf)}.get(column, (-np.inf, np.inf))
        band = np.clip([mean_interval(point) for point in values.T], low, high)
        return plots.Line(grid, values.mean(axis=0), band if len(curves) > 1 else None)

    panels = {
        title: {name: line(curves, column) for name, curves in learners.items()}
        for column, title in _CURVES.items()
    }
    caption = "During training, exploration included: means over seeds, with 95% intervals."
    return plots.picture(caption, plots.line_panels(panels, "episodes"))


def _learners(rows: list[Standing]) -> list[Standing]:
    """One row for each training, though a shielded learner is tested twice."""
    pairs = zip([None, *rows], rows, strict=False)
    return [row for last, row in pairs if row.seeds and not (last and last.curves == row.curves)]
