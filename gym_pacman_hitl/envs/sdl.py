"""pygame, imported so that it keeps to itself."""

import os

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # its banner would spoil JSON on stdout
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # or an open window would swallow SIGTERM

import pygame

__all__ = ["pygame"]
