"""Random numbers for compiled code: one SplitMix64 stream for each game."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gym_pacman_hitl.errors import whole_number
from gym_pacman_hitl.game.actions import ACTIONS
from gym_pacman_hitl.game.compiling import inlined_kernel

Streams = NDArray[np.uint64]  # (games,)
Seed = int | np.random.Generator | None


def generator(seed: Seed) -> np.random.Generator:
    if seed is None or isinstance(seed, np.random.Generator):
        return np.random.default_rng(seed)
    return np.random.default_rng(whole_number("seed", seed))


def new_streams(seed: Seed, count: int) -> Streams:
    return generator(seed).integers(2**64, size=count, dtype=np.uint64)


@inlined_kernel
def uniform(streams: Streams, game: int) -> float:
    """The next number in [0, 1) of one game's stream."""
    streams[game] += np.uint64(0x9E3779B97F4A7C15)
    bits = streams[game]
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((bits ^ bits >> np.uint64(31)) >> np.uint64(11))) * 2.0**-53


@inlined_kernel
def draw(odds: Any, streams: Streams, game: int) -> int:
    """An action in proportion to five weights. One of weight 0 is never drawn."""
    first = odds[0]
    second = first + odds[1]
    third = second + odds[2]
    fourth = third + odds[3]
    point = uniform(streams, game) * (fourth + odds[ACTIONS - 1])
    return int(point >= first) + int(point >= second) + int(point >= third) + int(point >= fourth)
