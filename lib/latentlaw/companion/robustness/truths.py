"""The true laws, in the form in which the search writes them, and whether a law has their terms."""

import sympy

from latentlaw.laws.law import Law

t, u = sympy.symbols("t u")
h1, h2 = (sympy.Function(f"h{i}")(t) for i in (1, 2))

TRUE = {
    "newton": ([u**2 / h1**3 - 1 / h1**2], h1),
    "schrodinger": ([u * h1], h1**2),
    "pauli": ([(u + 1) * h1, (u - 1) * h2], h1**2 + h2**2),
    "dirac": ([(3.5 - u) * h2, (u - 1.5) * h1], h1**2 + h2**2),
}
"""The right-hand sides of the equations, and the readout, for data with the default names."""


def terms(expression: sympy.Expr) -> dict[sympy.Expr, float]:
    return {term: float(c) for term, c in sympy.expand(expression).as_coefficients_dict().items()}


def has_true_terms(law: Law, system: str) -> bool:
    """No term missing and none added. Mars's endless series may stop after its third harmonic."""
    found = [set(terms(equation.rhs)) for equation in law.equations + law.readout]
    if system == "copernicus":
        series = [h2, *(sympy.sin(k * h1 - k * h2) for k in range(1, 49))]
        return found[:-1] == [{1}, {1}, {h1}] and {*series[:4]} <= found[-1] <= {*series}
    equations, readout = TRUE[system]
    return found == [set(terms(side)) for side in (*equations, readout)]
