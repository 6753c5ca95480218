"""PPO, MaskablePPO and DQN from Stable-Baselines3, with defaults that suit this game."""

import io
import math
import zipfile
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import msgspec
import numpy as np

from gym_pacman_hitl.agents.learner import FORMAT, VERSION, Header, History, Learner
from gym_pacman_hitl.agents.networks import NetworkPolicy, RelativeFeatures, one_thread
from gym_pacman_hitl.agents.policy import Decision, Policy
from gym_pacman_hitl.agents.runs import demonstrations
from gym_pacman_hitl.agents.temporal_difference import Share
from gym_pacman_hitl.envs.sb3 import PacmanVecEnv
from gym_pacman_hitl.envs.setting import Setting, setting_of
from gym_pacman_hitl.envs.wrappers import Env
from gym_pacman_hitl.errors import PacmanError, whole_number
from gym_pacman_hitl.files import PathLike, decode_json, replacing
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.state import CUT_OFF, LOST, WON, Bools
from gym_pacman_hitl.game.views import VIEWS, Observations
from gym_pacman_hitl.interrupts import deferred_interrupt
from gym_pacman_hitl.progress import task

# isort: split
# These come last, so that a missing extra gets the message that `networks` gives.
import sb3_contrib
import stable_baselines3
import torch
from stable_baselines3.common.utils import ConstantSchedule

Positive = Annotated[int, msgspec.Meta(ge=1)]
_HEADER_MEMBER, _HISTORY_MEMBER = "pacman-hitl.json", "history.npz"
_CLONED_STATES, _CLONING_EPOCHS, _CLONING_BATCH = 20_000, 10, 256
_EXPLORING_EPISODES = 5_000
_CNN_LEARNING_RATE = 3e-4


@dataclass(frozen=True)
class NetworkSettings:
    view: Literal["vector", "relative", "planes"] = "vector"
    learning_rate: Share = 1e-3
    discount: Share = 0.95
    reward_scale: float = 0.01
    layers: tuple[Positive, ...] = (64, 64)
    parallel_games: Positive = 64


@dataclass(frozen=True)
class PPOSettings(NetworkSettings):
    learning_rate: Share = 3e-3
    masks: bool | None = None  # MaskablePPO; None: only behind a shield
    rollout_steps: Positive = 64  # of each game, between updates
    batch_size: Positive = 1024
    epochs: Positive = 4
    entropy: Share = 0.01


@dataclass(frozen=True)
class DQNSettings(NetworkSettings):
    layers: tuple[Positive, ...] = (128, 128)
    batch_size: Positive = 256
    buffer_size: Positive = 100_000
    exploration: Share = 0.05  # epsilon, once it has fallen from 1


class NetworkLearner(Learner):
    """`model` is the Stable-Baselines3 model. The view is the env's, unless `view` is set."""

    default_steps: ClassVar[int]

    def __init__(self, env: Env | Game | Setting, **options: Any) -> None:
        shown = [name for name, view in VIEWS.items() if view == setting_of(env).view]
        if not shown:
            raise PacmanError(f"{self.kind} learns on one of the views {', '.join(VIEWS)}")
        if options.setdefault("view", shown[0]) == "planes":
            options.setdefault("learning_rate", _CNN_LEARNING_RATE)
        super().__init__(env, **options)
        self.view = VIEWS[self.settings.view]
        architecture: dict[str, Any] = {"net_arch": list(self.settings.layers)}
        if self.settings.view == "relative":
            architecture["features_extractor_class"] = RelativeFeatures
        with one_thread():
            self.model = self._new_model(
                policy="CnnPolicy" if self.settings.view == "planes" else "MlpPolicy",
                env=self._new_env(),
                learning_rate=self.settings.learning_rate,
                gamma=self.settings.discount,
                batch_size=self.settings.batch_size,
                policy_kwargs=architecture,
                seed=self.training_seed % 2**32,
                device="cpu",
            )
            if self.guide is not None:
                self._clone(self.guide)
        self._policy = NetworkPolicy(self.model, self.view)
        self.uses_masks = self._policy.uses_masks

    def choose(self, observations: Observations, masks: Bools) -> Decision:
        return self._policy.choose(observations, masks)

    def sampled(self) -> Policy:
        """The policy that draws from the network's distribution, as it did in training."""
        return self._policy.sampled()

    def learn(self, episodes: int | None = None, *, steps: int | None = None) -> Self:
        """Train for so many more episodes or steps, whichever comes first."""
        if steps is None:
            steps = self.default_steps if episodes is None else episodes * self.setting.round_limit
        steps = whole_number("steps", steps, 1)
        wanted = math.inf if episodes is None else whole_number("episodes", episodes, 1)
        self.model.set_env(self._new_env())
        self.model.set_random_seed(int(self._next_generator().integers(2**31)))
        games: list[tuple[int, float, int]] = []
        with (
            task(f"Training {self.name}", episodes or steps) as advance,
            deferred_interrupt() as stop,
            one_thread(),
        ):

            def watch(local: dict[str, Any], _: object) -> bool:
                ended = [_ending(local["infos"][env]) for env in np.flatnonzero(local["dones"])]
                games.extend(ended)
                advance(len(ended) if episodes else len(local["dones"]))
                return len(games) < wanted and not stop.is_set()

            self._train(steps, watch)
            if games:
                self.history += History(*map(np.array, zip(*games[:episodes], strict=True)))
        return self

    def save(self, path: PathLike) -> None:
        """A Stable-Baselines3 zip, with our header and history beside its own members."""
        history = io.BytesIO()
        np.savez_compressed(history, **vars(self.history))
        with replacing(path) as scratch:
            with scratch.open("wb") as file:
                self.model.save(file)
            with zipfile.ZipFile(scratch, "a") as archive:
                archive.writestr(_HEADER_MEMBER, self._header())
                archive.writestr(_HISTORY_MEMBER, history.getvalue())

    @classmethod
    def load(cls, path: PathLike, env: Env | Game | Setting | None = None, **options: Any) -> Self:
        """Reads the header and the tensors, and none of the zip's pickles."""
        with _reading(path, cls.kind):
            with zipfile.ZipFile(path) as archive:
                text, history = archive.read(_HEADER_MEMBER).decode(), archive.read(_HISTORY_MEMBER)
            header = decode_json(path, text, Header, FORMAT, VERSION)
            learner = cls._from_header(path, header, None, options)
            with Path(path).open("rb") as file:
                learner.model.set_parameters(file, device="cpu")
            learner.history = History(**np.load(io.BytesIO(history), allow_pickle=False))
        return learner if env is None else learner.move_to(env)

    @classmethod
    def read(cls, path: PathLike, **options: Any) -> Policy:
        """One of our models, or a plain Stable-Baselines3 zip, whose loading runs its pickles."""
        with _reading(path, cls.kind):
            with zipfile.ZipFile(path) as archive:
                if _HEADER_MEMBER in archive.namelist():
                    return cls.load(path, **options)
                masked = b"maskable" in archive.read("data")
            ppo = sb3_contrib.MaskablePPO if masked else stable_baselines3.PPO
            algorithm = ppo if cls.kind == "ppo" else stable_baselines3.DQN
            return NetworkPolicy(algorithm.load(Path(path), device="cpu"))

    def _check_fits(self, game: Game) -> None:
        if self.view.space(game) != self.model.observation_space:
            raise PacmanError(f"this network does not fit the layout {game.layout.name}")

    def _new_env(self) -> PacmanVecEnv:
        game, shield = self.setting.game, self.setting.shield
        return PacmanVecEnv(
            self.settings.parallel_games,
            self.settings.reward_scale,
            layout=game.layout,
            ghosts=game.ghosts,
            rewards=game.rewards,
            view=self.view,
            shield=shield is not None and shield.settings(),
            max_episode_steps=self.setting.round_limit,
        )

    def _clone(self, guide: Policy) -> None:
        """Behaviour cloning: fit the network's softmax to the guide's, on the guide's own games."""
        game = self.setting.game
        states, odds = demonstrations(guide, game, _CLONED_STATES, self._next_generator())
        named = np.take_along_axis(odds, self.view.moves(game, states), axis=1)
        targets = torch.as_tensor(named * self.view.masks(game, states, game.legal_actions(states)))
        observations = torch.as_tensor(self.view.observe(game, states))
        optimiser = torch.optim.Adam(self.model.policy.parameters(), 3e-3)
        for _ in range(_CLONING_EPOCHS):
            for chosen in torch.randperm(len(states)).split(_CLONING_BATCH):  # type: ignore[no-untyped-call]
                logits = self._logits(observations[chosen])
                loss = torch.nn.functional.cross_entropy(
                    logits, targets[chosen].float(), label_smoothing=0.02
                )
                optimiser.zero_grad()
                loss.backward()  # type: ignore[no-untyped-call]
                optimiser.step()

    def _train(self, steps: int, watch: Callable[..., bool]) -> None:
        self.model.learn(steps, watch)

    @abstractmethod
    def _new_model(self, **common: Any) -> Any: ...

    @abstractmethod
    def _logits(self, observations: torch.Tensor) -> Any: ...


class PPOLearner(NetworkLearner):
    """PPO. Behind a shield, or with `masks=True`, it is MaskablePPO."""

    kind = "ppo"
    Settings = PPOSettings
    default_steps = 1_000_000

    def __init__(self, env: Env | Game | Setting, **options: Any) -> None:
        if options.get("masks") is None:
            options["masks"] = setting_of(env).shield is not None
        super().__init__(env, **options)

    def _new_model(self, **common: Any) -> Any:
        settings = self.settings
        algorithm = sb3_contrib.MaskablePPO if settings.masks else stable_baselines3.PPO
        common["policy_kwargs"]["activation_fn"] = torch.nn.ReLU
        return algorithm(
            n_steps=settings.rollout_steps,
            n_epochs=settings.epochs,
            ent_coef=settings.entropy,
            **common,
        )

    def _logits(self, observations: torch.Tensor) -> Any:
        return self.model.policy.get_distribution(observations).distribution.logits


class MaskablePPOLearner(PPOLearner):
    """PPO that never tries a move into a wall, nor one that a shield blocks."""

    def __init__(self, env: Env | Game | Setting, **options: Any) -> None:
        super().__init__(env, **{"masks": True} | options)


class DQNLearner(NetworkLearner):
    """DQN. It takes no masks, so a shield replaces its blocked actions. Its file holds no replay
    buffer: training that resumes fills a new one."""

    kind = "dqn"
    Settings = DQNSettings
    default_steps = 1_000_000

    def _new_model(self, **common: Any) -> Any:
        return stable_baselines3.DQN(
            buffer_size=self.settings.buffer_size,
            learning_starts=0,
            train_freq=1,
            target_update_interval=100 * self.settings.parallel_games,
            exploration_final_eps=self.settings.exploration,
            **common,
        )

    def _train(self, steps: int, watch: Callable[..., bool]) -> None:
        # Epsilon falls with the episodes played, so that it means the same however training is
        # split up. A warm start already knows where to look.
        floor, played = self.settings.exploration, [len(self.history)]
        start = floor if self.guide is not None else 1.0
        self.model.exploration_schedule = lambda _: max(
            floor, start - played[0] / _EXPLORING_EPISODES
        )

        def counting(local: dict[str, Any], shared: object) -> bool:
            played[0] += int(local["dones"].sum())
            return watch(local, shared)

        schedule = self.model.exploration_schedule
        try:
            self.model.learn(steps, counting)
        finally:
            self.model.exploration_schedule = ConstantSchedule(schedule(0))

    def _logits(self, observations: torch.Tensor) -> Any:
        return self.model.q_net(observations)


def _ending(info: dict[str, Any]) -> tuple[int, float, int]:
    outcome = WON if info["is_success"] else LOST if info["cost"] else CUT_OFF
    return outcome, info["episode"]["r"], info["episode"]["l"]


@contextmanager
def _reading(path: PathLike, kind: str) -> Iterator[None]:
    try:
        yield
    except (PacmanError, OSError):
        raise
    except Exception as error:  # zipfile, numpy and torch each have errors of their own
        raise PacmanError(f"{path} is not a readable {kind} model") from error
