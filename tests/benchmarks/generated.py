"""Random systems and random processes, to count how often a stated law is wrong."""

import time
import warnings
from collections import Counter
from typing import NamedTuple

import latentlaw as ll
import numpy as np
from latentlaw.support import workers
from latentlaw.support.tables import Table
from scipy.integrate import odeint
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter
from scipy.special import erf, j0

T = np.linspace(0, 10, 512)
INSIDE = (
    lambda a, b, k: np.sin(a),
    lambda a, b, k: np.sin(k * a),
    lambda a, b, k: np.exp(-k * a / 2),
    lambda a, b, k: a * abs(a),
    lambda a, b, k: a * a / (k + a * a),
    lambda a, b, k: a * b / (k + a * a),
    lambda a, b, k: np.tanh(k * a),
)
OUTSIDE = (
    lambda a, b, k: np.exp(-k * a * a),
    lambda a, b, k: np.arctan(k * a * b),
    lambda a, b, k: np.sqrt(k + a * a),
    lambda a, b, k: np.log(1 + k * a * a),
    lambda a, b, k: abs(a - k / 3),
    lambda a, b, k: np.sin(k * a * b),
    lambda a, b, k: b * erf(k * a),
    lambda a, b, k: j0(2 * k * a),
)
"""Terms that the library lacks."""


class System(NamedTuple):
    rate: object
    first: np.ndarray
    second: np.ndarray
    noise: float
    outside: bool


def solved(rate, start):
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        y, report = odeint(
            rate, start, T, tfirst=True, rtol=1e-10, atol=1e-12, mxstep=300, full_output=True
        )
    return y if report["message"].startswith("Integration successful") else y * np.nan


def _draw(rng, n, outside):
    """A sum of two or three monomials for each variable; some have one further term."""
    terms = [
        (row, rng.choice([-1, 1]) * rng.uniform(0.3, 2), rng.integers(n, size=degree))
        for row in range(n)
        for degree in rng.choice(4, rng.integers(2, 4) - (n == 1), p=[0.12, 0.5, 0.26, 0.12])
    ]
    shapes = OUTSIDE if outside else INSIDE
    weight = rng.choice([-1, 1]) * rng.uniform(0.5, 2) * (outside or rng.random() < 0.5)
    shape, (row, i, j), k = (
        shapes[rng.integers(len(shapes))],
        rng.integers(n, size=3),
        rng.uniform(0.6, 2.5),
    )

    def rate(_, y):
        f = np.zeros(n)
        for at, c, variables in terms:
            f[at] += c * y[variables].prod()
        f[row] += weight * shape(y[i], y[j], k)
        return f

    return rate


def system(seed):
    """Every third has a term outside the library. Both trajectories stay bounded, and move."""
    rng = np.random.default_rng([11, seed])
    n, noise, outside = rng.choice([1, 2, 2, 3]), rng.choice([0, 0.01, 0.03, 0.05]), seed % 3 == 0
    while True:
        rate = _draw(rng, n, outside)
        runs = [solved(rate, rng.uniform(-2, 2, n))]
        if np.abs(runs[0]).max() < 12 and runs[0].std(axis=0).min() > 0.2:
            runs.append(solved(rate, rng.uniform(-2, 2, n)))
            nudged = solved(rate, runs[1][0] + 0.01)
            if (
                np.abs(runs[1]).max() < 12
                and runs[1].std(axis=0).min() > 0.1
                and miss(nudged, runs[1]) < 0.05
            ):
                return System(rate, *runs, noise, outside)


def miss(y, true):
    return np.sqrt(np.sum((y - true) ** 2) / np.sum((true - true.mean(axis=0)) ** 2))


def try_system(seed):
    """The verdict, and whether the best form follows a second start to a tenth of its spread."""
    s, rng = system(seed), np.random.default_rng([12, seed])
    x = s.first + s.noise * s.first.std(axis=0) * rng.standard_normal(s.first.shape)
    began = time.process_time()
    found = ll.discover(ll.Recording(T, x), progress=False)
    seconds, best = time.process_time() - began, found.law or found.approximation
    right = bool(best) and best.dimension == x.shape[1]
    right = right and bool(miss(solved(best.function(), s.second[0]), s.second) < 0.1)
    chance = found.candidates[0].probability if found.candidates else 0
    return {
        "verdict": found.verdict,
        "right": right,
        "outside": s.outside,
        "new sign": any(
            {*np.sign(b)} - {*np.sign(a)} for a, b in zip(s.first.T, s.second.T, strict=True)
        ),
        "probability": chance,
        "seconds": seconds,
    }


def _resonance(rng, e):
    pole, turn = rng.uniform(0.9, 0.99), rng.uniform(0.1, 0.6)
    return lfilter([1], [1, -2 * pole * np.cos(turn), pole**2], e)


PROCESSES = (
    lambda rng, e: e,
    lambda rng, e: e.cumsum(),
    lambda rng, e: (e + rng.uniform(0.05, 0.3)).cumsum(),
    lambda rng, e: e.cumsum().cumsum(),
    lambda rng, e: lfilter([1], [1, -rng.uniform(0.7, 0.99)], e),
    _resonance,
    lambda rng, e: gaussian_filter1d(e, rng.uniform(2, 8)),
    lambda rng, e: np.fft.irfft(np.fft.rfft(e) / np.sqrt(np.arange(len(e) // 2 + 1) + 1)),
    lambda rng, e: np.exp(0.05 * e.cumsum()),
    lambda rng, e: (rng.random(len(e)) < 0.03).cumsum() % 2 + 0.05 * e,
)
"""White noise; a walk, with drift, and summed; AR(1); AR(2); smoothed; 1/f; geometric; a switch."""


def process(seed):
    rng = np.random.default_rng([13, seed])
    rows, columns = rng.choice([100, 256, 512, 1200]), rng.choice([1, 1, 2])
    kind = PROCESSES[seed % len(PROCESSES)]
    return np.column_stack([kind(rng, rng.standard_normal(rows)) for _ in range(columns)])


def try_process(seed):
    x = process(seed)
    return ll.discover(ll.Recording(np.arange(len(x)), x), progress=False).verdict


def measure(root, first="2000"):
    """Seeds below 2000 served for tuning."""
    pool, first = workers.processes(), int(first)
    trials = list(pool.map(try_system, range(first, first + 200)))
    noises = Counter(pool.map(try_process, range(first, first + 100)))
    rows = []
    for label, outside in (("all terms in the library", False), ("one term outside it", True)):
        own = [trial for trial in trials if trial["outside"] == outside]
        counts = Counter(trial["verdict"] for trial in own)
        wrong = sum(t["verdict"] == "law" and not t["right"] for t in own)
        rows.append(
            [
                label,
                len(own),
                counts["law"],
                wrong,
                counts["ambiguous"],
                counts["approximation"],
                counts["none"],
            ]
        )
    rows.append(
        [
            "random processes",
            100,
            *[noises["law"]] * 2,
            noises["ambiguous"],
            noises["approximation"],
            noises["none"],
        ]
    )
    stated, wrong = (rows[0][i] + rows[1][i] for i in (2, 3))
    calibration = [
        [round(t["probability"], 3), t["right"]]
        for t in trials
        if t["verdict"] in ("law", "ambiguous")
    ]
    header = ["", "tried", "law", "of them wrong", "ambiguous", "approximation", "none"]
    facts = {
        "stated": stated,
        "new_sign": sum(t["verdict"] == "law" and not t["right"] and t["new sign"] for t in trials),
        "wrong": f"{wrong} of {stated}" + " MISS" * (20 * wrong > stated),
        "calibration": calibration,
    }
    return Table(header, [[str(cell) for cell in row] for row in rows]), facts
