"""Numba's `njit`, with a disk cache that notices edits and that is never required.

This is the only file that touches Numba's private names.
"""

import inspect
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache

from latentlaw.support.provenance import PACKAGE, source_digest


class _Cache(FunctionCache):
    """Numba's own looks only at the defining file, and misses edits to the code that it inlines."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        folder = Path(inspect.getfile(function)).parent
        self._cache_file._source_stamp = source_digest(folder, PACKAGE / "ode")

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # a full disk
            super().save_overload(sig, data)


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`njit(**options)`, cached until a source in the function's folder or in `ode/` changes.

    Whatever the function inlines, constants included, must therefore come from those folders.
    Where no folder is writable, each process compiles afresh.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        dispatcher = njit(**options)(function)
        with suppress(RuntimeError):  # Numba found nowhere to write
            dispatcher._cache = _Cache(function)
        return dispatcher

    return decorate
