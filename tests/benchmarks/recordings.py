"""`discover` on measured recordings, and on a million simulated rows. The slow tests call these."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import latentlaw as ll
import numpy as np
import scipy.io
import sympy
from latentlaw.data.windows import cut
from latentlaw.networks import dimension
from latentlaw.support.tables import Table
from scipy.special import ellipj


def sine_coefficient(law):
    (sine,) = law.equations[0].rhs.atoms(sympy.sin)
    return float(law.equations[0].rhs.coeff(sine))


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


def tanks(folder):
    estimation, validation = (
        ll.read(folder / "cascaded_tanks.csv", dt=4, observed=f"y{run}", control=f"u{run}")
        for run in ("Est", "Val")
    )
    found = ll.discover(estimation)
    misses = (found.predict(validation, context=50)[0] - validation.x)[50:]
    return found, {"rmse": np.sqrt(np.mean(misses**2))}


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


def measure(root):
    rows, facts = [], {}
    for case in (rig, wilberforce, gaps, tanks, million):
        began = time.perf_counter()
        found, facts[case.__name__] = case(root.parent / "shared" / "realdata")
        sizes = (dimension.choose(found.losses), found.law and found.law.dimension)
        seconds = f"{time.perf_counter() - began:.0f}"
        rows.append(
            [case.__name__, str(sizes[0] or "inconclusive"), str(sizes[1] or "no law"), seconds]
        )
    return Table(["recording", "networks' dimension", "law's dimension", "seconds"], rows), facts
