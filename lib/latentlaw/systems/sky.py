"""Where the Sun and Mars really stood, from ERFA's planetary theory `plan94`.

These are computed positions, not observations: the series of Simon et al. (1994), which is good
to well under a degree in these centuries.
"""

import erfa
import numpy as np

from latentlaw.data.recording import Recording
from latentlaw.systems.copernicus import WEEKS

BIRTH = 2259120.5
"""The Julian date of Copernicus's birth, 19 February 1473 in the Julian calendar."""

J2000 = 2451545.0


def heliocentric(days: np.ndarray, planet: int) -> np.ndarray:
    """Positions in the ecliptic of J2000, as complex numbers in au. Earth is 3, and Mars 4."""
    position = erfa.plan94(BIRTH, days, planet)["p"] @ erfa.ecm06(J2000, 0).T
    return position[:, 0] + 1j * position[:, 1]


def real_sky() -> Recording:
    """Geocentric longitudes in radians, wrapped, once a week for Copernicus's lifetime."""
    days = 7.0 * np.arange(WEEKS)
    earth, mars = heliocentric(days, 3), heliocentric(days, 4)
    return Recording(days, np.angle([-earth, mars - earth]).T, names=("theta_s", "theta_m"))
