"""Runs at a few settings of the controls, each set up by hand and so a little off.

A typed-in length or a sensor's zero is wrong alike through a whole run. However many rows show
that, it is one error, and small terms that mimic it are no law.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from latentlaw.data.runs import Run
from latentlaw.laws import observable, placement, sparse, tuning
from latentlaw.laws.fitting import FIRM, Fitted, Linearised, Prior, Weights, quietly
from latentlaw.laws.kernels.collocation import Columns
from latentlaw.laws.library import Library
from latentlaw.laws.noise import FEW_MODES
from latentlaw.laws.problem import Problem
from latentlaw.laws.record import Record
from latentlaw.laws.terms import Entry, Form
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


def _interpolates(form: Form, count: int) -> bool:
    """Whether a term has nearly as many powers of the controls as there are settings."""
    parts = Counter((row, term.powers[: form.latents], term.shape) for row, term in form.free)
    return max(parts.values(), default=0) >= count - 1


def _main_terms(fitted: Fitted) -> Fitted:
    """With the few terms that give most of each rate, picked one at a time."""
    form, z = fitted.form, np.c_[fitted.h, fitted.record.u]
    offers = [o for o in Library(z, form.latents, [*form.seen]).whole() if not o[0].inner]
    values = np.nan_to_num(np.column_stack([term(z) for term, _ in offers]), posinf=0, neginf=0)
    rows, rates = (
        sorted({row for row, _ in form.free if row < form.latents}),
        form.rates(*np.hsplit(z, [form.latents])),
    )
    entries: dict[Entry, float] = {}
    for row in rows:
        left, spare, chosen = rates[:, row], values, list[int]()
        while len(chosen) < 4 and left @ left > CLOSE**2 * np.sum(rates[:, row] ** 2):
            units = spare / (
                np.linalg.norm(spare, axis=0) + 1e-9 * np.linalg.norm(values, axis=0) + 1e-300
            )
            misfits = np.log(np.abs(1 + 1e-4 - (left @ units) ** 2 / (left @ left)))
            chosen.append(int(np.argmin(FEW_MODES / 2 * misfits + [cost for _, cost in offers])))
            unit = units[:, chosen[-1]]
            left, spare = left - unit * (unit @ left), spare - np.outer(unit, unit @ spare)
        sizes = np.linalg.lstsq(values[:, chosen], rates[:, row])[0]
        entries |= {(row, offers[g][0]): float(c) for g, c in zip(chosen, sizes, strict=True)}
    return tuning.relaxed(fitted).refit(form=sparse.swapped(form, rows, entries))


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


def _corrected(
    fitted: Fitted, runs: Sequence[Run], found: Calibration
) -> tuple[Fitted, Calibration]:
    """`runs` are those of the fit's record, as they were measured."""
    for _ in range(2):
        record, h = fitted.record, fitted.h.copy()
        change = _step(fitted, owners := found.owners(record.u))
        found = found._replace(errors=found.errors + change)
        h[:, [*fitted.form.seen]] -= change[owners, : record.x.shape[1]]
        corrected = Record([*map(found.applied, runs)], record.hold, record.parts)
        if (fitted := fitted.refit(record=corrected, h=h)).lost:
            break
    return fitted, found


@quietly
def calibrated(
    problem: Problem, leader: Fitted
) -> tuple[Problem, list[Fitted], Calibration] | None:
    """The search again, on runs corrected to the leader's main terms, if that does better."""
    record, settings = problem.record, np.unique([run.u[0] for run in problem.runs], axis=0)
    found = Calibration(settings, np.zeros((len(settings), record.x.shape[1] + record.u.shape[1])))
    if (
        len(settings) not in SETTINGS
        or any(np.ptp(run.u, axis=0).any() for run in problem.runs)
        or len({*found.owners(record.u)}) < len(settings)
        or (leader.kind, leader.firm, leader.form.drives) != ("observable", True, [])
        or (leader.complete and not _interpolates(leader.form, len(settings)))
    ):
        return None
    if leader.record.runs is not record.runs:
        leader = tuning.firm(tuning.tuned(placement.extended(leader, record)))
        if leader.lost:
            return None
    limits = np.r_[CLOSE * record.spread, [AGREEMENT] * settings.shape[1]]
    pool = [_main_terms(leader)]
    for _ in range(2):
        if not pool or pool[0].lost:
            return None
        fitted, found = _corrected(pool[0], record.runs, found)
        if fitted.lost or np.any(np.abs(found.errors) > limits):
            return None
        shift = (
            1e-3 * fitted.h.std(axis=0) * np.isin(range(fitted.form.latents), [*fitted.form.seen])
        )
        moved = fitted.refit(form=sparse.shifted(fitted.form, shift), h=fitted.h - shift)
        start = min(fitted, moved, key=lambda each: each.score)  # the sensors may share a zero too
        pool = observable.explore(problem, tuning.tuned(start, FIRM))
    if pool and pool[0].error < 1.1 * leader.error and pool[0].complexity < leader.complexity:
        return replace(problem, runs=[*map(found.applied, problem.runs)]), pool, found
    return None
