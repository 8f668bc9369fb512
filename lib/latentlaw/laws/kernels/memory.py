"""The solution of a linear equation whose rate and forcing are known along a record."""

import numpy as np

from latentlaw.support.compiling import compiled


@compiled(error_model="numpy", nogil=True, _nrt=False)
def remember(
    rate: np.ndarray, forcing: np.ndarray, dt: np.ndarray, linked: np.ndarray, h: np.ndarray
) -> None:
    """Fill each column of `h` with h' = rate * h + forcing, from its value at each run's start."""
    for i in range(len(dt)):
        if linked[i]:
            half = np.exp(min(dt[i] * (rate[i] + rate[i + 1]) / 4, 3.0))
            for m in range(h.shape[1]):
                early, late = forcing[i, m] * (half + 2) * half, forcing[i + 1, m] * (2 * half + 1)
                h[i + 1, m] = half * half * h[i, m] + dt[i] / 6 * (early + late)
