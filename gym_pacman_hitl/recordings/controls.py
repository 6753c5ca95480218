"""Turns key presses into Pac-Man's actions."""

from collections import deque
from collections.abc import Collection

from gym_pacman_hitl.envs.sdl import pygame
from gym_pacman_hitl.game.actions import EAST, NORTH, SOUTH, STOP, WEST

_KEYS = {
    **dict.fromkeys((pygame.K_UP, pygame.K_w), NORTH),
    **dict.fromkeys((pygame.K_RIGHT, pygame.K_d), EAST),
    **dict.fromkeys((pygame.K_DOWN, pygame.K_s), SOUTH),
    **dict.fromkeys((pygame.K_LEFT, pygame.K_a), WEST),
}
# The keys in WASD's place, on keyboards that have other letters there.
_PLACES = {pygame.KSCAN_W: NORTH, pygame.KSCAN_D: EAST, pygame.KSCAN_S: SOUTH, pygame.KSCAN_A: WEST}
_SHORTCUTS = pygame.KMOD_CTRL | pygame.KMOD_ALT | pygame.KMOD_GUI
_BUFFERED_ROUNDS = 3


def pressed(event: pygame.Event, *keys: int) -> bool:
    """Whether one of `keys`, or with none given any key, went down outside a shortcut."""
    plain = event.type == pygame.KEYDOWN and not getattr(event, "mod", 0) & _SHORTCUTS
    return plain and (not keys or event.key in keys)


def direction_of(event: pygame.Event) -> int | None:
    if not (pressed(event) or event.type == pygame.KEYUP):
        return None
    return _KEYS.get(event.key, _PLACES.get(getattr(event, "scancode", 0)))


class Steering:
    """Real-time control. Pac-Man keeps going, and a turn that is pressed early waits for its exit:
    for a few rounds, or for as long as its key is held."""

    def __init__(self) -> None:
        self._course = STOP
        self._turns: deque[tuple[int, int]] = deque(maxlen=2)  # direction, round of the press
        self._held: set[int] = set()
        self._round = 0

    def press(self, direction: int) -> None:
        self._turns.append((direction, self._round))
        self._held.add(direction)

    def release(self, direction: int) -> None:
        self._held.discard(direction)

    def action(self, exits: Collection[int]) -> int:
        for _ in range(len(self._turns)):
            direction, since = self._turns.popleft()
            if direction in exits and (direction != self._course or not self._turns):
                self._course = direction
                break
            fresh = direction in self._held or self._round - since < _BUFFERED_ROUNDS
            if fresh and not self._turns:  # only the latest wish waits
                self._turns.append((direction, since))
        self._round += 1
        return self._course if self._course in exits else STOP
