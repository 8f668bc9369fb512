"""Whether a GPU can be trusted, and what it would cost."""

import math
import os
import subprocess
import sys
from functools import cache
from importlib.util import find_spec

import torch

from latentlaw.networks import priors
from latentlaw.networks.settings import Settings

PROBE = [sys.executable, "-m", "latentlaw.networks.probe"]
PROBE_SECONDS = 180
"""Several times what importing torch and compiling the kernels take."""

WIDEST = (16, 64)
"""A field's inputs and hidden units that fit in 64 KB of shared memory, which every card has."""

STARTUP = 20.0
"""Seconds for the probe, the CUDA context and the kernels' compilation."""


def has_triton() -> bool:
    """Triton ships with CUDA builds of torch on Linux, but not on Windows."""
    return find_spec("triton") is not None


def choose_device(device: str) -> str:
    """`device`, checked. Where there is a GPU, "auto" is for `train_all`, which sees the work."""
    if device not in ("auto", "cpu", "cuda"):
        raise ValueError(f"device must be auto, cpu or cuda, not {device!r}")
    if device == "cpu" or torch.cuda.is_available():
        return device
    if device == "cuda":
        raise ValueError("device is cuda, but torch sees no CUDA device here; use cpu or auto")
    return "cpu"


def one_line(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".splitlines()[0]


def decline(reason: str) -> None:
    print(f"Training on the CPU, not the GPU: {reason}", flush=True)


@cache
def gpu_works() -> bool:
    """Run the probe, and if it fails say why. Its own process may crash or hang without harm."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    try:
        done = subprocess.run(
            PROBE, capture_output=True, errors="replace", env=environment, timeout=PROBE_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        decline(f"a trial step did not finish ({type(error).__name__})")
        return False
    if done.returncode:
        said = done.stdout.strip().splitlines()
        decline(said[-1] if said else f"a trial step ended with status {done.returncode}")
    return not done.returncode


def gpu_seconds(s: Settings, models: int, count: int, length: int, width: int) -> float:
    """A rough time on an H100 for models of this padded `width`, on `count` trajectories.

    A step waits for one sample after another, and each further model adds little to that.
    """
    bfgs = sum(epochs for name, epochs in s.stages if name == "bfgs")
    steps = (s.epochs - bfgs) * math.ceil(count / s.batch_size)
    rollout = 1.4e-5 * length * s.substeps * (width / 16) ** 1.3
    each = rollout * s.batch_size / 1500 + 1e-5 + 2.5e-4 * priors.wanted(s)
    return steps * (3e-4 + rollout + models * each) + models * (0.5 + 0.012 * bfgs)
