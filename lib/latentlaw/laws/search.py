"""Try the forms, fewest variables first, until one leaves nothing to explain."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from latentlaw.laws import (
    angles,
    calibration,
    hidden,
    linear_search,
    observable,
    placement,
    surplus,
    tuning,
)
from latentlaw.laws.fitting import Fitted, quietly
from latentlaw.laws.problem import Problem
from latentlaw.laws.record import Record
from latentlaw.laws.verdict import Candidate, Judgement, judge, standard_errors, varied
from latentlaw.support import workers

FINALISTS = 6
"""Forms that are fitted again to the larger record."""

NOISIEST = 0.25
"""In more noise than this share of the spread, nothing unrecorded is proposed."""

CONTENDING = 15.0
"""A form that trails by more nats than this adds nothing to the posterior."""


def _best(pools: Sequence[list[Fitted]]) -> Fitted | None:
    def standing(fitted: Fitted) -> tuple[bool, bool]:
        return not fitted.firm, not fitted.complete

    best = None
    for first, *_ in pools:
        if best is None or (standing(first), tuning.behind(first, best)) < (standing(best), 0):
            best = first
    return best


def _enough(fitted: Fitted) -> bool:
    """Whether more variables could add nothing, or only mend a small misfit of another kind."""
    short = len(fitted.form.free) <= 2 * fitted.form.dimension + 1 and varied(fitted)
    limit = 0.1 if fitted.kind == "circle" else 0.015 if short else 3e-4
    close = fitted.firm and fitted.error < limit
    return close or fitted.complete or fitted.noise.attainable


def _contrived(fitted: Fitted) -> bool:
    """Whether a law is so long or odd that it may be a simpler one, in disguise on this path."""
    terms = [term for _, term in fitted.form.free]
    moving = [i + 1 for i in fitted.form.positions] or range(fitted.form.latents)
    odd = sum(
        bool(t.shape) or (min(t.powers) < 0 and any(t.powers[i] for i in moving)) for t in terms
    )
    long = len(terms) > 3 * fitted.form.observed or odd > len(fitted.form.positions)
    return fitted.kind == "observable" and long


def _searches(problem: Problem) -> Iterator[tuple[int, Callable[[], Iterable[list[Fitted]]]]]:
    """Each search with its number of variables, in the order in which they are worth trying."""
    observed, rows = problem.record.x.shape[1], len(problem.record.samples)
    sizes = [problem.dimension] if problem.dimension else range(1, max(observed, rows // 6) + 1)
    linear = [n for n in sizes if 1 < n <= linear_search.LARGEST]
    shared = linear * linear_search.one_start(problem)

    def alone(search: Callable[[Problem, int], list[Fitted]], n: int) -> list[list[Fitted]]:
        return [search(problem, n)]

    if observed in sizes:
        yield observed, lambda: chain(angles.candidates(problem), observable.candidates(problem, 1))
    yield from ((n, partial(alone, linear_search.from_one_start, n)) for n in shared[:1])
    if observed == 2 and 2 in sizes:
        yield 2, partial(surplus.on_circle, problem)
    if 2 * observed in sizes and observed <= 6:
        yield 2 * observed, partial(observable.candidates, problem, 2)
    yield from ((n, partial(alone, linear_search.from_one_start, n)) for n in shared[1:])
    orders = (1, 2) if problem.scatter < NOISIEST else ()
    for n in (n for n in sizes if n <= linear_search.LARGEST):
        yield from (
            (n, partial(hidden.driven, problem, k)) for k in orders if n == k * observed <= 3
        )
        if n in linear and n not in (observed, 2 * observed):
            yield n, partial(alone, linear_search.modes, n)
        yield from (
            (n, partial(hidden.candidates, problem, k))
            for k in orders
            if n == k * observed + 1 <= 4
        )


def _pools(problem: Problem) -> list[list[Fitted]]:
    """Each search's forms, best first. More variables are tried only while fewer fall short."""
    pools: list[list[Fitted]] = []
    for size, search in _searches(problem):
        best = _best(pools)
        if (
            best
            and _enough(best)
            and not (size == best.form.dimension and best.form.positions and _contrived(best))
        ):
            continue
        for pool in filter(None, search()):
            if pool[0].kind == "observable" or not (pool[0].lost or placement.strays(pool[0])):
                pools.append(pool)
    best, observed = _best(pools), problem.record.x.shape[1]
    if (
        best
        and best.complete
        and best.form.latents == observed <= 2
        and _contrived(best)
        and not problem.dimension
    ):
        pools += filter(None, [observable.of_forces(problem, best)])
    return pools


def _rescored(pool: list[Fitted], record: Record) -> tuple[list[Fitted], list[float]]:
    """The finalists fitted to a larger record. The others keep their distance from the first."""
    reference = tuning.firm(tuning.tuned(placement.extended(pool[0], record)))
    if reference.score == np.inf:
        return pool, [fitted.score for fitted in pool]
    finalists = [reference]
    for fitted in pool[1:FINALISTS]:
        if fitted.score < pool[0].score + 5:
            finalists.append(tuning.under(placement.extended(fitted, record), reference))
    rest, shift = pool[len(finalists) :], reference.score - pool[0].score
    finalists = [fitted for fitted in finalists if fitted.score < np.inf]
    return finalists + rest, [f.score for f in finalists] + [f.score + shift for f in rest]


def conclude(problem: Problem, pools: Sequence[list[Fitted]]) -> Judgement | None:
    """One posterior over every search's forms, under the best one's noise."""
    if (best := _best(pools)) is None:
        return None
    forms, far = dict[object, Fitted](), []
    for pool in sorted(pools, key=lambda pool: pool[0] is not best):
        gap = tuning.behind(pool[0], best)
        if pool[0] is not best and (gap > CONTENDING or not pool[0].firm):
            far.append((pool[0], max(gap, CONTENDING)))
            continue
        for fitted in pool:
            near = fitted is pool[0] or gap + fitted.score - pool[0].score < CONTENDING / 2
            if fitted.form.family not in forms and (near or pool[0] is best):
                forms[fitted.form.family] = (
                    fitted if pool[0] is best else tuning.under(fitted, best)
                )
    pool = sorted((f for f in forms.values() if f.score < np.inf), key=lambda f: f.score)
    scores = [fitted.score for fitted in pool]
    if problem.whole is not problem.record and best.firm:
        pool, scores = _rescored(pool, problem.whole)
    far = [(f, gap) for f, gap in far if f.form.family not in forms and f.firm]
    scores += [min(scores) + gap for _, gap in far]
    return judge(pool + [f for f, _ in far], scores, problem.scatter)


def _as_given(problem: Problem) -> Judgement | None:
    if problem.dimension == problem.runs[0].x.shape[1] or not (
        mixture := surplus.Mixture.of(problem)
    ):
        return conclude(problem, _pools(problem))
    signals = Problem(mixture.signals, problem.hold, problem.seed, problem.dimension)
    count = len(mixture.loadings)
    pools = [surplus.unmixed(signals)] if count > 1 and problem.dimension in (None, count) else []
    if not (any(pools) and _enough(pools[0][0])):
        pools += _pools(signals)
    judgement = conclude(signals, [*filter(None, pools)])
    return judgement and mixture.lifted(judgement, problem)


@workers.one_thread()
@quietly
def search(problem: Problem) -> Judgement | None:
    """The verdict on a problem, or None if no form could be fitted at all.

    Where the rows as given fail, two faults of measurement get a hearing.
    """
    first = _as_given(problem)
    if first and (fix := calibration.calibrated(problem, first.leader)):
        corrected, pool, errors = fix
        if second := conclude(corrected, [pool]):
            return errors.qualified(second)
    if (first and (first.verdict == "law" or first.leader.complete)) or not (
        sparser := problem.sparser()
    ):
        return first
    bar = first.leader.error / 2 if first and first.verdict != "none" else np.inf
    second = _as_given(sparser)
    if (
        second
        and second.verdict != "none"
        and (second.leader.complete or second.leader.error < bar)
    ):
        return second._replace(remarks=("The noise is smooth, so the fit skips rows.",))
    return first


@quietly
def contest(problem: Problem, own: Fitted) -> Judgement | None:
    """The verdict on the user's `own` form, which must fit as well as what the search finds."""
    rival = _best(_pools(problem))
    if own.score == np.inf or not (judgement := conclude(problem, [[own]])):
        return None
    if rival is None or rival.lost or judgement.verdict == "none":
        return judgement
    gain = (own.unlikelihood - rival.unlikelihood) / rival.noise.inflation
    if gain < CONTENDING / 2 + max(0, rival.complexity - own.complexity):
        return judgement
    reason, errors = "another equation fits better", standard_errors(rival)
    candidates = [
        replace(judgement.candidates[0], probability=None, reason=reason),
        Candidate(rival.kind, rival.form, errors, rival.error, None, "found by the search"),
    ]
    return judgement._replace(verdict="approximation", reason=reason, candidates=candidates)
