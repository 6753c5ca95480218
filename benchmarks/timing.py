"""Clocks. This file needs only the standard library, since the peers' environment uses it too."""

import random
import time


def seconds(*works, repeats=5):
    """The least CPU time of each piece of work, after one run to warm up. They take turns, so that
    all meet the same machine."""
    best = [float("inf")] * len(works)
    for turn in range(repeats + 1):
        for number, work in enumerate(works):
            start = time.process_time()
            work()
            if turn:
                best[number] = min(best[number], time.process_time() - start)
    return best


def stepping(env, steps):
    """Work that steps a Gymnasium env with random actions, resets included."""
    actions = random.Random(0).choices(range(env.action_space.n), k=steps)
    env.reset(seed=0)

    def work():
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return work
