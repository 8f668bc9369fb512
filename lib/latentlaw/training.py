"""The staged trainer: RMSProp, Adam, then limited-memory BFGS, one resumable epoch at a time."""

import copy
import math
import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import nn

from latentlaw import guides, priors, runs
from latentlaw.fit import Fit
from latentlaw.model import Model
from latentlaw.objective import Fused, Objective, Reference, flatten
from latentlaw.scales import Scales
from latentlaw.settings import Settings
from latentlaw.trajectories import Trajectories

BFGS_BLOCK = 10
"""BFGS iterations between two chances to stop and save."""

HOPELESS = 100.0
"""A scaled error that only a diverged run keeps after a hundred steps: predicting the mean gives 1."""


class Diverged(RuntimeError):
    """Training left the range in which it could recover."""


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
        return self.standard and self.device == "cpu" and self.settings.solver == "fused"

    def model(self) -> Model:
        _, length, observed = self.data.x.shape
        context = self.settings.context or length
        model = Model(self.settings, context, observed, self.data.u.shape[2])
        for name, module in (("field", self.field), ("decoder", self.decoder)):
            if module is not None:
                setattr(model, name, copy.deepcopy(module))
        return model


class Trainer:
    """Trains on the training split and watches the validation split.

    Every epoch draws from its own random stream, so a resumed run repeats an unbroken one.
    """

    def __init__(self, job: Job) -> None:
        self.job, self.settings = job, job.settings
        self.scales = Scales.of(job.data.part("train"))
        self.data = self.scales.apply(job.data)
        self.train = np.flatnonzero(job.data.split == "train")
        self.validation = np.flatnonzero(job.data.split == "validation")
        self.model = job.model().to(job.device)
        self.flat = flatten(self.model)
        solver = Fused if job.fused else Reference
        self.objective: Objective = solver(self.model, self.flat, self.data, self.settings)
        self.epoch = 0
        self.seconds = 0.0
        self.history: list[tuple[int, float, float]] = []  # epoch, training and validation error
        self.optimizer: torch.optim.Optimizer | None = None
        self.anchors: priors.Anchors | None = None
        self.bfgs_scale = 1.0

    @property
    def done(self) -> bool:
        return self.epoch >= self.settings.epochs

    def advance(self, seconds: float) -> None:
        """Train for about this long, or to the end."""
        began = time.perf_counter()
        if self.epoch == 0 and self.settings.guide != "none":
            guides.imitate(self.model, self.data[self.train], self.settings)
        every = math.ceil(self.settings.epochs / 100)
        while not self.done:
            name, left = self._stage()
            rng = np.random.default_rng([self.settings.seed, self.settings.start, self.epoch])
            epochs = min(left, BFGS_BLOCK) if name == "bfgs" else 1
            error = self._bfgs(epochs, rng) if name == "bfgs" else self._descend(name, rng)
            self.epoch += epochs
            if epochs == left:
                self.optimizer = None
            if self.epoch % every < epochs or self.done:
                held_out, _ = self.objective(self.validation, len(self.data.t), learn=False)
                self.history.append((self.epoch, error, held_out))
            steps = self.epoch * self._batches()
            if not error < (HOPELESS if self.done and steps > 100 else math.inf):
                raise self._diverged(error, steps)
            if time.perf_counter() - began > seconds:
                break
        self.seconds += time.perf_counter() - began

    def _stage(self) -> tuple[str, int]:
        """The current optimizer, and its remaining epochs."""
        ends = np.cumsum([epochs for _, epochs in self.settings.stages])
        index = int(np.searchsorted(ends, self.epoch, side="right"))
        return self.settings.stages[index][0], int(ends[index] - self.epoch)

    def _optimizer(self, name: str) -> torch.optim.Optimizer:
        if name == "rmsprop":
            return torch.optim.RMSprop([self.flat], alpha=0.9)
        if name == "adam":
            return torch.optim.Adam([self.flat], fused=True)
        return torch.optim.LBFGS(
            [self.flat],
            history_size=50,
            line_search_fn="strong_wolfe",
            tolerance_grad=0,
            tolerance_change=1e-12,
        )

    def _batches(self) -> int:
        return math.ceil(len(self.train) / self.settings.batch_size)

    def _diverged(self, error: float, step: int) -> Diverged:
        return Diverged(
            f"training diverged: the scaled error is {error:.3g} at step {step}. "
            f"Lower learning_rate (now {self.settings.learning_rate:g}), or set clip=1."
        )

    def _anchor(self, length: int, pairs: int, rng: np.random.Generator) -> None:
        if priors.wanted(self.settings):
            batch = rng.choice(self.train, pairs // 4)
            states = self.objective.states(batch, length)
            self.anchors = priors.anchors(states, self.data.u[batch, :length], pairs, rng)

    def _epsilon(self, count: int, rng: np.random.Generator) -> np.ndarray | None:
        spread = self.settings.epsilon
        return rng.normal(0, spread, (count, self.settings.latent_dim)) if spread else None

    def gradient(
        self, batch: np.ndarray, length: int, epsilon: np.ndarray | None = None
    ) -> tuple[float, float]:
        """Set the gradient of Eq. 12 plus the priors; return the error and the whole loss."""
        error, divergence = self.objective(batch, length, epsilon)
        loss = error + self.settings.beta * divergence
        if self.anchors is not None:
            penalty = priors.penalty(self.model, self.settings, self.anchors)
            penalty.backward()
            loss += penalty.item()
        return error, loss

    def _descend(self, name: str, rng: np.random.Generator) -> float:
        """One epoch of minibatch steps; returns its mean error."""
        s, slope = self.settings, self.flat.grad
        assert slope is not None
        progress = self.epoch / max(1, sum(n for kind, n in s.stages if kind != "bfgs") - 1)
        rate = s.learning_rate * (s.final_learning_rate / s.learning_rate) ** min(1, progress)
        share = min(1, s.horizon + (1 - s.horizon) * progress / 0.4)
        length = max(2, round(share * len(self.data.t)))
        self.optimizer = self.optimizer or self._optimizer(name)
        self.optimizer.param_groups[0]["lr"] = rate
        self._anchor(length, 128, rng)
        order, total = rng.permutation(self.train), 0.0
        for step in range(self._batches()):
            batch = order[step * s.batch_size : (step + 1) * s.batch_size]
            error, loss = self.gradient(batch, length, self._epsilon(len(batch), rng))
            if not math.isfinite(loss):
                raise self._diverged(loss, self.epoch * self._batches() + step + 1)
            if s.clip and (norm := float(slope.norm())) > s.clip:
                slope *= s.clip / norm
            self.optimizer.step()
            total += error * len(batch)
        return total / len(order)

    def _bfgs(self, iterations: int, rng: np.random.Generator) -> float:
        """Iterations on the whole training set, with the loss scaled to start at 1."""
        length, slope = len(self.data.t), self.flat.grad
        assert slope is not None
        if self.optimizer is None:
            self.optimizer = self._optimizer("bfgs")
            self._anchor(length, 2048, rng)
            self.bfgs_scale = 1 / max(abs(self.gradient(self.train, length)[1]), 1e-12)
        best = (math.inf, math.inf, self.flat.detach().clone())

        def closure() -> float:
            nonlocal best
            error, loss = self.gradient(self.train, length)
            if not (math.isfinite(loss) and slope.isfinite().all()):
                slope.zero_()
                return 1e6  # sends the line search back
            if loss < best[0]:
                best = (loss, error, self.flat.detach().clone())
            slope.mul_(self.bfgs_scale)
            return loss * self.bfgs_scale

        self.optimizer.param_groups[0].update(max_iter=iterations, max_eval=2 * iterations + 5)
        self.optimizer.step(closure)
        self.flat.data.copy_(best[2])
        return best[1]

    def finish(self) -> Fit:
        """The trained networks, with their validation loss from the reference solver."""
        some = self.train[:: math.ceil(len(self.train) / 256)]
        fit = Fit(
            model=copy.deepcopy(self.model).cpu().double(),
            scales=self.scales,
            settings=self.settings,
            history=np.array(self.history),
            encoder_times=self.data.t[: self.model.context],
            examples=self.objective.states(some, 2)[:, 0].cpu().double().numpy(),
            validation_loss=math.nan,
            seconds=self.seconds,
            provenance={
                "data": self.job.data.digest(),
                "custom": not self.job.standard,
                "device": self.job.device,
                "versions": runs.versions(),
            },
        )
        return replace(fit, validation_loss=fit.loss(self.job.data[self.validation]))

    def state_dict(self) -> dict[str, Any]:
        state = {name: getattr(self, name) for name in _RESUMED}
        optimizer = self.optimizer.state_dict() if self.optimizer else None
        return state | {"weights": self.flat.detach().cpu().clone(), "optimizer": optimizer}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name in _RESUMED:
            setattr(self, name, state[name])
        self.flat.data.copy_(state["weights"])
        self.optimizer = None
        if state["optimizer"] is not None:
            self.optimizer = self._optimizer(self._stage()[0])
            self.optimizer.load_state_dict(state["optimizer"])


_RESUMED = ("epoch", "seconds", "history", "anchors", "bfgs_scale")
