"""Smoothness priors. Eq. 12 fixes the latents only up to a smooth change of coordinates.

The curvature of a network g is measured by its midpoint defect,
(g(a) + g(b)) / 2 - g((a + b) / 2), over pairs of visited states at equal control. It vanishes
only where g is affine in the state, so penalising it favours the straightest coordinates.
"""

import numpy as np
import torch
from torch import Tensor

from latentlaw.networks.model import Model
from latentlaw.networks.settings import Settings

Anchors = tuple[Tensor, Tensor]


def wanted(settings: Settings) -> bool:
    return bool(settings.field_curvature or settings.decoder_curvature or settings.field_decay)


def anchors(states: Tensor, u: np.ndarray, pairs: int, rng: np.random.Generator) -> Anchors:
    """Random pairs of `states` with their midpoints (3, pairs, n), and a control for each."""
    visited = states.flatten(0, 1)
    first, second = rng.integers(len(visited), size=(2, pairs))
    a, b = visited[first], visited[second]
    controls = visited.new_tensor(u.reshape(len(visited), -1)[first])
    return torch.stack([a, b, (a + b) / 2]), controls.repeat(3, 1, 1)


def _defect(values: Tensor) -> Tensor:
    return (values[0] + values[1]) / 2 - values[2]


def penalty(model: Model, settings: Settings, anchored: Anchors) -> Tensor:
    """The weighted sum of the priors, as a function of the weights alone."""
    h, u = anchored
    total = h.new_zeros(())
    if settings.field_curvature:
        defect = _defect(model.field(h, u)).square() / (h[0].var(dim=0) + 1e-12)
        total = total + settings.field_curvature * defect.mean()
    if settings.decoder_curvature:
        total = total + settings.decoder_curvature * _defect(model.decoder(h)).square().mean()
    if settings.field_decay:
        matrices = [weight for weight in model.field.parameters() if weight.ndim == 2]
        total = total + settings.field_decay * sum(weight.square().sum() for weight in matrices)
    return total
