"""Use a law or a network beyond its training windows: along a recording, or past its end."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from latentlaw.data.recording import Recording
from latentlaw.data.trajectories import Trajectories, as_control
from latentlaw.data.windows import sampled
from latentlaw.ode import control
from latentlaw.support.checks import require_integer

Method = Callable[[Trajectories, int | None], np.ndarray]
"""The `predict` or `concepts` of a law or a fit."""


def extended(history: Trajectories, t: ArrayLike, u: ArrayLike | None) -> Trajectories:
    """`history` followed by the unobserved times `t`, under the control `u` at those times."""
    times = np.atleast_1d(np.array(t, dtype=float))
    overlap = int(np.sum(times <= history.t[-1]))
    first = len(history.t) - overlap
    if first < 0 or not np.allclose(times[:overlap], history.t[first:], rtol=1e-14, atol=1e-12):
        raise ValueError(f"t must continue the history, which ends at {history.t[-1]:.15g}")
    if u is None:
        if not control.constant(history.u):
            raise ValueError(
                f"the control ends at {history.t[-1]:.15g}; a forecast needs u at every time in t"
            )
        u = history.u[:, :1].repeat(len(times), axis=1)
    elif len(history) == 1 and np.shape(u)[:1] == times.shape and len(times) > 1:
        u = np.asarray(u)[None]
    elif len(history) == 1 and np.ndim(u) == 1 and np.size(u) > 1:
        raise ValueError(f"the control has {np.size(u)} values, but t has {len(times)} times")
    given = as_control(u, len(history), len(times))
    if given.shape[2] != history.u.shape[2]:
        raise ValueError(f"u has {given.shape[2]} controls, and the history {history.u.shape[2]}")
    ahead = [(0, 0), (0, len(times) - overlap), (0, 0)]
    return history.replace(
        t=np.r_[history.t[:first], times],
        x=np.pad(history.x, ahead),
        u=np.concatenate([history.u[:, :first], given], axis=1),
        mask=np.pad(history.mask, ahead),
    )


def latest(recording: Recording, rows: np.ndarray, span: float) -> np.ndarray:
    """Those of a run's rows that lie within `span` of its last."""
    return rows[
        min(len(rows) - 2, np.searchsorted(recording.t[rows], recording.t[rows[-1]] - span)) :
    ]


def _stitched(
    method: Method, recording: Recording, rows: np.ndarray, window: np.ndarray
) -> np.ndarray:
    """Each row's value from the nearest of some half-overlapping windows, with times `window`."""
    t = recording.t[rows] - recording.t[rows[0]]
    if t[-1] <= window[-1]:
        return method(recording.trajectory(rows), None)[0]
    openings = np.linspace(0, t[-1] - window[-1], int(2 * t[-1] / window[-1]))
    x, u = sampled(recording, rows, openings[:, None] + window)
    seen = ~np.isnan(x[:, : len(window) // 3]).all(axis=1).any(axis=1)
    data, openings = recording.labelled(window, x[seen], u[seen]), openings[seen]
    values = np.concatenate([method(data[k : k + 1024], None) for k in range(0, len(data), 1024)])
    k = np.searchsorted((openings[1:] + openings[:-1] + window[-1]) / 2, t)
    position = (t - openings[k]) / window[1]
    i = position.astype(int).clip(0, len(window) - 2)
    coefficients = control.pieces(window, np.nan_to_num(values), hold=False, degree=5)[k, i]
    powers = np.vander(position - i, coefficients.shape[-1], increasing=True)
    covered = (
        (position > -0.5) & (position < len(window) - 0.5) & np.isfinite(values).all(axis=(1, 2))[k]
    )
    return np.where(covered[:, None], np.einsum("rcp,rp->rc", coefficients, powers), np.nan)


def along(
    method: Method, recording: Recording, window: np.ndarray, context: int | None
) -> np.ndarray:
    """`method` at a recording's own rows, as (runs, longest run, ...), padded with NaN.

    With a `context`, each run is one free run from its first rows. Without, the state is
    found afresh in every window, whose times from its start are `window`.
    """
    if context is None:
        window = np.linspace(0, window[-1], len(window))
        found = [
            (rows, _stitched(method, recording, rows, window))
            for rows in recording.stretches
            if len(rows) > 1
        ]
    else:
        require_integer("context", context, 1)
        found = [(rows, method(recording.trajectory(rows), context)[0]) for rows in recording.runs]
    values = np.full((len(recording), found[0][1].shape[1]), np.nan)
    for rows, part in found:
        values[rows] = part
    result = np.full((len(recording.runs), max(map(len, recording.runs)), values.shape[1]), np.nan)
    for k, rows in enumerate(recording.runs):
        result[k, : len(rows)] = values[rows]
    return result


def wrapped(recording: Recording, x: np.ndarray) -> np.ndarray:
    """Predictions with each angle wrapped as the recording's are: about zero, or from zero."""
    for j in np.flatnonzero(recording.turns):
        turn = recording.turns[j]
        low = -turn / 2 if np.nanmin(recording.x[:, j]) < -turn / 4 else 0
        x[..., j] = low + (x[..., j] - low) % turn
    return x
