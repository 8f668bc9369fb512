"""Closed forms as sums of terms. Every kind of law in this package is a `Form`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from latentlaw.laws.kernels import expressions
from latentlaw.laws.kernels.expressions import CONSTANT, INNER, Expression, Tape, evaluate, nested


class Term(NamedTuple):
    """A product of powers of z = (h, u), times an optional `shape` with `inner` constants.

    `widths` holds the prior's width for each inner constant; 0 means that it keeps its sign, and
    is known to within a factor.
    """

    powers: tuple[float, ...]
    shape: Expression = None
    inner: tuple[float, ...] = ()
    widths: tuple[float, ...] = ()

    @property
    def family(self) -> tuple[tuple[float, ...], Expression]:
        """What stays the same when the inner constants change."""
        return self.powers, self.shape

    @property
    def expression(self) -> Expression:
        return _expression(*self.family)

    def __call__(self, z: np.ndarray) -> np.ndarray:
        values = evaluate(tape_of([self])[0], z.reshape(-1, z.shape[-1])).values
        return values.reshape(z.shape[:-1])


@lru_cache(maxsize=20_000)
def _expression(powers: tuple[float, ...], shape: Expression) -> Expression:
    factors = [
        ("variable", i) if p == 1 else ("pow", ("variable", i), p)
        for i, p in enumerate(powers)
        if p
    ]
    return nested("mul", factors + [shape] * (shape is not None), 1.0)


def _bound(expression: Expression, first: int) -> np.ndarray:
    """Instructions whose inner constants are the columns from `first` on."""
    rows = expressions.instructions(expression).copy()
    inner = rows[:, 0] == INNER
    rows[inner, 1] += first
    rows[inner, 0] = CONSTANT
    return rows


def tape_of(terms: Sequence[Term]) -> tuple[Tape, np.ndarray]:
    """Each term as an expression of its own, and the first column of its inner constants."""
    firsts = np.cumsum([0, *(len(term.inner) for term in terms)])
    tape = Tape.of([_bound(t.expression, first) for t, first in zip(terms, firsts, strict=False)])
    held = tape.codes == CONSTANT
    tape.numbers[held] = np.array([c for t in terms for c in t.inner])[tape.arguments[held]]
    return tape, firsts


def product(size: int, *variables: int) -> Term:
    """The product of the listed variables, out of `size`; of none, the constant 1."""
    return Term(tuple(float(variables.count(i)) for i in range(size)))


Entry = tuple[int, Term]
"""A term's place: rows below n are the derivatives h', and the rest are the observations."""


class Program(NamedTuple):
    """Some rows of a form, ready to evaluate.

    Column l of the derivatives is that of row `rows[l]` by the constant `constants[l]`.
    """

    tape: Tape
    rows: np.ndarray
    constants: np.ndarray
    places: np.ndarray  # the instructions that hold a constant

    def at(self, vector: np.ndarray) -> Tape:
        numbers = self.tape.numbers.copy()
        numbers[self.places] = vector[self.constants[self.tape.arguments[self.places]]]
        return self.tape._replace(numbers=numbers)


@dataclass(frozen=True)
class Form:
    """h' = sum of coefficient * term, and x = sum of coefficient * term.

    Coefficients in `fixed` define the coordinates and are never fitted. `h0` is the initial state
    where all runs share one. `named` holds constants that any term's shape may refer to.
    """

    latents: int
    observed: int
    coefficients: Mapping[Entry, float]
    fixed: frozenset[Entry] = frozenset()
    h0: np.ndarray | None = None
    named: Mapping[str, float] = field(default_factory=dict)
    labels: Mapping[int, str] = field(default_factory=dict)  # the user's names for variables

    @property
    def shared(self) -> bool:
        return self.h0 is not None

    @cached_property
    def clocks(self) -> list[int]:
        """The variables that change at a constant rate."""
        rows = {i: [*self.row(i)] for i in range(self.latents)}
        return [i for i, terms in rows.items() if [t.expression for t in terms] == [1.0]]

    @cached_property
    def positions(self) -> list[int]:
        """The variables whose derivative is by definition another variable."""
        plain = {("variable", j) for j in range(self.latents)}
        rows = (row for row, term in self.fixed if row < self.latents and term.expression in plain)
        return sorted(row for row in rows if len(self.row(row)) == 1)

    @property
    def drives(self) -> list[int]:
        """The last variable, if it is a clock that nothing observes: a periodic drive's phase."""
        last = self.latents - 1
        plain = any(t.powers[last] or (t.shape and row > last) for row, t in self.coefficients)
        return [last] if last in self.clocks and not (plain or self.turning or self.labels) else []

    @property
    def hidden(self) -> list[int]:
        """The variables of a nonlinear law that are no observation, velocity or clock."""
        rest = set(range(self.latents)) - {
            *self.seen,
            *self.clocks,
            *(i + 1 for i in self.positions),
        }
        return sorted(rest) if self.seen and not self.shared else []

    @property
    def dimension(self) -> int:
        return self.latents - len(self.drives)

    @property
    def turning(self) -> bool:
        return len(self.clocks) == self.latents

    @cached_property
    def free(self) -> list[Entry]:
        """The entries whose coefficients are fitted."""
        return [entry for entry in self.coefficients if entry not in self.fixed]

    @property
    def size(self) -> int:
        return len(self.coefficients)

    @cached_property
    def family(self) -> frozenset[object]:
        """What stays the same when the constants change."""
        terms = [(row, term.family) for row, term in self.coefficients]
        return frozenset([self.shared, *((term, terms.count(term)) for term in terms)])

    def row(self, index: int) -> dict[Term, float]:
        return {term: c for (row, term), c in self.coefficients.items() if row == index}

    def including(self, entries: Iterable[Entry]) -> "Form":
        """The same law, with further entries that start at zero."""
        return replace(self, coefficients=dict.fromkeys(entries, 0.0) | dict(self.coefficients))

    def without(self, entries: Iterable[Entry]) -> "Form":
        dropped = set(entries)
        kept = {entry: c for entry, c in self.coefficients.items() if entry not in dropped}
        return replace(self, coefficients=kept, fixed=self.fixed - dropped)

    @cached_property
    def places(self) -> dict[Entry, range]:
        """Where `vector` holds each entry's coefficient, unless fixed, and its inner constants."""
        places, at = {}, len(self.named)
        for entry in self.coefficients:
            places[entry] = range(at, at := at + (entry not in self.fixed) + len(entry[1].inner))
        return places

    @cached_property
    def vector(self) -> np.ndarray:
        """Every fitted constant: the named ones, each entry's, and last a shared initial state."""
        values = [*self.named.values()]
        for entry, c in self.coefficients.items():
            values += [c] * (entry not in self.fixed) + [*entry[1].inner]
        return np.array(values + ([] if self.h0 is None else self.h0.tolist()), float)

    def at(self, vector: np.ndarray) -> "Form":
        """The same form with other constants."""
        numbers, coefficients, fixed = vector.tolist(), {}, set()
        for (row, term), c in self.coefficients.items():
            own = [numbers[i] for i in self.places[row, term]]
            if defining := (row, term) in self.fixed:
                own.insert(0, c)
            coefficients[entry := (row, term._replace(inner=tuple(own[1:])))] = own[0]
            fixed |= {entry} if defining else set()
        h0 = None if self.h0 is None else vector[len(vector) - self.latents :]
        named = dict(zip(self.named, numbers, strict=False))
        return replace(self, coefficients=coefficients, fixed=frozenset(fixed), h0=h0, named=named)

    def _program(self, rows: range) -> Program:
        parts: list[list[np.ndarray]] = [[] for _ in rows]
        for entry, c in self.coefficients.items():
            if entry[0] in rows:
                place, own = self.places[entry], parts[entry[0] - rows.start]
                factor = c if entry in self.fixed else ("constant", place.start)
                first = place.stop - len(entry[1].inner)
                own.append(_summand(entry[1].family, factor, first, bool(own)))
        tape = Tape.of([np.concatenate(own or [expressions.instructions(0.0)]) for own in parts])
        places = np.flatnonzero(tape.codes == CONSTANT)
        owners, total = np.searchsorted(tape.bounds, places, "right") - 1, len(self.vector) or 1
        pairs, columns = np.unique(owners * total + tape.arguments[places], return_inverse=True)
        tape.arguments[places] = columns
        return Program(tape, pairs // total, pairs % total, places)

    @cached_property
    def dynamics(self) -> Program:
        return self._program(range(self.latents))

    @cached_property
    def readout(self) -> Program:
        return self._program(range(self.latents, self.latents + self.observed))

    def _apply(self, program: Program, h: np.ndarray, u: np.ndarray) -> np.ndarray:
        z = np.concatenate([h, u], axis=-1)
        values = evaluate(program.at(self.vector), z.reshape(-1, z.shape[-1])).values
        return values.reshape(*z.shape[:-1], -1)

    def rates(self, h: np.ndarray, u: np.ndarray) -> np.ndarray:
        return self._apply(self.dynamics, h, u)

    def observations(self, h: np.ndarray, u: np.ndarray) -> np.ndarray:
        return self._apply(self.readout, h, u)

    @cached_property
    def seen(self) -> dict[int, tuple[int, float]]:
        """Each variable that is an observation less an offset: that column, and the offset."""
        found: dict[int, tuple[int, float]] = {}
        for j in range(self.observed):
            parts = {term.expression: c for term, c in self.row(self.latents + j).items()}
            offset = parts.pop(1.0, 0.0)
            for i in range(self.latents):
                if parts == {("variable", i): 1.0}:
                    found.setdefault(i, (j, offset))
        return found

    @property
    def origin(self) -> np.ndarray:
        """What to add to h, so that each variable in `seen` is its observation."""
        return np.array([self.seen.get(i, (0, 0.0))[1] for i in range(self.latents)])


@lru_cache(maxsize=20_000)
def _summand(
    family: tuple[tuple[float, ...], Expression], factor: Expression, first: int, added: bool
) -> np.ndarray:
    rows = _bound(("mul", factor, _expression(*family)), first)
    return np.vstack([rows, [expressions.ADD, len(rows) + 1, 0]]) if added else rows


def velocities(form: Form) -> dict[int, int]:
    """Each variable whose whole derivative is a multiple of one other, and that other.

    Where a pair could be read either way, the variable in the readout is the position.
    """
    n, pairs = form.latents, dict[int, int]()
    read = np.any(
        [term.powers for row, term in form.coefficients if row >= n] or [(0.0,) * n], axis=0
    )
    for i in sorted(range(n), key=lambda i: not read[i]):
        terms = [*form.row(i)]
        for j in set(range(n)) - {i}:
            unused = not {i, j} & {*pairs, *pairs.values()}
            if (
                unused
                and read[i] >= read[j]
                and len(terms) == 1
                and terms[0] == product(len(terms[0].powers), j)
            ):
                pairs[i] = j
    return pairs
