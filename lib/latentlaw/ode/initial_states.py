"""Find each trajectory's initial state from its first observations, for networks and laws."""

from collections.abc import Callable

import numpy as np

Linearised = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


def damped(normal: np.ndarray, damping: float | np.ndarray) -> np.ndarray:
    """Marquardt's damping of one normal matrix, or of a stack of them."""
    ridge = np.asarray(damping)[..., None] * np.einsum("...ii->...i", normal) + 1e-100
    return normal + ridge[..., None] * np.eye(normal.shape[-1])


def nearest(x: np.ndarray, weights: np.ndarray, examples: np.ndarray) -> np.ndarray:
    """For each trajectory of `x` (K, I, J), the index of the closest of `examples`."""
    x, weights, examples = (a.reshape(len(a), -1) for a in (x, weights**2, examples))
    return np.argmin(weights @ examples.T**2 - 2 * (weights * x) @ examples.T, axis=1)


@np.errstate(all="ignore")
def settle(h0: np.ndarray, linearised: Linearised, iterations: int = 15) -> np.ndarray:
    """Levenberg-Marquardt on every row of `h0` (K, n), each with its own damping.

    `linearised(h0)` gives the residuals (K, N) and the predictions' Jacobian (K, N, n).
    """
    count, n = h0.shape
    best, trial, damping = h0.copy(), h0, np.full(count, 1e-3)
    cost, normal, slope = np.full(count, np.inf), np.zeros((count, n, n)), np.zeros((count, n, 1))
    for _ in range(iterations):
        residuals, jacobian = linearised(trial)
        trial_cost, trial_normal = np.sum(residuals**2, axis=1), jacobian.mT @ jacobian
        better = (trial_cost < cost) & np.isfinite(trial_normal).all(axis=(1, 2))
        moving = np.abs(trial_cost - cost) > 1e-4 * trial_cost + 1e-22
        best[better], cost[better] = trial[better], trial_cost[better]
        normal[better] = trial_normal[better]
        slope[better] = (jacobian.mT @ residuals[..., None])[better]
        if not moving.any():
            break
        damping = np.where(better, np.maximum(damping / 10, 1e-10), damping * 30)
        trial = best + np.linalg.solve(damped(normal, damping), slope)[..., 0]
    return best
