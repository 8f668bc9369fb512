"""On ordinary systems the truth is the law or a stated rival, and chance gets no law."""

import latentlaw as ll
import numpy as np
import pytest
from benchmarks import generated
from motions import discovered, is_truth, lorenz, noisy, pendulum, predator_and_prey, shown, solved
from scipy.integrate import solve_ivp
from scipy.signal import lfilter

slow = pytest.mark.slow


def logistic(t, n):
    return (0.5 * n - 0.005 * n**2,)


def hopf(t, x, y):
    return 0.2 * x - 1.5 * y - x * (x * x + y * y), 1.5 * x + 0.2 * y - y * (x * x + y * y)


def kepler(t, x, vx, y, vy):
    return vx, -x / np.hypot(x, y) ** 3, vy, -y / np.hypot(x, y) ** 3


def case(name, rate, start, rows, step, terms, noise=0.01, every=1, marks=()):
    """With `every=2`, only the positions are seen."""
    return pytest.param(rate, start, rows, step, terms, noise, every, id=name, marks=marks)


@pytest.mark.parametrize(
    ("rate", "start", "rows", "step", "terms", "noise", "every"),
    [
        case("growth", logistic, [2], 300, 0.067, 2),
        case("growth in 60 rows", logistic, [2], 60, 0.34, 2),
        case("growth in 15 rows", logistic, [2], 15, 1.4, 2),
        case("Lorenz", lorenz, (-8, 7, 27), 5000, 0.01, 7, marks=slow),
        case("Lorenz, coarse and clean", lorenz, (-5, -3, 24), 600, 0.05, 7, 0, marks=slow),
        case("predator and prey", predator_and_prey, (6, 1), 2000, 0.05, 4, marks=slow),
        case("Hopf", hopf, (0.05, 0), 240, 0.15, 6, marks=slow),
        case("enzyme", lambda t, s: [-1.2 * s / (0.8 + s)], [4], 160, 0.04, 1),
        case("sin kx", lambda t, x, v: (v, -np.sin(2.3 * x)), (1, 0), 300, 0.15, 1, 0, 2),
        case("100 rows", lambda t, x, v: (v, -7 * np.sin(x) - 0.15 * v), (0.9, 0), 100, 0.1, 3, 0),
        case("Kepler", kepler, (1.5, 0, 0, 0.577), 2000, 0.05, 2, every=2, marks=slow),
        case(
            "offset", lambda t, x, v: (v, 400 - 4 * x - 0.1 * v), (101, 0), 1200, 0.05, 2, every=2
        ),
    ],
)
def test_the_truth_is_the_law_or_a_stated_rival(rate, start, rows, step, terms, noise, every):
    t, states = solved(rate, start, rows, step)
    found = discovered(t, noisy(states[:, ::every], noise))
    assert any(is_truth(form, rate, states, terms, 0.05) for form in shown(found)), found


@slow
def test_lorenz_leads_with_its_terms_in_heavy_noise():
    t, states = solved(lorenz, (-8, 7, 27), 1000, 0.01)
    leaders = [discovered(t, noisy(states, 0.2, seed)).candidates[0] for seed in range(101, 111)]
    right = sum(is_truth(c.form, lorenz, states, 7, 0.15) and c.size == 10 for c in leaders)
    print(f"{right} of 10")
    assert right >= 9


def test_a_loose_solvers_error_adds_no_shape_to_the_law():
    t = np.linspace(0, 10, 512)
    options = {"method": "LSODA", "t_eval": t, "rtol": 1e-5, "atol": 1e-7}
    x = solve_ivp(lambda t, y: lorenz(t, *y), (0, 10), [2.3, 8.1, 12.4], **options).y.T
    assert [term.shape for _, term in discovered(t, x).law.form.free] == [None] * 7


def test_one_way_motion_gets_no_nonlinear_law_of_second_order():
    t, x = solved(lambda t, x: [1.4 - 0.89 * x + 0.4 * x**5 / (123 + x**5)], [3.1], 512, 0.02)
    law = discovered(t, x).law
    assert law is None or law.dimension == 1


def spiked(x):
    return x + 5 * (np.arange(len(x)) == 400)


@pytest.mark.parametrize(
    ("fault", "note"),
    [
        (lambda x: x.clip(-1.4, 1.4), "clipped samples of x"),
        (lambda x: np.r_[np.full(100, x[0]), x[:-100]], "rows before the motion begins"),
        (lambda x: np.r_[x[:500], np.full(100, x[500])], "rows after the motion ends"),
        (spiked, "1 spikes of x"),
    ],
    ids=["clipped", "held", "caught", "spiked"],
)
def test_a_fault_of_the_instrument_is_named_and_leaves_the_law(fault, note):
    t, states = solved(pendulum, (2, 0), 600, 0.05)
    found = discovered(t, noisy(fault(states[:, 0])))
    assert note in repr(found)
    assert found.law and is_truth(found.law.form, pendulum, states, 2, 0.01), found


def test_other_units_change_the_constants_and_not_the_law():
    t, states = solved(pendulum, (2, 0), 600, 0.05)
    law = discovered(1e3 * t, 1e3 * noisy(states[:, 0])).law
    sizes = sorted(abs(constant.value) for constant in law.constants)
    assert sizes == pytest.approx([0.05e-3, 1e-3, 9.81e-3], rel=0.03)


def test_a_recharged_voltage_is_no_angle():
    t = 0.05 * np.arange(1200)
    found = discovered(t, noisy(5 * np.exp(-(t % 6))))
    assert not found.angles and "sudden jumps" in repr(found)
    assert found.law.function()(0, [3.0]) == pytest.approx([-3], rel=0.02)


def test_runs_set_up_by_hand_give_one_law_without_terms_for_their_errors():
    runs, lengths, wrong = [], np.array([0.6, 0.9, 1.2, 1.5]), np.array([1.012, 0.99, 1.004, 0.994])
    for k, length in enumerate(lengths * wrong):
        t, x = solved(lambda t, x, v, g=9.81 / length: (v, -g * x - 0.1 * v), (1, 0), 300, 0.1)
        runs.append(noisy(x[:, 0], 0.003, k) + 0.02 * (-1) ** (k // 2 + k))
    run = np.repeat(range(4), 300)
    recording = ll.Recording(
        np.tile(t, 4), np.hstack(runs), lengths[run], run=run, names=["x", "L"]
    )
    found = ll.discover(recording, progress=False)
    constants = {c.term: c for c in found.law.constants}
    assert set(constants) == {"x/L", "x'"} and "controls are off by up to 1.2%" in repr(found)
    assert abs(constants["x/L"].value + 9.81) < 0.01 < constants["x/L"].standard_error


@slow
def test_noise_that_an_instrument_smoothed_leaves_the_law():
    t, states = solved(predator_and_prey, (6, 1), 3000, 0.01)
    hum = lfilter(np.hanning(9), 1, np.random.default_rng(0).standard_normal(states.shape), axis=0)
    found = discovered(t, states + 0.005 * hum)
    assert any(is_truth(form, predator_and_prey, states, 4) for form in shown(found)), found


@slow
def test_ringing_noise_and_random_walks_get_no_law():
    rng, pole = np.random.default_rng(0), 0.98 * np.exp(0.2j)
    ringing = lfilter([1], np.poly([pole, pole.conjugate()]).real, rng.standard_normal(1200))
    walks = ll.Trajectories(np.arange(60), rng.standard_normal((300, 60)).cumsum(axis=1))
    assert discovered(np.arange(1200), ringing).verdict == "none"
    assert ll.discover(walks, progress=False).verdict == "none"


def test_a_sample_of_random_systems_gives_laws_and_no_wrong_one():
    trials = [generated.try_system(seed) for seed in range(9)]
    laws = [trial["right"] for trial in trials if trial["verdict"] == "law"]
    assert len(laws) >= 3 and all(laws)


def test_a_sample_of_random_processes_gives_no_law():
    short = (seed for seed in range(400) if generated.process(seed).size == 100)
    kinds = {seed % len(generated.PROCESSES): seed for seed in short}
    assert len(kinds) == 10 and "law" not in map(generated.try_process, kinds.values())
