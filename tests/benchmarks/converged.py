"""The step benchmark at the end of the paper's recipe, where gradients are small."""

import step  # isort: skip (it must come before NumPy and torch)
import latentlaw as ll
from latentlaw.companion.paper import CASES

SHARPEST = ("schrodinger", "pauli")
"""The systems for which one step a sample is furthest from the reference."""


def published(root, system, data):
    return ll.load(root / "data" / "weights" / system / f"paper-{CASES[system].dimension}-0-0.zip")


def measure(root, *systems):
    return step.measure(root, *systems or SHARPEST, weights=published)
