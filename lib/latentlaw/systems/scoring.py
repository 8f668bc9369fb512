"""How close learned concepts are to the true variables. Nothing here feeds back into training."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.spatial.distance import cdist

from latentlaw.data.trajectories import Trajectories
from latentlaw.support.workers import one_thread
from latentlaw.systems.experiment import Experiment

NEGLIGIBLE = 1e-6
"""A denominator below this share of its largest value along the trajectory is dropped."""

CENTRES, POINTS = 200, 8000
"""The smooth map's radial basis functions, and the most states that it is fitted on."""

RIDGE = 1e-9
"""On their weights, for each state: just enough to keep the map tame between the states."""


class Theory(Protocol):
    def motion(self, data: Trajectories) -> tuple[np.ndarray, np.ndarray]:
        """The concepts h and their derivatives f, each (K, I, n), in the data's time unit."""


@dataclass(frozen=True)
class Scores:
    r_h: float  # Eq. 33
    r_f: float  # Eq. 34
    concept: float  # the strict errors
    equation: float
    mixing: float  # the worst latent's distance from being one true variable, rescaled
    dropped: int  # terms of Eqs. 33-34 with a negligible denominator
    smooth: float  # as `concept`, but after a smooth map in place of an affine one


def design(variables: np.ndarray, intercept: bool = True) -> np.ndarray:
    """The regressors of a linear fit, with a last column of ones for an affine one."""
    ones = np.ones((*variables.shape[:-1], int(intercept)))
    return np.concatenate([variables, ones], axis=-1)


def relative_errors(learned: np.ndarray, true: np.ndarray, intercept: bool) -> np.ndarray:
    """The terms (I, n) of Eq. 33 or 34: one least-squares fit over K at each position.

    A term is NaN where its denominator is negligible, or where every regressor is zero.
    """
    y, x = learned.swapaxes(0, 1), design(true, intercept).swapaxes(0, 1)
    residual = y - x @ (np.linalg.pinv(x, rcond=1e-10) @ y)
    norm = np.linalg.norm(y, axis=1)
    usable = (norm > NEGLIGIBLE * norm.max(axis=0)) & np.any(x[..., None], axis=(1, 2))
    return np.linalg.norm(residual, axis=1) / np.where(usable, norm, np.nan)


def running_mean(terms: np.ndarray) -> np.ndarray:
    """R(m, n) for m = 1 ... I, from `relative_errors`."""
    counted = np.cumsum(np.isfinite(terms).sum(axis=1))
    return np.cumsum(np.nansum(terms, axis=1)) / np.maximum(counted, 1)


def affine_map(h: np.ndarray, true: np.ndarray) -> np.ndarray:
    """The one (n + 1, true n) matrix that best sends [h, 1] to the true variables."""
    return np.linalg.lstsq(np.concatenate(design(h)), np.concatenate(true))[0]


def smoothly_mapped(known: np.ndarray, true: np.ndarray, h: np.ndarray) -> np.ndarray:
    """The image of `h` under the smooth map that best sends `known` (K, I, n) to `true`.

    The map is an affine one plus multiquadrics (Hardy, 1971) of the whitened latents.
    """
    known, true = np.concatenate(known), np.concatenate(true)
    chosen = np.random.default_rng(0).permutation(len(known))[:POINTS]
    known, true, mean = known[chosen], true[chosen], known.mean(axis=0)
    _, spreads, axes = np.linalg.svd(known - mean, full_matrices=False)
    varying = spreads > NEGLIGIBLE * spreads[0]
    whiten = axes[varying].T / spreads[varying] * np.sqrt(len(known))
    centres = (known[: min(CENTRES, len(known) // 8)] - mean) @ whiten

    def basis(states: np.ndarray) -> np.ndarray:
        z = (states - mean) @ whiten
        return np.hstack([np.sqrt(cdist(z, centres, "sqeuclidean") + 0.5), design(z)])

    features = basis(known)
    penalty = np.sqrt(RIDGE * len(known)) * np.eye(len(centres), features.shape[1])
    wanted = np.pad(true, [(0, len(centres)), (0, 0)])
    weights = np.linalg.lstsq(np.vstack([features, penalty]), wanted)[0]
    return np.stack([basis(states) @ weights for states in h])


def correlations(h: np.ndarray, true: np.ndarray) -> np.ndarray:
    """Of each latent (rows) with each true variable (columns), over all positions."""
    return np.corrcoef(np.concatenate(h).T, np.concatenate(true).T)[: h.shape[2], h.shape[2] :]


@one_thread()
def score(theory: Theory, experiment: Experiment) -> Scores:
    """Three measures on the test trajectories.

    The strict measure fits its map on the validation trajectories and reports the worst true
    variable, so it cannot be passed by curved coordinates or by too few of them. The smooth one
    allows curved coordinates, and so tells those two failures apart. Where trajectories are
    alike, a mere clock or an untrained network does well on it: compare with those.
    """
    held_out = experiment.data.part("validation", "test")  # one solve is quicker than two
    (states, rates), tested = theory.motion(held_out), held_out.split == "test"
    h, f, truth = states[tested], rates[tested], experiment.part("test").truth
    terms = relative_errors(h, truth.h, True), relative_errors(f, truth.f, False)
    examples = states[~tested], experiment.part("validation").truth.h
    matrix, spread = affine_map(*examples), truth.h - truth.h.mean(axis=(0, 1))

    def worst(residual: np.ndarray, scale: np.ndarray) -> float:
        return float(np.sqrt((residual**2).sum(axis=(0, 1)) / (scale**2).sum(axis=(0, 1))).max())

    return Scores(
        r_h=float(running_mean(terms[0])[-1]),
        r_f=float(running_mean(terms[1])[-1]),
        concept=worst(design(h) @ matrix - truth.h, spread),
        equation=worst(f @ matrix[:-1] - truth.f, truth.f),
        mixing=float(np.sqrt(1 - np.max(correlations(h, truth.h) ** 2, axis=1)).max()),
        dropped=int(sum(np.isnan(term).sum() for term in terms)),
        smooth=worst(smoothly_mapped(*examples, h) - truth.h, spread),
    )
