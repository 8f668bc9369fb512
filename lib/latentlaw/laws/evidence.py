"""The data as every form sees them, and the one way in which forms are judged."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from latentlaw.data.scales import Scales
from latentlaw.data.trajectories import Trajectories
from latentlaw.laws import smoothing
from latentlaw.laws.fitting import Atlas, Target, projected, quietly, refine
from latentlaw.laws.subsets import dispensable
from latentlaw.laws.terms import Form

TOLERANCE = 1.1
"""Errors within this factor of each other count as equal."""

RESOLUTION = 1e-6
"""A relative error that counts as none."""

FAR_BETTER, FAR_CLEANER = 3.0, 100.0
"""The factors in RMSE that expose an approximation: against other forms, and against noise."""

SUBSTEPS = 2

Network = Any
"""Anything with a fit's `predict`, `concepts`, `loss` and `validation_loss`."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """A form that was tried. `error` is its validation RMSE, as a share of the data's spread.

    It is `complete` if nothing is left to explain: its residuals are white noise, or no larger
    than the error of interpolating the control. A `rival` is too long to be a law, and serves
    only to expose shorter forms as approximations.
    """

    kind: str
    form: Form = field(repr=False)
    error: float
    complete: bool
    rival: bool = False

    @property
    def size(self) -> int:
        return self.form.size

    @property
    def dimension(self) -> int:
        return self.form.latents

    def as_good_as(self, other: "Candidate") -> bool:
        return self.complete or (not other.complete and self.error <= TOLERANCE * other.error)


class Evidence:
    """Shuffled training and validation trajectories, the networks, and what has been tried.

    Windows cut from a recording overlap: only `independent` of the training ones are disjoint.
    They come with an unbroken `record`, on which rates can be fitted far more precisely.
    """

    def __init__(
        self,
        data: Trajectories,
        fits: Sequence[Network],
        seed: int,
        record: Trajectories | None = None,
        independent: int | None = None,
    ) -> None:
        self.record, self.independent = record, independent
        self.rng = np.random.default_rng(seed)
        train, validation = data.part("train"), data.part("validation")
        self.scales = Scales.of(train)
        samples = len(data.t)
        self.train = train[self.rng.permutation(len(train))[: max(32, 40_000 // samples)]]
        self.validation = validation[
            self.rng.permutation(len(validation))[: max(16, 12_000 // samples)]
        ]
        spread = self.scales.x_std
        self.everything = Target.of(self.train, spread, SUBSTEPS)
        self.held_out = Target.of(self.validation, spread, SUBSTEPS)
        self.held_out_finer = Target.of(self.validation, spread, SUBSTEPS, degree=9)
        self.sample = self.train[: max(16, 3200 // samples)]
        self.some = Target.of(self.sample, spread, SUBSTEPS)
        self.noise = smoothing.noise(self.train.x) / spread
        self.fits = fits
        self.network = min(fits, key=lambda fit: fit.validation_loss, default=None)
        self.network_error = np.sqrt(self.network.loss(self.validation)) if self.network else np.inf
        self.candidates: list[Candidate] = []

    @cached_property
    def trivial_error(self) -> float:
        """The better of two forecasts with no dynamics: a run's own mean, or its first value."""
        x = self.validation.filled()
        guesses = (x.mean(axis=1, keepdims=True), x[:, :1])
        return min(self.held_out.rms((x - guess) * self.held_out.weights) for guess in guesses)

    def smoothed(self) -> Trajectories:
        """`sample` as the networks reconstruct it, unless the observations are the cleaner."""
        if self.network is None or self.noise.max() < self.network_error / 20:
            return self.sample
        return self.sample.replace(x=self.network.predict(self.sample), mask=None)

    def holds(self, candidate: Candidate, others: Sequence[Candidate] = ()) -> bool:
        """Whether a candidate could be the law, if it is short enough.

        It must halve the error of a trivial forecast, and be as good as the networks. If it is
        not complete, as is usual with measurements, it must not be a mere approximation: no
        other form may do far better, and the data may not be far cleaner than its error.
        """
        if not candidate.error <= min(self.trivial_error / 2, TOLERANCE * self.network_error):
            return False
        rest = [*self.candidates, *others]
        lowest = min(c.error for c in (candidate, *rest))
        plausible = candidate.error < min(FAR_BETTER * lowest, FAR_CLEANER * self.noise.max())
        return candidate.complete or (plausible and not any(c.complete for c in rest))

    def worth_trying(self, dimension: int) -> bool:
        """Whether no complete law with fewer variables is known."""
        return not any(
            c.complete and not c.rival and c.dimension < dimension for c in self.candidates
        )

    def reuse(self, target: Target) -> float:
        """How many times over `target` holds the same observations."""
        return max(1, len(target) / (self.independent or len(target)))

    def fitted_on(self, form: Form) -> Target:
        """The training trajectories whose states a form holds, or a fair number if it has one."""
        if self.record is not None and form.turning and len(form.h0) == 1 and not form.shared:
            return Target.of(self.record, self.scales.x_std)
        return self.everything.take(3 * len(self.sample) if form.shared else len(form.h0))

    def placed(self, form: Form, target: Target) -> Form:
        """A form fitted on `some` or `everything`, with initial states for `target`."""
        if form.shared:
            return form
        return Atlas.of(form, self.fitted_on(form)).place(form, target)

    @quietly
    def judge(self, kind: str, form: Form) -> Candidate:
        placed = self.placed(form, self.held_out)
        residuals = self.held_out.residuals(placed)
        error = self.held_out.rms(residuals)
        if not error < self.trivial_error / 2:
            return Candidate(kind, form, error, False)
        blur = self.held_out.rms(residuals - self.held_out_finer.residuals(placed))
        return Candidate(
            kind, form, error, error < RESOLUTION + min(3 * blur, 0.01) or _white(residuals)
        )

    def shortened(self, candidate: Candidate) -> Candidate:
        """A candidate without the terms, and the freedom of state, that the data do not need."""
        if not candidate.error < self.trivial_error / 2:
            return candidate
        form = candidate.form
        target = self.fitted_on(form)
        if not form.shared and self.record is None:
            common = replace(form, h0=form.h0.mean(axis=0))
            if target.error(common) < 2 * candidate.error + RESOLUTION:
                trial = self.judge(candidate.kind, refine(common, target))
                candidate = trial if trial.as_good_as(candidate) else candidate
                form = candidate.form
        residuals, jacobian = projected(form, target, form.free)
        design, squares = np.concatenate(jacobian), np.sum(residuals**2)
        y = residuals.ravel() + design @ [form.coefficients[entry] for entry in form.free]
        if not np.isfinite(design).all():
            return candidate
        white = _white(residuals.reshape(target.x.shape))
        allowance = 0 if white else (TOLERANCE**2 - 1) * squares + 0.1 * len(y) * RESOLUTION**2
        dropped = [
            form.free[i]
            for i in dispensable(design, y, 16 * self.reuse(target) * squares / len(y), allowance)
        ]
        while dropped:
            trial = self.judge(candidate.kind, refine(form.without(dropped), target))
            if trial.as_good_as(candidate):
                return trial
            dropped = dropped[: len(dropped) // 2]
        return candidate

    def polished(self, candidate: Candidate) -> Candidate:
        """A candidate refined on all the training trajectories at hand, and then shortened."""
        if self.record is not None and candidate.form.turning:
            return candidate
        form = refine(self.placed(candidate.form, self.everything), self.everything, 20, 1e-4)
        better = self.judge(candidate.kind, form)
        return self.shortened(better if better.as_good_as(candidate) else candidate)


def _white(residuals: np.ndarray) -> bool:
    """Whether no variable's residuals (K, I, J) share more than 1% with their neighbours'.

    Three standard errors are allowed on top. A variable fitted exactly is passed over.
    """
    power = np.sum(residuals**2, axis=(0, 1))
    shared = (
        sum(np.sum(residuals[:, lag:] * residuals[:, :-lag], axis=(0, 1)) for lag in (1, 2)) / 2
    )
    count = np.count_nonzero(residuals, axis=(0, 1)) + 1
    limit = 0.01 + 3 / np.sqrt(2 * count)
    return bool(np.all((shared <= limit * power) | (power < count * RESOLUTION**2 / 100)))
