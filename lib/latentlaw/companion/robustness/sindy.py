"""PySINDy as a forecaster of partly observed motion, on delay or derivative coordinates.

Brunton, Proctor and Kutz, PNAS 113, 3932 (2016). Either kind of coordinates is a linear map of a
window of observations. Every choice is made by the forecast error on validation trajectories.
"""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import product

import numpy as np
import pysindy as ps
from numpy.lib.stride_tricks import sliding_window_view
from scipy.interpolate import make_interp_spline
from scipy.signal import savgol_coeffs

from latentlaw.data.trajectories import Trajectories
from latentlaw.discovery.baseline import relative_error
from latentlaw.ode import control

FILTERS = ((7, 6), (9, 4), (15, 4))
"""Savitzky-Golay windows and degrees, from nearly exact to smoothing."""

THRESHOLDS = (0.0, 0.003, 0.03)
"""For STLSQ, with every term and every rate scaled to unit norm."""

SAMPLES = 40_000
"""Of the training part: as many as the law search uses."""

Library = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Coordinates:
    """z = window @ `project`, whose rate is window @ `rate` and whose sample is z @ `readout`.

    The state stands for the window's sample number `at`. Delay coordinates have no `rate`: they
    are fitted as a map from one sample to the next.
    """

    name: str
    window: int
    at: int
    project: np.ndarray
    readout: np.ndarray
    rate: np.ndarray | None = None
    lags: int = 0  # past controls that enter, each linearly, in place of the control's monomials


def _windows(x: np.ndarray, window: int) -> np.ndarray:
    views = sliding_window_view(x, window, axis=1)
    return views.reshape(*views.shape[:2], -1)


def _coordinates(x: np.ndarray, step: float, context: int, varying: bool) -> Iterator[Coordinates]:
    observed = x.shape[2]
    for (window, degree), order in product(FILTERS, range(1, 4 // observed + 1)):
        ladder = [savgol_coeffs(window, degree, d, step, use="dot") for d in range(order + 1)]
        project, rate = (
            np.hstack([np.kron(np.eye(observed), taps[:, None]) for taps in rungs])
            for rungs in (ladder[:-1], ladder[1:])
        )
        name = f"{order * observed} derivative coordinates from {window} samples"
        readout = np.eye(order * observed, observed)
        yield Coordinates(name, window, window // 2, project, readout, rate)
    for window, rank in product((8, context), (3, 5, 7)):
        axes = np.linalg.svd(np.concatenate(_windows(x[:100], window)), False)[2][:rank]
        name = f"{rank} delay coordinates from {window} samples"
        plain = Coordinates(name, window, window - 1, axes.T, axes[:, window - 1 :: window])
        yield plain
        if varying and rank == 7:
            yield replace(plain, name=f"{name} and their controls", lags=window)


def _monomials(z: np.ndarray, degree: int) -> np.ndarray:
    """The columns of PySINDy's `PolynomialLibrary`, without its milliseconds for each call."""
    columns = newest = [(0, np.ones(len(z)))]
    for _ in range(degree):
        newest = [(j, term * z[:, j]) for last, term in newest for j in range(last, z.shape[1])]
        columns = columns + newest
    return np.stack([term for _, term in columns], axis=1)


def _products(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a[:, :, None] * b[:, None]).reshape(len(a), -1)


def _harmonics(z: np.ndarray) -> np.ndarray:
    angles = z.T[..., None] * np.arange(6)
    return reduce(_products, np.concatenate([np.cos(angles), np.sin(angles[..., 1:])], axis=2))


def _libraries(x: np.ndarray, n: int) -> dict[str, Library]:
    """Functions of the state. Each is later multiplied by the controls' monomials."""
    degrees = (1, 2, 3)[: 3 if n <= 4 else 2]
    found: dict[str, Library] = {f"degree {d}": partial(_monomials, degree=d) for d in degrees}
    if x.min() > 0 and n <= 2:
        found["inverse powers"] = lambda z: _monomials(np.c_[1 / z[:, 0], z[:, 1:]], 3)
    if n == x.shape[2] > 1:
        found["harmonics"] = _harmonics
    return found


def _controls(data: Trajectories, varying: bool, lags: int) -> np.ndarray:
    """Monomials to degree 2 of the control, and of its slope if `varying`, every half sample."""
    if lags:
        past = _windows(np.pad(data.u, [(0, 0), (lags - 1, 1), (0, 0)], "edge"), lags + 1)
        return np.pad(past, [(0, 0), (0, 0), (1, 0)], constant_values=1).repeat(2, axis=1)
    halves = np.linspace(data.t[0], data.t[-1], 2 * len(data.t) - 1)
    u = data.u[:, :1].repeat(len(halves), axis=1)
    if varying:
        spline = make_interp_spline(data.t, data.u, k=5, axis=1)
        u = np.concatenate([spline(halves), spline(halves, nu=1)], axis=2)
    return _monomials(np.concatenate(u), 2).reshape(*u.shape[:2], -1)


@dataclass(frozen=True)
class Sindy:
    name: str
    coordinates: Coordinates
    library: Library
    coefficients: np.ndarray
    varying: bool

    @np.errstate(all="ignore")
    def predict(self, data: Trajectories, context: int) -> np.ndarray:
        """The first `context` observations, and a free run from them."""
        c, dt = self.coordinates, data.t[1] - data.t[0]
        u = _controls(data, self.varying, c.lags)

        def f(z: np.ndarray, half: int) -> np.ndarray:
            return _products(self.library(z), u[:, half]) @ self.coefficients.T

        x, z = data.x.copy(), _windows(data.x[:, :context], c.window)[:, -1] @ c.project
        for i in range(context - c.window + c.at, len(data.t) - 1):
            k1 = f(z, 2 * i)
            if c.rate is None:
                z = z + dt * k1
            else:
                k2 = f(z + dt / 2 * k1, 2 * i + 1)
                k3 = f(z + dt / 2 * k2, 2 * i + 1)
                z = z + dt / 6 * (k1 + 2 * k2 + 2 * k3 + f(z + dt * k3, 2 * i + 2))
            if i + 1 >= context:
                x[:, i + 1] = z @ c.readout
        return x


def _sparse(design: np.ndarray, wanted: np.ndarray, threshold: float) -> np.ndarray:
    """STLSQ's terms, refitted in full precision: its own refit drops small singular values."""
    norms, sizes = (np.linalg.norm(part, axis=0) + 1e-300 for part in (design, wanted))
    optimizer = ps.STLSQ(threshold, alpha=1e-8, unbias=False).fit(design / norms, wanted / sizes)
    fitted = np.zeros((len(sizes), len(norms)))
    for row, kept, rate in zip(fitted, np.asarray(optimizer.coef_) != 0, wanted.T, strict=True):
        row[kept] = np.linalg.lstsq((design / norms)[:, kept], rate, rcond=1e-12)[0]
    return fitted / norms


def candidates(train: Trajectories, context: int) -> Iterator[Sindy]:
    dt, varying = train.t[1] - train.t[0], not control.constant(train.u)
    for c in _coordinates(train.x, dt, context, varying):
        windows, u = _windows(train.x, c.window), _controls(train, varying, c.lags)[:, ::2]
        z = windows @ c.project
        rates = np.diff(z, axis=1) / dt if c.rate is None else windows @ c.rate
        count = rates.shape[1]
        parts = z[:, :count], u[:, c.at : c.at + count], rates
        z, inputs, rates = map(np.concatenate, parts)
        for name, library in [*_libraries(train.x, z.shape[1]).items()][: 1 if c.lags else None]:
            # A QR factor stands for all the rows: least squares and column norms are unchanged.
            design = _products(library(z), inputs)
            factor = np.linalg.qr(np.c_[design, rates], mode="r")
            design, wanted = np.hsplit(np.asarray(factor), [design.shape[1]])
            for share in THRESHOLDS:
                fitted = _sparse(design, wanted, share)
                yield Sindy(f"{c.name}, {name}, threshold {share}", c, library, fitted, varying)


def tuned(data: Trajectories, context: int) -> Sindy:
    """The candidate, fitted on the training part, that forecasts the validation part best."""
    train, validation = data.part("train"), data.part("validation")
    train = train[np.random.default_rng(0).permutation(len(train))[: SAMPLES // len(data.t)]]
    validation = validation[:: max(1, len(validation) // 48)]
    with warnings.catch_warnings(action="ignore"):  # many candidates are empty or ill-conditioned
        return min(
            candidates(train, context),
            key=lambda model: relative_error(
                model.predict(validation, context), validation, context
            ),
        )
