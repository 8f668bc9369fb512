"""Train many models side by side, saving each as it goes."""

import io
import math
import sys
import warnings
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import nn
from tqdm import tqdm

from latentlaw.data.trajectories import Trajectories
from latentlaw.job import Job
from latentlaw.networks import stages
from latentlaw.networks.devices import choose_device
from latentlaw.networks.fit import Fit
from latentlaw.networks.settings import Settings, staged
from latentlaw.networks.stages import Outcome
from latentlaw.networks.training import Diverged
from latentlaw.support import archive, files, workers
from latentlaw.support.checks import require_integer

SLICE = 15.0
"""The most seconds of training between checkpoints."""

BAR = "training {percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left"


class _Progress:
    """Where one job stands, and its checkpoint: `.pt` while it runs, and then `.fit`."""

    def __init__(self, job: Job, folder: str | Path | None) -> None:
        self.job, self.cost = job, job.expected_seconds()
        self.path = Path(folder, job.key()) if folder else None
        self.outcome: Outcome = {}
        if self.path:  # in this order, as another run may be replacing the one by the other
            with suppress(FileNotFoundError):
                state = self.path.with_suffix(".pt")
                self.outcome = torch.load(state, job.device, weights_only=True)
            with suppress(FileNotFoundError):
                self.outcome = Fit.from_dict(archive.read_archive(self.path.with_suffix(".fit")))

    @property
    def left(self) -> float:
        """The expected seconds still to go."""
        if not isinstance(self.outcome, dict):
            return 0
        return self.cost * (1 - self.outcome.get("epoch", 0) / self.job.settings.epochs)

    def update(self, outcome: Outcome) -> None:
        self.outcome = outcome
        if self.path and isinstance(outcome, dict):
            torch.save(outcome, content := io.BytesIO())  # torch would hide a full disk's error
            files.write_bytes(self.path.with_suffix(".pt"), content.getvalue())
        elif self.path and isinstance(outcome, Fit) and self.job.standard:
            outcome.save(self.path.with_suffix(".fit"))
            self.path.with_suffix(".pt").unlink(missing_ok=True)


def _groups(tasks: Iterable[_Progress]) -> list[list[_Progress]]:
    """Unfinished tasks, longest first. Those that can step together on a GPU share a group."""
    groups = defaultdict(list)
    for task in sorted(tasks, key=lambda task: -task.left):
        if isinstance(task.outcome, dict):
            together = (task.job.schedule, task.outcome.get("epoch"))
            groups[together if task.job.batched else task].append(task)
    return [*groups.values()]


def train_all(
    jobs: Sequence[Job],
    *,
    folder: str | Path | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> list[Fit]:
    """Train every job, and return the fits in order.

    With a `folder`, finished and half-finished work is kept there and picked up again. A job
    that diverges is left out with a warning; if all do, the error is raised. The default
    `executor` has one process for each core.
    """
    tasks = [_Progress(job, folder) for job in jobs]
    waiting, total = deque(_groups(tasks)), sum(task.left for task in tasks)
    if executor is None:
        executor = workers.processes() if len(waiting) > 1 and total > 15 else workers.Here()
    lanes = 1 if isinstance(executor, workers.Here) else len(jobs)
    running: dict[Future[list[Outcome]], list[_Progress]] = {}
    hidden, seconds = not (progress and waiting), min(SLICE, max(3.0, total / 20))
    with tqdm(
        total=total, bar_format=BAR, disable=hidden, smoothing=0, file=sys.stdout, ncols=70
    ) as bar:
        while waiting or running:
            while waiting and len(running) < lanes:
                group = waiting.popleft()
                states: list[Any] = [task.outcome or None for task in group]
                future = executor.submit(
                    stages.resume, [t.job.trainer for t in group], states, seconds
                )
                running[future] = group
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                group = running.pop(future)
                for task, outcome in zip(group, future.result(), strict=True):
                    task.update(outcome)
                waiting.extendleft(_groups(group))
                bar.n = total - sum(task.left for task in tasks)
                bar.refresh()
    failures = [task.outcome for task in tasks if isinstance(task.outcome, Diverged)]
    if failures and len(failures) == len(tasks):
        raise failures[0]
    for failure in failures:
        warnings.warn(f"one of {len(jobs)} models is left out: {failure}", stacklevel=2)
    return [task.outcome for task in tasks if isinstance(task.outcome, Fit)]


def best(fits: Iterable[Fit]) -> Fit:
    """The fit with the lowest validation loss."""
    return min(fits, key=lambda fit: fit.validation_loss)


def for_steps(data: Trajectories, steps: int, batch_size: int = 64) -> Settings:
    """Settings that suit most data, with about this many optimizer steps."""
    batches = math.ceil(len(data.part("train")) / batch_size)
    return Settings(
        stages=staged(math.ceil(steps / batches)),
        batch_size=batch_size,
        gain=0.4,
        horizon=0.3,
        clip=1,
    )


def train(
    data: Trajectories,
    latent_dim: int = 2,
    seed: int = 0,
    *,
    starts: int = 1,
    device: str = "auto",
    folder: str | Path | None = None,
    executor: Executor | None = None,
    progress: bool = True,
    field: nn.Module | None = None,
    decoder: nn.Module | None = None,
    **settings: Any,
) -> Fit:
    """Train the networks on Eq. 12, and return the start with the lowest validation loss.

    Args:
        starts: Independent initialisations to try.
        folder: Where to keep checkpoints; the same call then resumes after an interruption.
        field, decoder: Your own `field(h, u)` or `decoder(h)`, trained through the reference
            solver on the scaled data.
        settings: Any field of `Settings`, such as `stages=[("adam", 20)]` or `beta=0.01`.
    """
    require_integer("starts", starts, 1)
    base = replace(for_steps(data, 6000), latent_dim=latent_dim, seed=seed, **settings)
    chosen = choose_device(device)
    jobs = [
        Job(data, replace(base, start=base.start + start), chosen, field, decoder)
        for start in range(starts)
    ]
    return best(train_all(jobs, folder=folder, executor=executor, progress=progress))
