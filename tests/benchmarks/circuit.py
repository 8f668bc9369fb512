"""`discover` on one voltage of a chaotic circuit, scored on a second that it never sees.

The measurements are those of Blakely, Eskridge and Corron, Chaos 17, 023112 (2007), from
`read_and_plot/` in github.com/hribera/DAHSI. Notebook 12 says how to fetch them.
"""

import hashlib
import time
from dataclasses import replace
from pathlib import Path

import latentlaw as ll
import numpy as np
from latentlaw.support.tables import Table

SHA256 = {
    "circuit_x.txt": "40426272da546b388065a886d7e7dac952053a4cb363561bde408914cb10c962",
    "circuit_z.txt": "50951c8de5233b629f86282c89e75e83eadc40a59f1a75d696063de233baffd8",
}
SEEN, MAPPED, SCORED = slice(500, 30_000), slice(30_000, 40_000), slice(40_000, 49_500)
"""Rows for the search, for the map to z, and for its score. The first rows of each file are the
instrument settling, and from row 50,000 it holds padding."""

DIMENSION, R2 = 3, 0.99
"""The targets."""

PLOTTED = slice(0, 1000, 8)


def voltages(folder):
    for name, digest in SHA256.items():
        if not (path := Path(folder, name)).exists():
            raise SystemExit(f"{path} is missing; notebook 12 says how to fetch it")
        if hashlib.sha256(path.read_bytes()).hexdigest() != digest:
            raise SystemExit(f"{path} is not the published file: its SHA-256 should be {digest}")
    return [np.loadtxt(Path(folder, name)) for name in SHA256]


def recording(x, rows):
    """The files have no clock, so the unit of time is 100 rows, which is nearly one loop."""
    return ll.Recording(np.arange(len(x))[rows] / 100, x[rows], names=["x"])


def features(found, x, rows):
    """1, x squared, and the variables that `found` infers from x on these rows."""
    h = found.concepts(recording(x, rows))[0]
    return np.c_[np.ones(len(h)), x[rows] ** 2, np.nan_to_num(h)]


def explained(design, z):
    """z on the scored rows, through a map fitted on earlier ones, and its R squared."""
    rebuilt = design[1] @ np.linalg.lstsq(design[0], z[MAPPED])[0]
    return rebuilt, float(1 - np.mean((rebuilt - z[SCORED]) ** 2) / z[SCORED].var())


def attempt(x, z):
    began = time.process_time()
    found = ll.discover(recording(x, SEEN), progress=False)
    facts = {"verdict": found.verdict, "seconds": round(time.process_time() - began, 1)}
    if (law := found.law or found.approximation) is None:
        return facts | {"text": "", "dimension": 0, "r2": 0.0, "met": False, "rebuilt": []}
    rebuilt, r2 = explained(
        [features(replace(found, sweep=None), x, rows) for rows in (MAPPED, SCORED)], z
    )
    return facts | {
        "text": str(law),
        "dimension": law.dimension,
        "r2": round(r2, 4),
        "met": law.dimension == DIMENSION and r2 >= R2,
        "rebuilt": rebuilt[PLOTTED].round(2).tolist(),
    }


def measure(root, folder):
    x, z = voltages(folder)
    plain = [np.c_[np.vander(x[rows], 3), np.gradient(x)[rows]] for rows in (MAPPED, SCORED)]
    facts = attempt(x, z) | {
        "r2_without_hidden": round(explained(plain, z)[1], 4),
        "row": np.arange(len(x))[SCORED][PLOTTED].tolist(),
        "x": x[SCORED][PLOTTED].round(2).tolist(),
        "z": z[SCORED][PLOTTED].round(2).tolist(),
    }
    r2 = f"{facts['r2']:.3f}" + " MISS" * (not facts["met"])
    row = [facts["verdict"], str(facts["dimension"]), r2, f"{facts['seconds']:.0f}"]
    return Table(["verdict", "variables", "R² for z", "seconds"], [row]), facts
