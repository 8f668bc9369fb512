"""A discovered law: its equations, its constants, and its predictions."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from latentlaw.data.scales import Scales
from latentlaw.data.trajectories import Trajectories
from latentlaw.laws.fitting import Fitted, quietly
from latentlaw.laws.kernels.expressions import evaluate
from latentlaw.laws.kernels.simulation import simulate, stage_controls
from latentlaw.laws.observable import equilibria
from latentlaw.laws.placement import Examples, replicas
from latentlaw.laws.terms import Form
from latentlaw.support.checks import require_integer
from latentlaw.support.workers import one_thread

if TYPE_CHECKING:  # SymPy is slow to import, and a search does not need it
    import sympy

    from latentlaw.laws.symbols import Constant, Names, Symbols

MOST_STEPS = 10**7
"""Of the solver, along one trajectory. More suggest times in another unit, and fill the memory."""


@dataclass(frozen=True, repr=False)
class Law:
    """A closed form in the data's units. `error` is its RMS misfit, as a share of their spread.

    `frequencies` are those of turning angles, or of small motions at the mean control, in cycles
    for each unit of time. `frequency_errors` holds their standard errors, or 0 where unknown.
    """

    kind: str
    form: Form
    error: float
    frequencies: list[float]
    frequency_errors: list[float]
    standard_errors: np.ndarray  # of `form.vector`
    names: "Names"
    scales: Scales
    step: float  # the longest integration step
    examples: Examples
    phase: float = 0.0  # of a periodic drive in the first run, at time 0
    phase_error: float = 0.0
    ranges: dict[str, list[float]] = field(default_factory=dict)  # measured, of each column

    @classmethod
    def of(cls, fitted: Fitted, errors: np.ndarray, names: "Names") -> "Law":
        form, record = fitted.form, fitted.record
        scales, examples = Scales.over(record.x, record.u, record.step), Examples.of(fitted)
        covariance = fitted.covariance
        if covariance is None or len(covariance) != len(errors):  # of a mixture's signals
            covariance = np.diag(errors**2)
        phases = [*map(_phase, [fitted, *replicas(fitted)])] if form.drives else [0.0, 0.0]
        columns = zip(names[1] + names[2], np.c_[fitted.predicted, record.u].T, strict=True)
        parts = record.parts.max() if len(record.dt) < 1e3 else np.quantile(record.parts, 0.99)
        return cls(
            fitted.kind,
            form,
            fitted.error,
            *_frequencies(form, covariance, examples.states, scales.u_mean),
            errors,
            names,
            scales,
            record.step / max(2, parts),
            examples,
            phases[0] % (2 * np.pi),
            float(np.std(phases[1:])),
            {name: [float(values.min()), float(values.max())] for name, values in columns},
        )

    @property
    def dimension(self) -> int:
        return self.form.dimension

    @cached_property
    def _symbols(self) -> "Symbols":
        from latentlaw.laws.symbols import Symbols

        return Symbols(self.form, self.names, self.standard_errors)

    @property
    def equations(self) -> list["sympy.Eq"]:
        return [self._symbols.equation(row, self.phase) for row in self._symbols.dynamic]

    @property
    def readout(self) -> list["sympy.Eq"]:
        rows = range(self.form.latents, self.form.latents + self.form.observed)
        return [self._symbols.equation(row, self.phase) for row in rows]

    @property
    def variables(self) -> list["sympy.Expr"]:
        """What the columns of `concepts` hold."""
        return self._symbols.variables

    @property
    def constants(self) -> list["Constant"]:
        """Every fitted constant. The others define the variables, and have no error."""
        from latentlaw.laws.symbols import Constant

        phase = Constant("drive", f"phase {self._symbols.phase.name}", self.phase, self.phase_error)
        return [*self._symbols.constants(), *[phase] * len(self.form.drives)]

    def __repr__(self) -> str:
        return "\n".join(self._symbols.lines())

    def latex(self) -> str:
        """An `aligned` environment, with long sums broken over lines."""
        from latentlaw.laws.symbols import aligned

        symbols = self._symbols
        return aligned(
            [symbols.text(row, latex=True) for row in symbols.dynamic + symbols.indirect]
        )

    def _repr_latex_(self) -> str:
        return f"$${self.latex()}$$"

    def function(
        self, u: ArrayLike | Callable[[float], ArrayLike] | None = None
    ) -> Callable[[float, ArrayLike], np.ndarray]:
        """f(t, y) for `scipy.integrate.solve_ivp`, where y holds the law's `variables`.

        `u` gives the controls: their values, or a function of t.
        """
        form, n, controls = self.form, self.dimension, self.names[2]
        if (u is None) == bool(controls):
            raise ValueError(f"the law has the controls {controls}, and u must give their values")
        tape, origin = form.dynamics.at(form.vector), form.origin[:n]
        rates = np.array([sum(form.row(i).values()) for i in form.drives])

        def rate(t: float, y: ArrayLike) -> np.ndarray:
            given = np.ravel(u(t) if callable(u) else [] if u is None else u)
            if (np.size(y), len(given)) != (n, len(controls)):
                raise ValueError(f"the law needs {n} variables and {len(controls)} controls")
            z = np.concatenate([np.ravel(y) - origin, rates * t + self.phase, given])
            return evaluate(tape, z[None]).values[0, :n]

        return rate

    @one_thread()
    @quietly
    def _solve(self, data: Trajectories, context: int | None) -> np.ndarray:
        """A shared initial state is used wherever it agrees with the context."""
        self.scales.check(data)
        if context is not None:
            require_integer("context", context, 1)
        if np.diff(data.t).max() / self.step * (len(data.t) - 1) > MOST_STEPS:
            raise ValueError(
                f"these times span {np.ptp(data.t):.3g}, too long for a law that moves in steps of "
                f"{self.step:.3g}: are they in the unit in which it was found?"
            )
        form, controls = self.form, stage_controls(data.t, data.u, data.hold, self.step)
        t, x, u, spread = (
            data.t[:context],
            data.x[:, :context],
            data.u[:, :context],
            self.scales.x_std,
        )
        h0, elsewhere = np.zeros((len(data), form.latents)), np.ones(len(data), bool)
        if form.h0 is not None:
            h = simulate(form, h0 := h0 + form.h0, data.t, controls)
            misses = np.where(np.isnan(x), 0, form.observations(h[:, : len(t)], u) - x) / spread
            elsewhere = ~(np.sqrt(np.mean(misses**2, axis=(1, 2))) < 10 * self.error + 0.01)
            if not elsewhere.any():
                return h
        early = controls[elsewhere, : controls.shape[1] // (len(data.t) - 1) * (len(t) - 1)]
        h0[elsewhere] = self.examples.place(form, t, x[elsewhere], u[elsewhere], early, spread)
        return simulate(form, h0, data.t, controls)

    def concepts(self, data: Trajectories, context: int | None = None) -> np.ndarray:
        """The law's variables (K, I, n), from at most the first `context` samples."""
        return (self._solve(data, context) + self.form.origin)[..., : self.dimension]

    def predict(self, data: Trajectories, context: int | None = None) -> np.ndarray:
        """The observations (K, I, J), from at most the first `context` samples."""
        return self.form.observations(self._solve(data, context), data.u)

    def motion(self, data: Trajectories) -> tuple[np.ndarray, np.ndarray]:
        h, kept = self._solve(data, None), np.s_[..., : self.dimension]
        return (h + self.form.origin)[kept], self.form.rates(h, data.u)[kept]


def _phase(fitted: Fitted) -> float:
    form, record = fitted.form, fitted.record
    at_zero = fitted.h[0] - form.rates(fitted.h[0], record.u[0]) * record.t[0]
    return float(at_zero[form.drives].sum())


@quietly
def _frequencies(
    form: Form, covariance: np.ndarray, visited: np.ndarray, u: np.ndarray
) -> tuple[list[float], list[float]]:
    """Ascending, with the standard errors that the constants' `covariance` gives them."""
    rest = equilibria(form, visited[:: max(1, len(visited) // 24)], u)
    start = np.r_[rest, visited.mean(axis=0)[None]][0]

    def at(vector: np.ndarray) -> np.ndarray:
        h = start
        for _ in range(1 + bool(len(rest))):  # the state of rest moves with the constants
            f, slopes, _ = evaluate(form.dynamics.at(vector), np.r_[h, u][None], form.latents)
            matrix = np.nan_to_num(slopes[0], posinf=0, neginf=0)
            h = h - np.linalg.pinv(matrix) @ f[0]
        return np.sort(abs(f[0]) if form.turning else np.linalg.eigvals(matrix).imag) / (2 * np.pi)

    values, used = at(form.vector), np.unique(form.dynamics.constants)
    nudges = 0.01 * np.sqrt(np.diag(covariance)[used]) + 1e-300
    slopes = np.zeros((len(form.vector), len(values)))
    for i, nudge in zip(used, nudges, strict=True):
        slopes[i] = (at(form.vector + nudge * (np.arange(len(slopes)) == i)) - values) / nudge
    errors = np.nan_to_num(np.sqrt(np.diag(slopes.T @ covariance @ slopes)), posinf=0)
    return values[values > 0].tolist(), errors[values > 0].tolist()
