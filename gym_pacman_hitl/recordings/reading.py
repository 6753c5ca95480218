"""Finds recordings among files and folders, and reads all that can be read of them."""

import codecs
import os
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from gym_pacman_hitl.errors import PacmanError
from gym_pacman_hitl.files import PathLike, check_version
from gym_pacman_hitl.progress import task
from gym_pacman_hitl.recordings.berkeley import BERKELEY_PREFIX, read_berkeley
from gym_pacman_hitl.recordings.lines import (
    FORMAT,
    SUFFIX,
    VERSION,
    GameLine,
    RoundLine,
    recording_of,
)
from gym_pacman_hitl.recordings.recorder import checked_player
from gym_pacman_hitl.recordings.recording import Recording

Sources = PathLike | Recording | Iterable[PathLike | Recording]

_MARK = f'"{FORMAT}"'.encode()
_PICKLE_STARTS = (b"\x80", b"(", b"}")


class DamagedRecordingWarning(UserWarning):
    """Part of a recording could not be read. The rest is used."""


def read_recordings(sources: Sources, *, may_be_empty: bool = False) -> list[Recording]:
    """The games in files and folders, ours or Berkeley's, with each folder in name order.

    A game that is there twice counts once, and one without a single move not at all. Other files
    in a folder are passed over. Each damaged line gives a `DamagedRecordingWarning`.
    """
    given = [sources] if isinstance(sources, str | os.PathLike | Recording) else list(sources)
    games: dict[str, Recording] = {}
    for source in given:
        for game in [source] if isinstance(source, Recording) else _read_path(Path(source)):
            if game.rounds > (games[game.id].rounds if game.id in games else 0):
                games[game.id] = game
    if not games and not may_be_empty:
        raise PacmanError(f"no recorded games in {', '.join(map(str, given)) or 'an empty list'}")
    return list(games.values())


def by_player(sources: Sources) -> dict[str, list[Recording]]:
    players: dict[str, list[Recording]] = {}
    for game in read_recordings(sources):
        players.setdefault(game.player_label, []).append(game)
    return players


def games_of(player: str | None, sources: Sources) -> list[Recording]:
    """One player's games, or with None everyone's."""
    games = read_recordings(sources)
    own = [game for game in games if player is None or game.player == checked_player(player)]
    if not own:
        players = ", ".join(sorted({game.player for game in games}))
        raise PacmanError(f"no games of {player!r} there, only of {players}")
    return own


def _read_path(path: Path) -> Iterator[Recording]:
    if not path.is_dir():
        if not path.exists():
            raise PacmanError(f"{path}: no such file or folder")
        yield from _read_file(path, named=True)
        return
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.is_file() and not any(part[0] == "." for part in file.relative_to(path).parts)
    ]
    with task("Reading recordings", len(files)) as advance:
        for file in files:
            yield from _read_file(file, named=False)
            advance(1)


def _read_file(path: Path, named: bool) -> list[Recording]:
    with path.open("rb") as file:
        head = file.read(4096).removeprefix(codecs.BOM_UTF8).lstrip()
    if path.suffix.lower() == SUFFIX or (head.startswith(b"{") and _MARK in head):
        games, faults = _read_lines(path)
        if faults and not games:
            # One line, however many are bad: the file may be something else altogether.
            message = (
                f"{path} holds no readable recording (line {min(faults)}: {faults[min(faults)]})"
            )
            if named:
                raise PacmanError(message)
            warnings.warn(message, DamagedRecordingWarning, stacklevel=4)
            return []
        for number, fault in sorted(faults.items()):
            warnings.warn(f"{path}, line {number}: {fault}", DamagedRecordingWarning, stacklevel=4)
        return games
    berkeley_name = path.name.startswith(BERKELEY_PREFIX)
    if (berkeley_name and not path.suffix) or (
        head.startswith(_PICKLE_STARTS) and (named or berkeley_name)
    ):
        return [read_berkeley(path)]
    if named:
        raise PacmanError(f"{path} is not a recording: expected {SUFFIX} or {BERKELEY_PREFIX}*")
    return []


@dataclass
class _Journal:
    """One game's lines, each with its line number."""

    headers: list[tuple[int, GameLine]] = field(default_factory=list)
    rounds: dict[int, tuple[int, str]] = field(default_factory=dict)


class _Stamp(msgspec.Struct):
    version: object = None


_ROUND = msgspec.json.Decoder(RoundLine)
_GAME = msgspec.json.Decoder(GameLine)


def _read_lines(path: Path) -> tuple[list[Recording], dict[int, str]]:
    """The games in one of our files, and what is wrong with each damaged line."""
    journals: dict[str, _Journal] = {}
    faults: dict[int, str] = {}
    for number, text in enumerate(path.read_bytes().splitlines(), 1):
        text = text.removeprefix(codecs.BOM_UTF8)
        try:
            if _MARK in text:
                version = msgspec.json.decode(text, type=_Stamp).version
                check_version(f"{path}, line {number}", "recording", version, VERSION)
                header = _GAME.decode(text)
                journals.setdefault(header.game, _Journal()).headers.append((number, header))
            elif text.strip():
                line = _ROUND.decode(text)
                if line.game not in journals:
                    journals[line.game] = _Journal()
                journals[line.game].rounds[line.round] = number, line.moves
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            faults[number] = f"damaged, and left out ({error})"
    games = [_recover(journal, faults) for journal in journals.values()]
    return [game for game in games if game is not None], faults


def _recover(journal: _Journal, faults: dict[int, str]) -> Recording | None:
    """The latest sound game line, extended by the round lines that follow on from it."""
    for number, header in reversed(journal.headers):
        try:
            game = recording_of(header, header.rounds)
            if (game.outcome, game.score) != (header.outcome, header.score):
                raise PacmanError("its moves do not lead to its score and outcome")
        except PacmanError as error:
            faults[number] = f"damaged, and left out ({error})"
            continue
        return _extended(game, header, journal, faults)
    if not journal.headers:
        first = min(number for number, _ in journal.rounds.values())
        faults[first] = "rounds of a game whose description is missing, left out"
    return None


def _extended(
    game: Recording, header: GameLine, journal: _Journal, faults: dict[int, str]
) -> Recording:
    rounds = list(header.rounds)
    for round_number, (number, moves) in sorted(journal.rounds.items()):
        if round_number == len(rounds) + 1:
            rounds.append(moves)
        elif not 0 < round_number <= len(rounds):
            faults[number] = f"round {len(rounds) + 1} is missing, so the game is kept up to there"
            break
        elif moves != rounds[round_number - 1]:
            faults[number] = "damaged, and left out (it disagrees with the game's closing line)"
    while len(rounds) > game.rounds:
        try:
            return recording_of(header, rounds)
        except PacmanError as error:
            reason = f"damaged, so the game is kept up to there ({error})"
            faults.pop(journal.rounds.get(len(rounds) + 1, (0, ""))[0], None)
            faults[journal.rounds[len(rounds)][0]] = reason
            rounds.pop()
    return game
