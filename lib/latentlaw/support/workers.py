"""Where jobs run: any `concurrent.futures.Executor`, and by default one process for each core."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import loky
import scipy.linalg  # noqa: F401 (its thread pool must be loaded to be found)
from threadpoolctl import ThreadpoolController


class Here(Executor):
    """Runs each job at once in this process, for work too small to be worth a pool."""

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()
        try:
            future.set_result(fn(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


def cores() -> int:
    return loky.cpu_count()


def processes() -> Executor:
    """They see no GPU: torch's optimizers would open a context on it in each, even for CPU work."""
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    return loky.get_reusable_executor(max_workers=cores(), timeout=120, env=hidden)


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """These models are too small for threads to pay, and one thread keeps sums repeatable."""
    with ExitStack() as stack:
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        stack.enter_context(_pools().limit(limits=1))
        yield
