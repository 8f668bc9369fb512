"""Small systems of known dimension, for teaching and for fixing the dimension rule."""

import numpy as np

from latentlaw.data.trajectories import Trajectories
from latentlaw.systems.experiment import Experiment, integrate, split_for


def release(h0: np.ndarray, t: np.ndarray, split: np.ndarray | None = None) -> Experiment:
    """From states (K, n), the positions of n // 2 damped oscillators and, if n is odd, a decay."""
    dimension = h0.shape[1]
    matrix = np.zeros((dimension, dimension))
    for i in range(0, dimension - 1, 2):
        matrix[i, i + 1] = 1
        matrix[i + 1, i : i + 2] = -((1.5 + 0.25 * i) ** 2), -0.2
    if dimension % 2:
        matrix[-1, -1] = -0.4
    names = tuple(f"z_{i + 1}" for i in range(dimension))
    truth = integrate(lambda _, h: h @ matrix.T, h0, t, names)
    return Experiment(Trajectories(t, truth.h[..., ::2], split=split), truth)


def toy(
    rng: np.random.Generator, count: int = 512, length: int = 50, dimension: int = 2
) -> Experiment:
    """Every trajectory starts from its own random state, so no smaller state predicts it."""
    split = split_for(count)
    return release(rng.uniform(-1, 1, (len(split), dimension)), 0.1 * np.arange(length), split)


def swing(seed: int = 0, rows: int = 1200, noise: float = 0.01) -> tuple[np.ndarray, np.ndarray]:
    """Jittered times and noisy angles of one pendulum, x'' = -9.81 sin x - 0.05 x'."""
    rng = np.random.default_rng(seed)
    t = 0.05 * (np.arange(rows) + rng.uniform(0, 0.2, rows))

    def rate(_: float, h: np.ndarray) -> np.ndarray:
        return np.stack([h[:, 1], -9.81 * np.sin(h[:, 0]) - 0.05 * h[:, 1]], axis=-1)

    angle = integrate(rate, np.array([[2.0, 0.0]]), t, ("x", "x'")).h[0, :, 0]
    return t, angle + noise * rng.standard_normal(rows)
