"""Bayesian sparse regression: a beam search for the subsets of terms with the most evidence."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from latentlaw.support.compiling import compiled

Subset = tuple[int, ...]


class Regression(NamedTuple):
    """Normal equations that include a unit prior. Term g has the columns bounds[g:g + 2]."""

    normal: np.ndarray
    right: np.ndarray
    bounds: np.ndarray
    costs: np.ndarray

    def among(self, terms: np.ndarray) -> "Regression":
        """The same problem with only these terms, each of one column."""
        at = self.bounds[terms]
        return Regression(
            self.normal[np.ix_(at, at)], self.right[at], np.arange(len(at) + 1), self.costs[terms]
        )

    def solution(self, subset: Subset) -> list[np.ndarray]:
        """Each term's coefficients."""
        spans = [range(self.bounds[g], self.bounds[g + 1]) for g in subset]
        columns = [column for span in spans for column in span]
        values = np.linalg.solve(self.normal[np.ix_(columns, columns)], self.right[columns])
        return np.split(values, np.cumsum([len(span) for span in spans]))[:-1]


@compiled(error_model="numpy", nogil=True, fastmath={"contract"}, _nrt=False)
def _extend(
    problem: Regression, subsets: np.ndarray, evidence: np.ndarray, factor: np.ndarray,
    left: np.ndarray, block: np.ndarray,
) -> None:  # fmt: skip
    """The log-evidence of each subset (padded with -1) with each term added, and last as it is."""
    normal, right, bounds, costs = problem
    for s in range(len(subsets)):
        own, depth = 0.0, 0
        for p in range(len(right)):
            left[p] = right[p]
        for g in subsets[s]:
            if g < 0:
                break
            own -= costs[g]
            for column in range(bounds[g], bounds[g + 1]):  # one more step of Cholesky's method
                for p in range(len(right)):
                    factor[depth, p] = normal[column, p]
                for k in range(depth):
                    weight = factor[k, column]
                    for p in range(len(right)):
                        factor[depth, p] -= weight * factor[k, p]
                scale = 1 / np.sqrt(max(factor[depth, column], 1.0))
                explained = left[column] * scale
                for p in range(len(right)):
                    factor[depth, p] *= scale
                    left[p] -= explained * factor[depth, p]
                own, depth = own + explained**2 / 2 + np.log(scale), depth + 1
        evidence[s, len(costs)] = own
        for g in range(len(costs)):
            first, size, gain, volume = bounds[g], bounds[g + 1] - bounds[g], 0.0, 1.0
            for i in range(size):
                block[i, size] = left[first + i]
                for j in range(i, size):
                    total = normal[first + i, first + j]
                    for k in range(depth):
                        total -= factor[k, first + i] * factor[k, first + j]
                    block[i, j] = total
            for i in range(size):
                pivot = max(block[i, i], 1.0)
                gain, volume = gain + block[i, size] ** 2 / pivot, volume * pivot
                for j in range(i + 1, size):
                    for m in range(j, size + 1):
                        block[j, m] -= block[i, j] * block[i, m] / pivot
            evidence[s, g] = own + (gain - np.log(volume)) / 2 - costs[g]


def ranked(
    problem: Regression, families: np.ndarray, seeds: Iterable[Subset], width: int, limit: int
) -> list[tuple[float, Subset]]:
    """Subsets with their log-evidence, best first. The best of each size grow, shrink and swap.

    Terms of one family differ only in their inner constants. A subset holds at most one of them,
    and only the best subset of the same families is kept. None grows past `limit` terms.
    """
    found: dict[int, dict[frozenset[int], tuple[float, Subset]]] = defaultdict(dict)
    labels, done, waiting = families.tolist(), set[Subset](), {(), *seeds}
    most = int(np.diff(problem.bounds).max())

    def note(score: float, subset: Subset, key: frozenset[int]) -> None:
        if score > found[len(subset)].get(key, (-np.inf,))[0]:
            found[len(subset)][key] = score, subset

    for _ in range(limit + 6):
        if not waiting:
            break
        batch, longest = sorted(waiting), max(1, *map(len, waiting))
        padded = np.array([s + (-1,) * (longest - len(s)) for s in batch])
        evidence, columns = np.empty((len(batch), len(labels) + 1)), len(problem.right)
        work = np.empty((longest * most, columns)), np.empty(columns), np.empty((most, most + 1))
        _extend(problem, padded, evidence, *work)
        taken = np.zeros((len(batch), families.max() + 2), bool)
        np.put_along_axis(taken, np.where(padded < 0, -1, families[padded]), True, axis=1)
        grown = np.where(taken[:, families], -np.inf, evidence[:, :-1])
        best = np.argpartition(-grown, min(width, len(labels) - 1), axis=1)[:, :width]
        scores = np.take_along_axis(grown, best, axis=1).tolist()
        for subset, own, terms, values in zip(
            batch, evidence[:, -1].tolist(), best.tolist(), scores, strict=True
        ):
            note(own, subset, key := frozenset(labels[g] for g in subset))
            for g, score in zip(terms, values, strict=True):
                note(score, tuple(sorted((*subset, g))), key | {labels[g]})
        done |= waiting
        leaders = {
            size: sorted(each.values(), reverse=True) for size, each in found.items() if each
        }
        reach = min(limit - 1, len(max(each[0] for each in leaders.values())[1]) + 1)
        beam = [s for size, each in leaders.items() if size <= reach for _, s in each[:width]]
        waiting = {s[:i] + s[i + 1 :] for s in beam for i in range(len(s) + 1)} - done
    kept = (each for size, each in found.items() if size <= limit)
    return sorted((pair for each in kept for pair in each.values()), reverse=True)
