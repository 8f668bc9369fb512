"""The 5(4) Runge-Kutta pair of Tsitouras, Comput. Math. Appl. 62, 770 (2011)."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Tableau:
    """An explicit pair whose last stage is the next step's first.

    Row s of `a` builds stage s from the earlier ones, so its last row holds the weights.
    `error` is those weights minus the embedded, lower-order ones.
    """

    a: np.ndarray
    c: np.ndarray
    error: np.ndarray

    def __post_init__(self) -> None:
        if not np.allclose(self.a.sum(axis=1), self.c, rtol=0, atol=1e-14):
            raise ValueError("each row of a must sum to its node c")
        if abs(self.error.sum()) > 1e-14:
            raise ValueError("the error weights must sum to zero")

    @property
    def b(self) -> np.ndarray:
        return self.a[-1]

    @property
    def dense(self) -> np.ndarray:
        """Weights (stages, 5) of s, s^2, ... s^5 that give the state at a share s of a step.

        They meet the order conditions up to four, and those of order five as nearly as they can.
        """
        a, c = self.a, self.c
        ac = a @ c
        trees = [c**0, c, c**2, ac, c**3, c * ac, a @ c**2, a @ ac]
        fifth = [c**4, c**2 * ac, c * (a @ c**2), c * (a @ ac), ac**2]
        fifth += [a @ c**3, a @ (c * ac), a @ a @ c**2, a @ a @ ac]
        orders = np.array([1, 2, 3, 3, 4, 4, 4, 4] + [5] * 9)
        densities = np.array([1, 2, 3, 6, 4, 8, 12, 24, 5, 10, 15, 30, 20, 20, 40, 60, 120])
        weight = np.where(orders < 5, 1, 1e-5)[:, None]
        wanted = (orders[:, None] == np.arange(1, 6)) / densities[:, None]
        return np.linalg.lstsq(weight * np.array(trees + fifth), weight * wanted)[0]


_ROWS = [
    [],
    [0.161],
    [-0.008480655492356989, 0.335480655492357],
    [2.8971530571054935, -6.359448489975075, 4.3622954328695815],
    [5.325864828439257, -11.748883564062828, 7.4955393428898365, -0.09249506636175525],
    [5.86145544294642, -12.92096931784711, 8.159367898576159, -0.071584973281401,
     -0.028269050394068383],
    [0.09646076681806523, 0.01, 0.4798896504144996, 1.379008574103742, -3.290069515436081,
     2.324710524099774],
]  # fmt: skip

TSIT5 = Tableau(
    a=np.array([row + [0.0] * (7 - len(row)) for row in _ROWS]),
    c=np.array([0.0, 0.161, 0.327, 0.9, 0.9800255409045097, 1.0, 1.0]),
    error=np.array(
        [-0.00178001105222577714, -0.0008164344596567469, 0.007880878010261995,
         -0.1447110071732629, 0.5823571654525552, -0.45808210592918697, 1 / 66]
    ),
)  # fmt: skip

STAGES = 6
"""Field evaluations in a step: its seventh stage is the next step's first."""
