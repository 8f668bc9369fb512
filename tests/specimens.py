"""Small data sets, one for each kind of form and verdict, and what is found in each."""

from functools import cache

import latentlaw as ll
import numpy as np
import sympy
from latentlaw.systems.toys import swing
from scipy.integrate import solve_ivp


def solved(rate, start, t, noise=0.01, seed=0):
    """A solution (rows, variables), with noise as a share of each variable's spread."""
    y = solve_ivp(rate, (t[0], t[-1]), start, t_eval=t, rtol=1e-9, atol=1e-11).y.T
    return y + noise * y.std(axis=0) * np.random.default_rng(seed).normal(size=y.shape)


def pendulum():
    """Long enough for a test forecast, with blanks."""
    t, x = swing(rows=660)
    x[100:104] = x[300] = np.nan
    return ll.Recording(t, x, names=["x"])


def growth(rows=30, name="N", seed=0):
    t = np.linspace(0, 12, rows)
    x = solved(lambda _, n: 0.8 * n * (1 - n / 50), [2.0], t, seed=seed)
    return ll.Recording(t, x, names=[name])


def forced(seed=0):
    """Driven at a frequency of 1.7 radians for each unit of time, with a phase of 1."""
    t = np.linspace(0, 30, 200)
    x = solved(lambda t, x: -0.5 * x + 2 * np.sin(1.7 * t + 1), [4.0], t, seed=seed)
    return ll.Recording(t, x)


def ring():
    t, angle = swing(rows=80, noise=0)
    points = np.c_[3 + np.sin(angle), 1 - np.cos(angle)]
    return ll.Recording(t, points + np.random.default_rng(0).normal(0, 0.003, points.shape))


def sensors():
    t, rng = np.linspace(0, 5, 40), np.random.default_rng(0)
    signal = solved(lambda _, x: -0.7 * x, [1.0], t, noise=0)
    return ll.Recording(t, signal * rng.uniform(1, 2, 8) + rng.normal(0, 0.003, (40, 8)))


def chain():
    """Only the second of two decays in a row is recorded."""
    t = np.linspace(0, 12, 80)
    x = solved(lambda _, y: [-1.2 * y[0], y[0] - 0.3 * y[1]], [3.0, 0.0], t)
    return ll.Recording(t, x[:, 1], names=["b"])


def chain_equations():
    t, fast, slow = sympy.symbols("t fast slow")
    a, b = sympy.Function("a")(t), sympy.Function("b")(t)
    return [sympy.Eq(a.diff(t), -fast * a), sympy.Eq(b.diff(t), a - slow * b)]


def jerk():
    """Three variables, of which one is recorded."""
    t = np.linspace(0, 60, 300)
    rate = lambda _, y: [y[1], y[2], -0.6 * y[2] - y[1] + y[0] - y[0] ** 2]  # noqa: E731
    return ll.Recording(t, solved(rate, [0.5, 0, 0], t, noise=0.002)[:, 0])


DATA = {
    "observable": pendulum,
    "short": growth,
    "linear": lambda: ll.simulate("schrodinger", count=12).data,
    "angles": lambda: ll.simulate("copernicus", count=12).data[:12],
    "driven": forced,
    "circle": ring,
    "mixture": sensors,
    "hidden": jerk,
    "given": chain,
    "walk": lambda: ll.Recording(range(120), np.random.default_rng(1).normal(size=120).cumsum()),
}
DIMENSIONS = {"hidden": 3, "circle": 2, "linear": 2, "walk": 1}
"""These shorten the searches."""


@cache
def specimen(name):
    """The data, and the discovery."""
    data = DATA[name]()
    if name == "given":
        return data, ll.fit_law(chain_equations(), data, guess={"fast": 1.5, "slow": 0.2})
    return data, ll.discover(data, dimension=DIMENSIONS.get(name), progress=False)
