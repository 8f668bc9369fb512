"""Proposals for what no column records: a hidden variable, or a periodic drive.

Many hidden variables enter linearly once the observed ones are known:

    top derivative = sum of monomials + g(x) h,    h' = (a + b q(x)) h + sum of monomials.

For fixed a and b, h is a sum of filtered monomials, so proposing it is a sparse regression. The
one fit then judges each proposal, and the one search adds and drops terms.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product as grid

import numpy as np

from latentlaw.laws import observable, sparse, tuning
from latentlaw.laws.fitting import Fitted
from latentlaw.laws.kernels import subsets
from latentlaw.laws.kernels.memory import remember
from latentlaw.laws.library import Library, Offer
from latentlaw.laws.linear import regress
from latentlaw.laws.problem import Problem
from latentlaw.laws.terms import Entry, Form, product

FITTED, EXPLORED = 12, 3
"""Proposals that are fitted, and fits from which the search goes on."""

EXPLAINED = 0.1
"""A proposal must leave less than this share of the top derivative's variance."""

DECAYS, COUPLINGS = (0, 0.03, 0.1, 0.3, 1, 3), (-3, -1, -0.3, 0.3, 1, 3)
"""Where a and b start, in units of the motion's own rate."""


class Weak:
    """One equation's regression on the smoothed data, averaged over short overlapping bumps."""

    def __init__(self, problem: Problem, order: int, column: int, latents: int) -> None:
        record, ladder = problem.record, problem.smooth.ladder
        self.record, self.order, self.row = record, order, order * column + order - 1
        self.h = np.moveaxis(ladder[:order], 0, -1).reshape(len(record.x), -1)
        self.z = np.c_[self.h, np.zeros((len(self.h), latents - self.h.shape[1])), record.u]
        self.speed = ladder[1, :, column].std() / ladder[0, :, column].std()
        half = int(np.clip(0.6 / (self.speed * record.step), 2, 8))
        self.run = np.cumsum(np.r_[0, ~record.linked])
        at = np.arange(1, len(self.h) - 2 * half - 1, max(1, half // 2))[:, None] + np.arange(
            2 * half + 1
        )
        self.at = at[self.run[at[:, 0] - 1] == self.run[at[:, -1] + 1]]
        self.bump = (1 - np.linspace(-1, 1, 2 * half + 3)[1:-1] ** 2) ** 3
        self.y = self.averaged(ladder[order, :, column, None])[:, 0]
        self.skeleton = observable.skeleton(record.x.shape[1], order, record.u.shape[1], latents)

    def averaged(self, columns: np.ndarray) -> np.ndarray:
        return self.bump @ columns[self.at]

    def unit(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Averaged columns of unit length, and their lengths."""
        design = self.averaged(columns)
        norms = np.linalg.norm(design, axis=0) + 1e-300
        return design / norms, norms


def _offers(z: np.ndarray, states: int, positions: Sequence[int]) -> list[Offer]:
    """Monomials up to cubes, in which velocities and hidden variables enter linearly."""
    library, rest = Library(z, states, positions), [i for i in range(states) if i not in positions]
    kept = [o for o in library.monomials(3) if sum(o[0].powers[i] for i in rest) <= 1]
    return library.driven(kept, (1,))


@dataclass(frozen=True)
class Memory:
    """The regression for one choice of the factors g of h, and of the product q.

    Its columns are the monomials, those of low degree filtered and times each g, and each run's
    initial h. Its inner constants `p` are the decay and, with a q, the coupling.
    """

    weak: Weak
    own: list[Offer]
    g: Sequence[tuple[int, ...]]
    q: tuple[int, ...]

    def _values(self, *variables: int) -> np.ndarray:
        return product(self.weak.z.shape[1], *variables)(self.weak.z)

    @cached_property
    def low(self) -> list[Offer]:
        return [offer for offer in self.own if sum(offer[0].powers) <= 2]

    @cached_property
    def _fixed(self) -> tuple[np.ndarray, ...]:
        """The monomials' columns and lengths, what drives h, the values of g, and q's swing."""
        z, q = self.weak.z, self._values(*self.q)
        direct = self.weak.unit(np.column_stack([term(z) for term, _ in self.own]))
        forcing = np.column_stack([*(term(z) for term, _ in self.low), 0 * q])
        carriers = np.column_stack([self._values(*each) for each in self.g])
        return *direct, forcing, carriers, (q - q.mean()) / q.std() if self.q else 0 * q

    def design(self, p: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The columns, their lengths before scaling, and each filtered monomial."""
        weak, record = self.weak, self.weak.record
        direct, sizes, forcing, carriers, swing = self._fixed
        h = np.zeros_like(forcing)
        h[record.firsts, -1] = 1
        remember(weak.speed * (p[-1] * swing - p[0]), forcing, record.dt, record.linked, h)
        columns, norms = weak.unit(np.hstack([c[:, None] * h[:, :-1] for c in carriers.T]))
        by_run = weak.run[weak.at[:, 0], None] == np.arange(len(record.firsts))
        initial = weak.averaged(carriers[:, -1:] * h[:, -1:]) * by_run
        lengths = np.linalg.norm(initial, axis=0) + 1e-300
        return np.c_[direct, columns, initial / lengths], np.r_[sizes, norms, lengths], h

    def misfit(self, p: np.ndarray) -> float:
        """The logarithm of what all the columns together leave."""
        columns, y = self.design(p)[0], self.weak.y
        if not np.isfinite(normal := columns.T @ columns).all():
            return 1e9
        right = columns.T @ y
        left = y @ y - right @ np.linalg.solve(normal + 1e-9 * np.eye(len(right)), right)
        return float(np.log(max(left, 1e-12 * (y @ y))))

    def _sparse(self, columns: np.ndarray, variance: float) -> list[int]:
        """The columns of a short equation. The runs' initial values are always among them."""
        costs = np.array([cost for _, cost in self.own + self.low * len(self.g)])
        y, count = self.weak.y, len(costs)
        scaled = np.c_[columns[:, :count] * 3 * np.linalg.norm(y), y] / np.sqrt(variance)
        scaled -= columns[:, count:] @ (columns[:, count:].T @ scaled)  # those are orthonormal
        normal = scaled.T @ scaled
        regression = subsets.Regression(
            normal[:-1, :-1] + np.eye(count), normal[-1, :-1].copy(), np.arange(count + 1), costs
        )
        seeds = [(), tuple(range(count))][: 1 + (count < 30)]
        subset = subsets.ranked(regression, np.arange(count), seeds, 6, 10)[0][1]
        return [*subset, *range(count, columns.shape[1])]

    def _form(self, p: np.ndarray, entries: dict[Entry, float]) -> Form:
        """With h's own decay, and its defining term in the top derivative."""
        weak, q = self.weak, self._values(*self.q)
        form, size, last = weak.skeleton, weak.z.shape[1], weak.skeleton.latents - 1
        slope = weak.speed * p[-1] / q.std() if self.q else 0.0
        entries[last, product(size, last)] = -weak.speed * p[0] - slope * q.mean()
        entries |= {(last, product(size, last, *self.q)): slope} if self.q else {}
        fixed = {(weak.row, product(size, last, *self.g[-1])): 1.0}
        coefficients = {**form.coefficients, **entries, **fixed}
        return replace(form, coefficients=coefficients, fixed=form.fixed | {*fixed})

    def proposal(self) -> tuple[float, Form, np.ndarray] | None:
        """How well a short form does, that form, and its states."""
        from scipy.optimize import minimize

        weak, y, runs = self.weak, self.weak.y, len(self.weak.record.firsts)
        if len(y) < 2 * (len(self.own) + 2 * len(self.low) + runs):
            return None
        p = min(np.array([*grid(DECAYS, *[COUPLINGS] * bool(self.q))], float), key=self.misfit)
        simplex = np.r_[[p], p + np.diag(0.05 + 0.3 * np.abs(p))]
        options = {"maxfev": 25 * len(p), "initial_simplex": simplex}
        best = minimize(self.misfit, p, method="Nelder-Mead", options=options)
        if not np.exp(best.fun) < EXPLAINED * (y @ y):
            return None
        (columns, norms, h), independent = self.design(best.x), min(150, len(y) / 3)
        used, beta = self._sparse(columns, np.exp(best.fun) / independent), np.zeros(len(norms))
        beta[used] = np.linalg.lstsq(columns[:, used], y)[0] / norms[used]
        blocks = beta[len(self.own) : -runs].reshape(len(self.g), -1)
        state = h[:, :-1] @ blocks[-1] + h[:, -1] * beta[-runs:][weak.run]
        if not state.std() > 0:
            return None
        last = weak.skeleton.latents - 1
        entries = {(weak.row, t): float(c) for (t, _), c in zip(self.own, beta, strict=False) if c}
        entries |= {(last, t): c for (t, _), c in zip(self.low, blocks[-1], strict=True) if c}
        if len(self.g) > 1:
            share = h[:, :-1] @ blocks[0] @ state / (state @ state)
            entries[weak.row, product(weak.z.shape[1], last)] = share
        form, left = self._form(best.x, entries), np.sum((columns @ (beta * norms) - y) ** 2)
        score = independent / 2 * np.log(left / (y @ y)) + 5 * len(form.free)
        return score, form, np.c_[weak.h, state]


def _memories(problem: Problem, order: int, column: int) -> Iterator[Memory]:
    n, x = order * problem.record.x.shape[1] + 1, order * column
    weak, positions = Weak(problem, order, column, n), range(0, n - 1, order)
    own = [offer for offer in _offers(weak.z, n, positions) if not offer[0].powers[n - 1]]
    single: list[tuple[int, ...]] = [(), *((i,) for i in positions), (x, x)]
    couplings = [(), *((i,) * k for i in positions for k in (1, 2)[: 1 + (n < 4)])]
    factors: list[list[tuple[int, ...]]] = [[each] for each in single] + [[(), (x,)]]
    for g, q in grid(factors, couplings):
        yield Memory(weak, own, g, q)


def _completed(form: Form, h: np.ndarray, problem: Problem, offers: Sequence[Offer]) -> Form:
    """With a dense first guess for the other observations' equations."""
    record, order = problem.record, (form.latents - 1) // form.observed
    z, terms = np.c_[h, record.u], [term for term, _ in offers if sum(term.powers) <= 2]
    rates = regress(terms, z, problem.smooth.ladder[order], np.ones(record.x.shape, bool), 0, 1e-3)
    rest = {
        (order * (j + 1) - 1, t): c
        for (j, t), c in rates.items()
        if not form.row(order * (j + 1) - 1)
    }
    return replace(form, coefficients={**form.coefficients, **rest})


def candidates(problem: Problem, order: int) -> Iterator[list[Fitted]]:
    """Laws with one variable beyond the observed ones and, at order 2, their velocities."""
    record, fits = problem.record, list[Fitted]()
    memories = (m for j in range(record.x.shape[1]) for m in _memories(problem, order, j))
    proposals = filter(None, map(Memory.proposal, memories))
    for _, form, h in sorted(proposals, key=lambda proposal: proposal[0])[:FITTED]:
        offers = _offers(np.c_[h, record.u], form.latents, [*form.seen])
        costs: dict[object, float] = {term.family: cost for term, cost in offers}
        start = Fitted(
            _completed(form, h, problem, offers), h, record, problem.smooth.noise, costs, "hidden"
        )
        fitted = tuning.stiffened(tuning.loosest(start).refit(8, 1e-4, tolerance=1e-3))
        fits += [fitted] * (not fitted.lost)
    for fitted in sorted(fits, key=lambda fitted: fitted.score)[:EXPLORED]:
        form, start = fitted.form, tuning.tuned(fitted)
        last = form.latents - 1
        blocks = [[row, last] for row in range(order - 1, last, order)]
        offers = _offers(
            np.c_[start.h, start.record.u], form.latents, [*form.seen]
        ) + problem.offers(form)
        if pool := sparse.explore(start, blocks, offers):
            yield [f for f in pool if f.form.row(last) and last not in f.form.clocks]


def driven(problem: Problem, order: int) -> Iterator[list[Fitted]]:
    """Laws of the observed variables in which one equation has a term cos(omega t + phi)."""
    record, found = problem.record, []
    n = order * record.x.shape[1] + 1
    for column in range(record.x.shape[1]):
        weak = Weak(problem, order, column, n)
        centred = weak.z - weak.z.mean(axis=0)
        terms = observable.flexible(
            Library(centred, n - 1, range(0, n - 1, order), spare=1), len(weak.y)
        )
        runs = weak.run[weak.at[:, 0]]
        if len(weak.y) < 3 * len(terms):
            return
        basis = np.linalg.qr(weak.unit(np.column_stack([term(centred) for term in terms]))[0])[0]
        left, t = weak.y - basis @ (basis.T @ weak.y), record.t[weak.at].mean(axis=1)
        own = runs == np.bincount(runs).argmax()
        apart = np.pi / 2 / np.ptp(t[own])
        rates = apart * np.arange(6, max(7, min(4000, 2 * own.sum(), 8 * weak.speed / apart)))
        for _ in range(2):  # a motion locked to the drive hides it, but at its very frequency
            waves = np.exp(1j * np.outer(t[own], rates))
            spare = own.sum() - np.sum(np.abs(basis[own].T @ waves) ** 2, axis=0)
            gains = (
                2
                * np.abs(left[own] @ waves) ** 2
                / (spare + 1e-4 * own.sum())
                / np.sum(left[own] ** 2)
            )
            rate, peaks = rates[gains.argmax()], rates[[gains.argmax(), spare.argmin()]]
            rates = np.add.outer(peaks, apart * np.linspace(-1, 1, 81)).ravel()
        if gains.max() > 30 / own.sum():
            found.append((gains.max(), weak, rate, basis, left, runs))
    if not found:
        return
    _, weak, rate, basis, left, runs = max(found, key=lambda each: each[0])
    waves = np.c_[np.cos(rate * record.t), np.sin(rate * record.t)]
    design = (
        weak.averaged(waves)[:, None] * (runs[:, None] == np.arange(len(record.firsts)))[..., None]
    ).reshape(len(runs), -1)
    cosines, sines = np.linalg.lstsq(design - basis @ (basis.T @ design), left)[0].reshape(-1, 2).T
    phase = rate * record.t - np.arctan2(sines, cosines)[weak.run]
    for pool in observable.candidates(problem, order, observable.Drive(phase, float(rate))):
        yield [f for f in pool if np.abs(f.record.rates(f.h)[-1]) * np.ptp(record.t) > 2 * np.pi]
