"""The noise that goes with a law: its size, its growth with the signal, and its correlation."""

from dataclasses import dataclass, replace

import numpy as np

from latentlaw.laws.record import Record

RESOLUTION = 2e-5
"""A misfit, as a share of the spread, that counts as none: simulated data are rarely better."""

MODES, FEW_MODES = 80, 20
"""A misfit that is not white is systematic, and counts as this many independent errors: the first
while the search looks for a form that leaves none, and the second once it has found none."""

GROWTHS = np.r_[0, np.geomspace(0.3, 1e5, 12)]
"""Ratios tried between the variance at a signal of typical size and that at zero."""


@dataclass(frozen=True)
class Noise:
    """Each sample's standard deviation `sigma` (samples, J), and how the misfit hangs together.

    The states may leave the law by sigma / `memory` in a step, so that a fit forgets them after
    about that many steps. Only one observation in `inflation` counts as independent.
    """

    sigma: np.ndarray
    memory: float
    inflation: float = 1.0
    modes: int = MODES
    attainable: bool = False  # whether a flexible form in the same variables leaves white noise

    def share(self, record: Record) -> float:
        """Its RMS, as a share of the spread."""
        return float(np.sqrt(np.mean((self.sigma / record.spread) ** 2)))

    def refitted(
        self, record: Record, fitted: np.ndarray, innovations: np.ndarray | None = None
    ) -> "Noise":
        """Variance a + b x^2 by maximum likelihood, from the `fitted` observations at the nodes.

        A systematic misfit has no such shape. A flexible fit follows the noise, so given
        standardised `innovations` set the size.
        """
        x, fitted = record.x[record.samples], fitted[record.samples]
        sigma = np.empty_like(x)
        for j, known in enumerate(~np.isnan(x).T):
            floor = (RESOLUTION * record.spread[j]) ** 2
            squares = (x - fitted)[known, j] ** 2 + floor
            shapes = 1 + GROWTHS[:, None] * fitted[:, j] ** 2 / (np.mean(x[known, j] ** 2) + 1e-300)
            sizes = np.mean(squares / shapes[:, known], axis=1)
            costs = np.log(sizes) + np.log(shapes[:, known]).mean(axis=1)
            best = np.argmin(
                costs * len(squares) / 2 + (3 if self.modes == MODES else 1e100) * (GROWTHS > 0)
            )
            size = sizes[best]
            if innovations is not None:
                squares = (innovations[record.samples] * self.sigma)[known, j] ** 2 + floor
                size = np.mean(squares / shapes[best, known])
            sigma[:, j] = np.sqrt(size * shapes[best] + floor)
        return replace(self, sigma=sigma)


@dataclass(frozen=True)
class Residuals:
    """`correlated` is the share of the variance that neighbouring samples have in common, beyond
    chance. `duration` is the integrated autocorrelation time, in samples."""

    correlated: float
    duration: float
    inflation: float

    @classmethod
    def of(cls, record: Record, noise: Noise, residuals: np.ndarray) -> "Residuals":
        """From standardised `residuals` at the nodes; the worst column speaks for all."""
        values, known = np.nan_to_num(residuals[record.samples]), record.known[record.samples]
        floors = np.sum(known * (RESOLUTION * record.spread / noise.sigma) ** 2, axis=0)
        spectrum = np.abs(np.fft.rfft(values, 2 * len(values), axis=0)) ** 2
        covariance = np.fft.irfft(spectrum, axis=0)[: len(values)]
        rho, counts = covariance[1:] / (covariance[0] + floors), known.sum(axis=0)
        chance = 3.3 + 0.3 * np.log(values.shape[1])
        shares = np.array([rho[:lags].mean(axis=0) for lags in (1, 4, 16)])
        lags = np.minimum([[1], [4], [16]], len(rho))
        excess = (shares - 0.01 - chance / np.sqrt(lags * counts)).max(axis=0)
        unresolved = float(np.sum(counts * (floors / (covariance[0] + floors)) ** 2)) / MODES
        if not (coloured := excess > 0).any():
            return cls(0.0, 1.0, 1 + unresolved)
        lobe = rho * np.cumprod(rho > 0, axis=0)
        share = float(shares.max(axis=0)[coloured].max())
        duration = float(1 + 2 * lobe.sum(axis=0)[coloured].max())
        systematic = (not noise.attainable) * share * counts[
            coloured
        ].sum() / noise.modes + unresolved
        return cls(share, duration, 1 + float(systematic))

    @property
    def white(self) -> bool:
        return not self.correlated
