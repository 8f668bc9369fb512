"""Trained networks, used in the data's own units."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from latentlaw.data.scales import Scales
from latentlaw.data.trajectories import Trajectories
from latentlaw.networks.model import Model
from latentlaw.networks.settings import Settings
from latentlaw.networks.stored import restored
from latentlaw.ode import control, reference
from latentlaw.ode.least_squares import matched, nearest
from latentlaw.support import archive
from latentlaw.support.checks import require_integer
from latentlaw.support.workers import one_thread


@dataclass(frozen=True, repr=False)
class Fit:
    """The result of `train`. Every method integrates with the adaptive reference solver.

    `validation_loss` is the mean squared error on the validation split, as a share of the
    variance, and `validation_noise` the part of it that is white noise. `history` has rows of
    epoch, training error and validation error.
    """

    model: Model  # in float64, on the CPU
    scales: Scales
    settings: Settings
    history: np.ndarray
    encoder_times: np.ndarray  # scaled
    examples: np.ndarray  # some of the training trajectories' initial states
    validation_loss: float
    seconds: float
    provenance: dict[str, Any]
    validation_noise: float = 0.0

    def __repr__(self) -> str:
        n, order = self.settings.latent_dim, self.settings.order
        return f"Fit(latent_dim={n}, order={order}, validation_loss={self.validation_loss:.2e})"

    def _solve(self, h0: torch.Tensor, scaled: Trajectories) -> torch.Tensor:
        pieces = control.pieces(scaled.t, scaled.u, scaled.hold)
        return reference.solve(self.model.field, h0, torch.tensor(scaled.t), torch.tensor(pieces))

    def _decoded(self, h0: np.ndarray, scaled: Trajectories) -> np.ndarray:
        return self.model.decoder(self._solve(torch.tensor(h0), scaled)).numpy()

    def _matched_state(self, scaled: Trajectories, length: int) -> torch.Tensor:
        """The state whose prediction best matches the first `length` samples."""
        early = scaled.head(max(2, length))
        x, known = np.nan_to_num(early.x), early.mask & (np.arange(len(early.t)) < length)[:, None]
        count, n = len(early), self.settings.latent_dim
        examples = self._decoded(self.examples, early[np.arange(len(self.examples)) % count])
        copies = early[np.repeat(np.arange(count), n + 1)]
        h0, nudges = self.examples[nearest(x, known, examples)], np.full(n, 1e-5)
        return torch.tensor(matched(h0, lambda h: self._decoded(h, copies), x, known, nudges, 8))

    def _initial_state(self, scaled: Trajectories, context: int | None) -> torch.Tensor:
        """The encoder's state, or a matched one where the encoder's samples are not at hand."""
        if context is not None:
            require_integer("context", context, 1)
        available = min(context or len(scaled.t), len(scaled.t))
        needed = self.model.context
        if available < needed or not np.allclose(scaled.t[:needed], self.encoder_times, rtol=0.02):
            return self._matched_state(scaled, available)
        return self.model.encode(torch.tensor(self.model.seen(scaled)))[0]

    @one_thread()
    @torch.no_grad()
    def concepts(self, data: Trajectories, context: int | None = None) -> np.ndarray:
        """The latent states (K, I, n), from at most the first `context` samples."""
        scaled = self.scales.apply(data)
        return self._solve(self._initial_state(scaled, context), scaled).numpy()

    @one_thread()
    @torch.no_grad()
    def motion(self, data: Trajectories) -> tuple[np.ndarray, np.ndarray]:
        """The latent states h and the learned field f at them, for each unit of the data's time."""
        h = self.concepts(data)
        f = self.model.field(torch.tensor(h), torch.tensor(self.scales.apply(data).u))
        return h, f.numpy() / self.scales.time

    @one_thread()
    @torch.no_grad()
    def predict(self, data: Trajectories, context: int | None = None) -> np.ndarray:
        """The reconstructed observations (K, I, J), from at most the first `context` samples."""
        decoded = self.model.decoder(torch.tensor(self.concepts(data, context)))
        return self.scales.observations(decoded.numpy())

    def misses(self, data: Trajectories) -> np.ndarray:
        """The errors of `predict`, in training standard deviations; NaN where not observed."""
        return (self.predict(data) - data.x) / self.scales.spread

    def loss(self, data: Trajectories) -> float:
        """The mean squared error of `predict`, as a share of the training variance."""
        return float(np.mean(self.misses(data)[data.mask] ** 2))

    def to_dict(self) -> dict[str, Any]:
        if self.provenance["custom"]:
            raise ValueError(
                "a fit with your own encoder, field or decoder cannot be rebuilt from a file; "
                "save fit.model.state_dict() with torch.save instead"
            )
        weights = {name: w.float().numpy() for name, w in self.model.state_dict().items()}
        plain = {name: getattr(self, name) for name in _PLAIN}
        return plain | {
            "kind": "fit",
            "settings": asdict(self.settings),
            "scales": asdict(self.scales),
            "context": self.model.context,
            "weights": weights,
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Fit":
        """The inverse of `to_dict`. Anything else raises ValueError, and allocates little."""
        return cls(**restored(stored))

    def save(self, path: str | Path) -> None:
        """Write the fit atomically, without pickle; `latentlaw.load` reads it."""
        archive.write_archive(path, self.to_dict())


_PLAIN = (
    "history",
    "encoder_times",
    "examples",
    "validation_loss",
    "validation_noise",
    "seconds",
    "provenance",
)
