"""The five actions."""

import operator
from typing import Any

from gym_pacman_hitl.errors import PacmanError

NORTH, EAST, SOUTH, WEST, STOP = range(5)
DIRECTIONS = 4
ACTIONS = 5
ACTION_NAMES = ("North", "East", "South", "West", "Stop")
ROW_STEP = (-1, 0, 1, 0, 0)
COLUMN_STEP = (0, 1, 0, -1, 0)
OPPOSITE = (SOUTH, WEST, NORTH, EAST, STOP)


def checked_action(action: Any) -> int:
    try:
        number = operator.index(action)
    except TypeError:
        number = -1
    if not 0 <= number < ACTIONS:
        raise PacmanError(f"an action is a whole number from 0 to 4, not {action!r}")
    return number
