"""Several starts of the same networks, as one model."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from latentlaw.data.trajectories import Trajectories
from latentlaw.networks import dimension
from latentlaw.networks.fit import Fit

MIDDLE = 4
"""Only about this many middle predictions are averaged: a long free run can go astray."""


@dataclass(frozen=True)
class Committee:
    """Predicts with a trimmed mean of its `fits`, which err differently where data are scarce.

    The concepts are those of the first, which has the lowest validation loss.
    """

    fits: list[Fit]

    @classmethod
    def of(cls, starts: Iterable[Fit]) -> "Committee":
        """The best start, and those not significantly worse."""
        ranked = sorted(starts, key=lambda fit: fit.validation_loss)
        loss = {i: fit.validation_loss for i, fit in enumerate(ranked)}
        loss = dimension.excess(loss, dimension.noise(ranked))
        return cls([ranked[i] for i in loss if loss[i] <= dimension.SIGNIFICANT * loss[0]])

    def concepts(self, data: Trajectories, context: int | None = None) -> np.ndarray:
        return self.fits[0].concepts(data, context)

    def predict(self, data: Trajectories, context: int | None = None) -> np.ndarray:
        ranked = np.sort([fit.predict(data, context) for fit in self.fits], axis=0)
        wild = max(0, len(ranked) - MIDDLE) // 2
        return ranked[wild : len(ranked) - wild].mean(axis=0)

    def to_dict(self) -> dict[str, Any]:
        return {"fits": [fit.to_dict() for fit in self.fits]}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Committee":
        return cls([Fit.from_dict(fit) for fit in stored["fits"]])
