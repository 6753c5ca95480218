"""The render modes that need no display."""

from typing import Any

from gym_pacman_hitl.errors import one_of
from gym_pacman_hitl.game.state import State

RENDER_MODES = ("human", "rgb_array", "ansi")


def checked_render_mode(mode: str | None) -> str | None:
    return None if mode is None else one_of("render mode", mode, RENDER_MODES)


def render(mode: str | None, state: State, score: float, risks: Any = None) -> Any:
    """Text or an RGB array. `risks`, one for each action, are shown if given."""
    if mode == "rgb_array":
        from gym_pacman_hitl.envs.drawing import picture

        return picture(state, score, risks=risks)
    if mode == "ansi":
        shown = "" if risks is None else "Risks: " + " ".join(f"{r:.3g}" for r in risks) + "\n"
        return f"{as_text(state)}\nScore: {score:.0f}\n{shown}"
    return None


def as_text(state: State) -> str:
    """The maze in layout symbols, with `g` for a scared ghost and `X` for a dead Pac-Man."""
    squares = [["%" if symbol == "%" else " " for symbol in row] for row in state.layout.rows]
    marks = dict.fromkeys(state.food, ".") | dict.fromkeys(state.capsules, "o")
    for (row, column), timer in zip(state.ghosts, state.scared, strict=True):
        marks[int(row), int(column)] = "g" if timer else "G"
    marks[state.pacman] = "X" if state.outcome == "loss" else "P"
    for (row, column), symbol in marks.items():
        squares[row][column] = symbol
    return "\n".join(map("".join, squares))
