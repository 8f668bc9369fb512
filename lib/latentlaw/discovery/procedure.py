"""The whole procedure: how many concepts, which ones, which equation, and how surely."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from latentlaw.data.recording import Recording
from latentlaw.data.trajectories import Trajectories
from latentlaw.discovery.ablation import Pending, Trained
from latentlaw.discovery.baseline import DelayModel, forecast_error
from latentlaw.discovery.preparation import Prepared, prepare
from latentlaw.discovery.result import Discovery, Forecasts
from latentlaw.discovery.trace import Trace
from latentlaw.laws import search
from latentlaw.laws.finding import Finding
from latentlaw.laws.problem import Problem
from latentlaw.laws.verdict import Judgement
from latentlaw.support import provenance, workers
from latentlaw.support.checks import require_integer

if TYPE_CHECKING:
    from latentlaw.networks.fit import Fit


@workers.one_thread()
def _forecasts(finding: Finding, data: Trajectories, context: int) -> Forecasts:
    """The one use of the test part, after everything has been chosen."""
    test, label = data.part("test"), "law" if finding.verdict == "law" else "best candidate"
    baseline = DelayModel.fit(data, context) if len(data.names) <= 12 else None  # or it is huge
    models = {label: finding.best, "linear delay model": baseline}
    errors = {
        name: forecast_error(model.predict(test, context), test, context).tolist()
        for name, model in models.items()
        if model is not None
    }
    return Forecasts(context, len(data.t) - context, errors)


def _networks(data: Prepared, fits: Sequence["Fit"] | None, **how: Any) -> Trained | Pending | None:
    known = data.trajectories and data.trajectories.part("train", "validation")
    if fits is None:
        return None if known is None else Pending(known, data.context, joined=data.joined, **how)
    if not (fits := list(fits)):
        raise ValueError("fits is empty; leave it out to train the networks")
    if known is None or {fit.provenance["data"] for fit in fits} != {known.digest()}:
        raise ValueError("fits were trained on other data, or on another split; leave them out")
    return Trained.of(fits, known)


def _discovery(
    data: Prepared, judgement: Judgement | None, seed: int, networks: Trained | Pending | None
) -> Discovery:
    finding = Finding.of(judgement, data.names)
    trace = Trace.of(judgement.leader if judgement and finding.best else None, data.runs)
    if isinstance(networks, Pending):
        networks = replace(networks, averaged=finding.verdict != "law")
    forecasts = None
    if data.tested and data.trajectories and data.context:
        forecasts = _forecasts(finding, data.trajectories, data.context)
    origin = {"seed": seed, "data": data.digest(), "versions": provenance.versions()}
    angles = [data.names[1][j] for j in data.angles]
    return Discovery(
        finding, networks, data.names, data.window, origin, forecasts, data.notes, angles, trace
    )


def discover(
    data: Trajectories | Recording,
    seed: int = 0,
    *,
    dimension: int | None = None,
    angles: Sequence[str | int] = (),
    terms: Sequence[Any] = (),
    fits: Sequence["Fit"] | None = None,
    steps: int = 3000,
    device: str = "auto",
    folder: str | Path | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> Discovery:
    """Search for a closed form, and say how far the data support it.

    The networks train when the result first needs them: for its `networks` or `losses`, or for
    its `dimension` and predictions where no law holds.

    Args:
        dimension: The number of variables, if you know it.
        angles: Observed columns that are angles, in radians or degrees.
        terms: SymPy expressions in the columns' names, to offer beside the library's.
        fits: A finished sweep of networks on the same data, to use instead of training one.
        steps: Optimizer steps for each network; fewer for trajectories of over 100 samples.
        folder: Where the networks keep checkpoints, so that they resume after an interruption.
        progress: Whether to print what was found in a recording, and a progress bar.

    >>> print(discover(simulate("schrodinger").data).law)
    h1'' = V*h1
    rho = h1**2
    """
    require_integer("steps", steps, 1)
    require_integer("seed", seed, 0)
    if dimension is not None:
        require_integer("dimension", dimension, 1)
    if device not in ("auto", "cpu"):
        from latentlaw.networks.devices import choose_device

        choose_device(device)
    prepared = prepare(data, angles, seed)
    how = {"device": device, "folder": folder, "executor": executor, "progress": progress}
    networks = _networks(prepared, fits, seed=seed, steps=steps, averaged=False, **how)
    problem = Problem(prepared.runs, prepared.hold, seed, dimension, prepared.angles)
    if not isinstance(terms, list | tuple) or terms:
        from latentlaw.laws.given import offering

        problem = replace(problem, offers=offering(terms, prepared.names))
    if progress and isinstance(data, Recording):
        print(data, flush=True)
    return _discovery(prepared, search.search(problem), seed, networks)


def fit_law(
    equations: Any,
    data: Trajectories | Recording,
    seed: int = 0,
    *,
    guess: Mapping[Any, float] | None = None,
    angles: Sequence[str | int] = (),
) -> Discovery:
    """Fit your own SymPy equations, and judge them as `discover` would, against its own finds.

    A function or symbol named as a column is that column, and any other that has an equation is
    a hidden variable. The remaining symbols are the constants, which `guess` may start.

    >>> t, g, b = sympy.symbols("t g b")
    >>> x = sympy.Function("x")(t)
    >>> fit_law([sympy.Eq(x.diff(t, 2), -g * sympy.sin(x) - b * x.diff(t))], recording).law
    x'' = -0.0501(1)*x' - 9.8094(4)*sin(x)
    """
    from latentlaw.laws import given

    require_integer("seed", seed, 0)
    prepared = prepare(data, angles, seed)
    problem = Problem(prepared.runs, prepared.hold, seed, None, prepared.angles)
    form = given.form_of(equations, prepared.names)
    with workers.one_thread():
        judgement = search.contest(problem, given.fitted(problem, form, guess or {}))
    networks = _networks(prepared, None, seed=seed, steps=3000, averaged=False)
    return _discovery(prepared, judgement, seed, networks)
