"""The change from the data's units to the ones that the networks and the law search work in."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from latentlaw.data.trajectories import Trajectories
from latentlaw.support.checks import checked_array, checked_number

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
    x_spread: np.ndarray | None = None  # the standard deviation, where `x_std` is left at 1

    @property
    def spread(self) -> np.ndarray:
        return self.x_std if self.x_spread is None else self.x_spread

    @classmethod
    def of(cls, data: Trajectories, time_step: float = STEP) -> "Scales":
        for name, values in zip(data.names, np.moveaxis(data.x, 2, 0), strict=True):
            if len(np.unique(values[~np.isnan(values)])) < 2:
                raise ValueError(f"{name} never varies in the training data: nothing to model")
        return cls.over(data.x, data.u, float(np.median(np.diff(data.t))) * (STEP / time_step))

    @classmethod
    def over(cls, x: np.ndarray, u: np.ndarray, step: float) -> "Scales":
        """Of samples `step` apart, whose last axis counts the variables."""
        rows = tuple(range(x.ndim - 1))
        spread = np.where(np.ptp(u, axis=rows) == 0, 1.0, u.std(axis=rows))
        return cls(np.nanmean(x, rows), np.nanstd(x, rows), u.mean(rows), spread, step / STEP)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Scales":
        x_mean, u_mean = (checked_array(name, stored[name], None) for name in ("x_mean", "u_mean"))
        x_std = checked_array("x_std", stored["x_std"], len(x_mean), above=0)
        u_std = checked_array("u_std", stored["u_std"], len(u_mean), above=0)
        if not (len(x_mean) and checked_number("time", stored["time"])):
            raise ValueError("scales need an observed variable, and a time above zero")
        if (spread := stored.get("x_spread")) is not None:
            spread = checked_array("x_spread", spread, len(x_mean), above=0)
        return cls(x_mean, x_std, u_mean, u_std, float(stored["time"]), spread)

    def unstandardised(self) -> "Scales":
        """The same unit of time, with every variable left as it is."""
        x, u = (0 * self.x_mean, self.x_std**0), (0 * self.u_mean, self.u_std**0)
        return Scales(*x, *u, self.time, self.x_std)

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
