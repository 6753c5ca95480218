"""The `pacman-hitl` command. Commands import the library only when they run, so help is quick."""

import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

import typer

from gym_pacman_hitl.cli import comparing, imitating, levels, measuring, recording
from gym_pacman_hitl.cli.command import as_command, printable
from gym_pacman_hitl.errors import PacmanError

_ABOUT = """Record people playing Pac-Man, turn their games into agents, and verify those.

\b
An AGENT is one of:
  random, optimal, simulated:expert
  KIND:FILE         safe:player.json, pooled:player.json, ppo:model.zip
  module:policy     your own, or the name of a plug-in
Options follow the kind: safe,argmax:player.json
"""

app = typer.Typer(help=_ABOUT, rich_markup_mode=None, add_completion=False)
for _function in (
    comparing.demo,
    recording.play,
    recording.replay,
    imitating.strategy,
    measuring.evaluate,
    measuring.verify,
    measuring.tree,
    comparing.train,
    comparing.compare,
    levels.level_k,
    levels.observe,
    imitating.refine,
    recording.minari,
):
    app.command()(as_command(_function))


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    given = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # for `module:policy`
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *place: _say("warning", message)
        try:
            status = typer.main.get_command(app).main(given, "pacman-hitl", standalone_mode=False)
        except typer.TyperException as error:
            _say("error", getattr(error, "format_message", error.__str__)())
            return 2
        except OSError as error:
            _say("error", f"{error.filename}: {error.strerror}" if error.filename else error)
            return 1
        except PacmanError as error:
            _say("error", error)
            return 1
    return int(status or 0)


def _say(kind: str, message: object) -> None:
    print(printable(f"{kind}: {' '.join(str(message).splitlines())}"), file=sys.stderr)
