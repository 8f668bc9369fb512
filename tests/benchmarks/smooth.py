"""The published networks' strict and smooth errors, beside a clock's and untrained networks'."""

from itertools import groupby
from types import SimpleNamespace

import latentlaw as ll
import numpy as np
from latentlaw.companion.paper import CASES, RECIPES
from latentlaw.job import Job
from latentlaw.networks.recipe import select
from latentlaw.support import files
from latentlaw.support.tables import Table, figure


def clock(data):
    """One latent, which is the time."""
    h = np.broadcast_to(data.t[:, None], (len(data), len(data.t), 1))
    return h, np.ones_like(h)


def measure(root):
    seed, rows = files.read_json(root / "data" / "results.json")["seed"], []
    for name, case in CASES.items():
        if not case.table1:
            continue
        experiment, theories = ll.simulate(case.system, seed), {}
        for recipe in case.recipes:
            paths = sorted(root.glob(f"data/weights/{name}/{recipe}-{case.dimension}-*.zip"))
            starts = groupby(map(ll.load, paths), lambda fit: fit.settings.start)
            theories[RECIPES[recipe]] = [select(options) for _, options in starts]
        jobs = (Job(experiment.data, fit.settings) for fit in theories[RECIPES["paper"]])
        theories["untrained"] = [job.trainer().finish() for job in jobs]
        theories["a clock"] = [SimpleNamespace(motion=clock)]
        for label, starts in theories.items():
            scores = [ll.score(theory, experiment) for theory in starts]
            cells = [
                ", ".join(figure(getattr(s, k)) for s in scores) for k in ("concept", "smooth")
            ]
            rows.append([case.title, label, *cells])
    header = ["system", "", "strict error of each start", "smooth error of each start"]
    return Table(header, rows), {}
