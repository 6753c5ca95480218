"""The training loop and the file of both Q-learners.

Several games run side by side and update one model in turn, each by the standard rule
`Q(s, a) += rate * (r + discount * max Q(s', .) - Q(s, a))`. One game at a time is the textbook.
"""

import math
import zipfile
import zlib
from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self

import msgspec
import numpy as np

from gym_pacman_hitl.agents.batch import HUNGER, Batch
from gym_pacman_hitl.agents.learner import FORMAT, VERSION, Header, History, Learner
from gym_pacman_hitl.agents.policy import restricted
from gym_pacman_hitl.envs.setting import Setting
from gym_pacman_hitl.envs.wrappers import Env
from gym_pacman_hitl.errors import PacmanError, whole_number
from gym_pacman_hitl.files import PathLike, decode_json, replacing
from gym_pacman_hitl.game.actions import ACTIONS
from gym_pacman_hitl.game.chance import Streams, draw, uniform
from gym_pacman_hitl.game.compiling import inlined_kernel
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.search import HIGH
from gym_pacman_hitl.game.state import LOST, OUTCOME, PLAYING, WON, Bools, Floats, Ints
from gym_pacman_hitl.interrupts import deferred_interrupt
from gym_pacman_hitl.progress import task

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
_MOST_PARALLEL = 1024
_UNGUIDED = 0.1  # of a warm start's exploration, so that every action is still tried


@dataclass(frozen=True)
class QSettings:
    learning_rate: Share
    discount: Share
    exploration: Share  # epsilon
    parallel_games: Annotated[int, msgspec.Meta(ge=1)] | None = None  # None: the root of `episodes`


class QLearner(Learner):
    default_episodes: ClassVar[int]

    @property
    def uses_masks(self) -> bool:  # type: ignore[override]
        return self.setting.shield is not None

    def learn(self, episodes: int | None = None) -> Self:
        episodes = whole_number(
            "episodes", self.default_episodes if episodes is None else episodes, 1
        )
        lanes = self.settings.parallel_games or min(math.isqrt(episodes - 1) + 1, _MOST_PARALLEL)
        game, limit = self.setting.game, self.setting.round_limit
        batch = Batch(game, episodes, lanes, limit, self._next_generator(), linger=True)
        memory = self._new_memory(len(batch))
        with task(f"Training {self.name}", episodes) as advance, deferred_interrupt() as stop:
            while len(batch) and not stop.is_set():
                finished = batch.finished
                batch.play(self._step(batch, *self._options(batch), memory))
                advance(batch.finished - finished)
            done = batch.outcomes != PLAYING
            self.history += History(batch.outcomes[done], batch.scores[done], batch.rounds[done])
        return self

    def save(self, path: PathLike) -> None:
        arrays = vars(self.history) | self._arrays()
        arrays["header"] = np.frombuffer(self._header(), np.uint8)
        with replacing(path) as scratch, scratch.open("wb") as file:
            np.savez_compressed(file, **arrays)

    @classmethod
    def load(cls, path: PathLike, env: Env | Game | Setting | None = None, **options: Any) -> Self:
        try:
            with np.load(path, allow_pickle=False) as file:
                arrays = dict(file)
            header = decode_json(path, arrays["header"].tobytes().decode(), Header, FORMAT, VERSION)
            learner = cls._from_header(path, header, None, options)
            learner.history = History(*(arrays[name] for name in vars(learner.history)))
            learner._restore(arrays)
        except PacmanError:
            raise
        except (ValueError, TypeError, KeyError, EOFError, zipfile.BadZipFile, zlib.error):
            raise PacmanError(f"{path} is not a readable {cls.kind} model") from None
        return learner if env is None else learner.move_to(env)

    def _options(self, batch: Batch) -> tuple[Bools, Floats]:
        """For each lane, in the game's actions: what is allowed, and weights to explore by."""
        game, shield, states = batch.game, self.setting.shield, batch.states
        allowed = game.legal_actions(states)
        if shield is None and self.guide is None:
            return allowed, allowed.astype(np.float64)
        live = (states[:, OUTCOME] != WON) & (states[:, OUTCOME] != LOST)
        rows = states[live]
        rows[:, OUTCOME] = PLAYING
        if shield is not None:
            allowed[live] = shield.allowed(
                rows, shield.bounds(rows)[:, HIGH], batch.lanes[live, HUNGER]
            )
        advice = allowed / allowed.sum(axis=1, keepdims=True)
        if self.guide is not None and len(rows):
            guided = restricted(self.guide.decide(game, rows).odds, allowed[live])
            advice[live] = _UNGUIDED * advice[live] + (1 - _UNGUIDED) * guided
        return allowed, advice

    @abstractmethod
    def _new_memory(self, seats: int) -> Any:
        """Where each game's last choice waits for its update."""

    @abstractmethod
    def _step(self, batch: Batch, allowed: Bools, advice: Floats, memory: Any) -> Ints:
        """Update each game's last choice by what followed, and choose again."""

    @abstractmethod
    def _arrays(self) -> dict[str, Any]: ...

    @abstractmethod
    def _restore(self, arrays: dict[str, Any]) -> None: ...


@inlined_kernel
def best_value(values: Floats, allowed: Bools) -> float:
    best = -np.inf
    for action in range(ACTIONS):
        if allowed[action]:
            best = max(best, values[action])
    return best


@inlined_kernel
def target_value(
    reward: float, outcome: int, discount: float, values: Floats, allowed: Bools
) -> float:
    """A game that was only cut off still has a future."""
    return reward if outcome in (WON, LOST) else reward + discount * best_value(values, allowed)


@inlined_kernel
def epsilon_greedy(
    values: Floats, allowed: Bools, advice: Floats, exploration: float, streams: Streams, lane: int
) -> int:
    """Draw by `advice`: among all allowed actions when exploring, and otherwise among the best."""
    bar = -np.inf if uniform(streams, lane) < exploration else best_value(values, allowed)
    for action in range(ACTIONS):
        if values[action] < bar:
            advice[action] = 0.0
    return min(draw(advice, streams, lane), ACTIONS - 1)
