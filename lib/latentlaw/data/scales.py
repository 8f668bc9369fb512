"""The change from the data's units to the ones that the networks and the law search work in."""

from dataclasses import dataclass

import numpy as np

from latentlaw.data.trajectories import Trajectories

STEP = 0.1
"""The typical sampling interval, in scaled time."""


@dataclass(frozen=True)
class Scales:
    """Each variable's training mean and standard deviation, and the unit of scaled time."""

    x_mean: np.ndarray
    x_std: np.ndarray
    u_mean: np.ndarray
    u_std: np.ndarray
    time: float

    @classmethod
    def of(cls, data: Trajectories) -> "Scales":
        for name, values in zip(data.names, np.moveaxis(data.x, 2, 0), strict=True):
            if len(np.unique(values[~np.isnan(values)])) < 2:
                raise ValueError(f"{name} never varies in the training data: nothing to model")
        constant = np.ptp(data.u, axis=(0, 1)) == 0
        return cls(
            np.nanmean(data.x, axis=(0, 1)),
            np.nanstd(data.x, axis=(0, 1)),
            data.u.mean(axis=(0, 1)),
            np.where(constant, 1.0, data.u.std(axis=(0, 1))),
            float(np.median(np.diff(data.t))) / STEP,
        )

    def check(self, data: Trajectories) -> None:
        expected, given = (len(self.x_mean), len(self.u_mean)), (data.x.shape[2], data.u.shape[2])
        if given != expected:
            raise ValueError(
                f"the fit has {expected[0]} observed variables and {expected[1]} controls, "
                f"but these data have {given[0]} and {given[1]}"
            )

    def apply(self, data: Trajectories) -> Trajectories:
        self.check(data)
        return data.replace(
            t=(data.t - data.t[0]) / self.time,
            x=(data.x - self.x_mean) / self.x_std,
            u=(data.u - self.u_mean) / self.u_std,
        )

    def observations(self, scaled: np.ndarray) -> np.ndarray:
        return self.x_mean + self.x_std * scaled
