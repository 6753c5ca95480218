"""Reads the `recorded-game-*` pickles of Berkeley's `pacman.py -r`, running none of them."""

import hashlib
import io
import pickle
from pathlib import Path
from typing import Any

import numpy as np

from gym_pacman_hitl.errors import PacmanError, TooLargeError
from gym_pacman_hitl.game.actions import ACTION_NAMES, STOP
from gym_pacman_hitl.game.layout import Layout
from gym_pacman_hitl.recordings.lines import StoredLayout, stored_layout
from gym_pacman_hitl.recordings.recording import Recording, replay_game

BERKELEY_PREFIX = "recorded-game"
MAX_BYTES = 20_000_000

_STAND_INS = {
    ("layout", "Layout"),
    ("game", "Grid"),
    # Protocols 0 and 1 rebuild a plain object with these two, under either Python's names.
    ("copy_reg", "_reconstructor"),
    ("copyreg", "_reconstructor"),
    ("__builtin__", "object"),
    ("builtins", "object"),
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _STAND_INS:
            raise PacmanError(f"refused, because it names {f'{module}.{name}'!r}")

        class Inert:  # a new class each time, so that one file can leave nothing for the next
            def __init__(self, *ignored: object) -> None:
                pass

        return Inert


def read_berkeley(path: Path) -> Recording:
    """The player is named after the file's folder. The file does not say how its ghosts moved."""
    if path.stat().st_size > MAX_BYTES:
        raise TooLargeError(f"{path}: a recorded game holds at most {MAX_BYTES:,} bytes")
    data = path.read_bytes()
    if data.isascii() and b"\0" not in data:
        data = data.replace(b"\r\n", b"\n")  # Python 2 wrote protocol 0 as text, also on Windows
    try:
        content = _Unpickler(io.BytesIO(data), encoding="latin-1").load()
        turns = [(agent, ACTION_NAMES.index(action)) for agent, action in content["actions"]]
        ghosts = max((agent for agent, _ in turns), default=0)
        rows = tuple(content["layout"].layoutText)
        layout = stored_layout(StoredLayout("berkeley", rows, ghosts))
        # Two games can be alike move for move, so only the same name and bytes are the same game.
        identity = hashlib.sha256(f"{path.name!a}".encode() + data).hexdigest()[:16]
        return _recording(layout, turns, path.resolve().parent.name, identity)
    except PacmanError as error:
        raise PacmanError(f"{path}: {error}") from None
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise PacmanError(f"{path}: not a Berkeley recorded game ({error!r:.100})") from None


def _recording(
    layout: Layout, turns: list[tuple[int, int]], player: str, identity: str
) -> Recording:
    width = 1 + layout.num_ghosts
    if any(agent != turn % width for turn, (agent, _) in enumerate(turns)):
        raise PacmanError("its agents do not take turns in order")
    missing = -len(turns) % width
    moves = np.array([action for _, action in turns] + [STOP] * missing, np.int64).reshape(
        -1, width
    )
    start = replay_game(layout, layout.name, "berkeley").initial_state()

    def game(rounds: int) -> Recording:
        actions, ghost_actions = moves[:rounds, 0].copy(), moves[:rounds, 1:].copy()
        return Recording(start, actions, ghost_actions, "unknown", player=player, id=identity)

    try:
        return game(len(moves))
    except PacmanError:
        if not missing:
            raise
        return game(len(moves) - 1)  # abandoned before every ghost had moved
