"""Train many models side by side, a few seconds at a time, saving each as it goes."""

import hashlib
import math
import sys
import warnings
from collections import deque
from collections.abc import Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from torch import nn
from tqdm import tqdm

from latentlaw import runs, workers
from latentlaw.fit import Fit
from latentlaw.settings import Settings, require_integer, staged
from latentlaw.training import Diverged, Job, Trainer
from latentlaw.trajectories import Trajectories

SLICE = 15.0
"""Seconds of training between checkpoints."""

State = dict[str, Any] | None


def key(job: Job) -> str:
    """A name that changes with the data, any setting, the version and a user's own modules."""
    digest = hashlib.sha256(f"{version('latentlaw')}{job.data.digest()}{job.settings}".encode())
    for module in (job.field, job.decoder):
        if module is not None:
            weights = [weight.tolist() for weight in module.state_dict().values()]
            digest.update(f"{module!r}{weights}".encode())
    return digest.hexdigest()[:16]


def expected_seconds(job: Job) -> float:
    """A rough cost on one laptop core, from the number of samples that pass through."""
    s, samples = job.settings, (job.data.split == "train").sum() * len(job.data.t)
    networks = s.latent_dim // 2 if s.order == 2 else 1
    each = 4e-7 * (s.width / 64) ** 2 + 3e-7 * networks * (s.field_width / 16) ** 2 + 8e-8
    guide = 0.1 * min(100, s.epochs) * (s.guide != "none")
    return float(s.epochs * samples * each * (1 if job.fused else 60) + guide)


def _advance(job: Job, state: State, seconds: float) -> dict[str, Any] | Fit | Diverged:
    with workers.one_thread():
        trainer = Trainer(job)
        if state is not None:
            trainer.load_state_dict(state)
        try:
            trainer.advance(seconds)
        except Diverged as error:
            return error
        return trainer.finish() if trainer.done else trainer.state_dict()


def train_all(
    jobs: Sequence[Job],
    *,
    folder: str | Path | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> list[Fit]:
    """Train every job, and return the fits in order.

    With a `folder`, finished and half-finished work is kept there and picked up again. A job
    that diverges is left out with a warning; if all do, the error is raised.
    """
    paths = [Path(folder, key(job)) if folder else None for job in jobs]
    costs = [expected_seconds(job) + 1e-3 for job in jobs]
    fits: dict[int, Fit] = {}
    states: dict[int, State] = {}
    for i, path in enumerate(paths):
        if path and path.with_suffix(".fit").exists():
            fits[i] = Fit.from_dict(runs.read_archive(path.with_suffix(".fit")))
        elif path and path.with_suffix(".pt").exists():
            states[i] = torch.load(path.with_suffix(".pt"), jobs[i].device, weights_only=True)
        else:
            states[i] = None

    def remaining(i: int) -> float:
        state = states[i]
        return costs[i] * (1 - state["epoch"] / jobs[i].settings.epochs) if state else costs[i]

    total = sum(map(remaining, states))
    if executor is None:
        parallel = len(states) > 1 and total > 8 and all(job.device == "cpu" for job in jobs)
        executor = workers.processes() if parallel else workers.Here()
    lanes = 1 if isinstance(executor, workers.Here) else len(jobs)
    waiting = deque(sorted(states, key=remaining, reverse=True))
    running: dict[Future[Any], int] = {}
    failures = []
    layout = "training {percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left"
    hidden = not (progress and states)
    with tqdm(
        total=total, bar_format=layout, disable=hidden, smoothing=0, file=sys.stdout, ncols=70
    ) as bar:
        while waiting or running:
            while waiting and len(running) < lanes:
                i = waiting.popleft()
                seconds = min(SLICE, max(3.0, total / 20))
                running[executor.submit(_advance, jobs[i], states[i], seconds)] = i
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                i, outcome = running.pop(future), future.result()
                _keep(jobs[i], paths[i], outcome)
                if isinstance(outcome, dict):
                    states[i] = outcome
                    waiting.appendleft(i)
                else:
                    del states[i]
                    if isinstance(outcome, Fit):
                        fits[i] = outcome
                    else:
                        failures.append(outcome)
                bar.update(max(0, total - sum(map(remaining, states)) - bar.n) * (1 - 1e-12))
    if failures and not fits:
        raise failures[0]
    for failure in failures:
        warnings.warn(f"one of {len(jobs)} models is left out: {failure}", stacklevel=2)
    return [fits[i] for i in sorted(fits)]


def _keep(job: Job, path: Path | None, outcome: dict[str, Any] | Fit | Diverged) -> None:
    if path is None or isinstance(outcome, Diverged):
        return
    if isinstance(outcome, dict):
        with runs.atomic(path.with_suffix(".pt")) as partial:
            torch.save(outcome, partial)
    elif job.standard:
        outcome.save(path.with_suffix(".fit"))
        path.with_suffix(".pt").unlink(missing_ok=True)


def best(fits: Iterable[Fit]) -> Fit:
    """The fit with the lowest validation loss."""
    return min(fits, key=lambda fit: fit.validation_loss)


def for_steps(data: Trajectories, steps: int, batch_size: int = 64) -> Settings:
    """Settings that suit most data, with about this many optimizer steps."""
    batches = math.ceil(len(data.part("train")) / batch_size)
    return Settings(
        stages=staged(math.ceil(steps / batches)), batch_size=batch_size, gain=0.4, clip=1
    )


def train(
    data: Trajectories,
    latent_dim: int = 2,
    seed: int = 0,
    *,
    starts: int = 1,
    device: str = "auto",
    folder: str | Path | None = None,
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
    chosen = workers.choose_device(device)
    jobs = [
        Job(data, replace(base, start=base.start + start), chosen, field, decoder)
        for start in range(starts)
    ]
    return best(train_all(jobs, folder=folder, progress=progress))
