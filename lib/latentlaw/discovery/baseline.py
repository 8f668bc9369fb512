"""A linear delay model: the forecast to beat before anything counts as a discovery."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from latentlaw.data.trajectories import Trajectories


def _regressors(x: np.ndarray, u: np.ndarray, delays: int) -> np.ndarray:
    """For each sample from `delays` on: the earlier observations, the controls up to it, and 1."""
    past = sliding_window_view(x[:, :-1], delays, axis=1)
    driven = sliding_window_view(u, delays + 1, axis=1)
    flat = [a.reshape(*a.shape[:2], a.shape[2] * a.shape[3]) for a in (past, driven)]
    return np.concatenate([*flat, np.ones((*past.shape[:2], 1))], axis=2)


@dataclass(frozen=True)
class DelayModel:
    """x[i] as a linear function of the last `delays` observations and controls."""

    delays: int
    weights: np.ndarray

    @classmethod
    def fit(cls, data: Trajectories, context: int) -> "DelayModel":
        """Least squares on the training part; the delays and the cutoff go by validation error."""
        train, validation = data.part("train"), data.part("validation")
        x, models = train.filled(), []
        for delays in sorted({min(context, d) for d in (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48)}):
            known = train.mask[:, delays:].all(axis=2)
            design, wanted = _regressors(x, train.u, delays)[known], x[:, delays:][known]
            norms = np.linalg.norm(design, axis=0) + 1e-300
            for cutoff in (1e-10, 1e-4, 1e-2):
                weights = np.linalg.lstsq(design / norms, wanted, rcond=cutoff)[0]
                models.append(cls(delays, weights / norms[:, None]))
        spread = np.nanstd(train.x, axis=(0, 1))
        errors = [
            relative_error(m.predict(validation, context), validation, context, spread)
            for m in models
        ]
        return models[int(np.argmin(errors))]

    @np.errstate(all="ignore")
    def predict(self, data: Trajectories, context: int) -> np.ndarray:
        """The first `context` observations, and a free run from them."""
        x = np.zeros_like(data.x)
        x[:, :context] = data.filled(context)
        for i in range(context, len(data.t)):
            recent = np.s_[:, i - self.delays : i + 1]
            x[:, i] = _regressors(x[recent], data.u[recent], self.delays)[:, 0] @ self.weights
        return x


@np.errstate(all="ignore")
def forecast_error(predicted: np.ndarray, data: Trajectories, context: int) -> np.ndarray:
    """Each variable's RMSE after the context, in its own units."""
    return np.sqrt(
        np.mean((predicted - data.x)[:, context:] ** 2, axis=(0, 1), where=data.mask[:, context:])
    )


@np.errstate(all="ignore")
def relative_error(
    predicted: np.ndarray, data: Trajectories, context: int, spread: np.ndarray | None = None
) -> float:
    """`forecast_error` as a share of each variable's spread, in one RMS; infinite for a NaN."""
    spread = np.nanstd(data.x, axis=(0, 1)) if spread is None else spread
    error = np.sqrt(np.mean((forecast_error(predicted, data, context) / spread) ** 2))
    return float(np.inf if np.isnan(error) else error)
