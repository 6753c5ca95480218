"""The figures of reports and commands."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from PIL import Image

from gym_pacman_hitl.envs import drawing
from gym_pacman_hitl.errors import one_of
from gym_pacman_hitl.experiments.report import Picture
from gym_pacman_hitl.files import PathLike, replacing
from gym_pacman_hitl.game.layout import Layout
from gym_pacman_hitl.game.state import State
from gym_pacman_hitl.verification.deaths import DeathMap
from gym_pacman_hitl.verification.tree import Tree

_STYLE: Any = {
    "text.parse_math": False,  # names are users' text, and never formulas
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "svg.hashsalt": "pacman-hitl",
    "figure.constrained_layout.use": True,
}

_TREE_PANELS = {
    "win_states": "Won nodes in the step (thesis)",
    "death_ratio": "Death ratio (thesis)",
    "death_probability": '"Death probability" (thesis)',
    "win": "True probability of having won",
    "death": "True probability of having died",
    "risk": "Mean shield risk",
}


class Line(NamedTuple):
    x: ArrayLike
    y: ArrayLike
    band: ArrayLike | None = None  # (points, 2)


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE):
        yield


def picture(caption: str, figure: Figure) -> Picture:
    return Picture(caption, _rendered(figure, "svg"), "svg+xml")


def save_figure(figure: Figure, path: PathLike) -> None:
    data = _rendered(figure, picture_format(path))
    with replacing(path) as scratch:
        scratch.write_bytes(data)


def picture_format(path: PathLike) -> str:
    return one_of("picture type", Path(path).suffix.lower(), (".png", ".svg", ".pdf"))[1:]


def maze_picture(caption: str, layout: Layout) -> Picture:
    data = io.BytesIO()
    Image.fromarray(drawing.picture(State.of(layout))).save(data, "PNG")
    return Picture(caption, data.getvalue(), "png")


@styled()
def line_panels(panels: Mapping[str, Mapping[str, Line]], across: str, columns: int = 3) -> Figure:
    """A panel for each title, with a line for each name and one legend."""
    columns = min(columns, len(panels))
    rows = -(-len(panels) // columns)
    names = list(dict.fromkeys(name for lines in panels.values() for name in lines))
    figure = Figure((max(3.7 * columns, 6), 2.7 * rows + 0.4 + 0.07 * len(names)))
    handles = {}
    for place, (title, lines) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(rows, columns, place, title=title, xlabel=across)
        axes.locator_params(axis="x", nbins=5)
        for name, (x, y, band) in lines.items():
            number = names.index(name)
            style = ("-", "--", ":")[number // 10 % 3]
            (handles[name],) = axes.plot(x, y, style, color=f"C{number % 10}")
            if band is not None:
                low, high = np.transpose(band)
                axes.fill_between(x, low, high, color=f"C{number % 10}", alpha=0.15, linewidth=0)
    figure.legend(
        list(handles.values()), list(handles), loc="outside lower center", ncols=3, frameon=False
    )
    return figure


def tree_figure(trees: Mapping[str, Tree]) -> Figure:
    def line(tree: Tree, column: str) -> Line:
        values = [getattr(row, column) for row in tree]
        band = [row.intervals.get(column, (y, y)) for row, y in zip(tree, values, strict=True)]
        return Line([row.step for row in tree], values, band)

    columns = [name for name in _TREE_PANELS if any(getattr(t[-1], name) for t in trees.values())]
    panels = {
        _TREE_PANELS[column]: {name: line(tree, column) for name, tree in trees.items()}
        for column in columns or ["death"]
    }
    return line_panels(panels, "step", 2 if len(panels) == 4 else 3)


@styled()
def death_map_figure(deaths: DeathMap) -> Figure:
    layout = deaths.maze
    shares = np.full(layout.shape, np.nan)
    shares[tuple(layout.positions.T)] = 0
    for cell in deaths.cells:
        shares[cell.position] = cell.probability
    figure = Figure((7, 1 + 5.5 * min(layout.shape[0] / layout.shape[1], 1.2)))
    context = deaths.context
    axes = figure.add_subplot(
        title=f"Where {context['agent']} dies on {context['layout']}\n"
        f"({deaths.method}, within {deaths.horizon:,} rounds)"
    )
    colours = matplotlib.colormaps["OrRd"].with_extremes(bad="#18224e")
    image = axes.imshow(shares, colours, vmin=0, vmax=np.nanmax(shares) or 1)
    axes.text(*layout.pacman[::-1], "P", ha="center", va="center", weight="bold")
    axes.set_axis_off()
    figure.colorbar(image, label="probability of dying there", shrink=0.8)
    return figure


@styled()
def heat_map(
    values: Sequence[Sequence[float]], cells: Sequence[Sequence[str]], **labels: Any
) -> Figure:
    """Shares from 0 to 1, each with its text. `labels` go to the axes."""
    rows, columns = np.shape(values)
    figure = Figure((2.2 + 1.3 * columns, 1 + 0.8 * rows))
    axes = figure.add_subplot()
    axes.imshow(values, "RdYlBu", vmin=-0.25, vmax=1.25, aspect="auto")
    axes.set(xticks=range(columns), yticks=range(rows), **labels)
    for row, column in np.ndindex(rows, columns):
        axes.text(column, row, cells[row][column], ha="center", va="center")
    return figure


@styled()
def _rendered(figure: Figure, kind: str) -> bytes:
    data = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in a script the font lacks
        figure.savefig(data, format=kind, dpi=130, metadata={"Date": None} if kind == "svg" else {})
    return data.getvalue()
