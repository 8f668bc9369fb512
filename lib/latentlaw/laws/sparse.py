"""Search a library for the terms of some equations.

With the states eliminated, chi-square is a quadratic in the constants of the whole library, so a
beam search can score thousands of equations. The best are fitted in full, and the search is
repeated about the winner.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from latentlaw.laws import tuning
from latentlaw.laws.fitting import FACTOR, FIRM, WIDTH, Fitted, Linearised, Prior, Weights, quietly
from latentlaw.laws.kernels import subsets
from latentlaw.laws.kernels.collocation import Columns
from latentlaw.laws.kernels.expressions import evaluate
from latentlaw.laws.kernels.subsets import Subset
from latentlaw.laws.library import Offer
from latentlaw.laws.terms import Entry, Form, Term, tape_of
from latentlaw.laws.tuning import behind, under

BEAM, TURNS, FIRST = 8, 10, 7
"""An equation starts with up to FIRST terms, and may gain two at each turn."""

SURE, NEAR, MOST = 6, 7.0, 24
"""Of each block's proposals, the first SURE are fitted, and up to MOST within NEAR nats."""

FAR_BETTER = 3.0
"""A short form cannot stand for a long one whose misfit is smaller by this factor."""

BEHIND = 30.0
"""A search gives up once it trails another by this many nats."""

RANGE = 1e12
"""The largest chi-square that normal equations resolve; beyond, proposals assume more noise."""


class Proposer:
    """The offers' columns about one fit, for variables that are the fit's less `shift`."""

    def __init__(
        self, fitted: Fitted, offers: Sequence[Offer], shift: np.ndarray, grows: bool
    ) -> None:
        self.grows = grows
        form, record = fitted.form, fitted.record
        self.fitted, self.at = fitted, Linearised(form, form.vector, fitted.h, record)
        self.weights, self.prior = Weights.of(form, fitted.h, record, fitted.noise), Prior(self.at)
        self.rates, costs = record.rates(fitted.h), {term.family: cost for term, cost in offers}
        refined = [(t, costs[t.family]) for _, t in form.free if t.inner and t.family in costs]
        offers = [*offers, *dict.fromkeys(refined)]
        tape, firsts = tape_of([term for term, _ in offers])
        points = np.concatenate(self.at.points) - np.r_[shift, np.zeros(record.u.shape[1])]
        values, _, slopes = evaluate(tape, points, 0, firsts[-1])
        counts, sizes = np.diff(firsts), np.sqrt(np.mean(values**2, axis=0))
        owners = np.repeat(np.arange(len(offers)), counts)
        self.steps = np.array(
            [w or FACTOR * c for t, _ in offers for w, c in zip(t.widths, t.inner, strict=True)]
        )
        unit = values / sizes
        slopes *= self.steps / sizes[owners]
        self.leaks = np.mean(slopes * unit[:, owners], axis=0)
        slopes -= self.leaks * unit[:, owners]
        order = np.argsort(np.r_[np.arange(len(offers)), owners], kind="stable")
        self.columns = np.nan_to_num(np.hstack([unit, slopes / 3])[:, order], posinf=0, neginf=0)
        self.offers, self.sizes, self.firsts, self.counts = offers, sizes, firsts, counts + 1
        labels = {family: i for i, family in enumerate(costs)}
        self.families = np.array([labels[term.family] for term, _ in offers])

    def _regression(self, rows: Sequence[int]) -> subsets.Regression:
        form, fitted, count = self.fitted.form, self.fitted, self.columns.shape[1] * len(rows)
        owners = np.repeat(rows, self.columns.shape[1])
        values = np.tile(self.columns, len(rows))
        reduced = self.at.reduce(self.weights, Columns(values, owners, np.arange(count)))
        design, own = np.hsplit(reduced.columns, [count])
        replaced = [form.places[entry] for entry in form.free if entry[0] in rows]
        linear = [place.start for place in replaced]
        kept = sorted(set(range(len(form.vector))).difference(*replaced))
        y = own[:, linear] @ form.vector[linear] - reduced.residuals
        variance = (np.sum(reduced.residuals**2) + self.weights.floor) / len(y)
        scale = np.sqrt(variance * fitted.noise.inflation + y @ y / RANGE)
        both = np.c_[design * (2 * WIDTH * self.rates[owners]), y] / scale
        others = own @ self.prior.basis[:, kept] / scale
        basis = np.linalg.qr(np.vstack([others, np.eye(len(kept))]))[0]
        absorbed = basis[: len(y)].T @ both
        both = np.vstack([both, np.zeros((len(kept), count + 1))]) - basis @ absorbed
        normal = both.T @ both
        return subsets.Regression(
            normal[:-1, :-1] + np.diag(1 + np.diag(normal)[:-1] / (3 * RANGE)),
            normal[-1, :-1].copy(),
            np.cumsum([0, *np.tile(self.counts, len(rows))]),
            np.array(
                [cost + 1e9 * ((row, t) in form.fixed) for row in rows for t, cost in self.offers]
            ),
        )

    def _entry(self, row: int, g: int, solution: np.ndarray) -> tuple[Entry, float]:
        """An offer with its constants, from the regression's coefficients."""
        term, inner = self.offers[g][0], slice(*self.firsts[g : g + 2])
        c = 2 * WIDTH * self.rates[row] * solution[0] / self.sizes[g]
        if term.inner and term.shape[0] == "log":  # linear in log k, so any step is exact
            share = 1 - self.leaks[inner][0] * solution[1] / solution[0] / 3
            move = np.clip(np.nan_to_num(solution[1] / solution[0] / 3 / share), -4, 4)
            term, c = (
                term._replace(inner=(float(term.inner[0] * np.exp(FACTOR * move)),)),
                c * share,
            )
        elif term.inner:
            move = np.clip(np.nan_to_num(solution[1:] / solution[0] / 3), -0.4, 0.4)
            moved = np.where(
                term.widths,
                term.inner + move * self.steps[inner],
                term.inner * np.exp(FACTOR * move),
            )
            term = term._replace(inner=tuple(moved.tolist()))
            c *= np.exp(-self.leaks[inner] @ move)
        return (row, term), float(c)

    def choices(self, rows: Sequence[int], share: float) -> list[dict[Entry, float]]:
        """Terms for a block of equations: the best, the best shorter, and the best plain ones.

        The quadratic is only as good as the fit that it rests on, so its first is not always best.
        """
        problem, total = self._regression(rows), len(self.offers)
        if not np.isfinite(problem.normal).all():
            return [{}]
        index = {term: g for g, (term, _) in enumerate(self.offers)}
        present = [(r, t) for r, t in self.fitted.form.free if r in rows and t in index]
        limit = max(FIRST * len(rows), (len(present) + 2) * self.grows)
        families = (self.families + total * np.arange(len(rows))[:, None]).ravel()
        degrees = np.tile([_degree(term) for term, _ in self.offers], len(rows))
        seeds, simple = [tuple(sorted(rows.index(r) * total + index[t] for r, t in present))], []
        for top in (2, 5):
            plain = np.flatnonzero(degrees <= top)
            plain = plain[np.argsort(problem.costs[plain], kind="stable")]
            starts = [s for k in range(1, 5) for s in combinations(range(min(5, len(plain))), k)]
            starts += [tuple(range(k)) for k in range(5, min(12, len(plain)), 2)]
            found = subsets.ranked(problem.among(plain), families[plain], starts, BEAM // 2, limit)
            found = [(score, tuple(sorted(plain[[*s]].tolist()))) for score, s in found]
            seeds += [tuple(sorted(plain[[*s]].tolist())) for s in starts] + _of_each_size(
                found, limit
            )
            simple += _of_each_size(found, 1)
        ranking = subsets.ranked(problem, families, seeds, BEAM, limit)
        near = [
            subset
            for i, (score, subset) in enumerate(ranking[: int(MOST * share)])
            if i < SURE * share or score > ranking[0][0] - NEAR
        ]
        return [
            dict(
                self._entry(rows[g // total], g % total, solution)
                for g, solution in zip(subset, problem.solution(subset), strict=True)
            )
            for subset in dict.fromkeys([*near, *simple, *_of_each_size(ranking, 2)])
        ]


def _degree(term: Term) -> float:
    return sum(term.powers) if term.shape is None and min(term.powers) >= 0 else np.inf


def _of_each_size(ranking: Sequence[tuple[float, Subset]], reach: int) -> list[Subset]:
    """The best subset of each size, from `reach` below that of the very best to one above it."""
    size, best = len(ranking[0][1]), {len(subset): subset for _, subset in ranking[::-1]}
    return [subset for k, subset in best.items() if size - reach <= k <= size + 1]


def swapped(form: Form, rows: Iterable[int], entries: Mapping[Entry, float]) -> Form:
    kept = form.without(entry for entry in form.free if entry[0] in rows)
    return replace(kept, coefficients={**kept.coefficients, **entries})


def shifted(form: Form, shift: np.ndarray) -> Form:
    """The same readout, for variables that are `shift` less. The equations are left as they are."""
    coefficients = dict(form.coefficients)
    constant = Term((0.0,) * len(next(iter(coefficients))[1].powers))
    for i, (j, offset) in form.seen.items():
        coefficients.pop((form.latents + j, constant), None)
        if offset + shift[i]:
            coefficients[form.latents + j, constant] = float(offset + shift[i])
    return replace(
        form, coefficients=coefficients, fixed=frozenset(e for e in form.fixed if e[1] != constant)
    )


Pool = dict[object, Fitted]


def _ranked(pool: Pool) -> list[Fitted]:
    return sorted((f for f in pool.values() if f.score < np.inf), key=lambda f: f.score)


def _turn(
    leader: Fitted,
    pool: Pool,
    blocks: Sequence[Sequence[int]],
    offers: Sequence[Offer],
    shift: np.ndarray,
) -> None:
    """Add to `pool` each block's proposals about `leader`, fitted with the best elsewhere."""
    fresh = not pool
    proposer = Proposer(leader, offers, shift, not fresh)
    choices = [proposer.choices(rows, 0.5 if fresh else 1.0) for rows in blocks]
    base, tried = (
        replace(leader, form=shifted(leader.form, shift), h=leader.h - shift) if fresh else leader,
        set(),
    )

    def attempt(start: Fitted, form: Form) -> None:
        known = pool.get(form.family)
        if form.family not in tried and (not known or any(t.inner for _, t in form.free)):
            tried.add(form.family)
            fitted = start.refit(
                form=form, bar=min((f.score for f in pool.values()), default=np.inf)
            )
            pool[form.family] = fitted if not known or fitted.score < known.score else known

    combined = base.form
    for rows, each in zip(blocks, choices, strict=True):
        combined = swapped(combined, rows, each[0])
    attempt(base, combined)
    for rows, each in zip(blocks, choices, strict=True):
        form = best[0].form if (best := _ranked(pool)) else combined
        for entries in each:
            attempt(base if not best or fresh else best[0], swapped(form, rows, entries))


@quietly
def explore(
    start: Fitted,
    blocks: Sequence[Sequence[int]],
    offers: Sequence[Offer],
    shift: np.ndarray | None = None,
    *,
    bar: Fitted | None = None,
) -> list[Fitted]:
    """The best forms whose equations in `blocks` are sums of `offers`, under one noise, best first.

    Each block is searched with the others' terms held. With a `shift`, the variables are those
    of `start` less that, and none of its terms are kept. The search gives up where it is lost, or
    its leader is far behind `bar`, or longer.
    """
    costs = dict(start.costs) | {term.family: cost for term, cost in offers}
    leader, least, long = replace(start, costs=costs), 0.0, None
    pool: Pool = {} if shift is not None else {leader.form.family: leader}
    for turn in range(TURNS):
        _turn(
            leader,
            pool,
            blocks,
            offers,
            np.zeros(start.form.latents) if turn or shift is None else shift,
        )
        if not (ranking := _ranked(pool)):
            break
        own = tuning.tuned(best := ranking[0], least)
        if (own.lost and (turn or own.unexplained > 0.7)) or (bar and _trails(own, bar)):
            return [own]
        still = best.form.family == leader.form.family or (turn and best.score > leader.score - 0.5)
        if own.noise.memory < FIRM and (still or turn == TURNS - 5):
            own, least = tuning.tuned(own, FIRM), FIRM
        stuck = (still and tuning.alike(own, best)) or turn >= TURNS - 3
        if (
            stuck
            and own.noise.memory >= FIRM
            and not (own.complete or own.noise.attainable or long)
        ):
            long, own = own, tuning.lenient(own)
        if not tuning.alike(own, best):
            pool = {f.form.family: under(f, own) for f in ranking[1:4]}
            pool[own.form.family] = best = own
        elif still:
            break
        leader = best
    ranking = _ranked(pool)
    return (
        [long] if long and not (ranking and ranking[0].error < FAR_BETTER * long.error) else ranking
    )


def _trails(own: Fitted, bar: Fitted) -> bool:
    longer = own.complexity > bar.complexity and own.form.size > bar.form.size and not bar.lost
    return longer or behind(own, bar) > BEHIND
