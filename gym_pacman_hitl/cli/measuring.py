"""The commands that measure one agent: `evaluate`, `verify` and `tree`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from gym_pacman_hitl import ROUND_LIMIT
from gym_pacman_hitl.cli.command import Output
from gym_pacman_hitl.cli.options import (
    Agent,
    Layout,
    RoundLimit,
    Rules,
    Seed,
    Shielding,
    contestant,
)
from gym_pacman_hitl.errors import PacmanError, one_of

if TYPE_CHECKING:
    from gym_pacman_hitl.agents.policy import Policy
    from gym_pacman_hitl.verification.verifier import Verifier


def evaluate(
    agent: Agent,
    rules: Rules,
    shielding: Shielding,
    layout: Layout = "small",
    games: Annotated[int, Option(min=1, help="How many games to play.")] = 1000,
    round_limit: RoundLimit = ROUND_LIMIT,
    seed: Seed = 0,
) -> Output:
    """Play test games: win rate, score and random choices."""
    from gym_pacman_hitl.experiments import comparison_report, evaluation, standings, trials

    policy, setting = contestant(agent, layout, rules, shielding, round_limit)
    runs = {policy.name: evaluation.evaluate(policy, setting, games, seed)}
    values = runs[policy.name].to_dict()
    if (baseline := _shielded_random(policy)) is not None:
        runs[baseline.name] = evaluation.evaluate(baseline, setting, games, seed)
        values["shielded_random"] = runs[baseline.name].to_dict()
    rows = [standings.standing(name, [trials.Trial(run, None)], None) for name, run in runs.items()]
    return Output(values, comparison_report.runs_table(rows, round_limit))


def verify(
    agent: Agent,
    rules: Rules,
    shielding: Shielding,
    layout: Layout = "small",
    horizon: Annotated[int | None, Option(help="Rounds.  [default: unbounded]")] = None,
    method: Annotated[str, Option(help="auto, exact or statistical.")] = "auto",
    budget: Annotated[int, Option(help="The most states of an exact model.")] = 2_000_000,
    games: Annotated[
        int | None, Option(min=1, help="Games to sample, if it comes to that.")
    ] = None,
    confidence: Annotated[float, Option(help="Of sampled intervals.")] = 0.95,
    round_limit: RoundLimit = ROUND_LIMIT,
    optimum: Annotated[
        bool, Option("--optimum", help="Also the best that any policy can do, and the gap.")
    ] = False,
    credible: Annotated[
        bool, Option("--credible", help="Also the win probabilities that the counts support.")
    ] = False,
    deaths: Annotated[
        Path | None,
        Option(file_okay=False, help="A folder for the likeliest deaths and a heat map."),
    ] = None,
    formula: Annotated[
        list[str] | None, Option("--property", help="A PCTL property of your own; may be repeated.")
    ] = None,
    export: Annotated[Path | None, Option(help="Write the model as .drn or .umb.")] = None,
    mdp: Annotated[
        bool, Option("--mdp", help="--property and --export take the MDP, not the agent's chain.")
    ] = False,
    seed: Seed = 0,
) -> Output:
    """The probabilities of a win and of death, and the expected score."""
    from gym_pacman_hitl.verification.export import checked_export_path
    from gym_pacman_hitl.verification.verifier import Verifier

    if export is not None:
        checked_export_path(export)
    policy, setting = contestant(agent, layout, rules, shielding, round_limit)
    verifier = Verifier(setting, budget)
    how: dict[str, Any] = {"method": method, "games": games, "confidence": confidence, "seed": seed}
    result = verifier.check(policy, horizon, **how)
    output = Output(result.to_dict(), f"{policy.name} ({policy.selection}): {result}")
    if (baseline := _shielded_random(policy)) is not None:
        if result.method == "statistical" and games is None:
            how |= {"method": "statistical", "games": min(result.games or 1000, 1000)}
        beside = verifier.check(baseline, horizon, **how)
        output.add({"shielded_random": beside.to_dict()}, f"{baseline.name}: {beside}")
    if result.context["shield"] is not None:
        _add_interventions(output, policy, verifier, seed)
    if credible:
        spread = verifier.credible(policy, horizon, games=games, credibility=confidence, seed=seed)
        output.add({"credible": spread.to_dict(), "credible_win": spread.win}, spread)
    if optimum:
        best = verifier.optimum(horizon)
        gap = best.gap(result.win)
        output.add({"optimum": best.to_dict(), "gap": gap}, f"{best}; this agent's gap is {gap}")
    subject = None if mdp else policy
    if formula:
        answers = {text: verifier.query(text, subject) for text in formula}
        output.add({"properties": answers}, *(f"{text}: {own}" for text, own in answers.items()))
    if export is not None:
        table = verifier.export(export, subject)
        output.add({"model": str(export), "state_table": str(table)}, f"Wrote {export} and {table}")
    if deaths is not None:
        _add_deaths(output, policy, verifier, horizon, deaths, result.method, games, seed)
    return output


def tree(
    agent: Agent,
    rules: Rules,
    shielding: Shielding,
    layout: Layout = "small",
    steps: Annotated[int, Option(help="The depth of the tree.")] = 30,
    budget: Annotated[int, Option(help="Merged nodes a step, past which it thins.")] = 250_000,
    risk_horizon: Annotated[int, Option(help="Rounds that the risks look ahead.")] = 10,
    engine: Annotated[str, Option(help="For the risks: auto, storm or search.")] = "auto",
    plot: Annotated[Path | None, Option(help="Draw the columns, as .png, .svg or .pdf.")] = None,
    seed: Seed = 0,
) -> Output:
    """The thesis's policy tree, beside the true probabilities."""
    from gym_pacman_hitl.verification.verifier import Verifier, risk_shield

    if plot is not None:
        from gym_pacman_hitl.experiments import plots

        plots.picture_format(plot)
    policy, setting = contestant(agent, layout, rules, shielding)
    named = None if one_of("engine", engine, ("auto", "storm", "search")) == "auto" else engine
    shield = risk_shield(setting.game, risk_horizon, named)
    grown = Verifier(setting).tree(policy, steps, shield=shield, budget=budget, seed=seed)
    if plot is not None:
        plots.save_figure(plots.tree_figure({policy.name: grown}), plot)
    note = (
        "death_ratio and death_probability are the thesis's measures, and not probabilities of"
        " anything. death and win are the true ones."
    )
    if not grown[-1].exact:
        note += " --json gives each estimate's interval."
    return Output(grown.to_dict(), grown, note)


def _shielded_random(policy: "Policy") -> "Policy | None":
    """What a shielded result has to stand beside, since the shield alone may do all the work."""
    from gym_pacman_hitl.agents import RandomAgent, ShieldedPolicy

    if not isinstance(policy, ShieldedPolicy) or isinstance(policy.policy, RandomAgent):
        return None
    return ShieldedPolicy(RandomAgent(), policy.shield)


def _add_interventions(output: Output, policy: "Policy", verifier: "Verifier", seed: int) -> None:
    from gym_pacman_hitl.experiments.evaluation import evaluate as test_runs

    runs = test_runs(policy, verifier.setting, 200, seed)
    counts = {"games": runs.games, "steps": runs.steps, "interventions": runs.interventions}
    text = f"In {runs.games} test games the shield stepped in {runs.interventions:,} times"
    assumed = runs.context["shield"]["ghosts"]
    text += f" in {runs.steps:,} rounds." + (f" It assumes {assumed} ghosts." if assumed else "")
    output.add({"test_runs": counts}, text)


def _add_deaths(
    output: Output,
    policy: "Policy",
    verifier: "Verifier",
    horizon: int | None,
    folder: Path,
    method: str,
    games: int | None,
    seed: int,
) -> None:
    from gym_pacman_hitl.experiments import plots
    from gym_pacman_hitl.recordings import replay, save_recordings

    if policy.has_memory:
        raise PacmanError("--deaths needs a policy without memory: leave out --patience")
    cells = verifier.death_map(policy, horizon, method=method, games=games, seed=seed)
    plots.save_figure(plots.death_map_figure(cells), folder / "deaths.png")
    paths = verifier.death_paths(policy, 3, horizon)
    output.add(
        {"death_map": cells.to_dict(), "death_paths": paths}, f"Wrote {folder / 'deaths.png'}"
    )
    if paths:
        save_recordings([path.recording for path in paths], folder / "deaths.jsonl")
    for number, path in enumerate(paths, 1):
        file = folder / f"death-{number}.gif"
        replay.save_gif(path.recording, file, speed=3)
        hedge = "" if path.proved else " (the likeliest found; the search was not complete)"
        output.add({}, f"{file}: {path.rounds} rounds, probability {path.probability:.4g}{hedge}")
