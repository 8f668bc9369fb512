"""Laws with a variable, a drive or a readout that no column holds."""

import latentlaw as ll
import numpy as np
import pytest
from motions import discovered, lorenz, noisy, predator_and_prey, solved

slow = pytest.mark.slow


def neuron(t, v, w):
    return v - v**3 / 3 - w + 0.5, 0.08 * (v + 0.7 - 0.8 * w)


def duffing(t, x, v):
    return v, -x - x**3 - 0.25 * v + 0.4 * np.cos(1.4 * t)


def driven_pendulum(t, x, v):
    return v, -np.sin(x) - 0.5 * v + 0.9 * np.cos(2 * t / 3)


def miss(law, t, x):
    """The error along a trajectory that the search never saw, as a share of its spread."""
    predicted = law.predict(ll.Trajectories(t, x[None]))[0]
    return np.sqrt(np.mean((predicted - x) ** 2)) / x.std()


@pytest.mark.parametrize(
    ("rate", "start", "fresh", "rows", "step", "terms"),
    [
        pytest.param(lorenz, (-8, 7, 27), (3, -2, 20), 5000, 0.01, 7, marks=slow),
        pytest.param(predator_and_prey, (6, 1), (4, 3), 2000, 0.05, 4, marks=slow),
        pytest.param(neuron, (-1, 1), (0.5, 0), 2000, 0.2, 7, marks=slow),
        (duffing, (1.2, 0), (-0.5, 0.8), 400, 0.2, 5),
        pytest.param(driven_pendulum, (0, 0), (1, -0.5), 2000, 0.1, 4, marks=slow),
    ],
)
def test_one_variable_gives_a_law_that_follows_a_fresh_start(rate, start, fresh, rows, step, terms):
    t, states = solved(rate, start, rows, step)
    found = discovered(t, noisy(states[:, 0]))
    best = found.law or found.approximation
    assert found.verdict in ("law", "ambiguous") and found.dimension == len(start), found
    assert sum(row < best.dimension for row, _ in best.form.coefficients) <= terms + 2
    t, states = solved(rate, fresh, 150, step)
    assert miss(best, t, states[:, :1]) < 0.01


def test_a_pendulums_x_and_y_are_one_angle():
    t, states = solved(lambda t, x, v: (v, -4 * np.sin(x) - 0.05 * v), (1.5, 0), 500, 0.05)
    xy = 80 * np.c_[np.sin(states[:, 0]), np.cos(states[:, 0])] + [300, 200]
    found = discovered(t, xy.round())
    assert found.dimension == 2
    assert found.law.frequencies == pytest.approx([1 / np.pi], rel=0.01)


@pytest.mark.parametrize(("columns", "rows"), [(12, 600), pytest.param(200, 5000, marks=slow)])
def test_many_sensors_that_watch_lorenz_give_three_variables(columns, rows):
    mixing = np.random.default_rng(1).standard_normal((3, columns))
    t, states = solved(lorenz, (-8, 7, 27), rows, 0.01)
    found = discovered(t, noisy(states @ mixing))
    best = found.law or found.approximation
    assert found.dimension == 3 and sum(row < 3 for row, _ in best.form.coefficients) <= 9, found
    t, states = solved(lorenz, (3, -2, 20), 150, 0.01)
    assert miss(best, t, states @ mixing) < 0.01
