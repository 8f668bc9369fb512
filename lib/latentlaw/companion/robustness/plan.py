"""Which trials the sweeps hold."""

from typing import Any

SYSTEMS = ("copernicus", "newton", "schrodinger", "pauli", "dirac")
NOISES = (0.01, 0.05, 0.2, 0.5)
COUNTS = (10, 100, 1000)

SEEDS = (31, 32, 33)
TEN_SEEDS, TARGET_NOISE = tuple(range(31, 41)), 0.05
"""Three seeds a point, and ten at the noise where all must be right."""

COMPARED = {
    (0.0, 1000): "1,000 trajectories, no noise",
    (0.0, 10): "10 trajectories, no noise",
    (0.05, None): "the paper's number, 5% noise",
}
"""The noise and the training trajectories at which the baselines are fitted too."""

TESTED = 48
"""About this many test trajectories are forecast."""

OUTSIDE: dict[str, dict[str, Any]] = {
    "newton": {"launches": (3, 4)},
    "schrodinger": {"offset": -4, "bounds": (-6, -3)},
    "pauli": {"offset": -2.25, "bounds": (-2.5, -2)},
    "dirac": {"offset": -2, "bounds": (-3, -1)},
}
"""Controls in a band next to the training range. Copernicus has no control."""


def points() -> list[tuple[float, int | None, tuple[int, ...]]]:
    """Each point's noise, training trajectories and seeds."""
    noisy = [(noise, None, TEN_SEEDS if noise == TARGET_NOISE else SEEDS) for noise in NOISES]
    return [*noisy, *((0.0, count, SEEDS) for count in COUNTS)]
