"""Appendix C's random potentials: V(x) = offset + sum of c_k sin(kx), inside given bounds."""

import numpy as np
from scipy.special import ndtr, ndtri

WAVENUMBERS = np.arange(1, 10)


def basis(x: np.ndarray | float) -> np.ndarray:
    return np.sin(np.multiply.outer(x, WAVENUMBERS))


def coefficients(
    rng: np.random.Generator, count: int, x: np.ndarray, low: float, high: float, sweeps: int = 30
) -> np.ndarray:
    """`count` standard normal vectors c, given that low < basis(x) @ c < high at every x.

    Rejection would accept as few as one draw in 1e10. Each row is instead the end of its own
    hit-and-run chain, whose exact truncated-normal steps leave that distribution unchanged.
    """
    if not low < 0 < high:
        raise ValueError("the potential's offset must lie strictly inside its bounds")
    sines = basis(x)
    c = np.zeros((len(WAVENUMBERS), count))
    for _ in range(sweeps):
        for direction in np.linalg.qr(rng.standard_normal((len(c), len(c))))[0]:
            slope = sines @ direction
            moving = np.abs(slope) > 1e-12
            slope, here = slope[moving, None], direction @ c
            centre = (sines[moving] / slope) @ c
            shortest = (np.where(slope > 0, low, high) / slope - centre).max(axis=0)
            longest = (np.where(slope > 0, high, low) / slope - centre).min(axis=0)
            there = ndtri(rng.uniform(ndtr(here + shortest), ndtr(here + longest)))
            c += np.outer(direction, there - here)
    return c.T
