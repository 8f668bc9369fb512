"""`discover` with its defaults, on noisy or scarce data, beside the baselines."""

import time
from typing import Any, NamedTuple

from latentlaw.companion.robustness import sindy
from latentlaw.companion.robustness.plan import COMPARED, SEEDS, TESTED
from latentlaw.companion.robustness.truths import has_true_terms
from latentlaw.discovery.baseline import DelayModel, relative_error
from latentlaw.discovery.procedure import discover
from latentlaw.networks import dimension
from latentlaw.support import workers
from latentlaw.systems import simulate


class Trial(NamedTuple):
    system: str
    noise: float
    size: int | None  # training trajectories; None is the paper's number
    seed: int


@workers.one_thread()
def attempt(trial: Trial, steps: int = 3000) -> dict[str, Any]:
    """What came out of one simulation. Forecasts are scored against its noise-free twin."""
    size: dict[str, Any] = {"count": trial.size} if trial.size else {}
    experiment = simulate(trial.system, trial.seed, noise=trial.noise, **size)
    data = experiment.data.replace(names=None, time_name="t")
    began = time.process_time()
    found = discover(
        data, trial.seed, steps=steps, device="cpu", executor=workers.Here(), progress=False
    )
    seconds = {"discover": time.process_time() - began}
    law, true = found.law, experiment.truth.h.shape[2]
    right = law is not None and law.dimension == true and has_true_terms(law, trial.system)
    result = trial._asdict() | {
        "verdict": "right" if right else "wrong" if law else "no law",
        "true dimension": true,
        "dimension": found.dimension,
        "networks' dimension": dimension.choose(found.losses),
        "law": law and str(law),
        "seconds": seconds,
    }
    if (trial.noise, trial.size) not in COMPARED or trial.seed not in SEEDS:
        return result

    context, models = len(data.t) // 3, dict[str, Any](law=law, networks=found.networks)
    for name, fit in (("PySINDy", sindy.tuned), ("linear delay model", DelayModel.fit)):
        began = time.process_time()
        models[name] = fit(data, context)
        seconds[name] = time.process_time() - began
    test, clean = data.part("test"), simulate(trial.system, trial.seed, **size).data.part("test")
    some = slice(None, None, max(1, len(test) // TESTED))
    result["PySINDy's choice"] = models["PySINDy"].name
    result["forecasts"] = {
        name: model
        and min(1e3, relative_error(model.predict(test[some], context), clean[some], context))
        for name, model in models.items()
    }
    return result
