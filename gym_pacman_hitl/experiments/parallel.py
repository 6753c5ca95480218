"""Runs independent jobs here, in local processes or on a Ray cluster."""

import contextlib
import functools
import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from gym_pacman_hitl.errors import PacmanError, require_extra, whole_number
from gym_pacman_hitl.progress import task

Answer = TypeVar("Answer")


def run_jobs(
    description: str,
    jobs: Sequence[Callable[[], Answer]],
    workers: int | None = 1,
    ray: str | None = None,
) -> Iterator[tuple[int, Answer]]:
    """Yield each job's number and answer as it finishes. `workers=None` uses every core."""
    numbered = [functools.partial(_numbered, number, job) for number, job in enumerate(jobs)]
    with task(description, len(jobs)) as advance:
        for answer in _locally(numbered, workers) if ray is None else _on_ray(numbered, ray):
            advance(1)
            yield answer


def run_all(
    description: str, jobs: Sequence[Callable[[], Answer]], workers: int | None = 1
) -> list[Answer]:
    answers = dict(run_jobs(description, jobs, workers))
    return [answers[number] for number in range(len(jobs))]


def _numbered(number: int, job: Callable[[], Answer]) -> tuple[int, Answer]:
    with contextlib.redirect_stdout(sys.stderr):  # a policy that prints must not spoil JSON
        return number, job()


def _locally(jobs: Sequence[Callable[[], Answer]], workers: int | None) -> Iterator[Answer]:
    count = -1 if workers is None else whole_number("workers", workers, 1)
    if count == 1 or len(jobs) < 2:
        yield from (job() for job in jobs)
        return
    import joblib

    # Memory mapping would make the jobs' arrays read-only, which compiled code does not expect.
    pool = joblib.Parallel(count, return_as="generator_unordered", batch_size=1, max_nbytes=None)
    yield from pool(joblib.delayed(job)() for job in jobs)


def _on_ray(jobs: Sequence[Callable[[], Answer]], address: str) -> Iterator[Answer]:
    ray: Any = require_extra("ray", "running on a cluster", "ray")
    if not jobs:
        return
    connected = ray.is_initialized()
    if not connected:
        try:
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
        except (ConnectionError, ValueError) as error:
            raise PacmanError(f"cannot reach a Ray cluster at {address}: {error}") from None
    try:
        # As bytes, since Ray too would hand over read-only arrays.
        remote = ray.remote(lambda packed: ray.cloudpickle.loads(packed)())
        waiting = [remote.remote(ray.cloudpickle.dumps(job)) for job in jobs]
        while waiting:
            done, waiting = ray.wait(waiting)
            yield ray.get(done[0])
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None
    finally:
        if not connected:
            ray.shutdown()
