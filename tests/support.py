"""Reference data and small mazes that several test files use."""

import json
from pathlib import Path

import numpy as np
import pytest
from mazes import random_maze

from gym_pacman_hitl import Game, Layout

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "tests" / "reference"
# Other people's layouts and recorded games, which may not be redistributed.
OUTSIDE = ROOT.parent / "shared" / "data"
needs_outside_data = pytest.mark.skipif(
    not OUTSIDE.is_dir(), reason="the third-party layouts and recorded games are not here"
)

TINY = """
%%%%%%%
%.   .%
% %%% %
%P . G%
%%%%%%%
"""


def json_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def reference_game(name, ghosts=None):
    reference = json.loads((REFERENCE / f"{name}.json").read_text())
    return Game(Layout.parse("\n".join(reference["layout"]), name), ghosts or reference["ghosts"])


def generated_game(seed, rooms=(3, 3), food=3):
    layout = random_maze(seed, rooms, ghosts=1 + seed % 2, capsules=seed % 3 // 2, food=food)
    return Game(layout, "directional" if seed % 4 > 1 else "random")


def wander(game, seed, rounds=40):
    """The live states of one game in which everyone draws at random, and nobody dies if he can
    help it."""
    rng, state = np.random.default_rng(seed), game.initial_state()
    for _ in range(rounds):
        yield state
        onward = [after for action in range(5) for _, after, _ in game.transitions(state, action)]
        live = [after for after in onward if after.outcome is None]
        if not live:
            return
        state = live[rng.integers(len(live))]


def assert_near(interval, value, tolerance):
    assert interval[0] == pytest.approx(value, abs=tolerance)
    assert interval[1] == pytest.approx(value, abs=tolerance)
