"""The loss on one data set, with its gradient, through either solver."""

from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from latentlaw.data.trajectories import Trajectories
from latentlaw.networks.kernels import cpu_loss
from latentlaw.networks.kernels.cpu_rollout import Flow
from latentlaw.networks.kernels.layers import Net
from latentlaw.networks.model import (
    Field,
    Loss,
    Model,
    Outputs,
    Shape,
    paper_loss,
    reconstruction_error,
)
from latentlaw.networks.settings import LOG_SIGMA_LIMIT, Settings
from latentlaw.ode import control, reference

TOLERANCE = 1e-6
"""For a step over several samples, which the CPU kernel takes where the control is constant."""


def flatten(model: nn.Module) -> nn.Parameter:
    """One vector that shares its memory, and its gradient's, with all of a model's weights."""
    flat = nn.Parameter(nn.utils.parameters_to_vector(model.parameters()).detach())
    flat.grad = torch.zeros_like(flat)
    sizes = [weight.numel() for weight in model.parameters()]
    views = zip(model.parameters(), flat.data.split(sizes), flat.grad.split(sizes), strict=True)
    for weight, value, slope in views:
        weight.data, weight.grad = value.view_as(weight), slope.view_as(weight)
    return flat


def arrays(scaled: Trajectories, model: Model, substeps: int) -> cpu_loss.Arrays:
    """What a kernel needs of a data set."""
    parts = (
        model.seen(scaled),
        np.nan_to_num(scaled.x),
        scaled.mask,
        control.at_stages(control.pieces(scaled.t, scaled.u, scaled.hold), substeps),
        np.repeat(np.diff(scaled.t) / substeps, substeps),
    )
    return cpu_loss.Arrays(*(np.ascontiguousarray(part, dtype=np.float32) for part in parts))


class Objective(Protocol):
    def __call__(
        self, batch: np.ndarray, length: int, epsilon: np.ndarray | None = None, learn: bool = True
    ) -> tuple[float, float]:
        """The reconstruction error and the loss of a batch's first `length` samples.

        With `learn`, the flat vector's gradient becomes that of the loss.
        """

    def states(self, batch: np.ndarray, length: int) -> Tensor:
        """The latent states (batch, length, n), without gradients."""


class Fused:
    """The compiled CPU kernel, reading and writing the flat vector in place."""

    def __init__(
        self, model: Model, flat: nn.Parameter, scaled: Trajectories, settings: Settings
    ) -> None:
        assert flat.grad is not None and isinstance(model.field, Field)
        self.settings = settings
        self.theta, self.slope = flat.detach().numpy(), flat.grad.numpy()

        def describe(net: nn.Module, shape: Shape) -> Net:
            start = (next(net.parameters()).data_ptr() - flat.data_ptr()) // flat.element_size()
            relu = shape.activation == "relu" and shape.width > 0
            return Net(start, *shape[:3], int(relu), int(settings.structure != "plain"))

        modules = model.encoder, *model.field.nets, model.decoder
        encoder, *nets, decoder = map(describe, modules, model.shapes)
        flow = Flow(nets[0], len(nets), settings.latent_dim, settings.order - 1, scaled.u.shape[2])
        self.nets = encoder, flow, decoder
        self.arrays = arrays(scaled, model, settings.substeps)
        self.work = cpu_loss.workspace(*self.nets, len(self.arrays.dt) + 1)
        self.tolerance = TOLERANCE * (settings.substeps == 1 and control.constant(scaled.u))

    def _run(
        self, batch: np.ndarray, length: int, epsilon: np.ndarray | None, learn: bool, kept: int
    ) -> tuple[tuple[float, float], np.ndarray]:
        n, beta, width = self.settings.latent_dim, self.settings.beta, self.settings.prior_width
        epsilon = np.zeros((len(batch), n)) if epsilon is None else epsilon
        visited = np.empty((kept, length, n), np.float32)
        error, divergence = cpu_loss.loss(
            *self.nets, self.theta, self.slope, self.arrays, batch, length, epsilon, beta, width,
            LOG_SIGMA_LIMIT, self.tolerance, self.work, visited, learn,
        )  # fmt: skip
        return (error, error + beta * divergence), visited

    def __call__(
        self, batch: np.ndarray, length: int, epsilon: np.ndarray | None = None, learn: bool = True
    ) -> tuple[float, float]:
        return self._run(batch, length, epsilon, learn, 0)[0]

    def states(self, batch: np.ndarray, length: int) -> Tensor:
        return torch.from_numpy(self._run(batch, length, None, False, len(batch))[1])


class Reference:
    """The modules themselves, the adaptive solver and autograd, on the flat vector's device."""

    def __init__(
        self,
        model: Model,
        flat: nn.Parameter,
        scaled: Trajectories,
        settings: Settings,
        tolerance: float = 1e-6,
        method: str = "tsitouras",
        loss: Loss | None = None,
    ) -> None:
        self.model, self.flat, self.settings = model, flat, settings
        self.tolerance, self.method, self.loss = tolerance, method, loss or paper_loss
        self.t, self.x = flat.new_tensor(scaled.t), flat.new_tensor(np.nan_to_num(scaled.x))
        self.mask = flat.new_tensor(scaled.mask)
        self.seen = flat.new_tensor(model.seen(scaled))
        self.pieces = flat.new_tensor(control.pieces(scaled.t, scaled.u, scaled.hold))

    def _solve(self, h0: Tensor, batch: np.ndarray, length: int) -> Tensor:
        return reference.solve(
            self.model.field,
            h0,
            self.t[:length],
            self.pieces[batch, : length - 1],
            adjoint=self.settings.solver == "adjoint",
            tolerance=self.tolerance,
            method=self.method,
        )

    def __call__(
        self, batch: np.ndarray, length: int, epsilon: np.ndarray | None = None, learn: bool = True
    ) -> tuple[float, float]:
        with torch.set_grad_enabled(learn):
            mu, log_sigma = self.model.encode(self.seen[batch])
            h0 = mu if epsilon is None else mu + log_sigma.exp() * mu.new_tensor(epsilon)
            h = self._solve(h0, batch, length)
            predicted = self.model.decoder(h)
            x, mask = self.x[batch, :length], self.mask[batch, :length]
            loss = self.loss(Outputs(x, mask, predicted, h, mu, log_sigma), self.settings)
            if learn:
                assert self.flat.grad is not None
                self.flat.grad.zero_()
                loss.backward()
        return reconstruction_error(predicted, x, mask).item(), loss.item()

    @torch.no_grad()
    def states(self, batch: np.ndarray, length: int) -> Tensor:
        return self._solve(self.model.encode(self.seen[batch])[0], batch, length)
