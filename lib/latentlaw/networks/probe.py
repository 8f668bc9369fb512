"""A few graphed steps on the GPU, beside the CPU's. As a script, it says why it fails."""

import math
import re
import sys

import torch

from latentlaw.networks import stages
from latentlaw.networks.agreement import random_problem
from latentlaw.networks.devices import one_line
from latentlaw.networks.kernels.gpu_epochs import WARM_UP
from latentlaw.networks.model import Model
from latentlaw.networks.settings import Settings
from latentlaw.networks.training import Trainer
from latentlaw.support.workers import one_thread

TOLERANCE = 0.02
"""Of the change in the weights. The optimizers magnify rounding wherever a gradient is small."""


def _change(device: str) -> torch.Tensor:
    """How the weights move, with every option that adds to the graph."""
    steps = WARM_UP + 2
    settings = Settings(
        stages=(("rmsprop", steps), ("adam", steps)), learning_rate=1e-3, activation="tanh",
        gain=0.5, beta=0.1, clip=1, field_curvature=0.1,
    )  # fmt: skip
    model, fused = Model(settings, 4, 1, 1), device == "cuda"
    trainer = Trainer(random_problem(18, 4, 1, 1, seed=0), settings, model, device, fused)
    before = trainer.flat.detach().clone()
    stages.advance([trainer], math.inf)
    return (trainer.flat.detach() - before).cpu()


@one_thread()
def fault() -> str | None:
    """Why the GPU cannot be used, if it cannot."""
    try:
        major, minor = torch.cuda.get_device_capability()
        built = re.findall(r"sm_(\d+)", " ".join(torch.cuda.get_arch_list()))
        if 10 * major + minor < (oldest := min(map(int, built), default=0)):
            return f"the card has compute capability {major}.{minor}; torch needs {oldest / 10}"
        found, wanted = _change("cuda"), _change("cpu")
    except Exception as error:
        return f"a trial step failed with {one_line(error)}"
    if not (found - wanted).norm() <= TOLERANCE * wanted.norm():
        return "a trial step disagrees with the CPU"
    return None


if __name__ == "__main__":
    print(reason := fault())
    sys.exit(reason is not None)
