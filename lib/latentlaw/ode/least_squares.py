"""Levenberg-Marquardt, and its use to find initial states from first observations."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Local(NamedTuple):
    """K independent problems, each linearised at one point."""

    cost: np.ndarray  # (K,); infinite where the point is unusable
    step: Callable[[np.ndarray], np.ndarray]  # from each problem's damping, its next point (K, p)
    settled: np.ndarray  # (K,), true where no step is worth taking


@np.errstate(all="ignore")
def minimise(
    start: np.ndarray, linearise: Callable[[np.ndarray], Local], iterations: int, damping: float
) -> np.ndarray:
    """The best point found from each row of `start`, each with its own damping."""
    best, here, dampings = start, linearise(start), np.full(len(start), damping)
    for _ in range(iterations):
        if np.all(here.settled | ~np.isfinite(here.cost) | (dampings > 1e4)):
            break
        there = linearise(trial := here.step(dampings))
        better = there.cost < here.cost
        best, here = np.where(better[:, None], trial, best), _merged(better, there, here)
        dampings = np.where(better, dampings / 10, np.maximum(dampings * 10, 1e-7))
    return best


def _merged(first: np.ndarray, a: Local, b: Local) -> Local:
    if first.all() or not first.any():
        return a if first.all() else b
    return Local(
        np.where(first, a.cost, b.cost),
        lambda damping: np.where(first[:, None], a.step(damping), b.step(damping)),
        np.where(first, a.settled, b.settled),
    )


def nearest(x: np.ndarray, weights: np.ndarray, examples: np.ndarray) -> np.ndarray:
    """For each trajectory of `x` (K, I, J), the index of the closest of `examples`."""
    x, weights, examples = (a.reshape(len(a), -1) for a in (x, weights**2, examples))
    return np.argmin(weights @ examples.T**2 - 2 * (weights * x) @ examples.T, axis=1)


def matched(
    h0: np.ndarray,
    predict: Callable[[np.ndarray], np.ndarray],
    x: np.ndarray,
    weights: np.ndarray,
    nudges: np.ndarray,
    iterations: int,
) -> np.ndarray:
    """The initial states (K, n), from `h0`, whose predictions best match `x` (K, I, J).

    `predict` takes n + 1 consecutive states for each trajectory: one, and then that one with
    each variable moved by its entry of `nudges`.
    """
    count, n = h0.shape
    moves, weights = np.eye(n + 1, n, -1) * nudges, weights.reshape(count, 1, -1)

    def linearise(h: np.ndarray) -> Local:
        predicted = predict(np.concatenate(h[:, None] + moves)).reshape(count, n + 1, -1) * weights
        slopes = (predicted[:, 1:] - predicted[:, :1]) / nudges[:, None]
        residuals = x.reshape(count, 1, -1) * weights - predicted[:, :1]
        normal, gradient = slopes @ slopes.mT, slopes @ residuals.mT
        usable = np.isfinite(normal).all(axis=(1, 2)) & np.isfinite(gradient).all(axis=(1, 2))
        normal[~usable], gradient[~usable] = 0, 0
        cost = np.where(usable, np.sum(residuals**2, axis=(1, 2)), np.inf)

        def change(damping: np.ndarray) -> np.ndarray:
            ridge = np.maximum(damping, 1e-10)[:, None, None] * normal + 1e-100
            return np.linalg.solve(normal + ridge * np.eye(n), gradient)[..., 0]

        gain = np.sum(change(np.zeros(count)) * gradient[..., 0], axis=1)
        return Local(cost, lambda damping: h + change(damping), gain < 1e-6 * cost + 1e-22)

    return minimise(h0, linearise, iterations, 1e-4)
