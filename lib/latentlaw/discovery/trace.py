"""The part of a fit that a plot shows. It is small, so a saved discovery keeps it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from latentlaw.data.runs import Run
from latentlaw.laws.fitting import Fitted
from latentlaw.laws.law import Law
from latentlaw.laws.placement import replicas
from latentlaw.laws.terms import Form
from latentlaw.support.checks import checked_array, require_integer

RUNS, COLUMNS, CONTROLS, HIDDEN = 3, 4, 2, 4
"""The most that are shown of each."""

COVERAGE = 0.95
FEW = 100
"""With more observations than this, the fit's own uncertainty is small beside the noise."""


def unseen(form: Form) -> list[int]:
    """The variables that are no column, such as a velocity."""
    return [i for i in range(form.dimension) if i not in form.seen]


def _timelines(t: np.ndarray, firsts: np.ndarray) -> list[np.ndarray]:
    """The rows of each run. A piece after a short gap joins its run, with -1 for the gap."""
    lines: list[np.ndarray] = []
    for rows in np.split(np.arange(len(t)), firsts[1:]):
        if lines and 0 < t[rows[0]] - t[lines[-1][-1]] < t[lines[-1][-1]] - t[lines[-1][0]]:
            lines[-1] = np.r_[lines[-1], -1, rows]
        else:
            lines.append(rows)
    return lines


def _band(fitted: Fitted) -> np.ndarray:
    """At each node, the distance from the fit within which a new measurement should fall."""
    from scipy.special import stdtrit

    variance = fitted.noise.sigma[fitted.record.owner] ** 2
    if fitted.record.count <= FEW and fitted.complete:
        variance = variance + np.var([each.predicted for each in replicas(fitted)], axis=0)
    return stdtrit(fitted.spare, (1 + COVERAGE) / 2) * np.sqrt(variance)


@dataclass(frozen=True)
class Trace:
    """Arrays with a row for each time in `t`. `x` is NaN at a blank, and all are NaN in a gap.

    `fit`, `band` and `hidden` have no columns where no equation follows the data.
    """

    runs: int  # of which those that `starts` opens are kept
    starts: list[int]
    t: np.ndarray
    x: np.ndarray
    u: np.ndarray
    fit: np.ndarray
    band: np.ndarray
    hidden: np.ndarray

    @classmethod
    def of(cls, fitted: Fitted | None, runs: Sequence[Run]) -> "Trace":
        """A fit that is not firm is left out: it follows the data, and not its equation."""
        if fitted and fitted.firm:
            record, form = fitted.record, fitted.form
            t, x, u, firsts = record.t, record.x, record.u, record.firsts
            fit, band, hidden = fitted.predicted, _band(fitted), fitted.h[:, unseen(form)]
        else:
            t, x, u = (np.concatenate(each) for each in zip(*runs, strict=True))
            firsts = np.cumsum([0, *(len(run.t) for run in runs[:-1])])
            fit = band = hidden = x[:, :0]
        lines = _timelines(t, firsts)
        kept = [lines[i] for i in np.unique(np.linspace(0, len(lines) - 1, RUNS).astype(int))]
        rows = np.concatenate(kept)
        parts = zip(
            (x, u, fit, band, hidden), (COLUMNS, CONTROLS, COLUMNS, COLUMNS, HIDDEN), strict=True
        )
        return cls(
            len(lines),
            np.cumsum([0, *map(len, kept[:-1])]).tolist(),
            np.where(rows < 0, np.nan, t[rows]),
            *(np.where(rows[:, None] < 0, np.nan, values[rows, :most]) for values, most in parts),
        )

    @classmethod
    def from_dict(cls, stored: dict[str, Any], names: Any, best: Law | None) -> "Trace":
        t, starts = checked_array("a plot's t", stored["t"], None, above=None), stored["starts"]
        for start in starts:
            require_integer("a run's start", start, 0)
        require_integer("runs", stored["runs"], len(starts))
        if not 0 < len(starts) <= RUNS or np.diff([*starts, len(t)]).min() < 2:
            raise ValueError("a plot's runs do not match its times")
        columns = min(COLUMNS, len(names[1]))
        widths = {"x": columns, "u": min(CONTROLS, len(names[2])), "fit": 0, "band": 0, "hidden": 0}
        if best and np.size(stored["fit"]):
            widths |= {"fit": columns, "band": columns, "hidden": len(unseen(best.form)[:HIDDEN])}
        arrays = (
            checked_array(f"a plot's {name}", stored[name], len(t), width, above=None)
            for name, width in widths.items()
        )
        return cls(stored["runs"], starts, t, *arrays)

    def each(self) -> list[np.ndarray]:
        """The rows of each run that is kept."""
        return np.split(np.arange(len(self.t)), self.starts[1:])
