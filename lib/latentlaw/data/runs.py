"""Observations as a law is fitted to them: whole runs, each at its own times."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from latentlaw.data.trajectories import Trajectories

PER_PERIOD = 20
"""Samples that the fastest motion keeps when a run is thinned."""


class Run(NamedTuple):
    t: np.ndarray  # (I,)
    x: np.ndarray  # (I, J), with NaN for blanks
    u: np.ndarray  # (I, C)

    def take(self, rows: slice | np.ndarray) -> "Run":
        return Run(self.t[rows], self.x[rows], self.u[rows])

    def every(self, stride: int, hold: bool) -> "Run":
        """One row in `stride`, and each at which a held control changes."""
        changes = hold & np.diff(self.u, axis=0, prepend=self.u[:1]).any(axis=1)
        return self.take((np.arange(len(self.t)) % stride == 0) | changes)


def runs_of(data: Trajectories) -> list[Run]:
    return [Run(data.t, x, u) for x, u in zip(data.x, data.u, strict=True)]


def period(values: np.ndarray) -> float:
    """In rows, that of the frequency below which lies 99% of the signal in each column."""
    rows, fastest = np.arange(len(values)), 1 / len(values)
    for column in values.T:
        known = np.flatnonzero(~np.isnan(column))
        if len(known) > 3 and np.ptp(column[known]):
            filled = np.interp(rows, known, column[known])
            filled -= np.polyval(np.polyfit(rows, filled, 1), rows)
            power = np.abs(np.fft.rfft(filled * np.hanning(len(rows) + 1)[:-1])) ** 2
            signal = np.cumsum(power * (power > 20 * np.median(power[len(power) // 2 :])))
            fastest = max(fastest, np.searchsorted(signal, 0.99 * signal[-1]) / len(rows))
    return 1 / fastest


def unbroken(run: Run) -> list[Run]:
    """The pieces between gaps too long to bridge: over six steps, and over half a period."""
    whole = run.take(~np.isnan(run.u).any(axis=1))
    seen = np.flatnonzero(~np.isnan(whole.x).all(axis=1))
    if len(seen) < 3:
        return []
    steps, reach = np.diff(whole.t[seen]), max(6, period(whole.x) / 2)
    wide = np.flatnonzero(steps > 6 * np.median(steps))
    cuts = [i for i in wide if steps[i] > reach * np.median(steps[max(0, i - 7) : i + 8])]
    pieces = np.split(seen, np.array(cuts, int) + 1)
    return [whole.take(np.s_[rows[0] : rows[-1] + 1]) for rows in pieces if len(rows) > 2]


def thinned(runs: Sequence[Run], hold: bool, budget: int) -> list[Run]:
    """About `budget` rows at most: sparser ones while the motion allows, and then fewer stretches.

    The stretches are spread evenly over the runs, and along each.
    """
    total, longest = sum(len(run.t) for run in runs), max(runs, key=lambda run: len(run.t))
    if total <= budget:
        return list(runs)
    room = min(period(np.hstack([longest.x, longest.u])) / PER_PERIOD, len(longest.t) / 200)
    stride = max(1, int(min(np.ceil(total / budget), room)))
    sparse = [run.every(stride, hold) for run in runs]
    if sum(len(run.t) for run in sparse) > 1.25 * budget:
        length = budget // min(8, max(3, len(runs)))
        pieces = [run.take(np.s_[i : i + length]) for run in sparse for i in _cuts(run, length)]
        count = max(3, round(budget / np.mean([len(piece.t) for piece in pieces])))
        cuts = [len(_cuts(run, length)) for run in sparse]
        places = np.concatenate([k + np.arange(n) / n for k, n in enumerate(cuts)]) / len(cuts)
        chosen = np.abs(places - np.arange(count)[:, None] / count).argmin(axis=1)
        sparse = [pieces[i] for i in np.unique(chosen)]
    return [run for run in sparse if len(run.t) > 2]


def _cuts(run: Run, length: int) -> range:
    return range(0, max(1, len(run.t) - length + 1), length)
