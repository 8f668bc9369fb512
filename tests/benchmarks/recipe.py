"""How soon the improved recipe reaches the final validation loss of the paper's recipe.

The latter's loss and processor time are those of its selected start in the published run. Ours
doubles its steps until it gets there, and is charged for the whole last call, with every option.
"""

import time

import latentlaw as ll
from latentlaw.companion.paper import CASES
from latentlaw.networks.recipe import select
from latentlaw.support import files, workers
from latentlaw.support.tables import Table

STEPS = (250, 500, 1000, 2000, 4000, 8000, 16_000)
TARGET = 5


def measure(root):
    seed, rows = files.read_json(root / "data" / "results.json")["seed"], []
    how = {"progress": False, "executor": workers.Here()}
    ll.train(ll.simulate("toy", count=8).data, steps=1, **how)  # loads the kernels
    for name, case in ((name, case) for name, case in CASES.items() if case.table1):
        paths = root.glob(f"data/weights/{name}/paper-{case.dimension}-*.zip")
        paper, data = select(map(ll.load, paths)), ll.simulate(case.system, seed).data
        for steps in STEPS:
            began = time.process_time()
            loss = ll.train(data, case.dimension, seed, steps=steps, **how).validation_loss
            seconds = time.process_time() - began
            if reached := loss <= paper.validation_loss:
                break
        ratio = paper.seconds / seconds
        rows.append(
            [case.title, f"{paper.validation_loss:.1e}", f"{paper.seconds:.0f}", str(steps)]
            + [f"{loss:.1e}", f"{seconds:.1f}"]
            + [f"{ratio:.1f}" + " MISS" * (ratio < TARGET or not reached)]
        )
    header = ["system", "paper's recipe: loss", "seconds", "improved recipe: steps", "loss"]
    return Table([*header, "seconds", "times sooner"], rows), {}
