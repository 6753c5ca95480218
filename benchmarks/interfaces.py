"""Every way in, on a small maze, a large one and a generated one."""

import os
import subprocess
import sys
import tempfile
import time

import gymnasium as gym
import numpy as np
from mazes import random_maze
from targets import batch_stepping
from timing import seconds, stepping

from gym_pacman_hitl import Game, GridPlanes, RecordGames, RelativeState
from gym_pacman_hitl.agents import ApproximateQ, GhostLearner, PooledAgent, SafeAgent, Strategy
from gym_pacman_hitl.envs import multi_agent
from gym_pacman_hitl.envs.sb3 import PacmanVecEnv
from gym_pacman_hitl.experiments import evaluate, simulate_study
from gym_pacman_hitl.experiments.tables import Table
from gym_pacman_hitl.recordings import save_recordings
from gym_pacman_hitl.verification import Shield, Shielded, ShieldedPolicy

COMMANDS = [
    "--help",
    "strategy games.jsonl -o player.json",
    "evaluate safe:player.json",
    "verify safe:player.json",
    "verify safe:player.json --credible",
    "verify safe:player.json --layout large",
    "tree safe:player.json",
    "tree safe:player.json --layout large",
    "train q -o q.npz",
    "compare safe:player.json q:q.npz",
    "replay games.jsonl --gif game.gif",
    "refine player.json --simulated expert --rounds 2",
]
_FIRST_STEP = """
import gymnasium, gym_pacman_hitl
env = gymnasium.make("PacmanHITL-large")
env.reset(), env.step(0)
"""
# Linux only. getrusage would report the peak of the process that started this one.
_PEAK = "print(int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]) / 1024)"


def rates_table():
    strategy, medium = Strategy.from_recordings(simulate_study("expert", 6000)), Game("medium")
    linear = ApproximateQ(medium).learn()
    agents = SafeAgent(strategy), PooledAgent(strategy), linear
    ghosts = GhostLearner(medium, linear).learn(300).ghosts
    rows = {}
    with tempfile.TemporaryDirectory() as folder:
        for layout in (Game("small").layout, Game("large").layout, random_maze(7, (12, 15), 6, 6)):
            for name, steps, work in _works(layout, *agents, ghosts, folder):
                rate = steps / seconds(work, repeats=2)[0]
                rows.setdefault(name, {"Interface": name})[layout.name] = f"{rate:,.0f}"
    note = "maze7 is generated, with about 400 cells and 6 ghosts. Actions are random."
    return Table("Rounds per CPU-second", list(rows.values()), note)


def _works(layout, safe, pooled, linear, ghosts, folder):
    def env(**options):
        return gym.make("PacmanHITL", layout=layout, **options)

    game, state = Game(layout), Game(layout).initial_state()
    moves = game.legal_ghost_moves(state.row[None])[0].argmax(axis=1).tolist()
    yield "Game.step", 5000, lambda: [game.step(state, 4, moves) for _ in range(5000)]
    yield "Game.transitions", 2000, lambda: [game.transitions(state, 4) for _ in range(2000)]
    for name, own in {
        "env": env(),
        "env, directional ghosts": env(ghosts="directional"),
        "env, level-2 ghosts": env(ghosts=ghosts),
        "RelativeState": RelativeState(env()),
        "GridPlanes": GridPlanes(env()),
        "Shielded": Shielded(env()),
        "RecordGames": RecordGames(env(), folder),
    }.items():
        yield name, 5000, stepping(own, 5000)
    drawn, seen = env(render_mode="rgb_array"), RelativeState(env()).reset()[0]
    drawn.reset()
    yield "render, rgb_array", 100, lambda: [drawn.render() for _ in range(100)]
    yield "predict, Safe", 2000, lambda: [safe.predict(seen) for _ in range(2000)]
    for name, options in {
        "": {},
        ", relative": {"view": "relative"},
        ", shielded": {"shield": True},
    }.items():
        envs = gym.make_vec("PacmanHITL", 1024, layout=layout, **options)
        yield f"Vector env, 1,024 games{name}", 102_400, batch_stepping(envs, 100)
    sb3, actions = (
        PacmanVecEnv(64, layout=layout),
        np.random.default_rng(0).integers(5, size=(300, 64)),
    )
    sb3.reset()
    yield "SB3 VecEnv, 64 games", actions.size, lambda: [sb3.step(own) and None for own in actions]
    yield "PettingZoo", 2000, _cycling(multi_agent.env(layout=layout), 2000)
    for name, (agent, games) in {
        "Safe": (safe, 3000),
        "pooled": (pooled, 1000),
        "approximate Q": (linear, 1000),
        "shielded Safe": (ShieldedPolicy(safe, Shield(game, cache_bytes=0)), 100),
    }.items():
        steps = evaluate(agent, game, games).steps
        yield f"Test runs, {name}", steps, lambda a=agent, n=games: evaluate(a, game, n)


def _cycling(env, rounds):
    actions = np.random.default_rng(0).integers(5, size=rounds * len(env.possible_agents)).tolist()

    def work():
        env.reset(seed=0)
        for action in actions:
            if any(env.last()[2:4]):
                env.reset()
            env.step(action)

    return work


def in_a_process(code, *arguments, **options):
    """Seconds on the wall and peak megabytes of a fresh Python, and what it printed."""
    start, command = time.perf_counter(), [sys.executable, "-c", f"{code}\n{_PEAK}", *arguments]
    *printed, peak = subprocess.check_output(command, text=True, **options).splitlines()
    return time.perf_counter() - start, float(peak), printed


def commands_table():
    variables = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    rows = {}
    with tempfile.TemporaryDirectory() as folder:
        save_recordings(simulate_study("expert", 6000), f"{folder}/games.jsonl")
        rows["import, make, step"] = min(in_a_process(_FIRST_STEP) for _ in range(4))
        rows["the same, the first time"] = in_a_process(
            _FIRST_STEP, env=variables | {"NUMBA_CACHE_DIR": folder}
        )
        for line in COMMANDS:
            code = "from gym_pacman_hitl.cli import main; assert main() == 0"
            rows[line] = in_a_process(code, *line.split(), cwd=folder, env=variables)
    cells = [
        {"Command": k, "Seconds": f"{t:.2f}", "MB": f"{mb:,.0f}"} for k, (t, mb, _) in rows.items()
    ]
    return Table("Waiting, on all cores", cells, "Run it twice: the first run also compiles.")
