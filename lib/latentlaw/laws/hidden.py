"""Proposals for what no column records: a hidden variable, or a periodic drive.

Many hidden variables enter linearly once the observed ones are known:

    top derivative = sum of monomials + g(x) h,    h' = (a + b q(x)) h + sum of monomials.

For fixed a and b, h is a sum of filtered monomials, so proposing it is a sparse regression. The
one fit then judges each proposal, and the one search adds and drops terms.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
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


def _memories(
    problem: Problem, order: int, column: int
) -> Iterator[tuple[float, Form, np.ndarray]]:
    """For each g and q: how well a short form does, that form, and its states."""
    from scipy.optimize import minimize

    n = order * problem.record.x.shape[1] + 1
    weak, record, positions = (
        Weak(problem, order, column, n),
        problem.record,
        range(0, n - 1, order),
    )
    size, z, y, runs = weak.z.shape[1], weak.z, weak.y, len(record.firsts)
    own = [(t, cost) for t, cost in _offers(z, n, positions) if not t.powers[n - 1]]
    low = [i for i, (term, _) in enumerate(own) if sum(term.powers) <= 2]
    values, starts = np.column_stack([term(z) for term, _ in own]), np.zeros((len(z), 1))
    if len(y) < 2 * (len(own) + 2 * len(low) + runs):
        return
    forcing, direct = np.c_[values[:, low], starts], weak.unit(values)
    starts[record.firsts] = 1
    by_run = weak.run[weak.at[:, 0], None] == np.arange(runs)
    x = order * column
    couplings = [(), *((i,) * k for i in positions for k in (1, 2)[: 1 + (n < 4)])]
    factors = [[()], *([(i,)] for i in positions), [(x, x)], [(), (x,)]]
    for g, q in grid(factors, couplings):
        drive = product(size, *q)(z)
        carriers = np.column_stack([product(size, *each)(z) for each in g])
        swing = (drive - drive.mean()) / drive.std() if q else 0 * drive

        def design(
            p: np.ndarray, swing: np.ndarray = swing, carriers: np.ndarray = carriers
        ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            h = np.c_[0 * forcing[:, :-1], starts]
            remember(weak.speed * (p[-1] * swing - p[0]), forcing, record.dt, record.linked, h)
            columns, norms = weak.unit(np.hstack([c[:, None] * h[:, :-1] for c in carriers.T]))
            initial = weak.averaged(carriers[:, -1:] * h[:, -1:]) * by_run
            lengths = np.linalg.norm(initial, axis=0) + 1e-300
            return np.c_[direct[0], columns, initial / lengths], np.r_[direct[1], norms, lengths], h

        def misfit(p: np.ndarray, design: Callable = design) -> float:
            columns = design(p)[0]
            if not np.isfinite(normal := columns.T @ columns).all():
                return 1e9
            right = columns.T @ y
            left = y @ y - right @ np.linalg.solve(normal + 1e-9 * np.eye(len(right)), right)
            return float(np.log(max(left, 1e-12 * (y @ y))))

        p = np.array(min(grid(DECAYS, *[COUPLINGS] * bool(q)), key=misfit), float)
        simplex = np.r_[[p], p + np.diag(0.05 + 0.3 * np.abs(p))]
        best = minimize(
            misfit,
            p,
            method="Nelder-Mead",
            options={"maxfev": 25 * len(p), "initial_simplex": simplex},
        )
        if not np.exp(best.fun) < EXPLAINED * (y @ y):
            continue
        (columns, norms, h), p = design(best.x), best.x
        costs = [cost for _, cost in own] + [own[i][1] for i in low] * len(g) + [0] * runs
        scaled = np.c_[columns * 3 * np.linalg.norm(y), y] / np.sqrt(
            np.exp(best.fun) / min(150, len(y) / 3)
        )
        normal = scaled.T @ scaled
        problem_ = subsets.Regression(
            normal[:-1, :-1] + np.eye(len(costs)),
            normal[-1, :-1].copy(),
            np.arange(len(costs) + 1),
            np.array(costs, float),
        )
        initial = tuple(range(len(costs) - runs, len(costs)))
        everything = [initial, tuple(range(len(costs)))][: 1 + (len(costs) < 30)]
        subset = subsets.ranked(problem_, np.arange(len(costs)), everything, 6, 10 + runs)[0][1]
        used, beta = sorted({*subset, *initial}), np.zeros(len(costs))
        solution = np.linalg.lstsq(columns[:, used], y)[0]
        beta[used] = solution / norms[used]
        blocks = beta[len(own) : -runs].reshape(len(g), -1)
        state = h[:, :-1] @ blocks[-1] + h[:, -1] * beta[-runs:][weak.run]
        if not state.std() > 0:
            continue
        fixed = {(weak.row, product(size, n - 1, *g[-1])): 1.0}
        entries: dict[Entry, float] = {(weak.row, own[i][0]): beta[i] for i in used if i < len(own)}
        entries |= {(n - 1, own[i][0]): c for i, c in zip(low, blocks[-1], strict=True) if c}
        if len(g) > 1:
            entries[weak.row, product(size, n - 1)] = (
                h[:, :-1] @ blocks[0] @ state / (state @ state)
            )
        slope = weak.speed * p[-1] / drive.std() if q else 0.0
        entries[n - 1, product(size, n - 1)] = -weak.speed * p[0] - slope * drive.mean()
        entries |= {(n - 1, product(size, n - 1, *q)): slope} if q else {}
        form = weak.skeleton
        form = replace(
            form,
            coefficients={**form.coefficients, **entries, **fixed},
            fixed=form.fixed | {*fixed},
        )
        left = np.sum((columns[:, used] @ solution - y) ** 2) / (y @ y)
        yield min(150, len(y) / 3) / 2 * np.log(left) + 5 * len(entries), form, np.c_[weak.h, state]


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
    proposals = [p for j in range(record.x.shape[1]) for p in _memories(problem, order, j)]
    for _, form, h in sorted(proposals, key=lambda proposal: proposal[0])[:FITTED]:
        offers = _offers(np.c_[h, record.u], form.latents, [*form.seen])
        costs = {term.family: cost for term, cost in offers}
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
    yield from observable.candidates(problem, order, observable.Drive(phase, float(rate)))
