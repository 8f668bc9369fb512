"""The whole procedure: how many concepts, which ones, and which equation."""

import math
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path

from latentlaw import sweeps
from latentlaw.data.recording import Recording
from latentlaw.data.trajectories import Trajectories
from latentlaw.data.windows import cut
from latentlaw.discovery.baseline import DelayModel, forecast_error
from latentlaw.discovery.result import Discovery, Forecasts
from latentlaw.job import Job
from latentlaw.laws.search import search
from latentlaw.networks import dimension
from latentlaw.networks.averaging import Committee
from latentlaw.networks.devices import choose_device
from latentlaw.networks.fit import Fit
from latentlaw.support import provenance, workers
from latentlaw.support.checks import require_integer

DIMENSIONS = (1, 2, 3, 4, 5)
STARTS = 4
"""Where no law holds, the networks must predict, and get this many starts at their dimension."""


@workers.one_thread()
def _forecasts(found: Discovery, data: Trajectories, context: int) -> Forecasts:
    """The one use of the test part, after everything has been chosen."""
    test = data.part("test")
    models = {
        "law": found.law,
        "best candidate": found.approximation,
        "networks": found.networks,
        "linear delay model": DelayModel.fit(data, context),
    }
    errors = {
        name: forecast_error(model.predict(test, context), test, context).tolist()
        for name, model in models.items()
        if model is not None
    }
    return Forecasts(context, len(data.t) - context, errors)


def discover(
    data: Trajectories | Recording,
    seed: int = 0,
    *,
    fits: Sequence[Fit] | None = None,
    steps: int = 3000,
    device: str = "auto",
    folder: str | Path | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> Discovery:
    """Train networks of one to five latents, then look for the shortest closed form as good.

    A recording is first cut into windows, and the result is scored on its last part.

    Args:
        fits: A finished sweep on the same data, to use instead of training one.
        steps: Optimizer steps for each network; fewer for trajectories of over 100 samples.
        folder: Where to keep checkpoints; the same call then resumes after an interruption.
        progress: Whether to print what was found in a recording, and a progress bar.

    >>> print(discover(simulate("schrodinger").data).law)
    h1'' = V*h1
    rho = h1**2
    """
    require_integer("steps", steps, 1)
    device, windows, context = choose_device(device), None, None
    if isinstance(data, Recording):
        windows = cut(data)
        if progress:
            print(f"{data}\n{windows}", flush=True)
        data, context = windows.data, len(windows.data.t) // 3
    if len(data.t) < 8:
        raise ValueError(f"too little data: a trajectory has {len(data.t)} samples, and needs 8")
    known = data.part("train", "validation")
    base = sweeps.for_steps(known, math.ceil(steps * min(1, 100 / len(data.t))))
    base = replace(base, seed=seed, context=context)

    def train(variants: Iterable[tuple[int, int]]) -> list[Fit]:
        jobs = [Job(known, replace(base, latent_dim=n, start=i), device) for n, i in variants]
        return sweeps.train_all(jobs, folder=folder, executor=executor, progress=progress)

    sweep = train((n, 0) for n in DIMENSIONS) if fits is None else list(fits)
    if not sweep:
        raise ValueError("fits is empty; leave it out to train the networks")
    overlap = (windows.record, windows.independent) if windows else ()
    searched, losses = search(known, sweep, seed, *overlap), dimension.losses(sweep)
    size = dimension.sufficient(losses) or sweeps.best(sweep).settings.latent_dim
    if fits is None and not searched.law and searched.network_error < searched.trivial_error / 2:
        sweep += train((size, start) for start in range(1, STARTS))
    found = Discovery(
        **vars(searched),
        networks=Committee.of(fit for fit in sweep if fit.settings.latent_dim == size),
        losses=losses,
        names=(data.time_name, list(data.names), list(data.control_names)),
        window=data.t - data.t[0],
        provenance={"seed": seed, "data": known.digest(), "versions": provenance.versions()},
    )
    return replace(found, forecasts=_forecasts(found, data, context)) if context else found
