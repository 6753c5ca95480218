"""Reading and writing users' files."""

import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec

from gym_pacman_hitl.errors import PacmanError

PathLike = str | os.PathLike[str]
Stored = TypeVar("Stored")


def read_text(path: PathLike) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise PacmanError(f"{path}: not UTF-8 text; save it as UTF-8") from None


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only once it is written in full."""
    target = Path(path)
    if target.is_dir():
        raise PacmanError(f"{path} is a folder: name a file to write")
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        yield scratch
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def check_writable(path: PathLike) -> None:
    """Fail now, and not after the long work whose result is to go there."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=Path(path).parent).close()


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


class _Stamp(msgspec.Struct):
    format: object = None
    version: object = None


def read_json(path: PathLike, schema: type[Stored], name: str, version: int) -> Stored:
    return decode_json(path, read_text(path), schema, name, version)


def decode_json(place: object, text: str, schema: type[Stored], name: str, version: int) -> Stored:
    """One of our JSON documents, checked for its format's name, its version and its schema."""
    kind = name.removeprefix("pacman-hitl-")
    try:
        stamp = msgspec.json.decode(text, type=_Stamp)
        if stamp.format != name:
            raise PacmanError(f"{place} is not a {kind} file")
        check_version(place, kind, stamp.version, version)
        return msgspec.json.decode(text, type=schema)
    except (msgspec.DecodeError, RecursionError) as error:
        raise PacmanError(f"{place} is not a readable {kind} file: {error}") from None


def check_version(place: object, kind: str, version: object, supported: int) -> None:
    if version != supported:
        raise PacmanError(
            f"{place}: {kind} format version {version!r}, but this release reads version"
            f" {supported}"
        )
