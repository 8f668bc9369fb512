"""Runs of observations laid end to end, on the nodes at which a law's states are fitted."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from latentlaw.data.runs import Run
from latentlaw.ode import control


class Record:
    """`t`, `x` and `u` have a row for each node; `x` is NaN where nothing was observed.

    There is a node at each sample. `parts` cuts the interval after each into that many, and a
    held control's jump gets a node on either side.
    """

    def __init__(self, runs: Sequence[Run], hold: bool, parts: np.ndarray | None = None) -> None:
        self.runs, self.hold = runs, hold
        t, x, u = (np.concatenate(each) for each in zip(*runs, strict=True))
        last = np.cumsum([len(run.t) for run in runs]) - 1
        spans = np.diff(t, append=t[-1])
        spans[last] = 0
        self.step = float(np.median(spans[spans > 0]))
        self.parts = np.ceil(spans / self.step / 2).clip(1, 16) if parts is None else parts
        self.parts = np.where(spans > 0, self.parts, 1).astype(int)
        jumps = hold & (spans > 0) & (u != np.roll(u, -1, axis=0)).any(axis=1)
        counts = self.parts + jumps
        self.samples = np.cumsum(counts) - counts  # each sample's node
        self.owner = np.repeat(np.arange(len(t)), counts)  # each node's last sample
        share = (np.arange(counts.sum()) - self.samples[self.owner]) / self.parts[self.owner]
        self.position = self.owner + share
        self.t = t[self.owner] + share * spans[self.owner]
        self.dt = np.where(share < 1, (spans / self.parts)[self.owner], 0)[:-1]
        self.linked = (spans > 0)[self.owner][:-1]
        self.firsts = np.flatnonzero(np.r_[True, ~self.linked])
        self.x = np.full((len(share), x.shape[1]), np.nan)
        self.x[self.samples] = x
        self.known = ~np.isnan(self.x)
        pieces = np.concatenate([_pieces(run, hold) for run in runs])[self.owner]
        self.u, first, middle, last = (
            np.einsum("ncp,np->nc", pieces, np.vander(s, DEGREE + 1, increasing=True))
            for s in (share + k / 4 / self.parts[self.owner] for k in range(4))
        )
        self.middle_u, self.quarter_u = middle[:-1], (first[:-1], last[:-1])

    @cached_property
    def count(self) -> int:
        return int(self.known.sum())

    @cached_property
    def spread(self) -> np.ndarray:
        return np.nanstd(self.x, axis=0) + 1e-300

    def carried(self, states: np.ndarray, other: "Record") -> np.ndarray:
        """States on another grid for the same runs, interpolated to this one."""
        return np.column_stack([np.interp(self.position, other.position, h) for h in states.T])

    def rates(self, states: np.ndarray) -> np.ndarray:
        """The RMS of each state's rate of change."""
        moving = self.dt > 0
        return np.sqrt(np.mean((np.diff(states, axis=0)[moving] / self.dt[moving, None]) ** 2, 0))


DEGREE = 7
"""Of a smooth control's spline on an even grid. On an uneven one that would ring: it is cubic."""


def _pieces(run: Run, hold: bool) -> np.ndarray:
    steps = np.diff(run.t)
    degree = DEGREE if steps.max() < 1.5 * steps.min() else 3
    pieces = np.zeros((*run.u.shape, DEGREE + 1))
    found = control.pieces(run.t, run.u[None], hold, degree)[0]
    pieces[:-1, :, : found.shape[2]], pieces[-1, :, 0] = found, run.u[-1]
    return pieces
