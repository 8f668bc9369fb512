"""A `Form` as SymPy equations in the user's names, and those as text or LaTeX with errors."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import sympy
from sympy.core.function import AppliedUndef
from sympy.printing.latex import LatexPrinter, greek_letters_set
from sympy.printing.str import StrPrinter

from latentlaw.laws.kernels.expressions import Expression
from latentlaw.laws.terms import Entry, Form, velocities
from latentlaw.support.tables import latex_escape, with_error

Names = tuple[str, list[str], list[str]]
"""Of the time, the observations and the controls."""

FUNCTIONS = {name: getattr(sympy, name) for name in ("exp", "log", "sin", "cos", "sign", "tanh")}
FUNCTIONS |= {"add": sympy.Add, "mul": sympy.Mul, "pow": sympy.Pow, "atan2": sympy.atan2}
FUNCTIONS |= {"abs": sympy.Abs}


class Constant(NamedTuple):
    equation: str
    term: str
    value: float
    standard_error: float


def _exact(number: float) -> sympy.Expr:
    """A number that defines a term, such as a power or the radians in a degree."""
    for unit in (sympy.Integer(1), sympy.Rational(1, 2), sympy.pi / 180, 180 / sympy.pi):
        if abs((times := number / float(unit)) - round(times)) < 1e-12 * abs(times) < 1e-6:
            return round(times) * unit
    return sympy.Float(number) if number else sympy.Integer(0)


def phase_name(names: Names) -> str:
    taken, name = {names[0], *names[1], *names[2]}, "phi"
    while name in taken:
        name += "0"
    return name


class Symbols:
    """A variable that is observed takes its column's name, and a derivative is written as one."""

    def __init__(self, form: Form, names: Names, errors: np.ndarray | None = None) -> None:
        time, observed, controls = names
        self.form, self.time = form, sympy.Symbol(time)
        self.errors = np.zeros(len(form.vector)) if errors is None else errors
        self.slots = [sympy.Dummy(f"!{i:03d}") for i in range(len(form.vector))]  # each one's size
        self.numbers = [-s if v < 0 else s for s, v in zip(self.slots, form.vector, strict=True)]
        self.observed = [*map(sympy.Symbol, observed)]
        self.phase = sympy.Dummy(phase_name(names))
        self.pairs = {
            i: j
            for i, j in velocities(form).items()
            if i in form.positions and [*form.row(i).values()] == [1] and j not in form.seen
        }
        stem, state = "h", {}
        while any(re.fullmatch(rf"{stem}_?\d+", name) for name in (time, *observed, *controls)):
            stem += "h"
        hidden = [i for i in range(form.latents) if i not in (*self.pairs.values(), *form.seen)]
        labels = {i: f"{stem}{k + 1}" for k, i in enumerate(hidden)}
        labels |= {i: observed[j] for i, (j, _) in form.seen.items()}
        labels |= dict(form.labels)
        state = {i: sympy.Function(label)(self.time) for i, label in labels.items()}
        state |= {j: state[i].diff(self.time) for i, j in self.pairs.items()}
        self.variables = [state[i] for i in range(form.dimension)]
        self.z = [state[i] for i in range(form.latents)] + [*map(sympy.Symbol, controls)]
        self.moved = dict[sympy.Dummy, tuple[sympy.Expr, sympy.Expr]]()  # a variable, its offset
        for i, (j, offset) in form.seen.items():
            if offset:
                origin = sum(
                    self.factor(e)
                    for e in self._entries(form.latents + j)
                    if e[1].expression == 1.0
                )
                self.z[i] = sympy.Dummy(f"z{i}")
                self.moved[self.z[i]] = state[i], origin
        for i in form.drives:
            self.z[i] = self.factor(self._entries(i)[0]) * self.time + self.phase

    def _entries(self, row: int) -> list[Entry]:
        return [entry for entry in self.form.coefficients if entry[0] == row]

    def factor(self, entry: Entry) -> sympy.Expr:
        if entry in self.form.fixed:
            return _exact(self.form.coefficients[entry])
        return self.numbers[self.form.places[entry].start]

    def term(self, entry: Entry) -> sympy.Expr:
        inner = [self.numbers[i] for i in self.form.places[entry][entry not in self.form.fixed :]]
        leaves = {"variable": self.z, "inner": inner, "constant": self.numbers}

        def build(expression: Expression) -> sympy.Expr:
            if not isinstance(expression, tuple):
                return _exact(expression)
            name, *arguments = expression
            if name in leaves:
                return leaves[name][arguments[0]]
            if name == "logistic":
                return 1 / (1 + sympy.exp(-build(arguments[0])))
            if name == "atan2" and arguments[1] == 1.0:
                return sympy.atan(build(arguments[0]))
            return FUNCTIONS[name](*map(build, arguments))

        return build(entry[1].expression)

    def left(self, row: int) -> sympy.Expr:
        n = self.form.latents
        if row in self.form.drives:
            return sympy.Symbol("drive")
        return self.variables[row].diff(self.time) if row < n else self.observed[row - n]

    @property
    def dynamic(self) -> list[int]:
        """The rows of the equations that are shown."""
        return [row for row in range(self.form.dimension) if row not in self.pairs]

    @property
    def indirect(self) -> list[int]:
        """The rows of the observations that are not simply a variable."""
        direct = {j for j, _ in self.form.seen.values()}
        return [self.form.latents + j for j in range(self.form.observed) if j not in direct]

    def equation(self, row: int, phase: float = 0.0) -> sympy.Eq:
        sizes = dict(zip(self.slots, map(sympy.Float, np.abs(self.form.vector)), strict=True))
        right = sympy.Add(*(self.factor(e) * self.term(e) for e in self._entries(row)))
        right = right.xreplace({z: x - origin for z, (x, origin) in self.moved.items()})
        right = right.xreplace(sizes | {self.phase: sympy.Float(phase)})
        return sympy.Eq(self.left(row), right, evaluate=False)

    def _shown(self) -> dict[sympy.Dummy, str]:
        pairs = zip(self.slots, np.abs(self.form.vector), self.errors, strict=True)
        return {slot: with_error(value, error) for slot, value, error in pairs}

    def _printer(self, shown: dict[sympy.Dummy, str], latex: bool = False) -> Any:
        printer = (_Latex if latex else _Text)(shown)
        for z, (x, origin) in self.moved.items():
            shown[z] = f"({printer.doprint(x - origin)})"
        return printer

    def text(self, row: int, latex: bool = False) -> list[str]:
        """An equation's left side, and then each signed term.

        Terms that differ only in the controls are gathered, and a factor 1 beside one is left out.
        """
        shown, grouped = self._shown(), dict[sympy.Expr, sympy.Expr]()

        def order(entry: Entry) -> tuple[bool, float, list[float]]:
            powers = entry[1].powers[: self.form.latents]
            return entry[1].shape is not None, sum(map(abs, powers)), [-p for p in powers]

        for entry in sorted(self._entries(row), key=order):
            control, state = self.term(entry), sympy.Integer(1)
            if any(entry[1].powers[self.form.latents :]) or entry[1].expression != 1.0:
                powers = (0.0,) * self.form.latents + entry[1].powers[self.form.latents :]
                control = sympy.Mul(*(z ** _exact(p) for z, p in zip(self.z, powers, strict=True)))
                state = self.term(entry) / control
            sign, size = self.factor(entry).as_coeff_Mul()
            size = 1 if control != 1 and shown.get(size) == "1.000" else size
            grouped[state] = grouped.get(state, 0) + sign * size * control
        printer, parts = self._printer(shown, latex), []
        for state, factor in grouped.items():
            parts.append(printer.doprint(factor * state))
        signed = [f"- {p[1:].lstrip()}" if p.startswith("-") else f"+ {p}" for p in parts[1:]]
        return [printer.doprint(self.left(row)), *(parts[:1] or ["0"]), *signed]

    def lines(self) -> list[str]:
        """Every equation, but of many columns only the first few."""
        shown = self.indirect if len(self.indirect) <= 6 else self.indirect[:2]
        lines = [
            f"{left} = {' '.join(terms)}" for left, *terms in map(self.text, self.dynamic + shown)
        ]
        more = len(self.indirect) - len(shown)
        return lines + [f"and likewise for {more} more columns"] * bool(more)

    def constants(self) -> Iterator[Constant]:
        form, values = self.form, self.form.vector.tolist()
        taken = {*map(text, [self.time, *self.observed, *self.z])}
        spare = [letter for letter in "kmnpqrsabc" if letter not in taken]
        for i, name in enumerate(form.named):
            yield Constant("", name, values[i], float(self.errors[i]))
        for entry, place in form.places.items():
            own = place[entry not in form.fixed :]
            letters = {self.slots[i]: letter for i, letter in zip(own, spare, strict=False)}
            printer = self._printer(self._shown() | letters)
            left, term = (printer.doprint(e) for e in (self.left(entry[0]), self.term(entry)))
            for i in place:
                label, value = "angular frequency" if entry[0] in form.drives else term, values[i]
                if i in own:
                    label, value = f"{letters.get(self.slots[i])} in {term}", abs(value)
                yield Constant(left, label, value, float(self.errors[i]))


class _Primes:
    """Functions without their argument, derivatives as primes, and constants as `shown`."""

    def __init__(self, shown: dict[sympy.Dummy, str]) -> None:
        super().__init__()
        self.shown = shown

    def _as_ordered_terms(self, total: sympy.Expr, order: str | None = None) -> list[sympy.Expr]:
        """V + 1 and 3 - V: a constant comes last, unless a minus sign would then lead."""

        def rank(term: sympy.Expr) -> tuple[bool, bool]:
            constant = all(s.name.startswith("!") and s.is_Dummy for s in term.free_symbols)
            return term.could_extract_minus_sign(), constant

        return sorted(total.as_ordered_terms(), key=rank)

    def _print_Derivative(self, derivative: sympy.Derivative) -> str:
        return self._print(derivative.expr) + "'" * derivative.derivative_count  # type: ignore[attr-defined]


class _Text(_Primes, StrPrinter):
    def _print_AppliedUndef(self, function: AppliedUndef) -> str:
        return self._print(sympy.Symbol(function.func.__name__))

    def _print_Symbol(self, symbol: sympy.Symbol) -> str:
        """Brackets keep a name such as `a-b` from reading as arithmetic."""
        return symbol.name if symbol.name.isidentifier() else f"[{' '.join(symbol.name.split())}]"

    def _print_Dummy(self, slot: sympy.Dummy) -> str:
        return self.shown.get(slot, slot.name)

    def _print_Function(self, function: sympy.Function) -> str:
        inside = self.stringify(function.args, ", ")
        bracketed = isinstance(function.args[0], sympy.Dummy) and inside.startswith("(")
        return function.func.__name__ + (inside if bracketed else f"({inside})")

    def _print_Float(self, value: sympy.Float) -> str:
        return with_error(float(value), 0)


class _Latex(_Primes, LatexPrinter):
    def _print_AppliedUndef(self, function: AppliedUndef, exp: str | None = None) -> str:
        name = self._print(sympy.Symbol(function.func.__name__))
        return f"{name}^{{{exp}}}" if exp else name

    def _print_Dummy(self, slot: sympy.Dummy, **_: Any) -> str:
        if not slot.name.startswith("!"):
            return self.shown.get(slot) or self._print(sympy.Symbol(slot.name))
        mantissa, _e, exponent = self.shown[slot].partition("e")
        return rf"{mantissa} \times 10^{{{int(exponent)}}}" if exponent else mantissa

    def _print_Symbol(self, symbol: sympy.Symbol, style: str = "plain") -> str:
        """SymPy would read accents and fonts into longer names, and print `mbar` as a barred m."""
        parts = re.fullmatch(r"([A-Za-z]+)(_?[0-9]+|_[A-Za-z])?", symbol.name)
        if parts and (len(parts[1]) == 1 or parts[1].lower() in greek_letters_set):
            return super()._print_Symbol(symbol, style)
        return rf"\text{{{latex_escape(symbol.name)}}}"


def text(expression: sympy.Expr) -> str:
    return _Text({}).doprint(expression)


def labels(variables: Sequence[sympy.Expr]) -> list[str]:
    """Variables as the headings of columns: a name as it is, with a prime for each derivative."""
    functions = (next(iter(variable.atoms(AppliedUndef))) for variable in variables)
    primes = ("'" * int(getattr(variable, "derivative_count", 0)) for variable in variables)
    return [function.func.__name__ + each for function, each in zip(functions, primes, strict=True)]


def aligned(equations: Sequence[list[str]]) -> str:
    """LaTeX's `aligned` environment for `Symbols.text`, with long sums broken over lines."""
    lines = []
    for left, *terms in equations:
        chunks = (" ".join(terms[i : i + 4]) for i in range(0, len(terms), 4))
        lines.append(f"{left} &= " + " \\\\\n&\\quad ".join(chunks))
    return "\\begin{aligned}\n" + " \\\\\n".join(lines) + "\n\\end{aligned}"
