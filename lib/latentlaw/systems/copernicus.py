"""Earth and Mars on circles, seen from the Earth: Eqs. 13-17, with SciNet's constants."""

import numpy as np

from latentlaw.data.trajectories import PARTS, Trajectories
from latentlaw.systems.experiment import Experiment, Truth

WEEKS = 3665
PERIODS = (365.26, 686.97959)
MARS_RADIUS = 1.52366231
FIRST_LONGITUDES = (0.965, 5.938)


def observe(
    longitudes: np.ndarray,
    split: np.ndarray | None = None,
    length: int = 50,
    periods: tuple[float, float] = PERIODS,
    radius: float = MARS_RADIUS,
) -> Experiment:
    """Weekly sightings that start from heliocentric `longitudes` (K, 2) of Earth and Mars.

    The paper's phi_e runs against phi_m, so it is minus the Earth's longitude. Each observed
    angle starts in (-pi, pi] and is then continuous; its true angle stays on the same branch.
    """
    t = 7.0 * np.arange(length)
    rates = 2 * np.pi / np.array(periods) * [-1, 1]
    phi = (longitudes * [-1, 1])[:, None] + t[:, None] * rates
    parallax = np.angle(1 - np.exp(-1j * phi.sum(axis=-1)) / radius)
    theta = np.stack([np.pi - phi[..., 0], phi[..., 1] + parallax], axis=-1)
    turns = 2 * np.pi * np.round(theta[:, :1] / (2 * np.pi))
    data = Trajectories(t, theta - turns, names=("theta_s", "theta_m"), split=split)
    names = (r"\varphi_e", r"\varphi_m")
    return Experiment(data, Truth(phi - turns * [-1, 1], np.broadcast_to(rates, phi.shape), names))


def copernicus(
    rng: np.random.Generator,
    count: int | None = None,
    length: int = 50,
    periods: tuple[float, float] = PERIODS,
    radius: float = MARS_RADIUS,
) -> Experiment:
    """Every window inside the first 80%, the next 10% and the last 10% of Copernicus's weeks.

    With `count`, a random choice of that many training windows.
    """
    blocks = np.split(np.arange(WEEKS), [WEEKS * 8 // 10, WEEKS * 9 // 10])
    starts = [weeks[: 1 - length] for weeks in blocks]
    if count is not None:
        starts[0] = np.sort(rng.permutation(starts[0])[:count])
    days = 7.0 * np.concatenate(starts)[:, None]
    longitudes = FIRST_LONGITUDES + 2 * np.pi * days / np.array(periods)
    split = np.repeat(PARTS, [len(part) for part in starts])
    return observe(longitudes, split, length, periods, radius)
