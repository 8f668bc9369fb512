"""The three networks of Fig. 1 and Table 2, and the loss of Eq. 12."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from latentlaw.data.trajectories import Trajectories
from latentlaw.networks.settings import LOG_SIGMA_LIMIT, Settings


def mlp(inputs: int, width: int, outputs: int, activation: str, weights: str) -> nn.Sequential:
    """Two hidden layers, with either kind of Kaiming's initial weights."""
    unit = {"relu": nn.ReLU, "tanh": nn.Tanh}[activation]
    layers = nn.Linear(inputs, width), nn.Linear(width, width), nn.Linear(width, outputs)
    for layer in layers if weights == "normal" else ():
        nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
    return nn.Sequential(layers[0], unit(), layers[1], unit(), layers[2])


class Shape(NamedTuple):
    """Of one network."""

    inputs: int  # with any products
    width: int  # 0 leaves only the shortcut
    outputs: int
    activation: str
    stride: int = 1  # 2 reads only the positions of (position, velocity) pairs
    products: bool = False  # whether the products of what it reads are inputs too


class Shortcut(nn.Module):
    """A linear layer, added to an `mlp` of the same inputs unless the width is 0."""

    def __init__(self, shape: Shape, weights: str) -> None:
        super().__init__()
        self.shape, self.linear = shape, nn.Linear(shape.inputs, shape.outputs)
        self.hidden = mlp(*shape[:4], weights) if shape.width else None

    def forward(self, x: Tensor) -> Tensor:
        x = x[..., :: self.shape.stride]
        if self.shape.products:
            i, j = torch.tril_indices(x.shape[-1], x.shape[-1])
            x = torch.cat([x, x[..., i] * x[..., j]], dim=-1)
        return self.linear(x) if self.hidden is None else self.linear(x) + self.hidden(x)


def shapes(s: Settings, context: int, observed: int, controls: int) -> list[Shape]:
    """The encoder, each network of the field, and the decoder.

    Unless the `structure` is plain, each has a shortcut, the field also takes the products of h
    with u, and the decoder those of h with itself. A linear field has no hidden layers. Nor has a
    linear decoder, which takes no products, and of a second-order state only the positions.
    """
    n, plain = s.latent_dim, s.structure == "plain"
    seen = context * (observed + controls * s.encoder_controls)
    inputs = n + controls * (1 if plain else 1 + n)
    width = 0 if s.structure == "linear_field" else s.field_width
    rates = [n] if s.order == 1 else [1] * (n // 2)
    pairs = 0 if plain else n * (n + 1) // 2
    decoder = Shape(n + pairs, s.width, observed, s.activation, products=not plain)
    if s.structure == "linear_decoder":
        decoder = Shape(n // s.order, 0, observed, s.activation, stride=s.order)
    fields = [Shape(inputs, width, outputs, "tanh") for outputs in rates]
    return [Shape(seen, s.width, 2 * n, s.activation), *fields, decoder]


def bounded(spread: Tensor) -> Tensor:
    """log sigma from the encoder's raw output."""
    return LOG_SIGMA_LIMIT * torch.tanh(spread / LOG_SIGMA_LIMIT)


class Field(nn.Module):
    """dh/dt = f(h, u): Eq. 10, or with order 2 the pairs of Eqs. E.1, E.7 and E.8."""

    def __init__(self, nets: Sequence[nn.Module], order: int, products: bool) -> None:
        super().__init__()
        self.nets, self.order, self.products = nn.ModuleList(nets), order, products

    def forward(self, h: Tensor, u: Tensor) -> Tensor:
        both = [(u[..., None] * h[..., None, :]).flatten(-2)] if self.products else []
        inputs = torch.cat([h, u, *both], dim=-1)
        if self.order == 1:
            return self.nets[0](inputs)
        acceleration = torch.cat([net(inputs) for net in self.nets], dim=-1)
        return torch.stack([h[..., 1::2], acceleration], dim=-1).flatten(-2)


def _calm(encoder: Any, fields: Sequence[Any], decoder: Any) -> None:
    """Start with nearly one initial state for all, a field nearly at rest, and a plain readout."""
    for net in fields:
        net.linear.weight.zero_()
        net.linear.bias.zero_()
    quiet = [net.hidden[-1] for net in (*fields, decoder) if net.hidden]
    for layer in (encoder.linear, encoder.hidden[0], *quiet):
        layer.weight *= 0.1
    for layer in quiet:
        layer.bias.zero_()


class Model(nn.Module):
    """Encoder, field and decoder. Each may be replaced by any module of the same shapes."""

    def __init__(self, settings: Settings, context: int, observed: int, controls: int) -> None:
        super().__init__()
        self.context, self.encoder_controls = context, settings.encoder_controls
        self.shapes = shapes(settings, context, observed, controls)
        plain, weights = settings.structure == "plain", settings.weights
        with torch.random.fork_rng(devices=[]):
            entropy = np.random.SeedSequence([settings.seed, settings.start])
            torch.default_generator.manual_seed(int(entropy.generate_state(1)[0]))
            encoder, *nets, decoder = (
                mlp(*shape[:4], weights) if plain else Shortcut(shape, weights)
                for shape in self.shapes
            )
        self.encoder: nn.Module = encoder
        self.field: nn.Module = Field(nets, settings.order, not plain)
        self.decoder: nn.Module = decoder
        with torch.no_grad():
            for layer in self.modules():
                if isinstance(layer, nn.Linear):
                    layer.weight *= settings.gain
            if not plain:
                _calm(encoder, nets, decoder)

    def seen(self, scaled: Trajectories) -> np.ndarray:
        """What the encoder reads: the first samples, blanks interpolated; then any controls."""
        if (context := self.context) > len(scaled.t):
            raise ValueError(f"the encoder needs {context} samples, but there are {len(scaled.t)}")
        parts = [scaled.filled(context), scaled.u[:, : context * self.encoder_controls]]
        return np.hstack([part.reshape(len(scaled), -1) for part in parts])

    def encode(self, seen: Tensor) -> tuple[Tensor, Tensor]:
        """mu and log sigma of the initial state: Eq. 8."""
        mu, spread = self.encoder(seen).chunk(2, dim=-1)
        return mu, bounded(spread)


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
