"""The kernels hold their own copy of the networks and of Eq. 12. This keeps an edit from losing.

Before a kernel trains anything, it must match the modules' own autograd on a small random problem.
"""

from dataclasses import replace

import numpy as np

from latentlaw.data.trajectories import Trajectories
from latentlaw.networks.kernels.gpu_loss import Single
from latentlaw.networks.model import Field, Model
from latentlaw.networks.objective import Fused, Reference, flatten
from latentlaw.networks.settings import Settings

TOLERANCE = 1e-3
"""Relative, for the loss and for each layer's gradient: a thousand times float32's error."""

DRAWS = 3
"""One problem may disagree by chance, where rounding puts a ReLU on either side of its kink."""

COUNT, LENGTH = 4, 3

Kernel = type[Fused] | type[Single]


def random_problem(
    count: int, length: int, observed: int, controls: int, seed: int
) -> Trajectories:
    """Noise under slow controls, sampled so finely that every solver gives the same states."""
    rng, t = np.random.default_rng(seed), 0.05 * np.arange(length)
    u = rng.normal(size=(count, 1, controls)) * (1 + t[:, None])
    split = ["train"] * (count - 2) + ["validation"] * 2
    return Trajectories(t, rng.normal(size=(count, length, observed)), u, split=split)


def _laid_out(model: Model, s: Settings) -> bool:
    """Whether the weights are where a kernel looks for them; it checks no bounds itself."""
    wanted: list[tuple[int, ...]] = []
    for inputs, width, outputs, *_ in model.shapes:
        layers = [(outputs, inputs)] * (s.structure != "plain")
        layers += [(width, inputs), (width, width), (outputs, width)] * (width > 0)
        wanted += [shape for layer in layers for shape in (layer, layer[:1])]
    return isinstance(model.field, Field) and [w.shape for w in model.parameters()] == wanted


def _agrees(kernel: Kernel, s: Settings, context: int, like: Trajectories, device: str) -> bool:
    observed, controls = like.x.shape[2], like.u.shape[2]
    data = random_problem(COUNT, max(context, LENGTH), observed, controls, s.seed)
    model = Model(s, context, observed, controls).to(device)
    if not _laid_out(model, s):
        return False
    flat, batch = flatten(model), np.arange(COUNT)
    epsilon = np.random.default_rng(s.seed).normal(size=(COUNT, s.latent_dim))
    modules = Reference(model, flat, data, s, method="rk4")
    found = []
    for objective in (modules, kernel(model, flat, data, s)):
        losses = flat.new_tensor(objective(batch, LENGTH, epsilon))
        found.append([losses, *(w.grad.clone() for w in model.parameters() if w.grad is not None)])
    if not all((a - b).norm() <= TOLERANCE * a.norm() for a, b in zip(*found, strict=True)):
        return False
    # With nothing observed and no KL term, any added penalty shows, however slight its weight.
    modules.mask.zero_()
    modules.settings = replace(s, beta=0)
    return modules(batch, LENGTH, epsilon, learn=False)[1] == 0


def require_agreement(
    kernel: Kernel, settings: Settings, context: int, like: Trajectories, device: str
) -> None:
    """Stop unless `kernel` computes what model.py defines, for these settings and such data."""
    trials = (replace(settings, gain=0.7, beta=0.3, seed=seed, start=0) for seed in range(DRAWS))
    if not any(_agrees(kernel, trial, context, like, device) for trial in trials):
        raise RuntimeError(
            "the compiled kernel does not compute the networks and loss that networks/model.py "
            'defines. If you have edited them, train with solver="backprop", which runs your '
            "code, or make the same edit in networks/kernels/."
        )
