"""One model to train, and what identifies it."""

import copy
import hashlib
import inspect
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import version

import numpy as np
import torch
from torch import nn

from latentlaw.data.trajectories import Trajectories
from latentlaw.networks.agreement import random_problem
from latentlaw.networks.culling import heats
from latentlaw.networks.devices import has_triton
from latentlaw.networks.model import Loss, Model
from latentlaw.networks.objective import Reference, flatten
from latentlaw.networks.settings import ROUND, Settings
from latentlaw.networks.training import Trainer
from latentlaw.support.provenance import PACKAGE, source_digest
from latentlaw.support.workers import one_thread

SOURCES = (
    "job.py",
    "networks",
    "networks/kernels",
    "ode",
    "data/scales.py",
    "data/trajectories.py",
)
"""The code that decides a fit. A guide adds `laws`."""


def _code(guided: bool) -> str:
    return source_digest(*(PACKAGE / name for name in SOURCES + ("laws",) * guided))


_IMPORTED = {guided: _code(guided) for guided in (False, True)}


@dataclass(frozen=True)
class Job:
    """One model to train, on data from which the test split is removed at once.

    A user's own `encoder`, `field` or `decoder` replaces Table 2's, and `loss` replaces Eq. 12.
    """

    data: Trajectories
    settings: Settings
    device: str = "cpu"
    field: nn.Module | None = None
    decoder: nn.Module | None = None
    encoder: nn.Module | None = None
    loss: Loss | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "data", self.data.part("train", "validation"))
        if self.settings.cpu_only:
            object.__setattr__(self, "device", "cpu")
        if not self.standard:
            if self.settings.tries > 1:
                raise ValueError("tries draws new networks, so it cannot take your own modules")
            self._check_shapes()

    @property
    def modules(self) -> dict[str, nn.Module]:
        """The user's own."""
        given = {"encoder": self.encoder, "field": self.field, "decoder": self.decoder}
        return {name: module for name, module in given.items() if module is not None}

    @property
    def standard(self) -> bool:
        return not self.modules

    @property
    def fused(self) -> bool:
        compiled = self.device != "cuda" or has_triton()
        return self.standard and self.loss is None and compiled and self.settings.solver == "fused"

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
        for name, module in self.modules.items():
            setattr(model, name, copy.deepcopy(module).to("cpu", torch.float32))
        return model

    @torch.no_grad()
    def _check_shapes(self) -> None:
        model, n, (_, _, observed) = (
            self.model().eval(),
            self.settings.latent_dim,
            self.data.x.shape,
        )
        shapes: dict[str, tuple[list[tuple[int, ...]], tuple[int, ...]]] = {
            "encoder": ([(3, model.shapes[0].inputs)], (3, 2 * n)),
            "field": ([(3, n), (3, self.data.u.shape[2])], (3, n)),
            "decoder": ([(3, 5, n)], (3, 5, observed)),
        }
        for name in self.modules:
            inputs, wanted = shapes[name]
            rule = f"{name} must map {' and '.join(map(str, inputs))} to {wanted}"
            try:
                found = tuple(getattr(model, name)(*map(torch.zeros, inputs)).shape)
            except (RuntimeError, TypeError, AttributeError) as error:
                raise ValueError(f"{rule}, but fails: {error}") from error
            if found != wanted:
                raise ValueError(f"{rule}, but gives {found}")

    def trainer(self) -> Trainer:
        device, custom = "cuda" if self.device == "cuda" else "cpu", not self.standard
        return Trainer(
            self.data, self.settings, self.model(), device, self.fused, custom, self.loss
        )

    @one_thread()
    def _own_code(self) -> str:
        """A user's modules and loss: their text, and their results, for whatever else they read."""
        model, (_, _, observed) = self.model(), self.data.x.shape
        data = random_problem(4, max(model.context, 3), observed, self.data.u.shape[2], seed=0)
        flat = flatten(model)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(0)
            objective = Reference(model, flat, data, self.settings, loss=self.loss)
            terms = objective(np.arange(len(data)), len(data.t))
        assert flat.grad is not None
        parts = [model, terms, flat.tolist(), flat.grad.tolist()]
        for function in (self.loss, *(type(module).forward for module in model.modules())):
            with suppress(OSError, TypeError):  # it has no source
                parts.append(inspect.getsource(function))  # type: ignore[arg-type]
        return repr(parts)

    def key(self) -> str:
        """A name that changes with the data, any setting, and the library's or a user's code.

        After an edit, this process runs the source that it imported and a new worker runs the
        one on disk, so both count.
        """
        guided = self.settings.guide != "none"
        parts = [version("latentlaw"), _IMPORTED[guided], _code(guided), self.data.digest()]
        own = self._own_code() if self.modules or self.loss is not None else ""
        return hashlib.sha256(f"{parts}{self.settings}{own}".encode()).hexdigest()[:16]

    def expected_seconds(self) -> float:
        """A rough cost on one laptop core, from the number of samples that pass through."""
        s, samples = self.settings, np.sum(self.data.split == "train") * len(self.data.t)
        networks = s.latent_dim // 2 if s.order == 2 else 1
        each = 2.5e-7 * (s.width / 64) ** 2 + 3e-7 * networks * (s.field_width / 16) ** 2 + 8e-8
        guide = 0.2 * min(100, s.epochs) * (s.guide != "none")
        rounds = dict(s.stages).get("soap", 0) + sum(tries * epochs for tries, epochs in heats(s))
        small = 1.2e-7 + 2e-7 * networks * (s.structure != "linear_field") * s.field_width / 16
        work = (s.epochs - dict(s.stages).get("soap", 0)) * samples * each
        work += rounds * ROUND * (1e-4 + s.batch_size * len(self.data.t) * small)
        return float(work * (1 if self.fused else 60) + guide + 0.1)
