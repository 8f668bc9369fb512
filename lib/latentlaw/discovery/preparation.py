"""Either kind of data, as the law search and the networks need it. The test part is set aside."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from latentlaw.data import faults
from latentlaw.data.recording import Recording
from latentlaw.data.runs import Run, thinned, unbroken
from latentlaw.data.trajectories import Trajectories
from latentlaw.data.windows import LONGEST, TooShort, cut
from latentlaw.laws.problem import JUDGED

FEWEST = 12
LONG = 640
"""From this many rows, the 15% at a recording's end fill a window, and are kept for a test."""


@dataclass(frozen=True)
class Prepared:
    runs: list[Run]  # for the law
    hold: bool
    names: tuple[str, list[str], list[str]]
    angles: dict[int, float]  # columns, each with its turn or 0
    notes: list[str]
    trajectories: Trajectories | None  # for the networks, if there are enough
    context: int | None  # for a recording's windows
    tested: bool  # whether the test windows are new to the law
    window: np.ndarray  # the times over which one state is fitted to new data
    joined: Trajectories | None  # a recording's windows, over its training and validation parts

    def digest(self) -> str:
        return hashlib.sha256(b"".join(a.tobytes() for run in self.runs for a in run)).hexdigest()


def _as_recording(data: Trajectories) -> Recording:
    t, run = np.tile(data.t, len(data)), np.repeat(range(len(data)), len(data.t))
    x, u, names = np.concatenate(data.x), np.concatenate(data.u), data.names + data.control_names
    return Recording(t, x, u, run=run, names=names, time_name=data.time_name)


def prepare(data: Trajectories | Recording, angles: Sequence[str | int], seed: int) -> Prepared:
    if not isinstance(data, Trajectories | Recording):
        raise ValueError(f"data must be a Recording or Trajectories, not {type(data).__name__}")
    names = data.time_name, list(data.names), list(data.control_names)
    angles = [angles] if isinstance(angles, str | int) else [*(angles or ())]
    for angle in angles:
        if angle not in (*data.names, *range(len(data.names))):
            raise ValueError(f"angles names {angle!r}, but the observed columns are {names[1]}")
    named = [angle if isinstance(angle, str) else data.names[angle] for angle in angles]
    trajectories, joined, context, tested, notes = None, None, None, False, []
    if isinstance(data, Trajectories):
        if not (known := np.flatnonzero(data.split != "test")).size:
            raise ValueError("every trajectory is marked 'test'; mark some 'train'")
        some = np.random.default_rng(seed).permutation(known)[: 1 + JUDGED // len(data.t)]
        recording, hold, window = _as_recording(data[some]).with_angles(named), data.hold, data.t
        kept = np.ones(len(recording), bool)
        if {"train", "validation"} <= {*data.split} and len(data.t) >= 8:
            trajectories = data
    else:
        recording, hold, kept = data.with_angles(named), data.held, np.ones(len(data), bool)
        window = recording.step * np.arange(min(LONGEST, max(map(len, data.runs))))
        with suppress(TooShort):
            windows = cut(recording)
            trajectories, window, tested = windows.data, windows.data.t, len(data) >= LONG
            joined, context = windows.joined, len(window) // 3
            for block in windows.blocks:
                kept[block.rows] = not (tested and block.part == "test")
            last = windows.blocks[-1].rows
            kept[data.runs[-1]] &= ~(tested & (data.t[data.runs[-1]] >= data.t[last[0]])) | (
                last[0] not in data.runs[-1]
            )
        notes = [
            f"The last {np.sum(~kept):,} rows are kept for a test forecast."
            if tested
            else "The record is short, so it is used whole, and there is no test forecast."
        ]
    x = recording.unwrapped
    runs = [Run(recording.t[r], x[r], recording.u[r]) for r in (r[kept[r]] for r in recording.runs)]
    runs, found = faults.mended([run for run in runs if len(run.t)], data.names)
    runs = [piece for run in runs for piece in unbroken(run)]
    for j, name in enumerate(data.names):
        values = np.concatenate([[], *(run.x[:, j] for run in runs)])
        if len(values := values[~np.isnan(values)]) < FEWEST:
            raise ValueError(
                f"too little data: {len(values)} values of {name} lie in unbroken runs, "
                f"and a law needs {FEWEST}"
            )
        if not np.ptp(values):
            raise ValueError(f"{name} never varies in the training data: nothing to model")
    turns = {j: float(t) for j, t in enumerate(recording.turns) if t or data.names[j] in named}
    runs = thinned(runs, hold, JUDGED)
    notes, window = notes + found, window - window[0]
    return Prepared(runs, hold, names, turns, notes, trajectories, context, tested, window, joined)
