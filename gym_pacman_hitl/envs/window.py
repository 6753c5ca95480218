"""A resizable window that shows scenes."""

import os
import sys
import time
from collections.abc import Iterator

from gym_pacman_hitl.envs import sprites
from gym_pacman_hitl.envs.drawing import Scene, draw, fitting_cell_size
from gym_pacman_hitl.envs.sdl import pygame
from gym_pacman_hitl.errors import PacmanError
from gym_pacman_hitl.game.state import State

TITLE = "Pac-Man HITL"
_NO_DISPLAY = "there is no display to open a window on"
_FRAMES_PER_SECOND = 60
_SCREEN_SHARE = 0.8
_LARGEST_CELL = 96


class Window:
    """With `for_people`, it is an error that nobody could see the window."""

    def __init__(self, for_people: bool = False) -> None:
        is_named = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")))
        if for_people and sys.platform == "linux" and not is_named:
            raise PacmanError(_NO_DISPLAY)  # before SDL's search for one prints errors of its own
        try:
            pygame.display.init()
        except pygame.error as error:
            raise PacmanError(f"{_NO_DISPLAY} ({error})") from None
        unseen = pygame.display.get_driver() in ("offscreen", "dummy")
        if for_people and unseen and "SDL_VIDEODRIVER" not in os.environ:
            pygame.display.quit()
            raise PacmanError(_NO_DISPLAY)
        width, height = pygame.display.get_desktop_sizes()[0]
        size = min(width, height * 3 // 2) * _SCREEN_SHARE, height * _SCREEN_SHARE
        pygame.display.set_caption(TITLE)
        pygame.display.set_icon(sprites.pacman(64, 1, 40))
        pygame.display.set_mode(size, pygame.RESIZABLE)
        pygame.key.stop_text_input()  # or an input method could take the letter keys
        self._clock = pygame.time.Clock()
        self._followed: State | None = None

    def show(self, scene: Scene) -> None:
        """Draw one frame, and wait until the next is due."""
        screen = pygame.display.get_surface()
        if screen is None:
            return
        size = min(fitting_cell_size(scene.state.layout, *screen.get_size()), _LARGEST_CELL)
        frame = draw(scene, size)
        screen.fill(sprites.BACKGROUND)
        screen.blit(frame, frame.get_rect(center=screen.get_rect().center))
        pygame.display.flip()
        self._clock.tick(_FRAMES_PER_SECOND)

    def follow(self, state: State, score: float, seconds: float) -> None:
        """Glide on to a state, for `render_mode="human"`. A closed window stays closed."""
        previous, self._followed = self._followed, state
        for progress in timed(seconds):
            if not pygame.display.get_init():
                return None
            if any(map(is_quit, pygame.event.get())):
                return self.close()
            self.show(Scene(state, score, previous, progress))
        return None

    def close(self) -> None:
        pygame.display.quit()


def is_quit(event: pygame.Event) -> bool:
    escape = event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE
    return escape or event.type == pygame.QUIT


def checked_speed(speed: float) -> float:
    if not 0.1 <= speed <= 1000:
        raise PacmanError(f"speed is from 0.1 to 1,000 rounds a second, not {speed!r}")
    return speed


def timed(seconds: float) -> Iterator[float]:
    """The share of `seconds` that has passed, ending on 1."""
    start = time.monotonic()
    while (passed := time.monotonic() - start) < seconds:
        yield passed / seconds
    yield 1.0
