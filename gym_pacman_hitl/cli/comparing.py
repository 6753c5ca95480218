"""The commands that train and compare: `demo`, `train` and `compare`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from gym_pacman_hitl import ROUND_LIMIT
from gym_pacman_hitl.cli.command import Output
from gym_pacman_hitl.cli.options import (
    GHOSTS_HELP,
    Folder,
    Layouts,
    NumGhosts,
    Rewards,
    RoundLimit,
    Rules,
    Seed,
    Shielding,
    Workers,
)

Games = Annotated[int, Option(min=1, help="Test games for each agent and training seed.")]
Episodes = Annotated[int | None, Option(min=1, help="Training games.  [default: the learner's]")]


def demo(
    rules: Rules,
    recordings: Annotated[
        list[Path] | None, Argument(help="Files or folders.  [default: four simulated players]")
    ] = None,
    out: Folder = Path("demo"),
    layout: Layouts = None,
    games: Games = 1000,
    workers: Workers = None,
    seed: Seed = 0,
) -> Output:
    """Run the whole pipeline, and write report.html."""
    from gym_pacman_hitl.experiments import comparison_report, demo_report
    from gym_pacman_hitl.experiments.demo import run_demo

    layouts = layout or ["small", "large"]
    result = run_demo(
        out, recordings or None, layouts, games=games, seed=seed, workers=workers, **vars(rules)
    )
    report = demo_report.save_demo(result, out)
    players = {
        name: {"games": own.games, "observations": own.observations, "simulated": own.simulated}
        for name, own in result.strategies.items()
    }
    values = {"report": str(report), "players": players, "omissions": result.omissions}
    _, first = next(comparison_report.by_game(result.comparison))
    tables = comparison_report.game_tables(result.comparison, first)
    blocks = demo_report.players_table(result), *tables[:2][-1:], *result.omissions
    return Output(values | result.comparison.to_dict(), *blocks, f"The report is {report}")


def train(
    kind: Annotated[str, Argument(help="q, approx-q, ppo, maskable-ppo or dqn.")],
    out: Annotated[Path, Option("--out", "-o", dir_okay=False, help="The model's file.")],
    shielding: Shielding,
    layout: Annotated[str | None, Option(help="A name or a .lay file.  [default: small]")] = None,
    ghosts: Annotated[str | None, Option(help=GHOSTS_HELP)] = None,
    num_ghosts: NumGhosts = None,
    rewards: Annotated[str | None, Option(help="berkeley or level-k.")] = None,
    episodes: Episodes = None,
    steps: Annotated[int | None, Option(min=1, help="Training rounds, for a network.")] = None,
    warm_start: Annotated[str | None, Option(help="A strategy, recordings or an AGENT.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the model in --out.")] = False,
    setting: Annotated[
        list[str] | None,
        Option("--set", help="NAME=VALUE, such as features=rich; may be repeated."),
    ] = None,
    round_limit: Annotated[int | None, Option(min=1, help="[default: 1000]")] = None,
    seed: Annotated[int | None, Option(min=0, help="[default: 0]")] = None,
) -> Output:
    """Train a learner and save it. Ctrl-C saves what has been learned."""
    from gym_pacman_hitl.envs.setting import Setting
    from gym_pacman_hitl.experiments import lookup
    from gym_pacman_hitl.files import check_writable
    from gym_pacman_hitl.game.game import Game
    from gym_pacman_hitl.game.shield import OnlineShield

    name = lookup.AgentName.parse(kind)
    learner_class = lookup.learner_class(name.kind)
    options = name.options | dict(map(lookup.parse_option, setting or []))
    options |= _given(warm_start=warm_start, seed=seed)
    effort = _given(episodes=episodes, steps=steps)
    lookup.check_effort(learner_class, effort)
    check_writable(out)

    # What is not given stays as it was in the model that resumes.
    old = Setting(Game())
    if resume:
        old = learner_class.load(out, **lookup.learner_options(_code_in(options), old.game)).setting
    maze = old.game.layout if layout is None else layout
    game = Game(maze, ghosts or old.game.ghosts, num_ghosts, rewards or old.game.rewards)
    chosen = shielding.settings()
    if old.shield is not None:
        chosen = old.shield.settings() | (chosen or {})
    shield = None if chosen is None else OnlineShield(game, **chosen)
    school = Setting(game, shield=shield, round_limit=round_limit or old.round_limit)
    options = lookup.learner_options(options, game)
    learner = learner_class.load(out, **options) if resume else learner_class(school, **options)
    if resume:
        if ghosts is None:
            learner.check_ghosts()
        learner.move_to(school)
    try:
        learner.learn(**effort)
    except KeyboardInterrupt:
        learner.save(out)
        print(f"Stopped after {len(learner.history):,} episodes. Saved {out}: --resume goes on.")
        raise
    learner.save(out)
    history = learner.history
    values = {"file": str(out), "kind": learner.kind, "episodes": len(history)}
    values |= {"wins": history.wins, "deaths": history.deaths} | game.describe()
    text = f"{len(history):,} episodes, {history.wins:,} wins, {history.deaths:,} deaths"
    return Output(values, f"Trained {learner.kind} on {game.layout.name}: {text}. Saved {out}")


def compare(
    agents: Annotated[
        list[str], Argument(metavar="AGENT...", help="A learner with no file is trained here.")
    ],
    shielding: Shielding,
    out: Folder = Path("comparison"),
    layout: Layouts = None,
    ghosts: Annotated[list[str] | None, Option(help=f"{GHOSTS_HELP} May be repeated.")] = None,
    num_ghosts: NumGhosts = None,
    rewards: Rewards = "berkeley",
    games: Games = 1000,
    seeds: Annotated[int, Option(min=1, help="Times that each learner is trained.")] = 5,
    episodes: Episodes = None,
    round_limit: RoundLimit = ROUND_LIMIT,
    workers: Workers = None,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Run on a Ray cluster.")] = None,
    seed: Seed = 0,
) -> Output:
    """Agents side by side. Run it again to go on after an interruption."""
    from gym_pacman_hitl.experiments import comparison

    shield = shielding.settings()
    result = comparison.compare(
        agents,
        layout or ["small"],
        ghosts or ["random"],
        num_ghosts=num_ghosts,
        rewards=rewards,
        round_limit=round_limit,
        games=games,
        seeds=seeds,
        episodes=episodes,
        shield=shield is not None,
        shield_options=shield,
        seed=seed,
        out=out,
        workers=workers,
        ray=ray,
    )
    report = result.save(out)
    return Output({"report": str(report)} | result.to_dict(), result, f"The report is {report}")


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _code_in(options: dict[str, Any]) -> dict[str, Any]:
    """The one option that a model's file cannot hold."""
    return _given(features=options.get("features"))
