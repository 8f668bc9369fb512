"""More columns than variables: a point on a circle, or many sensors that mix a few signals."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

import numpy as np

from latentlaw.data.runs import Run
from latentlaw.laws import observable, sparse, tuning
from latentlaw.laws.fitting import Fitted
from latentlaw.laws.library import Library
from latentlaw.laws.linear import regress
from latentlaw.laws.problem import Problem
from latentlaw.laws.record import Record
from latentlaw.laws.terms import Entry, Form, Term, product
from latentlaw.laws.verdict import Judgement

MANY, MOST = 5, 6
"""From this many columns, they may be mixtures; and no more than this many signals are followed."""


def _with_readout(fitted: Fitted, record: Record, terms: list[Term], kind: str) -> Fitted:
    """The same equations, with another record's columns regressed on `terms`."""
    form, n = fitted.form, fitted.form.latents
    record = Record(record.runs, record.hold, fitted.record.parts)
    field = {entry: c for entry, c in form.coefficients.items() if entry[0] < n}
    readout = regress(terms, np.c_[fitted.h, record.u], record.x, record.known, n)
    form = Form(n, record.x.shape[1], field | readout, frozenset(form.fixed & field.keys()))
    return replace(fitted, form=form, record=record, kind=kind)


def on_circle(problem: Problem) -> Iterator[list[Fitted]]:
    """Where two columns keep to a circle: second-order laws for the angle along it."""
    record, points = problem.record, problem.smooth.ladder[0]
    centred = points - points.mean(axis=0)
    *centre, _ = np.linalg.lstsq(np.c_[2 * centred, np.ones(len(points))], np.sum(centred**2, 1))[0]
    spokes, widths = (centred - centre) @ [1, 1j], np.linalg.eigvalsh(np.cov(centred.T)) ** 0.5
    if not np.abs(spokes).std() < min(0.3 * widths[0], 0.03 * widths[1]):
        return
    runs, middle = [], spokes.mean()
    for run in record.runs:
        angle = np.angle(((run.x - points.mean(axis=0) - centre) @ [1, 1j]) / middle)
        angle[~np.isnan(angle)] = np.unwrap(angle[~np.isnan(angle)])
        runs.append(run._replace(x=angle[:, None]))
    for pool in observable.candidates(Problem(runs, record.hold, angles={0: 2 * np.pi}), 2):
        size, lifted = 2 + record.u.shape[1], []
        waves = [Term((0.0,) * size, (name, ("variable", 0))) for name in ("sin", "cos")]
        for fitted in (f for f in pool[:6] if not f.lost):
            start = _with_readout(fitted, record, [product(size), *waves], "circle")
            noise = fitted.noise.refitted(start.record, start.predicted)
            lifted.append(start.refit(noise=replace(noise, attainable=False)))
        if lifted and not (first := tuning.firm(tuning.tuned(lifted[0]))).lost:
            first = tuning.pruned(first)[0]
            rivals = (tuning.pruned(tuning.under(fitted, first)) for fitted in lifted[1:])
            yield sorted([first, *(each[0] for each in rivals if each)], key=lambda f: f.score)


@dataclass(frozen=True)
class Mixture:
    """Columns as `mean` + signals @ `loadings`."""

    mean: np.ndarray
    loadings: np.ndarray
    signals: list[Run]

    @classmethod
    def of(cls, problem: Problem) -> "Mixture | None":
        """The principal components that are not mostly noise, if the columns are far more."""
        x = np.concatenate([run.x for run in problem.runs])
        if x.shape[1] < MANY:
            return None
        mean, spread = np.nanmean(x, axis=0), np.nanstd(x, axis=0)
        whole = np.nan_to_num((x - mean) / spread)
        variances, axes = np.linalg.eigh(whole.T @ whole / len(whole))
        variances, axes = variances[::-1], axes[:, ::-1]
        scores = whole @ axes[:, : MOST + 1]
        smooth = np.mean(scores[1:] * scores[:-1], axis=0) > 0.5 * variances[: MOST + 1]
        count = int(np.cumprod(smooth & (variances[: MOST + 1] > 1e-9 * variances[0])).sum())
        if count > x.shape[1] - 2 or (count > MOST and x.shape[1] <= 2 * MOST):
            return None
        axes, blank = axes[:, : min(max(1, count), MOST)], np.isnan(x)
        for _ in range(20 * blank.any()):  # a blank takes the value that the other sensors imply
            whole = np.where(blank, whole @ axes @ axes.T, whole)
        scores = np.where(blank.mean(axis=1, keepdims=True) > 0.5, np.nan, whole @ axes)
        parts = np.split(scores, np.cumsum([len(run.t) for run in problem.runs])[:-1])
        signals = [run._replace(x=part) for run, part in zip(problem.runs, parts, strict=True)]
        return cls(mean, axes.T * spread, signals)

    def _lifted(self, form: Form, errors: np.ndarray) -> tuple[Form, np.ndarray]:
        """A form for the signals, as one for the columns; and the errors of its constants."""
        n, count = form.latents, len(self.mean)
        size = len(next(iter(form.coefficients))[1].powers)
        values = {product(size): self.mean.copy()}
        variances = {product(size): np.zeros(count)}
        for (row, term), c in form.coefficients.items():
            if row >= n:
                error = 0 if (row, term) in form.fixed else errors[form.places[row, term].start]
                values[term] = values.get(term, 0) + c * self.loadings[row - n]
                variances[term] = variances.get(term, 0) + (error * self.loadings[row - n]) ** 2
        field = {entry: c for entry, c in form.coefficients.items() if entry[0] < n}
        readout = {(n + j, t): float(c[j]) for j in range(count) for t, c in values.items()}
        own = [errors[i] for entry in field for i in form.places[entry]]
        for row, term in readout:
            own += [np.sqrt(variances[term][row - n])] + [0.0] * len(term.inner)
        own += [*errors[len(errors) - n :]] * form.shared
        fixed = frozenset(form.fixed & field.keys())
        return Form(n, count, field | readout, fixed, form.h0), np.array(own)

    def lifted(self, judgement: Judgement, problem: Problem) -> Judgement:
        """A verdict on the signals, in terms of the columns."""
        candidates = []
        for candidate in judgement.candidates[:8]:
            form, errors = self._lifted(candidate.form, candidate.standard_errors)
            candidates.append(replace(candidate, form=form, standard_errors=errors))
        leader, first = judgement.leader, candidates[0]
        runs = problem.runs
        if len(leader.record.samples) < sum(len(run.t) for run in runs):
            runs = [run._replace(x=self.mean + run.x @ self.loadings) for run in leader.record.runs]
        record = Record(runs, problem.hold, leader.record.parts)
        lifted = replace(leader, form=first.form, record=record, kind="hidden")
        misses = lifted.predicted - record.x
        sigma = np.tile(np.sqrt(np.nanmean(misses**2, axis=0)) + 1e-300, (len(record.samples), 1))
        return judgement._replace(
            leader=replace(
                lifted,
                noise=replace(leader.noise, sigma=sigma),
                innovations=(misses / sigma[0])[record.known],
            ),
            candidates=[
                replace(c, error=float(np.hypot(c.error, lifted.error)))
                if i
                else replace(c, error=lifted.error)
                for i, c in enumerate(candidates)
            ],
            telling=None,
        )


def _unmixing(field: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The affine map, on (h, 1), after which h' = g field g has the fewest terms that matter."""
    from scipy.optimize import minimize

    n = len(field)

    def change(flat: np.ndarray) -> np.ndarray:
        rows = flat.reshape(-1, n, n + 1)
        rows = rows / np.linalg.norm(rows[..., :n], axis=2, keepdims=True)
        return np.concatenate([rows, np.tile(np.eye(n + 1)[-1], (len(rows), 1, 1))], axis=1)

    def cost(flat: np.ndarray, eps: float) -> tuple[float, np.ndarray]:
        maps = change(flat + 1e-7 * np.eye(len(flat) + 1, len(flat), -1))
        back = np.linalg.inv(maps)
        moved = (
            back.mT[:, None] @ np.einsum("kij,jab->kiab", maps[:, :n, :n], field) @ back[:, None]
        )
        upper = moved[..., *np.triu_indices(n + 1)]
        costs = np.sum(np.log(eps**2 + upper**2) + upper**2 / 20, axis=(1, 2))
        costs -= 2 * np.linalg.slogdet(maps)[1]  # variables may not collapse into one
        return costs[0], (costs[1:] - costs[0]) / 1e-7

    results = []
    for _ in range(10 * n):
        flat = rng.standard_normal(n * (n + 1))
        for eps in (0.3, 0.1, 0.03, 0.01, 0.003):
            flat = minimize(cost, flat, (eps,), "L-BFGS-B", jac=True, options={"maxiter": 40}).x
        results.append((cost(flat, eps)[0], change(flat)[0]))
    return min(results, key=lambda result: result[0])[1]


def unmixed(problem: Problem) -> list[Fitted]:
    """Laws for mixed signals, in the variables in which a quadratic fit to them is sparsest."""
    record, (ladder, noise) = problem.record, problem.smooth
    n, size = record.x.shape[1], record.x.shape[1] + record.u.shape[1]
    pairs = [*combinations_with_replacement(range(n + 1), 2)]
    terms = [product(size, *(i for i in pair if i < n)) for pair in pairs]
    driven = [product(size, c, *i) for c in range(n, size) for i in [(), *((i,) for i in range(n))]]
    h, everywhere = ladder[0] / record.spread, np.ones(record.x.shape, bool)
    scaling = {(n + j, product(size, j)): float(record.spread[j]) for j in range(n)}
    rates = regress(
        terms + driven, np.c_[h, record.u], ladder[1] / record.spread, everywhere, 0, 1e-3
    )
    start = Fitted(Form(n, n, rates | scaling, frozenset(scaling)), h, record, noise, {}, "hidden")
    if (dense := tuning.tuned(tuning.loosest(start).refit())).lost:
        return []
    field = np.zeros((n, n + 1, n + 1))
    for row, ((a, b), term) in (
        (row, each) for row in range(n) for each in zip(pairs, terms, strict=True)
    ):
        field[row, a, b] = dense.form.coefficients[row, term]
    change = _unmixing((field + field.mT) / 2 / record.rates(dense.h).mean(), problem.rng)
    record, h = dense.record, (np.c_[dense.h, np.ones(len(dense.h))] @ change.T)[:, :n]
    z, mixing = np.c_[h, record.u], np.linalg.inv(change)[:n] * record.spread[:, None]
    f = dense.form.rates(dense.h, record.u) @ change[:n, :n].T
    entries: dict[Entry, float] = regress(terms + driven, z, f, np.ones(f.shape, bool), 0)
    readout = [*(product(size, i) for i in range(n)), product(size)]
    entries |= {(n + j, readout[i]): float(c) for (j, i), c in np.ndenumerate(mixing)}
    scales = frozenset((n + int(np.abs(mixing[:, i]).argmax()), readout[i]) for i in range(n))
    offers = Library(z, n, range(n)).driven([*Library(z, n, range(n)).monomials(2)], (1,))
    form, costs = Form(n, n, entries, scales), {term.family: cost for term, cost in offers}
    sizes = {
        (r, t): abs(c) * np.sqrt(np.mean(t(z) ** 2)) / f[:, r].std()
        for (r, t), c in entries.items()
        if r < n
    }
    start, pool = tuning.relaxed(dense), []
    for threshold in (0.1, 0.03, 0.01, 0):
        short = form.without(entry for entry, size in sizes.items() if size < threshold)
        fitted = tuning.under(start.refit(form=short, h=h, costs=costs), dense)
        pool += tuning.pruned(fitted)[:1]
        if fitted.unlikelihood < dense.unlikelihood + form.size:
            break
    return (
        sparse.explore(min(pool, key=lambda f: f.score), [[row] for row in range(n)], offers)
        if pool
        else []
    )
