"""The speed targets, each beside its peer."""

import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import stormpy
from timing import seconds, stepping

from gym_pacman_hitl import Game, RelativeState
from gym_pacman_hitl.agents import (
    ApproximateQ,
    QLearning,
    RandomAgent,
    SafeAgent,
    Strategy,
    record_games,
)
from gym_pacman_hitl.experiments import evaluate, simulate_study
from gym_pacman_hitl.experiments.tables import Table
from gym_pacman_hitl.verification import Shield, Verifier


def row(work, ours, peer, result, target):
    return {"Work": work, "Ours": ours, "Peer": peer, "Result": result, "Target": target}


def table(peers, layouts):
    def berkeley(name, stand_in):
        return Game(layouts / f"{name}.lay" if layouts else stand_in)

    safe = SafeAgent(Strategy.from_recordings(simulate_study("expert", 6000)))
    rows = [
        *envs(peers),
        *learning(safe, berkeley),
        *prism(),
        *shields(safe, berkeley),
        *trees(safe),
    ]
    return Table(
        "Targets", rows, "CPU time on one core. * Measured elsewhere, and not in this run."
    )


def batch_stepping(envs, steps):
    actions = np.random.default_rng(0).integers(
        envs.single_action_space.n, size=(steps, envs.num_envs)
    )
    envs.reset(seed=0)

    def work():
        for batch in actions:
            envs.step(batch)

    return work


def envs(peers):
    singles = (
        gym.make("PacmanHITL-large"),
        RelativeState(gym.make("PacmanHITL-large")),
        gym.make("FrozenLake-v1"),
    )
    ours, relative, lake = (
        50_000 / t for t in seconds(*(stepping(env, 50_000) for env in singles))
    )
    batches = (
        batch_stepping(gym.make_vec(name, 1024), 1000)
        for name in ("PacmanHITL-large", "CartPole-v1")
    )
    vector, pole = (1_024_000 / t for t in seconds(*batches))
    lines = [
        ("env.step, large", ours, "FrozenLake", lake, "3x"),
        ("through RelativeState", relative, "FrozenLake", lake, "2x"),
        *(
            ("env.step, large", ours, name, rate, "2x")
            for name, rate in peers.items()
            if "games" not in name
        ),
        ("Vector env, 1,024 games, large", vector, "CartPole", pole, "1x"),
        *(
            ("Vector env", vector, name, rate, "2x")
            for name, rate in peers.items()
            if "games" in name
        ),
    ]
    for work, own, peer, rate, target in lines:
        yield row(work, f"{own:,.0f}/s", f"{peer} {rate:,.0f}/s", f"{own / rate:,.2f}x", target)


def learning(safe, berkeley):
    medium, grid, classic = (
        Game("medium"),
        berkeley("smallGrid", "ring"),
        berkeley("mediumClassic", "medium"),
    )
    runs, tabular, linear = seconds(
        lambda: evaluate(safe, medium, 20_000),
        lambda: QLearning(grid).learn(2000),
        lambda: ApproximateQ(classic).learn(50),
    )
    rate = evaluate(safe, medium, 20_000).steps / runs
    yield row("Test runs of Safe, medium", f"{rate:,.0f}/s", "-", f"{rate / 1e6:.2f}M", "5M")
    for work, own, theirs in (
        (f"Tabular Q, 2,000 episodes, {grid.layout.name}", tabular, 14),
        (f"Approximate Q, 50 episodes, {classic.layout.name}", linear, 8),
    ):
        yield row(
            work, f"{1000 * own:.1f} ms", f"Berkeley {theirs} s*", f"{theirs / own:,.0f}x", "200x"
        )


def prism():
    """Both sides build the model and solve the same property soundly."""

    def storm(file, formula):
        program = stormpy.parse_prism_program(str(Path(__file__).with_name(file)))
        wanted = stormpy.parse_property(formula, program)
        model = stormpy.build_model(program, [wanted])
        return stormpy.model_checking(model, wanted, only_initial_states=True)

    chain, mdp = 'P=? [F "win"]', 'Pmax=? [F "win"]'
    random, full, their_random, optimum, their_optimum = seconds(
        lambda: Verifier(Game("small")).query(chain, RandomAgent()),
        lambda: Verifier(Game("small")).check(RandomAgent()),
        lambda: storm("small-random.pm", chain),
        lambda: Verifier(Game("small")).query(mdp),
        lambda: storm("small-optimal.nm", mdp),
        repeats=2,
    )
    for work, own, theirs, target in (
        ("Win probability of Random, small", random, their_random, "5x"),
        ("with death and score too", full, their_random, "-"),
        ("The optimum, small", optimum, their_optimum, "5x"),
    ):
        yield row(
            work, f"{own:.2f} s", f"PRISM file {theirs:.2f} s", f"{theirs / own:.1f}x", target
        )


def shields(safe, berkeley):
    """One call for each state that shielded play meets, with nothing remembered between calls."""
    for name, stand_in in (
        ("mediumClassic", "medium"),
        ("originalClassic", "large"),
        ("trickyClassic", "courtyard"),
    ):
        game = berkeley(name, stand_in)
        states = [state for own in record_games(safe, game, 60, 0) for state in own.states[:-1]]
        Shield(game).risks(states[0])
        times = np.full(len(states), np.inf)
        for _ in range(2):
            shield = Shield(game, cache_bytes=0)
            for number, state in enumerate(states):
                start = time.perf_counter()
                shield.risks(state)
                times[number] = min(times[number], time.perf_counter() - start)
        ours = f"mean {1e6 * times.mean():.0f} us, most {1000 * times.max():.1f} ms"
        target = "most 20 ms" if name == "trickyClassic" else "mean 50 us"
        yield row(f"Shield, {len(states):,} states, {game.layout.name}", ours, "-", "-", target)


def trees(safe):
    Verifier(Game("small")).tree(safe, 3)
    for name, target in (("small", "2 s"), ("large", "30 s")):
        start = time.process_time()
        Verifier(Game(name)).tree(safe, 30)
        yield row(
            f"Policy tree, 30 steps, {name}",
            f"{time.process_time() - start:.2f} s",
            "-",
            "-",
            target,
        )
