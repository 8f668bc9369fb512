"""Simulators. Each takes a random generator and returns an `Experiment`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from latentlaw.support.workers import one_thread
from latentlaw.systems import copernicus, newton, toys, waves
from latentlaw.systems.experiment import Experiment

SYSTEMS: dict[str, Callable[..., Experiment]] = {
    "copernicus": copernicus.copernicus,
    "newton": newton.newton,
    "schrodinger": waves.schrodinger,
    "pauli": waves.pauli,
    "dirac": waves.dirac,
    "toy": toys.toy,
}


@one_thread()
def simulate(system: str, seed: int = 0, *, noise: float = 0, **options: Any) -> Experiment:
    """Simulate a system at the paper's size, with validation and test trajectories besides.

    `noise` adds Gaussian errors, as a share of each observed variable's standard deviation.
    `options` go to the simulator: `count`, `length` and its physical constants.

    >>> simulate("pauli", count=100, field=0.5).data
    Trajectories of rho under V: 100 samples; 100 train, 32 validation, 32 test
    """
    if system not in SYSTEMS:
        raise ValueError(f"unknown system {system!r}; choose from {', '.join(SYSTEMS)}")
    rng = np.random.default_rng(seed)
    experiment = SYSTEMS[system](rng, **options)
    x = experiment.data.x
    noisy = x + noise * x.std(axis=(0, 1)) * rng.standard_normal(x.shape)
    return Experiment(experiment.data.replace(x=noisy), experiment.truth)
