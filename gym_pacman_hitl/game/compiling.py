"""How hot loops are compiled and cached."""

import functools
import hashlib
import logging
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

_PATIENCE = 0.5  # seconds
_OWN_IMPORT = re.compile(rb"^from (gym_pacman_hitl\.[\w.]+) import", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile a function that creates no arrays, and so needs no reference counts."""
    return _compile(function, _nrt=False, forceinline=False)


def inlined_kernel(function: Function) -> Function:
    """A `kernel` so short, or so hot, that each caller gets its own copy."""
    return _compile(function, _nrt=False, forceinline=True)


def allocating_kernel(function: Function) -> Function:
    """Compile a function that creates arrays."""
    return _compile(function, _nrt=True, forceinline=False)


class _Notice(event.Listener):  # type: ignore[misc]
    """Says once why the wait is long. Loading from the cache raises no event."""

    def __init__(self) -> None:
        self._since: float | None = None
        self._said = False

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("gym_pacman_hitl."):
            self._since = self._since or time.monotonic()
            if not self._said and time.monotonic() - self._since > _PATIENCE:
                self._said = True
                message = "Compiling Pac-Man for this machine. Later runs reuse the result."
                logging.getLogger("gym_pacman_hitl").warning(message)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Notice())


def _compile(function: Function, **options: bool) -> Function:
    compiled = numba.njit(
        function, cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options
    )
    if not numba.config.DISABLE_JIT:
        # numba's cache watches only a function's own file, so after an upgrade a caller would
        # go on running the old rules. Make it watch everything that the file imports.
        compiled._cache._cache_file._source_stamp = _fingerprint(function.__module__)
    return cast(Function, compiled)


@functools.cache
def _fingerprint(module: str) -> bytes:
    source = Path(str(sys.modules[module].__file__)).read_bytes()
    imported = [name.decode() for name in _OWN_IMPORT.findall(source)]
    return hashlib.sha256(source + b"".join(map(_fingerprint, imported))).digest()
