"""One contract for every solver: the values and gradients of a tight float64 reference."""

import copy
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from latentlaw import Settings, Trajectories
from latentlaw.job import Job
from latentlaw.laws.kernels.simulation import simulate
from latentlaw.laws.terms import Form, product
from latentlaw.networks import stages
from latentlaw.networks.kernels import layers, simd
from latentlaw.networks.kernels.gpu_loss import Single
from latentlaw.networks.objective import Fused, Reference, flatten
from latentlaw.ode import control, reference
from latentlaw.ode.tableau import TSIT5
from numba import njit

GPU = "cuda" if torch.cuda.is_available() else "cpu"
SHAPES = {
    "table 2": ({}, 1, 1),
    "odd sizes": ({"latent_dim": 3, "width": 7, "field_width": 5, "activation": "tanh"}, 2, 2),
    "no control": ({"latent_dim": 1, "context": 1}, 1, 0),
    "two second-order networks": ({"latent_dim": 4, "order": 2}, 1, 1),
    "three substeps": ({"substeps": 3}, 1, 1),
    "held control": ({}, 1, 2),
    "held, in substeps": ({"substeps": 2, "order": 2}, 1, 1),
    "wide": ({"latent_dim": 8, "field_width": 40}, 3, 1),
    "shortcuts": ({"structure": "shortcuts", "latent_dim": 3, "encoder_controls": True}, 2, 2),
    "shortcuts, second order": ({"structure": "shortcuts", "latent_dim": 4, "order": 2}, 1, 1),
    "linear field": ({"structure": "linear_field", "activation": "tanh"}, 1, 2),
    "linear decoder": ({"structure": "linear_decoder", "latent_dim": 4, "order": 2}, 3, 1),
}


def uneven(observed, controls, count=19, length=6, seed=0):
    rng = np.random.default_rng(seed)
    t = np.cumsum(rng.uniform(0.05, 0.15, length))
    u = np.sin(rng.uniform(1, 3, (count, 1, controls)) * t[:, None])
    mask = (rng.random((count, length, observed)) > 0.2) | (np.arange(length) == 0)[:, None]
    split = ["train"] * (count - 2) + ["validation"] * 2
    return Trajectories(t, rng.normal(size=(count, length, observed)), u, mask=mask, split=split)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("solver", ["backprop", "adjoint", "cpu kernel", "gpu kernel"])
def test_solver_matches_the_float64_reference(solver, shape):
    options, observed, controls = SHAPES[shape]
    settings = Settings(beta=0.3, prior_width=0.7, gain=0.7, **options)
    data = uneven(observed, controls)
    if "held" in shape:
        data = data.replace(u=np.random.default_rng(3).normal(size=data.u.shape), hold=True)
    model = Job(data, settings).model()
    if settings.cpu_only:
        if solver != "cpu kernel":
            pytest.skip("no other solver holds a copy of the shortcuts")
        noise = np.random.default_rng(4).normal(0, 0.05, len(flat := flatten(model)))
        flat.data += flat.new_tensor(noise)  # the shortcuts start at zero
    exact = copy.deepcopy(model).double()
    exact_flat = flatten(exact)
    truth = Reference(exact, exact_flat, data, settings, tolerance=1e-10)
    if solver == "gpu kernel":
        pytest.importorskip("triton")
        model.to(GPU)
    kind = {"cpu kernel": Fused, "gpu kernel": Single}.get(solver, Reference)
    flat = flatten(model)
    tried = kind(
        model, flat, data, replace(settings, solver=solver if kind is Reference else "fused")
    )
    batch = np.random.default_rng(1).permutation(len(data))[:17]
    epsilon = np.random.default_rng(2).normal(0, 0.3, (17, settings.latent_dim))

    assert tried(batch, 5, epsilon) == pytest.approx(truth(batch, 5, epsilon), rel=1e-4)
    for ours, theirs in zip(model.parameters(), exact.parameters(), strict=True):
        assert (ours.grad.cpu() - theirs.grad).norm() < 5e-4 * theirs.grad.norm()
    np.testing.assert_allclose(tried.states(batch, 3).cpu(), truth.states(batch, 3), atol=1e-4)


@pytest.mark.parametrize(("order", "controls", "length"), [(1, 0, 60), (2, 1, 60), (1, 1, 41)])
def test_steps_over_many_samples_match_the_reference(order, controls, length):
    settings = Settings(latent_dim=4, order=order, gain=0.5, activation="tanh")
    data = uneven(1, controls, length=60)
    data = data.replace(u=data.u[:, :1].repeat(60, axis=1))
    model = Job(data, settings).model()
    exact = copy.deepcopy(model).double()
    flat, exact_flat, batch = flatten(model), flatten(exact), np.arange(len(data))
    ours = Fused(model, flat, data, settings)
    truth = Reference(exact, exact_flat, data, settings, tolerance=1e-10)
    assert ours(batch, length) == pytest.approx(truth(batch, length), rel=1e-4)
    assert ours.work.nodes.argmax() < length / 2, "the steps were not long"
    for found, wanted in zip(model.parameters(), exact.parameters(), strict=True):
        assert (found.grad - wanted.grad).norm() <= 5e-4 * wanted.grad.norm()
    np.testing.assert_allclose(
        ours.states(batch, 60), truth.states(batch, 60), rtol=1e-4, atol=1e-4
    )


def test_an_overflow_leaves_nothing_behind_in_the_kernel():
    data, settings = uneven(1, 0, length=30), Settings()
    flat = flatten(model := Job(data, settings).model())
    objective, batch, weights = Fused(model, flat, data, settings), np.arange(9), flat.data.clone()
    objective(batch, 30)
    before = flat.grad.clone()
    flat.data *= 1e30
    assert not np.isfinite(objective(batch, 30)[0])
    flat.data.copy_(weights)
    objective(batch, 30)
    assert torch.equal(flat.grad, before)


def test_dense_output_is_of_fourth_order_and_ends_on_the_step():
    a, c = TSIT5.a, TSIT5.c
    b = TSIT5.dense @ 0.3 ** np.arange(1, 6)
    found = [b.sum(), 2 * b @ c, 6 * b @ a @ c, 4 * b @ c**3, 24 * b @ a @ a @ c]
    assert found == pytest.approx(0.3 ** np.array([1, 2, 3, 4, 4]), abs=1e-9)
    assert TSIT5.dense.sum(axis=1) == pytest.approx(TSIT5.b, abs=1e-9)


@pytest.mark.parametrize("order", [1, 2])
def test_a_fleet_trains_each_model_as_it_would_train_alone(order):
    pytest.importorskip("triton")
    epochs = 1 if GPU == "cpu" else 4  # enough to replay each stage's graph
    base = Settings(
        order=order, stages=(("rmsprop", epochs), ("adam", 2 * epochs)), batch_size=6, beta=0.1,
        epsilon=0.1, gain=0.5, clip=0.5, horizon=0.6, field_curvature=0.1, activation="tanh",
        width=8,
    )  # fmt: skip
    sets = [uneven(1, 1, 12, 3), uneven(1, 1, 12, 3, seed=1)]
    sets[1] = sets[1].replace(t=sets[0].t)
    jobs = [Job(sets[i], replace(base, latent_dim=n, seed=i)) for i, n in enumerate((2, 4))]
    together = [replace(job, device=GPU).trainer() for job in jobs]
    stages.advance(together, np.inf)
    for job, member in zip(jobs, together, strict=True):
        stages.advance([alone := job.trainer()], np.inf)
        np.testing.assert_allclose(member.history, alone.history, rtol=1e-3)
        np.testing.assert_allclose(member.flat.detach().cpu(), alone.flat.detach(), atol=1e-3)


def test_gpu_kernels_compile_for_an_h100(root):
    pytest.importorskip("triton")
    script = root / "tests" / "compile_kernels.py"
    done = subprocess.run([sys.executable, script], env=os.environ | {"TRITON_INTERPRET": "0"})
    assert done.returncode == 0


def test_tableau_meets_every_order_condition_up_to_five():
    a, b, c = TSIT5.a, TSIT5.b, TSIT5.c
    ac = a @ c
    trees = {1: [c**0], 2: [c], 3: [c**2], 6: [ac], 4: [c**3], 8: [c * ac], 12: [a @ c**2]}
    trees |= {24: [a @ ac], 5: [c**4], 10: [c**2 * ac], 15: [c * (a @ c**2)], 30: [c * (a @ ac)]}
    trees |= {20: [ac**2, a @ c**3], 40: [a @ (c * ac)], 60: [a @ a @ c**2], 120: [a @ a @ ac]}
    for density, vectors in trees.items():
        for vector in vectors:
            assert b @ vector == pytest.approx(1 / density, abs=1e-13)
            if density in (1, 2, 3, 6, 4, 8, 12, 24):
                assert TSIT5.error @ vector == pytest.approx(0, abs=1e-13)


def test_fixed_steps_converge_at_fifth_order():
    form = Form(1, 1, {(0, product(2, 0, 1)): 1.0, (1, product(2, 0)): 1.0})

    def error(steps):  # h' = h cos t
        t = np.linspace(0, 2, steps + 1)
        controls = np.cos(t[:-1, None] + np.diff(t)[:, None] * TSIT5.c[:6])[None, ..., None]
        return abs(simulate(form, np.ones((1, 1)), t, controls)[0, -1, 0] - np.exp(np.sin(2)))

    assert np.log2(error(80) / error(160)) == pytest.approx(5, abs=0.4)


class Growth(torch.nn.Module):
    def forward(self, h, u):
        return u * h


@pytest.mark.parametrize("hold", [False, True])
def test_reference_follows_a_control_between_samples(hold):
    t = np.linspace(0, 3, 31)
    u = np.cos(t)[None, :, None]
    pieces = torch.tensor(control.pieces(t, u, hold))
    h = reference.solve(
        Growth(), torch.ones(1, 1).double(), torch.tensor(t), pieces, tolerance=1e-9
    )
    exponent = np.r_[0, np.cumsum(0.1 * np.cos(t[:-1]))] if hold else np.sin(t)
    np.testing.assert_allclose(h[0, :, 0], np.exp(exponent), rtol=1e-6)


class Leak(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.gain = torch.nn.Parameter(torch.ones(()).double())

    def forward(self, h, u):
        return -0.1 * h + self.gain * u


@pytest.mark.parametrize("adjoint", [False, True])
@pytest.mark.parametrize("hold", [False, True])
def test_reference_feels_a_pulse_of_one_sample(hold, adjoint):
    t, u = 0.1 * np.arange(170), np.zeros((2, 170, 1))
    u[0, 65] = u[1, 80] = 1
    field, h0 = Leak(), torch.zeros(2, 1, dtype=torch.float64, requires_grad=True)
    pieces = torch.tensor(control.pieces(t, u, hold))
    end = reference.solve(field, h0, torch.tensor(t), pieces, adjoint=adjoint)[:, -1, 0]
    end.sum().backward()
    exact = 0.1 * np.exp(-0.1 * (t[-1] - t[[65, 80]] - 0.05 * hold))  # to within 1e-5
    np.testing.assert_allclose(end.detach(), exact, rtol=1e-3)
    assert field.gain.grad.item() == pytest.approx(exact.sum(), rel=1e-3)
    np.testing.assert_allclose(h0.grad, np.exp(-0.1 * t[-1]), rtol=1e-3)


def test_vector_tanh_is_accurate_and_keeps_nan():
    @njit
    def apply(x):
        for i in range(0, len(x), simd.LANES):
            at = simd.pointer(x) + i
            simd.store(at, layers.tanh(simd.load(at)))
        return x

    x = np.r_[np.linspace(-20, 20, 4093), np.inf, -np.inf, np.nan].astype(np.float32)
    np.testing.assert_allclose(apply(x.copy()), np.tanh(x), atol=5e-7)
