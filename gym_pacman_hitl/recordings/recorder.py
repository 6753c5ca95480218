"""Writes recordings: whole games at once, or move by move as they are played."""

import os
import re
import time
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

import gymnasium
import msgspec
import numpy as np
from gymnasium.utils import RecordConstructorArgs

from gym_pacman_hitl.envs.env import Info, base_env
from gym_pacman_hitl.envs.wrappers import Env, Step, Wrapper
from gym_pacman_hitl.errors import PacmanError
from gym_pacman_hitl.files import PathLike, replacing
from gym_pacman_hitl.recordings.lines import (
    SUFFIX,
    GameLine,
    RoundLine,
    encode,
    game_line,
    recording_of,
    round_digits,
)
from gym_pacman_hitl.recordings.recording import Recording, new_id


def save_recordings(recordings: Iterable[Recording], path: PathLike) -> None:
    """Write games to one file, in place of what it held."""
    with replacing(path) as scratch:
        scratch.write_bytes(b"".join(encode(game_line(game)) for game in recordings))


def file_stem(player: str) -> str:
    """A player's name, reduced to what is safe in a file name anywhere."""
    return re.sub(r"\W+", "-", player).strip("-")[:40] or "player"


def checked_player(player: object) -> str:
    if not (isinstance(player, str) and player.strip() and player.isprintable()):
        raise PacmanError(f"a player's name must be printable text, not {player!r}")
    return unicodedata.normalize("NFC", player.strip())  # one name, however it was typed


class RecordGames(Wrapper, RecordConstructorArgs):
    """Appends every game to a recording, each move as it is made.

    It records what the game itself did, wherever it sits among other wrappers.

    Args:
        path: a `.jsonl` file to append to, or a folder in which to start a new file.
        player: who is playing.
        simulated: whether that is a script or an agent. Reports then say so.
    """

    def __init__(
        self, env: Env, path: PathLike, player: str = "anonymous", simulated: bool = False
    ) -> None:
        path = os.fspath(path)
        RecordConstructorArgs.__init__(self, path=path, player=player, simulated=simulated)
        gymnasium.Wrapper.__init__(self, env)
        self.base = base_env(env)
        self.player, self.simulated = checked_player(player), bool(simulated)
        self.path = Path(path).absolute()
        if self.path.suffix.lower() != SUFFIX or self.path.is_dir():
            moment = time.strftime("%Y%m%d-%H%M%S")
            self.path /= f"{file_stem(self.player)}-{moment}-{new_id()[:8]}{SUFFIX}"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._file: BinaryIO | None = None
        self._header: GameLine | None = None
        self._last: Recording | None = None
        self._rounds: list[str] = []
        self._played = False  # whether this very wrapper has seen a move of this game
        self._on_file = False  # whether this game's lines so far have all been written

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_file": None, "_on_file": False, "_played": False}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self._header is not None:  # a copy plays on as a game of its own
            self._header = msgspec.structs.replace(self._header, game=new_id())

    @property
    def recording(self) -> Recording | None:
        """The game in progress, or the last one."""
        return self._last if self._header is None else recording_of(self._header, self._rounds)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        self._finish()
        observation, info = self.env.reset(seed=seed, options=options)
        game = self.base.game
        none = np.empty((0, 1 + game.layout.num_ghosts), np.int64)
        details = game.ghosts.name, game.rewards, self.player, self.simulated
        self._header = game_line(Recording(self.base.state, none[:, 0], none[:, 1:], *details))
        self._rounds, self._played, self._on_file = [], False, False
        return observation, info

    def step(self, action: Any) -> Step:
        result = self.env.step(action)
        if self._header is None:
            raise PacmanError("RecordGames did not see this game begin: reset the wrapped env")
        moves = round_digits(self.base.last_action, self.base.last_ghost_actions.tolist())
        self._rounds.append(moves)
        self._played = True
        if self._on_file:
            self._append(RoundLine(self._header.game, len(self._rounds), moves))
        else:
            self._append(game_line(recording_of(self._header, self._rounds)))
        if result[2]:
            self._finish()
        return result

    def close(self) -> None:
        try:
            self._finish()
            if self._file is not None:
                os.fsync(self._file.fileno())
        finally:
            self._close_file()
            super().close()

    def _finish(self) -> None:
        unwritten = self._header is not None and self._played
        self._last, self._header = self.recording, None
        if self._last is not None and unwritten:
            self._append(game_line(self._last))

    def _append(self, line: GameLine | RoundLine) -> None:
        """One unbuffered write, so that lines from several processes never mix."""
        data = encode(line)
        try:
            if self._file is None:
                self._file = self.path.open("a+b", buffering=0)
                self._file.seek(max(self._file.tell() - 1, 0))
                if self._file.read(1) not in (b"", b"\n"):
                    data = b"\n" + data  # end a line that a crash left unfinished
            while data:
                data = data[self._file.write(data) :]
            self._on_file = True
        except OSError as error:
            self._close_file()
            self._on_file = False
            raise OSError(error.errno, error.strerror, str(self.path)) from None

    def _close_file(self) -> None:
        file, self._file = self._file, None
        if file is not None:
            file.close()
