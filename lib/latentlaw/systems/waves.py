"""Stationary wave equations in a random potential, of which only the density is observed."""

from collections.abc import Callable, Sequence

import numpy as np

from latentlaw.data.trajectories import Trajectories
from latentlaw.systems import potentials
from latentlaw.systems.experiment import Experiment, integrate, split_for


def _scatter(
    rng: np.random.Generator,
    count: int,
    x: np.ndarray,
    offset: float,
    bounds: tuple[float, float],
    rate: Callable[[np.ndarray, np.ndarray], np.ndarray],
    names: tuple[str, ...],
    amplitudes: slice,
) -> Experiment:
    """Integrate h' = rate(h, V) from h = 1, and observe the summed squares of `amplitudes`."""
    split = split_for(count)
    c = potentials.coefficients(rng, len(split), x, bounds[0] - offset, bounds[1] - offset)
    truth = integrate(
        lambda at, h: rate(h, offset + c @ potentials.basis(at)),
        np.ones((len(split), len(names))),
        x,
        names,
    )
    density = np.sum(truth.h[..., amplitudes] ** 2, axis=-1)
    potential = offset + c @ potentials.basis(x).T
    data = Trajectories(x, density, potential, names=("rho", "V"), split=split, time_name="x")
    return Experiment(data, truth)


def _components(shifts: Sequence[float]) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """psi_i'' = (V + shift_i) psi_i, on the state (psi_1, psi_1', psi_2, psi_2', ...)."""

    def rate(h: np.ndarray, potential: np.ndarray) -> np.ndarray:
        curvature = np.add.outer(potential, shifts) * h[:, ::2]
        return np.stack([h[:, 1::2], curvature], axis=-1).reshape(h.shape)

    return rate


def schrodinger(
    rng: np.random.Generator,
    count: int = 2000,
    length: int = 50,
    offset: float = -1,
    bounds: tuple[float, float] = (-3, 0),
    step: float = 0.1,
) -> Experiment:
    """Eqs. 25 and 26."""
    names = (r"\psi", r"\psi'")
    return _scatter(
        rng, count, step * np.arange(length), offset, bounds, _components([0]), names, np.s_[::2]
    )


def pauli(
    rng: np.random.Generator,
    count: int = 4000,
    length: int = 100,
    field: float = 1,
    components: int = 2,
    offset: float = -1.75,
    bounds: tuple[float, float] = (-2, -1.5),
    step: float = 0.1,
) -> Experiment:
    """Eqs. 31 and 32; further `components` are shifted evenly between +B and -B."""
    rate = _components(np.linspace(field, -field, components).tolist())
    names = tuple(rf"\psi_{i + 1}{prime}" for i in range(components) for prime in ("", "'"))
    return _scatter(rng, count, step * np.arange(length), offset, bounds, rate, names, np.s_[::2])


def dirac(
    rng: np.random.Generator,
    count: int = 2000,
    length: int = 50,
    energy: float = 2.5,
    mass: float = 1,
    offset: float = 0,
    bounds: tuple[float, float] = (-1, 1),
    step: float = 0.1,
) -> Experiment:
    """u' = (E - V + m) v and v' = -(E - V - m) u, with u^2 + v^2 observed."""

    def rate(h: np.ndarray, potential: np.ndarray) -> np.ndarray:
        (u, v), kinetic = h.T, energy - potential
        return np.stack([(kinetic + mass) * v, -(kinetic - mass) * u], axis=-1)

    return _scatter(
        rng, count, step * np.arange(length), offset, bounds, rate, ("u", "v"), np.s_[:]
    )
