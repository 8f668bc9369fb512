"""Laws from one observed variable of a nonlinear system, tested from a fresh start."""

import time
from itertools import product
from typing import NamedTuple

import latentlaw as ll
import numpy as np
from latentlaw.support import workers
from latentlaw.support.tables import Table
from scipy.integrate import solve_ivp


class System(NamedTuple):
    rate: object
    starts: list  # the last is for the test
    duration: float
    rows: int
    terms: int
    seen: int = 0


TUNED = {
    "Lorenz": System(
        lambda x, y, z: (10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z),
        [(2.3, 8.1, 12.4), (-9, 3, 35)],
        15,
        1000,
        7,
    ),
    "Rössler": System(
        lambda x, y, z: (-y - z, x + 0.2 * y, 0.2 + z * (x - 5.7)),
        [(5, -4, 0.1), (-3, 6, 0.4)],
        80,
        1000,
        7,
    ),
    "predator and prey": System(
        lambda x, y: (1.1 * x - 0.4 * x * y, 0.1 * x * y - 0.4 * y),
        [(10, 2), (5, 4), (7, 1.5)],
        30,
        400,
        4,
    ),
    "FitzHugh-Nagumo": System(
        lambda v, w: (v - v**3 / 3 - w + 0.5, 0.08 * (v + 0.7 - 0.8 * w)),
        [(-1, 1), (2, -0.5), (0, 0)],
        80,
        400,
        7,
    ),
    "SIR": System(
        lambda s, i: (-0.4 * s * i, 0.4 * s * i - 0.314 * i),
        [(3, 0.1), (1.8, 0.5), (2.4, 0.2)],
        15,
        300,
        3,
        1,
    ),
    "Brusselator": System(
        lambda x, y: (1 - 4 * x + x * x * y, 3 * x - x * x * y),
        [(1, 1), (2, 2.5), (0.5, 3)],
        20,
        400,
        5,
    ),
    "laser": System(
        lambda e, p, d: (2 * (p - e), e * d - p, 0.6 * (9 - d - e * p)),
        [(0.1, 0, 1), (3, -1, 4), (-2, 1, 6)],
        15,
        400,
        7,
    ),
    "Hindmarsh-Rose": System(
        lambda x, y, z: (
            y - x**3 + 3 * x * x - z + 3,
            1 - 5 * x * x - y,
            0.02 * (4 * (x + 1.6) - z),
        ),
        [(-1, -5, 2), (0.5, -2, 2.6)],
        120,
        1500,
        11,
    ),
}
FURTHER = {
    "Chen": System(
        lambda x, y, z: (35 * (y - x), 28 * y - 7 * x - x * z, x * y - 3 * z),
        [(-3, 2, 20), (5, 8, 25)],
        8,
        1000,
        7,
    ),
    "Shimizu-Morioka": System(
        lambda x, y, z: (y, x - 0.75 * y - x * z, x * x - 0.45 * z),
        [(0.3, 0.4, 1), (-1, 0.2, 0.7)],
        120,
        1000,
        6,
    ),
    "Rucklidge": System(
        lambda x, y, z: (6.7 * y - 2 * x - y * z, x, y * y - z),
        [(1, 0, 4.5), (-2, 1, 7)],
        60,
        1000,
        6,
        1,
    ),
    "Nosé-Hoover": System(
        lambda x, y, z: (y, y * z - x, 1 - y * y), [(0, 5, 0), (1, 2, 0.5)], 50, 1000, 5
    ),
    "Moore-Spiegel": System(
        lambda x, y, z: (y, z, 14 * y - z - 20 * x * x * y - 6 * x),
        [(0.2, 0, 0), (-0.5, 1, 0.5)],
        30,
        1000,
        6,
    ),
    "Sel'kov": System(
        lambda x, y: (0.08 * y - x + x * x * y, 0.6 - 0.08 * y - x * x * y),
        [(0.2, 0.4), (1.5, 1.5), (0.6, 2.2)],
        40,
        400,
        6,
    ),
    "Schnakenberg": System(
        lambda x, y: (0.1 - x + x * x * y, 0.9 - x * x * y),
        [(0.4, 0.5), (1.6, 1.4), (0.8, 2)],
        30,
        400,
        5,
    ),
    "competition": System(
        lambda x, y: (x * (3 - x - 2 * y), y * (2 - x - y)),
        [(0.2, 0.05), (2.5, 2.2), (1, 0.4)],
        8,
        300,
        6,
    ),
    "Holling": System(
        lambda x, y: (x * (1 - x / 3) - x * y / (1 + x), y * (x / (1 + x) - 0.4)),
        [(2, 0.5), (0.6, 1.8), (1.2, 1)],
        60,
        400,
        5,
    ),
    "Rikitake": System(
        lambda x, y, z: (z * y - x, (z - 2) * x - y, 1 - x * y),
        [(1, 0, 0.6), (-1.5, 0.5, 2)],
        70,
        1000,
        7,
    ),
}
"""Chosen after the tuning."""


def attempt(job):
    """The verdict; whether the best form is right; and the seconds."""
    name, noise, seed = job
    s = (TUNED | FURTHER)[name]
    t = np.linspace(0, s.duration, s.rows)
    options = {"method": "DOP853", "t_eval": t, "rtol": 1e-11, "atol": 1e-12}
    *runs, fresh = (
        solve_ivp(lambda _, y: s.rate(*y), t[[0, -1]], y0, **options).y[s.seen] for y0 in s.starts
    )
    x = runs + noise * np.std(runs) * np.random.default_rng(seed).standard_normal(
        (len(runs), s.rows)
    )
    recording = ll.Recording(
        np.tile(t, len(runs)), x.ravel(), run=np.repeat(range(len(runs)), s.rows)
    )
    began = time.process_time()
    found = ll.discover(recording, progress=False)
    seconds, best = time.process_time() - began, found.law or found.approximation
    right = bool(best) and best.dimension == len(s.starts[0])
    if right:
        terms = sum(row < best.dimension for row, _ in best.form.coefficients)
        misses = best.predict(ll.Trajectories(t[:150], fresh[None, :150])).ravel() - fresh[:150]
        right = terms <= s.terms + 2 and np.sqrt(np.mean(misses**2)) < noise * fresh.std()
    return found.verdict, bool(right), seconds


def measure(root, first="101"):
    """Five seeds at each noise, or one for a further system. Seeds below 101 were for tuning."""
    seeds, noises = range(int(first), int(first) + 5), (0.01, 0.05)
    jobs = [*product(TUNED, noises, seeds), *product(FURTHER, noises, seeds[:1])]
    results = dict(zip(jobs, workers.processes().map(attempt, jobs), strict=True))
    rows, held = [], dict.fromkeys(noises, 0)
    for name in TUNED | FURTHER:
        rows.append([name])
        for noise in noises:
            own = [result for job, result in results.items() if job[:2] == (name, noise)]
            right, laws = (
                sum(r for _, r, _ in own),
                [r for verdict, r, _ in own if verdict == "law"],
            )
            rows[-1] += [
                f"{right} of {len(own)}",
                f"{len(laws)}" + f", {laws.count(False)} wrong" * (False in laws),
            ]
            held[noise] += right >= 4
    laws = [right for verdict, right, _ in results.values() if verdict == "law"]
    facts = {
        "at_1": f"{held[0.01]} of {len(TUNED)}" + " MISS" * (held[0.01] < 7),
        "at_5": f"{held[0.05]} of {len(TUNED)}" + " MISS" * (held[0.05] < 5),
        "wrong": f"{laws.count(False)} of {len(laws)}"
        + " MISS" * (20 * laws.count(False) > len(laws)),
        "longest": max(seconds for *_, seconds in results.values()),
    }
    return Table(
        ["", "right at 1% noise", "stated as a law", "right at 5%", "stated as a law"], rows
    ), facts
