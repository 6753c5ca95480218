"""The errors that users are meant to read, and the checks that raise most of them."""

import importlib
import math
import numbers
from collections.abc import Collection
from types import ModuleType


class PacmanError(ValueError):
    """Bad input. The message is one line that names the cause."""


class TooLargeError(PacmanError):
    """The job is past a stated limit or budget."""


class MissingDependencyError(PacmanError, ImportError):
    """A feature needs a package that is not installed."""


def require(module: str, feature: str, install: str) -> ModuleType:
    """Import an optional module, or say what to install."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingDependencyError(f"{feature} needs {module}: {install}") from error


def whole_number(name: str, value: object, low: int = 0, high: int | None = None) -> int:
    if isinstance(value, numbers.Integral) and not isinstance(value, bool):
        number = int(value)
        if number >= low and (high is None or number <= high):
            return number
    span = f"of at least {low}" if high is None else f"from {low} to {high:,}"
    raise PacmanError(f"{name} must be a whole number {span}, not {value!r}")


def fraction(name: str, value: object) -> float:
    if isinstance(value, numbers.Real) and 0 <= float(value) <= 1:
        return float(value)
    raise PacmanError(f"{name} must be a number from 0 to 1, not {value!r}")


def non_negative(name: str, value: object) -> float:
    if isinstance(value, numbers.Real) and 0 <= float(value) < math.inf:
        return float(value)
    raise PacmanError(f"{name} must be a number of at least 0, not {value!r}")


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    if isinstance(value, str) and value in choices:
        return value
    raise PacmanError(f"unknown {name} {value!r}: choose from {', '.join(choices)}")


def require_extra(module: str, feature: str, extra: str) -> ModuleType:
    return require(module, feature, f'run pip install ".[{extra}]" in the project\'s folder')


def require_sb3() -> None:
    for module in ("stable_baselines3", "sb3_contrib"):
        require_extra(module, "a neural network", "sb3")
