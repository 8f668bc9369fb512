"""The reference networks and laws beyond their training range, and models that should fail."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from latentlaw.companion.paper import CASES
from latentlaw.companion.robustness.plan import OUTSIDE, SEEDS, TESTED
from latentlaw.discovery.baseline import relative_error
from latentlaw.discovery.result import Discovery
from latentlaw.discovery.storage import load
from latentlaw.job import Job
from latentlaw.networks.fit import Fit
from latentlaw.networks.recipe import select
from latentlaw.networks.settings import Settings
from latentlaw.support import workers
from latentlaw.systems import simulate
from latentlaw.systems.scoring import score

BINS = 25


def _selected(folder: Path, recipe: str, n: int) -> Fit:
    stored = map(load, sorted(folder.glob(f"{recipe}-{n}-*.zip")))
    return select(fit for fit in stored if isinstance(fit, Fit))


@workers.one_thread()
def extrapolation(system: str, weights: Path) -> dict[str, Any]:
    """Forecast errors on new simulations, after a context of a third of the training length.

    `curve` follows the error along trajectories of three times that length.
    """
    found, n = load(weights / system / "law.zip"), CASES[system].dimension
    assert isinstance(found, Discovery)
    models: dict[str, Any] = {r: _selected(weights / system, r, n) for r in CASES[system].recipes}
    models |= {"law": found.law} if found.law else {}
    length = len(found.window)
    context = length // 3
    conditions: dict[str, dict[str, Any]] = {"inside": {}, "longer": {"length": 3 * length}}
    conditions |= {"outside": OUTSIDE[system]} if system in OUTSIDE else {}
    result: dict[str, Any] = {name: {} for name in models}
    for condition, options in conditions.items():
        test = simulate(system, SEEDS[0], count=5 * TESTED, **options).data.part("test")
        test = test[:: len(test) // TESTED]
        for name, model in models.items():
            predicted = model.predict(test, context)
            scored = length if condition == "longer" else context
            result[name][condition] = relative_error(predicted, test, scored)
            if condition == "longer":
                squares = ((predicted - test.x) / test.x.std(axis=(0, 1))) ** 2
                bins = np.array_split(squares, BINS, axis=1)
                result[name]["curve"] = [float(f"{np.sqrt(b.mean()):.3g}") for b in bins]
    return result


@workers.one_thread()
def controls(system: str, weights: Path, seed: int) -> dict[str, Any]:
    """Both measures for an untrained network, and for trained ones at and around the right size."""
    case, experiment = CASES[system], simulate(system, seed)
    recipes, n = case.recipes, case.dimension
    settings = replace(case.paper or Settings(), latent_dim=n, seed=seed)
    fits = {"untrained": Job(experiment.data, settings).trainer().finish()}
    sizes = {f"{recipe}, one too few": n - 1 for recipe in recipes}
    for name, size in (sizes | {"improved, right": n, "improved, one too many": n + 1}).items():
        fits[name] = _selected(weights / system, name.partition(",")[0], size)
    return {name: asdict(score(fit, experiment)) for name, fit in fits.items()}
