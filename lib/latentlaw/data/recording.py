"""Measurements as they were taken: runs of any length, with jitter, blanks and gaps."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from latentlaw.data.faults import turn_of
from latentlaw.data.trajectories import Trajectories, variable_names

LONG_GAP = 5.5
"""A gap of more steps than this splits a run. Shorter ones are masked."""


class Recording:
    """Observations `x` (N,) or (N, J) at times `t` (N,). NaN marks a blank.

    Args:
        u: Driving inputs, (N,) or (N, C).
        run: A label for each row; rows with the same label form one run.
        names: The observed variables' names, followed by the controls' if wanted.
        rows: What to call each row in a message; by default its number, from 1.
        notes: What the reader of the file had to interpret, for the summary.
    """

    def __init__(
        self,
        t: ArrayLike,
        x: ArrayLike,
        u: ArrayLike | None = None,
        *,
        run: ArrayLike | None = None,
        names: Sequence[str] | None = None,
        time_name: str = "t",
        rows: np.ndarray | None = None,
        notes: Sequence[str] = (),
    ) -> None:
        self.t = np.array(t, dtype=float)
        count = self.t.size
        self.x = np.array(x, dtype=float)
        self.u = np.zeros((count, 0)) if u is None else np.array(u, dtype=float)
        self.run = np.zeros(count, int) if run is None else np.asarray(run)
        self.x, self.u = (a[:, None] if a.ndim == 1 else a for a in (self.x, self.u))
        shapes = self.t.shape, self.x.shape[:-1], self.u.shape[:-1], self.run.shape
        if set(shapes) != {(count,)}:
            raise ValueError(
                f"t must be (N,), and x, u and run need N rows each; t is {self.t.shape}, "
                f"x {self.x.shape}, u {self.u.shape} and run {self.run.shape}"
            )
        self.names, self.control_names = variable_names(names, self.x.shape[1], self.u.shape[1])
        self.time_name, self.notes = time_name, list(notes)
        self.angles: tuple[str, ...] = ()
        self._word = "row" if rows is None else "line"
        self._rows = np.arange(1, count + 1) if rows is None else rows
        self._check_values()
        self._check_times()

    def _at(self, row: int) -> str:
        return f"{self._word} {self._rows[row]}"

    def _check_values(self) -> None:
        if len(self) < 2:
            raise ValueError(f"too little data: there are {len(self)} rows")
        names = (self.time_name, *self.names, *self.control_names)
        for name, values in zip(names, (self.t, *self.x.T, *self.u.T), strict=True):
            if len(infinite := np.flatnonzero(np.isinf(values))):
                raise ValueError(f"{name} is infinite on {self._at(infinite[0])}")
            if np.isnan(values).all():
                raise ValueError(f"{name} is blank on every row")
            if name in self.names and np.nanmin(values) == np.nanmax(values):
                raise ValueError(
                    f"{name} is constant: {np.nanmin(values):g} from {self._at(0)} to "
                    f"{self._at(-1)}. Leave it out of observed."
                )
        if len(blank := np.flatnonzero(np.isnan(self.t))):
            raise ValueError(f"{self.time_name} is blank on {self._at(blank[0])}")

    def _check_times(self) -> None:
        for rows in self.runs:
            if len(stalled := np.flatnonzero(np.diff(self.t[rows]) <= 0)):
                before, row = rows[stalled[0] : stalled[0] + 2]
                fault = "repeats" if self.t[row] == self.t[before] else "goes backwards"
                raise ValueError(
                    f"{self.time_name} {fault} on {self._at(row)}: {self.t[row]:.15g} follows "
                    f"{self.t[before]:.15g}. If a new run starts there, name a column with run=."
                )
        if max(map(len, self.runs)) < 2:
            raise ValueError("too little data: every run has a single row")

    def __len__(self) -> int:
        return len(self.t)

    @cached_property
    def runs(self) -> list[np.ndarray]:
        """Each run's row indices, in order of first appearance."""
        _, firsts, labels = np.unique(self.run, return_index=True, return_inverse=True)
        order = np.argsort(firsts[labels], kind="stable")
        return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)

    @cached_property
    def _intervals(self) -> np.ndarray:
        return np.concatenate([np.diff(self.t[rows]) for rows in self.runs])

    @cached_property
    def step(self) -> float:
        """The typical interval between rows."""
        usual = self._intervals <= 1.5 * np.median(self._intervals)
        return float(self._intervals[usual].mean())

    @cached_property
    def turns(self) -> np.ndarray:
        """For each observed variable, 2 pi or 360 if it is a wrapped angle, and otherwise 0."""
        return np.array(
            [
                turn_of([values[rows] for rows in self.runs], name in self.angles)
                for name, values in zip(self.names, self.x.T, strict=True)
            ]
        )

    def with_angles(self, names: Sequence[str]) -> "Recording":
        """The same rows, with these columns known to be angles."""
        if not names:
            return self
        known = copy(self)
        for cached in ("turns", "unwrapped"):
            vars(known).pop(cached, None)
        known.angles = tuple(names)
        return known

    @cached_property
    def unwrapped(self) -> np.ndarray:
        """`x` with wrapped angles made continuous along each run."""
        x = self.x.copy()
        for j in np.flatnonzero(self.turns):
            for rows in self.runs:
                known = rows[~np.isnan(x[rows, j])]
                x[known, j] = np.unwrap(x[known, j], period=self.turns[j])
        return x

    @cached_property
    def stretches(self) -> list[np.ndarray]:
        """The row indices of each piece of a run that has no long gap."""
        usable = ~np.isnan(self.x).all(axis=1) & ~np.isnan(self.u).any(axis=1)
        pieces = []
        for rows in (rows[usable[rows]] for rows in self.runs):
            pieces += np.split(
                rows, np.flatnonzero(np.diff(self.t[rows]) > LONG_GAP * self.step) + 1
            )
        return [rows for rows in pieces if len(rows)]

    @cached_property
    def held(self) -> bool:
        """Whether the control is stepped: mostly the same from one row to the next."""
        return bool(self.u.size and np.mean(np.diff(self.u, axis=0) == 0) > 0.5)

    def trajectory(self, rows: np.ndarray) -> Trajectories:
        """Some rows of one run, at their own times."""
        if len(blank := rows[np.isnan(self.u[rows]).any(axis=1)]):
            raise ValueError(
                f"a prediction needs the control, which is blank on {self._at(blank[0])}"
            )
        return self.labelled(self.t[rows], self.unwrapped[rows][None], self.u[rows][None])

    def labelled(
        self, t: np.ndarray, x: np.ndarray, u: np.ndarray, split: np.ndarray | None = None
    ) -> Trajectories:
        """Pieces (K, I, J) of this recording. An angle that keeps winding starts in one turn."""
        x, whole = x.copy(), self.unwrapped
        for j in np.flatnonzero(self.turns):
            if np.nanmax(whole[:, j]) - np.nanmin(whole[:, j]) > 2 * self.turns[j]:
                first = x[np.arange(len(x)), np.argmax(~np.isnan(x[..., j]), axis=1), j]
                x[..., j] -= self.turns[j] * np.round(first / self.turns[j])[:, None]
        names, mask = self.names + self.control_names, ~np.isnan(x)
        return Trajectories(
            t, x, u, names=names, mask=mask, split=split, hold=self.held, time_name=self.time_name
        )

    def __repr__(self) -> str:
        driven = f", driven by {', '.join(self.control_names)}" if self.control_names else ""
        steps = self._intervals / self.step
        gaps, jitter = np.sum(steps > 1.5), np.abs(steps[steps <= 1.5] - 1).max()
        lines = [
            f"Recording of {', '.join(self.names)}{driven}: {len(self):,} rows in "
            f"{len(self.runs)} run{'s' * (len(self.runs) > 1)}.",
            f"Step in {self.time_name}: {self.step:.6g}"
            + (f", with jitter of up to {jitter:.0%}." if jitter > 0.005 else "."),
            f"Gaps: {gaps}. Blank cells: {np.isnan(self.x).sum() + np.isnan(self.u).sum()}.",
        ]
        wrapped = (name for name, turn in zip(self.names, self.turns, strict=True) if turn)
        lines += [f"{name} is a wrapped angle, and is unwrapped." for name in wrapped]
        return "\n".join(lines + self.notes)
