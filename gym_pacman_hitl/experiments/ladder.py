"""The level-k ladder: each level is trained as a best response to the other side's lower ones."""

import copy
import dataclasses
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import msgspec
import numpy as np

from gym_pacman_hitl.agents.approximate import ApproximateQ
from gym_pacman_hitl.agents.ghost_learner import GhostLearner
from gym_pacman_hitl.agents.human import RandomAgent
from gym_pacman_hitl.agents.learner import Learner, checked_settings
from gym_pacman_hitl.agents.policy import Policy
from gym_pacman_hitl.errors import PacmanError, whole_number
from gym_pacman_hitl.experiments.evaluation import evaluate
from gym_pacman_hitl.experiments.lookup import learner_class
from gym_pacman_hitl.files import PathLike, read_json, write_text
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.ghosts import BUILT_IN_GHOSTS, GhostPolicy
from gym_pacman_hitl.game.trained_ghosts import TrainedGhosts
from gym_pacman_hitl.progress import task
from gym_pacman_hitl.recordings.lines import StoredLayout, stored_layout

FORMAT = "pacman-hitl-ladder"
VERSION = 1
MAX_LEVEL = 50

_FIRST_EPISODES, _LATER_EPISODES, _TURN, _DEEP_EPISODES = 1000, 200, 100, 4000
_VALIDATION_GAMES = 200
_PLANNER: dict[str, Any] = {"exploration": 0.005, "learning_rate": 0.005, "discount": 0.98}


@dataclasses.dataclass(frozen=True)
class LadderSettings:
    hierarchy: bool = False  # answer a Poisson mix of all lower levels, not just the one below
    tau: Annotated[float, msgspec.Meta(gt=0, le=100)] = 1.5  # that mix's mean
    deep: Literal["none", "pacman", "ghosts", "both"] = "none"  # who learns by deep Q-learning
    effort: Annotated[float, msgspec.Meta(gt=0, le=1000)] = 1.0  # scales every count of games
    seed: Annotated[int, msgspec.Meta(ge=0)] = 0


class _File(msgspec.Struct):
    format: str
    version: int
    layout: StoredLayout
    rewards: str
    settings: LadderSettings


class Ladder:
    """Odd levels are Pac-Man and even ones ghosts. Level 0 of either side plays at random.

    Level 1 is the paper's. Higher Pac-Man levels have the rich features, and look ahead with the
    ghosts' values; ghosts look ahead with Pac-Man's. Each level is the best of a few candidates
    on games kept for that choice, and its side's level before it is always one of them.

    Args:
        folder: holds each level as soon as it is trained. Levels that are there are not retrained.
        settings: the fields of `LadderSettings`.
    """

    def __init__(self, game: Game, folder: PathLike, **settings: Any) -> None:
        if not game.layout.num_ghosts:
            raise PacmanError(f"{game.layout.name} has no ghosts, so it has no ladder")
        self.game, self.folder = game.against("random"), Path(folder)
        self.settings = checked_settings(LadderSettings, "a ladder", settings)
        self.pacman: dict[int, Policy] = {0: RandomAgent()}
        self.ghosts: dict[int, GhostPolicy] = {0: BUILT_IN_GHOSTS["random"]}
        self._header = _File(
            FORMAT, VERSION, StoredLayout.of(game.layout), game.rewards, self.settings
        )
        if (
            self.file(0).exists()
            and read_json(self.file(0), _File, FORMAT, VERSION) != self._header
        ):
            raise PacmanError(f"{folder} holds a ladder with other settings: choose another folder")

    @classmethod
    def load(cls, folder: PathLike) -> Self:
        """The ladder in a folder, with every level that has been trained."""
        stored = read_json(Path(folder) / "ladder.json", _File, FORMAT, VERSION)
        game = Game(stored_layout(stored.layout), rewards=stored.rewards)
        ladder = cls(game, folder, **vars(stored.settings))
        while ladder.file(ladder.top + 1).exists():
            ladder._read(ladder.top + 1)
        return ladder

    @property
    def top(self) -> int:
        return max(*self.pacman, *self.ghosts)

    def file(self, level: int) -> Path:
        """A level's file. Level 0 needs none, so that one describes the ladder."""
        suffix = "json" if level % 2 == 0 else "zip" if self._is_deep("pacman") else "npz"
        return self.folder / (f"level-{level}.{suffix}" if level else "ladder.json")

    def climb(self, levels: int) -> Self:
        """Train, or read, every level up to `levels`."""
        missing = range(self.top + 1, whole_number("levels", levels, 1, MAX_LEVEL) + 1)
        write_text(self.file(0), msgspec.json.encode(self._header).decode() + "\n")
        with task("Climbing the ladder", len(missing)) as advance:
            for level in missing:
                if not self.file(level).exists():
                    self._train(level).save(self.file(level))
                self._read(level)
                advance(1)
        return self

    def opponents(self, level: int) -> dict[int, float]:
        """The levels of the other side that a level answers, with their shares."""
        lower = [other for other in (self.ghosts if level % 2 else self.pacman) if other < level]
        if not self.settings.hierarchy:
            return {level - 1: 1.0}
        weights = [self.settings.tau**other / math.factorial(other) for other in lower]
        return {other: own / sum(weights) for other, own in zip(lower, weights, strict=True)}

    def _read(self, level: int) -> None:
        if level % 2:
            self.pacman[level] = self._learner().load(self.file(level))
        else:
            self.ghosts[level] = TrainedGhosts.load(self.file(level))

    def _train(self, level: int) -> Any:
        seeds = np.random.SeedSequence(self.settings.seed, spawn_key=(3, level)).generate_state(2)
        training, validation = map(int, seeds)
        if level % 2:
            pacmen = self._pacman_candidates(level, training)
            return max(pacmen, key=lambda own: self._merit(level, own, validation))
        candidates = self._ghost_candidates(level, training)
        best = min(candidates, key=lambda own: self._merit(level, own, validation))
        return dataclasses.replace(best, label=f"level-{level}")

    def _pacman_candidates(self, level: int, seed: int) -> Iterator[Learner]:
        shares, options = self.opponents(level), {}
        episodes = _DEEP_EPISODES if self._is_deep("pacman") else _FIRST_EPISODES // 2
        if self._is_deep("pacman"):
            options = {"view": "relative"}
        elif level > 1:
            foes: Any = tuple(self.ghosts[other] for other in shares if other)
            episodes, options = _LATER_EPISODES, _PLANNER | {"features": "rich", "foes": foes}
        learner = self._learner()(self.game, seed=seed, **options)
        if isinstance(before := self.pacman.get(level - 2), Learner):
            yield before
            if isinstance(before, ApproximateQ) and isinstance(learner, ApproximateQ) and level > 3:
                known = min(len(before.weights), len(learner.weights))
                learner.weights[:known] = before.weights[:known]
        total, turn = self._scaled(episodes), episodes if len(shares) == 1 else _TURN
        for _ in range(2):
            for done in range(0, total, turn):
                for other, share in shares.items():
                    learner.move_to(self.game.against(self.ghosts[other]))
                    learner.learn(math.ceil(share * min(turn, total - done)))
            yield copy.deepcopy(learner)

    def _ghost_candidates(self, level: int, seed: int) -> Iterator[TrainedGhosts]:
        mix = {self.pacman[other]: share for other, share in self.opponents(level).items()}
        before, deep = self.ghosts[level - 2], self._is_deep("ghosts")
        if isinstance(before, TrainedGhosts):
            learner = GhostLearner(self.game, mix, seed, before, deep=deep, exploration=0.1)
            yield from (before, learner.ghosts, learner.learn(self._scaled(_LATER_EPISODES)).ghosts)
        else:
            learner = GhostLearner(self.game, mix, seed, deep=deep)
            yield from (learner.learn(self._scaled(_FIRST_EPISODES // 2)).ghosts for _ in range(2))

    def _merit(self, level: int, candidate: Any, seed: int) -> tuple[float, float]:
        """Pac-Man's win rate against or as the level's opponents, and then his score."""
        totals = np.zeros(2)
        for other, share in self.opponents(level).items():
            pacman, ghosts = (
                (candidate, self.ghosts[other]) if level % 2 else (self.pacman[other], candidate)
            )
            runs = evaluate(
                pacman, self.game.against(ghosts), self._scaled(_VALIDATION_GAMES), seed
            )
            totals += share * np.array([runs.win_rate, runs.mean_score])
        return totals[0], totals[1]

    def _learner(self) -> type[Learner]:
        return learner_class("dqn" if self._is_deep("pacman") else "approx-q")

    def _is_deep(self, side: str) -> bool:
        return self.settings.deep in (side, "both")

    def _scaled(self, games: int) -> int:
        return math.ceil(games * float(self.settings.effort))
