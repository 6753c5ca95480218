"""Splits large batches across threads. Rows are independent, so results never depend on how."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import numba
from numpy.typing import NDArray


def in_threads(work: Callable[..., None], *batches: NDArray[Any], least: int = 8192) -> None:
    """Call `work` on matching slices of the batches, giving each thread at least `least` rows.

    The variable NUMBA_NUM_THREADS sets the most threads; by default there is one for each core.
    """
    rows = len(batches[0])
    if rows < 2 * least or (threads := min(rows // least, numba.config.NUMBA_NUM_THREADS)) < 2:
        return work(*batches)
    edges = [rows * thread // threads for thread in range(threads + 1)]
    own, *others = ([batch[start:end] for batch in batches] for start, end in pairwise(edges))
    jobs = [_pool(os.getpid()).submit(work, *slices) for slices in others]
    work(*own)
    for job in jobs:
        job.result()
    return None


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """A forked process inherits no threads, so each process needs its own pool."""
    return ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS)
