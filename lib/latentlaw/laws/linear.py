"""Fields linear in the state, h' = (A + sum of u_c B_c) h, with a polynomial readout."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from latentlaw.data.runs import Run
from latentlaw.laws.fitting import EXACT, Fitted, quietly
from latentlaw.laws.kernels.simulation import simulate, stage_controls
from latentlaw.laws.noise import Noise
from latentlaw.laws.placement import horizons
from latentlaw.laws.record import Record
from latentlaw.laws.terms import Entry, Form, Term, product


def field_terms(n: int, controls: int, forced: bool) -> list[Term]:
    """h_j and u_c h_j; if `forced`, also 1 and u_c."""
    states = [(j,) for j in range(n)] + [()] * forced
    drivers = [()] + [(n + c,) for c in range(controls)]
    return [product(n + controls, *j, *c) for c in drivers for j in states]


def readout_terms(n: int, controls: int, degree: int) -> list[Term]:
    choices = (combinations_with_replacement(range(n), d) for d in range(degree + 1))
    return [product(n + controls, *variables) for choice in choices for variables in choice]


def matrices(form: Form, controls: int, forced: bool = False) -> np.ndarray:
    """A, B_1, ... as (1 + C, n, n); if `forced`, each with the constant term as a last column."""
    n = form.latents
    terms = field_terms(n, controls, forced)
    table = [[form.coefficients.get((j, term), 0.0) for term in terms] for j in range(n)]
    return np.array(table).reshape(n, 1 + controls, -1).swapaxes(0, 1)


def regress(
    terms: list[Term],
    z: np.ndarray,
    values: np.ndarray,
    used: np.ndarray,
    first_row: int,
    cutoff: float = 1e-8,
) -> dict[Entry, float]:
    """Least-squares coefficients of `terms` for each channel of `values`, where it is `used`."""
    design = np.stack([term(z) for term in terms], axis=-1)
    sizes = np.sqrt(np.mean(design**2, axis=0)) + 1e-300
    fitted: dict[Entry, float] = {}
    for j in range(values.shape[-1]):
        rows = used[..., j]
        solution = np.linalg.lstsq(design[rows] / sizes, values[rows, j], rcond=cutoff)[0] / sizes
        fitted |= {(first_row + j, t): c for t, c in zip(terms, solution.tolist(), strict=True)}
    return fitted


def _frequencies(runs: Sequence[Run], count: int, rng: np.random.Generator) -> np.ndarray:
    """The `count` strongest angular frequencies of the mean trajectory, by a matrix pencil.

    Random ones make up any shortfall.
    """
    x = np.stack([run.x for run in runs])
    mean = np.nansum(x, axis=0) / np.sum(~np.isnan(x), axis=0).clip(1)
    hankel = np.concatenate(sliding_window_view(mean, max(2, len(mean) // 3), axis=0))
    modes = np.linalg.svd(hankel, full_matrices=False)[2][: 2 * count + rng.integers(1, 4)].T
    poles = np.linalg.eigvals(np.linalg.lstsq(modes[:-1], modes[1:])[0]).astype(complex)
    shapes = poles ** np.arange(len(mean))[:, None]
    strength = np.linalg.norm(np.linalg.lstsq(shapes, mean)[0], axis=1)
    ranked = poles[np.argsort(-strength * np.linalg.norm(shapes, axis=0))]
    found = np.angle(ranked[ranked.imag > 0]) / np.mean(np.diff(runs[0].t))
    return np.concatenate([found, rng.uniform(0.5, 5, count)])[:count]


def _couples(entry: Entry, n: int) -> bool:
    """Whether an entry mixes different pairs of variables, or is an odd part of the readout."""
    row, term = entry
    pairs = {*np.flatnonzero(term.powers[:n]) // 2}
    return len(pairs | {row // 2}) > 1 if row < n else len(pairs) > 1 or sum(term.powers) == 1


def from_start(form: Form, record: Record) -> np.ndarray:
    """The states at a record's nodes from the form's shared one. The runs have the same times."""
    t, u = record.runs[0].t, np.stack([run.u for run in record.runs])
    controls = stage_controls(t, u, record.hold, np.diff(t).max())
    h = np.concatenate(
        simulate(form, np.tile(form.vector[-form.latents :], (len(u), 1)), t, controls)
    )
    return np.column_stack([np.interp(record.position, range(len(h)), each) for each in h.T])


def _fitted(form: Form, record: Record, iterations: int) -> Fitted:
    noise = Noise(np.full((len(record.samples), form.observed), 0.1), EXACT)
    start = Fitted(form, from_start(form, record), record, noise, {}, "linear")
    return start.refit(iterations, damping=1e-3, tolerance=0.01)


def random_start(n: int, early: Record, rates: np.ndarray, rng: np.random.Generator) -> Form:
    """Uncoupled rotations from a shared state, with the quadratic readout that suits them best."""
    controls, observed, pairs = early.u.shape[1], early.x.shape[1], n // 2
    matrix = 0.01 * rng.standard_normal((n, n * (1 + controls)))
    matrix[: 2 * pairs, : 2 * pairs] += np.kron(np.diag(rates), [[0, 1], [-1, 0]])
    terms = field_terms(n, controls, forced=False)
    field = {(j, terms[m]): float(c) for (j, m), c in np.ndenumerate(matrix)}
    form = Form(n, observed, field, h0=rng.choice([-1.0, 1.0], n))
    terms = readout_terms(n, controls, 2)
    alone = [term for term in terms if not _couples((n, term), n)]
    z = np.c_[from_start(form, early), early.u]
    readout = regress(alone, z, early.x, early.known, n, cutoff=0.03)
    everything = [(n + j, term) for j in range(observed) for term in terms]
    return replace(form, coefficients=field | readout).including(everything)


@quietly
def best_of_starts(
    n: int, record: Record, rng: np.random.Generator, starts: int, enough: float
) -> Fitted:
    """The best shared-state fit from random starts, stopping at an error of `enough`.

    `record` is in scaled units, where the sampling interval is 0.1. Starts are fitted on ever
    longer parts of a dozen runs, and compared on all. A square doubles a frequency, so most turn
    at half the data's frequencies. Every other one keeps its pairs uncoupled at first, since
    coupled ones can mimic a frequency by their beats.
    """
    runs, found = record.runs, list[Fitted]()
    heads = [
        Record([run.take(np.s_[:length]) for run in runs[:12]], record.hold)
        for length in horizons(len(runs[0].t))
    ]
    for start in range(starts):
        rates = (
            _frequencies(runs, n // 2, rng) / 2 if start % 5 < 4 else rng.uniform(0.2, 3, n // 2)
        )
        form = random_start(n, heads[0], rates, rng)
        waiting = [entry for entry in form.coefficients if start % 2 and _couples(entry, n)]
        form = form.without(waiting)
        for head in heads:
            form = _fitted(form, head, 12).form
        found.append(_fitted(_fitted(form.including(waiting), heads[-1], 20).form, record, 0))
        if found[-1].error < enough:
            break
    return _fitted(min(found, key=lambda fitted: fitted.error).form, record, 20)
