"""Any agents side by side, over layouts, ghost policies and training seeds."""

import functools
import hashlib
import itertools
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from gym_pacman_hitl import ROUND_LIMIT
from gym_pacman_hitl.agents.foreign import as_policy
from gym_pacman_hitl.agents.learner import checked_settings
from gym_pacman_hitl.agents.shielded import ShieldedPolicy
from gym_pacman_hitl.envs.setting import Setting
from gym_pacman_hitl.errors import PacmanError, whole_number
from gym_pacman_hitl.experiments.lookup import (
    AgentName,
    check_effort,
    learner_class,
    learner_options,
    load_agent,
)
from gym_pacman_hitl.experiments.parallel import run_jobs
from gym_pacman_hitl.experiments.standings import Standing, standing
from gym_pacman_hitl.experiments.trials import Trial, find_optimum, measure, train_and_measure
from gym_pacman_hitl.files import PathLike, write_text
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.ghosts import GhostPolicy
from gym_pacman_hitl.game.layout import Layout
from gym_pacman_hitl.game.shield import OnlineShield
from gym_pacman_hitl.results import CONFIDENCE, Result
from gym_pacman_hitl.verification.optimal import Optimum


@dataclass(frozen=True)
class Comparison(Result):
    rows: list[Standing]
    optima: list[Optimum]  # of the games that Storm could solve

    def __str__(self) -> str:
        from gym_pacman_hitl.experiments.comparison_report import comparison_tables

        return "\n".join(map(str, comparison_tables(self)))

    def save(self, folder: PathLike) -> Path:
        """Write `results.csv`, `results.json` and `report.html`, whose path is returned."""
        from gym_pacman_hitl.experiments.comparison_report import save_comparison

        return save_comparison(self, Path(folder))


@dataclass
class _Run:
    job: functools.partial[list[Any]]
    inputs: list[Any] | None  # all that the answer depends on; None if that cannot be known
    schema: Any = list[Trial]
    answer: list[Any] = field(default_factory=list)


def compare(
    agents: Sequence[Any] | Mapping[str, Any],
    layouts: Sequence[PathLike | Layout] = ("small",),
    ghosts: Sequence[PathLike | GhostPolicy] = ("random",),
    *,
    num_ghosts: int | None = None,
    rewards: str = "berkeley",
    round_limit: int = ROUND_LIMIT,
    games: int = 1000,
    seeds: int = 5,
    episodes: int | None = None,
    shield: bool = False,
    shield_options: dict[str, Any] | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    workers: int | None = 1,
    ray: str | None = None,
) -> Comparison:
    """Test each agent in each game. A learner's name with no file is trained once for each seed.

    Args:
        agents: names as `load_agent` takes them, or policies; as a mapping, under your own labels.
        games: test games for each agent, and for each seed of a learner.
        shield: put every agent behind a shield. The option `shield` in a name does it for one.
        out: a folder that keeps finished runs, so that the same call goes on where it stopped.
        workers: local processes, or None for one on each core.
        ray: the address of a Ray cluster to run on instead.
    """
    plan = _Plan(
        whole_number("games", games, 1),
        whole_number("seeds", seeds, 1),
        episodes,
        whole_number("seed", seed),
        shield,
        shield_options or {},
    )
    if not (entries := _labelled(agents)):
        raise PacmanError("name at least one agent to compare")
    grid, names = [], set()
    for layout, policy in itertools.product(_several(layouts), _several(ghosts)):
        setting = Setting(Game(layout, policy, num_ghosts, rewards), round_limit=round_limit)
        name = f"{setting.game.layout.name} with {setting.game.ghosts.name} ghosts"
        if name in names:
            raise PacmanError(f"two games are called {name}, so their rows could not be told apart")
        names.add(name)
        best = _Run(functools.partial(find_optimum, setting), _game_inputs(setting), list[Optimum])
        grid.append((best, plan.lineup(entries, setting)))
    runs = [run for best, lineup in grid for own in ([best], *lineup.values()) for run in own]
    _complete(runs, None if out is None else Path(out) / "runs", workers, ray)

    rows = [
        standing(label + note, trials, next(iter(best.answer), None))
        for best, lineup in grid
        for label, own in lineup.items()
        for note, trials in zip(
            ("", ", then unshielded"), zip(*(run.answer for run in own), strict=True), strict=False
        )
    ]
    context = {"rewards": rewards, "num_ghosts": num_ghosts, "round_limit": round_limit}
    optima = [optimum for best, _ in grid for optimum in best.answer]
    return Comparison(context | {"seed": seed, "confidence": CONFIDENCE}, rows, optima)


@dataclass(frozen=True)
class _Plan:
    games: int
    seeds: int
    episodes: int | None
    seed: int
    shield_all: bool
    shield: dict[str, Any]

    def lineup(self, entries: dict[str, Any], setting: Setting) -> dict[str, list[_Run]]:
        """Each label's runs. Agents are loaded here, so a bad name fails before any work."""
        lineup, shielded = {}, set()
        for label, agent in entries.items():
            name = AgentName.parse(agent) if isinstance(agent, str) else None
            wanted = (
                self.shield_all if name is None else name.options.get("shield", self.shield_all)
            )
            if name is not None and name.is_untrained:
                runs = self._training(name, setting, wanted)
            else:
                policy, runs = self._testing(agent, setting, wanted)
                wanted = isinstance(policy, ShieldedPolicy)
                if "simulated" in policy.name and "simulated" not in label:
                    label += " (simulated)"
            if wanted:
                shielded.add(name and name.kind)
            lineup[f"shielded {label}" if wanted and "shield" not in label else label] = runs
        if shielded and "random" not in shielded:  # the shield alone may do all the work
            lineup["shielded random"] = self._testing("random", setting, True)[1]
        return lineup

    def _testing(self, agent: Any, setting: Setting, shielded: bool) -> tuple[Any, list[_Run]]:
        game, shield = setting.game, self.shield if shielded else None
        if isinstance(agent, str):
            policy = load_agent(agent, game, shield)
            inputs = self._inputs(AgentName.parse(agent), setting, shield, self.seed)
        else:
            policy, inputs = as_policy(agent), None
            if shielded:
                policy = ShieldedPolicy(policy, OnlineShield(game, **self.shield))
        job = functools.partial(measure, policy, setting, self.games, self.seed)
        return policy, [_Run(job, inputs)]

    def _training(self, name: AgentName, setting: Setting, shielded: bool) -> list[_Run]:
        learner, options = learner_class(name.kind), learner_options(name.options, setting.game)
        options.pop("shield", None)
        effort: dict[str, int] = {
            key: options.pop(key) for key in ("episodes", "steps") if key in options
        }
        if not effort and self.episodes is not None:
            effort = {"episodes": self.episodes}
        check_effort(learner, effort)
        own = {key: value for key, value in options.items() if key != "warm_start"}
        checked_settings(learner.Settings, name.kind, own)
        shield = OnlineShield(setting.game, **self.shield) if shielded else None
        school = Setting(setting.game, shield=shield, round_limit=setting.round_limit)
        train = functools.partial(train_and_measure, name.kind, options, effort, school, self.games)
        details = [effort, self.shield if shielded else None]
        return [
            _Run(functools.partial(train, seed), self._inputs(name, setting, details, seed))
            for seed in range(self.seed, self.seed + self.seeds)
        ]

    def _inputs(
        self, name: AgentName, setting: Setting, details: Any, seed: int
    ) -> list[Any] | None:
        warm_start, game = str(name.options.get("warm_start", "")), _game_inputs(setting)
        if game is None or not name.is_own or (warm_start and not Path(warm_start).exists()):
            return None
        files = [_digest(Path(path)) for path in (name.source, warm_start) if path]
        return [*game, name, files, details, self.games, seed]


def _labelled(agents: Sequence[Any] | Mapping[str, Any]) -> dict[str, Any]:
    if isinstance(agents, Mapping):
        return dict(agents)
    entries: dict[str, Any] = {}
    for agent in _several(agents):
        label = agent if isinstance(agent, str) else as_policy(agent).name
        is_new = entries.get(label, agent) == agent
        entries[label if is_new else f"{label} #{len(entries) + 1}"] = agent
    return entries


def _several(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | os.PathLike | Layout | GhostPolicy) else list(given)


def _game_inputs(setting: Setting) -> list[Any] | None:
    game = setting.game
    if not type(game.ghosts).__module__.startswith("gym_pacman_hitl."):
        return None
    return [game.layout.rows, game.describe(), repr(game.ghosts), setting.round_limit]


def _complete(runs: list[_Run], store: Path | None, workers: int | None, ray: str | None) -> None:
    """Give each run its answer: from the store if nothing that it depends on has changed."""
    waiting = []
    for run in runs:
        file = None
        if store is not None and run.inputs is not None:
            key = hashlib.sha256(repr([_code_digest(), run.inputs]).encode()).hexdigest()
            file = store / f"{key[:32]}.json"
            try:
                run.answer = msgspec.json.decode(file.read_bytes(), type=run.schema)
                continue
            except (FileNotFoundError, msgspec.DecodeError):
                pass
        waiting.append((run, file))
    waiting.sort(key=lambda entry: entry[0].job.func is not train_and_measure)  # long ones first
    for number, answer in run_jobs("Comparing", [run.job for run, _ in waiting], workers, ray):
        run, file = waiting[number]
        run.answer = answer
        if file is not None and answer:
            write_text(file, msgspec.json.encode(answer).decode())


def _digest(path: Path, pattern: str = "*") -> str:
    files = sorted(path.rglob(pattern)) if path.is_dir() else [path]
    contents = (file.read_bytes() for file in files if file.is_file())
    return hashlib.sha256(b"".join(contents)).hexdigest()


@functools.cache
def _code_digest() -> list[str]:
    parts = (f"gym_pacman_hitl{part}" for part in ("", ".agents", ".verification"))
    return [_digest(Path(str(sys.modules[part].__file__)).parent, "*.py") for part in parts]
