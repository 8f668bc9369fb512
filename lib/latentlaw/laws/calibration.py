"""Runs at a few settings of the controls, each set up by hand and so a little off.

A typed-in length or a sensor's zero is wrong alike through a whole run. However many rows show
that, it is one error, and small terms that mimic it are no law.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from latentlaw.data.runs import Run
from latentlaw.laws import observable, sparse, tuning
from latentlaw.laws.fitting import FIRM, Fitted, Linearised, Prior, Weights, quietly
from latentlaw.laws.kernels.collocation import Columns
from latentlaw.laws.problem import Problem
from latentlaw.laws.record import Record
from latentlaw.laws.verdict import AGREEMENT, CLOSE, Candidate, Judgement

SETTINGS = range(3, 13)
"""Fewer cannot show how a law depends on a control, and more tell that from their own errors."""


class Calibration(NamedTuple):
    settings: np.ndarray  # (K, C)
    errors: np.ndarray  # (K, J + C): each sensor's zero, and each control's share; the mean is 0

    def owners(self, u: np.ndarray) -> np.ndarray:
        return np.abs(u[:, None] - self.settings).sum(axis=2).argmin(axis=1)

    def applied(self, run: Run) -> Run:
        zeros, shares = np.split(self.errors[self.owners(run.u[:1])[0]], [run.x.shape[1]])
        return Run(run.t, run.x - zeros, run.u * (1 + shares))

    def qualified(self, judgement: Judgement) -> Judgement:
        """With the corrections named, and with what their mean leaves unsure in the constants."""
        zeros, shares = np.hsplit(self.errors, [-self.settings.shape[1]])
        unsure = shares.std(axis=0, ddof=1) / np.sqrt(len(shares))

        def widened(candidate: Candidate) -> Candidate:
            form, errors = candidate.form, candidate.standard_errors.copy()
            for entry in form.free:
                i, powers = form.places[entry].start, entry[1].powers[form.latents :]
                errors[i] = np.hypot(errors[i], form.vector[i] * np.linalg.norm(powers * unsure))
            return replace(candidate, standard_errors=errors)

        remark = (
            f"The runs agree only if the controls are off by up to {abs(shares).max():.1%}, and "
            f"the sensors' zeros by up to {abs(zeros).max():.2g}. The fit corrects them."
        )
        candidates = [*map(widened, judgement.candidates)]
        return judgement._replace(candidates=candidates, remarks=(*judgement.remarks, remark))


def _main_terms(fitted: Fitted) -> Fitted:
    form, sizes = fitted.form, fitted.record.rates(fitted.h)
    z = np.c_[fitted.h, fitted.record.u]
    small = [
        (row, term)
        for row, term in form.free
        if row < form.latents
        and np.std(form.coefficients[row, term] * term(z)) < CLOSE * sizes[row]
    ]
    return fitted.refit(form=form.without(small))


def _step(fitted: Fitted, owners: np.ndarray) -> np.ndarray:
    """Gauss-Newton's change of the errors."""
    form, record, n = fitted.form, fitted.record, fitted.form.latents
    at = Linearised(form, form.vector, fitted.h, record)
    z, count = np.concatenate(at.points), owners.max() + 1
    nudges = [-record.spread[j] * np.eye(z.shape[1])[i] for i, (j, _) in form.seen.items()]
    nudges += [z * axis for axis in np.eye(z.shape[1])[n:]]
    rates = [form.rates(*np.hsplit(z + 1e-6 * nudge, [n])) for nudge in (0, *nudges)]
    slopes = (np.stack(rates[1:], axis=1) - rates[0][:, None]) / 1e-6
    values = np.eye(count)[np.r_[owners, owners[:-1]], :, None, None] * slopes[:, None]
    size = values[0].size
    extra = Columns(values.reshape(len(z), size), np.arange(size) % n, np.arange(size))
    reduced = at.reduce(Weights.of(form, fitted.h, record, fitted.noise), extra)
    design = reduced.columns[:, :size].reshape(-1, count, len(nudges), n).sum(axis=3)
    own = reduced.columns[:, size:] @ Prior(at).basis
    centred = (design - design.mean(axis=1, keepdims=True)).reshape(len(design), -1)
    change = np.linalg.lstsq(np.c_[centred, own], -reduced.residuals, 1e-9)[0]
    units = np.r_[record.spread, np.ones(record.u.shape[1])]
    return change[: centred.shape[1]].reshape(count, -1) * units


@quietly
def calibrated(
    problem: Problem, leader: Fitted
) -> tuple[Problem, list[Fitted], Calibration] | None:
    """The search again, on runs corrected to the leader's main terms, if that does better."""
    settings = np.unique(np.concatenate([run.u for run in problem.runs]), axis=0)
    steady = not any(np.ptp(run.u, axis=0).any() for run in problem.runs)
    if not (steady and len(settings) in SETTINGS and leader.kind == "observable" and leader.firm):
        return None
    record, fitted = leader.record, _main_terms(leader)
    observed = record.x.shape[1]
    found = Calibration(settings, np.zeros((len(settings), observed + settings.shape[1])))
    owners = found.owners(record.u)
    if len({*owners}) < len(settings) or leader.form.drives:
        return None
    for _ in range(3):
        if fitted.lost:
            return None
        change, h = _step(fitted, owners), fitted.h.copy()
        found = found._replace(errors=found.errors + change)
        h[:, [*fitted.form.seen]] -= change[owners, :observed]
        corrected = Record([*map(found.applied, record.runs)], record.hold, record.parts)
        fitted = fitted.refit(record=corrected, h=h)
    limits = np.r_[CLOSE * record.spread, [AGREEMENT] * settings.shape[1]]
    if fitted.lost or np.any(np.abs(found.errors) > limits):
        return None
    problem = replace(problem, runs=[*map(found.applied, problem.runs)])
    shift = 1e-3 * fitted.h.std(axis=0) * np.isin(range(fitted.form.latents), [*fitted.form.seen])
    moved = fitted.refit(form=sparse.shifted(fitted.form, shift), h=fitted.h - shift)
    start = min(fitted, moved, key=lambda each: each.score)  # the sensors may share a zero too
    pool = observable.explore(problem, tuning.tuned(start, FIRM))
    better = pool and pool[0].error < leader.error and pool[0].complexity < leader.complexity
    return (problem, pool, found) if better else None
