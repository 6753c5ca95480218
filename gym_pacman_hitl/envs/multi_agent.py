"""Pac-Man and each ghost as PettingZoo agents."""

import functools
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from gym_pacman_hitl import ROUND_LIMIT
from gym_pacman_hitl.envs.env import Info, start_state
from gym_pacman_hitl.envs.rendering import render
from gym_pacman_hitl.errors import one_of, require_extra, whole_number
from gym_pacman_hitl.files import PathLike
from gym_pacman_hitl.game.actions import ACTIONS, checked_action
from gym_pacman_hitl.game.chance import new_streams
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.ghosts import UNIFORM
from gym_pacman_hitl.game.layout import Layout
from gym_pacman_hitl.game.rounds import finish_rounds
from gym_pacman_hitl.game.state import OUTCOME, PLAYING, Rows, State
from gym_pacman_hitl.game.vector import Vectors, vector_size, write_vectors

require_extra("pettingzoo", "the multi-agent env", "pettingzoo")

from pettingzoo import AECEnv  # noqa: E402
from pettingzoo.utils.conversions import aec_to_parallel  # noqa: E402


class MultiAgentPacman(AECEnv):  # type: ignore[misc]
    """The agents `pacman`, `ghost_0`, `ghost_1` and so on. One cycle is one round.

    Ghosts all see the state after Pac-Man's move, and rewards come at the cycle's end. An
    observation is a dict of `action_mask` and `observation`: the default vector, then a value for
    each ghost that is 1 for the observer. A ghost's illegal move becomes a random legal one.
    """

    metadata = {  # noqa: RUF012
        "name": "pacman_hitl_v0",
        "render_modes": ["rgb_array", "ansi"],
        "render_fps": 8,
        "is_parallelizable": True,
    }

    def __init__(
        self,
        layout: PathLike | Layout = "small",
        num_ghosts: int | None = None,
        rewards: str = "berkeley",
        max_cycles: int = ROUND_LIMIT,
        render_mode: str | None = None,
    ) -> None:
        super().__init__()
        self.game = game = Game(layout, "random", num_ghosts, rewards)
        self.max_cycles = whole_number("max_cycles", max_cycles, 1)
        self.render_mode = render_mode and one_of("render mode", render_mode, ("rgb_array", "ansi"))
        ghosts = game.layout.num_ghosts
        self.possible_agents = ["pacman", *(f"ghost_{number}" for number in range(ghosts))]
        self._numbers = {agent: number for number, agent in enumerate(self.possible_agents)}
        self._spaces = {agent: self._new_spaces() for agent in self.possible_agents}
        self._streams = new_streams(None, 1)
        self._odds = np.zeros((1, ghosts, ACTIONS))
        self.agents: list[str] = []

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self._spaces[agent][0]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self._spaces[agent][1]

    @property
    def game_state(self) -> State:
        return self.game.state(self._rows[0])

    def reset(self, seed: int | None = None, options: Info | None = None) -> None:
        self._rows = self.game.live_row(start_state(self.game, options))[None]
        if seed is not None:
            self._streams = new_streams(seed, 1)
        self.agents, self.agent_selection = self.possible_agents[:], "pacman"
        self.rewards, self._cumulative_rewards = (dict.fromkeys(self.agents, 0.0) for _ in range(2))
        self.terminations, self.truncations = (dict.fromkeys(self.agents, False) for _ in range(2))
        self.infos: dict[str, Info] = {agent: {} for agent in self.agents}
        self._rounds, self._score = 0, 0.0
        self._look()

    def observe(self, agent: str) -> dict[str, Any]:
        number = self._numbers[agent]
        return {"observation": self._seen[number].copy(), "action_mask": self._masks[number].copy()}

    def step(self, action: Any) -> None:
        if not self.agents:
            raise ResetNeeded("no game is in progress: call reset() first")
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return
        number, action = self._numbers[agent], checked_action(action)
        self._cumulative_rewards[agent] = 0.0
        self._clear_rewards()
        if number == 0:
            self._rows, self._reward = self.game.after_pacman(self._rows, np.array([action]))
            self._look()
        else:
            mask = self._masks[number]
            self._odds[0, number - 1] = UNIFORM[1 << action] if mask[action] else mask
        if number == len(self.possible_agents) - 1:
            self._finish_round()
        self.agent_selection = self.possible_agents[(number + 1) % len(self.possible_agents)]

    def render(self) -> Any:
        return render(self.render_mode, self.game_state, self._score)

    def close(self) -> None:
        """There is nothing to release."""

    def _finish_round(self) -> None:
        moves = np.empty(self._odds.shape[:2], np.int64)
        finish_rounds(self.game.packed, self._rows, self._odds, self._streams, moves, self._reward)
        reward = float(self._reward[0])
        self._rounds, self._score = self._rounds + 1, self._score + reward
        self.rewards = dict.fromkeys(self.agents, self.game.ghost_rewards(reward))
        self.rewards["pacman"] = reward
        self.terminations = dict.fromkeys(self.agents, bool(self._rows[0, OUTCOME] != PLAYING))
        self.truncations = dict.fromkeys(self.agents, self._rounds >= self.max_cycles)
        self._accumulate_rewards()
        self._look()

    def _look(self) -> None:
        game, rows = self.game, self._rows
        self._seen = observations(game, rows)[0]
        masks = game.legal_actions(rows), game.legal_ghost_moves(rows)[0]
        self._masks = np.concatenate(masks).view(np.int8)

    def _new_spaces(self) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
        size = vector_size(self.game.layout) + self.game.layout.num_ghosts
        parts: dict[str, spaces.Space[Any]] = {
            "observation": spaces.Box(-1, 1, (size,), np.float32),
            "action_mask": spaces.Box(0, 1, (ACTIONS,), np.int8),
        }
        return spaces.Dict(parts), spaces.Discrete(ACTIONS)


def observations(game: Game, states: Rows) -> Vectors:
    """(states, agents, values). A `GhostPolicy` can show these to ghosts trained in this env."""
    ghosts, size = game.layout.num_ghosts, vector_size(game.layout)
    vectors = np.empty((len(states), size), np.float32)
    write_vectors(game.packed, states, vectors)
    seen = np.empty((len(states), 1 + ghosts, size + ghosts), np.float32)
    seen[..., :size], seen[..., size:] = vectors[:, None], _identities(ghosts)
    return seen


@functools.cache
def _identities(ghosts: int) -> Vectors:
    return np.eye(1 + ghosts, ghosts, -1, np.float32)


def env(**options: Any) -> MultiAgentPacman:
    return MultiAgentPacman(**options)


def parallel_env(**options: Any) -> Any:
    """Everyone chooses at once, so ghosts do not see Pac-Man's move first."""
    return aec_to_parallel(env(**options))
