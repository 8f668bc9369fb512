"""Many Schrödinger models at once on a GPU, beside the same step vmapped in JAX.

Without a GPU it runs a token problem in Triton's interpreter, which only checks the script.
"""

import os
import time
from functools import partial

import torch

GPU = torch.cuda.is_available()
os.environ |= {"EQX_ON_ERROR": "nan", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
os.environ["TRITON_INTERPRET"] = str(int(not GPU))

import diffrax  # noqa: E402
import jax  # noqa: E402
import latentlaw as ll  # noqa: E402
import numpy as np  # noqa: E402
import peers  # noqa: E402
from latentlaw.job import Job  # noqa: E402
from latentlaw.networks.kernels.gpu_epochs import Fleet  # noqa: E402
from latentlaw.support.tables import Table  # noqa: E402

PEERS = {
    "JAX scan, Tsit5": {"solver": None, "stride": 1},
    "diffrax Tsit5, StepTo every 1": {"solver": diffrax.Tsit5, "stride": 1},
    "diffrax Tsit5 at 1e-06": {"solver": diffrax.Tsit5, "tolerance": 1e-6},
}


def measure(root, models="40"):
    if GPU and jax.default_backend() != "gpu":
        raise SystemExit("JAX sees no GPU; install its CUDA build")
    count, batches, device = (int(models), 30, "cuda") if GPU else (2, 2, "cpu")
    data = ll.simulate("schrodinger", count=64 * batches, length=50 if GPU else 3).data
    fit = ll.train(data, stages=[("adam", 2000 // 30)], device="cpu", progress=False)
    trainers = [Job(data, fit.settings, device).trainer() for _ in range(count)]
    for trainer in trainers:
        trainer.model.load_state_dict(fit.model.state_dict())
    fleet, length = Fleet(trainers), len(data.t)
    plans = [t.plan("adam")._replace(rate=peers.RATE, length=length) for t in trainers]
    epochs = {"latentlaw": partial(fleet.descend, "adam", plans)}
    rows = jax.numpy.array([plan.order for plan in plans]).reshape(count, batches, 64)

    def epoch(step, state):
        for i in range(batches):
            state = step(*state[:3], rows[:, i])
        jax.block_until_ready(state)

    for name, options in PEERS.items():
        step, state = peers.jax_step(fit, trainers[0].data, **options)
        stacked = jax.tree.map(lambda w: jax.numpy.stack([w] * count), state)
        epochs[name] = partial(epoch, jax.jit(jax.vmap(step)), stacked)
    times = {name: [] for name in epochs}
    for _ in range(8 if GPU else 2):
        for name, run in epochs.items():
            began = time.perf_counter()
            run()
            times[name].append(time.perf_counter() - began)
    steps = {name: np.median(each[1:]) / batches for name, each in times.items()}
    where = torch.cuda.get_device_name() if GPU else "the interpreter: not a measurement"
    return Table(
        [f"{count} models on {where}", "first epoch (s)", "step (ms)", "times ours"],
        [
            [name, f"{times[name][0]:.1f}", f"{1e3 * s:.2f}", f"{s / steps['latentlaw']:.1f}"]
            for name, s in steps.items()
        ],
    ), {}
