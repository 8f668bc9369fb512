"""Observable coordinates: h = (x, x'), with the top derivative a short sum of library terms."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product as grid

import numpy as np

from latentlaw.laws.evidence import Candidate, Evidence
from latentlaw.laws.fitting import grow, projected, quietly, refine
from latentlaw.laws.smoothing import derivatives
from latentlaw.laws.subsets import best_subsets
from latentlaw.laws.terms import Entry, Form, Term, product, sinusoid

LONGEST = 4
"""Terms in one equation of a law. Up to two more are tried, as rivals."""

Library = list[tuple[Term, ...]]
Fitted = dict[Entry, float]


def products(z: np.ndarray, positions: range) -> Library:
    """Powers of the observed variables up to 3, and down to -4 if they never reach zero.

    Velocities and controls take powers up to 2. Of many variables, the simpler products are kept.
    """
    powers: list[tuple[int, ...]] = [()]
    for i in range(z.shape[-1]):
        signed = np.ptp(np.sign(z[..., i])) == 0
        allowed = range(-4 * signed, 4) if i in positions else range(3)
        powers = [(*p, q) for p, q in grid(powers, allowed) if np.count_nonzero([*p, q]) <= 3]
    powers.sort(key=lambda p: (np.count_nonzero(p), sum(map(abs, p))))
    return [(Term(tuple(map(float, p))),) for p in powers[:120]]


def sines(z: np.ndarray, positions: range) -> Library:
    """Sines with a free offset, of variables that could be angles in radians or degrees."""
    return [
        sinusoid(unit * np.eye(z.shape[-1])[i])
        for i, unit in grid(positions, (1.0, np.pi / 180))
        if unit * np.ptp(z[..., i]) > 0.4 and unit * np.std(np.diff(z[..., i])) < 1
    ]


LIBRARY: list[Callable[[np.ndarray, range], Library]] = [products, sines]
"""Each takes z = (h, u) and the observed variables' indices in it, and gives groups of terms.

A group enters an equation as a whole. Append to this list to add terms.
"""


def _choices(
    groups: Library, row: int, design: np.ndarray, y: np.ndarray
) -> list[list[tuple[float, Fitted]]]:
    """For each size, the two best sums of terms for one equation, with their residuals."""
    terms = [term for group in groups for term in group]
    columns = [[terms.index(term) for term in group] for group in groups]
    found = []
    for ranked in best_subsets(design, y, columns, LONGEST + 2):
        options = []
        for cost, subset in ranked[:2]:
            used = [c for g in subset for c in columns[g]]
            norms = np.linalg.norm(design[:, used], axis=0) + 1e-300
            values = np.linalg.lstsq(design[:, used] / norms, y)[0] / norms
            options.append((cost, {(row, terms[c]): v for c, v in zip(used, values, strict=True)}))
        found.append(options)
    return found


def _try(
    evidence: Evidence, skeleton: Form, choices: list[list[list[tuple[float, Fitted]]]]
) -> Iterator[Candidate]:
    """Refine each size's choices against the observations, until one leaves nothing to explain."""
    stalled, lowest = 0, np.inf
    for size, options in enumerate(zip(*choices, strict=True), start=1):
        fitted = []
        for picks in zip(*options, strict=False):
            terms = {entry: float(c) for _, sums in picks for entry, c in sums.items()}
            form = replace(skeleton, coefficients={**skeleton.coefficients, **terms})
            fitted.append(refine(grow(form, evidence.some, 8), evidence.some, 15))
        candidate = evidence.judge("observable", min(fitted, key=evidence.some.error))
        if candidate.complete or candidate.error < 2 * evidence.network_error:
            candidate = evidence.shortened(candidate)
        longest = max(
            len({(t.powers, t.wave) for t in candidate.form.row(j)})
            for j in range(skeleton.latents)
        )
        yield replace(candidate, rival=longest > LONGEST)
        stalled = stalled + 1 if candidate.error > 0.9 * lowest else 0
        lowest = min(lowest, candidate.error)
        if candidate.complete or (stalled >= 2 and size > 3):
            return


@quietly
def _search(evidence: Evidence, ladder: np.ndarray, order: int) -> list[Candidate]:
    observed, u = ladder.shape[-1], evidence.sample.u
    n, size = order * observed, order * observed + u.shape[2]
    h = np.moveaxis(ladder[:order], 0, -1).reshape(*u.shape[:2], n)
    z = np.concatenate([h, u], axis=-1)
    tops = range(order - 1, n, order)
    defining = {(n + j, product(size, order * j)): 1.0 for j in range(observed)}
    defining |= {(i, product(size, i + 1)): 1.0 for i in range(n) if i not in tops}
    skeleton = Form(n, observed, defining, h[:, 0].copy(), frozenset(defining))
    groups = [group for offer in LIBRARY for group in offer(z, range(0, n, order))]
    terms = [term for group in groups for term in group]

    # First from the derivatives, away from the ends, where splines are poor.
    inner = np.s_[:, 2:-2] if z.shape[1] > 8 else np.s_[:]
    design = np.stack([term(z[inner]).ravel() for term in terms], axis=1)
    wanted = [ladder[order][inner][..., j].ravel() for j in range(observed)]
    choices = [_choices(groups, row, design, y) for row, y in zip(tops, wanted, strict=True)]
    found = list(_try(evidence, skeleton, choices))

    # Then from the observations themselves, linearised about the best trajectories so far.
    leader = min(found, key=lambda candidate: candidate.error)
    if leader.error > evidence.trivial_error / 3 or (leader.complete and leader is found[0]):
        return found
    form = replace(leader.form, h0=np.array(np.broadcast_to(leader.form.h0, skeleton.h0.shape)))
    choices = []
    for row in tops:
        entries = [(row, term) for term in terms]
        widened = form.including(entries)
        residuals, jacobian = projected(widened, evidence.some, entries)
        design = np.concatenate(jacobian)
        y = residuals.ravel() + design @ [widened.coefficients[entry] for entry in entries]
        if not np.isfinite(design).all():
            return found
        choices.append(_choices(groups, row, design, y))
    return found + list(_try(evidence, replace(skeleton, h0=form.h0), choices))


def candidates(evidence: Evidence) -> Iterator[Candidate]:
    ladder = derivatives(evidence.smoothed(), 2)
    for order in (1, 2):
        dimension = order * ladder.shape[-1]
        if dimension <= 6 and evidence.worth_trying(dimension):
            yield from _search(evidence, ladder, order)
