"""Many short tries from fields that start as rotations, of which validation leaves one.

Gradient descent seldom moves a latent frequency far, and a wrong one can fit nearly as well: a
density |psi|^2 swings at twice the frequency of psi. So each try draws its own frequencies.
"""

import copy
import math
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from latentlaw.data.trajectories import Trajectories
from latentlaw.networks.model import Field, Model, Shortcut
from latentlaw.networks.settings import Settings
from latentlaw.networks.training import Trainer

HEATS = ((1, 8), (0.25, 16))
"""The share of the tries that runs in each heat, and the most epochs that each of them gets."""

FREQUENCIES = (0.35, 1.1)
"""The range of the draws, as multiples of the observations' own angular frequency.

A field that starts far slower comes to rest, as the first try does anyway.
"""

JUDGED = 128
"""Validation trajectories that rank the tries."""


def heats(s: Settings) -> list[tuple[int, int]]:
    """The tries that run in each heat, and their epochs."""
    planned = [(math.ceil(share * s.tries), min(epochs, s.epochs)) for share, epochs in HEATS]
    return planned if s.tries > 1 else []


def frequency(data: Trajectories) -> float:
    """The RMS rate of the observations over their RMS swing: for a sine, its angular frequency."""
    x = data.filled()
    rates = np.diff(x, axis=1) / np.diff(data.t)[:, None]
    return float(np.sqrt(rates.var(axis=1).sum() / (x.var(axis=1).sum() + 1e-12)))


@torch.no_grad()
def rotate(model: Model, frequencies: np.ndarray) -> None:
    """Set each pair of latents turning, on a circle of radius 1."""
    assert isinstance(model.field, Field) and isinstance(model.encoder, Shortcut)
    shortcuts = [net.linear.weight for net in model.field.nets if isinstance(net, Shortcut)]
    for pair, omega in enumerate(frequencies):
        x, v = 2 * pair, 2 * pair + 1
        if model.field.order == 1:
            shortcuts[0][x, v], shortcuts[0][v, x] = omega, -omega
        else:
            shortcuts[pair][0, x] = -(omega**2)
        model.encoder.linear.bias[x] += 1


def _fresh(trainer: Trainer, index: int, omega: float) -> Tensor:
    """One try's initial weights. The first try's field starts at rest."""
    s, (_, _, observed) = trainer.settings, trainer.data.x.shape
    own = replace(s, start=s.start * s.tries + index)
    model = Model(own, trainer.model.context, observed, trainer.data.u.shape[2])
    if index and s.structure != "plain":
        rng = np.random.default_rng([s.seed, own.start])
        rotate(model, omega * rng.uniform(*FREQUENCIES, s.latent_dim // 2))
    return nn.utils.parameters_to_vector(model.parameters()).detach()


def _run(trainer: Trainer, weights: Tensor, epochs: int, horizon: float) -> tuple[float, Tensor]:
    """Train from `weights` for some epochs: the validation error, and the new weights."""
    s, heat = trainer.settings, copy.copy(trainer)
    stages = (("soap", epochs),)
    last = s.learning_rate / 10
    heat.settings = replace(s, stages=stages, horizon=horizon, final_learning_rate=last, tries=1)
    heat.validation, heat.history = trainer.validation[:: 1 + len(trainer.validation) // JUDGED], []
    heat.flat.data.copy_(weights)
    while not (heat.done or heat.failure):
        heat.record(heat.descend(heat.plan("soap")), 1)
    error = math.inf if heat.failure else min(held_out for *_, held_out in heat.history)
    return np.nan_to_num(error, nan=math.inf), heat.flat.detach().clone()


def cull(trainer: Trainer) -> None:
    """Leave a trainer that has not begun with the weights of the best of its `tries`."""
    s, omega = trainer.settings, frequency(trainer.data[trainer.train[:256]])
    left, horizon = [_fresh(trainer, index, omega) for index in range(s.tries)], s.horizon
    for runners, epochs in heats(s):
        results = [_run(trainer, w, epochs, horizon) for w in left[:runners]]
        left, horizon = [weights for _, weights in sorted(results, key=lambda r: r[0])], 1.0
    trainer.flat.data.copy_(left[0])
