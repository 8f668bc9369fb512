"""The true laws, in the form in which the search writes them, and whether a law has their terms."""

import sympy

from latentlaw.laws.law import Law

t, u = sympy.symbols("t u")
x, h1, h2 = (sympy.Function(name)(t) for name in ("x", "h1", "h2"))

TRUE = {
    "newton": ([u**2 / x**3 - 1 / x**2], x),
    "schrodinger": ([u * h1], h1**2),
    "pauli": ([(u + 1) * h1, (u - 1) * h2], h1**2 + h2**2),
    "dirac": ([(3.5 - u) * h2, (u - 1.5) * h1], h1**2 + h2**2),
}
"""The right-hand sides of the equations, and the readout, for data with the default names."""


def terms(expression: sympy.Expr) -> dict[sympy.Expr, float]:
    return {term: float(c) for term, c in sympy.expand(expression).as_coefficients_dict().items()}


def has_true_terms(law: Law, system: str) -> bool:
    """No term missing and none added. For Copernicus, the Sun's angle and Mars's bearing."""
    found = [set(terms(equation.rhs)) for equation in law.equations + law.readout]
    if system == "copernicus":
        bearings = [term for term in found[-1] if isinstance(term, sympy.atan2)]
        return found[:2] == [{1}, {1}] and [*map(len, (*found[2:], bearings))] == [1, 2, 1]
    equations, readout = TRUE[system]
    return found == [set(terms(side)) for side in (*equations, readout)]
