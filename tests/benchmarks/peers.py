"""The same training step in torchdiffeq, torchode and diffrax.

Each family lists its settings from the cheapest up. A setting is built into a `Step`, whose
`gradient` is checked for accuracy and whose `run` is timed.
"""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import diffrax
import jax
import jax.numpy as jnp
import numpy as np
import torch
import torchode
from latentlaw.networks.objective import Fused, Reference, flatten
from latentlaw.networks.settings import LOG_SIGMA_LIMIT
from latentlaw.ode import control
from latentlaw.ode.tableau import TSIT5

TOLERANCES = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7)
RATE = 1e-12  # the update is computed in full, but every peer keeps the same weights


class Step(NamedTuple):
    gradient: Callable
    run: Callable


class Torchode(Reference):
    def _solve(self, h0, batch, length):
        pieces, rows = self.pieces[batch], torch.arange(len(batch))
        powers, spacing = torch.arange(pieces.shape[-1]), self.t[1]

        def rate(t, h):
            i = (t / spacing).long().clamp(0, length - 2)
            u = pieces[rows, i] @ ((t / spacing - i)[:, None] ** powers)[..., None]
            return self.model.field(h, u[..., 0])

        term = torchode.ODETerm(rate)
        sizes = torchode.IntegralController(self.tolerance, self.tolerance, term=term)
        solver = torchode.AutoDiffAdjoint(
            torchode.Tsit5(term), sizes, backprop_through_step_size_control=False
        )
        problem = torchode.InitialValueProblem(h0, t_eval=self.t.expand(len(batch), -1))
        return solver.solve(problem, dt0=spacing.expand(len(batch))).ys


def in_torch(fit, data, kind, solver="backprop", double=False, substeps=1, **options):
    model = copy.deepcopy(fit.model).to(torch.float64 if double else torch.float32)
    flat = flatten(model)
    settings = replace(fit.settings, solver=solver, substeps=substeps)
    objective = kind(model, flat, data, settings, **options)
    optimizer = torch.optim.Adam([flat], lr=RATE, fused=True)

    def gradient(batch):
        objective(batch, len(data.t))
        return flat.grad.numpy()

    def run(batch):
        gradient(batch)
        optimizer.step()

    return Step(gradient, run)


def jax_step(fit, data, solver, stride=None, tolerance=None):
    """A pure Adam step, and its first weights and moments.

    It crosses `stride` samples with `StepTo`, or adapts with a tight `max_steps`. With no
    `solver` it is a plain `scan` of Tsit5 steps.
    """
    s, t = fit.settings, jnp.asarray(data.t)
    weights = [jnp.asarray(w.detach().numpy()) for w in fit.model.parameters()]
    arrays = fit.model.seen(data), data.x, control.pieces(data.t, data.u, False)
    seen, x, pieces = map(jnp.asarray, arrays)
    unit = {"relu": jax.nn.relu, "tanh": jnp.tanh}[s.activation]

    def mlp(w, z, activation):
        for i in (0, 2):
            z = activation(z @ w[i].T + w[i + 1])
        return z @ w[4].T + w[5]

    def rate(now, h, args):
        w, coefficients = args
        i = jnp.clip((now / t[1]).astype(int), 0, len(t) - 2)
        u = coefficients[i] @ (now / t[1] - i) ** jnp.arange(coefficients.shape[-1])
        return mlp(w, jnp.concatenate([h, u], axis=1), jnp.tanh)

    def loss(w, batch, most):
        mu, spread = jnp.split(mlp(w[:6], seen[batch], unit), 2, axis=1)
        log_sigma = LOG_SIGMA_LIMIT * jnp.tanh(spread / LOG_SIGMA_LIMIT)
        h, count = solve(mu, (w[6:12], pieces[batch].swapaxes(0, 1)), most)
        error = jnp.mean((mlp(w[12:], h, unit) - x[batch].swapaxes(0, 1)) ** 2)
        kl = jnp.mean(jnp.sum((mu**2 + jnp.exp(2 * log_sigma)) / 2 - log_sigma, axis=1))
        return error + s.beta * kl, count

    def solve(h0, args, most):
        def advance(h, now):
            slopes = []
            for row, node in zip(TSIT5.a, TSIT5.c, strict=True):
                y = h + t[1] * sum(float(a) * k for a, k in zip(row, slopes, strict=False))
                slopes.append(rate(now + float(node) * t[1], y, args))  # the last is never used
            return y, y

        if solver is None:
            return jnp.concatenate([h0[None], jax.lax.scan(advance, h0, t[:-1])[1]]), most
        if stride:
            sizes = diffrax.StepTo(jnp.append(t[:-1:stride], t[-1]))
        else:
            sizes = diffrax.PIDController(tolerance, tolerance)
        solution = diffrax.diffeqsolve(
            diffrax.ODETerm(rate), solver(), t[0], t[-1], None if stride else t[1], h0,
            args, stepsize_controller=sizes,
            saveat=diffrax.SaveAt(t0=True, steps=True) if stride == 1 else diffrax.SaveAt(ts=t),
            adjoint=diffrax.RecursiveCheckpointAdjoint(checkpoints=most),
            max_steps=most, throw=False,
        )  # fmt: skip
        return solution.ys, solution.stats["num_steps"]

    if stride:
        most = len(t[:-1:stride])
    else:
        count = jax.jit(partial(loss, most=1024))
        most = 2 + max(int(count(weights, np.arange(64) + 64 * i)[1]) for i in range(2))

    def step(w, m, v, batch):
        g, _ = jax.grad(loss, has_aux=True)(w, batch, most)
        m = [0.9 * a + 0.1 * b for a, b in zip(m, g, strict=True)]
        v = [0.999 * a + 0.001 * b * b for a, b in zip(v, g, strict=True)]
        w = [a - RATE * b / (jnp.sqrt(c) + 1e-8) for a, b, c in zip(w, m, v, strict=True)]
        return w, m, v, g

    zeros = [jnp.zeros_like(w) for w in weights]
    return step, (weights, zeros, zeros)


def in_diffrax(fit, data, **options):
    step, state = jax_step(fit, data, **options)
    step = jax.jit(step)

    def run(batch):
        return jax.block_until_ready(step(*state, batch))

    return Step(lambda batch: np.concatenate([np.ravel(g) for g in run(batch)[3]]), run)


def ladders():
    """For each peer, lists of (setting, builder); only a list's first accurate one is timed."""

    def adaptive(label, build):
        return [(f"{label} at {tol:.0e}", partial(build, tolerance=tol)) for tol in TOLERANCES]

    reference = partial(in_torch, kind=Reference)
    return {
        "latentlaw": [
            [(f"substeps={n}", partial(in_torch, kind=Fused, substeps=n)) for n in (1, 2, 3, 4, 6)]
        ],
        "torchdiffeq, adjoint": [
            adaptive("dopri5", partial(reference, solver="adjoint", method="dopri5"))
        ],
        "torchdiffeq, backpropagation": [
            adaptive("dopri5", partial(reference, method="dopri5")),
            adaptive("Tsit5", reference),
            [("rk4", partial(reference, method="rk4"))],
        ],
        "torchode": [adaptive("Tsit5", partial(in_torch, kind=Torchode))],
        "diffrax": [
            [
                (f"Tsit5, StepTo every {k}", partial(in_diffrax, solver=diffrax.Tsit5, stride=k))
                for k in (3, 2, 1)
            ],
            adaptive("Tsit5", partial(in_diffrax, solver=diffrax.Tsit5))[1:],
            [("Bosh3, StepTo every 1", partial(in_diffrax, solver=diffrax.Bosh3, stride=1))],
        ],
    }
