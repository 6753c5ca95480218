"""A person at the keyboard, playing an env in a window."""

import dataclasses
import math
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Self

from gym_pacman_hitl.envs.drawing import Scene
from gym_pacman_hitl.envs.env import base_env
from gym_pacman_hitl.envs.sdl import pygame
from gym_pacman_hitl.envs.window import Window, checked_speed, is_quit, timed
from gym_pacman_hitl.envs.wrappers import Env
from gym_pacman_hitl.game.actions import STOP
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.state import State
from gym_pacman_hitl.recordings.controls import Steering, direction_of, pressed
from gym_pacman_hitl.recordings.study import env_of

_COUNTDOWN = 3
_SECONDS_A_COUNT, _SECONDS_A_TAP, _SECONDS_OF_ENDING = 0.6, 0.1, 0.8
_ENDINGS = {"win": "You won!", "loss": "Caught!", None: "Made it"}
_UNATTENDED = (pygame.WINDOWFOCUSLOST, pygame.WINDOWMINIMIZED)


class Quit(Exception):
    """The person closed the window or pressed Escape."""


class KeyboardPlayer:
    """Opens a window. As a context manager it closes that again, and ends quietly on `Quit`.

    Args:
        speed: rounds a second, in real time.
        turn_based: wait for a key before each round.
    """

    simulated = False

    def __init__(self, speed: float = 5.0, turn_based: bool = False) -> None:
        self.speed, self.turn_based = checked_speed(speed), turn_based
        self._window = Window(for_people=True)
        self._events: deque[pygame.Event] = deque()
        self._scene = Scene(Game().initial_state(), 0)  # what the first bars are shown over

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> bool:
        self._window.close()
        return kind is Quit

    def play(
        self, env: Env, seed: int | None = None, start: State | None = None, caption: str = ""
    ) -> None:
        """Play one game to its end, in an env that takes the game's own actions."""
        base = base_env(env)
        env.reset(seed=seed, options={"state": start})
        self._scene = Scene(base.state, 0, caption=caption)
        rehearsal = env_of(base.game)  # so that any compiling happens now, and not in mid-game
        rehearsal.reset()
        rehearsal.step(STOP)
        for action in self._taps() if self.turn_based else self._steered():
            _, _, terminated, truncated, info = env.step(action)
            before = self._scene.state
            note = "The shield stepped in" if info.get("blocked") else caption
            self._scene = Scene(base.state, base.score, before, caption=note)
            self._glide()
            if terminated or truncated:
                break
        for _ in timed(_SECONDS_OF_ENDING):
            self._show(banner=_ENDINGS[base.state.outcome])
        for _ in self._pending():  # keys that were meant for the game that is over
            pass

    def rest(self, title: str, bars: Mapping[str, tuple[float, str]]) -> None:
        """Show labelled bars over the last game, until the person wants the next."""
        keys = pygame.K_RETURN, pygame.K_KP_ENTER, pygame.K_SPACE
        while not any(pressed(event, *keys) for event in self._pending()):
            self._show(banner=title, hint="Enter: go on     Esc: stop for now", bars=bars)

    def announce(self, text: str) -> None:
        """Say why the window is about to stand still."""
        self._show(banner=text)

    def _taps(self) -> Iterator[int]:
        words = {"banner": "Your move", "hint": "Arrows or WASD move, Space waits, Esc quits"}
        while True:
            for event in self._pending():
                action = STOP if pressed(event, pygame.K_SPACE) else direction_of(event)
                if action is not None and pressed(event):
                    words = {}
                    yield action
            self._show(**words)

    def _steered(self) -> Iterator[int]:
        steering = Steering()
        self._count_down(steering)
        while True:
            if self._steer(steering):
                self._pause(steering)
                self._count_down(steering)
            state = self._scene.state
            yield steering.action(state.layout.exits(state.pacman))

    def _steer(self, steering: Steering) -> bool:
        """Pass the keys on, up to a wish to pause. Returns whether there was one."""
        for event in self._pending():
            if (direction := direction_of(event)) is not None:
                (steering.press if pressed(event) else steering.release)(direction)
            elif event.type in _UNATTENDED or pressed(event, pygame.K_p, pygame.K_SPACE):
                return True
        return False

    def _pause(self, steering: Steering) -> None:
        while True:
            self._show(banner="Paused", hint="Space goes on, Esc quits")
            for event in self._pending():
                if pressed(event, pygame.K_p, pygame.K_SPACE, pygame.K_RETURN):
                    return
                if event.type == pygame.KEYUP and (direction := direction_of(event)) is not None:
                    steering.release(direction)

    def _count_down(self, steering: Steering) -> None:
        while True:
            for progress in timed(_COUNTDOWN * _SECONDS_A_COUNT):
                left = max(math.ceil(_COUNTDOWN * (1 - progress)), 1)
                self._show(banner=str(left), hint="Arrows or WASD steer, Space pauses, Esc quits")
                if self._steer(steering):
                    self._pause(steering)
                    break
            else:
                return

    def _glide(self) -> None:
        for progress in timed(_SECONDS_A_TAP if self.turn_based else 1 / self.speed):
            if self.turn_based and any(map(pressed, self._events)):
                return  # keep up with quick fingers
            self._show(progress=progress)

    def _show(self, **changes: object) -> None:
        self._window.show(dataclasses.replace(self._scene, **changes))  # type: ignore[arg-type]
        self._events.extend(pygame.event.get())

    def _pending(self) -> Iterator[pygame.Event]:
        """Events in their order, so that taps made before the window was closed still count."""
        while self._events:
            event = self._events.popleft()
            if is_quit(event):
                raise Quit
            yield event
