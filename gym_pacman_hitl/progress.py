"""Progress of long work. The library reports it, and whoever listens decides how it shows."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[int], None]
Display = Callable[[str, int | None], AbstractContextManager[Advance]]


def _silent(description: str, total: int | None) -> AbstractContextManager[Advance]:
    return nullcontext(lambda amount: None)


_display: ContextVar[Display] = ContextVar("display", default=_silent)


def task(description: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """Announce a piece of work; call the result with each amount done."""
    return _display.get()(description, total)


@contextmanager
def progress_bars() -> Iterator[None]:
    """Show the work inside this block as bars on standard error, if that is a terminal."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(stderr=True)
    bars = Progress(
        console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    )

    @contextmanager
    def show(description: str, total: int | None) -> Iterator[Advance]:
        bars.start()
        bar = bars.add_task(escape(description), total=total)
        try:
            yield lambda amount: bars.advance(bar, amount)
        finally:
            bars.remove_task(bar)
            if not bars.tasks:
                bars.stop()

    token = _display.set(show)
    try:
        yield
    finally:
        _display.reset(token)
