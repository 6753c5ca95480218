"""The commands that make strategies: `strategy` and `refine`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from gym_pacman_hitl.cli.command import Output
from gym_pacman_hitl.cli.options import Folder, Layout, Rules, Seating, Seed
from gym_pacman_hitl.errors import PacmanError

if TYPE_CHECKING:
    from gym_pacman_hitl.recordings.recording import Recording


def strategy(
    sources: Annotated[
        list[Path], Argument(metavar="RECORDING...", help="Files, folders, or strategies to add.")
    ],
    rules: Rules,
    out: Annotated[Path | None, Option("--out", "-o", help="The strategy's JSON file.")] = None,
    player: Annotated[str | None, Option(help="Use only this player's games.")] = None,
    observations: Annotated[
        int | None, Option(min=1, help="Use only the first so many, and hold out the later games.")
    ] = None,
    show: Annotated[int, Option(min=0, help="How many common situations to list.")] = 5,
    picture: Annotated[Path | None, Option(help="Draw it, as .png, .svg or .pdf.")] = None,
    assess: Annotated[bool, Option(help="Predict held-out games, and chart the win rate.")] = True,
    layout: Layout = "small",
    seed: Seed = 0,
) -> Output:
    """Turn recordings into a strategy, and show what it has learned."""
    from gym_pacman_hitl.agents.strategy import Strategy
    from gym_pacman_hitl.experiments import imitation, strategy_report
    from gym_pacman_hitl.experiments.lookup import check_replaceable, is_strategy_file
    from gym_pacman_hitl.experiments.tables import percent
    from gym_pacman_hitl.recordings.reading import games_of

    maze = rules.game(layout)
    saved = [Strategy.load(source) for source in sources if is_strategy_file(source)]
    paths = [source for source in sources if not is_strategy_file(source)]
    if saved and (player or observations):
        raise PacmanError("--player and --observations choose among recordings, not strategies")
    games = games_of(player, paths) if paths else []
    result = (Strategy.from_recordings(games, observations) if games else Strategy()).merge(*saved)
    if out is not None:
        check_replaceable(out)
        result.save(out)
    rate, interval = strategy_report.own_win_rate(result)
    values = {
        name: getattr(result, name) for name in ("games", "observations", "players", "simulated")
    }
    values |= {"own_win_rate": rate, "own_win_rate_interval": interval}
    output = Output(values, repr(result), f"The player's own win rate: {percent(rate, interval)}\n")
    pieces = result.coverage()
    output.add({"coverage": pieces}, strategy_report.coverage_table(pieces))
    if show and result.observations:
        output.add({}, strategy_report.situations_table(result, show))
    curve = []
    if assess and not saved and result.observations:
        _add_likeness(output, games[: result.games], games[result.games :], observations)
        curve = imitation.learning_curve(games, maze, result.observations, seed=seed)
        output.add({"curve": curve}, strategy_report.curve_table(curve, maze.layout.name))
    if picture is not None:
        from gym_pacman_hitl.experiments.plots import save_figure

        save_figure(strategy_report.strategy_figure(result, curve), picture)
    for key, file in (("picture", picture), ("file", out)):
        if file is not None:
            output.add({key: str(file)}, f"Wrote {file}")
    return output


def refine(
    seating: Seating,
    rules: Rules,
    sources: Annotated[
        list[Path] | None,
        Argument(
            metavar="[RECORDING]...", help="Or strategies. The player's games in --out are added."
        ),
    ] = None,
    out: Folder = Path("recordings"),
    layout: Layout = "small",
    agent: Annotated[str, Option(help="The kind of agent to verify, such as pooled.")] = "safe",
    rounds: Annotated[int, Option(min=0, help="Times to drill and verify again.")] = 5,
    drills: Annotated[int, Option(min=1, help="Drills in each round.")] = 8,
    moves: Annotated[int, Option(min=1, help="The most moves of one drill.")] = 6,
    lead: Annotated[int, Option(min=0, help="Moves before the weak spot to start at.")] = 0,
    target: Annotated[
        float | None, Option(min=0, max=1, help="Stop at this win probability.")
    ] = None,
    save: Annotated[Path | None, Option("--strategy", help="Also write the new strategy.")] = None,
    seed: Seed = 0,
) -> Output:
    """Find a strategy's weak spots, and have the person play them."""
    from gym_pacman_hitl.experiments import lookup
    from gym_pacman_hitl.experiments.refining import Refinement
    from gym_pacman_hitl.recordings.study import Study

    game = rules.game(layout)
    player, open_seat = seating.seat(game)
    if save is not None:
        lookup.check_replaceable(save)
    study = Study(player, out, [game])
    given = sources or []
    if study.recordings and any(map(lookup.is_strategy_file, given)):
        raise PacmanError(
            f"{out} holds games of {study.player}, which a strategy may have counted already:"
            " name recordings and no strategy, or choose another --out"
        )
    known = lookup.load_strategy(*given, *study.recordings)
    options = {"drills": drills, "moves": moves, "lead": lead, "seed": seed}
    loop = Refinement(known, game, out, study.player, agent=agent, **options)
    try:
        with open_seat() as seat:
            loop.run(seat, rounds, target)
    finally:
        if save is not None and loop.checkpoints:
            loop.strategy.save(save)
    if loop.strategy.observations > loop.checkpoints[-1].observations:
        loop.verify()  # the person stopped between two verifications
    values = game.describe() | {"player": loop.strategy.name, "agent": agent}
    values |= {"observations": loop.strategy.observations, "win": loop.checkpoints[-1].win}
    return Output(
        values | {"checkpoints": loop.checkpoints}, loop.table(), f"The drills are in {out}"
    )


def _add_likeness(
    output: Output, used: list["Recording"], later: list["Recording"], observations: int | None
) -> None:
    from gym_pacman_hitl.experiments import imitation, strategy_report

    if later or len(used) > 1:
        rows = imitation.likeness(used, later or None, observations)
        output.add({"held_out": rows}, strategy_report.likeness_table(rows))
