"""The law search follows the physics, from plain arrays, and knows when to give up."""

from dataclasses import replace

import latentlaw as ll
import numpy as np
import pytest
import sympy
from latentlaw.companion.paper import LAW_TARGET
from latentlaw.companion.robustness.truths import TRUE, h1, h2, t, terms, u
from latentlaw.laws import observable
from latentlaw.laws.search import search
from latentlaw.laws.simulation import simulate
from latentlaw.laws.symbols import text
from latentlaw.laws.terms import Form, Term, product, sinusoid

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
    waves = law.readout[1].rhs - h2
    assert len(waves.args) > 8 and law.readout[0].rhs == h1
    for k in range(1, 9):
        amplitude = float(waves.coeff(sympy.sin(k * h1 - k * h2)))
        assert amplitude == pytest.approx(-((-1 / radius) ** k) / k, rel=1e-3)


def assert_true_law(system, experiment, law):
    assert_orbits(law) if system == "copernicus" else assert_law(law, *TRUE[system])
    scores = ll.score(law, experiment)
    assert max(scores.r_h, scores.r_f, scores.concept, scores.equation) < LAW_TARGET


@pytest.mark.parametrize(
    ("system", "physics", "equations", "readout"),
    [
        ("pauli", {"field": 0.6}, [(u + 0.6) * h1, (u - 0.6) * h2], h1**2 + h2**2),
        ("newton", {"exponent": 3, "length": 40}, [(u**2 - 1) / h1**3], h1),
        ("toy", {}, [-2.25 * h1 - 0.2 * h1.diff(t)], h1),
        ("dirac", {"mass": 0.5}, [(3 - u) * h2, (u - 2) * h1], h1**2 + h2**2),
        pytest.param("newton", {"exponent": 4}, [u**2 / h1**3 - 1 / h1**4], h1, marks=slow),
        pytest.param(
            "pauli", {"components": 3}, [(u + 1) * h1, u * h2, (u - 1) * h3],
            h1**2 + h2**2 + h3**2, marks=slow,
        ),
    ],
)  # fmt: skip
def test_the_law_follows_the_physics(system, physics, equations, readout):
    experiment = ll.simulate(system, 7, count=64, **physics)
    assert_law(search(plain(experiment)).law, equations, readout)


def test_other_periods_and_another_radius_come_out():
    physics = {"periods": (300.0, 800.0), "radius": 2.5}
    assert_orbits(search(plain(ll.simulate("copernicus", count=100, **physics))).law, **physics)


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
    assert {c.kind for c in noisy.candidates} == {"linear", "observable"}
    assert noisy.law.latex().startswith("\\begin{aligned}\nh_{1}'' &= ")


def test_a_law_predicts_under_a_new_control_and_from_a_new_state(noisy):
    x = np.linspace(0, 6, 61)
    for density in ((np.cos(2 * x) + np.sin(2 * x) / 2) ** 2, 4 * np.cos(2 * x + 0.3) ** 2):
        history = ll.Trajectories(x[:15], density[None, :15], [-4.0])
        np.testing.assert_allclose(noisy.forecast(history, x[15:]).ravel(), density[15:], atol=0.06)


def test_a_forecast_past_the_end_of_a_varying_control_is_refused(noisy):
    history = plain(ll.simulate("schrodinger", count=2))
    with pytest.raises(ValueError, match="control ends"):
        noisy.forecast(history, [5.0, 5.1])


def test_a_saved_discovery_comes_back_whole(noisy, tmp_path):
    data = plain(ll.simulate("schrodinger", count=2))
    noisy.save(tmp_path / "found.zip")
    loaded = ll.load(tmp_path / "found.zip")
    assert (str(loaded), str(loaded.ranking(None))) == (str(noisy), str(noisy.ranking(None)))
    assert (loaded.provenance, loaded.networks.fits[0].settings) == (
        noisy.provenance,
        noisy.networks.fits[0].settings,
    )
    np.testing.assert_array_equal(loaded.predict(data), noisy.predict(data))
    np.testing.assert_array_equal(loaded.networks.predict(data), noisy.networks.predict(data))


@pytest.mark.parametrize("kind", ["white noise", pytest.param("shuffled", marks=slow)])
def test_data_without_dynamics_give_no_law(kind):
    rng, data = np.random.default_rng(0), ll.simulate("schrodinger", count=40).data
    if kind == "white noise":
        data = ll.Trajectories(data.t[:20], rng.normal(size=(40, 20)))
    else:
        data = data.replace(x=rng.permuted(data.x, axis=1))
    found = ll.discover(data, steps=20 if kind == "white noise" else 600, progress=False)
    assert (found.law, found.dimension, found.approximation) == (None, None, None)
    assert found.predict(data).shape == data.x.shape


@slow
@pytest.mark.parametrize("exponent", [2.5, 1.5])
def test_a_force_outside_the_library_is_only_approximated(exponent):
    found = search(plain(ll.simulate("newton", count=64, exponent=exponent)))
    assert found.law is None
    assert found.approximation.kind == "observable"
    assert 1e-6 < found.candidates[0].error < 0.05


def test_a_term_added_to_the_library_can_enter_the_law(monkeypatch):
    def half_powers(z, positions):
        return [(Term(tuple(-2.5 * np.eye(z.shape[-1])[i])),) for i in positions]

    monkeypatch.setattr(observable, "LIBRARY", [*observable.LIBRARY, half_powers])
    law = search(plain(ll.simulate("newton", count=32, length=30, exponent=2.5))).law
    assert_law(law, [u**2 / h1**3 - h1 ** sympy.Rational(-5, 2)], h1)


def test_a_control_with_an_exact_unit_constant_prints():
    assert text(sympy.Eq(h1.diff(t), u * h1 + 1.00001 * u * h2)) == "h1' = u*h1 + u*h2"


def test_sensitivities_match_finite_differences():
    sine, cosine = sinusoid([1, -2, 0])
    entries = {(0, product(3, 1)): 1.0, (1, Term((-2.0, 0.0, 1.0))): -0.3, (1, sine): 0.4}
    entries |= {(1, Term((0.5, 1.0, 0.0))): -0.2, (2, product(3, 0, 1)): 0.7, (2, cosine): 0.2}
    form, times = Form(2, 1, entries, np.array([2.0, 0.3])), np.linspace(0, 1, 9)
    controls = np.random.default_rng(0).uniform(0, 1, (2, 8, 6, 1))
    _, x, jacobian = simulate(form, times, controls, form.free)
    nudged = [replace(form, h0=form.h0 + 1e-7 * axis) for axis in np.eye(2)]
    nudged += [replace(form, coefficients=entries | {e: entries[e] + 1e-7}) for e in form.free]
    slopes = [(simulate(other, times, controls)[1] - x) / 1e-7 for other in nudged]
    np.testing.assert_allclose(jacobian, np.stack(slopes, axis=-1), atol=1e-5)


@slow
@pytest.mark.parametrize("system", ["copernicus", *TRUE])
def test_nine_of_ten_seeds_of_the_search_find_the_law(system, root):
    """Each seed has its own simulation. The reference networks set the error to beat."""
    fits, right = ll.load(root / "data" / "weights" / system / "law.zip").networks.fits, 0
    for seed in range(1, 11):
        experiment = ll.simulate(system, seed)
        try:
            assert_true_law(system, experiment, search(plain(experiment), fits, seed).law)
            right += 1
        except (AssertionError, AttributeError, ValueError):
            pass
    print(f"{system}: {right} of 10")
    assert right >= 9


@slow
@pytest.mark.parametrize("seed", [11, 12, 13])
@pytest.mark.parametrize("system", ["copernicus", *TRUE])
def test_discover_finds_the_law_end_to_end(system, seed):
    experiment = ll.simulate(system, seed)
    found = ll.discover(plain(experiment), seed, progress=False)
    assert_true_law(system, experiment, found.law)
    assert found.dimension == experiment.truth.h.shape[2]
