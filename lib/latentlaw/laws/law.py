"""A discovered law: its equations, its constants, and its predictions."""

import math
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import sympy
from scipy.optimize import approx_fprime, least_squares

from latentlaw.data.scales import Scales
from latentlaw.data.trajectories import Trajectories
from latentlaw.laws.evidence import SUBSTEPS, Candidate, Evidence
from latentlaw.laws.fitting import Atlas, Target, quietly, standard_errors
from latentlaw.laws.simulation import simulate
from latentlaw.laws.symbols import Symbols, text
from latentlaw.laws.terms import Form
from latentlaw.support.checks import require_integer
from latentlaw.support.workers import one_thread


class Constant(NamedTuple):
    equation: str
    term: str
    value: float
    standard_error: float


@dataclass(frozen=True, repr=False)
class Law:
    """A closed form in the data's units. `error` is its relative RMSE on validation data.

    `frequencies` are those of turning angles, or of small motions at the mean control, in cycles
    for each unit of time.
    """

    kind: str
    form: Form
    error: float
    frequencies: list[float]
    standard_errors: list[float]  # of `form.free`
    names: tuple[str, list[str], list[str]]  # of the time, the observations and the controls
    scales: Scales
    step: float  # the longest integration step
    atlas: Atlas

    @classmethod
    def of(cls, candidate: Candidate, evidence: Evidence) -> "Law":
        form, data = candidate.form, evidence.train
        target = evidence.everything if form.shared else evidence.fitted_on(form)
        atlas = Atlas.of(form, target)
        return cls(
            candidate.kind,
            form,
            candidate.error,
            _frequencies(form, atlas.states, evidence.scales),
            [
                error * math.sqrt(evidence.reuse(target))
                for error in standard_errors(form, target).values()
            ],
            (data.time_name, list(data.names), list(data.control_names)),
            evidence.scales,
            float(np.diff(data.t).max()) / SUBSTEPS,
            atlas,
        )

    @property
    def dimension(self) -> int:
        return self.form.latents

    @cached_property
    def _symbols(self) -> Symbols:
        return Symbols(self.form, *self.names)

    @property
    def equations(self) -> list[sympy.Eq]:
        return self._symbols.equations(range(self.dimension))

    @property
    def readout(self) -> list[sympy.Eq]:
        return self._symbols.equations(range(self.dimension, self.dimension + self.form.observed))

    @property
    def variables(self) -> list[sympy.Expr]:
        """What the columns of `concepts` hold."""
        return self._symbols.z[: self.dimension]

    @property
    def constants(self) -> list[Constant]:
        """Every fitted constant. The others define the variables, and have no error."""
        left, name, values = self._symbols.left, self._symbols.term, self.form.coefficients
        return [
            Constant(text(left(row)), text(name(term)), values[row, term], error)
            for (row, term), error in zip(self.form.free, self.standard_errors, strict=True)
        ]

    def __repr__(self) -> str:
        return "\n".join(text(equation) for equation in self.equations + self.readout)

    def latex(self, digits: int = 4) -> str:
        """An `aligned` environment, with long sums broken over lines."""
        lines = []
        for equation in self.equations + self.readout:
            line = text(equation, digits, latex=True)
            waves = line.split(r"\right)}")
            chunks = [r"\right)}".join(waves[i : i + 3]) for i in range(0, len(waves), 3)]
            lines.append("\\right)} \\\\\n&\\quad".join(chunks).removesuffix(" \\\\\n&\\quad"))
        return "\\begin{aligned}\n" + " \\\\\n".join(lines) + "\n\\end{aligned}"

    def _repr_latex_(self) -> str:
        return f"$${self.latex()}$$"

    @one_thread()
    @quietly
    def _solve(self, data: Trajectories, context: int | None) -> tuple[np.ndarray, np.ndarray]:
        """A shared initial state is used wherever it agrees with the context."""
        self.scales.check(data)
        if context is not None:
            require_integer("context", context, 1)
        substeps = math.ceil(np.diff(data.t).max() / self.step - 1e-9)
        target = Target.of(data, self.scales.x_std, substeps)
        seen, form = target.take(length=context), self.form
        if form.shared:
            misfit = np.sqrt(np.mean(seen.residuals(form) ** 2, axis=(1, 2)))
            elsewhere = ~(misfit < 10 * self.error + 0.01)
            if elsewhere.any():
                own = self.atlas.place(form, seen).h0
                form = replace(form, h0=np.where(elsewhere[:, None], own, form.h0))
        else:
            form = self.atlas.place(form, seen)
        return simulate(form, target.t, target.controls)[:2]

    def concepts(self, data: Trajectories, context: int | None = None) -> np.ndarray:
        """The law's variables (K, I, n), from at most the first `context` samples."""
        return self._solve(data, context)[0]

    def predict(self, data: Trajectories, context: int | None = None) -> np.ndarray:
        """The observations (K, I, J), from at most the first `context` samples."""
        return self._solve(data, context)[1]

    def motion(self, data: Trajectories) -> tuple[np.ndarray, np.ndarray]:
        h = self.concepts(data)
        return h, self.form.rates(h, data.u)

    def to_dict(self) -> dict[str, Any]:
        parts = {
            "scales": asdict(self.scales),
            "atlas": asdict(self.atlas),
            "form": self.form.to_dict(),
        }
        return {name: getattr(self, name) for name in self.__dataclass_fields__} | parts

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Law":
        parts: dict[str, Any] = {
            "scales": Scales(**stored["scales"]),
            "atlas": Atlas(**stored["atlas"]),
        }
        return cls(form=Form.from_dict(stored.pop("form")), **(stored | parts))


@quietly
def _frequencies(form: Form, visited: np.ndarray, scales: Scales) -> list[float]:
    def rate(h: np.ndarray) -> np.ndarray:
        return form.rates(h, scales.u_mean) * scales.time

    centre, spread = np.median(visited, axis=0), visited.std(axis=0) + 1e-12
    if form.turning:
        return sorted((np.abs(rate(centre)) / scales.time / (2 * np.pi)).tolist())
    rest = least_squares(lambda h: np.nan_to_num(rate(h) / spread), centre, x_scale=spread).x
    jacobian = np.atleast_2d(approx_fprime(rest, rate, 1e-7 * spread))
    turning = np.linalg.eigvals(np.nan_to_num(jacobian)).imag / scales.time / (2 * np.pi)
    return sorted(turning[turning > 0].tolist())
