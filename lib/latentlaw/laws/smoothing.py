"""Derivatives of sampled trajectories, and the noise on them."""

from math import comb

import numpy as np
from scipy.interpolate import make_interp_spline

from latentlaw.data.trajectories import Trajectories


def derivatives(data: Trajectories, order: int) -> np.ndarray:
    """x and its derivatives up to `order`, (order + 1, K, I, J), from quintic splines."""
    degree = min(5, len(data.t) - 1 - len(data.t) % 2)
    ladder = [data.filled()]
    for _ in range(order):
        ladder.append(make_interp_spline(data.t, ladder[-1], k=degree, axis=1)(data.t, nu=1))
    return np.stack(ladder)


def noise(x: np.ndarray, order: int = 6) -> np.ndarray:
    """Each variable's white noise level, from differences that remove any smooth signal."""
    differences = np.abs(np.diff(x, order, axis=1))
    return np.nanmedian(differences, axis=(0, 1)) / 0.6745 / np.sqrt(comb(2 * order, order))
