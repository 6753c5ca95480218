"""Sprites and walls, drawn large and scaled down for smooth edges."""

import functools
import math

from gym_pacman_hitl.envs.sdl import pygame
from gym_pacman_hitl.game.actions import COLUMN_STEP, ROW_STEP
from gym_pacman_hitl.game.layout import Layout

Colour = tuple[int, int, int]

BACKGROUND = (11, 14, 28)
TEXT = (232, 236, 248)
YELLOW = (255, 208, 54)
PELLET = (246, 226, 190)
GHOST_COLOURS = ((244, 91, 105), (64, 212, 196), (255, 150, 70), (196, 134, 252), (132, 214, 92))
SCARED_BLUE = (66, 104, 255)
SCARED_WHITE = (222, 228, 255)
_WALL_EDGE = (78, 122, 232)
WALL_FILL = (24, 34, 78)
_CANVAS = 128  # pixels on a side before scaling


def _canvas() -> pygame.Surface:
    return pygame.Surface((_CANVAS, _CANVAS), pygame.SRCALPHA)


def _scaled(canvas: pygame.Surface, size: int) -> pygame.Surface:
    return pygame.transform.smoothscale(canvas, (size, size))


@functools.lru_cache(maxsize=256)
def pacman(size: int, heading: int, mouth: int) -> pygame.Surface:
    """`mouth` is the angle in degrees from his heading to each lip."""
    canvas, middle = _canvas(), _CANVAS / 2
    facing = math.atan2(ROW_STEP[heading], COLUMN_STEP[heading])
    rim = [facing + math.radians(angle) for angle in range(mouth, 361 - mouth, 2)]
    outline = [(middle + 58 * math.cos(angle), middle + 58 * math.sin(angle)) for angle in rim]
    hinge = (middle - 8 * COLUMN_STEP[heading], middle - 8 * ROW_STEP[heading])
    pygame.draw.polygon(canvas, YELLOW, [hinge, *outline])
    return _scaled(canvas, size)


@functools.lru_cache(maxsize=256)
def ghost(size: int, colour: Colour, heading: int, scared: bool) -> pygame.Surface:
    """A round-topped sheet with a pointed hem, and a visor that shows where it is going."""
    canvas = _canvas()
    pygame.draw.circle(canvas, colour, (64, 58), 52, draw_top_left=True, draw_top_right=True)
    hem = [(116 - 13 * tooth, 104 if tooth % 2 else 122) for tooth in range(9)]
    pygame.draw.polygon(canvas, colour, [(12, 57), (115, 57), *hem])
    x, y = 64 + 9 * COLUMN_STEP[heading], 54 + 9 * ROW_STEP[heading]
    pygame.draw.rect(canvas, BACKGROUND, (x - 34, y - 17, 68, 34), border_radius=17)
    for side in (-15, 15):
        if scared:
            pygame.draw.line(canvas, TEXT, (x + side - 8, y), (x + side + 8, y), 7)
        else:
            pygame.draw.circle(canvas, TEXT, (x + side, y), 9)
    return _scaled(canvas, size)


@functools.lru_cache(maxsize=64)
def dot(size: int, radius: float, colour: Colour = PELLET) -> pygame.Surface:
    """`radius` is a share of the cell."""
    canvas = _canvas()
    pygame.draw.circle(canvas, colour, (64, 64), radius * _CANVAS)
    return _scaled(canvas, size)


@functools.lru_cache(maxsize=4)
def walls(layout: Layout, size: int) -> pygame.Surface:
    """Rounded blocks with a bright edge, `size` pixels to a cell."""
    height, width = layout.shape
    fine = size * (3 if size * max(layout.shape) < 1500 else 1)
    canvas = pygame.Surface((width * fine, height * fine))
    canvas.fill(BACKGROUND)
    solid = {(row, column) for row in range(height) for column in range(width)} - set(layout.cells)
    for colour, inset in ((_WALL_EDGE, round(0.16 * fine)), (WALL_FILL, round(0.24 * fine))):
        for row, column in solid:
            for down, across in ((0, 0), (0, 1), (1, 0), (1, 1)):
                corners = {
                    (row + down, column),
                    (row, column + across),
                    (row + down, column + across),
                }
                if corners <= solid:
                    block = pygame.Rect(
                        column * fine, row * fine, (across + 1) * fine, (down + 1) * fine
                    ).inflate(-2 * inset, -2 * inset)
                    pygame.draw.rect(canvas, colour, block, border_radius=fine // 2 - inset)
    return pygame.transform.smoothscale(canvas, (width * size, height * size))


@functools.lru_cache(maxsize=64)
def label(text: str, size: int, colour: Colour = TEXT) -> pygame.Surface:
    pygame.font.init()
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return pygame.font.Font(None, size).render(printable, True, colour)
