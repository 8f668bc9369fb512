"""The distance of a body launched sideways from r0 around a central mass: Eq. 20."""

import numpy as np

from latentlaw.data.trajectories import Trajectories
from latentlaw.systems.experiment import Experiment, integrate, split_for


def launch(
    r0: np.ndarray, t: np.ndarray, split: np.ndarray | None = None, exponent: float = 2
) -> Experiment:
    """r'' = r0^2 / r^3 - 1 / r^exponent, from rest in r."""

    def rate(_: float, h: np.ndarray) -> np.ndarray:
        r, velocity = h.T
        return np.stack([velocity, r0**2 / r**3 - 1 / r**exponent], axis=-1)

    truth = integrate(rate, np.stack([r0, 0 * r0], axis=-1), t, ("r", "r'"))
    return Experiment(Trajectories(t, truth.h[..., :1], r0, names=("r", "r0"), split=split), truth)


def newton(
    rng: np.random.Generator,
    count: int = 1000,
    length: int = 100,
    step: float = 0.2,
    exponent: float = 2,
    launches: tuple[float, float] = (1, 3),
) -> Experiment:
    split = split_for(count)
    return launch(rng.uniform(*launches, len(split)), step * np.arange(length), split, exponent)
