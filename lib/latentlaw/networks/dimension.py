"""The one rule that turns an ablation's validation losses into a number of concepts."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # the rule needs no torch
    from latentlaw.networks.fit import Fit

SIGNIFICANT = 4.0
"""A change of loss matters if it is by this factor, which halves or doubles the RMS error."""

ENOUGH = 1e-4
"""A loss that leaves an RMS error of 1%; no further gain justifies another concept."""


def losses(fits: Iterable["Fit"]) -> dict[int, float]:
    """The lowest validation loss at each latent dimension."""
    lowest: dict[int, float] = {}
    for fit in sorted(fits, key=lambda fit: (fit.settings.latent_dim, fit.validation_loss)):
        lowest.setdefault(fit.settings.latent_dim, fit.validation_loss)
    return lowest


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
