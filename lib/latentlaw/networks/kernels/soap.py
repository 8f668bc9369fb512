"""SOAP: Adam in the eigenvectors of each layer's gradient covariances.

Vyas et al., arXiv:2409.11321. The two covariances of a layer are Kronecker factors of its block of
the Gauss-Newton matrix, so the steps follow narrow valleys at little more than Adam's cost.

It minimises the logarithm of the error plus two priors, which so weaken as the fit improves:
`decay` times the squares of the matrices, but for the field's shortcut A; and `stillness` times
log |A|^2, which removes an A that is not needed and hardly moves one that is.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from latentlaw.networks.kernels.simd import inlined, kernel
from latentlaw.networks.settings import Settings

MOMENTUM, MEMORY = 0.95, 0.99
REFRESH = 20
"""Steps between two eigendecompositions."""

WARM_UP = 50
"""Steps over which the learning rate rises from zero, while the covariances are poorly known."""

WIDEST = 160
"""A layer with more inputs or outputs is not rotated on that side, which would cost too much."""

SURGE = 2.0
"""A gradient is cut to this multiple of the recent ones' norm."""


class Layer(NamedTuple):
    """A matrix with its bias as a last column. A side that is not rotated has empty matrices."""

    places: np.ndarray  # in the flat vector
    left: np.ndarray  # the covariances
    right: np.ndarray
    left_axes: np.ndarray
    right_axes: np.ndarray
    mean: np.ndarray  # Adam's two moments, along those axes
    square: np.ndarray


def _layers(model: nn.Module) -> list[Layer]:
    blocks: list[np.ndarray] = []
    first, unbiased = 0, False
    for weight in model.parameters():
        places = first + np.arange(weight.numel()).reshape(*weight.shape[:1] or (1,), -1)
        if unbiased and weight.shape == blocks[-1].shape[:1]:
            places = np.hstack([blocks.pop(), places])
        blocks.append(places)
        first, unbiased = first + weight.numel(), weight.ndim == 2

    def state(places: np.ndarray) -> Layer:
        axes = [np.eye(size * (size <= WIDEST), dtype=np.float32) for size in places.shape]
        moments = np.zeros((2, *places.shape), np.float32)
        return Layer(places, 0 * axes[0], 0 * axes[1], *axes, *moments)

    return [*map(state, blocks)]


@kernel
def _rotated(left: np.ndarray, matrix: np.ndarray, right: np.ndarray) -> np.ndarray:
    matrix = left @ matrix if len(left) else matrix
    return matrix @ right if len(right) else matrix


@inlined
def _blend(average: np.ndarray, latest: np.ndarray) -> None:
    for i, j in np.ndindex(average.shape):
        average[i, j] += (1 - MEMORY) * (latest[i, j] + 1e-24 - average[i, j])


@kernel
def _step(
    theta: np.ndarray, slope: np.ndarray, rate: float, filled: float, places: np.ndarray,
    left: np.ndarray, right: np.ndarray, left_axes: np.ndarray, right_axes: np.ndarray,
    mean: np.ndarray, square: np.ndarray,
) -> None:  # fmt: skip
    """Move one `Layer`. `filled` is the share of the second moment's memory that holds data."""
    g = np.empty_like(mean)
    for i, j in np.ndindex(g.shape):
        g[i, j] = slope[places[i, j]]
    if len(left):
        _blend(left, g @ g.T)
    if len(right):
        _blend(right, g.T @ g)
    g = _rotated(left_axes.T, g, right_axes)
    for i, j in np.ndindex(g.shape):
        mean[i, j] += (1 - MOMENTUM) * (g[i, j] - mean[i, j])
        square[i, j] += (1 - MEMORY) * (g[i, j] ** 2 + 1e-24 - square[i, j])
        g[i, j] = rate * mean[i, j] / np.sqrt(square[i, j] / filled)
    g = _rotated(left_axes, g, right_axes.T)
    for i, j in np.ndindex(g.shape):
        theta[places[i, j]] -= g[i, j]


def _refresh(layer: Layer) -> None:
    """Turn a layer's axes to the present eigenvectors, and its momentum with them."""
    mean = _rotated(layer.left_axes, layer.mean, layer.right_axes.T)
    layer.left_axes[:], layer.right_axes[:] = (np.linalg.eigh(c)[1] for c in layer[1:3])
    layer.mean[:] = _rotated(layer.left_axes.T, mean, layer.right_axes)


class Soap:
    """As much of torch's optimizers as the trainer uses, for a flat vector on the CPU."""

    def __init__(self, model: nn.Module, flat: nn.Parameter, settings: Settings) -> None:
        assert flat.grad is not None
        self.theta, self.slope = flat.detach().numpy(), flat.grad.numpy()
        self.layers, self.param_groups = _layers(model), [{"lr": 0.0}]
        self.steps, self.usual, self.error = 0, np.inf, 1.0
        matrices, linear = [], []
        for name, weight in model.named_parameters():
            matrices += [weight.ndim == 2] * weight.numel()
            linear += [bool(re.fullmatch(r"field\..*\.linear\.weight", name))] * weight.numel()
        self.decay = np.float32(settings.decay) * (np.array(matrices) > linear)
        self.stillness, self.linear = settings.stillness, np.flatnonzero(linear)

    def step(self, closure: Callable[[], float]) -> None:
        """`closure` gives the batch's error."""
        self.error = min(1.0, 0.98 * self.error + 0.02 * min(closure(), 3 * self.error))
        self.slope += 2 * self.error * self.decay * self.theta
        if self.stillness:
            a = self.theta[self.linear]
            self.slope[self.linear] += 2 * self.error * self.stillness / (a @ a + 1e-6) * a
        norm = float(np.linalg.norm(self.slope))
        if not 0 < norm < np.inf:
            return
        allowed = min(norm, SURGE * self.usual)
        self.slope *= allowed / norm
        self.usual = 0.95 * self.usual + 0.05 * allowed if self.steps else allowed
        self.steps += 1
        rate = self.param_groups[0]["lr"] * min(1, self.steps / WARM_UP)
        for layer in self.layers:
            _step(self.theta, self.slope, rate, 1 - MEMORY**self.steps, *layer)
            if self.steps % REFRESH == 1:
                _refresh(layer)

    def state_dict(self) -> dict[str, Any]:
        arrays = [[*map(torch.from_numpy, layer)] for layer in self.layers]
        return {"state": (self.steps, self.usual, self.error, arrays)}

    def load_state_dict(self, stored: dict[str, Any]) -> None:
        self.steps, self.usual, self.error, arrays = stored["state"]
        self.layers = [Layer(*(array.numpy() for array in layer)) for layer in arrays]
