"""Run every trial, keeping each as it finishes, and gather them with the stress tests."""

import sys
from collections.abc import Callable
from concurrent.futures import Executor, as_completed
from functools import partial
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import Any

from tqdm import tqdm

from latentlaw.companion.robustness import plan, stress
from latentlaw.companion.robustness.trials import Trial, law, rivals
from latentlaw.support import files, provenance


def every_trial() -> list[Trial]:
    return [
        Trial(system, noise, count, seed)
        for noise, count, seeds in plan.points()
        for seed in seeds
        for system in plan.SYSTEMS
    ]


def _keep(part: Callable[[Trial], dict[str, Any]], trial: Trial, path: Path) -> None:
    files.write_json(path, part(trial))


def attempts(
    trials: list[Trial], folder: Path, executor: Executor, steps: int = 3000
) -> list[dict[str, Any]]:
    """Each trial's result. A part that `folder` holds, from the same source, is not run again."""
    code = {name: provenance.PACKAGE / name for name in ("laws", "networks")}
    digests = {name: provenance.source_digest(p, p / "kernels")[:8] for name, p in code.items()}
    parts: dict[str, Callable[[Trial], dict[str, Any]]] = {
        f"law{digests['laws']}": law,
        f"{steps}-{digests['networks']}": partial(rivals, steps=steps),
    }
    paths = {
        (stem, trial): folder / f"{stem}-{'-'.join(map(str, trial))}.json"
        for stem, trial in product(parts, trials)
    }
    running = [
        executor.submit(_keep, parts[stem], trial, path)
        for (stem, trial), path in paths.items()
        if not path.exists()
    ]
    for future in tqdm(as_completed(running), "trials", len(running), file=sys.stdout, ncols=70):
        future.result()
    pairs = ([files.read_json(paths[stem, trial]) for stem in parts] for trial in trials)
    return [a | b | {key: a[key] | b[key] for key in ("seconds", "forecasts")} for a, b in pairs]


def sweep(folder: Path, weights: Path, seed: int, executor: Executor) -> dict[str, Any]:
    """What notebook 11 shows. `weights` are those of a `paper` run with this `seed`."""
    trials = attempts(every_trial(), folder, executor)
    beyond = {s: executor.submit(stress.extrapolation, s, weights) for s in plan.SYSTEMS}
    controls = {s: executor.submit(stress.controls, s, weights, seed) for s in plan.SYSTEMS}
    return {
        "trials": trials,
        "extrapolation": {system: future.result() for system, future in beyond.items()},
        "controls": {system: future.result() for system, future in controls.items()},
        "machine": provenance.machine(),
        "versions": provenance.versions() | {"pysindy": version("pysindy")},
    }
