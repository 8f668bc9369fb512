"""Uniformly turning angles. Each observed angle winds with one variable, and departs from it as
the bearing of a point on two circles does, or by harmonics of whole-number combinations."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from itertools import permutations

import numpy as np

from latentlaw.laws import tuning
from latentlaw.laws.fitting import EXACT, Fitted, quietly
from latentlaw.laws.kernels.expressions import combination
from latentlaw.laws.problem import Problem
from latentlaw.laws.terms import Entry, Form, Term, product

MOST_WAVES = 24


def bearing(size: int, own: int, other: int, unit: float, radius: float) -> Term:
    """How far the direction of exp(i h_own) + radius * exp(i h_other) lies from h_own."""
    apart = combination(unit * (np.eye(size)[other] - np.eye(size)[own]))
    across, along = (("mul", ("inner", 0), (name, apart)) for name in ("sin", "cos"))
    return Term((0.0,) * size, ("atan2", across, ("add", 1.0, along)), (radius,), (0.0,))


def _strongest(fitted: Fitted, unit: float, reach: int) -> tuple[list[Entry], int]:
    """The new wave that correlates best with what is left to explain, and its largest number."""
    form, record = fitted.form, fitted.record
    n, size = form.latents, form.latents + record.u.shape[1]
    residuals = np.nan_to_num(record.x - fitted.predicted)
    numbers = np.arange(-reach, reach + 1)[:: 1 if n < 3 or reach < 8 else reach]
    turns = [np.exp(1j * unit * np.outer(h, numbers)) for h in fitted.h.T]
    leading = reduce(
        lambda a, b: (a[:, :, None] * b[:, None]).reshape(len(a), -1), turns[:-1], residuals
    )
    strength = np.abs(leading.T @ turns[-1]).reshape(n, *[len(numbers)] * n)
    for flat in np.argsort(-strength, axis=None):
        row, *indices = np.unravel_index(flat, strength.shape)
        wave = combination(unit * numbers[indices])
        entries = [(n + int(row), Term((0.0,) * size, (name, wave))) for name in ("sin", "cos")]
        if tuple(numbers[indices]) > (0,) * n and entries[0] not in form.coefficients:
            return entries, int(np.abs(numbers[indices]).max())
    return [], 0


def _series(fitted: Fitted, unit: float) -> list[Fitted]:
    """Add the strongest harmonic while it helps."""
    reach = 2
    for _ in range(MOST_WAVES):
        entries, largest = _strongest(fitted, unit, reach)
        trial = fitted.refit(3, form=fitted.form.including(entries))
        if not trial.score < fitted.score:
            break
        fitted, reach = trial.refit(0, noise=trial.own_noise()), max(reach, largest + 2)
    return tuning.pruned(fitted)


@quietly
def candidates(problem: Problem) -> Iterator[list[Fitted]]:
    record, x = problem.record, problem.smooth.ladder[0]
    n, size = x.shape[1], x.shape[1] + record.u.shape[1]
    runs, times = (np.split(values, record.firsts[1:]) for values in (x, record.t))
    travel = np.mean([run[-1] - run[0] for run in runs], axis=0)
    if not 1 < n <= 3 or any(abs(travel) < 0.7 * np.mean([np.ptp(r, axis=0) for r in runs], 0)):
        return
    rates = travel / np.mean([np.ptp(t) for t in times])
    steady = [np.outer(t - t[0], rates) for t in times]
    h = np.concatenate([s + (run - s).mean(axis=0) for run, s in zip(runs, steady, strict=True)])
    defining = {(n + j, product(size, j)): 1.0 for j in range(n)}
    turning = {(j, product(size)): float(rates[j]) for j in range(n)}
    form, noise = Form(n, n, defining | turning, frozenset(defining)), problem.smooth.noise
    plain = Fitted(form, h, record, replace(noise, memory=EXACT), {}, "angles").refit()
    for unit in (1.0, np.pi / 180):
        turns = unit * np.abs(travel) * len(runs) / (2 * np.pi)
        if plain.lost or turns.min() < 1 or unit * np.abs(rates).max() * record.step > 1:
            continue
        start = plain.refit(0, noise=plain.own_noise())
        pool = [start]
        for own, other in permutations(range(n), 2):
            entry = n + own, bearing(size, own, other, unit, 0.3)
            form = replace(start.form, coefficients={**start.form.coefficients, entry: 1 / unit})
            pool.append(start.refit(form=replace(form, fixed=form.fixed | {entry})))
        best = min(pool, key=lambda fitted: fitted.score)
        yield _series(best.refit(noise=best.own_noise()), unit)
        if best is not start:
            yield _series(start, unit) if not best.refit(noise=best.own_noise()).complete else []
