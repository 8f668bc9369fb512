"""`discover` with its defaults, on noisy or scarce data, beside the baselines."""

import time
from typing import Any, NamedTuple

from latentlaw.companion.paper import CASES
from latentlaw.companion.robustness import sindy
from latentlaw.companion.robustness.plan import COMPARED, SEEDS, TARGET_NOISE, TESTED
from latentlaw.companion.robustness.truths import has_true_terms
from latentlaw.data.trajectories import Trajectories
from latentlaw.discovery.ablation import Pending
from latentlaw.discovery.baseline import DelayModel, relative_error
from latentlaw.discovery.procedure import discover
from latentlaw.support import workers
from latentlaw.systems import simulate

BASELINES: dict[str, Any] = {"PySINDy": sindy.tuned, "linear delay model": DelayModel.fit}


class Trial(NamedTuple):
    system: str
    noise: float
    size: int | None  # training trajectories; None is the paper's number
    seed: int

    @property
    def compared(self) -> bool:
        return (self.noise, self.size) in COMPARED and self.seed in SEEDS


def _data(trial: Trial, noisy: bool = True) -> Trajectories:
    size: dict[str, Any] = {"count": trial.size} if trial.size else {}
    experiment = simulate(trial.system, trial.seed, noise=trial.noise * noisy, **size)
    return experiment.data.replace(names=None, time_name="t")


def _forecasts(trial: Trial, data: Trajectories, models: dict[str, Any]) -> dict[str, float]:
    """Errors against the simulation's noise-free twin."""
    test, clean, context = data.part("test"), _data(trial, False).part("test"), len(data.t) // 3
    some = slice(None, None, max(1, len(test) // TESTED))
    return {
        name: min(1e3, relative_error(model.predict(test[some], context), clean[some], context))
        for name, model in models.items()
    }


@workers.one_thread()
def law(trial: Trial) -> dict[str, Any]:
    """What `discover` says of one simulation."""
    data, began = _data(trial), time.process_time()
    found = discover(data, trial.seed, progress=False)
    seconds, true = time.process_time() - began, CASES[trial.system].dimension
    best = found.law or found.approximation
    right = best is not None and best.dimension == true and has_true_terms(best, trial.system)
    compared = {"law": found.law} if found.law and trial.compared else {}
    return trial._asdict() | {
        "verdict": "no law" if not found.law else "right" if right else "wrong",
        "law": found.law and str(found.law),
        "seconds": {"discover": seconds},
        "forecasts": _forecasts(trial, data, compared) if compared else {},
    }


@workers.one_thread()
def rivals(trial: Trial, steps: int = 3000) -> dict[str, Any]:
    """The dimension that the networks choose; and their forecasts, beside the baselines' ."""
    if not (trial.compared or trial.noise == TARGET_NOISE):
        return {"seconds": {}, "forecasts": {}}
    data = _data(trial)
    how: dict[str, Any] = {"device": "cpu", "executor": workers.Here(), "progress": False}
    trained = Pending(
        data.part("train", "validation"), None, trial.seed, steps, False, **how
    ).trained
    models, seconds = dict[str, Any](networks=trained.networks), {}
    for name, fit in BASELINES.items() if trial.compared else ():
        began = time.process_time()
        models[name] = fit(data, len(data.t) // 3)
        seconds[name] = time.process_time() - began
    return {
        "networks' dimension": trained.dimension,
        "seconds": seconds,
        "forecasts": _forecasts(trial, data, models) if trial.compared else {},
    }
