"""Time one Adam step beside the peers, interleaved, on one core, with the same trained weights."""

import os
import time

os.environ |= {"EQX_ON_ERROR": "nan", "JAX_PLATFORMS": "cpu", "OMP_NUM_THREADS": "1"}
os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

import latentlaw as ll  # noqa: E402
import numpy as np  # noqa: E402
import peers  # noqa: E402
from latentlaw import sweeps  # noqa: E402
from latentlaw.companion.paper import CASES, TABLES  # noqa: E402
from latentlaw.networks.objective import Reference  # noqa: E402
from latentlaw.support.tables import Table  # noqa: E402

ACCURACY = 1e-3
TRAINING_STEPS = 2000
ROUNDS = 7
BATCHES = [np.arange(64) + 64 * i for i in range(2)]


def midway(root, system, data):
    """Table 2's networks, a fixed number of Adam steps into training."""
    case = CASES[system]
    table2 = {k: getattr(TABLES[system], k) for k in ("context", "width", "activation", "beta")}
    epochs = sweeps.for_steps(data, TRAINING_STEPS).epochs
    return ll.train(
        data, case.dimension, stages=[("adam", epochs)], device="cpu", progress=False, **table2
    )


def compare(root, system, weights):
    data = ll.simulate(system).data
    fit = weights(root, system, data)
    data = data.part("train")
    data = fit.scales.apply(data[np.random.default_rng(0).permutation(len(data))])
    tight = peers.in_torch(fit, data, Reference, double=True, tolerance=1e-9)
    exact = np.array([tight.gradient(batch).copy() for batch in BATCHES])

    entrants = []
    for peer, ladders in peers.ladders().items():
        for ladder in ladders:
            tried = []
            for setting, build in ladder:
                began = time.perf_counter()
                step = build(fit, data)
                step.run(BATCHES[0])
                first = time.perf_counter() - began
                misses = [step.gradient(b) - g for b, g in zip(BATCHES, exact, strict=True)]
                error = np.nan_to_num(np.linalg.norm(misses) / np.linalg.norm(exact), nan=np.inf)
                tried.append((error, peer, setting, step, first, []))
                if error <= ACCURACY:
                    break
            entrants.append(min(tried, key=lambda entry: entry[0]))

    for round_ in range(ROUNDS):
        for *_, step, _, times in entrants:
            until = time.perf_counter() + 0.05
            while time.perf_counter() < until:
                began = time.process_time()
                step.run(BATCHES[round_ % len(BATCHES)])
                times.append(time.process_time() - began)

    fastest = {}
    for entry in sorted(entrants, key=lambda e: (max(e[0], ACCURACY), np.median(e[-1]))):
        fastest.setdefault(entry[1], entry)
    ours = np.median(fastest["latentlaw"][-1])
    return [
        [system, peer, setting, f"{error:.0e}" + " MISS" * bool(error > ACCURACY), f"{first:.1f}"]
        + [f"{1e3 * np.median(times):.2f}", f"{np.median(times) / ours:.1f}"]
        for error, peer, setting, _, first, times in fastest.values()
    ]


def measure(root, *systems, weights=midway):
    header = ["system", "library", "fastest accurate setting", "gradient error"]
    header += ["first call (s)", "step (ms)", "times ours"]
    rows, ratios = [], {}
    for system in systems or ("copernicus", "newton", "schrodinger", "pauli"):
        print(f"Timing {system}", flush=True)
        rows += compare(root, system, weights)
    for row in rows:
        ratios.setdefault(row[1], []).append(float(row[-1]))
    spans = {peer: f"{min(each):g} to {max(each):g}" for peer, each in ratios.items()}
    return Table(header, rows), {"ratios": spans}
