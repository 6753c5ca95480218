"""What results are made of: intervals, and dataclasses that turn into JSON."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from gym_pacman_hitl.errors import PacmanError

CONFIDENCE = 0.95


class Interval(NamedTuple):
    low: float
    high: float

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2

    def __str__(self) -> str:
        """Seven digits, or one number if both ends agree that far."""
        low, high = f"{self.low:.7g}", f"{self.high:.7g}"
        return low if low == high else f"[{low}, {high}]"


@dataclass(frozen=True)
class Result:
    context: dict[str, Any]  # the game, the agent and its shield

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON."""
        return dict(plain(self))


def plain(value: Any) -> Any:
    """A value as JSON can hold it. What is infinite or undefined becomes None."""
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value) if field.repr]
        values = {name: plain(getattr(value, name)) for name in names}
        return values.pop("context") | values if isinstance(value, Result) else values
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def checked_confidence(confidence: float) -> float:
    if not 0 < confidence < 1:
        raise PacmanError(f"confidence must lie between 0 and 1, like 0.95, not {confidence!r}")
    return confidence


def share_interval(hits: int, trials: int, confidence: float = CONFIDENCE) -> Interval:
    """Clopper-Pearson."""
    tail = (1 - confidence) / 2
    low = special.betaincinv(hits, trials - hits + 1, tail) if hits else 0
    high = special.betaincinv(hits + 1, trials - hits, 1 - tail) if hits < trials else 1
    return Interval(float(low), float(high))


def mean_interval(samples: ArrayLike, confidence: float = CONFIDENCE) -> Interval:
    """Student's t. One sample says nothing of the spread, and gives an unbounded interval."""
    values = np.asarray(samples, np.float64)
    if len(values) < 2:
        return Interval(-math.inf, math.inf)
    quantile = special.stdtrit(len(values) - 1, (1 + confidence) / 2)
    reach = quantile * values.std(ddof=1) / math.sqrt(len(values))
    return Interval(float(values.mean() - reach), float(values.mean() + reach))


def clipped(interval: Interval, low: float = 0.0, high: float = 1.0) -> Interval:
    return Interval(min(max(interval.low, low), high), max(min(interval.high, high), low))
