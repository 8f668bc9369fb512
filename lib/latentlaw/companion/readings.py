"""What the paper leaves open: two faithful answers to each of eight questions."""

from dataclasses import replace

from latentlaw.networks.settings import Settings, staged

QUESTIONS = {
    "weights": ("Kaiming's weights", "normal, variance 2 / fan-in", "PyTorch's default"),
    "prior": ("σ_h", "1", "0.1, as in SciNet"),
    "sum": ("Eq. 12 over the batch", "both terms summed", "the KL term averaged"),
    "raw": ("observations and controls", "standardised", "as they are"),
    "span": ("time", "0.1 for each sample", "0.02 for each sample"),
    "grid": ("grid", "Δx = 0.1; Δt = 0.2 for Newton", "half of that"),
    "bfgs": ("epochs of RMSProp, Adam, BFGS", "20%, 70%, 10%", "20%, 40%, 40%"),
    "stepped": ("learning rate", "falls geometrically", "drops after RMSProp"),
}
"""A reading is the set of questions that get their second answer."""

Reading = tuple[str, ...]


def read(tables: Settings, reading: Reading) -> Settings:
    """The settings of Tables 2 and 3, completed by a reading. The grid is the simulator's."""
    return replace(
        tables,
        weights="pytorch" if "weights" in reading else "normal",
        prior_width=0.1 if "prior" in reading else 1,
        beta=tables.beta / (tables.batch_size if "sum" in reading else 1),
        standardise="raw" not in reading,
        time_step=0.02 if "span" in reading else 0.1,
        stages=staged(tables.epochs, 0.4 if "bfgs" in reading else 0.1),
        schedule="stepped" if "stepped" in reading else "geometric",
    )
