"""The three networks of Fig. 1 and Table 2, and the loss of Eq. 12."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from latentlaw.data.trajectories import Trajectories
from latentlaw.networks.settings import LOG_SIGMA_LIMIT, Settings


def mlp(inputs: int, width: int, outputs: int, activation: str) -> nn.Sequential:
    """Two hidden layers with Kaiming's initial weights, of variance 2 / fan-in."""
    unit = {"relu": nn.ReLU, "tanh": nn.Tanh}[activation]
    layers = nn.Linear(inputs, width), nn.Linear(width, width), nn.Linear(width, outputs)
    for layer in layers:
        nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
    return nn.Sequential(layers[0], unit(), layers[1], unit(), layers[2])


def bounded(spread: Tensor) -> Tensor:
    """log sigma from the encoder's raw output."""
    return LOG_SIGMA_LIMIT * torch.tanh(spread / LOG_SIGMA_LIMIT)


class Field(nn.Module):
    """dh/dt = f(h, u): Eq. 10, or with order 2 the pairs of Eqs. E.1, E.7 and E.8."""

    def __init__(self, latents: int, controls: int, width: int, order: int) -> None:
        super().__init__()
        self.order = order
        outputs = [latents] if order == 1 else [1] * (latents // 2)
        self.nets = nn.ModuleList(mlp(latents + controls, width, n, "tanh") for n in outputs)

    def forward(self, h: Tensor, u: Tensor) -> Tensor:
        inputs = torch.cat([h, u], dim=-1)
        if self.order == 1:
            return self.nets[0](inputs)
        acceleration = torch.cat([net(inputs) for net in self.nets], dim=-1)
        return torch.stack([h[..., 1::2], acceleration], dim=-1).flatten(-2)


class Model(nn.Module):
    """Encoder, field and decoder. Each may be replaced by any module of the same shapes."""

    def __init__(self, settings: Settings, context: int, observed: int, controls: int) -> None:
        super().__init__()
        n, width, activation = settings.latent_dim, settings.width, settings.activation
        self.context = context
        with torch.random.fork_rng(devices=[]):
            entropy = np.random.SeedSequence([settings.seed, settings.start])
            torch.default_generator.manual_seed(int(entropy.generate_state(1)[0]))
            self.encoder: nn.Module = mlp(context * observed, width, 2 * n, activation)
            self.field: nn.Module = Field(n, controls, settings.field_width, settings.order)
            self.decoder: nn.Module = mlp(n, width, observed, activation)
        with torch.no_grad():
            for layer in self.modules():
                if isinstance(layer, nn.Linear):
                    layer.weight *= settings.gain

    def encode(self, seen: Tensor) -> tuple[Tensor, Tensor]:
        """mu and log sigma of the initial state: Eq. 8."""
        mu, spread = self.encoder(seen).chunk(2, dim=-1)
        return mu, bounded(spread)


def encoder_input(scaled: Trajectories, context: int) -> np.ndarray:
    """The first `context` samples as (K, context * J), with masked ones interpolated."""
    if context > len(scaled.t):
        raise ValueError(f"the encoder needs {context} samples, but there are {len(scaled.t)}")
    return scaled.filled(context).reshape(len(scaled), -1)


def reconstruction_error(predicted: Tensor, x: Tensor, mask: Tensor) -> Tensor:
    """Eq. 12's first term, averaged over the observed entries of (..., K, I, J)."""
    axes = (-3, -2, -1)
    return ((predicted - x) * mask).square().sum(axes) / mask.sum(axes).clamp(min=1)


def kl_divergence(mu: Tensor, log_sigma: Tensor, prior_width: float) -> Tensor:
    """Appendix B's KL term, without its constant, for each trajectory and latent."""
    spread = (mu.square() + (2 * log_sigma).exp()) / prior_width**2
    return spread / 2 - log_sigma


class Outputs(NamedTuple):
    """What a loss may use of a batch, in scaled units."""

    x: Tensor  # (K, I, J), the observations; 0 where masked
    mask: Tensor  # (K, I, J), 1 where observed
    predicted: Tensor  # (K, I, J)
    h: Tensor  # (K, I, n)
    mu: Tensor  # (K, n), of the initial state
    log_sigma: Tensor  # (K, n)


Loss = Callable[[Outputs, Settings], Tensor]


def paper_loss(out: Outputs, settings: Settings) -> Tensor:
    """Eq. 12."""
    divergence = kl_divergence(out.mu, out.log_sigma, settings.prior_width).sum(dim=1).mean()
    return reconstruction_error(out.predicted, out.x, out.mask) + settings.beta * divergence
