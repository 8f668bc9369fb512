"""Integrate a `Form` in float64, together with its derivatives with respect to every constant."""

from typing import NamedTuple

import numpy as np
from numba import njit

from latentlaw.laws.terms import Entry, Form
from latentlaw.ode.tableau import STAGES, TSIT5

A = TSIT5.a
TRIG = {"": 0, "sin": 1, "cos": 2}


class _Table(NamedTuple):
    """Some entries as arrays: their distinct terms, and then one item for each entry."""

    factors: np.ndarray  # how many variables each term multiplies
    variables: np.ndarray
    powers: np.ndarray
    trig: np.ndarray
    waves: np.ndarray
    term: np.ndarray
    row: np.ndarray
    coefficient: np.ndarray
    column: np.ndarray  # in the Jacobian, or -1


def _table(form: Form, rows: range, size: int, columns: dict[Entry, int]) -> _Table:
    entries = [entry for entry in form.coefficients if entry[0] in rows]
    terms = {term: i for i, term in enumerate(dict.fromkeys(term for _, term in entries))}
    powers = np.array([term.powers for term in terms], float).reshape(-1, size)
    variables = np.argsort(powers == 0, axis=1, kind="stable")
    return _Table(
        np.count_nonzero(powers, axis=1),
        variables,
        np.take_along_axis(powers, variables, axis=1),
        np.array([TRIG[term.trig] for term in terms], np.int64),
        np.array([term.wave or (0,) * size for term in terms], float).reshape(-1, size),
        np.array([terms[term] for _, term in entries], np.int64),
        np.array([row - rows.start for row, _ in entries], np.int64),
        np.array([form.coefficients[entry] for entry in entries], float),
        np.array([columns.get(entry, -1) for entry in entries], np.int64),
    )


@njit(inline="always", error_model="numpy")
def _evaluate(
    table: _Table, z: np.ndarray, state: np.ndarray, out: np.ndarray, slopes: np.ndarray,
    values: np.ndarray,
) -> None:  # fmt: skip
    """Each row's sum at z into out[:, 0], and by the chain rule its derivatives into the rest.

    `state` (n, 1 + columns) holds h and its derivatives. `values` and `slopes` are scratch.
    """
    n, width = state.shape
    for m in range(len(table.trig)):
        value = 1.0
        for i in range(n):
            values[m, i] = 0.0
        if table.trig[m]:
            angle = 0.0
            for i in range(len(z)):
                angle += table.waves[m, i] * z[i]
            sine, cosine = np.sin(angle), np.cos(angle)
            value, slope = (sine, cosine) if table.trig[m] == 1 else (cosine, -sine)
            for i in range(n):
                values[m, i] = slope * table.waves[m, i]
        for factor in range(table.factors[m]):
            v, power = table.variables[m, factor], table.powers[m, factor]
            if power == 1:
                lower = 1.0
            else:
                lower = z[v] ** int(power - 1) if power == int(power) else z[v] ** (power - 1)
            for i in range(n):
                values[m, i] *= lower * z[v]
            if v < n:
                values[m, v] += value * power * lower
            value *= lower * z[v]
        values[m, n] = value
    for j in range(len(out)):
        for i in range(n + 1):
            slopes[j, i] = 0.0
        for p in range(out.shape[1]):
            out[j, p] = 0.0
    for e in range(len(table.term)):
        j, m = table.row[e], table.term[e]
        for i in range(n + 1):
            slopes[j, i] += table.coefficient[e] * values[m, i]
        if table.column[e] >= 0:
            out[j, 1 + table.column[e]] = values[m, n]
    for j in range(len(out)):
        for i in range(n):
            slope = slopes[j, i]
            if slope != 0:
                for p in range(width):
                    out[j, p] += slope * state[i, p]
        out[j, 0] = slopes[j, n]


# Reference counting would cost more than the arithmetic, so the caller allocates all scratch.
@njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"}, _nrt=False)  # type: ignore[call-overload]
def _integrate(
    field: _Table, readout: _Table, h0: np.ndarray, dt: np.ndarray, controls: np.ndarray,
    substeps: int, h: np.ndarray, x: np.ndarray, stages: np.ndarray, flat: np.ndarray,
    z: np.ndarray, slopes: np.ndarray, values: np.ndarray,
) -> None:  # fmt: skip
    """Tsit5 on the state and its derivatives, of which the first n are by h0.

    `stages` holds each stage's slope, then the state and a trial state; `flat` views the same.
    """
    n, drivers = h0.shape[1], controls.shape[3]
    state, trial, flat_state, flat_trial = stages[-2], stages[-1], flat[-2], flat[-1]
    for run in range(len(h0)):
        for p in range(len(flat_state)):
            flat_state[p] = 0.0
        for j in range(n):
            state[j, 0] = h0[run, j]
            if state.shape[1] > 1:
                state[j, 1 + j] = 1.0
        for sample in range(h.shape[1]):
            for step in range(max(0, sample - 1) * substeps, sample * substeps):
                for stage in range(STAGES + 1):
                    for p in range(len(flat_state)):
                        flat_trial[p] = flat_state[p]
                    for earlier in range(stage):
                        weight = A[stage, earlier] * dt[sample - 1] / substeps
                        for p in range(len(flat_state)):
                            flat_trial[p] += weight * flat[earlier, p]
                    if stage == STAGES:
                        break
                    for j in range(n):
                        z[j] = trial[j, 0]
                    for c in range(drivers):
                        z[n + c] = controls[run, step, stage, c]
                    _evaluate(field, z, trial, stages[stage], slopes, values)
                for p in range(len(flat_state)):
                    flat_state[p] = flat_trial[p]
            for j in range(n):
                z[j] = h[run, sample, j] = state[j, 0]
            _evaluate(readout, z, state, x[run, sample], slopes, values)


def simulate(
    form: Form, t: np.ndarray, controls: np.ndarray, wrt: list[Entry] | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """States (K, I, n), observations (K, I, J), and the observations' Jacobian.

    `controls` comes from `control.at_stages`. The Jacobian's columns are the initial state and
    then the entries of `wrt`, with the field's first; with None it has no columns.
    """
    n, count, size = form.latents, len(controls), form.latents + controls.shape[3]
    columns = {entry: n + i for i, entry in enumerate(wrt or [])}
    carried = 0 if wrt is None else n + sum(row < n for row, _ in wrt)
    h = np.empty((count, len(t), n))
    x = np.empty((count, len(t), form.observed, 1 + (0 if wrt is None else n + len(wrt))))
    stages = np.empty((STAGES + 2, n, 1 + carried))
    _integrate(
        _table(form, range(n), size, columns),
        _table(form, range(n, n + form.observed), size, columns),
        np.array(np.broadcast_to(form.h0, (count, n)), float, order="C"),
        np.diff(t),
        np.ascontiguousarray(controls),
        controls.shape[1] // max(1, len(t) - 1),
        h,
        x,
        stages,
        stages.reshape(len(stages), -1),
        np.zeros(size),
        np.empty((max(n, form.observed), n + 1)),
        np.empty((len(form.coefficients), n + 1)),
    )
    return h, x[..., 0], x[..., 1:]
