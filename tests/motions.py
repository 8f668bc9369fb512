"""Textbook systems as recordings, and whether a found equation is theirs."""

import latentlaw as ll
import numpy as np
from scipy.integrate import solve_ivp


def lorenz(t, x, y, z):
    return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z


def predator_and_prey(t, x, y):
    return x - 0.5 * x * y, 0.25 * x * y - 0.75 * y


def pendulum(t, x, v):
    return v, -9.81 * np.sin(x) - 0.05 * v


def solved(rate, start, rows, step):
    t = step * np.arange(rows)
    options = {"method": "DOP853", "t_eval": t, "rtol": 1e-11, "atol": 1e-12}
    return t, solve_ivp(lambda t, y: rate(t, *y), t[[0, -1]], start, **options).y.T


def noisy(x, noise=0.01, seed=0):
    return x + noise * x.std(axis=0) * np.random.default_rng(seed).standard_normal(x.shape)


def discovered(t, x, **known):
    return ll.discover(ll.Recording(t, x), progress=False, **known)


def is_truth(form, rate, states, terms, tolerance=0.03):
    """Whether a form has that many fitted terms, and the true rates, beyond the states too."""
    if form.latents != states.shape[1] or sum(row < form.latents for row, _ in form.free) != terms:
        return False
    points = states.mean(axis=0) + 1.1 * (states - states.mean(axis=0))
    points = points[(np.sign(points) == np.sign(states)).all(axis=1)]
    wanted = np.array([rate(0, *point) for point in points])
    misses = form.rates(points - form.origin, points[:, :0]) - wanted
    return bool(np.all(np.sqrt(np.mean(misses**2, 0) / np.mean(wanted**2, 0)) < tolerance))


def shown(found):
    """The forms that the summary offers: the law, or the rivals."""
    rivals = [c.form for i, c in enumerate(found.candidates[:5]) if i < 2 or c.probability > 0.03]
    return {"law": rivals[:1], "ambiguous": rivals}.get(found.verdict, [])
