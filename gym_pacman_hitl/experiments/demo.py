"""The experiment of Bergau 2019 from end to end: games, strategies, agents, verification."""

import functools
import importlib.util
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gym_pacman_hitl.agents.human import RandomAgent, SafeAgent
from gym_pacman_hitl.agents.runs import record_games
from gym_pacman_hitl.agents.simulated import SIMULATED_PLAYERS
from gym_pacman_hitl.agents.strategy import Strategy
from gym_pacman_hitl.errors import PacmanError
from gym_pacman_hitl.experiments.comparison import Comparison, compare
from gym_pacman_hitl.experiments.lookup import IMITATORS
from gym_pacman_hitl.experiments.parallel import run_all
from gym_pacman_hitl.files import PathLike
from gym_pacman_hitl.game.chance import generator
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.layouts import TRAINING
from gym_pacman_hitl.recordings.reading import Sources, by_player
from gym_pacman_hitl.recordings.recorder import file_stem, save_recordings
from gym_pacman_hitl.recordings.recording import Recording
from gym_pacman_hitl.recordings.study import deal
from gym_pacman_hitl.verification.storm import stormpy
from gym_pacman_hitl.verification.tree import NODE_BUDGET, Tree
from gym_pacman_hitl.verification.verifier import Verifier, is_small

THESIS_OBSERVATIONS = dict(zip(SIMULATED_PLAYERS, (1597, 2397, 4016, 6085), strict=True))
_SEEDS = 3
_PPO = "ppo,steps=250000"
_TREE_BUDGET_ON_LARGE_MAZES = 20_000


@dataclass(frozen=True)
class Demo:
    recordings: dict[str, list[Recording]]  # by player, as are the strategies
    strategies: dict[str, Strategy]
    games: list[Game]
    comparison: Comparison
    trees: list[dict[str, Tree]]  # for each game, by agent
    omissions: list[str]


def simulate_study(skill: str, observations: int, seed: int = 0) -> list[Recording]:
    """Whole games of a simulated player on the training layouts, up to so many observations."""
    player, rng = SIMULATED_PLAYERS[skill], generator(seed)
    games = [Game(name) for name in TRAINING]
    recordings: list[Recording] = []
    while observations > 0:
        recordings += record_games(player, deal(games, len(recordings), [seed]), 1, rng)
        observations -= int((~recordings[-1].relative_moves().fatal).sum())
    return recordings


def run_demo(
    out: PathLike,
    recordings: Sources | None = None,
    layouts: Sequence[PathLike] = ("small", "large"),
    *,
    games: int = 1000,
    seed: int = 0,
    workers: int | None = 1,
    **rules: Any,
) -> Demo:
    """Without recordings, four simulated players make some. `rules` are options of `Game`."""
    stormpy()
    folder, mazes = Path(out), [Game(layout, **rules) for layout in layouts]
    if not mazes:
        raise PacmanError("the demo needs a layout")
    players = _simulated(folder, seed) if recordings is None else by_player(recordings)
    strategies = {name: Strategy.from_recordings(own) for name, own in players.items()}
    files = {}
    for number, (name, strategy) in enumerate(strategies.items(), 1):
        files[name] = folder / "strategies" / f"{number}-{file_stem(name)}.json"
        strategy.save(files[name])

    has_ppo = all(map(importlib.util.find_spec, ("stable_baselines3", "sb3_contrib")))
    parts = [
        compare(
            _lineup(files, is_small(game), has_ppo),
            [game.layout],
            [game.ghosts],
            rewards=game.rewards,
            games=games,
            seeds=_SEEDS,
            seed=seed,
            out=folder,
            workers=workers,
        )
        for game in mazes
    ]
    comparison = Comparison(
        parts[0].context,
        [row for part in parts for row in part.rows],
        [optimum for part in parts for optimum in part.optima],
    )
    omissions = [] if has_ppo else ['PPO is left out: it needs the extra, pip install ".[sb3]".']
    trees = _trees(mazes, strategies, seed, workers)
    return Demo(players, strategies, mazes, comparison, trees, omissions)


def _simulated(folder: Path, seed: int) -> dict[str, list[Recording]]:
    players = {}
    for number, (skill, observations) in enumerate(THESIS_OBSERVATIONS.items()):
        own = simulate_study(skill, observations, seed * len(THESIS_OBSERVATIONS) + number)
        save_recordings(own, folder / "simulated-games" / f"{skill}.jsonl")
        players[own[0].player] = own
    return players


def _lineup(files: Mapping[str, Path], small: bool, has_ppo: bool) -> dict[str, str]:
    lineup = {"Random": "random"}
    kinds = {kind.title(): kind for kind in IMITATORS} | {"Faithful pooled": "pooled,temperature=1"}
    for (player, file), (title, kind) in itertools.product(files.items(), kinds.items()):
        lineup[f"{title} of {player}"] = f"{kind}:{file}"
    lineup["Random, shielded"] = "random,shield"
    for player, file in files.items():
        lineup[f"Safe of {player}, shielded"] = f"safe,shield:{file}"
    if not small:
        return lineup | {"Approximate Q-learning": "approx-q,episodes=200"}
    return lineup | {"Q-learning": "q"} | ({"PPO": _PPO} if has_ppo else {})


def _trees(
    mazes: Sequence[Game], strategies: Mapping[str, Strategy], seed: int, workers: int | None
) -> list[dict[str, Tree]]:
    agents = {f"Safe of {name}": SafeAgent(own) for name, own in strategies.items()}
    everyone = {**agents, "Random": RandomAgent()}
    jobs = [
        functools.partial(
            Verifier(game).tree,
            agent,
            seed=seed,
            budget=NODE_BUDGET if is_small(game) else _TREE_BUDGET_ON_LARGE_MAZES,
        )
        for game in mazes
        for agent in everyone.values()
    ]
    grown = iter(run_all("Growing policy trees", jobs, workers))
    return [{name: next(grown) for name in everyone} for _ in mazes]
