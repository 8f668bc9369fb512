"""The paper's Tables 1-3, our improved recipe, and the run profiles."""

from dataclasses import dataclass, replace
from typing import Any

from latentlaw.networks.settings import Settings, staged


@dataclass(frozen=True)
class Case:
    """One row of Tables 2 and 3: its targets, and the settings of each recipe."""

    title: str
    system: str
    dimensions: tuple[int, ...]  # Table 2's range
    dimension: int  # the paper's finding
    table1: tuple[float, float] | None  # R_h and R_f
    strict: float  # our own target for the strict concept error
    recipes: dict[str, Settings]
    starts: int = 1  # of the improved recipe at `dimension`; the ablation uses only the first


RECIPES = {
    "paper": "paper's recipe",
    "priors": "priors alone",
    "improved": "improved recipe",
}
"""Only the paper's recipe and the improved one get an ablation. "priors" is the improved
recipe's control: smoothness priors from a random start, with no guide."""

LAW_TARGET = 2e-4
"""Our target for every score of a closed form: a fiftieth of Table 1's best entry."""

_STEADY = Settings(context=1, gain=0.4, clip=1, final_learning_rate=1e-4)
_PRIORS = replace(_STEADY, horizon=0.2)
_GUIDED = replace(_STEADY, learning_rate=1e-4, final_learning_rate=1e-5)
_BRIEF = (("adam", 160), ("bfgs", 60))

_COPERNICUS = {
    "paper": Settings(
        context=1,
        width=30,
        activation="tanh",
        stages=staged(3000),
        final_learning_rate=1e-4,
        beta=0.01,
    ),
    "improved": replace(_STEADY, width=30, activation="tanh", stages=staged(800), field_decay=1e-3),
}
_NEWTON = {
    "paper": Settings(context=1, stages=staged(2200)),
    "priors": replace(_PRIORS, stages=staged(1100), decoder_curvature=0.1),
    "improved": replace(_GUIDED, stages=_BRIEF, guide="derivatives"),
}
_SCHRODINGER = {
    "paper": Settings(stages=staged(1600), beta=0.001),
    "priors": replace(_PRIORS, stages=staged(1200), field_curvature=1),
    "improved": replace(_GUIDED, stages=_BRIEF, guide="linear"),
}
_PAULI = {
    "paper": Settings(stages=staged(2000), beta=0.0001),
    "priors": replace(_PRIORS, stages=staged(500), field_curvature=1),
    "improved": replace(_GUIDED, stages=_BRIEF, guide="linear"),
}


def _second_order(case: Case, **table3: Any) -> Case:
    recipes = {name: replace(case.recipes[name], order=2) for name in ("paper", "improved")}
    recipes["paper"] = replace(recipes["paper"], **table3)
    title = f"{case.title}, second order"
    return replace(case, title=title, dimensions=(case.dimension,), table1=None, recipes=recipes)


CASES = {
    "copernicus": Case(
        "Copernicus", "copernicus", (1, 2, 3, 4), 2, (0.03, 0.1), 0.05, _COPERNICUS, 4
    ),
    "newton": Case("Newton", "newton", (1, 2, 3, 4), 2, (0.01, 0.03), 0.05, _NEWTON),
    "schrodinger": Case(
        "Schrödinger", "schrodinger", (1, 2, 3, 4), 2, (0.01, 0.01), 0.05, _SCHRODINGER
    ),
    "pauli": Case("Pauli", "pauli", (1, 2, 3, 4, 5), 4, (0.02, 0.08), 0.15, _PAULI),
    "dirac": Case(
        "Dirac", "dirac", (1, 2, 3), 2, None, 0.05, {"improved": _SCHRODINGER["improved"]}
    ),
}
CASES |= {
    "newton2": _second_order(CASES["newton"]),
    "schrodinger2": _second_order(CASES["schrodinger"]),
    "pauli2": _second_order(CASES["pauli"], beta=0.1, stages=staged(1400)),
}


@dataclass(frozen=True)
class Profile:
    """How much of each recipe's epochs a run spends, and on how many trajectories."""

    shares: dict[str, float]
    count: int | None  # None is the paper's
    steps: int  # for each network that `discover` trains on a recording
    minutes: float  # for all notebooks on one core, roughly
    starts: int = 1  # of each first-order recipe, at the paper's dimension
    searched: int | None = None  # trajectories that the law search gets; None is all


PROFILES = {
    "smoke": Profile({"paper": 0.002, "priors": 0.002, "improved": 0.01}, 64, 12, 4, searched=8),
    "standard": Profile({"paper": 0.04, "priors": 0.05, "improved": 0.3}, None, 3000, 20),
    "paper": Profile({"paper": 1, "priors": 1, "improved": 1}, None, 3000, 150, 3),
}
