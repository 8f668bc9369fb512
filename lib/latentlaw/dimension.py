"""The one rule that turns an ablation's validation losses into a number of concepts."""

from collections.abc import Iterable, Mapping

from latentlaw.fit import Fit

SIGNIFICANT = 4.0
"""A change of loss matters if it is by this factor, which halves or doubles the RMS error."""

ENOUGH = 1e-4
"""A loss that leaves an RMS error of 1%; no further gain justifies another concept."""


def losses(fits: Iterable[Fit]) -> dict[int, float]:
    """The lowest validation loss at each latent dimension."""
    lowest: dict[int, float] = {}
    for fit in sorted(fits, key=lambda fit: (fit.settings.latent_dim, fit.validation_loss)):
        lowest.setdefault(fit.settings.latent_dim, fit.validation_loss)
    return lowest


def choose(loss: Mapping[int, float]) -> int | None:
    """The smallest sufficient dimension, or None where the evidence is inconclusive.

    A dimension is sufficient if its loss is below `ENOUGH`, or if larger ones were tried and
    none is significantly better. The answer is conclusive only if one dimension fewer is
    significantly worse. With no dimensions at all the loss is 1, that of predicting the mean.

    >>> choose({1: 0.3, 2: 2e-4, 3: 1e-4}), choose({1: 0.4, 2: 0.2, 3: 0.1})
    (2, None)
    """
    for n in sorted(loss):
        larger = [value for m, value in loss.items() if m > n]
        if loss[n] < ENOUGH or (larger and loss[n] <= SIGNIFICANT * min(larger)):
            fewer = {0: 1.0, **loss}.get(n - 1)
            return n if fewer is not None and fewer > SIGNIFICANT * loss[n] else None
    return None
