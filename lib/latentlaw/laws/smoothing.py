"""Derivatives and noise before any law is known: the fit of x''' = white noise."""

from typing import NamedTuple

import numpy as np

from latentlaw.laws.fitting import MEMORIES, Linearised, Weights
from latentlaw.laws.noise import RESOLUTION, Noise
from latentlaw.laws.record import Record
from latentlaw.laws.terms import Form, product

ROUGHNESS = 10.0 ** np.arange(3, -9, -1.0)
"""Tried for the change of x'' in one step, in units of the noise and the step."""


class Smooth(NamedTuple):
    ladder: np.ndarray  # x, x' and x'' at the nodes: (3, nodes, J)
    noise: Noise


def _column(record: Record, j: int, sigma: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A column's ladder and innovations, at the roughness of greatest likelihood."""
    size = 3 + record.u.shape[1]
    chain = {(0, product(size, 1)): 1.0, (1, product(size, 2)): 1.0, (3 + j, product(size, 0)): 1.0}
    form, known = Form(3, record.x.shape[1], chain, frozenset(chain)), record.known[:, j]
    h = np.zeros((len(known), 3))
    h[:, 0] = np.interp(record.position, record.position[known], record.x[known, j])
    at, weights = Linearised(form, form.vector, h, record), np.zeros(record.x.shape)
    weights[record.samples, j] = known[record.samples] / sigma
    units, typical = record.step ** np.arange(3), np.sqrt(np.mean(sigma**2))
    stiffness = record.linked / np.sqrt(np.maximum(record.dt / record.step, 1e-2))
    prior, best = units / (30 * record.spread[j]), None
    floor = np.sum((RESOLUTION * record.spread[j] * weights) ** 2)
    free = max(known.sum() / 4, known.sum() - 3 * len(record.firsts))
    for roughness in ROUGHNESS:
        precision = units * [30, 10, 1] / (roughness * typical)
        reduced = at.reduce(Weights(weights, stiffness, precision, prior, floor))
        cost = free / 2 * np.log(np.sum(reduced.residuals**2) + floor) + reduced.spread
        if best is None or cost < best[0]:
            best = cost, reduced
        elif cost > best[0] + 50:
            break
    assert best
    return at.moved(best[1], form.vector), best[1].residuals * np.sqrt(known.sum() / free)


def smooth(record: Record) -> Smooth:
    ladder, innovations = np.empty((3, *record.x.shape)), np.zeros(record.x.shape)
    noise = Noise(np.tile(0.01 * record.spread, (len(record.samples), 1)), MEMORIES[0])
    for _ in range(2):
        for j, known in enumerate(record.known.T):
            states, innovations[known, j] = _column(record, j, noise.sigma[:, j])
            ladder[..., j] = states.T
        noise = noise.refitted(record, ladder[0], innovations)
    return Smooth(ladder, noise)
