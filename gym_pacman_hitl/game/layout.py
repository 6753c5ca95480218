"""Mazes, as text in Berkeley's `.lay` format."""

import dataclasses
import os
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from gym_pacman_hitl.errors import PacmanError, TooLargeError, whole_number
from gym_pacman_hitl.files import PathLike, read_text
from gym_pacman_hitl.game.actions import COLUMN_STEP, DIRECTIONS, ROW_STEP
from gym_pacman_hitl.layouts import BUNDLED

Position = tuple[int, int]  # (row, column) from the top left

MAX_CELLS = 10_000
MAX_GHOSTS = 64
MAX_AREA = 1_000_000  # rows x columns, walls included

_GHOST_SYMBOLS = "G123456789"
_UNKNOWN_SYMBOL = re.compile(r"[^%.oO PpGg1-9]")


@dataclass(frozen=True)
class Layout:
    """A maze and where everything starts. Make one with `Layout.load` or `Layout.parse`."""

    rows: tuple[str, ...]  # of equal length, in the symbols `%.o PG1-9`
    num_ghosts: int  # how many of the drawn ghosts play
    name: str = field(default="layout", compare=False)

    @classmethod
    def load(cls, source: PathLike) -> Self:
        """Read a bundled layout by name, a file, or a maze's own text if it has line ends."""
        if not isinstance(source, str | os.PathLike):
            raise PacmanError(f"a layout is a bundled name, a path or a Layout, not {source!r}")
        if isinstance(source, str) and "\n" in source:
            return cls.parse(source)
        path = BUNDLED.get(source, Path(source)) if isinstance(source, str) else Path(source)
        if not path.is_file():
            raise PacmanError(
                f"unknown layout {str(source)!r}: not a file, and not one of {', '.join(BUNDLED)}"
            )
        if path.stat().st_size > 4 * MAX_AREA:
            raise TooLargeError(f"{source}: a layout holds at most {MAX_AREA:,} squares")
        return dataclasses.replace(cls.parse(read_text(path), str(source)), name=path.stem)

    @classmethod
    def parse(cls, text: str, name: str = "layout") -> Self:
        """Read a maze from its text. Errors name lines and columns as an editor counts them."""
        lines = re.split(r"\r\n?|\n", text.removeprefix("\ufeff"))
        drawn = [number for number, line in enumerate(lines) if line.strip()]
        if not drawn:
            raise PacmanError(f"{name}: the layout is empty")
        rows = [line.strip() for line in lines[drawn[0] : drawn[-1] + 1]]

        def place(row: int, column: int) -> str:
            line = lines[drawn[0] + row]
            indent = len(line) - len(line.lstrip())
            return f"line {drawn[0] + row + 1}, column {indent + column + 1}"

        for row, symbols in enumerate(rows):
            if unknown := _UNKNOWN_SYMBOL.search(symbols):
                where = place(row, unknown.start())
                raise PacmanError(f"{name}, {where}: unknown symbol {unknown.group()!r}")
        width = max(map(len, rows))
        _refuse_above(name, width * len(rows), MAX_AREA, "squares")
        rows = [row.upper().replace("O", "o").ljust(width, "%") for row in rows]
        squares = "".join(rows)
        ghosts = sum(map(squares.count, _GHOST_SYMBOLS))
        _refuse_above(name, len(squares) - squares.count("%"), MAX_CELLS, "open cells")
        _refuse_above(name, ghosts, MAX_GHOSTS, "ghosts")

        layout = cls(tuple(rows), ghosts, name)
        starts = layout._find("P")
        if not starts:
            raise PacmanError(f"{name}: no Pac-Man; mark his start with P")
        if len(starts) > 1:
            first, second = place(*starts[0]), place(*starts[1])
            raise PacmanError(f"{name}, {second}: a second Pac-Man; the first is at {first}")
        if not layout.exits(starts[0]):
            raise PacmanError(f"{name}, {place(*starts[0])}: Pac-Man is walled in")
        return layout

    def with_ghosts(self, count: int) -> Self:
        """Keep only the first `count` ghosts."""
        kept = min(whole_number("num_ghosts", count), self.num_ghosts)
        return dataclasses.replace(self, num_ghosts=kept)

    def without_food(self) -> Self:
        return dataclasses.replace(self, rows=tuple(row.replace(".", " ") for row in self.rows))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.rows[0])

    @cached_property
    def cells(self) -> tuple[Position, ...]:
        """The open cells in reading order. Compiled code knows a cell by its place here."""
        return tuple(
            (row, match.start())
            for row, symbols in enumerate(self.rows)
            for match in re.finditer("[^%]", symbols)
        )

    @cached_property
    def positions(self) -> NDArray[np.int64]:
        """`cells` as an array."""
        return np.array(self.cells)

    @cached_property
    def cell_numbers(self) -> dict[Position, int]:
        return {position: number for number, position in enumerate(self.cells)}

    @cached_property
    def pacman(self) -> Position:
        return self._find("P")[0]

    @cached_property
    def ghosts(self) -> tuple[Position, ...]:
        """Start cells, by digit, then column, then bottom to top."""

        def order(position: Position) -> tuple[str, int, int]:
            row, column = position
            return self.rows[row][column].replace("G", "1"), column, -row

        return tuple(sorted(self._find(_GHOST_SYMBOLS), key=order)[: self.num_ghosts])

    @cached_property
    def food(self) -> tuple[Position, ...]:
        return self._find(".")

    @cached_property
    def capsules(self) -> tuple[Position, ...]:
        return self._find("o")

    @cached_property
    def pellets(self) -> tuple[Position, ...]:
        """All that can be eaten: capsules, then food."""
        return self.capsules + self.food

    def exits(self, position: Position) -> dict[int, Position]:
        """The open neighbours of a cell, by direction."""
        row, column = position
        around = ((row + ROW_STEP[way], column + COLUMN_STEP[way]) for way in range(DIRECTIONS))
        return {way: cell for way, cell in enumerate(around) if cell in self.cell_numbers}

    def _find(self, symbols: str) -> tuple[Position, ...]:
        return tuple(cell for cell in self.cells if self.rows[cell[0]][cell[1]] in symbols)

    def __str__(self) -> str:
        return "\n".join(self.rows)


def _refuse_above(name: str, count: int, limit: int, what: str) -> None:
    if count > limit:
        raise TooLargeError(f"{name}: {count:,} {what}, but the limit is {limit:,}")
