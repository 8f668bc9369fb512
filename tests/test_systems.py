import latentlaw as ll
import numpy as np
import pytest
from latentlaw.systems import SYSTEMS, copernicus, newton, potentials
from latentlaw.systems.sky import real_sky
from scipy.interpolate import make_interp_spline
from scipy.stats import ks_2samp

FLAT = {"count": 2, "length": 60}


def flat(system, level, **options):
    bounds = (level - 1e-9, level + 1e-9)
    return ll.simulate(system, offset=level, bounds=bounds, **FLAT, **options)


def wave(x, k):
    return np.cos(k * x) + np.sin(k * x) / k


@pytest.mark.parametrize(
    ("system", "shape"),
    [("copernicus", (2883, 50, 2)), ("newton", (1000, 100, 1)), ("schrodinger", (2000, 50, 1)),
     ("pauli", (4000, 100, 1))],
)  # fmt: skip
def test_sizes_are_the_papers_and_parts_share_no_trajectory(system, shape):
    data = ll.simulate(system).data
    assert data.part("train").x.shape == shape
    assert len(np.unique(data.x[:, -1, -1])) == len(data)


@pytest.mark.parametrize("system", SYSTEMS)
def test_true_derivative_is_the_slope_of_the_true_state(system):
    experiment = ll.simulate(system, count=4)
    t, truth = experiment.data.t, experiment.truth
    slope = make_interp_spline(t, truth.h, k=7, axis=1)(t, nu=1)
    np.testing.assert_allclose(slope[:, 5:-5], truth.f[:, 5:-5], atol=5e-3)


def test_schrodinger_in_a_flat_potential_is_a_plane_wave():
    data = flat("schrodinger", -2).data
    np.testing.assert_allclose(data.x[0, :, 0], wave(data.t, 2**0.5) ** 2, atol=1e-6)


def test_pauli_components_feel_opposite_shifts():
    experiment = flat("pauli", -1.75)
    up, down = (wave(experiment.data.t, k) for k in (0.75**0.5, 2.75**0.5))
    np.testing.assert_allclose(experiment.truth.h[0, :, ::2].T, [up, down], atol=1e-6)
    np.testing.assert_allclose(experiment.data.x[0, :, 0], up**2 + down**2, atol=1e-6)


def test_dirac_in_a_flat_potential_matches_its_closed_form():
    experiment = flat("dirac", 0.5)
    angle, (u, v) = 3**0.5 * experiment.data.t, experiment.truth.h[0].T
    np.testing.assert_allclose(u, np.cos(angle) + 3**0.5 * np.sin(angle), atol=1e-6)
    np.testing.assert_allclose(v, np.cos(angle) - np.sin(angle) / 3**0.5, atol=1e-6)
    np.testing.assert_allclose(experiment.data.x[0, :, 0], u**2 + v**2)


def test_the_control_is_the_potential_that_the_wave_feels():
    experiment = ll.simulate("schrodinger", count=4)
    psi, potential = experiment.truth.h[..., 0], experiment.data.u[..., 0]
    np.testing.assert_allclose(experiment.truth.f[..., 1], potential * psi, atol=1e-12)
    assert potential.min() > -3 and potential.max() < 0


def test_newton_conserves_energy_and_closes_its_ellipse():
    experiment = ll.simulate("newton", count=20)
    r, v, r0 = *np.moveaxis(experiment.truth.h, 2, 0), experiment.data.u[..., 0]
    np.testing.assert_allclose(v**2 / 2 + r0**2 / (2 * r**2) - 1 / r, 1 / 2 - 1 / r0, atol=1e-8)
    period = 2 * np.pi * 1.5**1.5
    orbit = newton.launch(np.array([1.2]), period * np.array([0, 0.5, 1]))
    np.testing.assert_allclose(orbit.data.x.ravel(), [1.2, 1.8, 1.2], atol=1e-8)


def test_copernicus_obeys_the_papers_equations_with_both_planets_going_one_way():
    experiment = ll.simulate("copernicus", count=200)
    (earth, mars), (sun, seen) = experiment.truth.h.T, experiment.data.x.T
    radius = copernicus.MARS_RADIUS
    d = np.sqrt(1 + radius**2 - 2 * radius * np.cos(earth + mars))
    np.testing.assert_allclose(sun, np.pi - earth, atol=1e-9)
    np.testing.assert_allclose(np.sin(seen), (np.sin(earth) + radius * np.sin(mars)) / d, atol=1e-9)
    np.testing.assert_allclose(np.cos(seen), (radius * np.cos(mars) - np.cos(earth)) / d, atol=1e-9)
    np.testing.assert_allclose(np.diff(sun, axis=0), 7 * 2 * np.pi / 365.26)
    np.testing.assert_allclose(np.diff(mars, axis=0), 7 * 2 * np.pi / 686.97959)
    assert np.abs(seen - mars).max() < 1 and np.abs(seen[0]).max() <= np.pi


def test_copernicus_parts_share_no_week():
    data = ll.simulate("copernicus").data
    weeks = [
        set(np.round(np.exp(1j * data.part(part).x).reshape(-1, 2) @ [1, 3], 6))
        for part in ("train", "validation", "test")
    ]
    assert len(set.union(*weeks)) == sum(map(len, weeks))


def test_hit_and_run_draws_what_rejection_draws():
    rng, x = np.random.default_rng(0), 0.1 * np.arange(50)
    draws = rng.standard_normal((300_000, 9))
    values = draws @ potentials.basis(x).T
    accepted = draws[(values.min(axis=1) > -3) & (values.max(axis=1) < 2)]
    walked = potentials.coefficients(rng, 1500, x, -3, 2)
    assert len(accepted) > 1000
    for summary in [*np.eye(9), np.ones(9)]:
        assert ks_2samp(accepted @ summary, walked @ summary).pvalue > 1e-3
    assert ks_2samp(*(np.linalg.norm(c, axis=1) for c in (accepted, walked))).pvalue > 1e-3


def test_pauli_potentials_have_forgotten_where_their_chains_began():
    rng, x = np.random.default_rng(0), 0.1 * np.arange(100)
    usual, longer = (potentials.coefficients(rng, 800, x, -0.25, 0.25, n) for n in (30, 120))
    assert ks_2samp(*(np.linalg.norm(c, axis=1) for c in (usual, longer))).pvalue > 1e-3


def test_the_real_sun_and_mars_go_round_in_their_years():
    sky = real_sky()
    periods = 2 * np.pi / np.polyfit(sky.t, sky.unwrapped, 1)[0]
    np.testing.assert_allclose(periods, [365.256, 686.98], rtol=1e-3)
