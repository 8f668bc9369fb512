"""A simulation's observations and, apart from them, the variables that produced them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.integrate import solve_ivp

from latentlaw.data.trajectories import PARTS, Trajectories


@dataclass(frozen=True)
class Truth:
    """The true variables `h` (K, I, n), their derivatives `f`, and their names in LaTeX."""

    h: np.ndarray
    f: np.ndarray
    names: tuple[str, ...]


@dataclass(frozen=True)
class Experiment:
    data: Trajectories
    truth: Truth

    def part(self, part: str) -> "Experiment":
        chosen, truth = self.data.split == part, self.truth
        return Experiment(self.data[chosen], Truth(truth.h[chosen], truth.f[chosen], truth.names))


def split_for(count: int) -> np.ndarray:
    """`count` training trajectories, then separate validation and test ones."""
    held = max(32, count // 5)
    return np.repeat(PARTS, [count, held, held])


def integrate(
    rate: Callable[[float, np.ndarray], np.ndarray],
    h0: np.ndarray,
    t: np.ndarray,
    names: tuple[str, ...],
) -> Truth:
    """Solve h' = rate(t, h) for all rows of `h0` (K, n), far below any error of interest."""
    solution = solve_ivp(
        lambda now, flat: rate(now, flat.reshape(h0.shape)).ravel(),
        (t[0], t[-1]),
        h0.ravel(),
        method="DOP853",
        t_eval=t,
        rtol=1e-11,
        atol=1e-12,
    )
    if not solution.success:
        raise ValueError(f"the simulation failed: {solution.message}")
    h = solution.y.T.reshape(len(t), *h0.shape)
    f = np.stack([rate(now, state) for now, state in zip(t, h, strict=True)], axis=1)
    return Truth(h.swapaxes(0, 1), f, names)
