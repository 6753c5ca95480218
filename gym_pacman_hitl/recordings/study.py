"""The study of Bergau 2019, section 3.2: one player, dealt the training layouts in turn."""

import itertools
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from gym_pacman_hitl.envs.env import PacmanEnv
from gym_pacman_hitl.envs.shielded import Shielded
from gym_pacman_hitl.envs.wrappers import Env
from gym_pacman_hitl.errors import whole_number
from gym_pacman_hitl.files import PathLike
from gym_pacman_hitl.game.game import Game
from gym_pacman_hitl.game.relative import RELATIVE_WIDTH
from gym_pacman_hitl.game.state import State
from gym_pacman_hitl.recordings.coverage import Coverage, coverage
from gym_pacman_hitl.recordings.reading import read_recordings
from gym_pacman_hitl.recordings.recorder import RecordGames, checked_player
from gym_pacman_hitl.recordings.recording import Recording


class Seat(Protocol):
    """Whoever plays: a `KeyboardPlayer` or a `SimulatedSeat`."""

    simulated: bool

    def play(self, env: Env, seed: int, start: State | None, caption: str) -> None: ...

    def rest(self, title: str, bars: Mapping[str, tuple[float, str]]) -> None: ...

    def announce(self, text: str) -> None: ...


class Study:
    """Deals `games` in a random order that `seed` and the player's name fix, each once before any
    comes again. It goes on after the games that the player has finished in `folder`."""

    def __init__(
        self,
        player: str,
        folder: PathLike,
        games: Sequence[Game],
        seed: int = 0,
        shield: dict[str, Any] | None = None,
    ) -> None:
        self.player, self.folder = checked_player(player), Path(folder)
        self.games, self.shield = games, shield
        self._entropy = [whole_number("seed", seed), zlib.crc32(self.player.encode())]
        earlier = read_recordings(self.folder, may_be_empty=True) if self.folder.exists() else []
        self.recordings = [game for game in earlier if game.player == self.player]

    @property
    def finished(self) -> int:
        layouts = {game.layout for game in self.games}
        whole = (game for game in self.recordings if game.outcome and game.from_the_start)
        return sum(game.layout in layouts for game in whole)

    def coverage(self) -> dict[str, Coverage]:
        moves = (game.relative_moves() for game in self.recordings)
        seen = [own.states[~own.fatal] for own in moves]
        states = np.concatenate([np.empty((0, RELATIVE_WIDTH), np.int16), *seen])
        return coverage(states, np.ones(len(states), np.int64))

    def run(self, seat: Seat, games: int | None = None) -> None:
        """Play so many games, or until the person quits."""
        path = self.folder
        for played in itertools.count() if games is None else range(games):
            if played:
                bars = {
                    way: (piece.familiar, f"{piece.observations:,} moves, {piece.familiar:.0%}")
                    for way, piece in self.coverage().items()
                }
                seat.rest("Your games so far cover", bars)
            game = deal(self.games, self.finished, self._entropy)
            # An abandoned game is dealt again, but its ghosts do not repeat themselves.
            rng = np.random.default_rng([*self._entropy, 1, len(self.recordings)])
            caption = f"{self.player}, game {self.finished + 1}: {game.layout.name}"
            with RecordGames(env_of(game, self.shield), path, self.player, seat.simulated) as env:
                path = env.path
                try:
                    seat.play(env, int(rng.integers(2**63)), None, caption)
                finally:
                    self.recordings += _played(env.recording)


def deal(games: Sequence[Game], number: int, entropy: Sequence[int]) -> Game:
    turn, place = divmod(number, len(games))
    return games[int(np.random.default_rng([*entropy, 0, turn]).permutation(len(games))[place])]


def env_of(game: Game, shield: dict[str, Any] | None = None) -> Env:
    """An env with no round limit."""
    env = PacmanEnv(game.layout, game.ghosts, rewards=game.rewards)
    return env if shield is None else Shielded(env, **shield)


def _played(recording: Recording | None) -> list[Recording]:
    return [recording] if recording is not None and recording.rounds else []
