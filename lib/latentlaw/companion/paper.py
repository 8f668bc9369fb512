"""The paper's Tables 1-3, our reading of what they leave open, and the run profiles."""

from dataclasses import dataclass, replace

from latentlaw.companion.readings import read
from latentlaw.networks.settings import Settings, staged

TABLES = {
    "copernicus": Settings(
        context=1,
        width=30,
        activation="tanh",
        stages=staged(3000),
        final_learning_rate=1e-4,
        beta=0.01,
    ),
    "newton": Settings(context=1, stages=staged(2200)),
    "schrodinger": Settings(stages=staged(1600), beta=0.001),
    "pauli": Settings(stages=staged(2000), beta=0.0001),
}
TABLES |= {
    "newton2": replace(TABLES["newton"], order=2),
    "schrodinger2": replace(TABLES["schrodinger"], order=2),
    "pauli2": Settings(order=2, stages=staged(1400), beta=0.1),
}
"""Tables 2 and 3."""

READINGS = {
    "copernicus": ("weights", "prior"),
    "newton": ("prior", "raw", "span"),
    "schrodinger": ("prior", "raw", "span", "bfgs", "stepped"),
    "pauli": ("weights", "sum", "raw", "span", "bfgs", "stepped"),
}
"""The winners of `./run_all.sh bench readings`."""

RECIPES = {"paper": "paper's recipe", "improved": "improved recipe"}

LAW_TARGET = 2e-4
"""Our target for every score of a closed form: a fiftieth of Table 1's best entry."""


@dataclass(frozen=True)
class Case:
    """One row of Tables 2 and 3, and its targets."""

    title: str
    system: str
    dimensions: tuple[int, ...]  # Table 2's range
    dimension: int  # the paper's finding
    table1: tuple[float, float] | None  # R_h and R_f
    strict: float  # our own target for the strict concept error
    order: int | None = None  # Appendix E's rows impose 2

    @property
    def paper(self) -> Settings | None:
        """The paper's recipe, if the paper has this row."""
        tables = TABLES.get(f"{self.system}{self.order or ''}")
        return tables and read(tables, READINGS[self.system])

    @property
    def recipes(self) -> list[str]:
        return [recipe for recipe in RECIPES if self.paper or recipe != "paper"]


def _second_order(case: Case) -> Case:
    title = f"{case.title}, second order"
    return replace(case, title=title, dimensions=(case.dimension,), table1=None, order=2)


CASES = {
    "copernicus": Case("Copernicus", "copernicus", (1, 2, 3, 4), 2, (0.03, 0.1), 0.05),
    "newton": Case("Newton", "newton", (1, 2, 3, 4), 2, (0.01, 0.03), 0.05),
    "schrodinger": Case("Schrödinger", "schrodinger", (1, 2, 3, 4), 2, (0.01, 0.01), 0.05),
    "pauli": Case("Pauli", "pauli", (1, 2, 3, 4, 5), 4, (0.02, 0.08), 0.15),
    "dirac": Case("Dirac", "dirac", (1, 2, 3), 2, None, 0.05),
}
CASES |= {f"{name}2": _second_order(CASES[name]) for name in ("newton", "schrodinger", "pauli")}


@dataclass(frozen=True)
class Profile:
    """How much of each recipe's epochs a run spends, and on how many trajectories."""

    shares: dict[str, float]
    count: int | None  # None is the paper's
    steps: int  # for each network that `discover` trains on a recording
    minutes: float  # for all notebooks on one core, roughly
    starts: int = 1  # of each first-order recipe, at the paper's dimension
    searched: int | None = None  # trajectories that the law search gets; None is all
    together: int = 1  # notebooks at a time, so that one can draw while another trains


PROFILES = {
    "smoke": Profile({"paper": 0.002, "improved": 0.001}, 64, 12, 4, searched=8, together=16),
    "standard": Profile({"paper": 0.03, "improved": 0.15}, None, 3000, 15, together=2),
    "paper": Profile({"paper": 1, "improved": 1}, None, 3000, 125, 3),
}
