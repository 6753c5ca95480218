"""What every command shares: groups of options, progress bars, and text or JSON output."""

import contextlib
import dataclasses
import functools
import inspect
import json
import re
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer

from gym_pacman_hitl.progress import progress_bars

_AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]


class Output:
    """A command's result, as values for `--json` and as blocks of text for people."""

    def __init__(self, values: dict[str, Any], *blocks: object) -> None:
        self.values, self.blocks = values, list(blocks)

    def add(self, values: dict[str, Any], *blocks: object) -> None:
        self.values |= values
        self.blocks += blocks


def printable(text: str) -> str:
    """Names come from files: escape what a terminal would obey, or its encoding cannot show."""
    shown = re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda found: ascii(found[0])[1:-1], text)
    encoding = sys.stdout.encoding or "utf-8"
    return shown.encode(encoding, "backslashreplace").decode(encoding)


def as_command(function: Callable[..., Output]) -> Callable[..., None]:
    """A parameter that is a dataclass becomes one option for each field. `--json` is added."""
    declared = inspect.signature(function).parameters
    groups: dict[str, Any] = {
        name: own.annotation
        for name, own in declared.items()
        if dataclasses.is_dataclass(own.annotation)
    }

    @functools.wraps(function)
    def run(as_json: bool, **given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(*(given.pop(field.name) for field in dataclasses.fields(group)))
        # A user's policy may print.
        with contextlib.redirect_stdout(sys.stderr if as_json else sys.stdout), progress_bars():
            output = function(**given)
        if as_json:
            from gym_pacman_hitl.results import plain

            print(json.dumps(plain(output.values)))
        else:
            print(printable("\n".join(map(str, output.blocks))))

    parameters = [own for name, own in declared.items() if name not in groups]
    for group in groups.values():
        parameters += inspect.signature(group).parameters.values()
    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters.append(inspect.Parameter("as_json", keyword, default=False, annotation=_AsJson))
    run.__annotations__ = {own.name: own.annotation for own in parameters}
    signature = inspect.Signature([own.replace(kind=keyword) for own in parameters])
    run.__signature__ = signature  # type: ignore[attr-defined]
    return run
