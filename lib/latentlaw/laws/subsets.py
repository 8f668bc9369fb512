"""Sparse least squares: which few columns of a design explain a target."""

import numpy as np


def _reduce(design: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same problem with unit columns and no more rows than columns, plus one."""
    norms = np.linalg.norm(design, axis=0) + 1e-300
    triangle = np.asarray(np.linalg.qr(np.column_stack([design / norms, y]), mode="r"))
    return triangle[:, :-1], triangle[:, -1]


def best_subsets(
    design: np.ndarray, y: np.ndarray, groups: list[list[int]], largest: int, beam: int = 150
) -> list[list[tuple[float, tuple[int, ...]]]]:
    """For each size from 1 to `largest`, subsets of column groups with their squared residuals.

    A beam search, best first: exhaustive for pairs, and close to it beyond.
    """
    design, y = _reduce(design, y)
    wide = [(g, columns) for g, columns in enumerate(groups) if len(columns) > 1]
    firsts = [columns[0] for columns in groups]
    frontier: list[tuple[int, ...]] = [()]
    ranked = []
    for _ in range(min(largest, len(groups))):
        costs: dict[tuple[int, ...], float] = {}
        for subset in frontier:
            basis = np.linalg.qr(design[:, [c for g in subset for c in groups[g]]])[0]
            rest, left = design - basis @ (basis.T @ design), y - basis @ (basis.T @ y)
            single = rest[:, firsts]
            reach = single * (left @ single) / (np.sum(single**2, axis=0) + 1e-24)
            cost = np.sum((left[:, None] - reach) ** 2, axis=0)
            for g, columns in wide:
                fitted = rest[:, columns] @ np.linalg.lstsq(rest[:, columns], left)[0]
                cost[g] = np.sum((left - fitted) ** 2)
            for g in np.argsort(cost).tolist():
                if g not in subset:
                    costs[tuple(sorted((*subset, g)))] = cost[g]
        frontier = sorted(costs, key=costs.__getitem__)[:beam]
        ranked.append([(costs[subset], subset) for subset in frontier])
    return ranked


def dispensable(design: np.ndarray, y: np.ndarray, each: float, overall: float) -> list[int]:
    """Columns that backward elimination drops.

    It goes on while a column costs less than `each`, or all so far cost less than `overall`.
    """
    design, y = _reduce(design, y)
    kept, dropped, spent = list(range(design.shape[1])), [], 0.0
    while len(kept) > 1:
        inverse = np.linalg.pinv(design[:, kept])
        costs = (inverse @ y) ** 2 / (np.sum(inverse**2, axis=1) + 1e-300)
        spent += costs.min()
        if costs.min() > each and spent > overall:
            break
        dropped.append(kept.pop(int(costs.argmin())))
    return dropped
