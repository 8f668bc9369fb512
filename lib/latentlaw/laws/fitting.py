"""The one fit: a form's constants and its states at every node, and the evidence for that form."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from latentlaw.laws.kernels.collocation import Columns, eliminate, substitute
from latentlaw.laws.kernels.expressions import evaluate
from latentlaw.laws.noise import RESOLUTION, Noise, Residuals
from latentlaw.laws.record import Record
from latentlaw.laws.terms import Form
from latentlaw.ode.least_squares import Local, minimise

quietly = np.errstate(all="ignore")
"""A trial law may overflow; it is then simply worse than the one before."""

WIDTH = 3.0
"""A term's prior size, as a multiple of what its equation must explain. Terms that are far larger
and cancel pay for it. The prior is Student's t, with five degrees of freedom."""

FACTOR = 1.5
"""The prior's width for the logarithm of an inner constant that keeps its sign."""

TERM, READOUT, VELOCITY, HIDDEN = 3.0, 3.0, 0.5, 4.0
"""The cost of a term from no library, of one in a readout, and of each unobserved variable."""

MEMORIES = (0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 3000.0)
FIRM, STIFF, EXACT = 30.0, 100.0, MEMORIES[-1]
"""The least memory at which a law is judged; the least at which it can leave only noise; and that
at which the states follow it all but exactly."""


class Reduced(NamedTuple):
    """The innovations as `columns` @ (the constants' changes) + `residuals`."""

    columns: np.ndarray
    residuals: np.ndarray
    spread: float  # what the freedom of the states costs, in nats
    factors: np.ndarray


class Linearised:
    """A form at given constants and states, with every derivative that the fit needs."""

    def __init__(self, form: Form, vector: np.ndarray, h: np.ndarray, record: Record) -> None:
        n, dt, field, readout = form.latents, record.dt[:, None], form.dynamics, form.readout
        self.form, self.vector, self.h, self.record = form, vector, h, record
        tape, z = field.at(vector), np.concatenate([h, record.u], axis=1)
        self.nodes = evaluate(tape, z, n, len(field.rows))
        f = self.nodes.values
        middle = (h[:-1] + h[1:]) / 2 + dt / 8 * (f[:-1] - f[1:])
        self.points = z, np.concatenate([middle, record.middle_u], axis=1)
        self.middles = evaluate(tape, self.points[1], n, len(field.rows))
        self.defects = h[1:] - h[:-1] - dt / 6 * (f[:-1] + 4 * self.middles.values + f[1:])
        self.seen = evaluate(readout.at(vector), z, n, len(readout.rows))
        both = np.concatenate([self.nodes.by_constant, self.middles.by_constant])
        self.field = Columns(both, field.rows, field.constants)
        self.readout = Columns(self.seen.by_constant, readout.rows, readout.constants)

    def reduce(self, weights: "Weights", extra: Columns | None = None) -> Reduced:
        """Eliminate the states. `extra` columns of the field come before the form's own."""
        record, n, field, readout = self.record, self.form.latents, self.field, self.readout
        count = len(self.vector) + (added := len(extra.rows) if extra else 0)
        if extra:
            field = field._replace(targets=field.targets + added)
            field = Columns(*(np.concatenate(p, -1) for p in zip(extra, field, strict=True)))
            readout = readout._replace(targets=readout.targets + added)
        offsets = self.h[record.firsts] - self.vector[-n:] if self.form.shared else self.h[:0]
        width = 2 * n + count + 1
        innovations = np.empty((np.count_nonzero(weights.observations), count + 1))
        factors = np.empty((0 if extra else len(self.h), n, width))
        spread = eliminate(
            record.dt, weights.stiffness, self.defects, self.nodes.by_state, self.middles.by_state,
            field, weights.observations, self.seen.values - record.x, self.seen.by_state, readout,
            weights.precision, weights.prior, np.ascontiguousarray(offsets), innovations, factors,
            np.empty((2 * n, width)), np.empty(width),
        )  # fmt: skip
        return Reduced(innovations[:, :-1], innovations[:, -1], spread, factors)

    def moved(self, reduced: Reduced, change: np.ndarray) -> np.ndarray:
        """The states that go with a change of the constants."""
        n, factors = self.form.latents, reduced.factors
        sides = factors.reshape(-1, factors.shape[2]) @ np.concatenate([[0] * 2 * n, -change, [-1]])
        substitute(factors, sides := sides.reshape(-1, n))
        return self.h + sides


class Weights(NamedTuple):
    observations: np.ndarray
    stiffness: np.ndarray
    precision: np.ndarray
    prior: np.ndarray
    floor: float  # the chi-square of a misfit at the resolution

    @classmethod
    def of(cls, form: Form, h: np.ndarray, record: Record, noise: Noise) -> "Weights":
        weights = np.zeros(record.x.shape)
        weights[record.samples] = 1 / noise.sigma
        weights *= record.known
        shares = np.sqrt(np.mean(noise.sigma**2, axis=0)) / record.spread
        sizes = h.std(axis=0) + 1e-9 * np.abs(h).max(axis=0) + 1e-100
        sizes[form.drives] = 1  # a phase matters on the scale of a radian
        own = sizes.copy()
        for i in form.hidden:  # or it could pass for a huge copy of the others, with their leeway
            others = np.delete(h - h.mean(axis=0), i, axis=1)
            others = np.c_[others, h[:, [*form.seen]] ** 2, np.ones(len(h))]
            others /= np.linalg.norm(others, axis=0) + 1e-300
            if np.isfinite(others).all():
                own[i] = np.std(h[:, i] - others @ np.linalg.lstsq(others, h[:, i])[0])
        errors = np.maximum(own, 1e-3 * sizes) * np.exp(np.log(shares).mean())
        for i, (j, _) in form.seen.items():
            errors[i] = shares[j] * record.spread[j]
        for i in set(form.clocks) - {*form.seen, *form.drives}:
            errors[i] *= min(1, 1 / sizes[i])
        prior = 10 * noise.memory / errors if form.shared else 1 / (WIDTH * sizes + errors)
        errors[form.positions + form.drives] /= 30  # their equations are definitions
        stiffness = (
            record.linked * noise.memory / np.sqrt(np.maximum(record.dt / record.step, 1e-2))
        )
        floor = float(np.sum((RESOLUTION * record.spread * weights) ** 2))
        return cls(weights, stiffness, 1 / errors, prior, floor)


class Prior:
    """Coordinates for the constants in which the prior has unit width.

    A move of an inner constant leaves its term's size alone, which keeps long steps accurate.
    """

    def __init__(self, at: Linearised) -> None:
        form, vector, record = at.form, at.vector, at.record
        sizes = np.concatenate([record.rates(at.h), record.spread])
        self.widths = np.maximum(np.abs(vector), 1e-100)
        self.centred = np.zeros(len(vector), bool)  # on zero; the others on their present value
        self.factors = np.zeros(len(vector), bool)
        self.leaks = np.zeros((len(vector), len(vector)))
        slopes = np.zeros((len(at.h), len(vector)))
        effects = np.full(len(vector), 1e-300)
        for columns, first in ((at.field, 0), (at.readout, form.latents)):
            slopes[:, columns.targets] = values = columns.values[: len(at.h)]
            if form.named:
                shares = np.mean(values**2, axis=0) / sizes[first + columns.rows] ** 2
                np.add.at(effects, columns.targets, shares)
        named = len(form.named)
        self.widths[:named] = np.minimum(WIDTH / np.sqrt(effects), 1e3 * (1 + abs(vector)))[:named]
        products = slopes.T @ slopes / len(slopes)
        for (row, term), place in form.places.items():
            free, first = len(place) > len(term.inner), place.start
            if free:
                self.widths[first] = WIDTH * sizes[row] / np.sqrt(products[first, first] + 1e-300)
                self.centred[first] = row < form.latents or term.expression != 1.0
            for i, width in zip(place[free:], term.widths, strict=True):
                self.widths[i], self.factors[i] = width or FACTOR * vector[i], not width
                if free and vector[first]:
                    self.leaks[first, i] = products[first, i] / products[first, first]
        if form.shared:
            self.widths[-form.latents :] = WIDTH * at.h.std(axis=0)
        self.basis = (np.eye(len(vector)) - self.leaks) * self.widths
        self.position = self.centred * vector / self.widths
        self.penalty = float(3 * np.log1p(self.position**2 / 2).sum())
        self.curvature = np.where(self.centred, 6 / (2 + self.position**2), 1)

    def moved(self, vector: np.ndarray, step: np.ndarray) -> np.ndarray:
        change = step * self.widths
        result = np.where(self.factors, vector * np.exp(FACTOR * step), vector + change)
        leaked = self.leaks @ change
        return result * np.exp(-np.divide(leaked, vector, np.zeros_like(vector), where=leaked != 0))


@dataclass(frozen=True, eq=False)
class Fitted:
    """A form with its states `h` at a record's nodes. Scores are in nats, and lower is better."""

    form: Form
    h: np.ndarray
    record: Record
    noise: Noise
    costs: Mapping[object, float]  # of each family of terms in the equations
    kind: str = ""
    unlikelihood: float = np.inf  # minus the log-likelihood, were all observations independent
    occam: float = 0.0  # what the constants' precision costs
    innovations: np.ndarray | None = None
    covariance: np.ndarray | None = None  # of `form.vector`

    @cached_property
    def complexity(self) -> float:
        n, costs = self.form.latents, self.costs
        terms = sum(costs.get(t.family, TERM) if row < n else READOUT for row, t in self.form.free)
        moved = self.h[:, [i for i, (_, offset) in self.form.seen.items() if offset]]
        far = np.sum(np.minimum(np.abs(moved.mean(axis=0)) / moved.std(axis=0), 3)) / 3
        velocities = len(self.form.positions)
        hidden = max(0, n - velocities - self.form.observed)
        return self.occam + terms + far + VELOCITY * velocities + HIDDEN * hidden

    @property
    def freedom(self) -> float:
        """The observations that are left once each run's initial state is found."""
        states = 0 if self.form.shared else self.form.latents * len(self.record.firsts)
        return max(self.record.count / 4, self.record.count - states)

    @property
    def spare(self) -> float:
        """Those that are left once the constants are found too."""
        return max(self.freedom / 4, self.freedom - len(self.form.vector))

    @property
    def score(self) -> float:
        return self.unlikelihood / self.noise.inflation + self.complexity

    @cached_property
    def predicted(self) -> np.ndarray:
        return self.form.observations(self.h, self.record.u)

    @cached_property
    @quietly
    def error(self) -> float:
        """The RMS misfit, as a share of each observation's spread."""
        error = np.sqrt(np.nanmean(((self.predicted - self.record.x) / self.record.spread) ** 2))
        return float(error) if self.unlikelihood < np.inf and error < np.inf else np.inf

    @cached_property
    def unexplained(self) -> float:
        """How far the states may leave the law in a step, as a share of how far they move."""
        leeway = 1 / Weights.of(self.form, self.h, self.record, self.noise).precision
        return float(
            np.max(leeway / self.noise.memory / self.record.rates(self.h)) / self.record.step
        )

    @property
    def lost(self) -> bool:
        """Whether the states need so much leeway that the equations say little."""
        if self.score == np.inf or self.noise.memory >= 10:
            return self.score == np.inf
        return self.unexplained > (0.3 if self.noise.memory >= 1 else 0.1)

    @property
    def firm(self) -> bool:
        """Whether the states keep to the equations well enough for those to be judged."""
        return self.score < np.inf and self.noise.memory >= FIRM

    @property
    def complete(self) -> bool:
        """Whether the equations leave only white noise, or a misfit of a solver's size."""
        if not self.error < np.inf or self.noise.memory < FIRM:
            return False
        return (self.residuals.white and self.noise.memory >= STIFF) or self.error < 10 * RESOLUTION

    @cached_property
    def residuals(self) -> Residuals:
        return Residuals.of(self.record, self.noise, self._at_nodes)

    @property
    def _at_nodes(self) -> np.ndarray:
        values = np.zeros(self.record.x.shape)
        values[self.record.known] = self.innovations
        return values

    def own_noise(self) -> Noise:
        """The noise that this fit's residuals suggest."""
        innovations = self._at_nodes * np.sqrt(self.record.count / self.spare)
        noise = self.noise.refitted(self.record, self.predicted, innovations)
        return replace(noise, inflation=self.residuals.inflation)

    @quietly
    def refit(
        self,
        iterations: int = 12,
        damping: float = 0.0,
        bar: float = np.inf,
        tolerance: float = 0.0,
        **changes: Any,
    ) -> "Fitted":
        """Levenberg-Marquardt on the constants and the states, after any `changes` of fields.

        It stops early where the score has no prospect of coming near `bar`, or the misfit none
        of falling by the share `tolerance`.
        """
        start = replace(self, **changes)
        problem = _Problem(start, bar, tolerance)
        point = np.concatenate([start.form.vector, start.h.ravel()])[None]
        minimise(point, problem.linearise, iterations, damping)
        return problem.result()


class _Problem:
    """The cost of a point is minus the log-posterior, with the states corrected to first order.

    Steps ignore what the states' freedom costs, so they can stray into forms that turn it into
    free noise. The point that is kept has paid for it.
    """

    def __init__(self, start: Fitted, bar: float, tolerance: float) -> None:
        self.start, self.bar, self.tolerance, self.lowest = start, bar, tolerance, np.inf
        self.weights = Weights.of(start.form, start.h, start.record, start.noise)
        observations = self.weights.observations
        self.widths = -np.log(observations[observations > 0]).sum()
        self.fixed_costs = replace(start, occam=0.0).complexity

    def _view(self, vector: np.ndarray, h: np.ndarray) -> tuple[Linearised, Reduced, np.ndarray]:
        at = Linearised(self.start.form, vector, h, self.start.record)
        reduced = at.reduce(self.weights)
        return at, reduced, at.moved(reduced, 0 * vector)

    def linearise(self, point: np.ndarray) -> Local:
        start, size = self.start, len(self.start.form.vector)
        vector, h = point[0, :size], point[0, size:].reshape(start.h.shape)
        sizes, drift = start.h.std(axis=0) + 1e-100, np.inf
        for _ in range(5):  # first-order corrections of the states hold only while they are small
            at, reduced, h = self._view(vector, h)
            before, drift = drift, float(np.sqrt(np.mean(((h - at.h) / sizes) ** 2)))
            if not 0.01 < drift < 0.8 * before:
                break
        prior, count, inflation = Prior(at), start.freedom, start.noise.inflation
        variance = (reduced.residuals @ reduced.residuals + self.weights.floor) / count
        cost = count / 2 * np.log(variance) / inflation + prior.penalty
        design = reduced.columns @ prior.basis
        information = design.T @ design / (variance * inflation)
        if not (np.isfinite(cost + information.sum() + reduced.spread) and drift < 0.3):
            return Local(np.array([np.inf]), lambda _: point, np.array([True]))
        normal = information + np.diag(prior.curvature + 1e-13 * np.diag(information))
        slope = design.T @ reduced.residuals / (variance * inflation)
        slope += prior.curvature * prior.position
        inverse = np.linalg.inv(normal)
        gain = slope @ inverse @ slope / 2

        def step(damping: np.ndarray) -> np.ndarray:
            change = -np.linalg.solve(normal + damping[0] * np.diag(np.diag(normal)), slope)
            change /= max(1, np.abs(change[~prior.centred]).max(initial=0) / 0.7)
            moved = at.moved(reduced, prior.basis @ change)
            return np.concatenate([prior.moved(vector, change), moved.ravel()])[None]

        unlikelihood = count / 2 * np.log(variance) + count / 2 + reduced.spread + self.widths
        occam = np.linalg.slogdet(normal)[1] / 2 + prior.penalty
        if (total := cost + reduced.spread / inflation) < self.lowest:
            self.lowest, covariance = total, prior.basis @ inverse @ prior.basis.T
            self.best = vector, h, unlikelihood, occam, reduced.residuals, covariance
        share = min(0.999999, 2 * gain * inflation / count)
        hope = -count / 2 * np.log1p(-share) / inflation
        hopeless = unlikelihood / inflation + occam + self.fixed_costs - 2 * hope > self.bar + 25
        return Local(
            np.array([cost]),
            step,
            np.array([gain < 0.02 or share < 2 * self.tolerance or hopeless]),
        )

    def result(self) -> Fitted:
        if self.lowest == np.inf:
            return replace(self.start, unlikelihood=np.inf)
        vector, h, unlikelihood, occam, innovations, covariance = self.best
        return replace(
            self.start,
            form=self.start.form.at(vector),
            h=h,
            unlikelihood=unlikelihood,
            occam=occam,
            innovations=innovations.copy(),
            covariance=covariance * self.start.freedom / self.start.spare,
        )
