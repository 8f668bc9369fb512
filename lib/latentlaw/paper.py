"""The paper's Tables 1-3, our improved recipe, and the run profiles."""

from dataclasses import dataclass, replace

from latentlaw.settings import Settings, staged


@dataclass(frozen=True)
class Case:
    """One row of Tables 2 and 3, with its targets."""

    title: str
    system: str
    dimensions: tuple[int, ...]  # Table 2's range
    dimension: int  # the paper's finding
    table1: tuple[float, float] | None  # R_h and R_f
    strict: float  # our own target for the strict concept error
    paper: Settings
    improved: Settings


def _second_order(case: Case, paper: Settings, improved: Settings) -> Case:
    n = case.dimension
    return replace(
        case,
        title=f"{case.title}, second order",
        dimensions=(n,),
        table1=None,
        paper=replace(paper, order=2, latent_dim=n),
        improved=replace(improved, order=2, latent_dim=n),
    )


_COPERNICUS = Settings(
    context=1, width=30, activation="tanh", stages=staged(3000), final_learning_rate=1e-4, beta=0.01
)
_NEWTON = Settings(context=1, stages=staged(2200))
_SCHRODINGER = Settings(stages=staged(1600), beta=0.001)
_PAULI = Settings(stages=staged(2000), beta=0.0001)
