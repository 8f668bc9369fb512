"""Train many models side by side, saving each as it goes."""

import io
import math
import operator
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import nn
from tqdm import tqdm

from latentlaw.data.trajectories import Trajectories
from latentlaw.job import Job
from latentlaw.networks import devices, recipe, stages
from latentlaw.networks.fit import Fit
from latentlaw.networks.kernels.gpu_loss import field_shape
from latentlaw.networks.model import Loss
from latentlaw.networks.settings import Settings, staged
from latentlaw.networks.stages import Outcome
from latentlaw.networks.training import Diverged
from latentlaw.support import archive, files, first_use, workers
from latentlaw.support.checks import require_integer

SLICE = 15.0
"""The most seconds of training between checkpoints."""

BAR = "training {percentage:3.0f}%|{bar}| {elapsed} gone"

SETTLED = 0.05
"""The share of the work before which starting workers and guides would swamp the time estimate."""


class _Progress:
    """Where one job stands, and its checkpoint: `.pt` while it runs, and then `.fit`."""

    def __init__(self, job: Job, folder: str | Path | None) -> None:
        self.job, self.cost = job, job.expected_seconds()
        self.free = job.device == "auto" and job.fused  # to move between devices
        self.path = Path(folder, job.key()) if folder else None
        self.outcome: Outcome = {}
        if self.path:  # in this order, as another run may be replacing the one by the other
            with suppress(FileNotFoundError):
                state = self.path.with_suffix(".pt")
                self.outcome = torch.load(state, "cpu", weights_only=True)
            with suppress(FileNotFoundError):
                self.outcome = Fit.from_dict(archive.read_archive(self.path.with_suffix(".fit")))

    @property
    def left(self) -> float:
        """The expected seconds still to go."""
        if not isinstance(self.outcome, dict):
            return 0
        return self.cost * (1 - self.outcome.get("epoch", 0) / self.job.settings.epochs)

    def move(self, device: str) -> None:
        self.job = replace(self.job, device=device)

    def update(self, outcome: Outcome) -> None:
        self.outcome = outcome
        if self.path and isinstance(outcome, dict):
            torch.save(outcome, content := io.BytesIO())  # torch would hide a full disk's error
            files.write_bytes(self.path.with_suffix(".pt"), content.getvalue())
        elif self.path and isinstance(outcome, Fit) and self.job.standard:
            outcome.save(self.path.with_suffix(".fit"))
            self.path.with_suffix(".pt").unlink(missing_ok=True)


def _groups(tasks: Iterable[_Progress], batched: bool = False) -> list[list[_Progress]]:
    """Unfinished tasks, longest first. Those that can step together on a GPU share a group."""
    groups = defaultdict(list)
    for task in sorted(tasks, key=lambda task: -task.left):
        if isinstance(task.outcome, dict):
            together = (task.job.schedule, task.outcome.get("epoch"))
            groups[together if batched or task.job.batched else task].append(task)
    return [*groups.values()]


def _shape(group: list[_Progress]) -> tuple[int, int]:
    return field_shape([task.job.settings for task in group], group[0].job.data.u.shape[2])


def _gpu_seconds(group: list[_Progress]) -> float:
    job, share = group[0].job, group[0].left / group[0].cost
    count, width = int(sum(job.data.split == "train")), _shape(group)[1]
    return share * devices.gpu_seconds(job.settings, len(group), count, len(job.data.t), width)


def _place(tasks: list[_Progress]) -> None:
    """Move to the GPU those "auto" jobs with which the whole sweep should end soonest."""

    def expected(moved: list[list[_Progress]]) -> float:
        gone = {task for group in moved for task in group}
        left = [0, *(t.left for t in tasks if t not in gone and t.job.device != "cuda")]
        gpu = devices.STARTUP + sum(map(_gpu_seconds, moved)) if moved else 0
        return max(gpu, sum(left) / workers.cores(), *left)

    # A guide runs on the CPU, one model after another.
    free = _groups((t for t in tasks if t.free and t.job.settings.guide == "none"), batched=True)
    free.sort(key=lambda group: _gpu_seconds(group) / sum(task.left for task in group))
    for group in min((free[:count] for count in range(len(free) + 1)), key=expected):
        if any(map(operator.gt, _shape(group), devices.WIDEST)):
            devices.decline("the field is too wide for the shared memory of some cards")
        elif devices.gpu_works():
            for task in group:
                task.move("cuda")


def _executors(groups: Sequence[list[_Progress]], given: Executor | None) -> dict[bool, Executor]:
    """For work off and on the GPU. The latter stays in this process, and so in one context."""
    cpu = [group[0].left for group in groups if group[0].job.device != "cuda"]
    gpu = len(cpu) < len(groups)
    if given is None:
        given = workers.processes() if gpu or (len(cpu) > 1 and sum(cpu) > 15) else workers.Here()
    beside = gpu and cpu and not isinstance(given, workers.Here)
    return {False: given, True: ThreadPoolExecutor(1) if beside else workers.Here()}


def _collect(group: list[_Progress], future: Future[list[Outcome]]) -> None:
    """Save a finished slice. Where "auto" chose a GPU that then fails, the CPU takes over."""
    error = future.exception()
    if isinstance(error, Exception) and all(t.free and t.job.device == "cuda" for t in group):
        devices.decline(devices.one_line(error))
        for task in group:
            task.move("cpu")
        return
    for task, outcome in zip(group, future.result(), strict=True):
        task.update(outcome)


def _announce(tasks: list[_Progress], folder: str | Path | None) -> None:
    """Say what is left of a saved sweep, and compile before the progress bar's clock starts."""
    unfinished = [task for task in tasks if isinstance(task.outcome, dict)]
    if folder:
        finished, count = len(tasks) - len(unfinished), len(tasks)
        begun = sum(bool(task.outcome) for task in unfinished)
        cores = max(1, min(workers.cores(), len(unfinished)))
        minutes = sum(task.left for task in unfinished) / cores / 60
        work = f"Training {count} model{'s' * (count > 1)} from scratch"
        if finished or begun:
            work = f"Resuming with {finished} of {count} models finished, and {begun} begun"
        work += f": about {minutes:.1f} minutes" * (minutes >= 0.1)
        print(f"{work}. Checkpoints are in {folder}.", flush=True)
    if compiled := [t.job for t in unfinished if t.job.fused and t.job.device != "cuda"]:
        with first_use.announced("the training kernel"), workers.one_thread():
            compiled[0].trainer()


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
    `executor` has one process for each core. Work on a GPU stays in this process, and "auto"
    chooses one only with the default `executor`.
    """
    tasks = [_Progress(job, folder) for job in jobs]
    if executor is None:
        _place(tasks)
    if progress:
        _announce(tasks, folder)
    waiting, total = _groups(tasks), sum(task.left for task in tasks)
    executors = _executors(waiting, executor)
    running: dict[Future[list[Outcome]], list[_Progress]] = {}
    hidden, seconds = not (progress and waiting), min(SLICE, max(3.0, total / 20))
    with tqdm(
        total=total, bar_format=BAR, disable=hidden, smoothing=0, file=sys.stdout, ncols=70
    ) as bar:
        while waiting or running:
            for group in [*waiting]:
                on_gpu = group[0].job.device == "cuda"
                serial = on_gpu or isinstance(executors[on_gpu], workers.Here)
                if serial and any((g[0].job.device == "cuda") == on_gpu for g in running.values()):
                    continue
                waiting.remove(group)
                states: list[Any] = [task.outcome or None for task in group]
                builders = [task.job.trainer for task in group]
                running[executors[on_gpu].submit(stages.resume, builders, states, seconds)] = group
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                _collect(group := running.pop(future), future)
                waiting[:0] = _groups(group)
                bar.n = total - sum(task.left for task in tasks)
                bar.bar_format = BAR + ", {remaining} left" * (bar.n >= SETTLED * total)
                bar.refresh()
    failures = [task.outcome for task in tasks if isinstance(task.outcome, Diverged)]
    if failures and len(failures) == len(tasks):
        raise failures[0]
    for failure in failures:
        warnings.warn(f"one of {len(jobs)} models is left out: {failure}", stacklevel=2)
    return [task.outcome for task in tasks if isinstance(task.outcome, Fit)]


def for_steps(data: Trajectories, steps: int, batch_size: int = 64) -> Settings:
    """Table 2's networks and the paper's stages, steadied, for about this many steps."""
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
    steps: int = recipe.STEPS,
    device: str = "auto",
    folder: str | Path | None = None,
    executor: Executor | None = None,
    progress: bool = True,
    encoder: nn.Module | None = None,
    field: nn.Module | None = None,
    decoder: nn.Module | None = None,
    loss: Loss | None = None,
    **settings: Any,
) -> Fit:
    """Train the networks on Eq. 12, and return those that the validation data select.

    By default this is the improved recipe, of which `context` and `order` may be fixed. Any other
    setting, or a module or loss of your own, trains Table 2's networks as you describe instead.

    Args:
        starts: Independent initialisations to try.
        steps: Optimizer steps for each model.
        folder: Where to keep checkpoints; the same call then resumes after an interruption.
        encoder, field, decoder: Your own `encoder(seen)`, `field(h, u)` or `decoder(h)`, trained
            through the reference solver on the scaled data.
        loss: Your own `loss(outputs, settings)` in place of `model.paper_loss`, likewise.
        settings: Any field of `Settings`, such as `stages=[("adam", 20)]` or `beta=0.01`.
    """
    require_integer("starts", starts, 1)
    require_integer("steps", steps, 1)
    chosen, own = devices.choose_device(device), (field, decoder, encoder, loss)
    plain = replace(for_steps(data, steps), latent_dim=latent_dim, seed=seed, **settings)
    improved = settings.keys() <= {"context", "order"} and all(part is None for part in own)
    options = recipe.options(data, latent_dim, seed, steps, **settings) if improved else [plain]
    jobs = [
        Job(data, replace(option, start=option.start + start), chosen, *own)
        for start in range(starts)
        for option in options
    ]
    return recipe.select(train_all(jobs, folder=folder, executor=executor, progress=progress))
