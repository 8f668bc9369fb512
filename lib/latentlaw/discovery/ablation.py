"""The networks of a discovery, which train only when they are first needed."""

import math
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from latentlaw.data.trajectories import Trajectories
from latentlaw.networks import dimension

if TYPE_CHECKING:  # torch is slow to import, and a law search does not need it
    from latentlaw.networks.averaging import Committee
    from latentlaw.networks.fit import Fit
    from latentlaw.networks.settings import Settings

DIMENSIONS = (1, 2, 3, 4, 5)
JUDGES = 256
"""Validation trajectories enough to compare networks."""

NEAR = 2.0
"""A spare variable harms a forecast less than a missing one, so this is under the rule's factor."""

STARTS = 8
"""Where no law holds and data are scarce, the networks that predict get this many starts."""


class Trained(NamedTuple):
    networks: "Committee"  # of the smallest sufficient dimension; failing that, the most accurate
    losses: dict[int, float]  # the validation loss at each dimension
    skilful: bool  # whether they halve the error of a forecast with no dynamics
    noise: float = 0.0  # the part of each loss that no model can remove

    @property
    def dimension(self) -> int | None:
        """The rule's choice, or None if that is inconclusive or the networks have no skill."""
        return dimension.choose(dimension.excess(self.losses, self.noise)) if self.skilful else None

    @classmethod
    def of(cls, fits: Sequence["Fit"], data: Trajectories) -> "Trained":
        from latentlaw.networks.averaging import Committee

        losses, x = dimension.losses(fits), data.part("validation").filled()
        noise = dimension.noise(fits)
        size = dimension.sufficient(dimension.excess(losses, noise))
        size = size or min(losses, key=losses.__getitem__)
        guesses, spread = (x.mean(axis=1, keepdims=True), x[:, :1]), fits[0].scales.spread
        trivial = min((((x - guess) / spread) ** 2).mean() for guess in guesses)
        chosen = Committee.of(fit for fit in fits if fit.settings.latent_dim == size)
        skilful = bool(dimension.SIGNIFICANT * min(losses.values()) < trivial)
        return cls(chosen, losses, skilful, noise)


def _most_reliable(fits: Sequence["Fit"]) -> "Fit":
    """For predictions: of the smallest size near the best, in the structure with the best record.

    One validation loss says little on scarce data, so the record covers all larger sizes too.
    """
    lowest = dimension.losses(fits)
    size = min(n for n, loss in lowest.items() if loss <= NEAR * min(lowest.values()))

    def record(fit: "Fit") -> tuple[float, float]:
        alike = [f for f in fits if f.settings.structure == fit.settings.structure]
        losses = [loss for n, loss in dimension.losses(alike).items() if n >= size]
        return np.log(losses).mean(), fit.validation_loss

    return min((fit for fit in fits if fit.settings.latent_dim == size), key=record)


def _pooled(known: Trajectories, watched: Trajectories) -> Trajectories:
    """All that is known, for training. The validation trajectories then watch, in sample."""
    x, u = np.concatenate([known.x, watched.x]), np.concatenate([known.u, watched.u])
    split = ["train"] * len(known) + ["validation"] * len(watched)
    return known.replace(x=x, u=u, mask=~np.isnan(x), split=split)


@dataclass(frozen=True)
class Pending:
    """A sweep over the dimensions that has not run yet. `data` has no test part."""

    data: Trajectories
    context: int | None
    seed: int
    steps: int
    averaged: bool  # whether the networks must predict, and so are worth more starts
    device: str = "auto"
    folder: str | Path | None = None
    executor: Executor | None = None
    progress: bool = True
    joined: Trajectories | None = None  # `Windows.joined`, for a recording

    @cached_property
    def trained(self) -> Trained:
        from latentlaw import sweeps
        from latentlaw.job import Job
        from latentlaw.networks import recipe
        from latentlaw.networks.devices import choose_device

        training, device = self.data.split == "train", choose_device(self.device)
        every = math.ceil(np.sum(~training) / JUDGES)
        data = self.data[training | (np.cumsum(~training) % every == 0)]
        steps = math.ceil(self.steps * min(1, 100 / len(data.t)))

        def train(on: Trajectories, variants: Iterable["Settings"]) -> list["Fit"]:
            jobs = [Job(on, settings, device) for settings in variants]
            return sweeps.train_all(
                jobs, folder=self.folder, executor=self.executor, progress=self.progress
            )

        fits: list[Fit] = []
        for n in DIMENSIONS:
            fits += train(data, recipe.options(data, n, self.seed, steps, context=self.context))
            first = Trained.of(fits, data)
            if dimension.excess(first.losses, first.noise)[n] < dimension.ENOUGH:
                break  # the rule would not take more
        chosen = _most_reliable(fits)
        scarce = chosen.validation_loss > dimension.SIGNIFICANT * chosen.history[-1, 1]
        if not (self.averaged and first.skilful and scarce):
            return first
        pooled = _pooled(self.joined or self.data, data.part("validation"))
        again = train(pooled, (replace(chosen.settings, start=i) for i in range(STARTS)))
        return first._replace(networks=type(first.networks).of(again))
