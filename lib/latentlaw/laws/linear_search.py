"""Candidates of the linear form, with any number of hidden variables."""

from dataclasses import replace

import numpy as np

from latentlaw.data.runs import Run
from latentlaw.data.scales import Scales
from latentlaw.laws import basis, linear, naming, tuning
from latentlaw.laws.basis import Matrices
from latentlaw.laws.fitting import Fitted
from latentlaw.laws.problem import Problem
from latentlaw.laws.record import Record
from latentlaw.laws.terms import Entry, Form, product

LARGEST = 6


def one_start(problem: Problem) -> bool:
    """Whether many runs, on one grid, begin with observations that differ by noise alone."""
    record, first = problem.record, problem.record.runs[0].t
    if len(record.runs) < 4 or not all(
        len(run.t) == len(first) and np.allclose(run.t - run.t[0], first - first[0])
        for run in record.runs
    ):
        return False
    a, b = (record.x[record.samples[i :: len(first)]] for i in (0, 1))
    a, b = (np.nan_to_num(x - np.nanmean(x, axis=0)) / record.spread for x in (a, b))
    return bool(
        np.all(np.mean(a * b, axis=0) < 0.7 * np.mean(a * a + b * b, axis=0) / 2 + 1e-6)
        or np.abs(a).max() < 1e-3
    )


def _scaled(record: Record, scales: Scales) -> Record:
    runs = [
        Run(t / scales.time, (x - scales.x_mean) / scales.x_std, (u - scales.u_mean) / scales.u_std)
        for t, x, u in record.runs
    ]
    return Record(runs, record.hold, record.parts)


def _delayed(problem: Problem, n: int) -> tuple[np.ndarray, np.ndarray]:
    """The leading components of each smoothed observation and those that follow it; and the nodes
    that have all those within their run."""
    record, x = problem.record, problem.smooth.ladder[0]
    x, ends = (x - x.mean(axis=0)) / record.spread, np.r_[record.firsts[1:], len(x)] - 1
    last = np.repeat(ends, np.diff(np.r_[-1, ends]))
    delays = int(max(n + 1, min(32, np.median(ends - record.firsts) // 3)))
    ahead = np.arange(len(x))[:, None] + np.arange(delays)
    whole, windows = ahead[:, -1] < last, x[np.minimum(ahead, last[:, None])].reshape(len(x), -1)
    axes = np.linalg.eigh(windows[whole].T @ windows[whole])[1][:, ::-1][:, :n]
    return windows @ axes / ((windows[whole] @ axes).std(axis=0) + 1e-9), whole


def _regressed(h: np.ndarray, whole: np.ndarray, record: Record, centred: bool) -> Form:
    """The dense linear law that best follows the coordinates `h`."""
    n, controls = h.shape[1], record.u.shape[1]
    z = np.c_[h, record.u - centred * record.u.mean(axis=0)]
    f, terms = np.diff(h, axis=0) / record.dt[:, None], linear.field_terms(n, controls, True)
    field = linear.regress(
        terms, (z[1:] + z[:-1]) / 2, f, whole[:-1, None] & np.isfinite(f), 0, 1e-4
    )
    terms, used = linear.readout_terms(n, controls, 1), record.known & whole[:, None]
    return Form(n, record.x.shape[1], field | linear.regress(terms, z, record.x, used, n))


def modes(problem: Problem, n: int) -> list[Fitted]:
    """Oscillators and decays from any initial states. Each is its share of the observation in
    which it is strongest, so that no constant is left to a choice of coordinates."""
    record, (h, whole) = problem.record, _delayed(problem, n)
    controls, size = record.u.shape[1], n + record.u.shape[1]
    if whole.sum() < 2 * n * (1 + controls) + 2:
        return []
    dense = Matrices.of(_regressed(h, whole, record, True), h, controls)
    rates, shapes = np.linalg.eig(dense.field[0, :n, :n])
    shares, duals = 2 * dense.readout[:, n, :n] @ shapes, np.linalg.pinv(shapes)
    turn, entries, fixed = list[np.ndarray](), dict[Entry, float](), dict[Entry, float]()
    for m in (m for m in np.argsort(np.abs(rates)) if rates[m].imag >= 0):
        i, rate, j = len(turn), rates[m], int(np.argmax(np.abs(shares[:, m]) / record.spread))
        fixed[n + j, product(size, i)] = 1.0
        if rate.imag:
            turn += [(2 * shares[j, m] * duals[m] * rate**k).real for k in (0, 1)]
            fixed |= {(i, product(size, i + 1)): 1.0, (n + j, product(size, i + 1)): 0.0}
            entries[i + 1, product(size, i)] = -(abs(rate) ** 2)
            entries[i + 1, product(size, i + 1)] = 2 * rate.real
        else:
            turn.append((shares[j, m] * duals[m]).real)
            entries[i, product(size, i)] = rate.real
    h = h @ np.array(turn).T
    for (row, term), c in _regressed(h, whole, record, False).coefficients.items():
        if row >= n or any(term.powers[n:]):
            entries[row, term] = c if row >= n else 0.0
    form = Form(n, record.x.shape[1], entries | fixed, frozenset(fixed))
    form = form.without(entry for entry, c in fixed.items() if not c)
    start = tuning.loosest(Fitted(form, h, record, problem.smooth.noise, {}, "linear"))
    if (fitted := tuning.tuned(start.refit(damping=1e-4, tolerance=1e-3))).lost:
        return []
    pool = [
        f
        for f in tuning.pruned(tuning.firm(fitted))
        if len(record.runs) > 1 or all(map(f.form.row, range(n)))
    ]
    return pool if not pool or pool[0].complete else [tuning.lenient(pool[0])]


def _in_data_units(law: Matrices, scales: Scales) -> Matrices:
    field = law.field / scales.time / np.r_[1, scales.u_std][:, None, None]
    return replace(law, field=field, readout=law.readout * scales.x_std[:, None, None])


def _sparse(dense: Fitted, problem: Problem, scales: Scales, tries: int) -> list[Fitted]:
    """Short versions of a dense law in scaled units, with blocks kept apart or not."""
    controls, found = len(scales.u_std), list[Fitted]()
    offsets = np.r_[scales.u_mean / scales.u_std, scales.x_mean / scales.x_std]
    record = Record(problem.record.runs, problem.hold, dense.record.parts)
    noise = replace(dense.noise, sigma=dense.noise.sigma * scales.x_std)
    reached = dense.unlikelihood + np.sum(record.known * np.log(scales.x_std))
    for split in (True, False)[:tries]:
        law = basis.sparsest(
            Matrices.of(dense.form, dense.h, controls), offsets, problem.rng, split
        )
        real, sizes = _in_data_units(law, scales), set()
        for threshold in (0.1, 0.03, 0.01, 1e-3, 1e-4):
            kept = law.above(threshold * np.abs(law.field[1:]).max(initial=0).clip(0.1, 1))
            short = replace(
                real, field=real.field * kept.field, readout=real.readout * kept.readout
            )
            if (size := short.form().size) in sizes:
                continue
            sizes.add(size)
            form, h = naming.normalised(short)
            fitted = Fitted(form, h, record, noise, {}, "linear").refit(damping=1e-6)
            found += tuning.pruned(fitted)
            if (fitted.unlikelihood - reached) / noise.inflation < dense.form.size:
                break
    found = sorted(found, key=lambda fitted: fitted.score)
    for i, fitted in enumerate(found[:8]):
        form, h = naming.normalised(Matrices.of(fitted.form, fitted.h, controls))
        found[i] = fitted.refit(form=form, h=h)
    found = sorted((f for f in found[:8] if f.score < np.inf), key=lambda fitted: fitted.score)
    again = tuning.pruned(found[0]) if found else []  # new variables can leave a term idle
    return sorted(again + found[1:], key=lambda fitted: fitted.score)


def from_one_start(problem: Problem, n: int) -> list[Fitted]:
    """Laws of `n` variables with a quadratic readout, where every run starts from one state."""
    scales = Scales.over(problem.record.x, problem.record.u, problem.record.step)
    record, noise = _scaled(problem.record, scales), problem.smooth.noise.share(problem.record)
    starts = 16 if n % 2 == 0 else 3
    dense = linear.best_of_starts(n, record, problem.rng, starts, max(2e-3, 1.05 * noise))
    if dense.error > 2 * noise + 0.1 or (dense := tuning.tuned(dense)).lost:
        return []
    dense = tuning.firm(dense)
    return [] if dense.lost else _sparse(dense, problem, scales, 1 + (n > 2))


def resonant(fitted: Fitted) -> bool:
    """Whether one mode's rate is a sum of two others', as for harmonics of a nonlinear motion."""
    form, u = fitted.form, fitted.record.u
    drift, *driven = linear.matrices(form, u.shape[1])
    rates = np.linalg.eigvals(
        drift + sum(c * b for c, b in zip(u.mean(axis=0), driven, strict=True))
    )
    rates = rates[np.abs(rates) > 0.02 * np.abs(rates).max()]
    sums = [a + b for a in rates for b in rates] + [3 * a for a in rates]
    close = np.abs(np.subtract.outer(sums, rates)) < 0.02 * np.abs(rates)
    return bool(close.any() and not form.shared)
