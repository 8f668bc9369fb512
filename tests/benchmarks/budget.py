"""Time the paper's recipe at Table 3's budgets: every ablation, and Appendix E."""

import os
import time
from dataclasses import replace
from tempfile import TemporaryDirectory

import latentlaw as ll
from latentlaw import sweeps
from latentlaw.companion.paper import CASES
from latentlaw.job import Job
from latentlaw.networks.devices import choose_device
from latentlaw.support import workers
from latentlaw.support.tables import Table


def measure(root, seeds="1"):
    began, device = time.perf_counter(), choose_device("auto")
    jobs = []
    for case in (case for case in CASES.values() if case.paper):
        for seed in range(int(seeds)):
            data, settings = ll.simulate(case.system, seed).data, case.paper
            sized = (replace(settings, latent_dim=n, seed=seed) for n in case.dimensions)
            jobs += [Job(data, each, device) for each in sized]
    with TemporaryDirectory() as folder:
        fits = sweeps.train_all(jobs, folder=folder)
    workers.processes().shutdown()  # so that the workers' time is counted
    minutes, processor = (time.perf_counter() - began) / 60, sum(os.times()[:4]) / 60
    used = " and ".join(sorted({fit.provenance["device"] for fit in fits}))
    row = [str(len(fits)), used, f"{minutes:.0f}", f"{processor:.0f}"]
    return Table(["models", "device", "minutes", "processor minutes"], [row]), {"minutes": minutes}
