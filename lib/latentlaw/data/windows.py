"""Cut a recording into windows on one time grid, split by time so that none leaks."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline

from latentlaw.data.recording import Recording
from latentlaw.data.runs import PER_PERIOD, period
from latentlaw.data.trajectories import PARTS, Trajectories

SHORTEST, LONGEST = 16, 96
"""Samples in a window."""

EDGES = (0.25, 0.375, 0.725, 0.85)
ORDER = ("train", "validation", "train", "validation", "test")
"""Validation comes from two places, since a decaying motion changes; the test is the end."""

WINDOWS = {"train": 384, "validation": 64, "test": 64}


class TooShort(ValueError):
    """A recording has no room for windows in each part of the split."""


@dataclass(frozen=True)
class Block:
    """Consecutive rows of one part of the split, resampled to the recording's typical step."""

    part: str
    rows: np.ndarray
    x: np.ndarray
    u: np.ndarray


@dataclass(frozen=True)
class Windows:
    """`data` holds overlapping windows, each of which lasts `span`."""

    data: Trajectories
    decimation: int
    blocks: list[Block]
    joined: Trajectories  # windows for training on all but the test part, across the other borders

    @property
    def span(self) -> float:
        return float(self.data.t[-1])

    def __repr__(self) -> str:
        counts = ", ".join(f"{np.sum(self.data.split == part)} {part}" for part in PARTS)
        thinned = f", one for every {self.decimation} steps," if self.decimation > 1 else ""
        return (
            f"Windows of {len(self.data.t)} samples{thinned} last {self.span:.4g} in "
            f"{self.data.time_name}: {counts}. The parts share no row."
        )


def sampled(
    recording: Recording, rows: np.ndarray, elapsed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """x and u at times of any shape after a stretch's first row.

    Where no observation is within 0.6 steps, x is blank.
    """
    t, grid = (recording.t[rows] - recording.t[rows[0]]) / recording.step, elapsed / recording.step
    x = np.full((*grid.shape, recording.x.shape[1]), np.nan)
    for j, values in enumerate(recording.unwrapped[rows].T):
        at = t[known := ~np.isnan(values)]
        if len(at) > 1:
            after = np.searchsorted(at, grid).clip(1, len(at) - 1)
            near = np.minimum(np.abs(at[after] - grid), np.abs(grid - at[after - 1])) < 0.6
            x[near, j] = CubicSpline(at, values[known])(grid[near])
    if recording.held:
        return x, recording.u[rows][np.searchsorted(t, grid + 0.25) - 1]
    return x, CubicSpline(t, recording.u[rows])(grid)


def _resample(recording: Recording, rows: np.ndarray, part: str) -> Block:
    steps = int(np.ptp(recording.t[rows]) / recording.step + 0.25)
    return Block(part, rows, *sampled(recording, rows, recording.step * np.arange(steps + 1)))


def _blocks(recording: Recording, joined: bool = False) -> list[Block]:
    """Where there are many runs, each stays whole. If `joined`, only the test is set apart."""
    stretches = recording.stretches
    ends = np.cumsum([len(rows) for rows in stretches])
    edges = np.round(np.array(EDGES) * ends[-1]).astype(int)
    if max(map(len, stretches)) <= ends[-1] / 8:
        edges = ends[np.abs(ends - edges[:, None]).argmin(axis=1)]
    bounds, rows = np.unique([0, *ends, *edges[-1 if joined else 0 :]]), np.concatenate(stretches)
    return [
        _resample(recording, rows[start:stop], ORDER[np.searchsorted(edges, start, side="right")])
        for start, stop in zip(bounds, bounds[1:], strict=False)
        if stop - start > 1
    ]


def _trajectories(
    recording: Recording, pieces: list[tuple[Block, int]], length: int, decimation: int
) -> Trajectories:
    x = np.stack([block.x[i::decimation][:length] for block, i in pieces])
    u = np.stack([block.u[i::decimation][:length] for block, i in pieces])
    if recording.held:  # each held value stands for the steps that follow it
        skipped = np.arange(length * decimation).reshape(length, decimation)
        u = np.stack([b.u.take(i + skipped, axis=0, mode="clip").mean(axis=1) for b, i in pieces])
    kept = np.mean(~np.isnan(x[:, : length // 3]), axis=1).min(axis=1) > 0.3
    split = np.array([block.part for block, _ in pieces])[kept]
    return recording.labelled(
        recording.step * decimation * np.arange(length), x[kept], u[kept], split
    )


def _spread(group: list[Block], reach: int, count: int) -> list[tuple[Block, int]]:
    """Up to `count` evenly spread places at which a window of `reach` steps can start."""
    offsets = np.cumsum([0, *(max(0, len(block.x) - reach) for block in group)])
    starts = np.unique(np.linspace(0, offsets[-1] - 1, count).astype(int))
    indices = np.searchsorted(offsets, starts, side="right") - 1
    return [(group[i], int(start - offsets[i])) for i, start in zip(indices, starts, strict=True)]


def cut(recording: Recording) -> Windows:
    """Choose the decimation and the window length, and cut every part into windows.

    The fastest motion keeps about 20 samples a period, and a window gets up to 96 samples.
    """
    blocks = _blocks(recording)
    parts = {part: [block for block in blocks if block.part == part] for part in PARTS}
    sizes = [sorted(len(block.x) for block in group) or [0] for group in parts.values()]
    room = min(s[np.searchsorted(np.cumsum(s), 0.25 * sum(s))] for s in sizes)
    if room < SHORTEST:
        raise TooShort(
            f"the recording is too short for the networks: its {len(recording)} rows leave "
            f"stretches of {room} for validation or testing, and a window needs {SHORTEST}. "
            f"That takes at least {8 * SHORTEST + 8} rows without long gaps."
        )
    longest = max(parts["train"], key=lambda block: len(block.x))
    decimation = int(
        np.clip(period(np.hstack([longest.x, longest.u])) / PER_PERIOD, 1, max(1, room // 60))
    )
    length = int(np.clip(0.85 * room / decimation, SHORTEST, LONGEST))
    reach = (length - 1) * decimation
    pieces = [piece for part in PARTS for piece in _spread(parts[part], reach, WINDOWS[part])]
    known = [block for block in _blocks(recording, joined=True) if block.part != "test"]
    data, joined = (
        _trajectories(recording, each, length, decimation)
        for each in (pieces, _spread(known, reach, 2 * WINDOWS["train"]))
    )
    return Windows(data, decimation, blocks, joined)
