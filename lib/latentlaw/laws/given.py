"""The user's own SymPy equations and terms, as forms. Their text is never parsed or evaluated."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import sympy
from sympy.core.function import AppliedUndef

from latentlaw.laws import tuning
from latentlaw.laws.fitting import Fitted, quietly
from latentlaw.laws.kernels.expressions import Expression, nested
from latentlaw.laws.library import Offer
from latentlaw.laws.problem import Problem
from latentlaw.laws.symbols import FUNCTIONS, Names
from latentlaw.laws.terms import Entry, Form, Term, product

COST = 2.0
"""Of a term that the user offers: about that of a variable by itself."""

STARTS = 24
OPERATIONS = {function: name for name, function in FUNCTIONS.items()}

Leaf = Callable[[str, int], Expression]
"""From a name, and how often it is differentiated."""


def _named(item: sympy.Basic) -> tuple[str, int] | None:
    """x, x(t), x' and Derivative(x(t), t) as a name and an order; None for anything else."""
    if isinstance(item, sympy.Derivative) and isinstance(item.expr, AppliedUndef):
        return item.expr.func.__name__, int(item.derivative_count)
    if isinstance(item, AppliedUndef):
        return item.func.__name__, 0
    if isinstance(item, sympy.Symbol):
        return (name := item.name.rstrip("'")), len(item.name) - len(name)
    return None


def _converted(item: sympy.Basic, leaf: Leaf) -> Expression:
    if named := _named(item):
        return leaf(*named)
    if item.is_number and item.is_real:
        return float(item)
    if isinstance(item, sympy.tan | sympy.cot):
        sine, cosine = ((name, _converted(item.args[0], leaf)) for name in ("sin", "cos"))
        above, below = (sine, cosine) if isinstance(item, sympy.tan) else (cosine, sine)
        return "mul", above, ("pow", below, -1.0)
    if isinstance(item, sympy.sinh | sympy.cosh):
        return _converted(item.rewrite(sympy.exp), leaf)
    if isinstance(item, sympy.atan):
        return "atan2", _converted(item.args[0], leaf), 1.0
    if item.func not in OPERATIONS:
        raise ValueError(
            f"{item.func.__name__} cannot be fitted; use arithmetic, powers, exp, log, Abs, sign, "
            "atan, atan2, and the circular and hyperbolic functions"
        )
    parts, name = [_converted(part, leaf) for part in item.args], OPERATIONS[item.func]
    return nested(name, parts, 0.0) if name in ("add", "mul") else (name, *parts)


def _listed(items: Any, kind: type, what: str, names: Names) -> list:
    """A symbol that names a column becomes a function, so that a prime in it stays a letter."""
    several = isinstance(items, Iterable) and not isinstance(items, str)
    found = list(items) if several else [items]
    for item in found:
        if not isinstance(item, kind):
            raise ValueError(f"{what} must be SymPy {kind.__name__} objects, not {item!r}")
    primed = (name for name in names[1] + names[2] if name.endswith("'"))
    columns = {sympy.Symbol(name): sympy.Function(name)(sympy.Symbol(names[0])) for name in primed}
    return [item.xreplace(columns) for item in found]


def _explicit(equation: sympy.Eq, observed: list[str]) -> tuple[tuple[str, int], sympy.Expr]:
    """What an equation gives: a derivative, a column, or else its one highest derivative."""
    if (left := _named(equation.lhs)) and (left[1] or left[0] in observed):
        return left, equation.rhs
    zero = equation.lhs - equation.rhs
    found = {item: _named(item) for item in zero.atoms(sympy.Derivative, sympy.Symbol)}
    orders = {item: named for item, named in found.items() if named and named[1]}
    top = [item for item in orders if orders[item][1] == max(k for _, k in orders.values())]
    if len(top) != 1 or (slope := zero.diff(top[0])).has(top[0]):
        raise ValueError(f"the left of {equation} must be a derivative, or one of {observed}")
    return orders[top[0]], -zero.xreplace({top[0]: 0}) / slope


def offering(terms: object, names: Names) -> Callable[[Form], list[Offer]]:
    """Terms in the columns' names, for any form that has their variables.

    A symbol that names no column is a constant inside the term.
    """
    (time, observed, controls), listed = names, _listed(terms, sympy.Expr, "terms", names)

    def offers(form: Form) -> Iterator[Offer]:
        places = {(observed[j], 0): i for i, (j, _) in form.seen.items()}
        places |= {(name, 1): i + 1 for (name, _), i in places.items() if i in form.positions}
        places |= {(name, 0): form.latents + c for c, name in enumerate(controls)}
        for term in listed:
            inner: dict[str, int] = {}

            def leaf(name: str, order: int, inner: dict[str, int] = inner) -> Expression:
                if name in (time, *observed, *controls):
                    return "variable", places[name, order]
                return "inner", inner.setdefault(name, len(inner))

            try:
                shape = _converted(term.as_coeff_Mul()[1], leaf)
            except KeyError:
                continue
            for value in (0.1, 0.3, 1.0, 3.0, 10.0, -1.0) if inner else (1.0,):
                constants = (value,) * len(inner), (0.0,) * len(inner)
                yield Term((0.0,) * (form.latents + len(controls)), shape, *constants), COST

    for term in listed:
        used: set[tuple[str, int]] = set()
        _converted(term, lambda *named, used=used: used.add(named))  # type: ignore[misc]
        if (
            not {name for name, _ in used} & {*observed, *controls}
            or (time, 0) in used
            or max(order for _, order in used) > 1
        ):
            raise ValueError(
                f"the term {term} must be in {', '.join(observed + controls)} or the first "
                f"derivatives of {', '.join(observed)}, and not in {time}"
            )
    return lambda form: [*offers(form)]


def form_of(equations: object, names: Names) -> Form:
    """Equations for derivatives, and for any columns that are not variables themselves."""
    (time, observed, controls), sides = names, dict[tuple[str, int], sympy.Expr]()
    varying = {time, *observed}
    for equation in _listed(equations, sympy.Eq, "equations", names):
        left, right = _explicit(equation, observed)
        if any(name == left[0] and bool(order) == bool(left[1]) for name, order in sides):
            raise ValueError(f"there are two equations for {left[0]}")
        sides[left] = right
        for function in equation.atoms(AppliedUndef):
            varying |= {function.func.__name__, *map(str, function.args)}
    states = [(name, k) for name, order in sides for k in range(order)]
    constants: dict[str, int] = {}
    n, size = len(states), len(states) + len(controls)

    def leaf(name: str, order: int) -> Expression:
        if (name, order) in states:
            return "variable", states.index((name, order))
        if name in controls and not order:
            return "variable", n + controls.index(name)
        if order or name in varying:
            raise ValueError(
                f"{name}{chr(39) * order} varies, and has no equation of its own. "
                "Give it one, or pass it as a control, as the time must be"
            )
        return "constant", constants.setdefault(name, len(constants))

    def entry(row: int, key: tuple[str, int]) -> Entry:
        if key in states:
            return row, product(size, states.index(key))
        if key not in sides:
            raise ValueError(
                f"no equation gives the column {key[0]!r}: name a variable so, or add an equation "
                "with it on the left"
            )
        shape = _converted(sides[key], leaf)
        if row < n and shape in [("variable", i) for i in range(n) if i != row + 1]:
            shape = "mul", 1.0, shape  # a form takes the variable after a position for its velocity
        return row, Term((0.0,) * size, shape)

    entries = [entry(i, (name, order + 1)) for i, (name, order) in enumerate(states)]
    entries += [entry(n + j, (name, 0)) for j, name in enumerate(observed)]
    labels = {i: name for i, (name, order) in enumerate(states) if not order}
    if not labels:
        raise ValueError("the equations must give at least one derivative")
    named = dict.fromkeys(constants, 1.0)
    return Form(
        n, len(observed), dict.fromkeys(entries, 1.0), frozenset(entries), None, named, labels
    )


@quietly
def fitted(problem: Problem, form: Form, guess: Mapping[Any, float]) -> Fitted:
    """The best fit from `guess`, with the other constants at 1 and then at random scales."""
    if not isinstance(guess, Mapping) or not all(
        isinstance(value, Real | sympy.Number) and np.isfinite(float(value))
        for value in guess.values()
    ):
        raise ValueError(f"guess must map constants to finite numbers; got {guess!r}")
    guess = {str(name): float(value) for name, value in guess.items()}
    if unknown := set(guess) - set(form.named):
        raise ValueError(f"guess names {sorted(unknown)}, but the constants are {[*form.named]}")
    record, (ladder, noise), rng = problem.record, problem.smooth, problem.rng
    scales = np.r_[
        1, record.spread, np.abs(ladder[0]).max(axis=0), record.rates(ladder[0]) / record.spread
    ]
    found: list[Fitted] = []
    for start in range(STARTS):
        draws = rng.choice(scales, len(form.named)) ** rng.choice([-1, 1, 1], len(form.named))
        values = draws * np.exp(rng.normal(size=len(draws))) if start else np.ones(len(draws))
        trial = replace(
            form, named=dict(zip(form.named, values.tolist(), strict=True)) | dict(guess)
        )
        h = _first_states(form, ladder, rng if start else None)
        first = tuning.loosest(Fitted(trial, h, record, noise, {}, "given")).refit(30, 1e-3)
        best = tuning.tuned(first)
        found.append(tuning.firm(tuning.tuned(best.refit(30))))
        if found[-1].complete:
            return found[-1]
        if sum(abs(f.unlikelihood - min(g.unlikelihood for g in found)) < 3 for f in found) > 2:
            break
    return min(found, key=lambda each: each.unlikelihood)


def _first_states(form: Form, ladder: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
    """Observed variables and their derivatives as smoothed; hidden ones as mixtures of those."""
    rungs = np.hstack([ladder[0], ladder[1] / ladder[1].std(axis=0) * ladder[0].std(axis=0)])
    weights = (
        rng.normal(size=(rungs.shape[1], form.latents))
        if rng
        else np.eye(rungs.shape[1], form.latents) + 0.3
    )
    h = rungs @ weights
    for i, (j, _) in form.seen.items():
        depth: Sequence[int] = range(1 + (i in form.positions) * (1 + (i + 1 in form.positions)))
        h[:, i : i + len(depth)] = ladder[: len(depth), :, j].T
    return h
