"""What instruments do to a signal: wrapped angles, spikes, clipping, jumps and quiet ends."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from latentlaw.data.runs import Run

OUTLYING = 8.0
"""A departure is a fault if it is this many times what the neighbours' roughness allows."""


def turn_of(runs: Sequence[np.ndarray], known: bool = False) -> float:
    """2 pi or 360, if a column jumps by that and the motion runs on smoothly across; or else 0."""
    runs = [values[~np.isnan(values)] for values in runs]
    span, steps = np.ptp(np.concatenate(runs)), np.concatenate([np.diff(values) for values in runs])
    for turn in (2 * np.pi, 360.0):
        wraps = np.flatnonzero(np.abs(steps) > turn / 2)
        if not len(wraps) or not turn / 2 < span < 1.05 * turn:
            continue
        smooth = np.pad(steps - turn * np.round(steps / turn), 1, "reflect")
        before, across, after = (smooth[wraps + i] for i in range(3))
        allowed = np.abs(after - before) + 3 * np.median(np.abs(np.diff(smooth))) + 0.005 * turn
        continues = np.median(np.abs(across - (before + after) / 2) - allowed) < 0
        if known or (continues and np.quantile(np.abs(smooth), 0.9) < turn / 4):
            return turn
    return 0.0


def white_noise(values: np.ndarray) -> float:
    """The white noise that fourth differences show, or the step of a rounding if that is larger."""
    levels = np.diff(np.unique(values))
    rounding = levels.min() / 3 if len(levels) else 0.0
    return max(float(np.median(np.abs(np.diff(values, 4)))) / 5.64, rounding)


def _around(values: np.ndarray, reach: int) -> np.ndarray:
    """The median of each value's neighbourhood."""
    from scipy.ndimage import median_filter

    return median_filter(values, 2 * reach + 1, mode="mirror")


def _spikes(values: np.ndarray) -> np.ndarray:
    """Up to three samples in a row that lie far from a cubic through their neighbours."""
    found = np.zeros(len(values), bool)
    for width in (1, 2, 3):
        inside = (np.arange(width + 8) >= 4) & (np.arange(width + 8) < 4 + width)
        powers = np.vander(np.linspace(-1, 1, width + 8), 4)
        leaves = np.eye(width + 8) - powers @ np.linalg.pinv(powers * ~inside[:, None]) * ~inside
        misses = np.abs(sliding_window_view(values, width + 8) @ leaves.T)
        rough = np.sqrt(np.sum(misses[:, ~inside] ** 2, axis=1) / 4)
        allowed = np.maximum(np.maximum(rough, _around(rough, 12)), white_noise(values))
        far = misses[:, inside].min(axis=1) > np.maximum(OUTLYING * allowed, 0.01 * values.std())
        for offset in range(4, 4 + width):
            found[np.flatnonzero(far) + offset] = True
    return found


def _clipped(values: np.ndarray) -> np.ndarray:
    """The samples at the largest value, if the signal meets it in a corner and not in a curve."""
    noise, top = white_noise(values), values.max()
    exact = np.sum(values == top) > 4
    band = 3 * (np.diff(np.unique(values)).min() / 3 if exact else 2 * noise)
    level = values == top if exact else values > top - band
    edges = np.flatnonzero(np.diff(np.r_[0, level, 0])).reshape(-1, 2)
    first, stop = edges[
        (edges[:, 0] > 1) & (edges[:, 1] < len(values) - 1) & (np.ptp(edges, axis=1) > 3)
    ].T
    falls = top - np.maximum(values[first - 2], values[stop + 1])
    curve = band * (1 + 5 / (stop - first)) ** 2  # how far a parabola within the band falls by then
    if not (len(first) and np.max(falls / curve) > 2):
        return level & False
    return level if exact else values > np.median(values[level]) - 4 * noise


def _saturated(values: np.ndarray) -> np.ndarray:
    """Clipped at either end; but a signal that is mostly at its ends is a switch."""
    found = _clipped(values) | _clipped(-values)
    return found & (found.mean() < 0.6)


def _held(x: np.ndarray) -> int:
    """The rows at the start in which nothing moves, if the motion then sets in abruptly."""
    x = x[:, ~np.isnan(x[:10]).any(axis=0)]
    if not x.size:
        return 0
    spans = np.nanmax(x, axis=0) - np.nanmin(x, axis=0)
    noise = np.diff(x[:10], axis=0).std(axis=0) / np.sqrt(2) + 1e-9 * spans
    away = np.nan_to_num(np.abs(x - np.median(x[:10], axis=0)))
    stirs = int(np.argmax((away > 6 * noise).any(axis=1)))
    moves = int(np.argmax((away > np.maximum(0.1 * spans, 12 * noise)).any(axis=1)))
    if not 10 <= stirs <= moves < 1.15 * stirs:
        return 0
    lead = x[: stirs * 4 // 5]
    return stirs * int(
        np.all(np.nanstd(lead, axis=0) <= np.nanstd(np.diff(lead, axis=0), axis=0)) and stirs > 15
    )


def _jumps(t: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The rows that follow a step far larger than the motion on either side could make."""
    slopes = np.pad(np.abs(np.diff(values) / np.diff(t)), 2, "reflect")
    nearby = np.max([slopes[:-4], slopes[1:-3], slopes[3:-1], slopes[4:]], axis=0) * np.diff(t)
    least = max(2 * OUTLYING * white_noise(values), 0.1 * np.ptp(values))
    return np.flatnonzero(np.abs(np.diff(values)) > np.maximum(OUTLYING * nearby, least)) + 1


def _pieces(run: Run, names: Sequence[str], counts: Counter[tuple[str, str]]) -> list[Run]:
    """`counts` gains each fault, under the words before and after its number."""
    run, cuts = run._replace(x=run.x.copy()), set[int]()
    driven = np.r_[False, (np.diff(run.u, axis=0) != 0).any(axis=1)]
    for name, column in zip(names, run.x.T, strict=True):
        for fault, find in (("spikes", _spikes), ("clipped samples", _saturated)):
            if len(known := np.flatnonzero(~np.isnan(column))) > 20 and np.ptp(column[known]):
                column[bad := known[find(column[known])]] = np.nan
                counts["Masked", f"{fault} of {name}"] += len(bad)
        if len(known := np.flatnonzero(~np.isnan(column))) > 20:
            jumps = known[_jumps(run.t[known], column[known])]
            cuts |= {row for row in jumps if not driven[row - 1 : row + 1].any()}
    first, stop = _held(run.x), len(run.t) - _held(run.x[::-1])
    first *= not driven[: first + 2].any()
    stop = stop if stop > first + 30 and not driven[stop - 2 :].any() else len(run.t)
    bounds = [first, *sorted(cut for cut in cuts if first + 2 < cut < stop - 2), stop]
    counts["Left out", "rows before the motion begins"] += first
    counts["Left out", "rows after the motion ends"] += len(run.t) - stop
    counts["Began a new run at each of", "sudden jumps"] += len(bounds) - 2
    return [run.take(np.s_[a:b]) for a, b in pairwise(bounds)]


def mended(runs: Sequence[Run], names: Sequence[str]) -> tuple[list[Run], list[str]]:
    """Runs with their faults masked or cut out, and a sentence on each kind that was found."""
    counts = Counter[tuple[str, str]]()
    pieces = [_pieces(run, names, counts) if len(run.t) >= 30 else [run] for run in runs]
    notes = [f"{verb} {count:,} {what}." for (verb, what), count in counts.items() if count]
    return [*chain(*pieces)], notes
