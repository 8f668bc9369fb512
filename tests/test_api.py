"""What a user tells `discover` and `fit_law`, and what can be done with the result."""

import subprocess
import sys

import latentlaw as ll
import numpy as np
import pytest
import sympy
from latentlaw.support.workers import Here
from latentlaw.systems.toys import swing
from scipy.integrate import solve_ivp
from specimens import forced, growth, solved, specimen
from sympy import Eq, sin

t, g, b, c, k = sympy.symbols("t g b c k")
x, y = sympy.Function("x")(t), sympy.Function("y")(t)
PENDULUM = ll.Recording(*swing(rows=150))
LEAN = """
import sys, numpy as np, latentlaw as ll
t = np.linspace(0, 4, 200)
recording = ll.Recording(t, np.exp(-t))
found = ll.discover(recording, progress=False)
str(found), found.dimension, found.predict(recording), found.save(sys.argv[1]), ll.load(sys.argv[1])
print(found.verdict, "matplotlib" in sys.modules)
found.report(sys.argv[1])
print("torch" in sys.modules, "matplotlib.pyplot" in sys.modules)
"""


def values(law):
    return {constant.term: constant.value for constant in law.constants}


def test_dimension_restricts_the_search():
    assert {each.dimension for each in ll.discover(PENDULUM, dimension=2).candidates} == {2}
    short = ll.discover(PENDULUM, dimension=1)
    assert short.law is None and {each.dimension for each in short.candidates} == {1}


@pytest.mark.parametrize("angles", ["theta", [0]])
def test_a_wrapped_angle_in_degrees_gets_its_law_and_is_wrapped_again(angles):
    times = np.linspace(0, 18, 100)
    turning = solved(lambda _, h: [h[1], -4 * np.sin(h[0]) - 0.3 * h[1]], [0, 7], times, 0.002)
    recording = ll.Recording(times, (np.degrees(turning[:, 0]) + 180) % 360 - 180, names=["theta"])
    found = ll.discover(recording, angles=angles)
    wanted = {"theta'": -0.3, "sin(pi*theta/180)": -np.degrees(4)}
    assert values(found.law) == pytest.approx(wanted, rel=0.01)
    assert np.median(np.abs(found.predict(recording)[0] - recording.x)) < 1


def test_an_offered_term_is_found_with_its_inner_constant():
    times = np.linspace(0, 6, 100)
    decay = solved(lambda _, h: -np.arctan(3 * h) * np.sqrt(1 + h**2), [30.0], times, 0.001)
    term = sympy.atan(k * x) * sympy.sqrt(1 + x**2)
    law = ll.discover(ll.Recording(times, decay), terms=[term]).law
    assert [*values(law).values()] == pytest.approx([-1, 3], rel=0.05)
    assert law.equations[0].rhs.has(sympy.atan)


@pytest.mark.parametrize(
    "equations",
    [
        Eq(x.diff(t, 2), -g * sin(x) - b * x.diff(t)),
        Eq(x.diff(t, 2) + b * x.diff(t) + g * sin(x), 0),
        [Eq(y.diff(t), -g * sin(x) - b * y), Eq(x.diff(t), y)],
        [Eq(y.diff(t, 2), -g * sin(y) - b * y.diff(t)), Eq(x, y + c)],
    ],
    ids=["explicit", "implicit", "first order", "with a readout"],
)
def test_the_right_equations_are_a_law_with_the_true_constants(equations):
    for constant in (constants := ll.fit_law(equations, PENDULUM).law.constants):
        true = {"g": 9.81, "b": 0.05, "c": 0}[constant.term]
        assert abs(constant.value - true) < 4 * constant.standard_error < 0.05
    assert len(constants) >= 2


@pytest.mark.parametrize(
    "right", [-g * x - b * x.diff(t), -g * sin(x), -9 * sin(x) - 0.05 * x.diff(t)], ids=str
)
def test_wrong_equations_are_not_called_a_law(right):
    found = ll.fit_law(Eq(x.diff(t, 2), right), PENDULUM)
    assert found.law is None and found.approximation.kind == "given"


def test_constants_that_the_data_cannot_part_are_named():
    found = ll.fit_law(Eq(x.diff(t, 2), -g / k * sin(x) - b * x.diff(t)), PENDULUM)
    assert "Within two errors of zero: g, k." in str(found)


def test_a_hidden_variable_of_the_users_is_recovered():
    recording, found = specimen("given")
    assert values(found.law) == pytest.approx({"fast": 1.2, "slow": 0.3}, rel=0.02)
    np.testing.assert_allclose(
        found.table(recording)["a"], 3 * np.exp(-1.2 * recording.t), atol=0.05
    )


def test_the_time_enters_equations_as_a_control():
    data, s = forced(), sympy.Symbol("s")
    equation = Eq(x.diff(t), -b * x + g * sin(k * s + c))
    recording = ll.Recording(data.t, data.x, data.t, names=["x", "s"])
    law = ll.fit_law(equation, recording, guess={k: 1.69}).law
    assert values(law) == pytest.approx({"b": 0.5, "g": 2, "k": 1.7, "c": 1}, rel=0.02)


@pytest.mark.parametrize(
    ("equations", "guess", "message"),
    [
        ("x' = -x", None, "must be SymPy"),
        (Eq(y.diff(t), -y), None, "no equation gives the column 'x'"),
        (Eq(x.diff(t), -y), None, "y varies, and has no equation"),
        (Eq(x.diff(t), sin(t)), None, "t varies"),
        (Eq(x.diff(t) ** 2, x), None, "must be a derivative"),
        ([Eq(x.diff(t), -x), Eq(x.diff(t, 2), x)], None, "two equations for x"),
        (Eq(x.diff(t), sympy.gamma(x)), None, "gamma cannot be fitted"),
        (Eq(x.diff(t), -k * x), {g: 1}, r"the constants are \['k'\]"),
        (Eq(x.diff(t), -k * x), {k: np.nan}, "finite numbers"),
        (Eq(x.diff(t), -k * x), [1], "finite numbers"),
    ],
)
def test_bad_equations_say_what_is_wrong(equations, guess, message):
    with pytest.raises(ValueError, match=message):
        ll.fit_law(equations, PENDULUM, guess=guess)


@pytest.mark.parametrize(
    ("known", "message"),
    [
        ({"dimension": 0}, "dimension must be"),
        ({"angles": "theta"}, "angles names 'theta'"),
        ({"terms": ["x**2"]}, "must be SymPy"),
        ({"terms": [y]}, "must be in x"),
        ({"fits": []}, "fits is empty"),
    ],
)
def test_bad_arguments_say_what_is_wrong(known, message):
    with pytest.raises(ValueError, match=message):
        ll.discover(PENDULUM, **known)


def test_a_laws_function_solves_to_the_truth():
    times, law = np.linspace(0, 5, 30), specimen("observable")[1].law
    true = solved(lambda _, h: [h[1], -9.81 * np.sin(h[0]) - 0.05 * h[1]], [1, 1], times, 0)
    np.testing.assert_allclose(solved(law.function(), [1, 1], times, 0), true, atol=0.01)
    driven, data = specimen("driven")[1].law.function(), forced()
    np.testing.assert_allclose(solved(driven, [4.0], data.t, 0), data.x, atol=0.05)


def test_a_laws_function_takes_its_controls_and_a_sensors_zero():
    law = specimen("linear")[1].law
    for u in (-4.0, lambda _: -4.0):
        end = solve_ivp(law.function(u), (0, 1), [1, 0], rtol=1e-8).y[0, -1]
        assert end == pytest.approx(np.cos(2), abs=1e-3)
    with pytest.raises(ValueError, match="u must give"):
        law.function()
    times, angles = swing(rows=400)
    law = ll.discover(ll.Recording(times, angles + 101325.3)).law
    assert "sin(x - 101325." in str(law)
    assert law.function()(0, [101326.3, 0])[1] == pytest.approx(-9.81 * np.sin(1), rel=0.01)


def test_times_in_another_unit_are_refused_before_they_fill_the_memory():
    with pytest.raises(ValueError, match="in the unit"):
        specimen("observable")[1].predict(ll.Trajectories(1e9 * PENDULUM.t, PENDULUM.x[None]))


def test_a_sweep_is_reused_on_its_own_data_only():
    data, other = (ll.simulate("toy", seed, count=8, length=12).data for seed in (0, 1))
    how = {"stages": [("adam", 1)], "device": "cpu", "progress": False, "executor": Here()}
    fits = [ll.train(data, n, **how) for n in (1, 2)]
    found = ll.discover(data, fits=fits)
    assert found.losses == {n: fit.validation_loss for n, fit in enumerate(fits, start=1)}
    assert any(found.networks.fits[0] is fit for fit in fits)
    with pytest.raises(ValueError, match="other data"):
        ll.discover(other, fits=fits)


def test_networks_train_only_when_asked_and_for_the_steps_given():
    data = ll.simulate("toy", count=8, length=12).data
    found = ll.discover(data, steps=3, device="cpu", progress=False, executor=Here())
    assert found.dimension == 2 and "trained" not in vars(found.sweep)
    assert [*found.losses][:2] == [1, 2] and found.networks.fits[0].settings.epochs == 1
    assert specimen("short")[1].networks is None


def test_a_law_search_needs_no_torch_and_no_matplotlib(tmp_path):
    command = [sys.executable, "-c", LEAN, tmp_path / "scratch"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout.split() == ["law", "False", "False", "False"], done.stderr


@pytest.mark.parametrize("name", ["Z (rad/s)", "a-b", "N'", "lambda", "sin", "E", "h1", "θ"])
def test_any_name_can_be_a_variable(name):
    recording, n = growth(name=name), sympy.Symbol(name)
    rate = sympy.Function(name)(t).diff(t)
    found = ll.fit_law(Eq(rate, g * n * (1 - n / k)), recording)
    assert values(found.law) == pytest.approx({"g": 0.8, "k": 50}, rel=0.02)
    assert found.law.equations[0].lhs == rate and [*found.table(recording)][2] == name
    assert str(found.law).startswith(f"{name}' = " if name.isidentifier() else f"[{name}]' = ")
