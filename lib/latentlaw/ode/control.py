"""The control between its samples."""

from math import factorial

import numpy as np
from scipy.interpolate import make_interp_spline

from latentlaw.ode.tableau import STAGES, TSIT5


def constant(u: np.ndarray) -> bool:
    """Whether every trajectory keeps its first control, or has none."""
    return bool(np.all(u == u[:, :1]))


def pieces(t: np.ndarray, u: np.ndarray, hold: bool, degree: int = 5) -> np.ndarray:
    """Polynomial coefficients (K, I - 1, C, degree + 1), in the fraction of each interval.

    A smooth control is a spline of odd `degree`; a held or constant one keeps its last sample.
    """
    if hold or constant(u):
        return u[:, :-1, :, None]
    degree = min(degree, len(t) - 1 - len(t) % 2)
    spline = make_interp_spline(t, u, k=degree, axis=1)
    steps = np.diff(t)[:, None]
    terms = [spline(t[:-1], nu=p) * steps**p / factorial(p) for p in range(degree + 1)]
    return np.stack(terms, axis=-1)


def at_stages(coefficients: np.ndarray, substeps: int = 1) -> np.ndarray:
    """The control (K, steps, STAGES, C) wherever fixed Tsit5 steps evaluate the field."""
    count, intervals, controls, terms = coefficients.shape
    fractions = (np.arange(substeps)[:, None] + TSIT5.c[:STAGES]).ravel() / substeps
    values = coefficients @ np.vander(fractions, terms, increasing=True).T
    shape = (count, intervals * substeps, STAGES, controls)
    return np.ascontiguousarray(values.swapaxes(2, 3)).reshape(shape)
