"""Checks of arguments and of stored fields, with messages that name them."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numpy as np


def require_integer(name: str, value: object, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number, {least} or more; got {value!r:.60}")


def checked_array(
    name: str, value: Any, *shape: int | None, above: float | None = -math.inf
) -> Any:
    """Floats of this shape, where None is any size; finite and `above`, unless that is None."""
    if not isinstance(value, np.ndarray) or value.dtype not in (np.float32, np.float64):
        raise ValueError(f"{name} is not an array of floats")
    if value.ndim != len(shape) or any(
        wanted not in (None, size) for wanted, size in zip(shape, value.shape, strict=True)
    ):
        raise ValueError(f"{name} has shape {value.shape}, where {shape} is needed")
    if above is not None and not (np.isfinite(value) & (value > above)).all():
        raise ValueError(f"{name} must be finite{' and above zero' * (above == 0)}")
    return value.astype(float)


def checked_number(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < math.inf:
        raise ValueError(f"{name} must be a finite number, not negative")
    return float(value)


def checked_text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError(f"{name} is not text")
    return value


def checked_list(name: str, value: Any) -> list[Any]:
    if not isinstance(value, list | tuple):
        raise ValueError(f"{name} is not a list")
    return list(value)


def checked_texts(name: str, value: Any) -> list[str]:
    return [checked_text(f"one of {name}", item) for item in checked_list(name, value)]


def checked_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"{name} is neither true nor false")
    return value


@contextmanager
def restoring(what: str) -> Iterator[None]:
    """Around code that rebuilds something from a file, in which any field may be wrong."""
    try:
        yield
    except KeyError as error:
        raise ValueError(f"the stored {what} is damaged: it lacks {error}") from error
    except (ValueError, TypeError, AttributeError, IndexError, OverflowError) as error:
        raise ValueError(f"the stored {what} is damaged: {error}") from error
