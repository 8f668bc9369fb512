"""Time everything around the step, and how an epoch's time and memory grow with the problem."""

import os
import subprocess
import sys
import time
import tracemalloc
from dataclasses import replace
from tempfile import TemporaryDirectory

import latentlaw as ll
from latentlaw.job import Job
from latentlaw.support import workers
from latentlaw.support.tables import Table

CHANGES = {
    "Schrödinger as in the paper": ({}, {}),
    "10 times the trajectories": ({"count": 20000}, {}),
    "10 times the length": ({"length": 500}, {}),
    "batch 512": ({}, {"batch_size": 512}),
    "field width 64": ({}, {"field_width": 64}),
    "8 latents": ({}, {"latent_dim": 8}),
}

COMPILE = """
import time, latentlaw as ll
from latentlaw.job import Job
trainer = Job(ll.simulate("toy").data, ll.Settings()).trainer()
began = time.process_time()
trainer.objective(trainer.train[:1], 2)
print(time.process_time() - began)
"""


SEARCH = """
import time
began = time.process_time()
import latentlaw as ll, numpy as np
t = np.linspace(0, 20, 300)
noise = np.random.default_rng(0).normal(0, 0.4, 300)
recording = ll.Recording(t, 100 / (1 + 49 * np.exp(-t / 2)) + noise)
for _ in range(2):
    ll.discover(recording, progress=False)
    print(time.process_time() - began)
    began = time.process_time()
"""


def timed(action, *args, **options):
    began = time.process_time()
    result = action(*args, **options)
    return result, time.process_time() - began


def growth(simulation, changes):
    experiment, simulating = timed(ll.simulate, "schrodinger", **simulation)
    job = Job(experiment.data, replace(ll.Settings(gain=0.4), **changes))
    tracemalloc.start()
    trainer = job.trainer()
    memory = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    epoch = min(timed(trainer.descend, trainer.plan("adam"))[1] for _ in range(3))
    _, scoring = timed(ll.score, trainer.finish(), experiment)
    _, searching = timed(ll.discover, experiment.data) if not changes else (None, None)
    seconds = [f"{t:.2f}" if t else "" for t in (simulating, scoring, searching)]
    return [f"{1e3 * epoch:.0f}", f"{memory / 1e6:.0f}", *seconds]


def measure(root):
    began = time.perf_counter()
    subprocess.run([sys.executable, "-c", "import latentlaw"], check=True)
    importing = time.perf_counter() - began
    print(f"import latentlaw: {importing:.1f} s\n")
    with TemporaryDirectory() as cache:
        cold = os.environ | {"NUMBA_CACHE_DIR": cache}
        compiling = float(subprocess.check_output([sys.executable, "-c", COMPILE], env=cold))
        searches = [
            subprocess.check_output([sys.executable, "-c", SEARCH], env=cold).split()
            for _ in range(2)
        ]
    seconds = map(float, (searches[0][0], *searches[1]))
    facts = dict(zip(("first_search", "new_process", "later_search"), seconds, strict=True))
    print(facts)
    header = ["", "epoch (ms)", "peak arrays (MB)", "simulate (s)", "score (s)", "law search (s)"]
    with workers.one_thread():
        growth({"count": 64}, {})  # compile first
        rows = [[name, *growth(*change)] for name, change in CHANGES.items()]
    return Table(header, rows), facts | {"import": importing, "compile": compiling}
