"""Conventions that make a law's variables unique: their scale, their sign and their order."""

from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import connected_components

from latentlaw.laws.basis import Matrices
from latentlaw.laws.terms import Entry, Form, product, velocities


def _ordered(law: Matrices) -> Matrices:
    """Slow blocks first; in a block, the strongest coupling first, and velocity after position."""
    n, form = law.h.shape[1], law.form()
    drift, position = law.field[0, :n, :n], {j: i for i, j in velocities(form).items()}
    blocks = connected_components(np.abs(law.field[:, :n, :n]).sum(axis=0) > 0, directed=False)[1]

    def rank(i: int) -> tuple[float, ...]:
        own, lead = drift * (blocks == blocks[i]), position.get(i, i)
        return -np.trace(own @ own), blocks[i], -abs(drift[lead].sum()), lead, i != lead

    return law.moved(np.eye(n)[sorted(range(n), key=rank)])


def normalised(law: Matrices) -> tuple[Form, np.ndarray]:
    """A linear law with unit constants in its readout, and true velocities; and its states.

    Each constant that a scale sets to one becomes fixed, which leaves the others identifiable.
    """
    form, controls = (law := _ordered(law)).form(), len(law.field) - 1
    n, pairs = form.latents, velocities(form)
    scale, pinned = np.full(n, np.nan), list[Entry]()
    signs = np.where(law.h[0] < 0, -1.0, 1.0)
    for (row, term), c in sorted(form.coefficients.items(), key=lambda item: -abs(item[1])):
        used = np.flatnonzero(term.powers).tolist()
        alone = row >= n and len(used) == 1 and used[0] not in pairs.values()
        if alone and np.isnan(scale[i := used[0]]):
            scale[i] = c if term.powers[i] == 1 else signs[i] * np.sqrt(abs(c))
            pinned.append((row, term))
    links = [(0, i, j) for i, j in pairs.items()] + np.argwhere(law.field[:, :n, :n]).tolist()
    for driver, i, j in links * n:
        if np.isnan(scale[j]) and not np.isnan(scale[i]):
            scale[j] = scale[i] * law.field[driver, i, j]
            pinned.append((i, product(n + controls, j, *[n + driver - 1] * (driver > 0))))
    result = (law := law.moved(np.diag(np.nan_to_num(scale, nan=1.0)))).form()
    units = {entry: float(np.sign(result.coefficients[entry])) for entry in pinned}
    coefficients = {**result.coefficients, **units}
    return replace(result, coefficients=coefficients, fixed=frozenset(units)), law.h
