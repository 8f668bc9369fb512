"""Where jobs run: any `concurrent.futures.Executor`, and by default one process for each core."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from typing import Any

import loky
import torch
from threadpoolctl import ThreadpoolController


class Here(Executor):
    """Runs each job at once in this process, for work too small to be worth a pool."""

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(fn(*args, **kwargs))
        return future


def cores() -> int:
    return loky.cpu_count()


def processes() -> Executor:
    return loky.get_reusable_executor(max_workers=cores(), timeout=120)


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """These models are too small for threads to pay, and one thread keeps sums repeatable."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with _pools().limit(limits=1):
            yield
    finally:
        torch.set_num_threads(before)


def has_triton() -> bool:
    """Triton ships with CUDA builds of torch on Linux, but not on Windows."""
    return find_spec("triton") is not None


def choose_device(device: str) -> str:
    if device not in ("auto", "cpu", "cuda"):
        raise ValueError(f"device must be auto, cpu or cuda, not {device!r}")
    if device == "cuda" and not torch.cuda.is_available():
        raise ValueError("device is cuda, but torch sees no CUDA device here; use cpu or auto")
    if device == "auto":
        return "cuda" if torch.cuda.is_available() and has_triton() else "cpu"
    return device
