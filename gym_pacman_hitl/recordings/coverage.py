"""How well recorded moves cover each field piece."""

from dataclasses import dataclass

import numpy as np

from gym_pacman_hitl.game.index import distinct_rows
from gym_pacman_hitl.game.relative import WAY, WAYS, labelled
from gym_pacman_hitl.game.state import Ints, Rows


@dataclass(frozen=True)
class Coverage:
    observations: int
    situations: int  # distinct relative states, by their labels
    familiar: float  # the share of the observations whose situation came up more than once


def coverage(states: Rows, observations: Ints) -> dict[str, Coverage]:
    """From relative states and how often each was seen. `familiar` is Good and Turing's estimate
    of the chance that the next situation on a piece is one that the data already has."""
    situations, numbers = distinct_rows(labelled(states))
    seen = np.bincount(numbers, observations, len(situations))

    def piece(counts: Ints) -> Coverage:
        total = int(counts.sum())
        return Coverage(
            total, int((counts > 0).sum()), int(counts[counts > 1].sum()) / (total or 1)
        )

    return {name: piece(seen[situations[:, WAY] == way]) for way, name in enumerate(WAYS)}
