"""Writes a model for Storm's own tools, with a table from state number to game state."""

import csv
from pathlib import Path

import numpy as np

from gym_pacman_hitl.errors import PacmanError
from gym_pacman_hitl.files import PathLike, replacing
from gym_pacman_hitl.game.actions import ACTION_NAMES
from gym_pacman_hitl.game.layout import Layout
from gym_pacman_hitl.game.state import (
    FACING,
    HEADING,
    OUTCOME,
    OUTCOMES,
    PACMAN,
    TIMER,
    Rows,
    ghost_fields,
    ghost_positions,
    pellets_left,
)
from gym_pacman_hitl.verification.exploration import CHUNK, Model
from gym_pacman_hitl.verification.solving import labelled_model


def checked_export_path(path: PathLike) -> Path:
    if Path(path).suffix not in (".drn", ".umb"):
        raise PacmanError(f"{path}: a model's file name must end in .drn or .umb")
    return Path(path)


def export_model(model: Model, path: Path) -> Path:
    """Returns the path of the table, which is written beside the model."""
    table, layout = path.with_name(f"{path.name}.csv"), model.game.layout
    ghosts = [
        f"ghost{number + 1}_{part}"
        for number in range(layout.num_ghosts)
        for part in ("row", "column", "heading", "timer")
    ]
    with replacing(path) as scratch:
        labelled_model(model).export(scratch)
    with replacing(table) as scratch, scratch.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["state", "outcome", "row", "column", "heading", *ghosts, "pellets"])
        for begin in range(0, len(model.states), CHUNK):
            states = model.states[begin : begin + CHUNK]
            writer.writerows(
                zip(range(begin, begin + len(states)), *_columns(layout, states), strict=True)
            )
    return table


def _columns(layout: Layout, states: Rows) -> list[list[object]]:
    names = np.array(ACTION_NAMES)
    columns = [
        np.array([outcome or "" for outcome in OUTCOMES])[states[:, OUTCOME]],
        *layout.positions[states[:, PACMAN]].T,
        names[states[:, HEADING]],
    ]
    places, blocks = ghost_positions(layout, states), ghost_fields(layout, states)
    for ghost in range(layout.num_ghosts):
        columns += [*places[:, ghost].T, names[blocks[:, ghost, FACING]], blocks[:, ghost, TIMER]]
    # Letters, which a spreadsheet will not take for a number: left, or eaten.
    marks = np.where(pellets_left(layout, states), "o", "x").tolist()
    return [column.tolist() for column in columns] + [list(map("".join, marks))]
