"""Every check that needs a GPU, and then its figures: one step, and whole runs beside the CPU."""

import os
import subprocess
import sys
import time
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from io import StringIO
from tempfile import TemporaryDirectory

os.environ |= {"EQX_ON_ERROR": "nan", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}

import latentlaw as ll  # noqa: E402
import numpy as np  # noqa: E402
import torch  # noqa: E402
from latentlaw.companion.notebook import Run  # noqa: E402
from latentlaw.companion.study import Study, prepare  # noqa: E402
from latentlaw.job import Job  # noqa: E402
from latentlaw.networks import devices  # noqa: E402
from latentlaw.networks.kernels.gpu_epochs import Fleet  # noqa: E402
from latentlaw.support import workers  # noqa: E402
from latentlaw.support.tables import Table  # noqa: E402

MODELS, BATCHES, ROUNDS = 40, 30, 7


def timed(action, *args, **options):
    began = time.perf_counter()
    return action(*args, **options), time.perf_counter() - began


def check(root):
    tests = [root / "tests" / name for name in ("test_solvers.py", "test_devices.py")]
    chosen = "(gpu or fleet or test_devices) and not compile_for"
    if subprocess.run([sys.executable, "-m", "pytest", "-q", "-k", chosen, *tests]).returncode:
        raise SystemExit("the GPU checks failed")


def smoke_studies():
    """Both orders of the paper's recipe, from the simulation to the scores."""
    with TemporaryDirectory() as out, redirect_stdout(StringIO()):
        run = Run(profile="smoke", device="cuda", out=out)
        prepare(*(studies := [Study(name, run) for name in ("newton", "pauli2")]))
    for study in studies:
        assert {f.provenance["device"] for f in study.fits["paper"]} == {"cuda"}
        assert all(np.isfinite(scores.concept) for scores in study.scores.values())


def jax_epochs(fit, trainers, plans):
    import diffrax
    import jax
    import peers

    if jax.default_backend() != "gpu":
        print("JAX sees no GPU, and is left out; install its CUDA build to compare.")
        return {}
    rows = np.reshape([plan.order for plan in plans], (len(plans), BATCHES, -1))
    batches = [jax.numpy.asarray(rows[:, i]) for i in range(BATCHES)]

    def epoch(step, state):
        for batch in batches:
            state = step(*state[:3], batch)
        jax.block_until_ready(state)

    epochs = {}
    for name, options in {
        "JAX scan, Tsit5": {"solver": None, "stride": 1},
        "diffrax Tsit5, StepTo every 1": {"solver": diffrax.Tsit5, "stride": 1},
        "diffrax Tsit5 at 1e-06": {"solver": diffrax.Tsit5, "tolerance": 1e-6},
    }.items():
        step, state = peers.jax_step(fit, trainers[0].data, **options)
        stacked = jax.tree.map(lambda w: jax.numpy.stack([w] * len(plans)), state)
        epochs[name] = partial(epoch, jax.jit(jax.vmap(step)), stacked)
    return epochs


def steps():
    """An Adam step of Schrödinger models, all with the same weights from 2,000 steps in."""
    data = ll.simulate("schrodinger", count=64 * BATCHES).data
    fit = ll.train(data, stages=[("adam", 2000 // BATCHES)], device="cpu", progress=False)
    job = Job(data, replace(fit.settings, clip=0), "cuda")  # the peers do not clip

    def fleet(count):
        trainers = [job.trainer() for _ in range(count)]
        for trainer in trainers:
            trainer.model.load_state_dict(fit.model.state_dict())
        plans = [t.plan("adam")._replace(rate=1e-12, length=len(data.t)) for t in trainers]
        return trainers, plans, partial(Fleet(trainers).descend, "adam", plans)

    trainers, plans, ours = fleet(MODELS)
    epochs = {(MODELS, "latentlaw"): ours}
    epochs |= {(MODELS, name): run for name, run in jax_epochs(fit, trainers, plans).items()}
    epochs[1, "latentlaw"] = fleet(1)[2]
    times = np.array([[timed(run)[1] for run in epochs.values()] for _ in range(1 + ROUNDS)])
    each = np.median(times[1:], axis=0) / BATCHES
    rows = [
        [str(count), name, f"{1e3 * s:.2f}", f"{s / each[0]:.1f}" if count == MODELS else ""]
        for (count, name), s in zip(epochs, each, strict=True)
    ]
    return Table(["models", "library", "step (ms)", "times ours"], rows)


def whole_runs():
    """`ll.train` with its defaults, once each device has compiled its kernels."""
    data, rows = ll.simulate("schrodinger").data, []
    list(workers.processes().map(exec, ["import latentlaw.sweeps"] * workers.cores()))
    for starts in (1, MODELS):
        for device in ("cpu", "cuda", "auto"):
            fit, seconds = timed(ll.train, data, starts=starts, device=device, progress=False)
            asked = f"auto, which took {fit.provenance['device']}" if device == "auto" else device
            rows.append([str(starts), asked, f"{seconds:.1f}", f"{fit.validation_loss:.1e}"])
            print(*rows[-1], flush=True)
    return Table(["starts", "device", "seconds", "validation loss"], rows)


def measure(root):
    if not torch.cuda.is_available():
        raise SystemExit("torch sees no CUDA device here")
    began = time.perf_counter()
    with TemporaryDirectory() as os.environ["TRITON_CACHE_DIR"]:
        works, cold = timed(devices.gpu_works)
        if not works:
            raise SystemExit(1)
        warm = timed(devices.gpu_works.__wrapped__)[1]
        print(f"The probe takes {cold:.0f} s, and {warm:.0f} s once compiled.", flush=True)
        check(root)
        smoke_studies()
        runs = whole_runs()
        print(runs.markdown(), flush=True)
        with workers.one_thread():
            table = steps()
    facts = {"card": torch.cuda.get_device_name(), "probe": {"cold": cold, "warm": warm}}
    return table, facts | {"runs": vars(runs), "minutes": (time.perf_counter() - began) / 60}
