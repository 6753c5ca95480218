"""Draws a state. The window, `rgb_array`, GIFs and reports all use this."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gym_pacman_hitl.envs import sprites
from gym_pacman_hitl.envs.sdl import pygame
from gym_pacman_hitl.game.actions import STOP
from gym_pacman_hitl.game.layout import Layout
from gym_pacman_hitl.game.state import State

Point = tuple[float, float]

_FLASH_ROUNDS = 10  # scared ghosts flash for this long before they turn deadly
_PICTURE_SIDE = 640  # the longer side of an `rgb_array`, about


@dataclass(frozen=True)
class Scene:
    """One frame: `state`, shown `progress` of the way from `previous`."""

    state: State
    score: float
    previous: State | None = None
    progress: float = 1.0
    caption: str = ""  # beside the score
    banner: str = ""  # across the maze
    hint: str = ""  # under the banner
    bars: Mapping[str, tuple[float, str]] | None = None  # by name: a share, and words beside it
    risks: Sequence[float] | None = None  # one for each action, shown on the cells they lead to


def picture(
    state: State, score: float = 0.0, risks: Sequence[float] | None = None
) -> NDArray[np.uint8]:
    return as_array(draw(Scene(state, score, risks=risks), picture_cell_size(state.layout)))


def picture_cell_size(layout: Layout) -> int:
    return min(max(_PICTURE_SIDE // max(layout.shape) // 2 * 2, 2), 48)  # even, for video codecs


def fitting_cell_size(layout: Layout, width: int, height: int) -> int:
    """The largest cell with which a frame fits a screen."""
    size = max(min(width // layout.shape[1], height // layout.shape[0]), 1)
    while size > 1 and layout.shape[0] * size + _bar_height(size) > height:
        size -= 1
    return size


def as_array(surface: pygame.Surface) -> NDArray[np.uint8]:
    pixels = np.frombuffer(pygame.image.tobytes(surface, "RGB"), np.uint8)
    return pixels.reshape(surface.get_height(), surface.get_width(), 3).copy()


def draw(scene: Scene, size: int) -> pygame.Surface:
    """The maze above a score bar, `size` pixels to a cell."""
    state, before = scene.state, scene.previous or scene.state
    walls = sprites.walls(state.layout, size)
    frame = pygame.Surface((walls.get_width(), walls.get_height() + _bar_height(size)))
    frame.fill(sprites.BACKGROUND)
    frame.blit(walls)

    def put(sprite: pygame.Surface, place: Point) -> None:
        frame.blit(
            sprite, sprite.get_rect(center=((place[1] + 0.5) * size, (place[0] + 0.5) * size))
        )

    shown = before if scene.progress < 0.6 else state  # a pellet goes when the mouth reaches it
    for places, radius in ((shown.food, 0.1), (shown.capsules, 0.26)):
        pellet = sprites.dot(size, radius)
        frame.fblits([(pellet, (column * size, row * size)) for row, column in places])
    for number, place in enumerate(state.ghosts):
        timer = shown.scared[number]
        sprite = sprites.ghost(
            size, _colour(number, timer), state.ghost_headings[number], timer > 0
        )
        put(sprite, _between(before.ghosts[number], place, scene.progress))
    put(_pacman(scene, size), _between(before.pacman, state.pacman, scene.progress))
    if scene.risks is not None and state.outcome is None:
        for action, place in (state.layout.exits(state.pacman) | {STOP: state.pacman}).items():
            put(_risk_badge(scene.risks[action], size), place)
    _write(frame, scene, walls.get_rect())
    return frame


def _bar_height(size: int) -> int:
    return min(max(size // 2 * 2, 24), 40)


def _between(start: Point, end: Point, progress: float) -> Point:
    if math.dist(start, end) > 1:  # an eaten ghost does not glide home through the walls
        return start if progress < 0.6 else end
    return start[0] + (end[0] - start[0]) * progress, start[1] + (end[1] - start[1]) * progress


def _colour(number: int, timer: int) -> sprites.Colour:
    if timer == 0:
        return sprites.GHOST_COLOURS[number % len(sprites.GHOST_COLOURS)]
    return sprites.SCARED_WHITE if timer <= _FLASH_ROUNDS and timer % 2 else sprites.SCARED_BLUE


def _pacman(scene: Scene, size: int) -> pygame.Surface:
    mouth = 40
    if scene.state.outcome == "loss" and scene.progress >= 1:
        mouth = 130
    elif scene.previous is not None and scene.previous.pacman != scene.state.pacman:
        mouth = 4 * round(10 * abs(math.cos(math.pi * scene.progress)))
    return sprites.pacman(size, scene.state.heading, mouth)


def _risk_badge(risk: float, size: int) -> pygame.Surface:
    """Green for no risk at all, then amber to red."""
    colour = (60, 190, 110) if risk == 0 else (250, round(190 - 130 * risk), 60)
    badge = sprites.dot(size, 0.3, colour).copy()
    text = "<1" if 0 < risk < 0.01 else ">99" if 0.99 < risk < 1 else f"{100 * risk:.0f}"
    number = sprites.label(text, max(size * 4 // 9, 2), sprites.BACKGROUND)
    badge.blit(number, number.get_rect(center=badge.get_rect().center))
    return badge


def _write(frame: pygame.Surface, scene: Scene, maze: pygame.Rect) -> None:
    bar = frame.get_height() - maze.height
    middle, margin = maze.bottom + bar // 2, bar // 3
    score = sprites.label(f"Score {scene.score:.0f}", bar * 4 // 5)
    frame.blit(score, score.get_rect(midleft=(margin, middle)))
    caption = _fitted(scene.caption, bar * 2 // 3, maze.width - score.get_width() - 4 * margin)
    frame.blit(caption, caption.get_rect(midright=(maze.right - margin, middle)))
    if scene.bars:
        _chart(frame, scene, scene.bars)
    elif scene.banner:
        band = _veil(maze.width, 3 * bar, 140)  # the ghosts behind it must still show
        banner = _fitted(scene.banner, 2 * bar, maze.width, sprites.YELLOW)
        band.blit(
            banner, banner.get_rect(center=(maze.centerx, bar * (1.1 if scene.hint else 1.5)))
        )
        hint = _fitted(scene.hint, bar * 3 // 4, maze.width - 2 * margin)
        band.blit(hint, hint.get_rect(center=(maze.centerx, 2.3 * bar)))
        # Keep clear of Pac-Man, whom the player is looking for.
        low = scene.state.pacman[0] < scene.state.layout.shape[0] / 2
        frame.blit(band, (0, maze.bottom - band.get_height() if low else 0))


def _chart(frame: pygame.Surface, scene: Scene, bars: Mapping[str, tuple[float, str]]) -> None:
    """The banner, the bars and the hint, over the whole frame."""
    width, height = frame.get_size()
    frame.blit(_veil(width, height, 235))
    line = min(height // (len(bars) + 4), width // 18)
    top = (height - line * (len(bars) + 2)) // 2
    for text, row, scale, colour in (
        (scene.banner, 0, 1.1, sprites.YELLOW),
        (scene.hint, len(bars) + 2, 0.65, sprites.TEXT),
    ):
        words = _fitted(text, round(line * scale), width, colour)
        frame.blit(words, words.get_rect(center=(width // 2, top + row * line)))
    for row, (name, (share, note)) in enumerate(bars.items()):
        track = pygame.Rect(0.42 * width, top + (row + 1.25) * line, 0.26 * width, line // 2)
        frame.fill(sprites.WALL_FILL, track)
        frame.fill(sprites.YELLOW, (*track.topleft, share * track.width, track.height))
        left, right = (sprites.label(text, line * 3 // 5) for text in (name, note))
        frame.blit(left, left.get_rect(midright=(track.left - line // 2, track.centery)))
        frame.blit(right, right.get_rect(midleft=(track.right + line // 2, track.centery)))


def _veil(width: int, height: int, opacity: int) -> pygame.Surface:
    veil = pygame.Surface((width, height), pygame.SRCALPHA)
    veil.fill((*sprites.BACKGROUND, opacity))
    return veil


def _fitted(
    text: str, size: int, width: int, colour: sprites.Colour = sprites.TEXT
) -> pygame.Surface:
    full = sprites.label(text, size, colour).get_width()
    return sprites.label(text, max(size * min(width, full) // max(full, 1), 8), colour)
