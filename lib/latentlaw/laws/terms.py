"""Closed forms as sums of terms. Every kind of law in this package is a `Form`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np


@dataclass(frozen=True, order=True)
class Term:
    """A product of powers of z = (h, u), times an optional sine or cosine of wave . z."""

    powers: tuple[float, ...]
    trig: str = ""
    wave: tuple[float, ...] = ()

    def __call__(self, z: np.ndarray) -> np.ndarray:
        value = np.ones(z.shape[:-1])
        for i in np.flatnonzero(self.powers):
            value = value * z[..., i] ** self.powers[i]
        return value * getattr(np, self.trig)(z @ self.wave) if self.trig else value


def product(size: int, *variables: int) -> Term:
    """The product of the listed variables, out of `size`; of none, the constant 1."""
    return Term(tuple(float(variables.count(i)) for i in range(size)))


def sinusoid(wave: Iterable[float]) -> tuple[Term, Term]:
    """The sine and cosine whose sum is a sine with a free offset."""
    numbers = tuple(map(float, wave))
    return Term((0.0,) * len(numbers), "sin", numbers), Term((0.0,) * len(numbers), "cos", numbers)


Entry = tuple[int, Term]
"""A term's place: rows below n are the derivatives h', and the rest are the observations."""


@dataclass(frozen=True)
class Form:
    """h' = sum of coefficient * term, x = sum of coefficient * term, and the initial state.

    Entries in `fixed` define the coordinates and are never fitted. `h0` is (n,) where all
    trajectories share it, and otherwise (K, n) for those last fitted.
    """

    latents: int
    observed: int
    coefficients: Mapping[Entry, float]
    h0: np.ndarray
    fixed: frozenset[Entry] = frozenset()

    @property
    def shared(self) -> bool:
        return self.h0.ndim == 1

    @property
    def turning(self) -> bool:
        """Whether every variable changes at a constant rate."""
        field = (term for row, term in self.coefficients if row < self.latents)
        return not any(any(term.powers) or term.trig for term in field)

    @property
    def free(self) -> list[Entry]:
        """The fitted entries, the field's first."""
        return sorted(entry for entry in self.coefficients if entry not in self.fixed)

    @property
    def size(self) -> int:
        """The number of terms; a sine and cosine of the same wave count as one."""
        return len({(row, term.powers, term.wave) for row, term in self.coefficients})

    def row(self, index: int) -> dict[Term, float]:
        return {term: c for (row, term), c in self.coefficients.items() if row == index}

    def including(self, entries: Iterable[Entry]) -> "Form":
        """The same law, with further entries that start at zero."""
        return replace(self, coefficients=dict.fromkeys(entries, 0.0) | dict(self.coefficients))

    def without(self, entries: Iterable[Entry]) -> "Form":
        dropped = set(entries)
        kept = {entry: c for entry, c in self.coefficients.items() if entry not in dropped}
        return replace(self, coefficients=kept)

    def to_dict(self) -> dict[str, Any]:
        entries = [
            [row, term.powers, term.trig, term.wave, c, (row, term) in self.fixed]
            for (row, term), c in self.coefficients.items()
        ]
        return {
            "latents": self.latents,
            "observed": self.observed,
            "h0": self.h0,
            "entries": entries,
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Form":
        coefficients, fixed = {}, set()
        for row, powers, trig, wave, c, defining in stored["entries"]:
            entry = row, Term(tuple(powers), trig, tuple(wave))
            coefficients[entry] = c
            if defining:
                fixed.add(entry)
        return cls(
            stored["latents"], stored["observed"], coefficients, stored["h0"], frozenset(fixed)
        )

    def rates(self, h: np.ndarray, u: np.ndarray) -> np.ndarray:
        z, f = np.concatenate([h, u], axis=-1), np.zeros(h.shape)
        for (row, term), c in self.coefficients.items():
            if row < self.latents:
                f[..., row] += c * term(z)
        return f
