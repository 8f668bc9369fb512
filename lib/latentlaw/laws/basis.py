"""Independent concepts: the basis in which a linear law has the fewest terms.

The truth is never consulted. The state is split into blocks that do not drive each other, each
block is turned until as many constants as possible vanish, and the variables are then scaled
to give the readout unit constants.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag, orth
from scipy.optimize import minimize
from scipy.sparse.csgraph import connected_components

from latentlaw.laws.linear import field_terms, matrices
from latentlaw.laws.terms import Entry, Form, product


@dataclass(frozen=True)
class Matrices:
    """A linear law acting on g = (h, 1): h' = (field[0] + sum of u_c field[c]) g, x_j = g Q_j g."""

    field: np.ndarray  # (1 + C, n + 1, n + 1), with a last row of zeros
    readout: np.ndarray  # (J, n + 1, n + 1), symmetric
    h: np.ndarray  # the states at a record's nodes
    shared: bool  # whether every run starts from the first of them

    @classmethod
    def of(cls, form: Form, h: np.ndarray, controls: int) -> "Matrices":
        n = form.latents
        field = np.pad(matrices(form, controls, forced=True), [(0, 0), (0, 1), (0, 0)])
        readout = np.zeros((form.observed, n + 1, n + 1))
        for j, a, b in np.ndindex(readout.shape):
            value = form.coefficients.get(_readout_entry(n, controls, j, a, b), 0.0)
            readout[j, a, b] = value if a == b else value / 2
        return cls(field, readout, h, form.shared)

    def form(self, kept: "Matrices | None" = None) -> Form:
        """The law as a `Form`, of the entries that are not zero in `kept`."""
        kept = kept or self
        n, controls = self.h.shape[1], len(self.field) - 1
        terms = field_terms(n, controls, forced=True)
        entries = {
            (int(j), terms[c * (n + 1) + i]): float(self.field[c, j, i])
            for c, j, i in np.argwhere(kept.field[:, :n])
        }
        for j, a, b in np.argwhere(np.triu(kept.readout)).tolist():
            value = float(self.readout[j, a, b])
            entries[_readout_entry(n, controls, j, a, b)] = value if a == b else 2 * value
        return Form(n, len(self.readout), entries, h0=self.h[0] if self.shared else None)

    def moved(self, turn: np.ndarray, origin: np.ndarray | float = 0.0) -> "Matrices":
        """The same law in the variables turn @ (h - origin)."""
        change = block_diag(turn, 1.0)
        change[:-1, -1] = -turn @ np.broadcast_to(origin, len(turn))
        back = np.linalg.inv(change)
        h = (self.h - origin) @ turn.T
        return Matrices(change @ self.field @ back, back.T @ self.readout @ back, h, self.shared)

    def above(self, threshold: float) -> "Matrices":
        field, readout = (np.abs(a) > threshold for a in (self.field, self.readout))
        return replace(self, field=field, readout=readout)


def _readout_entry(n: int, controls: int, j: int, a: int, b: int) -> Entry:
    return n + j, product(n + controls, *(i for i in (a, b) if i < n))


def _whitener(h: np.ndarray) -> np.ndarray:
    power, axes = np.linalg.eigh(h.T @ h / len(h))
    return axes.T / np.sqrt(np.maximum(power, 1e-12 * power.max()))[:, None]


def _blocks(law: Matrices) -> list[np.ndarray]:
    """For each group of the mean field's modes that no control mixes, rows that span it."""
    drift, *driven = law.field[:, :-1, :-1]
    rates, modes = np.linalg.eig(drift)
    duals = np.linalg.pinv(modes)
    scale = np.abs(rates).max()
    linked = np.abs(rates[:, None] - rates.conj()) < 0.02 * scale
    for coupling in (np.abs(duals @ matrix @ modes) for matrix in driven):
        linked |= coupling > max(0.15 * coupling.max(), 2e-3 * scale)
    count, labels = connected_components(linked, directed=False)
    spans = (duals[labels == label] for label in range(count))
    return [orth(np.vstack([span.real, span.imag]).T, 1e-9).T for span in spans]


def _sparse_turn(
    field: np.ndarray, readout: np.ndarray, rng: np.random.Generator, restarts: int
) -> np.ndarray:
    """Unit rows that minimise the sum of log(eps^2 + constant^2), as eps falls to zero."""
    n = field.shape[1] - 1

    def unit(flat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        lengths = np.linalg.norm(flat.reshape(n, n), axis=1, keepdims=True)
        return flat.reshape(n, n) / lengths, lengths

    def cost(flat: np.ndarray, eps: float) -> tuple[float, np.ndarray]:
        (turn, lengths), change = unit(flat), np.eye(n + 1)
        change[:n, :n] = turn
        back = np.linalg.pinv(change)
        a, q = change @ field @ back, back.T @ readout @ back
        da, dq = 2 * a / (eps**2 + a**2), 2 * q / (eps**2 + q**2)
        pull = (da @ a.mT - a.mT @ da).sum(axis=0) - 2 * (q @ dq).sum(axis=0)
        slope = ((pull - 0.2 * np.eye(n + 1)) @ back.T)[:n, :n]
        slope = (slope - turn * np.sum(slope * turn, axis=1, keepdims=True)) / lengths
        value = np.log(eps**2 + a**2).sum() + np.log(eps**2 + q**2).sum()
        return value - 0.2 * np.log(abs(np.linalg.det(turn)) + 1e-300), slope.ravel()

    results = []
    for _ in range(restarts):
        flat = np.linalg.qr(rng.standard_normal((n, n)))[0].ravel()
        for eps in (0.3, 0.1, 0.03, 0.01, 0.003):
            flat = minimize(cost, flat, (eps,), "L-BFGS-B", jac=True, options={"maxiter": 60}).x
        results.append((cost(flat, eps)[0], unit(flat)[0]))
    return min(results, key=lambda result: result[0])[1]


def sparsest(law: Matrices, offsets: np.ndarray, rng: np.random.Generator, split: bool) -> Matrices:
    """`law` in unit-sized variables with few constants.

    The law comes with centred controls and observations, u - offset; `offsets` lists the
    controls' and then the observations'. It leaves with uncentred ones, in which zeros mean
    something. With `split`, uncoupled blocks are kept apart.
    """
    n, controls, centre = law.h.shape[1], len(law.field) - 1, law.h.mean(axis=0)
    law = law.moved(_whitener(law.h - centre), centre)
    spans = _blocks(law) if split else [np.eye(n)]
    if sum(map(len, spans)) != n:
        spans = [np.eye(n)]
    field, readout = law.field.copy(), law.readout.copy()
    field[0] -= np.tensordot(offsets[:controls], field[1:], 1)
    readout[:, n, n] += offsets[controls:]
    stacked = np.concatenate(field[:, :n])
    origin = np.linalg.lstsq(stacked[:, :n], -stacked[:, n], rcond=1e-3)[0]
    turn = np.vstack([_whitener((law.h - origin) @ span.T) @ span for span in spans])
    law = replace(law, field=field, readout=readout).moved(turn, origin)
    turns, first = [], 0
    for span in spans:
        block = [*range(first, first := first + len(span)), n]
        own = np.s_[:, np.array(block)[:, None], block]
        turns.append(_sparse_turn(law.field[own], law.readout[own], rng, 2 + 3 * len(span)))
    return law.moved(block_diag(*turns))
