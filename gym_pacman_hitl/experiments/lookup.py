"""Agents by name: `KIND`, `KIND:FILE`, `module:policy`, or a plug-in's name.

Options follow the kind, as in `safe,argmax:player.json` or `approx-q,features=rich`.
"""

import importlib
import inspect
import json
import pkgutil
import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Self

from gym_pacman_hitl.agents.foreign import as_policy
from gym_pacman_hitl.agents.human import THESIS_AGENTS, RandomAgent
from gym_pacman_hitl.agents.learner import Learner
from gym_pacman_hitl.agents.policy import Policy
from gym_pacman_hitl.agents.pooled import PooledAgent
from gym_pacman_hitl.agents.shielded import ShieldedPolicy
from gym_pacman_hitl.agents.simulated import SIMULATED_PLAYERS
from gym_pacman_hitl.agents.strategy import FORMAT as STRATEGY_FORMAT
from gym_pacman_hitl.agents.strategy import Strategy
from gym_pacman_hitl.errors import PacmanError, one_of
from gym_pacman_hitl.game.features import FEATURE_SETS
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.shield import OnlineShield
from gym_pacman_hitl.recordings.lines import FORMAT as RECORDING_FORMAT
from gym_pacman_hitl.recordings.recording import Recording
from gym_pacman_hitl.verification.optimal import OptimalAgent

PLUG_INS = "gym_pacman_hitl.agents"
IMITATORS: dict[str, Callable[..., Policy]] = {**THESIS_AGENTS, "pooled": PooledAgent}
LEARNERS = {
    "q": "QLearning",
    "approx-q": "ApproximateQ",
    "ppo": "PPOLearner",
    "maskable-ppo": "MaskablePPOLearner",
    "dqn": "DQNLearner",
}
_OWN_KINDS = ("random", "optimal", "simulated", *IMITATORS, *LEARNERS)
_FLAGS = ("argmax", "sample", "shield")
_MODULE_AND_NAME = re.compile(r"[^\W\d][\w.]*:[^\W\d][\w.]*")


@dataclass(frozen=True)
class AgentName:
    kind: str
    options: dict[str, Any]
    source: str  # what follows the colon

    @classmethod
    def parse(cls, text: str) -> Self:
        head, _, source = text.partition(":")
        kind, *pairs = re.split(r",(?=[A-Za-z])", head)
        options = dict(map(parse_option, pairs))
        for flag in _FLAGS:
            if not isinstance(options.get(flag, True), bool):
                raise PacmanError(f"{flag} is true or false, not {options[flag]!r}")
        return cls(kind, options, source)

    @property
    def is_untrained(self) -> bool:
        return self.kind in LEARNERS and not self.source

    @property
    def is_own(self) -> bool:
        """Whether it runs no code but this package's."""
        features = str(self.options.get("features", "paper"))
        return self.kind in _OWN_KINDS and features in FEATURE_SETS


def parse_option(text: str) -> tuple[str, Any]:
    """`name` is true; the value in `name=value` is a number, true, false, a list or text."""
    name, equals, value = text.partition("=")
    name = name.strip().replace("-", "_")
    try:
        values = json.loads(f"[{value.lower()}]" if equals else "[true]")
    except ValueError:
        return name, value
    return name, values[0] if len(values) == 1 and name != "layers" else values


def load_agent(name: str, game: Game, shield: dict[str, Any] | None = None) -> Policy:
    """The policy that a name stands for. `shield` holds the options of a shield to put around it.

    A model that was trained behind a shield plays behind it, unless its name has `shield=false`.
    """
    agent = AgentName.parse(name)
    options = dict(agent.options)
    argmax, sample, shielded = (options.pop(flag, None) for flag in _FLAGS)
    policy = _made(agent, options, game)
    trained = policy.setting.shield if isinstance(policy, Learner) else None
    if sample:
        if not hasattr(policy, "sampled"):
            raise PacmanError(f"{agent.kind} has no option 'sample': only PPO has")
        policy = policy.sampled()
    policy = policy.argmax() if argmax else policy
    if shielded is False or (shield is None and trained is None and not shielded):
        return policy
    settings = (trained.settings() if trained else {}) | (shield or {})
    replace = trained is not None and not policy.uses_masks
    return ShieldedPolicy(policy, OnlineShield(game, **settings), replace)


def load_strategy(*sources: str | Path | Recording) -> Strategy:
    """The sum of strategy files and of recordings."""
    paths = [source for source in sources if not isinstance(source, Recording)]
    saved = [path for path in paths if is_strategy_file(path)]
    recordings = [source for source in sources if source not in saved]
    own = Strategy.from_recordings(recordings) if recordings else Strategy()
    return own.merge(*map(Strategy.load, saved))


def is_strategy_file(source: str | Path) -> bool:
    """Whatever its name, a strategy says what it is at its start."""
    path = Path(source)
    if not path.is_file():
        return path.suffix.lower() == ".json" and not path.is_dir()
    with path.open("rb") as file:
        head = file.read(200)
    return STRATEGY_FORMAT.encode() in head or (
        path.suffix.lower() == ".json" and RECORDING_FORMAT.encode() not in head
    )


def check_replaceable(path: Path) -> None:
    """A slip in a command must not write a strategy over somebody's games."""
    if path.is_file() and path.stat().st_size and not is_strategy_file(path):
        raise PacmanError(f"{path} exists and is not a strategy: choose another name")


def check_effort(learner: type[Learner], effort: dict[str, int]) -> None:
    if not set(effort) <= set(inspect.signature(learner.learn).parameters):
        raise PacmanError(f"{learner.kind} counts its training in episodes, not steps")


def learner_class(kind: str) -> type[Learner]:
    name = LEARNERS[one_of("learner", kind, LEARNERS)]
    return getattr(importlib.import_module("gym_pacman_hitl.agents"), name)  # type: ignore[no-any-return]


def learner_options(options: dict[str, Any], game: Game) -> dict[str, Any]:
    """Options as typed, with the warm start and the feature function that they name."""
    ready = dict(options)
    if isinstance(source := ready.get("warm_start"), str):
        is_file = Path(source).exists() or source.endswith(".json")
        ready["warm_start"] = load_strategy(source) if is_file else load_agent(source, game)
    if isinstance(features := ready.get("features"), str) and re.search("[.:]", features):
        ready["features"] = _imported(features)
    return ready


def _made(agent: AgentName, options: dict[str, Any], game: Game) -> Policy:
    kind, source = agent.kind, agent.source
    if kind in IMITATORS or kind in LEARNERS:
        if not source:
            origin = "strategy" if kind in IMITATORS else f"train {kind}"
            raise PacmanError(f"write {kind}:FILE, with a file from `pacman-hitl {origin}`")
        if kind in IMITATORS:
            return _called(kind, IMITATORS[kind], options, load_strategy(source))
        return learner_class(kind).read(source, **learner_options(options, game))
    if kind == "random" and not source:
        return _called(kind, lambda: RandomAgent(), options)
    if kind == "optimal" and not source:
        return _called(kind, OptimalAgent, options, game)
    if kind == "simulated":
        skill = one_of("simulated player", source, SIMULATED_PLAYERS)
        return _called(kind, lambda: SIMULATED_PLAYERS[skill], options)
    plug_ins = entry_points(group=PLUG_INS)
    if kind in plug_ins.names:
        return _users_policy(kind, plug_ins[kind].load(), options, game, source)
    if _MODULE_AND_NAME.fullmatch(f"{kind}:{source}") and not Path(source).is_file():
        return _users_policy(source, _imported(f"{kind}:{source}"), options, game, "")
    kinds = ", ".join([*IMITATORS, *LEARNERS])
    raise PacmanError(
        f"unknown agent {kind!r}: use {', '.join(['random', 'optimal', *sorted(plug_ins.names)])},"
        f" simulated:SKILL, module:policy, or KIND:FILE with a kind from {kinds}"
    )


def _imported(name: str) -> Any:
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise PacmanError(f"cannot import {name}: {error}") from None


def _users_policy(name: str, found: Any, options: dict[str, Any], game: Game, file: str) -> Policy:
    """A policy, or a class or function that makes one and may ask for the `game`."""
    if inspect.isclass(found) or inspect.isfunction(found):
        parameters = inspect.signature(found).parameters
        needed = [key for key, item in parameters.items() if item.default is item.empty]
        if inspect.isclass(found) or len(needed) != 2 or "game" in needed:
            wanted = options | ({"game": game} if "game" in parameters else {})
            return _called(name, found, wanted, *filter(None, [file]))
    return _called(name, lambda: found, options)


def _called(name: str, make: Callable[..., Any], options: dict[str, Any], *given: Any) -> Policy:
    try:
        inspect.signature(make).bind(*given, **options)
    except TypeError as error:
        raise PacmanError(f"the agent {name}: {error}") from None
    return as_policy(make(*given, **options))
