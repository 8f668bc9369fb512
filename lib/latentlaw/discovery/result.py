"""What `discover` returns: how to read it, and predict with it."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from latentlaw.data.recording import Recording
from latentlaw.data.trajectories import Trajectories
from latentlaw.discovery import forecasting
from latentlaw.discovery.ablation import Pending, Trained
from latentlaw.discovery.trace import Trace
from latentlaw.laws.finding import Finding, describe
from latentlaw.laws.law import Law
from latentlaw.laws.verdict import Candidate
from latentlaw.support.checks import require_integer
from latentlaw.support.tables import Table, figure, rounded, with_error

if TYPE_CHECKING:  # these are slow to import, and a law search does not need them
    import pandas as pd
    from matplotlib.figure import Figure

    from latentlaw.networks.averaging import Committee

Data = Trajectories | Recording


class Forecasts(NamedTuple):
    """Each model's test RMSE for each variable, over `horizon` samples after `context` ones."""

    context: int
    horizon: int
    errors: dict[str, list[float]]

    @property
    def caption(self) -> str:
        return f"Test forecasts of {self.horizon} samples, after {self.context} of context"

    def table(self, names: list[str]) -> Table:
        rows = [[model, *(f"{e:.3g}" for e in row[:8])] for model, row in self.errors.items()]
        return Table(["RMSE", *names[:8]], rows)


@dataclass(frozen=True, repr=False)
class Discovery:
    """A verdict on the data, the equations behind it, and the networks for where none holds."""

    finding: Finding
    sweep: Trained | Pending | None  # None where there are too few data for networks
    names: tuple[str, list[str], list[str]]
    window: np.ndarray  # the times, from a start, over which one state is fitted to a recording
    provenance: dict[str, Any]
    forecasts: Forecasts | None  # for a long recording
    notes: list[str]  # on how the data were treated
    angles: list[str]
    trace: Trace | None = None  # what `plot` draws; files from before version 0.3 have none

    @property
    def verdict(self) -> str:
        """One of "law", "ambiguous", "approximation" and "none"."""
        return self.finding.verdict

    @property
    def law(self) -> Law | None:
        return self.finding.best if self.verdict == "law" else None

    @property
    def approximation(self) -> Law | None:
        """Where there is no law, the best candidate."""
        return None if self.law else self.finding.best

    @property
    def candidates(self) -> list[Candidate]:
        return self.finding.candidates

    @property
    def _trained(self) -> Trained | None:
        return self.sweep.trained if isinstance(self.sweep, Pending) else self.sweep

    @property
    def networks(self) -> "Committee | None":
        """They train on first use. None where there are too few data for them."""
        return self._trained.networks if self._trained else None

    @property
    def losses(self) -> dict[int, float]:
        """The networks' validation loss at each dimension."""
        return self._trained.losses if self._trained else {}

    @property
    def _fitting(self) -> Law | None:
        """The law, or the first of several that fit."""
        return self.finding.best if self.verdict in ("law", "ambiguous") else None

    @property
    def dimension(self) -> int | None:
        """That of the equations that fit, or else the networks', or None if inconclusive."""
        if self._fitting:
            sizes = {c.dimension for c in self.candidates if (c.probability or 0) > 0.1}
            return self._fitting.dimension if sizes <= {self._fitting.dimension} else None
        return self._trained.dimension if self._trained else None

    @property
    def model(self) -> "Law | Committee":
        """What makes the predictions: an equation that fits, or the networks, or the best left."""
        if (model := self._fitting or self.networks or self.approximation) is None:
            raise ValueError("no equation fits these data, and they are too few for the networks")
        return model

    def concepts(self, data: Data, context: int | None = None) -> np.ndarray:
        """The model's variables (K, I, n). For a recording, K counts runs and I their rows."""
        if isinstance(data, Recording):
            return forecasting.along(
                self.model.concepts, data.with_angles(self.angles), self.window, context
            )
        return self.model.concepts(data, context)

    def predict(self, data: Data, context: int | None = None) -> np.ndarray:
        """The observations (K, I, J), predicted from at most the first `context` samples."""
        if isinstance(data, Recording):
            data = data.with_angles(self.angles)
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
            history = history.with_angles(self.angles)
            rows = forecasting.latest(history, history.runs[-1], self.window[-1])
            if u is None and np.nanstd(history.u[history.runs[-1]], axis=0).any():
                raise ValueError("the control ends with the recording; give u at every time in t")
            return forecasting.wrapped(history, self.forecast(history.trajectory(rows), t, u))
        whole = forecasting.extended(history, t, u)
        return self.model.predict(whole, len(history.t))[:, -np.size(t) :]

    def outlook(self, recording: Recording, rows: int) -> "pd.DataFrame":
        """A `forecast` for `rows` steps past a recording's end, with the controls held."""
        import pandas as pd

        require_integer("rows", rows, 1)
        last = recording.runs[-1][-1]
        t = recording.t[last] + recording.step * np.arange(1, rows + 1)
        u = np.tile(recording.u[last], (rows, 1))
        columns = [recording.time_name, *recording.names, *recording.control_names]
        return pd.DataFrame(np.c_[t, self.forecast(recording, t, u[None])[0], u], columns=columns)

    def table(self, data: Data) -> "pd.DataFrame":
        """The concepts with one row for each sample, ready for `to_csv`."""
        import pandas as pd

        from latentlaw.laws.symbols import labels

        h = self.concepts(data)
        if isinstance(data, Recording):
            times = [data.t[rows] for rows in data.runs]
        else:
            times = [data.t] * len(data)
        names = [f"h{j + 1}" for j in range(h.shape[2])]
        if isinstance(self.model, Law):
            names = labels(self.model.variables)
        frame = pd.DataFrame(
            np.vstack([h[k, : len(t)] for k, t in enumerate(times)]), columns=[*names]
        )
        frame.insert(0, "time", np.concatenate(times), allow_duplicates=True)
        frame.insert(
            0, "run", np.repeat(range(len(times)), [len(t) for t in times]), allow_duplicates=True
        )
        return frame

    def describe(self, candidate: Candidate) -> str:
        """A candidate's equations and readout, as text."""
        return "\n".join(describe(candidate, self.names))

    def constants(self, count: int | None = None) -> Table:
        """The fitted constants of the law, or else of the best candidate."""
        constants = self.finding.best.constants if self.finding.best else []
        rows = []
        for equation, term, value, error in constants[:count]:
            shown = rounded(error, error) if error else "-"
            rows.append([equation or "-", term, rounded(value, error), shown])
        return Table(["equation for", "term", "constant", "standard error"], rows)

    def frequencies(self) -> Table:
        """Those of turning angles, or of small motions about rest, in the data's unit of time."""
        best = self.finding.best
        pairs = zip(best.frequencies, best.frequency_errors, strict=True) if best else []
        rows = [[with_error(f, e), with_error(1 / f, e / f / f)] for f, e in pairs if f]
        return Table(["frequency", "period"], rows)

    def ranking(self, count: int | None = 8) -> Table:
        """The most probable candidates, each with why it is not the law."""
        rows = []
        for c in self.candidates[:count]:
            equations = ";  ".join(describe(c, self.names))
            shown = equations if len(equations) < 240 else f"{equations[:200]} ... ({c.size} terms)"
            chance = "-" if c.probability is None else f"{c.probability:.1%}"
            rows.append([shown, chance, figure(c.error), c.reason or "-"])
        return Table(["equations", "probability", "misfit / spread", "why it is not the law"], rows)

    def __repr__(self) -> str:
        lines = self.finding.summary(self.names) + self.notes
        if self.forecasts:
            lines += [f"{self.forecasts.caption}:", str(self.forecasts.table(self.names[1]))]
        return "\n".join(lines)

    def plot(self) -> "Figure":
        """The data, the best fit with its prediction band, residuals and hidden variables."""
        from latentlaw.discovery import plotting

        return plotting.shown(self)

    def report(self, path: str | Path) -> None:
        """Write one HTML file that needs no other: the verdict, equations, constants and plots."""
        from latentlaw.discovery import reporting

        reporting.write_report(self, Path(path))

    def export(self, folder: str | Path, **tables: "pd.DataFrame") -> list[Path]:
        """Write the report, the equations, the constants and `tables` as CSV, and `save` too."""
        from latentlaw.discovery import reporting

        return reporting.export(self, Path(folder), tables)

    def save(self, path: str | Path) -> None:
        """Write everything atomically, without pickle; `latentlaw.load` reads it.

        Networks that have not trained yet are saved as the data on which they would.
        """
        from latentlaw.discovery.storage import save

        save(self, path)
