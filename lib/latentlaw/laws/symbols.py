"""A `Form` as SymPy equations, and those as text or LaTeX."""

import math
import re
from collections.abc import Sequence

import sympy
from sympy.printing.latex import LatexPrinter
from sympy.printing.str import StrPrinter

from latentlaw.laws.naming import velocities
from latentlaw.laws.terms import Form, Term
from latentlaw.support.tables import latex_escape


class Symbols:
    """Names for a form's variables. A variable that is another's derivative is written so."""

    def __init__(self, form: Form, time: str, observed: Sequence[str], controls: Sequence[str]):
        self.form, self.time = form, sympy.Symbol(time)
        self.observed = [sympy.Symbol(name) for name in observed]
        self.pairs = {i: j for i, j in velocities(form).items() if [*form.row(i).values()] == [1]}
        stem = "h"
        while any(re.fullmatch(rf"{stem}_?\d+", name) for name in (time, *observed, *controls)):
            stem += "h"
        named = [i for i in range(form.latents) if i not in self.pairs.values()]
        state = {i: sympy.Function(f"{stem}{k + 1}")(self.time) for k, i in enumerate(named)}
        state |= {j: state[i].diff(self.time) for i, j in self.pairs.items()}
        self.z = [state[i] for i in range(form.latents)] + [sympy.Symbol(c) for c in controls]

    def term(self, term: Term, phase: float = 0.0) -> sympy.Expr:
        value = sympy.Mul(
            *(z ** sympy.nsimplify(p) for z, p in zip(self.z, term.powers, strict=True))
        )
        if not term.trig:
            return value
        angle = sympy.Add(
            *(sympy.nsimplify(w, [sympy.pi]) * z for z, w in zip(self.z, term.wave, strict=True))
        )
        return value * getattr(sympy, term.trig)(angle + (phase or 0), evaluate=False)

    def left(self, row: int) -> sympy.Expr:
        n = self.form.latents
        return self.z[row].diff(self.time) if row < n else self.observed[row - n]

    def _right(self, row: int) -> sympy.Expr:
        terms, total = self.form.row(row), sympy.Integer(0)
        for term, c in terms.items():
            partner = Term(
                term.powers, {"sin": "cos", "cos": "sin"}.get(term.trig, "none"), term.wave
            )
            if partner not in terms:
                total += (sympy.nsimplify(c) if (row, term) in self.form.fixed else c) * self.term(
                    term
                )
            elif term.trig == "sin":
                phase = math.atan(terms[partner] / c) if c else math.pi / 2
                total += math.copysign(math.hypot(c, terms[partner]), c) * self.term(term, phase)
        return total

    def equations(self, rows: range) -> list[sympy.Eq]:
        shown = [row for row in rows if row not in self.pairs]
        return [sympy.Eq(self.left(row), self._right(row), evaluate=False) for row in shown]


def _tidy(equation: sympy.Eq, digits: int) -> sympy.Eq:
    """Round for display. Beside a control, a constant that rounds to one is left out."""
    grouped: dict[sympy.Expr, sympy.Expr] = {}
    for term in sympy.Add.make_args(equation.rhs):
        factor, state = term.as_independent(sympy.core.function.AppliedUndef, as_Add=False)
        number, rest = factor.as_coeff_Mul()
        if rest != 1 and f"{abs(float(number)):.{digits}g}" == "1":
            factor = sympy.sign(number) * rest
        grouped[state] = grouped.get(state, 0) + factor
    products = [
        sympy.Mul(factor, state, evaluate=not factor.is_Add) for state, factor in grouped.items()
    ]
    return sympy.Eq(equation.lhs, sympy.Add(*products), evaluate=False)


class _Primes:
    """Functions without their argument, and derivatives as primes."""

    digits = 4

    def _print_Derivative(self, derivative: sympy.Derivative) -> str:
        return self._print(derivative.expr) + "'" * derivative.derivative_count  # type: ignore[attr-defined]

    def _number(self, value: sympy.Float) -> str:
        return f"{float(value):#.{self.digits}g}".rstrip(".")


class _Text(_Primes, StrPrinter):
    def _print_AppliedUndef(self, function: sympy.Function) -> str:
        return function.func.__name__

    def _print_Float(self, value: sympy.Float) -> str:
        return self._number(value)


class _Latex(_Primes, LatexPrinter):
    def _print_AppliedUndef(self, function: sympy.Function, exp: str | None = None) -> str:
        name = self._print(sympy.Symbol(function.func.__name__))
        return f"{name}^{{{exp}}}" if exp else name

    def _print_Float(self, value: sympy.Float) -> str:
        mantissa, _, exponent = self._number(value).partition("e")
        return rf"{mantissa} \times 10^{{{int(exponent)}}}" if exponent else mantissa

    def _print_Symbol(self, symbol: sympy.Symbol, style: str = "plain") -> str:
        if re.fullmatch(r"[A-Za-z]+(_?[0-9]+|_[A-Za-z]+)?", symbol.name):
            return super()._print_Symbol(symbol, style)
        return rf"\text{{{latex_escape(symbol.name)}}}"


def text(item: sympy.Basic, digits: int = 4, latex: bool = False) -> str:
    """An equation or expression as it is shown to a reader."""
    printer = _Latex() if latex else _Text()
    printer.digits = digits
    if not isinstance(item, sympy.Eq):
        return printer.doprint(item)
    tidy = _tidy(item, digits)
    terms = sorted(sympy.Add.make_args(tidy.rhs), key=_weight)
    right = " + ".join(map(printer.doprint, terms)).replace("+ -", "- ")
    return f"{printer.doprint(tidy.lhs)} {'&' * latex}= {right}"


def _weight(term: sympy.Expr) -> tuple[bool, float, str]:
    """Reading order: waves last and strongest first, positive terms before negative ones."""
    number, rest = term.as_coeff_Mul()
    wave = term.has(sympy.sin, sympy.cos)
    return wave, -abs(float(number)) if wave else float(bool(number < 0)), str(rest)
