"""Tables that show the same in a terminal and in a report, and how their figures are written."""

import csv
import io
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gym_pacman_hitl.files import write_text
from gym_pacman_hitl.results import Interval

ABSENT = "-"


@dataclass(frozen=True)
class Table:
    title: str
    rows: Sequence[Mapping[str, str]]  # each from heading to cell
    note: str = ""

    @property
    def headings(self) -> list[str]:
        """Those of the columns that hold anything."""
        every = dict.fromkeys(heading for row in self.rows for heading in row)
        return [key for key in every if any(row.get(key, ABSENT) != ABSENT for row in self.rows)]

    @property
    def cells(self) -> list[list[str]]:
        headings = self.headings
        return [[row.get(heading, ABSENT) for heading in headings] for row in self.rows]

    def __str__(self) -> str:
        """Never wrapped or cut to a terminal's width, which could cost a figure its digits."""
        grid = [self.headings, *self.cells]
        widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
        grid.insert(1, ["-" * width for width in widths])
        lines = (
            "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])
            for row in grid
            if row
        )
        return "\n".join(filter(None, [self.title, *lines, self.note])) + "\n"


def percent(value: float | None, interval: Interval | None = None) -> str:
    """Only none is 0% and only all is 100%. The interval is rounded outwards."""
    if value is None:
        return ABSENT
    text = f"{value:.1%}"
    if 0 < value < 0.0005 or 0.9995 <= value < 1:
        text = "<0.1%" if value < 0.5 else ">99.9%"
    return text + _span(interval and Interval(100 * interval.low, 100 * interval.high), 1)


def number(value: float | None, interval: Interval | None = None, digits: int = 1) -> str:
    return ABSENT if value is None else f"{value:,.{digits}f}{_span(interval, digits)}"


def count(value: float | None) -> str:
    return number(value, digits=0)


def _span(interval: Interval | None, digits: int) -> str:
    if interval is None:
        return ""
    if not all(map(math.isfinite, interval)):
        return " [unknown]"
    scale = 10**digits
    low = math.floor(round(interval.low * scale, 4)) / scale
    high = math.ceil(round(interval.high * scale, 4)) / scale
    return f" [{low:,.{digits}f}, {high:,.{digits}f}]"


def write_csv(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    """A key that ends in `_interval` becomes two columns."""
    flat = [dict(pair for item in row.items() for pair in _columns(*item)) for row in rows]
    text = io.StringIO()
    writer = csv.DictWriter(text, dict.fromkeys(key for row in flat for key in row))
    writer.writeheader()
    writer.writerows(flat)
    # Without the mark, a spreadsheet would garble names that are not ASCII.
    write_text(path, ("" if text.getvalue().isascii() else "\ufeff") + text.getvalue())


def _columns(key: str, value: Any) -> list[tuple[str, Any]]:
    if key.endswith("_interval"):
        names = (key.replace("interval", end) for end in ("low", "high"))
        return list(zip(names, value or (None, None), strict=True))
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return [(key, f"'{value}" if is_formula else value)]
