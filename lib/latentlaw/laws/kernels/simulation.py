"""Integrate a `Form` by fixed Tsit5 steps, in float64."""

import numpy as np

from latentlaw.laws.kernels.expressions import CHUNK, Tape, forward
from latentlaw.laws.terms import Form
from latentlaw.ode import control
from latentlaw.ode.tableau import STAGES, TSIT5
from latentlaw.support.compiling import compiled

A = TSIT5.a


@compiled(error_model="numpy", nogil=True, _nrt=False)
def _integrate(
    tape: Tape, dt: np.ndarray, controls: np.ndarray, h: np.ndarray, state: np.ndarray,
    z: np.ndarray, slopes: np.ndarray, scratch: np.ndarray,
) -> None:  # fmt: skip
    """Fill `h` from its first sample. Consecutive runs may share a row of `controls`."""
    n, substeps, sharing = h.shape[2], controls.shape[1] // len(dt), len(h) // len(controls)
    for first in range(0, len(h), CHUNK):
        count = min(CHUNK, len(h) - first)
        for p in range(count):
            for j in range(n):
                state[p, j] = h[first + p, 0, j]
        for step in range(controls.shape[1]):
            span = dt[step // substeps] / substeps
            for stage in range(STAGES + 1):
                for p in range(count):
                    for j in range(n):
                        change = 0.0
                        for earlier in range(stage):
                            change += A[stage, earlier] * slopes[earlier, j, p]
                        z[p, j] = state[p, j] + span * change
                    for c in range(controls.shape[3] if stage < STAGES else 0):
                        z[p, n + c] = controls[(first + p) // sharing, step, stage, c]
                for j in range(n if stage < STAGES else 0):
                    result = forward(tape, j, z, np.int64(0), count, scratch)
                    for p in range(count):
                        slopes[stage, j, p] = scratch[result, p]
            for p in range(count):
                for j in range(n):
                    state[p, j] = h[first + p, step // substeps + 1, j] = z[p, j]


def simulate(form: Form, h0: np.ndarray, t: np.ndarray, controls: np.ndarray) -> np.ndarray:
    """The states (K, I, n) from `h0` (K, n), under `controls` from `control.at_stages`."""
    n, tape = form.latents, form.dynamics.at(form.vector)
    h = np.empty((len(h0), len(t), n))
    h[:, 0] = h0
    if len(t) > 1:
        work = np.empty((CHUNK, n)), np.empty((CHUNK, n + controls.shape[3]))
        slopes, controls = np.empty((STAGES, n, CHUNK)), np.ascontiguousarray(controls)
        _integrate(tape, np.diff(t), controls, h, *work, slopes, tape.scratch())
    return h


def stage_controls(t: np.ndarray, u: np.ndarray, hold: bool, step: float) -> np.ndarray:
    """Controls (K, I, C) wherever steps no longer than `step` evaluate a law."""
    if len(t) < 2:
        return np.zeros((len(u), 0, STAGES, u.shape[2]))
    substeps = int(np.ceil(np.diff(t).max() / step - 1e-9))
    return control.at_stages(control.pieces(t, u, hold, 7), max(1, substeps))
