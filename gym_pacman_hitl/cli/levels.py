"""The level-k commands: `level-k` and `observe`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from gym_pacman_hitl.cli.command import Output
from gym_pacman_hitl.cli.options import Folder, Layout, NumGhosts, Recordings, Rewards, Seed


def level_k(
    levels: Annotated[int, Option(help="The highest level: odd is Pac-Man, even ghosts.")] = 5,
    out: Folder = Path("ladder"),
    layout: Layout = "medium",
    num_ghosts: NumGhosts = None,
    rewards: Rewards = "level-k",
    hierarchy: Annotated[
        bool, Option("--hierarchy", help="Cognitive hierarchy: answer a mix of all lower levels.")
    ] = False,
    tau: Annotated[float, Option(help="The mean of that Poisson mix.")] = 1.5,
    deep: Annotated[str, Option(help="Deep Q-learning for: none, pacman, ghosts, both.")] = "none",
    effort: Annotated[float, Option(help="Scales the games of training.")] = 1.0,
    games: Annotated[int, Option(min=1, help="Test games for each pair of levels.")] = 300,
    paper: Annotated[
        bool, Option("--paper", help="Reproduce table 2 of Sarabu et al. instead.")
    ] = False,
    seed: Seed = 0,
) -> Output:
    """Train a level-k ladder and cross-play it. It resumes."""
    from gym_pacman_hitl.experiments import ladder_report, sarabu
    from gym_pacman_hitl.experiments.cross_play import cross_play
    from gym_pacman_hitl.experiments.ladder import Ladder
    from gym_pacman_hitl.game.game import Game

    if paper:
        replication = sarabu.replicate(games=games, seed=seed, effort=effort, workers=None)
        report = replication.save(out / "paper")
        values = {"report": str(report)} | replication.to_dict()
        return Output(values, replication.table(), f"The report is {report}")
    game = Game(layout, "random", num_ghosts, rewards)
    ladder = Ladder(game, out, hierarchy=hierarchy, tau=tau, deep=deep, effort=effort, seed=seed)
    result = cross_play(ladder.climb(levels), games, seed)
    report = ladder_report.save_cross_play(result, out)
    files = {level: str(ladder.file(level)) for level in range(1, levels + 1)}
    values = {"report": str(report), "files": files} | result.to_dict()
    return Output(values, *ladder_report.tables(result), f"The report is {report}")


def observe(
    recordings: Recordings,
    ladder: Annotated[Path, Option(help="A folder from level-k.")] = Path("ladder"),
    ghosts: Annotated[bool, Option("--watch-ghosts", help="Judge the ghosts instead.")] = False,
) -> Output:
    """At which of a ladder's levels did each player play?"""
    from gym_pacman_hitl.agents.observer import LevelObserver
    from gym_pacman_hitl.experiments.ladder import Ladder
    from gym_pacman_hitl.experiments.tables import Table, count, percent
    from gym_pacman_hitl.recordings.reading import by_player

    trained = Ladder.load(ladder)
    players: dict[str, Any] = {}
    for player, games in by_player(recordings).items():
        observer = LevelObserver(trained.ghosts if ghosts else trained.pacman)
        observer.read(games)
        players[player] = {"games": len(games), "level": observer.level}
        players[player] |= {"posterior": observer.posterior, "lapse": observer.lapse}
    rows = [
        {"Player": player, "Games": count(own["games"])}
        | {f"Level {level}": percent(chance) for level, chance in own["posterior"].items()}
        | {"Lapses": f"{own['lapse']:.0%}"}
        for player, own in players.items()
    ]
    note = "Lapses: the share of moves that the level leaves to chance. Many mean that none fits."
    title = f"The posterior over {'the ghosts of each player' if ghosts else 'levels'}"
    return Output({"players": players}, Table(title, rows, note))
