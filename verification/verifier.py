"""`Verifier`: every verification question about one env."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from gym_pacman_hitl.agents.policy import Policy
from gym_pacman_hitl.agents.shielded import as_played, describe_policy
from gym_pacman_hitl.envs.setting import Setting, setting_of
from gym_pacman_hitl.envs.wrappers import Env
from gym_pacman_hitl.errors import PacmanError, TooLargeError, one_of, whole_number
from gym_pacman_hitl.files import PathLike
from gym_pacman_hitl.game.chance import Seed, generator
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.state import CUT_OFF, SCARED_ROUNDS, State
from gym_pacman_hitl.progress import task
from gym_pacman_hitl.results import CONFIDENCE, Interval, Result, checked_confidence
from gym_pacman_hitl.verification.credible import CredibleRange, credible_range
from gym_pacman_hitl.verification.deaths import (
    DeathMap,
    DeathPath,
    exact_death_cells,
    likeliest_deaths,
    sampled_death_cells,
)
from gym_pacman_hitl.verification.exploration import STATE_BUDGET, Model, explore_chain, explore_mdp
from gym_pacman_hitl.verification.export import checked_export_path, export_model
from gym_pacman_hitl.verification.optimal import Optimum
from gym_pacman_hitl.verification.sampling import estimate, sample
from gym_pacman_hitl.verification.shield import Shield
from gym_pacman_hitl.verification.solving import (
    best_probability,
    labelled_model,
    outcome_labels,
    solve_chain,
)
from gym_pacman_hitl.verification.storm import StormModel, stormpy
from gym_pacman_hitl.verification.tree import NODE_BUDGET, Tree, TreeGrower

Answer = TypeVar("Answer")

METHODS = ("auto", "exact", "statistical")
MAX_HORIZON = 100_000
MAX_STEPS = 1_000
_FEW_PLACEMENTS = 1_000_000


@dataclass(frozen=True)
class Verification(Result):
    """An exact interval is Storm's sound bounds. A statistical one holds at `confidence`."""

    method: str
    horizon: int | None  # None: the round limit is ignored
    win: Interval
    death: Interval
    score: Interval | None  # None where some games never end, or were cut off
    states: int | None = None
    games: int | None = None
    cut_off: int | None = None
    confidence: float | None = None

    def __str__(self) -> str:
        span = "unbounded" if self.horizon is None else f"within {self.horizon:,} rounds"
        basis = f"{self.states or 0:,} states"
        if self.method == "statistical":
            basis = f"{self.games:,} games, {100 * (self.confidence or 0):g}% confidence"
        return (
            f"win {self.win}, death {self.death}, score {self.score or 'undefined'}"
            f" ({self.method}, {span}, {basis})"
        )


class Verifier:
    """Verifies what an env does, our own wrappers included. It refuses any other wrapper by name.

    A policy is anything that `as_policy` accepts. One with no view sees what the env shows.

    Args:
        env: an env, or a `Game`.
        budget: the most states that a model may have.
        start: a state to verify from, in place of the layout's start.
    """

    def __init__(
        self, env: Env | Game | Setting, budget: int = STATE_BUDGET, start: State | None = None
    ) -> None:
        self.setting = setting_of(env)
        self.game = self.setting.game
        self.budget = whole_number("the state budget", budget, 1, 2**30)
        self.start = self.game.initial_state() if start is None else start

    def check(
        self,
        policy: Any,
        horizon: int | None = None,
        *,
        method: str = "auto",
        games: int | None = None,
        confidence: float = CONFIDENCE,
        seed: Seed = 0,
    ) -> Verification:
        """The probabilities of a win and of death, and the expected score.

        Storm solves the chain if it fits the budget. Otherwise `games` games are sampled.
        """
        played, confidence = as_played(policy, self.setting), checked_confidence(confidence)
        horizon, context = _checked_horizon(horizon), self._context(played)

        def solved(chain: Model) -> Verification:
            with task("Solving with Storm"):
                figures = solve_chain(chain, horizon)
            return Verification(context, "exact", horizon, *figures, states=len(chain.states))

        if exact := self._exactly(solved, played, horizon, method):
            return exact
        rounds = self.setting.round_limit if horizon is None else horizon
        runs = sample(played, self.game, self.start, rounds, games, seed)
        figures = estimate(runs, horizon is not None, confidence)
        sampling = len(runs.outcomes), runs.count(CUT_OFF), confidence
        return Verification(context, "statistical", horizon, *figures, None, *sampling)

    def credible(
        self,
        policy: Any,
        horizon: int | None = None,
        *,
        draws: int = 200,
        games: int | None = None,
        credibility: float = CONFIDENCE,
        seed: Seed = 0,
    ) -> CredibleRange:
        """The win probabilities, within `horizon` or the round limit, that the counts behind an
        agent support for the player, if the player is an agent of that kind."""
        played = as_played(policy, self.setting)
        return credible_range(
            self._context(played),
            played,
            self.game,
            self.start,
            _checked_horizon(horizon) or self.setting.round_limit,
            whole_number("draws", draws, 2),
            (4000 if is_small(self.game) else 500) if games is None else games,
            checked_confidence(credibility),
            generator(seed),
        )

    def tree(
        self,
        policy: Any,
        steps: int = 30,
        *,
        shield: Shield | None = None,
        budget: int = NODE_BUDGET,
        seed: Seed = 0,
    ) -> Tree:
        """The thesis's policy tree. Past `budget` merged nodes in a step, rows are estimates.

        `shield` gives the risks. By default it looks 10 rounds ahead, with Storm where the maze is
        small enough and with the search elsewhere.
        """
        played = self._memoryless(policy)
        steps, budget = (
            whole_number("steps", steps, 1, MAX_STEPS),
            whole_number("budget", budget, 1),
        )
        shield = shield or risk_shield(self.game)
        if shield.game.layout != self.game.layout:
            raise PacmanError("that shield belongs to another layout")
        rows = TreeGrower(self.game, played, shield, budget, generator(seed)).rows(
            self.start, steps
        )
        return Tree(self._context(played), shield.engine, shield.settings(), CONFIDENCE, rows)

    def optimum(self, horizon: int | None = None) -> Optimum:
        """The highest win probability and the least death probability that the env permits."""
        mdp = self.model(None, horizon)
        with task("Solving with Storm"):
            model = StormModel(mdp.matrix, outcome_labels(mdp.states), None, mdp.first_choices)
            win = best_probability(model, "Pmax", "win", horizon)
            death = best_probability(model, "Pmin", "death", horizon)
        shield = self.setting.shield and self.setting.shield.settings()
        return Optimum(
            self.game.describe() | {"shield": shield}, horizon, win, death, len(mdp.states)
        )

    def death_paths(
        self, policy: Any, count: int = 3, horizon: int | None = None
    ) -> list[DeathPath]:
        """The most probable ways to die, likeliest first, within `horizon` or the round limit."""
        rounds = _checked_horizon(horizon) or self.setting.round_limit
        count = whole_number("the number of paths", count, 1, 1000)
        return likeliest_deaths(self.game, self._memoryless(policy), self.start, count, rounds)

    def death_map(
        self,
        policy: Any,
        horizon: int | None = None,
        *,
        method: str = "auto",
        games: int | None = None,
        seed: Seed = 0,
    ) -> DeathMap:
        """Where deaths happen, within `horizon` or the round limit."""
        played = as_played(policy, self.setting)
        rounds = _checked_horizon(horizon) or self.setting.round_limit
        cells = self._exactly(
            lambda chain: exact_death_cells(chain, rounds), played, rounds, method
        )
        method = "exact"
        if cells is None:
            runs = sample(played, self.game, self.start, rounds, games, seed)
            method, cells = "statistical", sampled_death_cells(self.game, runs, CONFIDENCE)
        return DeathMap(self._context(played), method, rounds, cells, self.game.layout)

    def query(self, formula: str, policy: Any = None) -> Interval | bool:
        """Your own PCTL property, on a policy's chain or, with no policy, on the MDP.

        Labels: `win`, `death`, `over`, `scared`, `no_capsules`, `half_eaten`.
        Rewards: `score`, `rounds`.
        """
        return labelled_model(self.model(policy)).answer(formula)

    def export(self, path: PathLike, policy: Any = None) -> Path:
        """Write the chain, or the MDP, as `.drn` or `.umb`. Returns the path of its state table."""
        target = checked_export_path(path)
        return export_model(self.model(policy), target)

    def model(self, policy: Any = None, horizon: int | None = None) -> Model:
        """A policy's chain or, with no policy, the MDP, as arrays. Raises `TooLargeError`."""
        stormpy()
        limits = self.start, _checked_horizon(horizon), self.budget
        if policy is not None:
            return explore_chain(self.game, self._memoryless(policy), *limits)
        if self.setting.shield is not None and self.setting.shield.patience is not None:
            raise PacmanError("a shield with patience has memory, so it has no MDP")
        return explore_mdp(self.game, self.setting.shield, *limits)

    def _exactly(
        self, solve: Callable[[Model], Answer], played: Policy, horizon: int | None, method: str
    ) -> Answer | None:
        """Solve the policy's chain, or return None where `method` leaves it to sampling."""
        if one_of("method", method, METHODS) == "statistical" or (
            method == "auto" and played.has_memory
        ):
            return None
        stormpy()
        try:
            policy = _without_memory(played)
            return solve(explore_chain(self.game, policy, self.start, horizon, self.budget))
        except TooLargeError:
            if method == "exact":
                raise
            return None

    def _memoryless(self, policy: Any) -> Policy:
        return _without_memory(as_played(policy, self.setting))

    def _context(self, played: Policy) -> dict[str, Any]:
        return self.game.describe() | describe_policy(played)


def risk_shield(game: Game, horizon: int = 10, engine: str | None = None) -> Shield:
    return Shield(game, horizon, engine or ("storm" if is_small(game) else "search"))


def is_small(game: Game) -> bool:
    """Whether the actors have few enough placements for Storm to be worth asking."""
    layout = game.layout
    ghost_states = 2 * len(layout.cells) * (SCARED_ROUNDS // 4 if layout.capsules else 1)
    return bool(len(layout.cells) * ghost_states**layout.num_ghosts <= _FEW_PLACEMENTS)


def _without_memory(played: Policy) -> Policy:
    if played.has_memory:
        raise PacmanError(
            "a shield with patience has memory, so it can only be verified by sampling"
        )
    return played


def _checked_horizon(horizon: int | None) -> int | None:
    return None if horizon is None else whole_number("the horizon", horizon, 1, MAX_HORIZON)
