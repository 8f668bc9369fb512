"""The staged trainer: RMSProp, Adam, limited-memory BFGS or SOAP, one resumable epoch at a time."""

import copy
import math
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from latentlaw.data.scales import Scales
from latentlaw.data.trajectories import Trajectories
from latentlaw.networks import dimension, priors
from latentlaw.networks.agreement import require_agreement
from latentlaw.networks.fit import Fit
from latentlaw.networks.kernels.gpu_loss import Single
from latentlaw.networks.kernels.soap import Soap
from latentlaw.networks.model import Loss, Model
from latentlaw.networks.objective import Fused, Objective, Reference, flatten
from latentlaw.networks.settings import ROUND, Settings
from latentlaw.support import provenance

HOPELESS = 100.0
"""A scaled error that only a diverged run keeps for a hundred steps; the mean scores 1."""


class Diverged(RuntimeError):
    """Training left the range in which it could recover."""


class Plan(NamedTuple):
    """One minibatch epoch: its learning rate, its horizon, and its shuffled trajectories."""

    rate: float
    length: int
    order: np.ndarray
    epsilon: np.ndarray | None


def make_optimizer(name: str, weights: list[nn.Parameter]) -> torch.optim.Optimizer:
    graphed = weights[0].is_cuda
    if name == "rmsprop":
        return torch.optim.RMSprop(weights, alpha=0.9, capturable=graphed)
    if name == "adam":
        return torch.optim.Adam(weights, fused=True, capturable=graphed)
    return torch.optim.LBFGS(
        weights,
        history_size=50,
        line_search_fn="strong_wolfe",
        tolerance_grad=0,
        tolerance_change=1e-12,
    )


class Trainer:
    """Trains on the training split and watches the validation split.

    `custom` says that the model has modules of the user's own, and `loss` replaces Eq. 12.
    Every epoch draws from its own random stream, so a resumed run repeats an unbroken one.
    """

    def __init__(
        self,
        data: Trajectories,
        settings: Settings,
        model: Model,
        device: str,
        fused: bool,
        custom: bool = False,
        loss: Loss | None = None,
    ) -> None:
        self.unscaled, self.settings, self.device, self.custom = data, settings, device, custom
        self.scales = Scales.of(data.part("train"), settings.time_step)
        if not settings.standardise:
            self.scales = self.scales.unstandardised()
        self.data = self.scales.apply(data)
        self.train = np.flatnonzero(data.split == "train")
        self.validation = np.flatnonzero(data.split == "validation")
        self.model = model.to(device)
        self.flat = flatten(self.model)
        problem = self.model, self.flat, self.data, settings
        if fused:
            kernel = Fused if device == "cpu" else Single
            require_agreement(kernel, settings, model.context, self.data, device)
        self.objective: Objective = kernel(*problem) if fused else Reference(*problem, loss=loss)
        self.epoch = 0
        self.seconds = 0.0
        self.history: list[tuple[int, float, float]] = []  # epoch, training and validation error
        self.optimizer: torch.optim.Optimizer | Soap | None = None
        self.anchors: priors.Anchors | None = None
        self.bfgs_scale = 1.0
        self.kept: tuple[float, Tensor] | None = None
        self.failure: Diverged | None = None

    @property
    def done(self) -> bool:
        return self.epoch >= self.settings.epochs

    def stage(self) -> tuple[str, int]:
        """The current optimizer, and its remaining epochs."""
        ends = np.cumsum([epochs for _, epochs in self.settings.stages])
        index = int(np.searchsorted(ends, self.epoch, side="right"))
        return self.settings.stages[index][0], int(ends[index] - self.epoch)

    def record(self, error: float, epochs: int) -> None:
        """Count finished epochs, validate now and then, and notice divergence."""
        name, left = self.stage()
        if epochs == left:
            self.optimizer = None
        interval = math.ceil(self.settings.epochs / (20 if name == "soap" else 100))
        self.epoch += epochs
        steps = self.epoch * self._batches()
        if not error < (HOPELESS if self.done and steps > 100 else math.inf):
            self._fail(error, steps)
        elif self.epoch % interval < epochs or epochs == left:
            held_out, _ = self.objective(self.validation, len(self.data.t), learn=False)
            self.history.append((self.epoch, error, held_out))
            if name == "soap":
                self._keep_best(held_out, epochs == left)

    def _keep_best(self, held_out: float, last: bool) -> None:
        """SOAP soon fits a small data set's noise, so it ends on its best validated weights."""
        if self.kept is None or held_out < self.kept[0] or math.isnan(self.kept[0]):
            self.kept = held_out, self.flat.detach().clone()
        if last:
            self.flat.data.copy_(self.kept[1])
            self.kept = None

    def _stream(self) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed, self.settings.start, self.epoch])

    def _optimizer(self, name: str) -> torch.optim.Optimizer | Soap:
        return (
            Soap(self.model, self.flat, self.settings)
            if name == "soap"
            else make_optimizer(name, [self.flat])
        )

    def _batches(self) -> int:
        return math.ceil(len(self.train) / self.settings.batch_size)

    def _fail(self, error: float, step: int) -> None:
        self.failure = self.failure or Diverged(
            f"training diverged: the scaled error is {error:.3g} at step {step}. "
            f"Lower learning_rate (now {self.settings.learning_rate:g})."
        )

    def _anchor(self, length: int, pairs: int, rng: np.random.Generator) -> None:
        if priors.wanted(self.settings):
            batch = rng.choice(self.train, pairs // 4)
            states = self.objective.states(batch, length)
            self.anchors = priors.anchors(states, self.data.u[batch, :length], pairs, rng)

    def add_priors(self) -> Tensor | float:
        """Add the priors' gradient, and return their value."""
        if self.anchors is None:
            return 0.0
        penalty = priors.penalty(self.model, self.settings, self.anchors)
        penalty.backward()
        return penalty.detach()

    def clip(self) -> None:
        if self.settings.clip and (slope := self.flat.grad) is not None:
            slope *= (self.settings.clip / slope.norm()).clamp_(max=1)

    def gradient(
        self, batch: np.ndarray, length: int, epsilon: np.ndarray | None = None
    ) -> tuple[float, float]:
        """Set the gradient of the loss plus the priors; return the error and that sum."""
        error, loss = self.objective(batch, length, epsilon)
        return error, loss + float(self.add_priors())

    def plan(self, name: str) -> Plan:
        """Prepare the next minibatch epoch."""
        s, rng = self.settings, self._stream()
        progress = self.epoch / max(1, sum(n for kind, n in s.stages if kind != "bfgs") - 1)
        rate = s.rate(name, min(1, progress))
        share = min(1, s.horizon + (1 - s.horizon) * progress / 0.4) if s.tries == 1 else 1
        length = max(2, round(share * len(self.data.t)))
        self.optimizer = self.optimizer or self._optimizer(name)
        self._anchor(length, 128, rng)
        order = rng.permutation(self.train)
        order = np.resize(order, ROUND * s.batch_size) if name == "soap" else order
        epsilon = rng.normal(0, s.epsilon, (len(order), s.latent_dim)) if s.epsilon else None
        return Plan(rate, length, order, epsilon)

    def descend(self, plan: Plan) -> float:
        """One epoch of minibatch steps; returns its mean error."""
        assert self.optimizer is not None
        self.optimizer.param_groups[0]["lr"] = plan.rate
        size, total = self.settings.batch_size, 0.0
        for step in range(math.ceil(len(plan.order) / size)):
            rows = slice(step * size, (step + 1) * size)
            epsilon = None if plan.epsilon is None else plan.epsilon[rows]
            error, loss = self.gradient(plan.order[rows], plan.length, epsilon)
            if not math.isfinite(loss):
                self._fail(loss, self.epoch * self._batches() + step + 1)
                return loss
            self.clip()
            self.optimizer.step(partial(float, error))
            total += error * len(plan.order[rows])
        return total / len(plan.order)

    def bfgs(self, iterations: int) -> float:
        """Iterations on the whole training set, with the loss scaled to start at 1."""
        length, slope = len(self.data.t), self.flat.grad
        assert slope is not None
        if self.optimizer is None:
            self.optimizer = make_optimizer("bfgs", [self.flat])
            self._anchor(length, 2048, self._stream())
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

        assert isinstance(self.optimizer, torch.optim.LBFGS)
        self.optimizer.param_groups[0].update(max_iter=iterations, max_eval=2 * iterations + 5)
        self.optimizer.step(closure)
        self.flat.data.copy_(best[2])
        return best[1]

    def finish(self) -> Fit:
        """The trained networks, with their validation loss from the reference solver."""
        some = self.train[:: math.ceil(len(self.train) / 256)]
        variance = np.mean((self.scales.spread / self.scales.x_std) ** 2)
        fit = Fit(
            model=copy.deepcopy(self.model).cpu().double().eval(),
            scales=self.scales,
            settings=self.settings,
            history=np.reshape(self.history, (-1, 3)) / [1, variance, variance],
            encoder_times=self.data.t[: self.model.context],
            examples=self.objective.states(some, 2)[:, 0].cpu().double().numpy(),
            validation_loss=math.nan,
            seconds=self.seconds,
            provenance={
                "data": self.unscaled.digest(),
                "custom": self.custom,
                "device": self.device,
                "versions": provenance.versions(),
            },
        )
        held_out = self.unscaled[self.validation]
        misses = fit.misses(held_out)
        loss = float(np.mean(misses[held_out.mask] ** 2))
        return replace(fit, validation_loss=loss, validation_noise=dimension.white_part(misses))

    def state_dict(self) -> dict[str, Any]:
        """All that training has changed, on the CPU, so that any process and device can resume."""
        state = {name: getattr(self, name) for name in _RESUMED}
        optimizer = self.optimizer.state_dict() if self.optimizer else None
        return _copied(state | {"model": self.model.state_dict(), "optimizer": optimizer}, "cpu")

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name in _RESUMED:
            setattr(self, name, _copied(state[name], self.device))
        self.model.load_state_dict(state["model"])
        self.optimizer = None
        if state["optimizer"] is not None:
            self.optimizer = self._optimizer(self.stage()[0])
            moments = _copied(state["optimizer"]["state"], "cpu")  # torch would update the caller's
            self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})


_RESUMED = ("epoch", "seconds", "history", "anchors", "bfgs_scale", "kept")


def _copied(value: Any, device: str) -> Any:
    """Nested containers, with a copy of each tensor on `device`."""
    if isinstance(value, dict):
        return {key: _copied(item, device) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_copied(item, device) for item in value)
    return value.detach().to(device, copy=True) if isinstance(value, Tensor) else value
