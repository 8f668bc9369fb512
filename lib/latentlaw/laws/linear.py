"""Fields linear in the state, h' = (A + sum of u_c B_c) h, with a polynomial readout."""

from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from latentlaw.laws.fitting import Target, grow, quietly, refine
from latentlaw.laws.simulation import simulate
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
    fitted: dict[Entry, float] = {}
    for j in range(values.shape[-1]):
        rows = used[..., j]
        solution = np.linalg.lstsq(design[rows], values[rows, j], rcond=cutoff)[0]
        fitted |= {(first_row + j, t): c for t, c in zip(terms, solution.tolist(), strict=True)}
    return fitted


def _frequencies(target: Target, count: int, rng: np.random.Generator) -> np.ndarray:
    """The `count` strongest angular frequencies of the mean trajectory, by a matrix pencil.

    Random ones make up any shortfall.
    """
    weights = target.weights.sum(axis=0)
    mean = (target.x * target.weights).sum(axis=0) / np.where(weights > 0, weights, 1)
    hankel = np.concatenate(sliding_window_view(mean, max(2, len(mean) // 3), axis=0))
    modes = np.linalg.svd(hankel, full_matrices=False)[2][: 2 * count + rng.integers(1, 4)].T
    poles = np.linalg.eigvals(np.linalg.lstsq(modes[:-1], modes[1:])[0]).astype(complex)
    shapes = poles ** np.arange(len(mean))[:, None]
    strength = np.linalg.norm(np.linalg.lstsq(shapes, mean)[0], axis=1)
    ranked = poles[np.argsort(-strength * np.linalg.norm(shapes, axis=0))]
    found = np.angle(ranked[ranked.imag > 0]) / np.mean(np.diff(target.t))
    return np.concatenate([found, rng.uniform(0.5, 5, count)])[:count]


def _couples(entry: Entry, n: int) -> bool:
    """Whether an entry mixes different pairs of variables, or is an odd part of the readout."""
    row, term = entry
    pairs = {*np.flatnonzero(term.powers[:n]) // 2}
    return len(pairs | {row // 2}) > 1 if row < n else len(pairs) > 1 or sum(term.powers) == 1


def random_start(n: int, target: Target, rng: np.random.Generator, spectral: bool) -> Form:
    """Uncoupled rotations from a shared state, with the quadratic readout that suits them best.

    A square doubles a frequency, so a `spectral` start turns at half the data's frequencies.
    `target` is in scaled units, where the sampling interval is 0.1.
    """
    controls, observed, pairs = target.u.shape[2], target.x.shape[2], n // 2
    rates = _frequencies(target, pairs, rng) / 2 if spectral else rng.uniform(0.2, 3, pairs)
    matrix = 0.01 * rng.standard_normal((n, n * (1 + controls)))
    matrix[: 2 * pairs, : 2 * pairs] += np.kron(np.diag(rates), [[0, 1], [-1, 0]])
    terms = field_terms(n, controls, forced=False)
    field = {(j, terms[m]): float(c) for (j, m), c in np.ndenumerate(matrix)}
    form = Form(n, observed, field, rng.choice([-1.0, 1.0], n))
    early = target.take(length=max(20, len(target.t) // 3))
    z = np.concatenate([simulate(form, early.t, early.controls)[0], early.u], axis=-1)
    terms = readout_terms(n, controls, 2)
    alone = [term for term in terms if not _couples((n, term), n)]
    readout = regress(alone, z, early.x, early.weights > 0, n, cutoff=0.03)
    everything = [(n + j, term) for j in range(observed) for term in terms]
    return replace(form, coefficients=field | readout).including(everything)


@quietly
def best_of_starts(
    n: int, target: Target, rng: np.random.Generator, starts: int, enough: float
) -> Form:
    """The best shared-state fit from random starts, stopping at an error of `enough`.

    Starts are fitted on a dozen trajectories and compared on all of `target`. Every other one
    keeps its pairs uncoupled at first, since coupled ones can mimic a frequency by their beats.
    """
    few = target.take(12)
    found: list[tuple[float, Form]] = []
    for start in range(starts):
        first = random_start(n, target, rng, spectral=start % 5 < 4)
        waiting = [entry for entry in first.coefficients if start % 2 and _couples(entry, n)]
        form = grow(first.without(waiting), few).including(waiting)
        form = refine(form, few, 20, tolerance=1e-2)
        found.append((target.error(form), form))
        if found[-1][0] < enough:
            break
    return refine(min(found, key=lambda pair: pair[0])[1], target, 20, tolerance=1e-2)
