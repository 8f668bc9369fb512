"""The law search follows the physics, from plain arrays, and knows when to give up."""

import latentlaw as ll
import numpy as np
import pytest
import sympy
from latentlaw.companion.paper import LAW_TARGET
from latentlaw.companion.robustness.truths import TRUE, h1, h2, has_true_terms, t, terms, u, x
from latentlaw.laws.kernels.expressions import evaluate
from latentlaw.laws.library import Library
from latentlaw.laws.terms import tape_of

slow = pytest.mark.slow
h3 = sympy.Function("h3")(t)


def plain(experiment):
    """The same numbers, with no names."""
    data = experiment.data
    return ll.Trajectories(data.t, data.x, data.u if data.u.size else None, split=data.split)


def assert_law(law, equations, readout, tolerance=1e-3):
    assert law is not None
    for found, wanted in zip(law.equations + law.readout, [*equations, readout], strict=True):
        assert terms(found.rhs) == pytest.approx(terms(wanted), rel=tolerance)


def assert_orbits(law, periods=(365.26, 686.97959), radius=1.52366231):
    assert (law.kind, law.dimension) == ("angles", 2)
    assert [1 / f for f in law.frequencies[::-1]] == pytest.approx(periods, rel=1e-3)
    assert has_true_terms(law, "copernicus")
    (ratio,) = (c.value for c in law.constants if "atan2" in c.term)
    assert ratio == pytest.approx(1 / radius, rel=1e-3)


def assert_true_law(system, experiment, law):
    assert_orbits(law) if system == "copernicus" else assert_law(law, *TRUE[system])
    scores = ll.score(law, experiment)
    assert max(scores.r_h, scores.r_f, scores.concept, scores.equation) < LAW_TARGET


@pytest.mark.parametrize(
    ("system", "physics", "equations", "readout"),
    [
        ("pauli", {"field": 0.6}, [(u + 0.6) * h1, (u - 0.6) * h2], h1**2 + h2**2),
        pytest.param("newton", {"exponent": 3, "length": 40}, [(u**2 - 1) / x**3], x, marks=slow),
        ("toy", {}, [-2.25 * x - 0.2 * x.diff(t)], x),
        ("dirac", {"mass": 0.5}, [(3 - u) * h2, (u - 2) * h1], h1**2 + h2**2),
        pytest.param("newton", {"exponent": 4}, [u**2 / x**3 - 1 / x**4], x, marks=slow),
        pytest.param(
            "pauli", {"components": 3}, [(u + 1) * h1, u * h2, (u - 1) * h3],
            h1**2 + h2**2 + h3**2, marks=slow,
        ),
    ],
)  # fmt: skip
def test_the_law_follows_the_physics(system, physics, equations, readout):
    experiment = ll.simulate(system, 7, count=64, **physics)
    assert_law(ll.discover(plain(experiment)).law, equations, readout)


def test_other_periods_and_another_radius_come_out():
    physics = {"periods": (300.0, 800.0), "radius": 2.5}
    data = plain(ll.simulate("copernicus", count=100, **physics))
    assert_orbits(ll.discover(data).law, **physics)


@pytest.fixture(scope="module")
def noisy():
    experiment = ll.simulate("schrodinger", 3, count=100, noise=0.05)
    return ll.discover(plain(experiment), steps=20, progress=False, device="cpu")


def test_noise_leaves_the_terms_and_is_reflected_in_the_standard_errors(noisy):
    assert_law(noisy.law, *TRUE["schrodinger"], tolerance=0.01)
    (constant,) = noisy.law.constants
    assert 1e-5 < constant.standard_error < 1e-2
    assert abs(constant.value - 1) < 4 * constant.standard_error
    assert noisy.dimension == 2
    assert noisy.candidates[0].probability > 0.9
    assert noisy.law.latex().startswith("\\begin{aligned}\nh_{1}'' &= ")


def test_a_law_predicts_under_a_new_control_and_from_a_new_state(noisy):
    s = np.linspace(0, 6, 61)
    for density in ((np.cos(2 * s) + np.sin(2 * s) / 2) ** 2, 4 * np.cos(2 * s + 0.3) ** 2):
        history = ll.Trajectories(s[:15], density[None, :15], [-4.0])
        np.testing.assert_allclose(noisy.forecast(history, s[15:]).ravel(), density[15:], atol=0.06)


def test_a_forecast_past_the_end_of_a_varying_control_is_refused(noisy):
    history = plain(ll.simulate("schrodinger", count=2))
    with pytest.raises(ValueError, match="control ends"):
        noisy.forecast(history, [5.0, 5.1])


@pytest.mark.parametrize("kind", ["white noise", pytest.param("shuffled", marks=slow)])
def test_data_without_dynamics_give_no_law(kind):
    rng, data = np.random.default_rng(0), ll.simulate("schrodinger", count=40).data
    if kind == "white noise":
        data = ll.Trajectories(data.t[:20], rng.normal(size=(20, 20)))
    else:
        data = data.replace(x=rng.permuted(data.x, axis=1))
    found = ll.discover(data, steps=20 if kind == "white noise" else 600, progress=False)
    assert (found.verdict, found.law, found.dimension) == ("none", None, None)
    assert found.predict(data).shape == data.x.shape


@slow
@pytest.mark.parametrize("exponent", [2.5, 1.5])
def test_a_real_power_of_the_distance_is_found(exponent):
    law = ll.discover(plain(ll.simulate("newton", count=64, exponent=exponent))).law
    far = law.function(u=1.5)(0, [20.0, 0.0])[1]
    assert far == pytest.approx(1.5**2 / 20**3 - 20**-exponent, rel=0.01)


def test_a_readout_sees_a_held_controls_present_value():
    rng, times = np.random.default_rng(0), 0.1 * np.arange(40)
    steps = rng.uniform(-1, 1, (2, 40, 1))
    h = sympy.Function("h")(t)
    states = np.zeros_like(steps)
    for i in range(39):
        states[:, i + 1] = steps[:, i] + (states[:, i] - steps[:, i]) * np.exp(-0.1)
    data = ll.Trajectories(times, states + 2 * steps, steps, hold=True, split=["train"] * 2)
    a, b = sympy.symbols("a b")
    equations = [sympy.Eq(h.diff(t), u - a * h), sympy.Eq(sympy.Symbol("x"), h + b * u)]
    found = ll.fit_law(equations, data)
    np.testing.assert_allclose((found.law or found.approximation).predict(data), data.x, atol=1e-4)


def test_a_noise_free_law_holds_no_term_for_the_solvers_error():
    times, rates = np.linspace(0, 4, 20), np.array([1.0, 2, 3])
    data = ll.Trajectories(times, np.exp(-np.outer(rates, times)), rates, split=["train"] * 3)
    assert str(ll.discover(data).law) == "x' = -u*x"


def test_a_coarsely_sampled_oscillator_keeps_its_frequency():
    times = 1.2 * np.arange(60)
    circle = ll.Recording(times, np.c_[np.cos(times), np.sin(times)])
    found = ll.discover(circle, progress=False)
    assert found.verdict == "ambiguous"  # one circle cannot tell x from x r^2
    assert found.approximation.frequencies == pytest.approx([1 / (2 * np.pi)], rel=2e-5)


def test_every_terms_derivatives_match_finite_differences():
    z = np.random.default_rng(0).uniform(0.5, 2, (5, 3))
    offered = [term for term, _ in Library(z, 2, [0, 1]).whole()]
    tape, firsts = tape_of(offered)
    values, by_state, by_inner = evaluate(tape, z, 2, firsts[-1])
    for i in range(2):
        slopes = (evaluate(tape, z + 1e-7 * np.eye(3)[i]).values - values) / 1e-7
        np.testing.assert_allclose(by_state[..., i], slopes, rtol=1e-3, atol=1e-4)
    for term, first in zip(offered, firsts, strict=False):
        for k, nudge in enumerate(1e-7 * np.eye(len(term.inner))):
            slope = (term._replace(inner=tuple(term.inner + nudge))(z) - term(z)) / 1e-7
            np.testing.assert_allclose(by_inner[:, first + k], slope, rtol=1e-3, atol=1e-4)


@slow
@pytest.mark.parametrize("seed", [11, 12, 13])
@pytest.mark.parametrize("system", ["copernicus", *TRUE])
def test_discover_finds_the_law_end_to_end(system, seed):
    experiment = ll.simulate(system, seed)
    found = ll.discover(plain(experiment), seed, progress=False)
    assert_true_law(system, experiment, found.law)
    assert found.dimension == experiment.truth.h.shape[2]
