"""Eq. 12 for many models as one batch, through the GPU kernels.

The models may differ in latent dimension. Their weights are gathered into arrays of one padded
shape, and the gradients are gathered back, so the modules stay the only definition.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from latentlaw.data.trajectories import Trajectories
from latentlaw.networks.model import Field, Model, bounded, kl_divergence, reconstruction_error
from latentlaw.networks.objective import arrays
from latentlaw.networks.settings import Settings
from latentlaw.ode.tableau import TSIT5


def _padded(size: int) -> int:
    return max(16, 1 << (size - 1).bit_length())


def field_shape(settings: Sequence[Settings], controls: int) -> tuple[int, int]:
    """The padded inputs and hidden width of the one network that stands for these fields."""
    most, first = max(s.latent_dim for s in settings), settings[0]
    branches = most // 2 if first.order == 2 else 1
    return _padded(most + controls), _padded(first.field_width * branches)


def _indices(
    model: Model, flat: Tensor, first: int, n: int, most: int, sizes: tuple[int, int]
) -> list[np.ndarray]:
    """Padded layers, each a matrix over a row of biases, of positions counted from `first`.

    Position 0 is the padding. The order is the encoder's layers, the decoder's, the field's.
    """

    def layers(net: nn.Module) -> list[np.ndarray]:
        found = []
        for layer in (m for m in net.children() if isinstance(m, nn.Linear)):
            start = first + (layer.weight.data_ptr() - flat.data_ptr()) // flat.element_size()
            weight, bias = np.split(
                start + np.arange(layer.weight.numel() + layer.out_features), [-layer.out_features]
            )
            found.append(np.vstack([weight.reshape(layer.weight.shape).T, bias]))
        return found

    assert isinstance(model.field, Field)
    encoder, decoder = layers(model.encoder), layers(model.decoder)
    encoder[2] = np.hstack(
        [np.pad(half, [(0, 0), (0, most - n)]) for half in np.hsplit(encoder[2], 2)]
    )
    decoder[0] = np.insert(decoder[0], [n] * (most - n), 0, axis=0)
    p, w = sizes
    field = [np.zeros(shape, int) for shape in ((p + 1, w), (w + 1, w), (w + 1, p))]
    for branch, net in enumerate(model.field.nets):
        one, two, three = layers(net)
        units = branch * len(two.T) + np.arange(len(two.T))
        inputs = np.r_[:n, most : most + len(one) - 1 - n, p]
        outputs = np.arange(n) if model.field.order == 1 else [2 * branch + 1]
        field[0][np.ix_(inputs, units)] = one
        field[1][np.ix_(np.r_[units, w], units)] = two
        field[2][np.ix_(np.r_[units, w], outputs)] = three
    return encoder + decoder + field


class Ensemble:
    """Models that differ only in `latent_dim`, `seed` and `start`, on data of one shape."""

    def __init__(
        self,
        models: Sequence[Model],
        flats: Sequence[nn.Parameter],
        data: Sequence[Trajectories],
        settings: Sequence[Settings],
    ) -> None:
        self.flats, self.settings, like = flats, settings[0], flats[0].detach()
        dims = np.array([s.latent_dim for s in settings])
        most, second = int(dims.max()), self.settings.order == 2
        p, self.width = field_shape(settings, data[0].u.shape[2])
        firsts = np.cumsum([1, *map(len, flats)])
        layouts = [
            _indices(model, flat, first, n, most, (p, self.width))
            for model, flat, first, n in zip(models, flats, firsts, dims, strict=False)
        ]
        self.shapes = [layer.shape for layer in layouts[0][:6]]
        index = np.array(
            [np.concatenate([layer.ravel() for layer in layers]) for layers in layouts]
        )
        self.gather = torch.tensor(index, device=like.device)
        self.scatter = self.gather.flatten().argsort()[-(firsts[-1] - 1) :]
        self.used = like.new_tensor(np.arange(most) < dims[:, None])[:, None]
        links = np.zeros((len(dims), p, p))
        for m, n in enumerate(dims if second else []):
            links[m, range(1, n, 2), range(0, n, 2)] = 1
        self.links, self.a = like.new_tensor(links), like.new_tensor(TSIT5.a)
        digests = [d.digest() for d in data]
        distinct = {digest: i for i, digest in enumerate(digests)}
        prepared = [arrays(data[i], models[0], self.settings.substeps) for i in distinct.values()]
        self.seen, self.x, self.mask, self.controls, dt = (
            like.new_tensor(np.stack(parts)) for parts in zip(*prepared, strict=True)
        )
        self.dt = dt[0]
        sources = [[[*distinct].index(digest)] for digest in digests]
        self.source = torch.tensor(sources, device=like.device)

    def _apply(self, layers: Sequence[Tensor], x: Tensor) -> Tensor:
        unit = getattr(torch, self.settings.activation)
        for depth, layer in enumerate(layers):
            x = torch.baddbmm(layer[:, -1:], unit(x) if depth else x, layer[:, :-1])
        return x

    def evaluate(
        self, batch: Tensor, weight: Tensor, epsilon: Tensor, learn: bool
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Each model's error, loss and states on its row of `batch` (M, B).

        `weight` (B, I) is 1 for the samples that count, so shapes can stay fixed as the batch
        and horizon change. With `learn`, the models' gradients become those of Eq. 12. Nothing
        here waits for the device.
        """
        from latentlaw.networks.kernels.gpu_rollout import (
            Rollout,  # Triton comes only with CUDA builds of torch
        )

        with torch.no_grad():
            padded = torch.cat([weight.new_zeros(1), *self.flats])[self.gather]
        at, s, length = (self.source, batch), self.settings, weight.shape[1]
        with torch.set_grad_enabled(learn):
            counts = [rows * columns for rows, columns in self.shapes]
            *pieces, field = padded.requires_grad_().split(
                [*counts, padded.shape[1] - sum(counts)], 1
            )
            layers = [
                piece.unflatten(1, shape) for piece, shape in zip(pieces, self.shapes, strict=True)
            ]
            mu, spread = self._apply(layers[:3], self.seen[at]).chunk(2, dim=-1)
            log_sigma = bounded(spread)
            h0 = mu + log_sigma.exp() * epsilon * self.used
            steps = (length - 1) * s.substeps
            controls, dt = self.controls[at][:, :, :steps], self.dt[:steps]
            h = Rollout.apply(field, h0, controls, self.links, self.a, dt, self.width)
            h = h[:, :, :: s.substeps]
            predicted = self._apply(layers[3:], h.flatten(1, 2)).unflatten(1, weight.shape)
            mask = self.mask[at][:, :, :length] * weight[..., None]
            error = reconstruction_error(predicted, self.x[at][:, :, :length], mask)
            terms = kl_divergence(mu, log_sigma, s.prior_width) * self.used * weight[:, :1]
            loss = error + s.beta * terms.sum(dim=(1, 2)) / weight[:, 0].sum()
            if learn:
                (slope,) = torch.autograd.grad(loss.sum(), padded)
                slopes = slope.flatten()[self.scatter].split([*map(len, self.flats)])
                torch._foreach_copy_([f.grad for f in self.flats if f.grad is not None], slopes)
        return error.detach(), loss.detach(), h.detach()


class Single:
    """An ensemble of one, as an `Objective`."""

    def __init__(
        self, model: Model, flat: nn.Parameter, scaled: Trajectories, settings: Settings
    ) -> None:
        self.flat, self.ensemble = flat, Ensemble([model], [flat], [scaled], [settings])

    def _evaluate(
        self, batch: np.ndarray, length: int, epsilon: np.ndarray | None, learn: bool
    ) -> tuple[Tensor, Tensor, Tensor]:
        rows = torch.tensor(batch[None], device=self.flat.device)
        noise = self.flat.new_tensor(0.0 if epsilon is None else epsilon)
        return self.ensemble.evaluate(rows, self.flat.new_ones(len(batch), length), noise, learn)

    def __call__(
        self, batch: np.ndarray, length: int, epsilon: np.ndarray | None = None, learn: bool = True
    ) -> tuple[float, float]:
        error, loss, _ = self._evaluate(batch, length, epsilon, learn)
        return error.item(), loss.item()

    def states(self, batch: np.ndarray, length: int) -> Tensor:
        return self._evaluate(batch, length, None, False)[2][0]
