"""What `discover` returns: how to read it, predict with it, save it and load it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from latentlaw.data.recording import Recording
from latentlaw.data.trajectories import Trajectories
from latentlaw.discovery import forecasting
from latentlaw.laws.evidence import Candidate
from latentlaw.laws.law import Law
from latentlaw.laws.symbols import Symbols, text
from latentlaw.laws.terms import Form
from latentlaw.networks import dimension
from latentlaw.networks.averaging import Committee
from latentlaw.networks.fit import Fit
from latentlaw.support import archive
from latentlaw.support.tables import Table, figure

Data = Trajectories | Recording


class Forecasts(NamedTuple):
    """Each model's test RMSE for each variable, over `horizon` samples after `context` ones."""

    context: int
    horizon: int
    errors: dict[str, list[float]]


@dataclass(frozen=True, repr=False)
class Discovery:
    """Errors are validation RMSEs, as shares of the data's spread, unless they say otherwise."""

    law: Law | None
    approximation: Law | None  # where there is no law, the best candidate that has some skill
    candidates: list[Candidate]  # best first
    network_error: float
    trivial_error: float
    networks: Committee  # of the smallest sufficient dimension; failing that, the most accurate
    losses: dict[int, float]  # the networks' validation loss at each dimension
    names: tuple[str, list[str], list[str]]
    window: np.ndarray  # the training trajectories' times, from their start
    provenance: dict[str, Any]
    forecasts: Forecasts | None = None  # for a recording

    @property
    def dimension(self) -> int | None:
        """The law's number of variables, or else the networks', or None if inconclusive."""
        return self.law.dimension if self.law else dimension.choose(self.losses)

    @property
    def model(self) -> Law | Committee:
        """What makes the predictions: the law, or the networks where there is none."""
        return self.law or self.networks

    def concepts(self, data: Data, context: int | None = None) -> np.ndarray:
        """The model's variables (K, I, n). For a recording, K counts runs and I their rows."""
        if isinstance(data, Recording):
            return forecasting.along(self.model.concepts, data, self.window, context)
        return self.model.concepts(data, context)

    def predict(self, data: Data, context: int | None = None) -> np.ndarray:
        """The observations (K, I, J), predicted from at most the first `context` samples."""
        if isinstance(data, Recording):
            x = forecasting.along(self.model.predict, data, self.window, context)
            return forecasting.wrapped(data, x)
        return self.model.predict(data, context)

    def forecast(self, history: Data, t: ArrayLike, u: ArrayLike | None = None) -> np.ndarray:
        """The observations (K, len(t), J) at times `t`, under the control `u` at those times.

        `t` lies past the history, and may begin with some of the history's own last times. A
        control that never varies carries on if `u` is left out. Of a recording, the last run is
        continued from its last window.
        """
        if isinstance(history, Recording):
            rows = forecasting.latest(history, history.runs[-1], self.window[-1])
            if u is None and np.nanstd(history.u[history.runs[-1]], axis=0).any():
                raise ValueError("the control ends with the recording; give u at every time in t")
            return forecasting.wrapped(history, self.forecast(history.trajectory(rows), t, u))
        whole = forecasting.extended(history, t, u)
        return self.model.predict(whole, len(history.t))[:, -np.size(t) :]

    def table(self, data: Data) -> pd.DataFrame:
        """The concepts with one row for each sample, ready for `to_csv`."""
        h = self.concepts(data)
        if isinstance(data, Recording):
            times = [data.t[rows] for rows in data.runs]
        else:
            times = [data.t] * len(data)
        names = (
            map(text, self.law.variables) if self.law else (f"h{j + 1}" for j in range(h.shape[2]))
        )
        frame = pd.DataFrame(
            np.vstack([h[k, : len(t)] for k, t in enumerate(times)]), columns=[*names]
        )
        frame.insert(0, "time", np.concatenate(times))
        frame.insert(0, "run", np.repeat(range(len(times)), [len(t) for t in times]))
        return frame

    def describe(self, candidate: Candidate) -> str:
        """A candidate's equations and readout, as text."""
        form = candidate.form
        equations = Symbols(form, *self.names).equations(range(form.latents + form.observed))
        return "\n".join(map(text, equations))

    def constants(self, count: int | None = 8) -> Table:
        """The law's fitted constants, the largest of each equation first."""
        constants = self.law.constants if self.law else []
        rows = [
            [c.equation, c.term, f"{c.value:.7g}", f"{c.standard_error:.0e}"]
            for c in sorted(constants, key=lambda c: (c.equation, -abs(c.value)))
        ]
        return Table(["equation for", "term", "constant", "standard error"], rows[:count])

    def ranking(self, count: int | None = 8) -> Table:
        """The most accurate candidates, the law, and the two errors that it had to beat."""
        chosen = [c for c in self.candidates if self.law and c.error == self.law.error]
        shown = self.candidates[:count]
        rows = [
            [
                c.kind + " (the law)" * (c in chosen),
                str(c.dimension),
                str(c.size),
                "shared" if c.form.shared else "free",
                figure(c.error),
            ]
            for c in shown + [c for c in chosen if c not in shown]
        ]
        rows.append(["networks", "", "", "", figure(self.network_error)])
        rows.append(["no dynamics", "", "", "", figure(self.trivial_error)])
        return Table(["form", "variables", "terms", "initial state", "validation error"], rows)

    def __repr__(self) -> str:
        picked = dimension.choose(self.losses) or "inconclusive"
        lines = [f"The networks' dimension: {picked}. Their error: {figure(self.network_error)}."]
        if self.law:
            lines += [f"The law search found, with error {figure(self.law.error)}:", str(self.law)]
        else:
            lines.append("No closed form holds; the networks remain.")
        if self.forecasts:
            context, horizon, errors = self.forecasts
            rows = [[name, *(f"{e:.3g}" for e in values)] for name, values in errors.items()]
            lines.append(f"Test forecasts of {horizon} samples, after {context} of context:")
            lines.append(str(Table(["RMSE", *self.names[1]], rows)))
        return "\n".join(lines)

    def save(self, path: str | Path) -> None:
        """Write everything atomically, without pickle; `latentlaw.load` reads it."""
        parts = {
            name: part and part.to_dict() for name, part in vars(self).items() if name in _PARTS
        }
        candidates = [vars(c) | {"form": c.form.to_dict()} for c in self.candidates]
        archive.write_archive(
            path, vars(self) | parts | {"kind": "discovery", "candidates": candidates}
        )


_PARTS: dict[str, type[Law] | type[Committee]] = {
    "law": Law,
    "approximation": Law,
    "networks": Committee,
}


def load(path: str | Path) -> Discovery | Fit:
    """Read what `Discovery.save` or `Fit.save` wrote."""
    stored = archive.read_archive(path)
    del stored["format"]
    if stored.pop("kind") == "fit":
        return Fit.from_dict(stored)
    stored |= {name: stored[name] and kind.from_dict(stored[name]) for name, kind in _PARTS.items()}
    stored["candidates"] = [
        Candidate(**(c | {"form": Form.from_dict(c["form"])})) for c in stored["candidates"]
    ]
    stored["losses"] = {int(n): loss for n, loss in stored["losses"].items()}
    stored["forecasts"] = stored["forecasts"] and Forecasts(*stored["forecasts"])
    return Discovery(**stored)
