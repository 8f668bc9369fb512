"""Tell the user why the first call after an install or an edit is slow."""

from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event


class _Notice(event.Listener):
    def __init__(self, text: str) -> None:
        self.text = text

    def on_start(self, _: event.Event) -> None:
        if self.text:
            print(self.text, flush=True)
        self.text = ""

    def on_end(self, _: event.Event) -> None:
        pass


@contextmanager
def announced(what: str) -> Iterator[None]:
    """Print one line if Numba compiles inside the block, and none if it loads from its cache."""
    text = f"Compiling {what}. That takes up to a minute, and is kept for later runs."
    with event.install_listener("numba:compile", _Notice(text)):
        yield
