"""Take trainers through their stages, for a few seconds at a time."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from latentlaw.networks import culling, guides
from latentlaw.networks.fit import Fit
from latentlaw.networks.kernels.gpu_epochs import Fleet
from latentlaw.networks.kernels.gpu_loss import Single
from latentlaw.networks.training import Diverged, Trainer
from latentlaw.support import workers

BFGS_BLOCK = 10
"""BFGS iterations between two chances to stop and save."""

State = dict[str, Any]
Outcome = State | Fit | Diverged


def advance(trainers: Sequence[Trainer], seconds: float) -> None:
    """Train for about this long, or to the end. Fused GPU trainers step as one batch."""
    leader = trainers[0]
    clock = time.perf_counter if leader.flat.is_cuda else time.thread_time
    began = clock()
    for trainer in trainers:
        if trainer.epoch == 0 and trainer.settings.guide != "none":
            guides.imitate(trainer.model, trainer.data[trainer.train], trainer.settings)
        if trainer.epoch == 0 and trainer.settings.tries > 1:
            culling.cull(trainer)
    fleet = Fleet(trainers) if len(trainers) > 1 or isinstance(leader.objective, Single) else None
    while not (leader.done or all(trainer.failure for trainer in trainers)):
        name, left = leader.stage()
        epochs = min(left, BFGS_BLOCK) if name == "bfgs" else 1
        if name == "bfgs":
            errors = [trainer.bfgs(epochs) for trainer in trainers]
        elif fleet:
            errors = fleet.descend(name, [trainer.plan(name) for trainer in trainers])
        else:
            errors = [leader.descend(leader.plan(name))]
        for trainer, error in zip(trainers, errors, strict=True):
            trainer.record(error, epochs)
        if clock() - began > seconds:
            break
    for trainer in trainers:
        trainer.seconds += (clock() - began) / len(trainers)


def resume(
    builders: Sequence[Callable[[], Trainer]], states: Sequence[State | None], seconds: float
) -> list[Outcome]:
    """`advance` from saved states, to saved states or fits: the task that an executor runs."""
    with workers.one_thread():
        trainers = [build() for build in builders]
        for trainer, state in zip(trainers, states, strict=True):
            if state is not None:
                trainer.load_state_dict(state)
        advance(trainers, seconds)
        return [t.failure or (t.finish() if t.done else t.state_dict()) for t in trainers]
