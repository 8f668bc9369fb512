"""The paper's recipe under other readings of what the paper leaves open, on development seeds.

A Plackett-Burman design screens the eight questions in twelve shortened runs. The three best, the
reading that takes each question's better answer, and the `USUAL` one then meet on another seed.
"""

from dataclasses import asdict, replace
from functools import partial

import latentlaw as ll
import numpy as np
from latentlaw import sweeps
from latentlaw.companion.paper import CASES, TABLES
from latentlaw.companion.readings import QUESTIONS, read
from latentlaw.job import Job
from latentlaw.support import files, workers
from latentlaw.support.tables import Table, figure
from latentlaw.systems.scoring import relative_errors

GENERATOR = [1, 1, 0, 1, 1, 1, 0, 0, 0, 1, 0]
DESIGN = [
    (),
    *(tuple(np.compress(np.roll(GENERATOR, i)[:8], [*QUESTIONS]).tolist()) for i in range(11)),
]
SEEDS = SCREEN, FINAL = 101, 102
SHARES = {"copernicus": (0.15, 0.5), "newton": (0.2, 0.4), "schrodinger": (0.2, 0.3)}
SHARES |= {"pauli": (0.1, 0.1)}
"""Of Table 3's epochs, in the screening and in the final."""

USUAL = ("weights", "prior")
"""PyTorch's weights and SciNet's sigma_h, which an implementer would get without choosing."""

HALF_STEPS = {"newton": 0.1, "schrodinger": 0.05, "pauli": 0.05}
"""The paper gives Copernicus's grid."""


def trial(folder, system, reading, seed):
    path = folder / f"{system}-{seed}-{'+'.join(reading)}.json"
    if not path.exists():
        finer = {"step": HALF_STEPS[system]} if "grid" in reading and system in HALF_STEPS else {}
        experiment, s = ll.simulate(system, seed, **finer), read(TABLES[system], reading)
        s = s.lasting(round(SHARES[system][SEEDS.index(seed)] * s.epochs))
        job = Job(experiment.data, replace(s, latent_dim=CASES[system].dimension, seed=seed))
        (fit,) = sweeps.train_all([job], progress=False, executor=workers.Here())
        test = experiment.part("test")
        affine = np.nanmean(relative_errors(fit.motion(test.data)[1], test.truth.f, True))
        files.write_json(path, asdict(ll.score(fit, experiment)) | {"r_f_affine": affine})
    return files.read_json(path) | {"reading": reading}


def badness(result):
    return np.log(result["r_h"] * result["r_f"]) / 2


def effects(screened):
    """The factor on the errors that each question's second answer brings."""
    signs = np.array([[2 * (q in r["reading"]) - 1 for r in screened] for q in QUESTIONS])
    return np.exp(2 * signs @ [*map(badness, screened)] / len(screened))


def finalists(screened):
    """On the first grid: every column of Table 1 must come from the same experiment."""
    better = tuple(np.compress(effects(screened) < 1, [*QUESTIONS]).tolist())
    readings = [r["reading"] for r in sorted(screened, key=badness)[:3]] + [better, USUAL]
    return [*dict.fromkeys(tuple(q for q in each if q != "grid") for each in readings)]


def span(results, key):
    return " to ".join(figure(end(r[key] for r in results)) for end in (min, max))


def measure(root):
    def submitted(system, readings, seed):
        run = partial(workers.processes().submit, trial, root / "runs" / "readings", system)
        return [run(reading, seed) for reading in readings]

    def results(futures):
        return {system: [f.result() for f in group] for system, group in futures.items()}

    screened = results({system: submitted(system, DESIGN, SCREEN) for system in SHARES})
    finals = results({s: submitted(s, finalists(each), FINAL) for s, each in screened.items()})
    rows, titles = [], [CASES[system].title for system in SHARES]
    for system, each in screened.items():
        spans = [span(each + finals[system], key) for key in ("r_h", "r_f", "r_f_affine")]
        winner = ", ".join(min(finals[system], key=badness)["reading"]) or "none"
        rows.append(
            [CASES[system].title, " / ".join(map(str, CASES[system].table1)), *spans, winner]
        )
    factors = np.array([effects(each) for each in screened.values()]).T
    questions = [
        [name, *words, *(f"{factor:.2f}" for factor in row)]
        for (name, words), row in zip(QUESTIONS.items(), factors, strict=True)
    ]
    header = ["", "question", "first answer", "second answer", *titles]
    facts = {"effects": vars(Table(header, questions)), "screened": screened, "finals": finals}
    header = ["system", "Table 1", "R_h", "R_f", "R_f with an intercept", "winner's second answers"]
    return Table(header, rows), facts
