"""The long experiments behind docs/results.md. Tuning used only seeds below 1000."""

import argparse
import functools
import tempfile
import time
from pathlib import Path

import numpy as np

from gym_pacman_hitl import Game
from gym_pacman_hitl.agents import (
    SIMULATED_PLAYERS,
    ApproximateQ,
    GhostLearner,
    PooledAgent,
    PPOLearner,
    RandomAgent,
    SafeAgent,
    Strategy,
    record_games,
)
from gym_pacman_hitl.agents.ghost_learner import PAPER_SETTINGS
from gym_pacman_hitl.agents.seat import SimulatedSeat
from gym_pacman_hitl.experiments import compare, evaluate, simulate_study, warm_start_study
from gym_pacman_hitl.experiments.demo import THESIS_OBSERVATIONS
from gym_pacman_hitl.experiments.imitation import likeness
from gym_pacman_hitl.experiments.lookup import IMITATORS
from gym_pacman_hitl.experiments.parallel import run_all
from gym_pacman_hitl.experiments.refining import Refinement
from gym_pacman_hitl.experiments.strategy_report import likeness_table, own_win_rate
from gym_pacman_hitl.experiments.tables import Table, number, percent
from gym_pacman_hitl.layouts import TRAINING
from gym_pacman_hitl.recordings import read_recordings
from gym_pacman_hitl.results import clipped, mean_interval, share_interval
from gym_pacman_hitl.verification import Shield, ShieldedPolicy, Verifier

SEED = 1000
STAND_INS = {"smallGrid": "ring", "mediumClassic": "medium", "originalClassic": "large"}


def maze(name):
    return options.layouts / f"{name}.lay" if options.layouts else STAND_INS.get(name)


def each_seed(job, count):
    return run_all("", [functools.partial(job, SEED + n) for n in range(count)], None)


def mean_share(values):
    return percent(np.mean(values), clipped(mean_interval(values)))


def learners():
    for agents, layout in (
        (["q", "dqn,steps=400000"], "small"),
        (["q,episodes=2000"], maze("smallGrid")),
        (["approx-q", "approx-q,features=rich"], maze("mediumClassic")),
        (["approx-q", "approx-q,features=rich"], maze("originalClassic")),
    ):
        print(compare(agents, layout, seed=SEED, workers=None))


def ppo():
    def train(seed):
        start, game = time.perf_counter(), Game("small")
        agent = PPOLearner(game, seed=seed).learn()
        return time.perf_counter() - start, Verifier(game).check(agent, 1000).win.low

    times, wins = zip(*each_seed(train, 5), strict=True)
    print(f"PPO on small, one core, at most {max(times):.0f} s. Exact win probabilities: {wins}")


def jansen():
    names = ("scosGridTraps", "smallClassic", "mediumSymClassic", "originalClassic")
    agents = ["approx-q,shield", "approx-q,features=rich,shield"]
    for layout in filter(None, map(maze, names)):
        print(
            compare(
                agents, layout, "directional:0.7", episodes=300, games=100, seed=SEED, workers=None
            )
        )


def warm_starts():
    players = [
        Strategy.from_recordings(simulate_study(*own, SEED)) for own in THESIS_OBSERVATIONS.items()
    ]
    for strategy in [*map(Strategy.from_recordings, options.recordings[:1]), *players]:
        print(warm_start_study(strategy, Game("small"), seed=SEED, workers=None))


def ghosts():
    def death_rates(layout, seed):
        game = Game(layout, num_ghosts=2, rewards="level-k")
        pacman = ApproximateQ(game, seed=seed).learn()
        trained = (
            GhostLearner(game, pacman, seed, **own).learn().ghosts for own in (PAPER_SETTINGS, {})
        )
        runs = [evaluate(pacman, game.against(own), 500, seed) for own in ("random", *trained)]
        return runs[0].win_rate, runs[1].death_rate, runs[2].death_rate

    headings = "Level 1 beats random ghosts", "The paper's level 2 wins", "Ours wins"
    rows = []
    for layout in map(maze, ("mediumClassic", "originalClassic")):
        rates = np.transpose(each_seed(functools.partial(death_rates, layout), 5))
        rows.append(
            {"Layout": Path(layout).stem} | dict(zip(headings, map(mean_share, rates), strict=True))
        )
    print(Table("Level-2 ghosts, two of them", rows, "95% intervals over 5 seeds."))


def pooled():
    classic = Game(maze("mediumClassic"))
    for games in (
        map(read_recordings, options.recordings)
        if options.recordings
        else [simulate_study("regular", 6000, SEED)]
    ):
        everything = Strategy.from_recordings(games)
        strategy = (
            Strategy.from_recordings(games, 1600) if everything.observations > 3200 else everything
        )
        print(repr(strategy), "own win rate", percent(*own_win_rate(strategy)))
        print(
            likeness_table(
                likeness(
                    games[: strategy.games], games[strategy.games :] or None, strategy.observations
                )
            )
        )
        agent = PooledAgent(strategy)
        for own in (SafeAgent(strategy), agent.at(1), agent):
            print(
                own.name,
                "| small:",
                Verifier(Game("small")).check(own, 1000).win,
                "|",
                evaluate(own, classic, 2000, SEED),
            )
        for own in (agent, SafeAgent(strategy), RandomAgent()):
            runs = evaluate(ShieldedPolicy(own, Shield(classic)), classic, 1000, SEED)
            print("shielded", own.name, runs, f"{runs.interventions:,} of {runs.steps:,} rounds")


def credible():
    game, source = Game("small"), Strategy.from_recordings(simulate_study("casual", 6000, SEED))

    def covers(make, value, seed):
        games = record_games(make(source), game, 50, seed)
        low, high = (
            Verifier(game)
            .credible(make(Strategy.from_recordings(games)), draws=60, games=1000, seed=seed)
            .win
        )
        return low <= value <= high

    rows = []
    for kind, make in (
        IMITATORS | {"pooled": functools.partial(PooledAgent, temperature=1)}
    ).items():
        value = Verifier(game).check(make(source), 1000).win.middle
        hits = sum(each_seed(functools.partial(covers, make, value), 60))
        rows.append(
            {
                "Player": kind,
                "True": number(value, digits=3),
                "Covered": percent(hits / 60, share_interval(hits, 60)),
            }
        )
    print(Table("95% credible ranges from 50 games on small, 60 times each", rows))


def refine():
    player, most = SIMULATED_PLAYERS["expert"], 10_000

    def moves_needed(game, target, seed):
        rng = np.random.default_rng(seed)
        first = Strategy.from_recordings(record_games(player, Game("ring"), 2, rng))

        def is_short(strategy):
            return evaluate(SafeAgent(strategy), game, 1000, rng).win_rate < target

        def ordinary(mazes):
            strategy, moves = first, 0
            while moves < most and is_short(strategy):
                (played,) = record_games(player, mazes[rng.integers(len(mazes))], 1, rng)
                strategy, moves = strategy + Strategy.from_recordings(played), moves + played.rounds
            return moves

        with tempfile.TemporaryDirectory() as folder:
            loop = Refinement(first, game, folder, player.name, seed=seed)
            while (
                loop.moves_made < most and is_short(loop.strategy) and (spots := loop.weak_spots())
            ):
                loop.drill(SimulatedSeat(player), spots)
        drills = most if is_short(loop.strategy) and not loop.weak_spots() else loop.moves_made
        return drills, ordinary([game]), ordinary([Game(name) for name in TRAINING])

    headings = "Drills", "Games on that layout", "Games on the training layouts"
    rows = []
    for layout, target in (("small", 0.8), ("medium", 0.5)):
        moves = np.transpose(each_seed(functools.partial(moves_needed, Game(layout), target), 20))
        cells = (
            f"{number(own.mean(), mean_interval(own), 0)}, most {own.max():,}" for own in moves
        )
        rows.append({"Target": f"{target} on {layout}"} | dict(zip(headings, cells, strict=True)))
    print(Table("Moves of the simulated expert until Safe wins that often", rows, "Over 20 seeds."))


STUDIES = {
    own.__name__: own
    for own in (learners, ppo, jansen, warm_starts, ghosts, pooled, credible, refine)
}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("studies", nargs="*", default=STUDIES, help=", ".join(STUDIES))
parser.add_argument("--layouts", type=Path, help="a folder of Berkeley's .lay files")
parser.add_argument("--recordings", action="append", default=[], help="a player's folder")
options = parser.parse_args()
for name in options.studies:
    STUDIES[name]()
