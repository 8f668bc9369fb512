"""Run every trial, keeping each as it finishes, and gather them with the stress tests."""

import sys
from concurrent.futures import Executor, as_completed
from importlib.metadata import version
from pathlib import Path
from typing import Any

from tqdm import tqdm

from latentlaw.companion.robustness import plan, stress
from latentlaw.companion.robustness.trials import Trial, attempt
from latentlaw.support import files, provenance


def every_trial() -> list[Trial]:
    return [
        Trial(system, noise, count, seed)
        for noise, count, seeds in plan.points()
        for seed in seeds
        for system in plan.SYSTEMS
    ]


def _keep(trial: Trial, steps: int, path: Path) -> None:
    files.write_json(path, attempt(trial, steps))


def attempts(
    trials: list[Trial], folder: Path, executor: Executor, steps: int = 3000
) -> list[dict[str, Any]]:
    """Each trial's result. Those that `folder` holds already are not run again."""
    stem = f"{version('latentlaw')}-{steps}"
    paths = {trial: folder / f"{stem}-{'-'.join(map(str, trial))}.json" for trial in trials}
    missing = [(trial, path) for trial, path in paths.items() if not path.exists()]
    running = [executor.submit(_keep, trial, steps, path) for trial, path in missing]
    for future in tqdm(as_completed(running), "trials", len(running), file=sys.stdout, ncols=70):
        future.result()
    return [files.read_json(path) for path in paths.values()]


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
