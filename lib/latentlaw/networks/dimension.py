"""The one rule that turns an ablation's validation losses into a number of concepts."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:  # the rule needs no torch
    from latentlaw.networks.fit import Fit

SIGNIFICANT = 4.0
"""A change of loss matters if it is by this factor, which halves or doubles the RMS error."""

ENOUGH = 1e-4
"""A loss that leaves an RMS error of 1%; no further gain justifies another concept."""

UNRESOLVED = 0.03
"""This share of the noise is left in every loss: a smaller excess is within its sampling error."""


def white_part(misses: np.ndarray) -> float:
    """The variance of the white noise in errors (K, I, J), from their third differences."""
    rough = np.diff(misses, 3, axis=1)
    return float(np.nanmean(rough**2)) / 20 if np.isfinite(rough).any() else 0.0


def losses(fits: Iterable["Fit"]) -> dict[int, float]:
    """The lowest validation loss at each latent dimension."""
    lowest: dict[int, float] = {}
    for fit in sorted(fits, key=lambda fit: (fit.settings.latent_dim, fit.validation_loss)):
        lowest.setdefault(fit.settings.latent_dim, fit.validation_loss)
    return lowest


def noise(fits: Iterable["Fit"]) -> float:
    """The part of the loss that no model can remove, as the best fit leaves it."""
    best = min(fits, key=lambda fit: fit.validation_loss)
    return min(best.validation_loss, best.validation_noise)


def excess(loss: Mapping[int, float], noise: float) -> dict[int, float]:
    """The losses above the noise, which are what the rule compares."""
    return {n: max(value - noise, UNRESOLVED * noise) for n, value in loss.items()}


def sufficient(loss: Mapping[int, float]) -> int | None:
    """The smallest dimension that is below `ENOUGH`, or that no larger one beats significantly."""
    for n in sorted(loss):
        larger = [value for m, value in loss.items() if m > n]
        if loss[n] < ENOUGH or (larger and loss[n] <= SIGNIFICANT * min(larger)):
            return n
    return None


def choose(loss: Mapping[int, float]) -> int | None:
    """The `sufficient` dimension if one fewer is significantly worse; else None: inconclusive.

    With no dimensions at all the loss is 1, that of predicting the mean.

    >>> choose({1: 0.3, 2: 2e-4, 3: 1e-4}), choose({1: 0.4, 2: 0.2, 3: 0.1})
    (2, None)
    """
    n = sufficient(loss)
    return n if n and {0: 1.0, **loss}.get(n - 1, 0) > SIGNIFICANT * loss[n] else None
