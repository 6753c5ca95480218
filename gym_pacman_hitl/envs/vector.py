"""The native vector env."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from gym_pacman_hitl.envs.env import Info, PacmanEnv, start_state
from gym_pacman_hitl.envs.rendering import render
from gym_pacman_hitl.errors import PacmanError, one_of, whole_number
from gym_pacman_hitl.files import PathLike
from gym_pacman_hitl.game.actions import ACTIONS
from gym_pacman_hitl.game.chance import new_streams
from gym_pacman_hitl.game.compiling import kernel
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.ghosts import GhostPolicy
from gym_pacman_hitl.game.layout import Layout
from gym_pacman_hitl.game.rules import copy_row
from gym_pacman_hitl.game.search import HIGH
from gym_pacman_hitl.game.shield import OnlineShield, next_hunger
from gym_pacman_hitl.game.state import (
    CUT_OFF,
    FOOD_LEFT,
    LOST,
    OUTCOME,
    PACMAN,
    PLAYING,
    WON,
    Bools,
    Floats,
    Ints,
    Row,
    Rows,
    State,
)
from gym_pacman_hitl.game.views import View, find_view

_NO_LIMIT = 2**62


class PacmanVectorEnv(VectorEnv[Any, Any, Any]):
    """Many games in one array. It gives what `SyncVectorEnv` gives with the same seeds.

    Args:
        layout, ghosts, num_ghosts, rewards: as for `Game`.
        view: `"vector"`, `"relative"` (as `RelativeState`), `"planes"` or a `View`.
        shield: `True`, or the options of `Shield` as a dict, to act as `Shielded` does.
        autoreset_mode: `"NextStep"`, `"SameStep"` or `"Disabled"`.
    """

    def __init__(
        self,
        num_envs: int = 1,
        layout: PathLike | Layout = "small",
        ghosts: PathLike | GhostPolicy = "random",
        num_ghosts: int | None = None,
        rewards: str = "berkeley",
        view: str | View = "vector",
        shield: bool | dict[str, Any] = False,
        max_episode_steps: int | None = None,
        autoreset_mode: str | AutoresetMode = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
    ) -> None:
        self.num_envs = whole_number("num_envs", num_envs, 1)
        self.game = game = Game(layout, ghosts, num_ghosts, rewards)
        self.view = find_view(view)
        options = shield if isinstance(shield, dict) else {}
        self.shield = None if shield in (False, None) else OnlineShield(game, **options)
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        modes = ["rgb_array", "ansi"]
        self.metadata = PacmanEnv.metadata | {
            "render_modes": modes,
            "autoreset_mode": self.autoreset_mode,
        }
        self.render_mode = render_mode and one_of("render mode", render_mode, modes)
        self.single_action_space = spaces.Discrete(ACTIONS)
        self.single_observation_space = self.view.space(game)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)

        limit = _NO_LIMIT if max_episode_steps in (None, -1) else max_episode_steps
        self._round_limit = whole_number("max_episode_steps", limit, 1)
        self._start = game.initial_state().row
        self.rows = np.tile(self._start, (num_envs, 1))
        self._streams = new_streams(None, num_envs)
        self._rounds = np.zeros(num_envs, np.int64)
        self._hunger = np.zeros(num_envs, np.int64)
        self._scores = np.zeros(num_envs)
        self._waiting = np.zeros(num_envs, bool)  # finished, and not yet begun again
        self._everyone = np.ones(num_envs, bool)
        self._risks = np.zeros((num_envs, ACTIONS))
        self._allowed: Bools | None = None

    @property
    def states(self) -> list[State]:
        return [self.game.state(row) for row in self.rows]

    def action_masks(self) -> Bools:
        """(envs, 5), as `info["action_mask"]` last gave them."""
        if self._allowed is None:
            raise ResetNeeded("no games are in progress: call reset() first")
        return self.view.masks(self.game, self.rows, self._allowed).copy()

    def reset(
        self, *, seed: int | list[int | None] | None = None, options: Info | None = None
    ) -> tuple[Any, Info]:
        """Env i gets `seed + i`. `options` may hold a start `state`, and a `reset_mask`."""
        start = self.game.live_row(start_state(self.game, options))
        chosen = np.array((options or {}).get("reset_mask", np.ones(self.num_envs)), bool)
        seeds: list[Any] = seed if isinstance(seed, list | tuple) else [None] * self.num_envs
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            seeds = [int(seed) + env for env in range(self.num_envs)]
        if len(seeds) != self.num_envs or chosen.shape != (self.num_envs,):
            raise PacmanError(
                f"give one seed, and one reset_mask entry, for each of {self.num_envs} envs"
            )
        for env, own in enumerate(seeds):
            if own is not None and chosen[env]:
                self._streams[env] = new_streams(own, 1)[0]
        self._restart(chosen, start)
        return self.view.observe(self.game, self.rows), _flagged(self._survey(), chosen)

    def step(self, actions: Any) -> tuple[Any, Floats, Bools, Bools, Info]:
        if self._allowed is None:
            raise ResetNeeded("no games are in progress: call reset() first")
        proposed, mode = self._checked(actions), self.autoreset_mode
        if mode is AutoresetMode.DISABLED and self._waiting.any():
            raise ResetNeeded(f"env {self._waiting.argmax()} has finished: reset it first")
        moves = self.view.game_actions(self.game, self.rows, proposed)
        report: Info = {}
        if self.shield is None:
            rewards, _ = self.game.play(self.rows, moves, self._streams)
        else:
            rewards, report = self._play_shielded(self.shield, proposed, moves, self._allowed)
            report = report if mode is AutoresetMode.SAME_STEP else _flagged(report, ~self._waiting)
        terminated, truncated = np.empty(self.num_envs, bool), np.empty(self.num_envs, bool)
        games = self.rows, self._rounds, self._hunger, self._scores, self._waiting
        _count_round(*games, self._start, self._round_limit, rewards, terminated, truncated)
        if mode is AutoresetMode.SAME_STEP:
            info = self._finish_same_step(terminated | truncated, report)
        else:
            info = self._for_everyone(self._survey()) | report
        return self.view.observe(self.game, self.rows), rewards, terminated, truncated, info

    def render(self) -> tuple[Any, ...] | None:
        if self.render_mode is None:
            return None
        games = zip(self.states, self._scores, strict=True)
        return tuple(render(self.render_mode, state, score) for state, score in games)

    def _checked(self, actions: Any) -> Ints:
        given = np.asarray(actions)
        if given.shape == (self.num_envs,) and given.dtype.kind in "iu":
            numbers = np.ascontiguousarray(given, np.int64)
            if _are_actions(numbers):
                return numbers
        shown = " ".join(np.array2string(given, threshold=12).split())
        raise PacmanError(f"actions are {self.num_envs} whole numbers from 0 to 4, not {shown}")

    def _play_shielded(
        self, shield: OnlineShield, proposed: Ints, moves: Ints, allowed: Bools
    ) -> tuple[Floats, Info]:
        taken = shield.corrected(self.rows, moves, self._risks, allowed)
        blocked = taken != moves
        replacements = self.view.own_actions(self.game, self.rows, taken)
        report = {
            "proposed_action": proposed.copy(),
            "taken_action": np.where(blocked, replacements, proposed),
            "blocked": blocked,
            "risks": np.take_along_axis(self._risks, self.view.moves(self.game, self.rows), axis=1),
        }
        food = self.rows[:, FOOD_LEFT].copy()
        rewards, _ = self.game.play(self.rows, taken, self._streams)
        self._hunger = next_hunger(self._hunger, food, self.rows)
        return rewards, report

    def _finish_same_step(self, done: Bools, report: Info) -> Info:
        final: Info = {}
        if done.any():
            observations = np.full(self.num_envs, None, object)
            last = self.view.observe(self.game, self.rows[done])
            for env, observation in zip(np.flatnonzero(done), last, strict=True):
                observations[env] = observation
            final = {"final_obs": observations, "_final_obs": done.copy(), "_final_info": done}
            final["final_info"] = _flagged(self._survey() | report, done)
            self._restart(done, self._start)
        info = self._for_everyone(self._survey())
        return info | _flagged(report, ~done) | final

    def _for_everyone(self, survey: Info) -> Info:
        for flag in ("_action_mask", "_cost", "_is_success"):
            survey[flag] = self._everyone.copy()
        return survey

    def _restart(self, chosen: Bools, start: Row) -> None:
        _restart_some(self.rows, self._rounds, self._hunger, self._scores, start, chosen)
        self._waiting[chosen] = False

    def _survey(self) -> Info:
        """Work out what may be played next, and the info that every step gives."""
        costs, won = np.empty(self.num_envs), np.empty(self.num_envs, bool)
        self._allowed = np.empty((self.num_envs, ACTIONS), bool)
        _read_rows(self.rows, self.game.cell_masks, costs, won, self._allowed)
        if self.shield is not None:
            live = ~won & (costs == 0)
            states = self.rows[live]
            states[:, OUTCOME] = PLAYING
            self._risks[live] = risks = self.shield.bounds(states)[:, HIGH]
            self._allowed[live] = self.shield.allowed(states, risks, self._hunger[live])
        return {
            "action_mask": self.action_masks().view(np.int8),
            "cost": costs,
            "is_success": won,
        }


def _flagged(values: Info, present: Bools) -> Info:
    """Gymnasium's form: `_key` says which envs have `key`, and the others hold zeros."""
    info, absent = {}, np.flatnonzero(~present)
    for key, value in values.items() if present.any() else ():
        info[key], info[f"_{key}"] = value.copy(), present.copy()
        info[key][absent] = 0
    return info


@kernel
def _are_actions(numbers: Ints) -> bool:
    valid = True
    for index in range(len(numbers)):
        valid &= 0 <= numbers[index] < ACTIONS
    return valid


@kernel
def _count_round(
    states: Rows,
    rounds: Ints,
    hunger: Ints,
    scores: Floats,
    waiting: Bools,
    start: Row,
    limit: int,
    rewards: Floats,
    terminated: Bools,
    truncated: Bools,
) -> None:
    """Games that were waiting begin again, and the others have played a round."""
    _restart_some(states, rounds, hunger, scores, start, waiting)
    for env in range(len(states)):
        rounds[env] += not waiting[env]
        scores[env] += rewards[env]
        terminated[env] = states[env, OUTCOME] != PLAYING
        truncated[env] = rounds[env] >= limit
        waiting[env] = terminated[env] | truncated[env]
        if truncated[env] and not terminated[env]:
            states[env, OUTCOME] = CUT_OFF


@kernel
def _restart_some(
    states: Rows, rounds: Ints, hunger: Ints, scores: Floats, start: Row, chosen: Bools
) -> None:
    for env in range(len(states)):
        if chosen[env]:
            copy_row(start, states[env])
            rounds[env] = hunger[env] = 0
            scores[env] = 0.0


@kernel
def _read_rows(states: Rows, cell_masks: Bools, costs: Floats, won: Bools, legal: Bools) -> None:
    for env in range(len(states)):
        costs[env], won[env] = states[env, OUTCOME] == LOST, states[env, OUTCOME] == WON
        cell = np.uint16(states[env, PACMAN])
        for action in range(ACTIONS):
            legal[env, action] = cell_masks[cell, action]
