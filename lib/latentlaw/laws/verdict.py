"""From a posterior over forms to what may be said: law, ambiguous, approximation or none."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from latentlaw.laws import linear_search, placement, tuning
from latentlaw.laws.fitting import EXACT, Fitted, quietly
from latentlaw.laws.noise import RESOLUTION
from latentlaw.laws.terms import Form

CERTAIN, SHAPED = 0.95, 0.995
"""The share of the posterior that a law must hold; and one with a constant inside a term, which is
flexible enough to stand for a term that the library lacks."""

AGREEMENT = 0.05
"""Forms are one law if their rates agree to this share, over three times the measured range."""

PRECISION = 0.15
"""The largest error, as a share, that a law's constants may leave in its rates over that range."""

CLOSE, REPEATS = 0.2, 12
"""Where residuals are not white, a law must follow the data to this share of their spread, and a
run must swing this many times, or last this many times as long as its misfit stays correlated; and
up to five times that for the largest misfit."""

FAR_CLEANER = 100.0
"""Nor may its misfit exceed the white noise by more than this factor."""

SIGNIFICANT, DENSE = 2.5, 10.0
"""The standard errors by which each constant of a law in hidden variables must differ from zero;
and the same where heavy noise, or over three terms for each, may hide a shorter law in others."""

SKILL = 0.5
"""A form that is not complete must have this share of the error of a forecast with no dynamics."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """A form that was tried. `error` is its RMS misfit, as a share of the data's spread."""

    kind: str
    form: Form = field(repr=False)
    standard_errors: np.ndarray = field(repr=False)  # of `form.vector`
    error: float
    probability: float | None  # with that of the forms that are the same law
    reason: str = ""  # why it is not the law

    @property
    def size(self) -> int:
        return self.form.size

    @property
    def dimension(self) -> int:
        return self.form.dimension


class Judgement(NamedTuple):
    verdict: str
    reason: str  # why there is no law
    leader: Fitted
    candidates: list[Candidate]
    telling: np.ndarray | None  # a state and control at which the first two differ most
    remarks: tuple[str, ...] = ()  # on how the data were treated


def standard_errors(fitted: Fitted) -> np.ndarray:
    assert fitted.covariance is not None
    return np.sqrt(np.diag(fitted.covariance))


def trivial_error(fitted: Fitted) -> float:
    """The misfit of each run's own mean."""
    record = fitted.record
    sums = np.add.reduceat(np.nan_to_num(record.x), record.firsts)
    means = sums / np.add.reduceat(record.known, record.firsts).clip(1)
    misses = record.x - means[np.cumsum(np.r_[0, ~record.linked])]
    return float(np.sqrt(np.nanmean((misses / record.spread) ** 2)))


def surroundings(fitted: Fitted) -> np.ndarray:
    """Points (h + origin, u) that fill three times the range visited, without a change of sign."""
    z = np.c_[fitted.h + fitted.form.origin, fitted.record.u]
    low, high = z.min(axis=0), z.max(axis=0)
    lower = np.where(
        low > -0.02 * (high - low), np.maximum(2 * low - high, low / 3), 2 * low - high
    )
    upper = np.where(
        high < 0.02 * (high - low), np.minimum(2 * high - low, high / 3), 2 * high - low
    )
    return np.random.default_rng(0).uniform(lower, upper, (256, len(low)))


def _rates(form: Form, points: np.ndarray) -> np.ndarray:
    h, u = np.hsplit(points, [form.latents])
    return form.rates(h - form.origin, u)


def _size(values: np.ndarray) -> np.ndarray:
    """A typical magnitude for each column, which a pole or a far corner does not set."""
    return np.quantile(np.abs(np.nan_to_num(values, nan=np.inf)), 0.8, axis=0, method="lower")


def _same(a: Fitted, b: Fitted, points: np.ndarray, finely: bool) -> bool:
    """Whether `b` is the law `a` in other words. `finely`, even its smallest terms must agree."""
    form = a.form
    if (form.latents, a.kind) != (b.form.latents, b.kind) or form.drives != b.form.drives:
        return False
    if a.kind != "observable":  # hidden variables have no common scale: compare the fits
        nested = form.family <= b.form.family or form.family >= b.form.family
        if a.record.runs is not b.record.runs:
            return False
        gap = _size(a.predicted[a.record.samples] - b.predicted[b.record.samples]) / np.sqrt(
            np.mean(a.noise.sigma**2, axis=0)
        )
        return bool(
            gap.max() < (0.2 if nested and form.size < b.form.size else 0.02)
            or not finely
            and gap.max() < 0.5
        )
    rates = _rates(form, points)
    limits = AGREEMENT * _size(rates)
    for (row, term), c in form.coefficients.items() if finely else ():
        if row < form.latents:
            own = c * term(points - np.r_[form.origin, np.zeros(a.record.u.shape[1])])
            limits[row] = min(limits[row], 0.3 * _size(own))
    return bool(np.all(_size(_rates(b.form, points) - rates) <= limits))


def _uncertainty(fitted: Fitted, points: np.ndarray) -> float:
    """The share by which the errors of the constants could change the rates."""
    form, rates = fitted.form, _rates(fitted.form, points)
    assert fitted.covariance is not None
    variances, axes = np.linalg.eigh(fitted.covariance / np.outer(e := standard_errors(fitted), e))
    moves = (axes * np.sqrt(variances.clip(0))).T * e
    squares = sum((_rates(form.at(form.vector + 0.01 * m), points) - rates) ** 2 for m in moves)
    return float(np.max(100 * _size(np.sqrt(squares + 0 * rates)) / (_size(rates) + 1e-300)))


def _swings(fitted: Fitted) -> float:
    """How often a typical run crosses its mean, in the column that does so most."""
    runs = np.split(fitted.predicted, fitted.record.firsts[1:])
    return float(np.median([np.diff(x > x.mean(axis=0), axis=0).sum(axis=0).max() for x in runs]))


def varied(fitted: Fitted) -> bool:
    """Whether the motion swings, and not always alike: one closed curve tests little."""
    x = fitted.predicted[:, 0] - fitted.predicted[:, 0].mean()
    swings = np.maximum.reduceat(np.abs(x), np.flatnonzero(np.diff(x > 0, prepend=x[0] <= 0)))
    if len(swings) < REPEATS:
        return False
    low, high = np.quantile(swings[2:-1] + swings[1:-2], [0.15, 0.85])
    return bool(low < 0.9 * high)


def _repeats(fitted: Fitted) -> float:
    """A typical run's swings; or its length over the time for which one solution's misfit lasts."""
    if (swings := _swings(fitted) * varied(fitted)) >= REPEATS:
        return swings
    exact = tuning.remembering(fitted, EXACT)
    rows = np.median([len(run.t) for run in fitted.record.runs])
    return float(rows / exact.residuals.duration) if exact.error < 2 * fitted.error else swings


def _forceless(form: Form) -> bool:
    """Whether the equations are of second order, and every term holds a velocity."""
    moving = [i + 1 for i in form.positions]
    terms = (term for row, term in form.free if row in moving)
    return bool(moving) and all(any(term.powers[i] for i in moving) for term in terms)


def _fails(leader: Fitted) -> str:
    """Why the leader is not even an approximation, if it is not."""
    form, error, record = leader.form, leader.error, leader.record
    if not any(row < form.latents and row not in form.positions for row, _ in form.coefficients):
        return "no equation does better than a constant"
    if not leader.firm:
        return "no equation follows the motion"
    if leader.kind == "hidden" and placement.strays(leader):
        return "the solutions of the best equation soon leave the data"
    steps = np.abs(np.diff(leader.predicted[record.samples], axis=0))
    steps = steps[record.linked[record.samples[:-1]]]
    leaps = steps * (steps > np.ptp(leader.predicted, axis=0) / 3)
    if np.any(leaps.sum(axis=0) > 0.6 * steps.sum(axis=0)) and np.mean(leaps > 0) < 0.1:
        return "the signal changes in leaps that the samples do not resolve"
    if not leader.complete and (
        error > SKILL * trivial_error(leader) or (error > CLOSE and _repeats(leader) < REPEATS)
    ):
        return f"the best equation misses the data by {error:.0%} of their spread"
    return ""


def _systematic(leader: Fitted, noise: float) -> str:
    """Why a misfit that is not white cannot pass for an instrument's, if it cannot."""
    form, error = leader.form, leader.error
    if error > CLOSE:
        return f"it misses the data by {error:.0%} of their spread, and not by noise alone"
    if leader.noise.attainable:
        return "a longer equation leaves only noise, and this one does not"
    if error > FAR_CLEANER * max(noise, RESOLUTION):
        return "the data are far more precise than it is"
    if _repeats(leader) < REPEATS * max(1, 5 * error / CLOSE):
        return "its misfit is systematic, and the motion repeats too seldom to tell it from noise"
    if _swings(leader) >= REPEATS and not varied(leader):
        return "its misfit is systematic, and the motion keeps to one cycle"
    if sum(len(form.row(row)) for row in {row for row, _ in form.free}) > 2 * form.latents + 2:
        return "its misfit is systematic, and each further term only lessens it"
    return ""


def _stands_in(leader: Fitted) -> str:
    """Why a form that fits may yet stand for a law of fewer variables, if it may."""
    form, runs = leader.form, len(leader.record.runs)
    if leader.kind == "observable" and runs == 1 and _forceless(form):
        return "it holds no force, so it may be the derivative of a simpler law"
    bent = any(t.shape or (t.powers[0] not in (0, 1)) for _, t in form.free)
    if form.positions == [0] and form.latents == 2 and runs == 1 and bent and _swings(leader) < 2:
        slopes = leader.h[:, 1] / np.abs(leader.h[:, 1]).max()
        if min(-slopes.min(), slopes.max()) < 0.02:
            return "the motion never turns back, so a law of first order could do"
    if leader.kind == "linear" and linear_search.resonant(leader):
        return "its modes are harmonics, so fewer variables with a nonlinear law could do"
    few = _swings(leader) * runs < 3 * form.latents
    if leader.kind == "linear" and form.latents > 2 and few and leader.error > 50 * RESOLUTION:
        return "so many modes could fit any curve of so few swings"
    return ""


def _unsettled(leader: Fitted, share: float, points: np.ndarray) -> str:
    """Why the data leave the law open, if they do."""
    form, loose = leader.form, "the data fix its constants too loosely"
    shaped = [row for row, term in form.free if term.inner]
    if len(shaped) > len(set(shaped)):
        return "two terms with constants inside could stand for one that the library lacks"
    errors, places = standard_errors(leader), [form.places[e].start for e in form.free]
    dense = (
        sum(row < form.latents for row, _ in form.free) > 3 * form.latents
        or leader.error > CLOSE / 2
    )
    least = (DENSE if dense else SIGNIFICANT) * errors[places]
    if leader.kind != "observable" and np.any(np.abs(form.vector[places]) < least):
        return loose
    if share < CERTAIN:
        return "other equations fit as well"
    if shaped and leader.kind == "observable" and share < SHAPED:
        return "a term with a constant inside could stand for one that the library lacks"
    direct = leader.kind in ("observable", "given") and len(form.vector)
    return loose if direct and _uncertainty(leader, points) > PRECISION else ""


def _doubt(leader: Fitted, share: float, points: np.ndarray, noise: float) -> tuple[str, str]:
    """The verdict, and why it is not "law"."""
    if reason := _fails(leader):
        return "none", reason
    if reason := ("" if leader.complete else _systematic(leader, noise)) or _stands_in(leader):
        return "approximation", reason
    return ("ambiguous", reason) if (reason := _unsettled(leader, share, points)) else ("law", "")


@quietly
def judge(pool: Sequence[Fitted], scores: Sequence[float], noise: float) -> Judgement:
    """Pool the forms that are one law, and weigh the leader against the rest.

    `noise` is the white noise that the data show without any law, as a share of their spread.
    """
    order = np.argsort(scores, kind="stable")
    weights = np.exp(min(scores) - np.array(scores))
    groups: list[list[int]] = []
    boxes: dict[int, np.ndarray] = {}
    finely = pool[order[0]].complete
    for i in order.tolist():
        heads = (g for g in groups[:6] if weights[i] > 1e-6)
        if group := next(
            (g for g in heads if _same(pool[g[0]], pool[i], boxes[g[0]], finely)), None
        ):
            group.append(i)
        else:
            groups.append([i])
            boxes[i] = surroundings(pool[i]) if len(groups) <= 6 else boxes[groups[0][0]]
    for group in groups[:6]:  # a solver's error favours needless shapes: state the plainest form
        exact = [
            i for i in group if pool[i].error < 10 * RESOLUTION and pool[i].kind == "observable"
        ]
        if group[0] in exact:
            plainest = min(exact, key=lambda i: pool[i].complexity - pool[i].occam)
            boxes[plainest] = surroundings(pool[plainest])
            group.sort(key=lambda i: i != plainest)
    shares = {g[0]: float(weights[g].sum() / weights.sum()) for g in groups}
    first, *others = sorted(shares, key=lambda i: (-shares[i], scores[i]))
    leader, points = pool[first], boxes[first]
    verdict, reason = _doubt(leader, shares[first], points, noise)
    for i in others if verdict in ("law", "ambiguous") and leader.kind == "observable" else ():
        rival = pool[i]
        if (
            rival.form.latents > leader.form.latents
            and rival.complexity < leader.complexity - 3
            and rival.complete
        ):
            verdict, reason = "ambiguous", "a simpler law of higher order fits as well"
            others = [i, *(other for other in others if other != i)]
            break

    def candidate(i: int) -> Candidate:
        fitted, why = pool[i], reason
        if i != first:
            extra = fitted.complexity - leader.complexity
            why = "more complex" if extra > scores[i] - scores[first] - extra else "fits worse"
        return Candidate(
            fitted.kind, fitted.form, standard_errors(fitted), fitted.error, shares[i], why
        )

    telling, rivals = None, [pool[i] for i in others[:1]]
    if (
        verdict == "ambiguous"
        and {(f.kind, f.form.latents) for f in (leader, *rivals)}
        == {("observable", leader.form.latents)}
        and rivals
    ):
        rates = _rates(leader.form, points)
        gaps = np.nan_to_num(np.abs(_rates(rivals[0].form, points) - rates) / _size(rates)).max(
            axis=1
        )
        telling = points[np.argsort(gaps)[int(0.95 * len(gaps))]]
    return Judgement(
        verdict, reason, leader, [candidate(i) for i in (first, *others[:23])], telling
    )
