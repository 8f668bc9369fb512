"""Guided starts: before Eq. 12, the networks imitate simple coordinates found in the data.

A guide sees only the training observations, as the networks do. It is nevertheless a strong
prior: it chooses the coordinates, and training then keeps and refines them.
"""

import numpy as np
import torch
from scipy.interpolate import make_interp_spline
from torch import nn

from latentlaw.data.runs import runs_of
from latentlaw.data.trajectories import Trajectories
from latentlaw.laws import linear
from latentlaw.laws.record import Record
from latentlaw.networks.model import Model
from latentlaw.networks.settings import Settings

Motion = tuple[np.ndarray, np.ndarray]


def _linear(data: Trajectories, settings: Settings, rng: np.random.Generator) -> Motion:
    """The states of the best model that is linear in the state, from a shared initial state."""
    n, runs = settings.latent_dim, runs_of(data)
    some, everything = Record(runs[:48], data.hold), Record(runs, data.hold)
    form = linear.best_of_starts(n, some, rng, min(12, settings.epochs), enough=1e-3).form
    h = linear.from_start(form, everything)[everything.samples].reshape(len(data), -1, n)
    f = form.rates(h, data.u)
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(np.concatenate(h).T)))
    basis = axes.T / np.sqrt(variances + 1e-6 * variances.max())[:, None]
    if settings.order == 2:
        # A velocity is a state variable, so positions are where the control does not act at once.
        drift, *driven = linear.matrices(form, data.u.shape[2])
        reach = basis @ np.hstack([np.zeros((n, 1)), *driven])
        positions = np.linalg.svd(reach)[0].T[n // 2 :] @ basis
        basis = np.stack([positions, positions @ drift], axis=1).reshape(n, n)
    return (h - h.mean(axis=(0, 1))) @ basis.T, f @ basis.T


def _derivatives(data: Trajectories, settings: Settings, _rng: np.random.Generator) -> Motion:
    """The observations and their successive derivatives."""
    n, observed = settings.latent_dim, data.x.shape[2]
    degree, rungs = min(5, len(data.t) - 1 - len(data.t) % 2), [data.filled()]
    for _ in range(n):
        rungs.append(make_interp_spline(data.t, rungs[-1], k=degree, axis=1)(data.t, nu=1))
    ladder = np.stack(rungs)
    depths, channels = np.divmod(np.arange(n) // settings.order, observed)
    depths = depths * settings.order + np.arange(n) % settings.order
    h, f = (np.moveaxis(ladder[depths + up, ..., channels], 0, -1) for up in (0, 1))
    scale = np.repeat(h.std(axis=(0, 1))[:: settings.order], settings.order) + 1e-12
    return h / scale, f / scale


def _regress(
    module: nn.Module, inputs: list[np.ndarray], wanted: np.ndarray, iterations: int
) -> None:
    """Fit a module's output to `wanted` by least squares."""
    like = next(module.parameters())
    arguments, target = [like.new_tensor(array) for array in inputs], like.new_tensor(wanted)
    optimizer = torch.optim.LBFGS(
        module.parameters(), max_iter=iterations, history_size=30, line_search_fn="strong_wolfe"
    )

    def closure() -> torch.Tensor:
        module.zero_grad(set_to_none=False)
        loss = 1e4 * (module(*arguments) - target).square().mean()  # clear of BFGS's tolerances
        loss.backward()
        return loss

    optimizer.step(closure)


def imitate(model: Model, training: Trajectories, settings: Settings) -> None:
    """Fit the three networks, separately, to the guide's states. Short runs try less hard."""
    rng = np.random.default_rng([settings.seed, settings.start])
    data = training[rng.permutation(len(training))[:512]]
    h, f = {"linear": _linear, "derivatives": _derivatives}[settings.guide](data, settings, rng)
    points = tuple(rng.permutation(np.argwhere(data.mask.all(axis=2)))[:4096].T)
    iterations = min(2500, 25 * settings.epochs)
    _regress(model.field, [h[points], data.u[points]], f[points], iterations)
    _regress(model.decoder, [h[points]], data.x[points], iterations // 5)
    start = np.hstack([h[:, 0], np.zeros_like(h[:, 0])])
    _regress(model.encoder, [model.seen(data)], start, iterations // 8)
