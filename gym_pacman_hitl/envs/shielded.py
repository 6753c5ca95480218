"""The wrapper that puts a shield between an agent and the env."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.utils import RecordConstructorArgs

from gym_pacman_hitl.envs.env import Info, base_env
from gym_pacman_hitl.envs.rendering import render
from gym_pacman_hitl.envs.wrappers import Env, Step, Wrapper, layers, view_of
from gym_pacman_hitl.errors import PacmanError
from gym_pacman_hitl.game.actions import STOP, checked_action
from gym_pacman_hitl.game.search import HIGH
from gym_pacman_hitl.game.shield import OnlineShield, next_hunger
from gym_pacman_hitl.game.state import FOOD_LEFT, Bools, Floats


class Shielded(Wrapper, RecordConstructorArgs):
    """Replaces a blocked action by the allowed one of least risk, lowest number first.

    The options are those of `Shield`. `action_masks()` and `info["action_mask"]` say what is
    allowed next. After a step, `info` has `proposed_action`, `taken_action`, `blocked`, and the
    `risks` that the decision rested on, all in the actions of the env as you see it. With
    `show_risks`, `render()` draws the risks beside Pac-Man.

    >>> env = Shielded(gymnasium.make("PacmanHITL-small"))
    >>> env.reset(seed=0)[1]["action_mask"].tolist()
    [1, 1, 0, 0, 1]
    """

    def __init__(
        self, env: Env, delta: float = 1.0, *, show_risks: bool = False, **options: Any
    ) -> None:
        RecordConstructorArgs.__init__(self, delta=delta, show_risks=show_risks, **options)
        gymnasium.Wrapper.__init__(self, env)
        if any(isinstance(layer, Shielded) for layer in layers(env)):
            raise PacmanError("this env is shielded already")
        self.base = base_env(env)
        self.shield = OnlineShield(self.base.game, delta=delta, **options)
        self.show_risks = show_risks
        self._view = view_of(env)
        self._hunger = np.zeros(1, np.int64)
        self._verdict: tuple[Floats, Bools] | None = None  # risks and mask, as a batch of one

    def action_masks(self) -> Bools:
        allowed = self._current()[1]
        return np.array(self._view.masks(self.base.game, self.base.row[None], allowed)[0])

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._hunger[:] = 0
        self._judge(info)
        return observation, info

    def step(self, action: Any) -> Step:
        action, (risks, allowed) = checked_action(action), self._current()
        game, states = self.base.game, self.base.row[None]
        moves = self._view.moves(game, states)[0]
        move = self.shield.corrected(states, moves[action : action + 1], risks, allowed).item()
        blocked = move != moves.item(action)
        taken = action if not blocked else STOP if move == STOP else moves.tolist().index(move)
        food = states[0, FOOD_LEFT]
        observation, reward, terminated, truncated, info = self.env.step(taken)
        if self.shield.patience is not None:
            self._hunger = next_hunger(self._hunger, food, self.base.row[None])
        info.update(
            proposed_action=action, taken_action=taken, blocked=blocked, risks=risks.take(moves)
        )
        if terminated:
            self._verdict = risks, game.legal_actions(self.base.row[None])
        else:
            self._judge(info)
        return observation, reward, terminated, truncated, info

    def render(self) -> Any:
        if not self.show_risks or self.render_mode not in ("rgb_array", "ansi"):
            return self.env.render()
        return render(self.render_mode, self.base.state, self.base.score, self._current()[0][0])

    def _judge(self, info: Info) -> None:
        states = self.base.row[None]
        risks = self.shield.bounds(states)[:, HIGH]
        self._verdict = risks, self.shield.allowed(states, risks, self._hunger)
        info["action_mask"] = self.action_masks().view(np.int8)

    def _current(self) -> tuple[Floats, Bools]:
        if self._verdict is None:
            raise ResetNeeded("no game is in progress: call reset() first")
        return self._verdict
