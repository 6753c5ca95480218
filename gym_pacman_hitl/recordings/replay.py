"""Shows a recording in a window, or writes it as a GIF."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from gym_pacman_hitl.envs.drawing import Scene, as_array, draw, picture_cell_size
from gym_pacman_hitl.envs.sdl import pygame
from gym_pacman_hitl.envs.window import Window, checked_speed, is_quit, timed
from gym_pacman_hitl.errors import PacmanError
from gym_pacman_hitl.files import PathLike, replacing
from gym_pacman_hitl.game.shield import OnlineShield
from gym_pacman_hitl.progress import task
from gym_pacman_hitl.recordings.controls import pressed
from gym_pacman_hitl.recordings.recording import Recording

_ENDINGS = {"win": "Won", "loss": "Caught", None: "Unfinished"}
_SECONDS_OF_ENDING = 1.5
_SMOOTH_ROUNDS = 150  # a longer GIF has one frame a round
_QUICKEST_FRAME = 20  # milliseconds; browsers slow down any that is quicker


def watch(recording: Recording, speed: float = 8.0, shield: OnlineShield | None = None) -> None:
    """`speed` is in rounds a second. With a shield, each action's risk is shown. Space pauses."""
    seconds, window = 1 / checked_speed(speed), Window(for_people=True)
    try:
        for scene in _scenes(recording, shield):
            for progress in timed(_SECONDS_OF_ENDING if scene.banner else seconds):
                if not _show(window, replace(scene, progress=1 if scene.banner else progress)):
                    return
    finally:
        window.close()


def save_gif(
    recording: Recording, path: PathLike, speed: float = 8.0, shield: OnlineShield | None = None
) -> None:
    if Path(path).suffix.lower() != ".gif":
        raise PacmanError(f"{path}: the file's name must end in .gif")
    parts = 3 if recording.rounds <= _SMOOTH_ROUNDS and checked_speed(speed) <= 16 else 1
    size = picture_cell_size(recording.layout)

    def frames() -> Iterator[Image.Image]:
        with task("Drawing", recording.rounds + 2) as advance:
            for scene in _scenes(recording, shield):
                steps = 1 if scene.banner else parts
                seconds = _SECONDS_OF_ENDING if scene.banner else 1 / checked_speed(speed) / parts
                for step in range(1, steps + 1):
                    pixels = as_array(draw(replace(scene, progress=step / steps), size))
                    frame = Image.fromarray(pixels).quantize(128, Image.Quantize.FASTOCTREE)
                    frame.info["duration"] = max(round(1000 * seconds), _QUICKEST_FRAME)
                    yield frame
                advance(1)

    rest = frames()
    with replacing(path) as scratch:
        next(rest).save(scratch, "GIF", save_all=True, append_images=rest, loop=0)


def _scenes(recording: Recording, shield: OnlineShield | None) -> Iterator[Scene]:
    """The start, each round, and the end once more under a banner."""
    states, scores = recording.states, np.append(0, recording.round_rewards.cumsum())
    caption = recording.player_label
    for state, score, before in zip(states, scores, [None, *states], strict=False):
        risks = shield.risks(state) if shield and state.outcome is None else None
        yield Scene(state, score, before, caption=caption, risks=risks)
    yield Scene(states[-1], scores[-1], caption=caption, banner=_ENDINGS[recording.outcome])


def _show(window: Window, scene: Scene) -> bool:
    """Show a frame, for as long as it is paused. Returns False if the viewer has had enough."""
    paused = False
    while True:
        window.show(scene)
        for event in pygame.event.get():
            if is_quit(event):
                return False
            paused ^= pressed(event, pygame.K_SPACE, pygame.K_p)
        if not paused:
            return True
