"""Random numbers for compiled code: one SplitMix64 stream for each game."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gym_pacman_hitl.errors import whole_number
from gym_pacman_hitl.game.actions import ACTIONS
from gym_pacman_hitl.game.compiling import inlined_kernel, kernel

Streams = NDArray[np.uint64]  # (games,)
Seed = int | np.random.Generator | None


_SHARES = 60  # which every size of a set of actions divides
_SETS = [
    [action for action in range(ACTIONS) if bits >> action & 1] for bits in range(1, 1 << ACTIONS)
]
_BY_SHARE = np.array([np.repeat(own, _SHARES // len(own)) for own in [[0], *_SETS]], np.uint8)


def generator(seed: Seed) -> np.random.Generator:
    if seed is None or isinstance(seed, np.random.Generator):
        return np.random.default_rng(seed)
    return np.random.default_rng(whole_number("seed", seed))


def new_streams(seed: Seed, count: int) -> Streams:
    return generator(seed).integers(2**64, size=count, dtype=np.uint64)


@inlined_kernel
def _next_bits(streams: Streams, game: int) -> Any:
    """53 random bits from one game's stream."""
    bits = streams[np.uint32(game)] + np.uint64(0x9E3779B97F4A7C15)
    streams[np.uint32(game)] = bits
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return (bits ^ bits >> np.uint64(31)) >> np.uint64(11)


@inlined_kernel
def uniform(streams: Streams, game: int) -> float:
    """The next number in [0, 1) of one game's stream."""
    return float(np.int64(_next_bits(streams, game))) * 2.0**-53


@inlined_kernel
def draw_evenly(actions: int, streams: Streams, game: int) -> int:
    """What `draw` gives for equal weights on a set of actions, one bit each, but sooner."""
    share = _next_bits(streams, game) * np.uint64(_SHARES) >> np.uint64(53)
    return int(_BY_SHARE[np.uint8(actions), share])


@inlined_kernel
def draw(odds: Any, streams: Streams, game: int) -> int:
    """An action in proportion to five weights. One of weight 0 is never drawn."""
    first = odds[0]
    second = first + odds[1]
    third = second + odds[2]
    fourth = third + odds[3]
    point = uniform(streams, game) * (fourth + odds[ACTIONS - 1])
    return int(point >= first) + int(point >= second) + int(point >= third) + int(point >= fourth)


def draw_actions(odds: NDArray[np.float64], streams: Streams) -> NDArray[np.int64]:
    """An action for each row of `odds`: from that row's stream, or all from a single one."""
    actions = np.empty(len(odds), np.int64)
    _draw_actions(np.ascontiguousarray(odds), streams, actions)
    return actions


@kernel
def _draw_actions(odds: Any, streams: Streams, actions: Any) -> None:
    for row in range(len(actions)):
        actions[row] = draw(odds[row], streams, min(row, len(streams) - 1))
