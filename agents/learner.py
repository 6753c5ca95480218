"""What every learner has: a setting to train in, a history, and a file that remembers both."""

import dataclasses
from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import msgspec
import numpy as np

from gym_pacman_hitl.agents.foreign import as_policy
from gym_pacman_hitl.agents.policy import Agent, Policy
from gym_pacman_hitl.agents.pooled import PooledAgent
from gym_pacman_hitl.agents.shielded import ShieldedPolicy
from gym_pacman_hitl.agents.strategy import Strategy
from gym_pacman_hitl.envs.setting import Setting, setting_of
from gym_pacman_hitl.envs.shielded import Shielded
from gym_pacman_hitl.envs.wrappers import Env
from gym_pacman_hitl.errors import PacmanError, whole_number
from gym_pacman_hitl.files import PathLike
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.ghosts import built_in_ghosts
from gym_pacman_hitl.game.shield import OnlineShield
from gym_pacman_hitl.game.state import LOST, WON, Floats, Ints
from gym_pacman_hitl.recordings.lines import StoredLayout, stored_layout

FORMAT = "pacman-hitl-model"
VERSION = 1


@dataclass(frozen=True)
class History:
    """Each training episode, in order. An outcome is 1 for a win, 2 a death and 3 a cut-off."""

    outcomes: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    scores: Floats = field(default_factory=lambda: np.empty(0))
    rounds: Ints = field(default_factory=lambda: np.empty(0, np.int64))

    def __len__(self) -> int:
        return len(self.outcomes)

    def __add__(self, other: "History") -> "History":
        return History(*map(np.append, vars(self).values(), vars(other).values()))

    @property
    def wins(self) -> int:
        return int(np.count_nonzero(self.outcomes == WON))

    @property
    def deaths(self) -> int:
        return int(np.count_nonzero(self.outcomes == LOST))


class Header(msgspec.Struct):
    """The part of a model's file that is not numbers."""

    format: str
    version: int
    kind: str
    layout: StoredLayout
    ghosts: str
    rewards: str
    round_limit: int
    shield: dict[str, Any] | None
    seed: int
    settings: dict[str, Any]


class Learner(Agent):
    """An agent that trains itself. It takes its best action, unless you ask it to sample.

    Args:
        env: an env or a `Game`. In a `Shielded` env the learner chooses among the allowed actions,
            and `wrap` and `as_trained` put that shield back later.
        warm_start: a policy to start from, or a `Strategy`, which stands for its pooled agent.
        seed: the same seed and calls give the same model.
        settings: the fields of the learner's `Settings`.
    """

    kind: ClassVar[str]
    Settings: ClassVar[type[Any]]
    selection = "argmax"

    def __init__(
        self,
        env: Env | Game | Setting,
        *,
        warm_start: Any = None,
        seed: int = 0,
        **settings: Any,
    ) -> None:
        self.setting = setting_of(env)
        self.settings = checked_settings(self.Settings, self.kind, settings)
        self.training_seed = whole_number("seed", seed)
        self.history = History()
        self.guide = None if warm_start is None else guide_from(warm_start)
        self._trained_against = self.setting.game.ghosts.name

    @property
    def name(self) -> str:
        return self.kind

    @abstractmethod
    def learn(self, episodes: int | None = None) -> Self:
        """Train for so many more episodes. After Ctrl-C the learner keeps what it has learned."""

    @abstractmethod
    def save(self, path: PathLike) -> None: ...

    @classmethod
    @abstractmethod
    def load(cls, path: PathLike, env: Env | Game | Setting | None = None, **options: Any) -> Self:
        """Read a model. It goes on training where it was trained, or in `env`."""

    @classmethod
    def read(cls, path: PathLike, **options: Any) -> Policy:
        """A model to play with, which need not be able to train on."""
        return cls.load(path, **options)

    def wrap(self, env: Env) -> Env:
        """The env as it was in training: this learner's view, and its shield if it had one."""
        shield = self.setting.shield
        wanted = shield is not None and setting_of(env).shield is None
        return super().wrap(Shielded(env, **shield.settings()) if shield and wanted else env)

    def as_trained(self, game: Game) -> Policy:
        """This policy on any maze, behind the shield that it was trained with, if any."""
        shield = self.setting.shield
        if shield is None:
            return self
        return ShieldedPolicy(self, OnlineShield(game, **shield.settings()), not self.uses_masks)

    def check_ghosts(self) -> None:
        if self.setting.game.ghosts.name != self._trained_against:
            raise PacmanError(
                f"this model was trained against the ghosts {self._trained_against}, which its file"
                " does not hold: name them again to go on"
            )

    def _next_generator(self) -> np.random.Generator:
        """Fresh games for each call of `learn`, apart from those of any test run's seed."""
        self.check_ghosts()
        return np.random.default_rng(
            np.random.SeedSequence(self.training_seed, spawn_key=(1, len(self.history)))
        )

    def _header(self) -> bytes:
        game, shield = self.setting.game, self.setting.shield
        settings = {
            name: "custom" if callable(value) else value
            for name, value in vars(self.settings).items()
        }
        return msgspec.json.encode(
            Header(
                FORMAT,
                VERSION,
                self.kind,
                StoredLayout.of(game.layout),
                self._trained_against,
                game.rewards,
                self.setting.round_limit,
                shield.settings() if shield else None,
                self.training_seed,
                settings,
            )
        )

    @classmethod
    def _from_header(
        cls,
        path: PathLike,
        header: Header,
        env: Env | Game | Setting | None,
        options: dict[str, Any],
    ) -> Self:
        if header.kind != cls.kind:
            raise PacmanError(f"{path} holds a {header.kind} model, not {cls.kind}")
        ghosts = built_in_ghosts(header.ghosts) or "random"
        game = Game(stored_layout(header.layout), ghosts, rewards=header.rewards)
        shield = None if header.shield is None else OnlineShield(game, **header.shield)
        setting = Setting(game, shield=shield, round_limit=header.round_limit)
        learner = cls(setting, **{"seed": header.seed} | header.settings | options)
        learner._trained_against = header.ghosts
        return learner if env is None else learner.move_to(env)

    def move_to(self, env: Env | Game | Setting) -> Self:
        """Go on training with other ghosts, another shield or, if it fits, another maze."""
        setting = setting_of(env)
        self._check_fits(setting.game)
        self.setting, self._trained_against = setting, setting.game.ghosts.name
        return self

    def _check_fits(self, game: Game) -> None:
        """Raise if what has been learned means nothing in this game."""


def guide_from(source: Any) -> Policy:
    return PooledAgent(source) if isinstance(source, Strategy) else as_policy(source)


def checked_settings(schema: type[Any], kind: str, given: dict[str, Any]) -> Any:
    """A learner's settings, with each value checked against its field's type and range."""
    names = [field.name for field in dataclasses.fields(schema)]
    if unknown := set(given).difference(names):
        raise PacmanError(f"{kind} has no setting {min(unknown)!r}: it has {', '.join(names)}")
    code = {name: value for name, value in given.items() if callable(value)}
    data = {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in given.items()
        if name not in code
    }
    try:
        return dataclasses.replace(msgspec.convert(data, schema, strict=False), **code)
    except msgspec.ValidationError as error:
        raise PacmanError(f"bad setting for {kind}: {error}") from None
