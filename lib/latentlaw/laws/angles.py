"""Uniformly turning angles: x_j = h_j + harmonics of whole-number combinations of the h.

Each observed angle, in radians or degrees, winds with one variable; that fixes the coordinates.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

import numpy as np

from latentlaw.laws.evidence import Candidate, Evidence
from latentlaw.laws.fitting import Target, refine
from latentlaw.laws.simulation import simulate
from latentlaw.laws.terms import Entry, Form, product, sinusoid

MOST_WAVES = 48


def _strongest(form: Form, target: Target, unit: float) -> list[Entry]:
    """The wave, not yet in the readout, that correlates best with what is left to explain."""
    n, size = form.latents, form.latents + target.u.shape[2]
    h = unit * np.concatenate(simulate(form, target.t, target.controls)[0])
    residuals = np.concatenate(target.residuals(form))
    reach = 2 + int(
        max(max(map(abs, term.wave), default=0) for _, term in form.coefficients) / unit + 0.5
    )
    numbers = np.arange(-reach, reach + 1)[:: 1 if n < 3 or reach < 8 else reach]
    turns = [np.exp(1j * np.outer(h[:, j], numbers)) for j in range(n)]
    leading = reduce(
        lambda a, b: (a[:, :, None] * b[:, None]).reshape(len(a), -1), turns[:-1], residuals
    )
    strength = np.abs(leading.T @ turns[-1]).reshape(n, *[len(numbers)] * n)
    for flat in np.argsort(-strength, axis=None):
        row, *indices = np.unravel_index(flat, strength.shape)
        wave = (*(unit * numbers[indices]).tolist(), *[0] * (size - n))
        entries = [(n + int(row), term) for term in sinusoid(wave)]
        if wave > (0,) * size and entries[0] not in form.coefficients:
            return entries
    return []


def candidates(evidence: Evidence) -> Iterator[Candidate]:
    data = evidence.train[: 3 * len(evidence.sample)]
    target, x = evidence.everything.take(len(data)), data.filled()
    n, size = x.shape[2], x.shape[2] + data.u.shape[2]
    travel = x[:, -1] - x[:, 0]
    winding = np.abs(travel.mean(axis=0)) > np.maximum(0.2, 0.7 * np.ptp(x, axis=1).mean(axis=0))
    if n > 3 or not winding.all() or not evidence.worth_trying(n):
        return
    unit = np.pi / 180 if 90 < np.ptp(x[:, 0]) <= 361 else 1.0
    if evidence.record is not None:
        data = evidence.record
        target, x = Target.of(data, evidence.scales.x_std), data.filled()
    elapsed = data.t - data.t[0]
    rates = (x[:, -1] - x[:, 0]).mean(axis=0) / elapsed[-1]
    defining = {(n + j, product(size, j)): 1.0 for j in range(n)}
    turning = {(j, product(size)): float(rates[j]) for j in range(n)}
    h0 = (x - np.outer(elapsed, rates)).mean(axis=1)
    form = refine(Form(n, n, defining | turning, h0, frozenset(defining)), target)
    errors = [target.error(form)]
    candidate = evidence.judge("angles", form)
    while not candidate.complete and len(errors) <= MOST_WAVES:
        if len(errors) > 4 and errors[-1] > 0.9 * errors[-5]:
            break
        if len(errors) in (1, 2, 3, 5, 9, 17, 33):
            yield replace(candidate, rival=True)
        form = refine(form.including(_strongest(form, target, unit)), target, 8, tolerance=1e-2)
        errors.append(target.error(form))
        candidate = evidence.judge("angles", form)
    yield replace(evidence.shortened(candidate), rival=len(errors) > MOST_WAVES)
