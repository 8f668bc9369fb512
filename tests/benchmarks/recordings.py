"""`discover` on measured recordings, and on a million simulated rows. The slow tests call these."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import latentlaw as ll
import numpy as np
import scipy.io
from latentlaw.data.windows import cut
from latentlaw.support import workers
from latentlaw.support.tables import Table
from scipy.special import ellipj


def sine_coefficient(law):
    (sine,) = (constant for constant in law.constants if constant.term.startswith("sin"))
    return sine.value


def rig(folder):
    cells = scipy.io.loadmat(folder / "SinglePendulumDataForParameterEstimation.mat")
    angle, velocity = np.hstack([*cells["Y_id"].ravel(), *cells["Y_vad"].ravel()])
    recording = ll.Recording(0.001 * np.arange(len(angle)), angle)
    found, test = ll.discover(recording), cut(recording).blocks[-1].rows
    misses = found.concepts(recording)[0, test, 1] - velocity[test]
    r2 = 1 - np.mean(misses**2) / velocity[test].var()
    return found, {"sine": sine_coefficient(found.law), "r2": r2}


def wilberforce(folder):
    columns = {"time": "Time since start in ms", "observed": "GYROSCOPE Z (rad/s)"}
    found = ll.discover(ll.read(folder / "wilberforce_bat2.csv", rows=(1092, 2576), **columns))
    slow, fast = (1000 * frequency for frequency in found.law.frequencies)
    return found, {"slow": slow, "fast": fast}


def gaps(folder, unit=1, origin=0):
    read = ll.read(folder / "real_pend_h_1.txt", time=1, observed=2)
    found = ll.discover(ll.Recording(origin + unit * read.t, read.x))
    return found, {"sine": sine_coefficient(found.law) * unit**2}


def lengths(folder):
    paths = sorted(folder.glob("tracker_pendulum_*.txt"))
    read = ll.read(paths, time=0, observed=[1, 2], control={"L": [1.474, 1.147, 0.887, 0.614]})
    run = np.repeat(range(len(paths)), [*map(len, read.runs)])
    theta = np.arctan2(read.x[:, 0], -read.x[:, 1])
    found = ll.discover(ll.Recording(read.t, theta, read.u, run=run, names=["theta", "L"]))
    best = found.law or found.approximation
    (g,) = (-c.value for c in best.constants if c.term.endswith("/L"))
    return found, {"g": g}


def circle(folder):
    return ll.discover(ll.read(folder / "real_pend_circle_1.txt", time=1, observed=[2, 3])), {}


def tanks(folder, seeds=(311, 312, 313, 314, 315)):
    """The mean error of a free run over the validation record, which nothing else has seen."""
    estimation, validation = (
        ll.read(folder / "cascaded_tanks.csv", dt=4, observed=f"y{run}", control=f"u{run}")
        for run in ("Est", "Val")
    )
    errors = []
    for seed in seeds:
        found = ll.discover(estimation, seed, executor=workers.Here(), progress=False)
        misses = (found.predict(validation, context=50)[0] - validation.x)[50:]
        errors.append(np.sqrt(np.mean(misses**2)))
    shown = f"{np.mean(errors):.2f}" + " MISS" * bool(np.mean(errors) > 0.3)
    each = ", ".join(f"{error:.2f}" for error in errors)
    return found, {"rmse": np.mean(errors), "shown": shown, "each": each}


def million(_):
    """Read a pendulum's million rows, discover, and tabulate the concepts."""
    t, k = 0.004 * np.arange(1_000_000), np.sin(0.9)
    x = 2 * np.arcsin(k * ellipj(3 * t, k * k)[0]) + np.random.default_rng(0).normal(
        0, 0.01, t.size
    )
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "million.csv")
        np.savetxt(path, np.c_[1.7e9 + t, x], "%.4f", ",", header="t,x", comments="")
        recording = ll.read(path, time="t", observed="x")
    found = ll.discover(recording)
    found.table(recording)
    return found, {"sine": sine_coefficient(found.law)}


def measure(root, folder):
    rows, facts = [], {}
    for case in (rig, wilberforce, gaps, lengths, circle, tanks, million):
        began = time.process_time()
        found, facts[case.__name__] = case(Path(folder))
        seconds = f"{time.process_time() - began:.0f}"
        print(found, flush=True)
        rows.append([case.__name__, found.verdict, str(found.dimension or "inconclusive"), seconds])
    return Table(["recording", "verdict", "variables", "seconds"], rows), facts
