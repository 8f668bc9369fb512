"""Levenberg-Marquardt refinement of a form's constants against the observations."""

from dataclasses import dataclass, replace

import numpy as np

from latentlaw.data.trajectories import Trajectories
from latentlaw.laws.simulation import simulate
from latentlaw.laws.terms import Entry, Form
from latentlaw.ode import control
from latentlaw.ode.initial_states import damped, nearest, settle

quietly = np.errstate(all="ignore")
"""A trial law may overflow; it is then simply worse than the one before."""


@dataclass(frozen=True)
class Target:
    """Trajectories prepared for fitting, weighted so that errors are shares of `spread`."""

    t: np.ndarray
    x: np.ndarray
    u: np.ndarray
    weights: np.ndarray
    controls: np.ndarray

    @classmethod
    def of(
        cls, data: Trajectories, spread: np.ndarray | float, substeps: int = 1, degree: int = 7
    ) -> "Target":
        controls = control.at_stages(control.pieces(data.t, data.u, data.hold, degree), substeps)
        return cls(data.t, np.nan_to_num(data.x), data.u, data.mask / spread, controls)

    def __len__(self) -> int:
        return len(self.x)

    def take(self, count: int | None = None, length: int | None = None) -> "Target":
        """The first `count` trajectories, up to sample `length`."""
        t, kept = self.t[:length], np.s_[:count, :length]
        steps = self.controls.shape[1] // max(1, len(self.t) - 1) * (len(t) - 1)
        controls = np.ascontiguousarray(self.controls[:count, :steps])
        return Target(t, self.x[kept], self.u[kept], self.weights[kept], controls)

    @quietly
    def residuals(self, form: Form) -> np.ndarray:
        return (self.x - simulate(form, self.t, self.controls)[1]) * self.weights

    @quietly
    def rms(self, residuals: np.ndarray) -> float:
        mean_square = np.sum(residuals**2) / np.count_nonzero(self.weights)
        return float(np.sqrt(mean_square)) if np.isfinite(mean_square) else np.inf

    def error(self, form: Form) -> float:
        return self.rms(self.residuals(form))

    def linearise(self, form: Form, wrt: list[Entry]) -> tuple[np.ndarray, np.ndarray]:
        """Weighted residuals (K, N) and their Jacobian (K, N, n + entries)."""
        _, x, jacobian = simulate(form, self.t, self.controls, wrt)
        jacobian = (jacobian * self.weights[..., None]).reshape(len(self), x[0].size, -1)
        return ((self.x - x) * self.weights).reshape(len(self), -1), jacobian


def _step(
    normal: np.ndarray, slope: np.ndarray, n: int, damping: float
) -> tuple[np.ndarray, np.ndarray]:
    """Solve for the constants with each trajectory's own state eliminated (Schur's complement)."""
    normal = damped(normal, damping)
    if normal.ndim == 2:
        change = np.linalg.solve(normal, slope)
        return change[:n], change[n:]
    cross = normal[:, :n, n:]
    local = np.linalg.solve(normal[:, :n, :n], np.concatenate([cross, slope[:, :n, None]], axis=2))
    reduced = (cross.mT @ local).sum(axis=0)
    change = np.linalg.solve(
        normal[:, n:, n:].sum(axis=0) - reduced[:, :-1], slope[:, n:].sum(axis=0) - reduced[:, -1]
    )
    return local[..., -1] - local[..., :-1] @ change, change


@quietly
def refine(form: Form, target: Target, iterations: int = 30, tolerance: float = 1e-3) -> Form:
    """Fit the free constants and the initial state, until a step gains less than `tolerance`."""
    free, damping, error = form.free, 1e-3, target.error(form)
    for _ in range(iterations if np.isfinite(error) else 0):
        residuals, jacobian = target.linearise(form, free)
        if form.shared:
            residuals, jacobian = residuals.ravel(), np.concatenate(jacobian)
        normal, slope = jacobian.mT @ jacobian, (jacobian.mT @ residuals[..., None])[..., 0]
        if not np.isfinite(normal).all():
            break
        while True:
            shift, change = _step(normal, slope, form.latents, damping)
            moved = {
                e: form.coefficients[e] + c for e, c in zip(free, change.tolist(), strict=True)
            }
            trial = replace(form, coefficients={**form.coefficients, **moved}, h0=form.h0 + shift)
            if (trial_error := target.error(trial)) < error:
                break
            if (damping := damping * 8) > 1e4:
                return form
        settled = trial_error > (1 - tolerance) * error and damping < 1e-4
        form, error, damping = trial, trial_error, max(damping / 6, 1e-12)
        if settled or error < 1e-10:
            break
    return form


def horizons(length: int) -> list[int]:
    """Lengths that double from a few dozen samples to the whole trajectory."""
    return [*horizons(length // 2), length] if length >= 50 else [length]


def grow(form: Form, target: Target, iterations: int = 12) -> Form:
    """`refine` on ever longer parts of the trajectories, which avoids most false minima."""
    for length in horizons(len(target.t)):
        form = refine(form, target.take(length=length), iterations, tolerance=1e-2)
    return form


@dataclass(frozen=True)
class Atlas:
    """States that a law visited, each with the next few observations: where to start looking."""

    t: np.ndarray
    states: np.ndarray
    x: np.ndarray

    @classmethod
    def of(cls, form: Form, target: Target, span: int = 10) -> "Atlas":
        h, x, _ = simulate(form, target.t, target.controls)
        span = min(span, len(target.t))
        firsts = np.unique(np.linspace(0, len(target.t) - span, 2 + 256 // len(target), dtype=int))
        ahead = np.concatenate(x[:, firsts[:, None] + np.arange(span)])
        return cls(
            target.t[:span] - target.t[0], np.concatenate(h[:, firsts]), np.nan_to_num(ahead)
        )

    @quietly
    def place(self, form: Form, target: Target) -> Form:
        """The same law, with the initial states that best explain `target`."""
        elapsed = target.t - target.t[0]
        covered = self.t <= elapsed[-1] * (1 + 1e-9)
        at = np.abs(self.t[covered, None] - elapsed).argmin(axis=1)
        h0 = self.states[nearest(target.x[:, at], target.weights[:, at], self.x[:, covered])]
        lengths = horizons(len(target.t))
        if form.turning and form.latents == form.observed:  # each angle is its own best guess
            origins = target.x - np.outer(elapsed, form.rates(h0[0], target.u[0, 0]))
            h0 = np.sum(origins * target.weights, axis=1) / (target.weights.sum(axis=1) + 1e-300)
            lengths = lengths[-1:]
        for length in lengths:
            early = target.take(length=length)
            h0 = settle(h0, lambda h, on=early: on.linearise(replace(form, h0=h), []))  # type: ignore[misc]
        return replace(form, h0=h0)


def projected(form: Form, target: Target, wrt: list[Entry]) -> tuple[np.ndarray, np.ndarray]:
    """Residuals (K, N) and their Jacobian by `wrt`, less what the initial state can absorb."""
    residuals, jacobian = target.linearise(form, wrt)
    both = np.concatenate([jacobian[..., form.latents :], residuals[..., None]], axis=2)
    groups = 1 if form.shared else len(target)
    basis = np.linalg.qr(jacobian[..., : form.latents].reshape(groups, -1, form.latents))[0]
    grouped = both.reshape(groups, -1, both.shape[2])
    both = (grouped - basis @ (basis.mT @ grouped)).reshape(both.shape)
    return both[..., -1], both[..., :-1]


def standard_errors(form: Form, target: Target) -> dict[Entry, float]:
    """The larger of the classical and the by-trajectory sandwich estimate, for each constant.

    The sandwich allows errors to be correlated along a trajectory.
    """
    residuals, jacobian = projected(form, target, form.free)
    norms = np.linalg.norm(jacobian, axis=(0, 1)) + 1e-300
    jacobian = jacobian / norms
    inverse = np.linalg.pinv((jacobian.mT @ jacobian).sum(axis=0), hermitian=True)
    influence = np.einsum("knp,kn->kp", jacobian, residuals) @ inverse
    variance = np.maximum(np.diag(inverse) * target.rms(residuals) ** 2, (influence**2).sum(axis=0))
    return dict(zip(form.free, (np.sqrt(variance) / norms).tolist(), strict=True))
