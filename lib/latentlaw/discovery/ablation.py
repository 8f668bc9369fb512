"""The networks of a discovery, which train only when they are first needed."""

import math
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from latentlaw.data.trajectories import Trajectories
from latentlaw.networks import dimension

if TYPE_CHECKING:  # torch is slow to import, and a law search does not need it
    from latentlaw.networks.averaging import Committee
    from latentlaw.networks.fit import Fit

DIMENSIONS = (1, 2, 3, 4, 5)
STARTS = 4
"""Where no law holds, the networks must predict, and get this many starts at their dimension."""


class Trained(NamedTuple):
    networks: "Committee"  # of the smallest sufficient dimension; failing that, the most accurate
    losses: dict[int, float]  # the validation loss at each dimension
    skilful: bool  # whether they halve the error of a forecast with no dynamics

    @classmethod
    def of(cls, fits: Sequence["Fit"], data: Trajectories) -> "Trained":
        from latentlaw.networks.averaging import Committee

        losses, x = dimension.losses(fits), data.part("validation").filled()
        size = dimension.sufficient(losses) or min(losses, key=losses.__getitem__)
        guesses, spread = (x.mean(axis=1, keepdims=True), x[:, :1]), fits[0].scales.x_std
        trivial = min((((x - guess) / spread) ** 2).mean() for guess in guesses)
        chosen = Committee.of(fit for fit in fits if fit.settings.latent_dim == size)
        return cls(chosen, losses, bool(dimension.SIGNIFICANT * min(losses.values()) < trivial))


@dataclass(frozen=True)
class Pending:
    """A sweep over the dimensions that has not run yet. `data` has no test part."""

    data: Trajectories
    context: int | None
    seed: int
    steps: int
    averaged: bool  # whether several starts are worth training
    device: str = "auto"
    folder: str | Path | None = None
    executor: Executor | None = None
    progress: bool = True

    @cached_property
    def trained(self) -> Trained:
        from latentlaw import sweeps
        from latentlaw.job import Job
        from latentlaw.networks.devices import choose_device

        data, device = self.data, choose_device(self.device)
        base = sweeps.for_steps(data, math.ceil(self.steps * min(1, 100 / len(data.t))))
        base = replace(base, seed=self.seed, context=self.context)

        def train(variants: Iterable[tuple[int, int]]) -> list["Fit"]:
            jobs = [Job(data, replace(base, latent_dim=n, start=i), device) for n, i in variants]
            return sweeps.train_all(
                jobs, folder=self.folder, executor=self.executor, progress=self.progress
            )

        first = Trained.of(train((n, 0) for n in DIMENSIONS), data)
        if not (self.averaged and first.skilful):
            return first
        size = first.networks.fits[0].settings.latent_dim
        more = Trained.of(train((size, i) for i in range(1, STARTS)) + first.networks.fits, data)
        return first._replace(networks=more.networks)
