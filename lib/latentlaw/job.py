"""One model to train, and what identifies it."""

import copy
import hashlib
from dataclasses import dataclass, replace
from importlib.metadata import version

import numpy as np
from torch import nn

from latentlaw.data.trajectories import Trajectories
from latentlaw.networks.devices import has_triton
from latentlaw.networks.model import Model
from latentlaw.networks.settings import Settings
from latentlaw.networks.training import Trainer


@dataclass(frozen=True)
class Job:
    """One model to train, on data from which the test split is removed at once.

    A user's own `field` or `decoder` replaces Table 2's.
    """

    data: Trajectories
    settings: Settings
    device: str = "cpu"
    field: nn.Module | None = None
    decoder: nn.Module | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "data", self.data.part("train", "validation"))

    @property
    def standard(self) -> bool:
        return self.field is None and self.decoder is None

    @property
    def fused(self) -> bool:
        compiled = self.device == "cpu" or has_triton()
        return self.standard and compiled and self.settings.solver == "fused"

    @property
    def batched(self) -> bool:
        return self.fused and self.device == "cuda"

    @property
    def schedule(self) -> tuple[object, ...]:
        """What jobs must have in common to step together on a GPU."""
        data, settings = self.data, replace(self.settings, latent_dim=2, seed=0, start=0)
        return settings, data.t.tobytes(), data.x.shape, data.u.shape, np.sum(data.split == "train")

    def model(self) -> Model:
        _, length, observed = self.data.x.shape
        context = self.settings.context or length
        model = Model(self.settings, context, observed, self.data.u.shape[2])
        for name, module in (("field", self.field), ("decoder", self.decoder)):
            if module is not None:
                setattr(model, name, copy.deepcopy(module))
        return model

    def trainer(self) -> Trainer:
        return Trainer(
            self.data, self.settings, self.model(), self.device, self.fused, not self.standard
        )

    def key(self) -> str:
        """A name that changes with the data, any setting, the version and a user's own modules."""
        digest = hashlib.sha256(
            f"{version('latentlaw')}{self.data.digest()}{self.settings}".encode()
        )
        for module in (self.field, self.decoder):
            if module is not None:
                weights = [weight.tolist() for weight in module.state_dict().values()]
                digest.update(f"{module!r}{weights}".encode())
        return digest.hexdigest()[:16]

    def expected_seconds(self) -> float:
        """A rough cost on one laptop core, from the number of samples that pass through."""
        s, samples = self.settings, np.sum(self.data.split == "train") * len(self.data.t)
        networks = s.latent_dim // 2 if s.order == 2 else 1
        each = 2.5e-7 * (s.width / 64) ** 2 + 3e-7 * networks * (s.field_width / 16) ** 2 + 8e-8
        guide = 0.2 * min(100, s.epochs) * (s.guide != "none")
        return float(s.epochs * samples * each * (1 if self.fused else 60) + guide + 0.1)
