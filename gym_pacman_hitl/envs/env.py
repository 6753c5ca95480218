"""The Gymnasium env."""

from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from gym_pacman_hitl.envs.rendering import RENDER_MODES, checked_render_mode, render
from gym_pacman_hitl.errors import PacmanError
from gym_pacman_hitl.files import PathLike
from gym_pacman_hitl.game.actions import ACTIONS, STOP, checked_action
from gym_pacman_hitl.game.chance import Streams, new_streams
from gym_pacman_hitl.game.compiling import kernel
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.ghosts import GhostPolicy
from gym_pacman_hitl.game.layout import Layout
from gym_pacman_hitl.game.rounds import play_round
from gym_pacman_hitl.game.state import LOST, OUTCOME, PACMAN, PLAYING, WON, Bools, Ints, Row, State
from gym_pacman_hitl.game.tables import Packed
from gym_pacman_hitl.game.vector import Vectors, vector_size, write_vector, write_vectors
from gym_pacman_hitl.game.views import VectorView

if TYPE_CHECKING:
    from gym_pacman_hitl.envs.window import Window

Info = dict[str, Any]


class PacmanEnv(gymnasium.Env[Any, Any]):
    """Pac-Man by Berkeley's CS188 rules. One step is one round: Pac-Man, then every ghost.

    ## Actions
    `Discrete(5)`: North, East, South, West, Stop. A move into a wall is a Stop.

    ## Observations
    A Markov float32 vector in [-1, 1]: 8 values for Pac-Man (row, column, heading, exits), 6 for
    each ghost (offset, heading, timer, nearness) and 1 for each capsule and food cell.

    ## Rewards
    With `rewards="berkeley"`: -1 a round, 10 for food, 200 for a ghost, 500 for a win and -500
    for a death. `"level-k"` pays 2 for food and 100 for a ghost.

    ## Episode end
    It terminates when the last food is eaten or a ghost kills. `gym.make` truncates it after 1,000
    rounds, or `max_episode_steps`.

    ## Info
    `action_mask` (int8: the exits and Stop), `cost` (1 on death) and `is_success` (on a win).

    ## Arguments
    Those of `Game`, and `render_mode`. `reset(options={"state": state})` resumes from a state.
    """

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": 8}  # noqa: RUF012

    def __init__(
        self,
        layout: PathLike | Layout = "small",
        ghosts: PathLike | GhostPolicy = "random",
        num_ghosts: int | None = None,
        rewards: str = "berkeley",
        render_mode: str | None = None,
    ) -> None:
        self.game = game = Game(layout, ghosts, num_ghosts, rewards)
        self.render_mode = checked_render_mode(render_mode)
        self.action_space = spaces.Discrete(ACTIONS)
        self.observation_space = VectorView().space(game)
        self.row = game.initial_state().row
        self.score = 0.0
        self.last_action = STOP
        self.last_ghost_actions = np.zeros(game.layout.num_ghosts, np.int64)
        self._playing = False
        self._size = vector_size(game.layout)
        self._masks = list(game.cell_masks.astype(np.int8))
        self._streams = new_streams(0, 1)
        self._seeded_from: np.random.Generator | None = None
        self._window: Window | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_window": None}

    @property
    def state(self) -> State:
        return self.game.state(self.row)

    def action_masks(self) -> Bools:
        """The exits and Stop, for MaskablePPO."""
        return self._masks[self.row[PACMAN]].astype(bool)  # type: ignore[no-any-return]

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        self.row = self.game.live_row(start_state(self.game, options))
        super().reset(seed=seed)
        if self.np_random is not self._seeded_from:
            self._seeded_from = self.np_random
            self._streams = new_streams(self.np_random, 1)
        self._playing, self.score = True, 0.0
        if self.render_mode == "human":
            self.render()
        mask = self._masks[self.row[PACMAN]].copy()
        return self._observe(), {"action_mask": mask, "cost": 0.0, "is_success": False}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        self.last_action = action = checked_action(action)
        if not self._playing:
            raise ResetNeeded("no game is in progress: call reset() first")
        game = self.game
        if game.has_built_in_ghosts:
            observation = np.empty(self._size, np.float32)
            reward, outcome, cell = _play_and_observe(
                game.packed, self.row, action, self._streams, self.last_ghost_actions, observation
            )
        else:
            rewards, moves = game.play(self.row[None], np.array([action]), self._streams)
            self.last_ghost_actions = moves[0]
            reward, outcome, cell = float(rewards[0]), int(self.row[OUTCOME]), self.row[PACMAN]
            observation = self._observe()
        self.score += reward
        self._playing = outcome == PLAYING
        if self.render_mode == "human":
            self.render()
        info = {
            "action_mask": self._masks[cell].copy(),
            "cost": 1.0 if outcome == LOST else 0.0,
            "is_success": outcome == WON,
        }
        return observation, reward, outcome != PLAYING, False, info

    def render(self) -> Any:
        if self.render_mode != "human":
            return render(self.render_mode, self.state, self.score)
        if self._window is None:
            from gym_pacman_hitl.envs.window import Window

            self._window = Window()
        self._window.follow(self.state, self.score, 1 / self.metadata["render_fps"])
        return None

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
            self._window = None

    def _observe(self) -> Vectors:
        observation = np.empty(self._size, np.float32)
        write_vectors(self.game.packed, self.row[None], observation[None])
        return observation


def start_state(game: Game, options: Info | None) -> State:
    """Where `reset(options=...)` begins."""
    state: State | None = options.get("state") if options else None
    return game.initial_state() if state is None else state


def base_env(env: gymnasium.Env[Any, Any]) -> PacmanEnv:
    """The Pac-Man env under any wrappers."""
    base = getattr(env, "unwrapped", env)
    if not isinstance(base, PacmanEnv):
        raise PacmanError(f"expected an env from gym.make('PacmanHITL...'), not {base!r}")
    return base


@kernel
def _play_and_observe(
    packed: Packed, state: Row, action: int, streams: Streams, moves: Ints, observation: Vectors
) -> tuple[float, int, int]:
    """A whole step in one call, since each call into compiled code costs as much as the round."""
    rules = packed[0]
    reward = play_round(rules, state, action, streams, 0, moves)
    write_vector(rules, state, observation)
    return reward, state[OUTCOME], state[PACMAN]
