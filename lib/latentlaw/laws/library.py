"""The terms that an equation may hold, each with its cost in nats: minus its log-prior.

A term with inner constants is offered at a few values that suit the data, and the fit refines them.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, combinations_with_replacement, permutations
from itertools import product as grid

import numpy as np

from latentlaw.laws.kernels.expressions import Expression, combination, nested
from latentlaw.laws.terms import Term, product

Offer = tuple[Term, float]

TERM, FACTOR = 1.0, 0.9
"""What any term costs, and each factor in it. Each variable in it also pays for its choice."""

FUNCTION, CONSTANT = 3.5, 1.0
"""What a function costs, for the choice among them, and each constant inside it."""

MOST = 700
"""Only this many of the cheapest offers are kept."""

K, M = ("inner", 0), ("inner", 1)


def _over(denominator: Expression) -> Expression:
    return ("pow", denominator, -1.0)


class Library:
    """Terms for the points `z` = (h, u), of which the first `states` columns are h, and the
    next `spare` are left alone.

    `positions` are the variables that may stand inside functions. Of those, `angles` are in
    radians or degrees.
    """

    def __init__(
        self,
        z: np.ndarray,
        states: int,
        positions: Sequence[int],
        angles: Sequence[int] = (),
        spare: int = 0,
    ) -> None:
        self.z, self.size, self.states = z, z.shape[1], states
        self.positions, self.angles, self.first_control = positions, angles, states + spare
        self.low, self.high = z.min(axis=0), z.max(axis=0)
        self.span, self.reach = self.high - self.low, np.abs(z).max(axis=0)
        self.pick = float(np.log(states))
        self.factor = FACTOR + self.pick
        self.function = FUNCTION + self.pick

    def _powers(self, *variables: int) -> tuple[float, ...]:
        return product(self.size, *variables).powers

    def monomials(self, degree: int) -> Iterator[Offer]:
        for d in range(degree + 1):
            for variables in combinations_with_replacement(range(self.states), d):
                yield (
                    product(self.size, *variables),
                    TERM + FACTOR * d + self.pick * len({*variables}),
                )

    def _carried(
        self,
        shape: Expression,
        cost: float,
        inner: Sequence[Sequence[float]] = ((),),
        widths: tuple[float, ...] = (),
        base: tuple[int, ...] = (),
        carriers: Sequence[int] | None = None,
    ) -> Iterator[Offer]:
        """A shape at each of its `inner` values, alone and times each of the `carriers`."""
        cost += TERM + CONSTANT * len(widths)
        for extra in [(), *((i,) for i in (range(self.states) if carriers is None else carriers))]:
            for values in inner:
                term = Term(self._powers(*base, *extra), shape, tuple(map(float, values)), widths)
                yield term, cost + self.factor * len(extra)

    def _units(self, i: int) -> list[float]:
        """The factors that could turn a variable into radians."""
        steps = np.median(np.abs(np.diff(self.z[:, i])))
        return [k for k in (1.0, np.pi / 180) if k * self.span[i] > 0.05 and k * steps < 1]

    def _angle(self, i: int, unit: float) -> Expression:
        return combination(unit * np.eye(self.size)[i])

    def sines(self) -> Iterator[Offer]:
        for i in self.positions:
            cost = self.factor if i in self.angles else self.function
            for unit, name in grid(self._units(i), ("sin", "cos")):
                yield from self._carried(
                    (name, self._angle(i, unit)), cost + 2.5 * (unit != 1 and i not in self.angles)
                )

    def waves(self) -> Iterator[Offer]:
        """Sines of any frequency and phase, of differences, and their products."""
        waves: list[tuple[int, Expression]] = []
        for i in self.positions:
            x, centre = ("variable", i), self.low[i] + self.span[i] / 2
            ks = np.array([1.5, 3, 5, 7.5, 10, 13, 16, 20]) / self.span[i]
            cost, inside = self.function + 1, ("mul", K, x)
            if abs(centre) < 2 * self.span[i]:
                for name in ("sin", "cos"):
                    yield from self._carried((name, inside), cost, ks[:, None], (0,), carriers=())
            phased = [(k, phase - k * centre) for k in ks for phase in (0.4, 0.4 + np.pi / 2)]
            yield from self._carried(("sin", ("add", inside, M)), cost, phased, (0, 2), carriers=())
            for unit in self._units(i)[:1]:
                waves += [(i, (name, self._angle(i, unit))) for name in ("sin", "cos")]
        for i, j in combinations(self.positions, 2):
            for unit in set(self._units(i)[:1]) & set(self._units(j)):
                apart = combination(unit * (np.eye(self.size)[i] - np.eye(self.size)[j]))
                for name, more in (("sin", 1), ("cos", 2)):
                    yield from self._carried((name, apart), self.function + more, carriers=())
        each = FACTOR + np.log(max(1, len(waves)))
        for count in (2, 3):
            for parts in combinations_with_replacement(waves, count):
                shape = nested("mul", [wave for _, wave in parts], 1.0)
                yield from self._carried(
                    shape, self.function + 0.5 + each * (count - 1), carriers=()
                )
        for (i, wave), (_, other) in permutations(waves, 2):
            if np.ptp(np.sign(Term(self._powers(), other)(self.z))) == 0:
                ratio = ("mul", wave, _over(other))
                if wave[1] == other[1]:  # a tangent or a cotangent
                    yield from self._carried(ratio, self.function + 2, carriers=())
                    for third in (third for k, third in waves if k != i):
                        shape = ("mul", third, ratio)
                        yield from self._carried(shape, self.function + 2 + each, carriers=())
        for i, (j, wave) in grid(self.positions, waves):
            if i != j and self.low[i] * self.high[i] > 0:
                inverse = Term(tuple(-np.eye(self.size)[i]), wave)
                yield inverse, TERM + self.function + self.factor + 1.5

    def powers(self) -> Iterator[Offer]:
        """Negative and real powers, logarithms and x|x|."""
        for i in range(self.states):
            x, others = ("variable", i), [j for j in range(self.states) if j != i]
            if self.low[i] < 0 < self.high[i]:
                yield from self._carried(("abs", x), self.function + 0.5, base=(i,), carriers=())
            if i not in self.positions:
                continue
            for p in range(1, 5) if self.low[i] * self.high[i] > 0 else ():
                for extra in [(), *((j,) for j in others)]:
                    powers = np.array(self._powers(*extra)) - p * np.eye(self.size)[i]
                    cost = TERM + 2 + self.pick + FACTOR * p + self.factor * len(extra)
                    yield Term(tuple(powers.tolist())), cost
            if self.low[i] > -0.02 * self.span[i]:
                yield from self._carried(("pow", x, 0.5), self.function + 0.5, carriers=others)
                exponents = [0.3, 0.8, 1.4, 2.4, 3.6] + [-0.5, -1.5, -2.5] * bool(self.low[i] > 0)
                shape, values = ("pow", x, K), np.c_[exponents]
                yield from self._carried(shape, self.function + 1, values, (1,), carriers=others)
                logarithm, values = ("log", ("mul", K, x)), np.c_[[0.5, 3]] / self.reach[i]
                yield from self._carried(logarithm, self.function, values, (0,))

    def saturations(self) -> Iterator[Offer]:
        """Exponentials, sigmoids, and rational and Hill terms."""
        for i in self.positions:
            x, span, cost = ("variable", i), self.span[i], self.function
            ks = np.array([-14, -6, -2.5, -1, 1, 2.5, 6]) / span
            if self.reach[i] < 20 * span:
                yield from self._carried(("exp", ("mul", K, x)), cost + 0.5, ks[:, None], (0,))
            centres = self.low[i] + span * np.array([-0.5, 0, 0.25, 0.5, 0.75, 1, 1.5])
            steps = [*grid(np.array([-14, -5, 5, 14]) / span, centres[1:-1])]
            steps += grid(np.array([-2.5, 2.5]) / span, centres[::2])
            sigmoid = ("logistic", ("mul", K, ("add", x, ("mul", -1.0, M))))
            yield from self._carried(sigmoid, cost, steps, (0, span), carriers=())
            if self.low[i] < 0 < self.high[i]:
                shape, ks = ("tanh", ("mul", K, x)), np.c_[[1, 3, 8]] / self.reach[i]
                yield from self._carried(shape, cost + 1, ks, (0,), carriers=())
            halves = np.c_[[0.015, 0.05, 0.15, 0.4, 1.2]] * self.reach[i]
            others = [j for j in range(self.states) if j != i]
            square = _over(("add", K, ("pow", x, 2.0)))
            for base, more in (((i, i), 0), ((i,), 0.5), ((), 0.5)):
                yield from self._carried(square, cost + more, halves**2, (0,), base, others)
            if self.low[i] > -0.02 * span:
                for base, more in (((i,), -0.5), ((), 1)):
                    shape = _over(("add", K, x))
                    yield from self._carried(shape, cost + more, halves, (0,), base, others)
                hill = _over(("add", 1.0, ("pow", ("mul", x, _over(K)), M)))
                values = [*grid(self.low[i] + span * np.array([0.15, 0.4, 0.8]), (-4, 4))]
                yield from self._carried(hill, cost, values, (0, 0), carriers=())

    def distances(self) -> Iterator[Offer]:
        """Central forces about the origin, and forces between two variables."""
        groups = [*combinations(self.positions, 2), *combinations(self.positions, 3)]
        for group in groups:
            square = nested("add", [("pow", ("variable", i), 2.0) for i in group], 0.0)
            cost = self.function + np.log(len(groups))
            for i in group:
                yield from self._carried(("pow", square, -1.5), cost, base=(i,), carriers=())
                yield from self._carried(square, cost + 1, base=(i,), carriers=())
                values = np.c_[[-2.1, -1.2, -0.6, 0.5]]
                yield from self._carried(("pow", square, K), cost + 1, values, (0.7,), (i,), ())
        for i, j in combinations(self.positions, 2):
            apart = combination(np.eye(self.size)[i] - np.eye(self.size)[j])
            cost = self.function + 1
            yield from self._carried(("pow", apart, 3.0), cost, carriers=())
            crossing = np.ptp(np.sign(self.z[:, i] - self.z[:, j])) > 0
            values = np.c_[[-0.5, 1] if crossing else [-4, -3, -1.6, -0.5, 1]]
            shape = ("mul", apart, ("pow", apart, K))
            yield from self._carried(shape, cost + 1, values, (1,), carriers=())

    def driven(
        self, offers: Sequence[Offer], powers: Sequence[int] = (1, 2, -1, -2)
    ) -> list[Offer]:
        """The cheapest of `offers`, and of each times a power of a control that varies."""
        result, controls = (
            list(offers),
            np.flatnonzero(self.span[self.first_control :]) + self.first_control,
        )
        for c, p in grid(controls.tolist(), powers):
            if p > 0 or self.low[c] * self.high[c] > 0:
                cost = FACTOR * (abs(p) + (p < 0)) + np.log(len(controls))
                for term, own in offers:
                    raised = (*term.powers[:c], float(p), *term.powers[c + 1 :])
                    result.append((term._replace(powers=raised), own + cost))
        return sorted(result, key=lambda offer: offer[1])[:MOST]

    @property
    def degree(self) -> int:
        return {1: 5, 2: 4, 3: 4, 4: 3}.get(self.states, 3 if self.states <= 8 else 2)

    def plain(self) -> list[Offer]:
        return self.driven([*self.monomials(self.degree), *self.sines()])

    def forces(self) -> list[Offer]:
        """Functions of the positions with no constant inside, and each velocity by itself."""
        velocities = [i for i in range(self.states) if i not in self.positions]
        alone = {product(self.size, i) for i in velocities}
        return [
            o
            for o in self.whole()
            if o[0] in alone or not (o[0].inner or any(o[0].powers[i] for i in velocities))
        ]

    def whole(self) -> list[Offer]:
        kinds = (self.sines, self.waves, self.powers, self.saturations, self.distances)
        return self.driven([*self.monomials(self.degree), *(o for kind in kinds for o in kind())])
