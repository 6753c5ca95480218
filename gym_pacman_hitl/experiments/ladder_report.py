"""Cross-play as tables, a heat map and a report."""

from pathlib import Path

from gym_pacman_hitl.experiments.cross_play import OBSERVED_ROUNDS, CrossPlay
from gym_pacman_hitl.experiments.report import Block, write_json, write_report
from gym_pacman_hitl.experiments.tables import Table, count, number, percent

_SIDES = {"pacman": "Pac-Man", "ghosts": "Ghosts"}


def save_cross_play(result: CrossPlay, folder: Path) -> Path:
    from gym_pacman_hitl.experiments import plots

    wins = result.pacman_win_rate
    heat = plots.heat_map(
        [list(row.values()) for row in wins.values()],
        [[_cell(result, k, j).replace(" ", "\n", 1) for j in row] for k, row in wins.items()],
        xticklabels=list(wins[0]),
        yticklabels=list(wins),
        xlabel="the ghosts' level",
        ylabel="Pac-Man's level",
    )
    _, deaths, *answers = tables(result)
    sections: dict[str, list[Block]] = {
        "Cross-play": [plots.picture(_note(result), heat), deaths],
        "Answers": [*answers],
    }
    write_json(folder, result)
    kind = "Cognitive hierarchy" if result.context["hierarchy"] else "Level-k"
    return write_report(folder / "report.html", f"{kind} on {result.context['layout']}", sections)


def tables(result: CrossPlay) -> list[Table]:
    makers = _gains, _best_responses, _dominance, _observer, _calibration, _adaptive
    every = [_grid(result, "win"), _grid(result, "death"), *(make(result) for make in makers)]
    return [table for table in every if table.rows]


def _note(result: CrossPlay) -> str:
    return f"Pac-Man's rates over {result.context['games']:,} games a pair, with 95% intervals."


def _cell(result: CrossPlay, pacman: int, ghosts: int, figure: str = "win") -> str:
    rates, intervals = (getattr(result, f"pacman_{figure}_rate{end}") for end in ("", "_interval"))
    return percent(rates[pacman][ghosts], intervals[pacman][ghosts])


def _grid(result: CrossPlay, figure: str) -> Table:
    rows = [
        {"Pac-Man": f"level {k}"} | {f"Ghosts {j}": _cell(result, k, j, figure) for j in row}
        for k, row in result.pacman_win_rate.items()
    ]
    return Table(f"Pac-Man's {figure} rate", rows, _note(result))


def _name(level: int) -> str:
    return f"{level} ({'Pac-Man' if level % 2 else 'ghosts'})"


def _gains(result: CrossPlay) -> Table:
    rows = [
        {
            "Level": _name(gain.level),
            "With this level": percent(gain.win_rate, gain.win_rate_interval),
            "With its predecessor": percent(gain.predecessor, gain.predecessor_interval),
            "Verdict": "better" if gain.improved else "converged",
        }
        for gain in result.gains
    ]
    note = (
        "Pac-Man's win rate against the level below, which ghosts want low. Converged: training"
        " found nothing better beyond the intervals."
    )
    return Table("Does each level improve on its predecessor?", rows, note)


def _best_responses(result: CrossPlay) -> Table:
    rows = [
        {
            "Pac-Man": f"level {own.level}",
            "Its win probability": number(own.win, digits=7),
            "Storm's best response": number(own.best, digits=7),
        }
        for own in result.best_responses
    ]
    note = "Exact, against what the level was trained to answer, within the round limit."
    if result.context["hierarchy"]:
        note += " Against a mix, Storm's policy is told the level, so its value is an upper bound."
    return Table("How near is each to the best response?", rows, note)


def _dominance(result: CrossPlay) -> Table:
    """Each level against each lower opponent, beside the lower levels of its own side."""
    wins, rows = result.pacman_win_rate_interval, []
    for level in range(2, result.context["levels"] + 1):
        is_pacman = level % 2 == 1
        own_side, other_side = (wins, wins[0]) if is_pacman else (wins[0], wins)
        for opponent in (other for other in other_side if other < level):
            bounds = {k: wins[k][opponent] if is_pacman else wins[opponent][k] for k in own_side}
            above = [k for k in own_side if k < level and bounds[k].low > bounds[level].high]
            below = [k for k in own_side if k < level and bounds[k].high < bounds[level].low]
            worse, better = (above, below) if is_pacman else (below, above)
            pair = (level, opponent) if is_pacman else (opponent, level)
            rows.append(
                {
                    "Level": _name(level),
                    "Opponent": f"level {opponent}",
                    "Pac-Man wins": _cell(result, *pair),
                    "Does better than": ", ".join(map(str, better)) or "none",
                    "Over-thinks, and trails": ", ".join(map(str, worse)) or "none",
                }
            )
    note = (
        "The last two columns list lower levels of the same side, where intervals do not overlap."
    )
    return Table("Is a level better against all lower ones?", rows, note)


def _observer(result: CrossPlay) -> Table:
    rows = [
        {
            "Watched": _SIDES[watch.side],
            "Games": count(watch.games),
            "In which the levels differ": count(watch.distinct_games),
            "Named rightly in those": percent(watch.accuracy, watch.accuracy_interval),
        }
        for watch in result.watches
    ]
    return Table(f"Can the level be told from {OBSERVED_ROUNDS} rounds?", rows)


def _calibration(result: CrossPlay) -> Table:
    rows = [
        {
            "Watched": _SIDES[watch.side],
            "Games": count(band.games),
            "Its confidence": percent(band.confidence),
            "It was right": percent(band.accuracy, band.accuracy_interval),
        }
        for watch in result.watches
        for band in watch.calibration
    ]
    return Table("Is the observer calibrated?", rows, "Each game is judged at a random round.")


def _adaptive(result: CrossPlay) -> Table:
    rows = [
        {
            "Who adapts": "Pac-Man" if watch.side == "ghosts" else "Ghosts",
            "Adaptive": percent(watch.adaptive_win_rate, watch.adaptive_win_rate_interval),
            "Best fixed level": str(watch.best_fixed_level),
            "Fixed": percent(watch.fixed_win_rate, watch.fixed_win_rate_interval),
        }
        for watch in result.watches
    ]
    return Table("Does adapting pay?", rows, "Pac-Man's win rate; the opponent's level is unknown.")
