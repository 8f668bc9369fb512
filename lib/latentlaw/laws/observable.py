"""Observable coordinates: h = x or (x, x'), with each top derivative a sum of library terms."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from latentlaw.laws import sparse, tuning
from latentlaw.laws.fitting import Fitted, quietly
from latentlaw.laws.kernels.expressions import evaluate
from latentlaw.laws.library import FUNCTION, Library, Offer
from latentlaw.laws.linear import regress
from latentlaw.laws.problem import Problem
from latentlaw.laws.terms import Form, Term, product

LONG = 4
"""An equation of more terms may be a local optimum of the search."""


class Drive(NamedTuple):
    """A first guess at a periodic drive that no column records."""

    phase: np.ndarray  # at the nodes
    rate: float


def skeleton(observed: int, order: int, controls: int, latents: int) -> Form:
    """The entries that define the coordinates: each observation, and then its velocity."""
    size, seen = latents + controls, range(order * observed)
    entries = {(latents + j, product(size, order * j)): 1.0 for j in range(observed)}
    entries |= {(i, product(size, i + 1)): 1.0 for i in seen if i % order < order - 1}
    return Form(latents, observed, entries, frozenset(entries))


def flexible(library: Library, rows: int) -> list[Term]:
    """A low polynomial, and sines of what could be angles, in as few terms as suit `rows`."""
    n = library.states
    offers = [*library.monomials(3 if n <= 2 else 2 if n <= 4 else 1)]
    sines = (offer for offer in library.sines() if n <= 4 and not any(offer[0].powers))
    offers += [(term, cost) for term, cost in sines if np.ptp(term(library.z)) > 1.5]
    return [term for term, _ in library.driven(offers, (1,))[: max(n + 1, min(24, rows // 4))]]


def _drives(form: Form) -> list[Offer]:
    size = len(next(iter(form.coefficients))[1].powers)
    return [(Term((0.0,) * size, ("cos", ("variable", i))), FUNCTION) for i in form.drives]


def _dense(problem: Problem, order: int, drive: Drive | None = None) -> Fitted:
    """`flexible` terms about the mean: enough to follow the states while others are proposed."""
    record, (ladder, noise) = problem.record, problem.smooth
    h = np.moveaxis(ladder[:order], 0, -1).reshape(len(record.x), -1)
    n, centre = h.shape[1], h.mean(axis=0) * (np.arange(h.shape[1]) % order == 0)
    form = skeleton(record.x.shape[1], order, record.u.shape[1], n + bool(drive))
    form = sparse.shifted(form, centre)
    form = replace(form, fixed=frozenset(form.coefficients))
    if drive:
        clock = {(n, product(n + 1 + record.u.shape[1])): drive.rate}
        form = replace(form, coefficients={**form.coefficients, **clock})
        h, centre = np.c_[h, drive.phase], np.r_[centre, 0]
    library = Library(np.c_[h - centre, record.u], n, range(0, n, order), spare=bool(drive))
    terms = flexible(library, len(h)) + [term for term, _ in _drives(form)]
    tops, known = range(order - 1, n, order), np.ones(record.x.shape, bool)
    rates = regress(terms, library.z, ladder[order], known, 0, cutoff=1e-3)
    entries = {(tops[j], term): c for (j, term), c in rates.items()}
    forms = replace(form, coefficients={**form.coefficients, **entries}), form.including(entries)
    starts = (tuning.loosest(Fitted(f, h - centre, record, noise, {}, "observable")) for f in forms)
    start = min(starts, key=lambda fitted: fitted.unlikelihood)
    fitted = tuning.tuned(start.refit(6, tolerance=1e-3))
    if fitted.complete and fitted.residuals.white and 4 * fitted.form.size < record.count:
        fitted = replace(fitted, noise=replace(fitted.noise, attainable=True))
    return tuning.relaxed(fitted)


@quietly
def equilibria(form: Form, starts: np.ndarray, u: np.ndarray) -> np.ndarray:
    """The distinct states of rest under the control `u` that Newton's method finds."""
    h, sizes, tape = starts.copy(), starts.std(axis=0) + 1e-100, form.dynamics.at(form.vector)
    for _ in range(30):
        f, slopes, _ = evaluate(tape, np.c_[h, np.tile(u, (len(h), 1))], form.latents)
        inverse = np.linalg.pinv(np.nan_to_num(slopes * sizes, posinf=0, neginf=0))
        h -= (step := (inverse @ f[..., None])[..., 0].clip(-1, 1)) * sizes
    typical = np.abs(form.rates(starts, np.tile(u, (len(h), 1)))).max(axis=0)
    h = h[(np.abs(step) < 1e-6).all(axis=1) & (np.abs(f) <= 1e-6 * typical).all(axis=1)]
    h = h[np.unique(np.round(h / sizes, 2), axis=0, return_index=True)[1]]
    return h[np.argsort(np.linalg.norm((h - np.median(starts, axis=0)) / sizes, axis=1))]


def _library(problem: Problem, fitted: Fitted, shift: np.ndarray) -> Library:
    seen = fitted.form.seen
    angles = [i for i, (j, _) in seen.items() if j in problem.angles]
    z = np.c_[fitted.h - shift, fitted.record.u]
    return Library(z, fitted.form.dimension, [*seen], angles, len(fitted.form.drives))


def _blocks(form: Form) -> Sequence[Sequence[int]]:
    order = form.dimension // form.observed
    return [[row] for row in range(order - 1, form.dimension, order)]


def explore(
    problem: Problem,
    start: Fitted,
    origin: np.ndarray | None = None,
    bar: Fitted | None = None,
    terms: Callable[[Library], list[Offer]] = Library.whole,
) -> list[Fitted]:
    """Search with the variables measured from `origin`; without one, go on from `start`."""
    shift = None if origin is None else origin - start.form.origin
    library = _library(problem, start, np.zeros(start.form.latents) if shift is None else shift)
    offers = terms(library) + _drives(start.form) + problem.offers(start.form)
    return sparse.explore(start, _blocks(start.form), offers, shift, bar=bar)


def _plainer(problem: Problem, fitted: Fitted) -> Fitted | None:
    """With a pruned polynomial in place of each long equation, if that is about as good."""
    form, record = fitted.form, fitted.record
    if not (long := [row for row in range(form.latents) if len(form.row(row)) > LONG]):
        return None
    library = _library(problem, fitted, np.zeros(form.latents))
    terms, rates = flexible(library, len(fitted.h)), form.rates(fitted.h, record.u)[:, long]
    found = regress(terms, library.z, rates, np.ones(rates.shape, bool), 0, cutoff=1e-6)
    plain = sparse.swapped(form, long, {(long[j], term): c for (j, term), c in found.items()})
    trial = fitted.refit(form=plain)
    close = (trial.unlikelihood - fitted.unlikelihood) / fitted.noise.inflation < sparse.BEHIND
    return tuning.pruned(trial)[0] if close else None


def of_forces(problem: Problem, first_order: Fitted) -> list[Fitted]:
    """Second-order laws with a force in each equation, that are simpler than a first-order one.

    Along one trajectory, what they conserve makes the velocity a function of the position.
    """
    if (dense := _dense(problem, 2)).lost:
        return []
    n = dense.form.latents
    return [
        fitted
        for fitted in explore(problem, dense, np.zeros(n), first_order, Library.forces)
        if fitted.complete
        and fitted.complexity < first_order.complexity - 3
        and len({row for row, t in fitted.form.free if row < n and not any(t.powers[1:n:2])})
        == n // 2
    ]


def candidates(problem: Problem, order: int, drive: Drive | None = None) -> Iterator[list[Fitted]]:
    """With the sensors' own zeros, and then about the mean and about each state of rest."""
    dense = _dense(problem, order, drive)
    if dense.score == np.inf:
        return
    n, record = dense.form.latents, problem.record
    yield (found := explore(problem, dense, np.zeros(n)))
    best, origins = found[0] if found and not found[0].lost else dense, [dense.form.origin]
    if best.firm and best is not dense and (restart := _plainer(problem, best)):
        yield (again := explore(problem, restart, bar=best))
        best = again[0] if again and tuning.behind(again[0], best) < 0 else best
    tried = [np.zeros(n)]
    while origins and len(tried) < 4 and not best.lost:
        origin, sizes = origins.pop(0), best.h.std(axis=0)
        if any(np.all(np.abs(origin - other) < 0.02 * sizes) for other in tried):
            continue
        tried.append(origin)
        yield (moved := explore(problem, tuning.relaxed(best), origin, best, Library.plain))
        if moved and tuning.behind(moved[0], best) < -1:
            yield (moved := explore(problem, moved[0]))
            best = moved[0]
        if len(tried) == 2 and not drive:
            some = best.h[:: max(1, len(best.h) // 12)]
            starts = np.r_[some, some + 2 * (some - some.mean(axis=0))]
            rest = equilibria(best.form, starts, record.u.mean(axis=0)) + best.form.origin
            origins += [*(rest * (np.arange(n) % order == 0))]
    if best.firm and best.form.origin.any() and len(best.form.free) > LONG * best.form.observed:
        yield explore(problem, best, np.zeros(n))  # better states than the first search had
