"""The linearised fit of states and constants at once, with the states eliminated.

Each interval contributes Hermite-Simpson defects, and each observation a misfit. Givens rotations
fold these rows, in time order, into a block-bidiagonal triangle: a square-root information filter.
What is left of an observation's row is its innovation, as a linear function of the constants.
Nothing is integrated, so chaos and blow-ups do no harm, and the work grows with the nodes.
"""

from typing import NamedTuple

import numpy as np

from latentlaw.support.compiling import compiled


class Columns(NamedTuple):
    """Derivatives by constants: column l is that of row `rows[l]` by the constant `targets[l]`."""

    values: np.ndarray  # at the nodes; for the field, then at the midpoints
    rows: np.ndarray
    targets: np.ndarray


@compiled(error_model="numpy", nogil=True, fastmath={"contract"}, _nrt=False)
def _absorb(triangle: np.ndarray, row: np.ndarray, pivots: int) -> float:
    """Rotate `row` into the triangle's first rows; return the product of the cosines."""
    kept = 1.0
    for k in range(pivots):
        if row[k] != 0:
            inverse = 1 / np.sqrt(triangle[k, k] ** 2 + row[k] ** 2)
            cosine, sine = triangle[k, k] * inverse, row[k] * inverse
            kept *= cosine
            for p in range(len(row)):
                above = triangle[k, p]
                triangle[k, p] = cosine * above + sine * row[p]
                row[p] = cosine * row[p] - sine * above
            row[k] = 0.0
    return kept


@compiled(error_model="numpy", nogil=True, fastmath={"contract"}, _nrt=False)
def eliminate(
    dt: np.ndarray, stiffness: np.ndarray, defects: np.ndarray, jacobians: np.ndarray,
    middles: np.ndarray, field: Columns, weights: np.ndarray, misfits: np.ndarray,
    gradients: np.ndarray, readout: Columns, precision: np.ndarray, prior: np.ndarray,
    offsets: np.ndarray, innovations: np.ndarray, factors: np.ndarray, triangle: np.ndarray,
    row: np.ndarray,
) -> float:  # fmt: skip
    """Fill `innovations` (observations, constants + 1), whose last column is the residual.

    Defect j of interval i has the weight stiffness[i] * precision[j], and 0 separates two runs.
    A run's first state has the weights `prior`. With `offsets`, each run's distance from it, that
    state is shared, and is the last n constants. `factors` keeps the triangle, if it has room.
    Returns the sum of log(an innovation's width / the noise's).
    """
    nodes, n, width = len(weights), len(precision), len(row)
    spread, seen, run = 0.0, 0, -1
    for i in range(nodes):
        if i == 0 or stiffness[i - 1] == 0:
            run += 1
            for k in range(2 * n):
                for p in range(width):
                    triangle[k, p] = 0.0
            for k in range(n):
                triangle[k, k] = prior[k]
                if len(offsets):
                    triangle[k, width - 1 - n + k] = -prior[k]
                    triangle[k, width - 1] = prior[k] * offsets[run, k]
        for j in range(weights.shape[1]):
            weight = weights[i, j]
            if weight != 0:
                for p in range(width):
                    row[p] = 0.0
                for k in range(n):
                    row[k] = weight * gradients[i, j, k]
                for c in range(len(readout.rows)):
                    if readout.rows[c] == j:
                        row[2 * n + readout.targets[c]] += weight * readout.values[i, c]
                row[width - 1] = weight * misfits[i, j]
                spread -= np.log(abs(_absorb(triangle, row, n)))
                for p in range(width - 2 * n):
                    innovations[seen, p] = row[2 * n + p]
                seen += 1
        for j in range(n if i < nodes - 1 and stiffness[i] else 0):
            weight, h = stiffness[i] * precision[j], dt[i]
            for p in range(width):
                row[p] = 0.0
            for k in range(n):
                before = after = 0.0
                for m in range(n):
                    before += middles[i, j, m] * jacobians[i, m, k]
                    after += middles[i, j, m] * jacobians[i + 1, m, k]
                before = jacobians[i, j, k] + 2 * middles[i, j, k] + h / 2 * before
                after = jacobians[i + 1, j, k] + 2 * middles[i, j, k] - h / 2 * after
                row[k] = -weight * ((j == k) + h / 6 * before)
                row[n + k] = weight * ((j == k) - h / 6 * after)
            for c in range(len(field.rows)):
                left, right = field.values[i, c], field.values[i + 1, c]
                total = h / 2 * middles[i, j, field.rows[c]] * (left - right)
                if field.rows[c] == j:
                    total += left + 4 * field.values[nodes + i, c] + right
                row[2 * n + field.targets[c]] -= weight * h / 6 * total
            row[width - 1] = weight * defects[i, j]
            _absorb(triangle, row, 2 * n)
        for k in range(n):
            for p in range(width if len(factors) else 0):
                factors[i, k, p] = triangle[k, p]
            for p in range(width):
                triangle[k, p], triangle[n + k, p] = triangle[n + k, p], 0.0
            for p in range(n):
                triangle[k, p], triangle[k, n + p] = triangle[k, n + p], 0.0
    return spread


@compiled(error_model="numpy", nogil=True, _nrt=False)
def substitute(factors: np.ndarray, changes: np.ndarray) -> None:
    """Turn the right-hand sides `changes` (nodes, n) into the states' changes, last node first."""
    nodes, n = changes.shape
    for i in range(nodes - 1, -1, -1):
        for k in range(n - 1, -1, -1):
            total = changes[i, k]
            for m in range(k + 1, n):
                total -= factors[i, k, m] * changes[i, m]
            for m in range(n if i < nodes - 1 else 0):
                total -= factors[i, k, n + m] * changes[i + 1, m]
            changes[i, k] = total / factors[i, k, k]
