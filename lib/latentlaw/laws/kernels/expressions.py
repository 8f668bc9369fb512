"""Expressions as nested tuples, and their values and derivatives at many points at once.

An expression is a number, a leaf such as ("variable", 0), or (operation, *arguments). It is data:
nothing in one is ever evaluated as code.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from latentlaw.support.compiling import compiled

Expression = Any

LEAVES = ("variable", "inner", "constant")
"""An entry of z = (h, u); a constant inside one term; a constant shared by a whole form."""

ARITY = {"add": 2, "mul": 2, "pow": 2, "atan2": 2}
ARITY |= dict.fromkeys(("exp", "log", "sin", "cos", "abs", "sign", "tanh", "logistic"), 1)
"""`log`, and `pow` with any but a whole number, act on their argument's absolute value."""

VARIABLE, INNER, CONSTANT, ADD, MUL, POW, ATAN2, EXP, LOG, SIN, COS, ABS, SIGN = range(13)
TANH, LOGISTIC, NUMBER, WHOLE = range(13, 17)
CODES = {name: code for code, name in enumerate((*LEAVES, *ARITY))}
CHUNK = 64
"""Points that pass through the operations together."""


def nested(operation: str, parts: Sequence[Expression], empty: float) -> Expression:
    """The sum or product of any number of parts."""
    result = parts[0] if parts else empty
    for part in parts[1:]:
        result = (operation, result, part)
    return result


def combination(weights: Iterable[float]) -> Expression:
    """A weighted sum of the variables."""
    parts = [
        ("variable", i) if w == 1 else ("mul", float(w), ("variable", i))
        for i, w in enumerate(weights)
        if w
    ]
    return nested("add", parts, 0.0)


@lru_cache(maxsize=20_000)
def instructions(expression: Expression) -> np.ndarray:
    """Rows of (code, argument, number), operands first.

    The last operand is the row above. A first one lies `argument` rows up.
    """
    if not isinstance(expression, tuple):
        return np.array([[NUMBER, 0, expression]], float)
    name, *arguments = expression
    if name in LEAVES:
        return np.array([[CODES[name], arguments[0], 0]], float)
    if name == "pow" and not isinstance(power := arguments[1], tuple) and power == int(power):
        return np.vstack([instructions(arguments[0]), [WHOLE, 1, power]])
    parts = [instructions(argument) for argument in arguments]
    return np.vstack([*parts, [CODES[name], len(parts[-1]) + 1 if parts[1:] else 1, 0]])


class Tape(NamedTuple):
    """Several expressions' instructions. A CONSTANT's argument is its column of derivatives."""

    codes: np.ndarray
    arguments: np.ndarray
    numbers: np.ndarray
    bounds: np.ndarray  # where each expression begins, and the end

    @classmethod
    def of(cls, rows: Sequence[np.ndarray]) -> "Tape":
        codes, arguments, numbers = np.concatenate([np.empty((0, 3)), *rows]).T
        bounds = np.cumsum([0, *map(len, rows)])
        return cls(codes.astype(np.int64), arguments.astype(np.int64), numbers.copy(), bounds)

    def scratch(self) -> np.ndarray:
        return np.empty((np.diff(self.bounds).max(initial=1), CHUNK))


@compiled(error_model="numpy", nogil=True, _nrt=False)
def forward(tape: Tape, row: int, z: np.ndarray, first: int, count: int, v: np.ndarray) -> int:
    """Fill `v` with every instruction's value at `count` points; return the result's index."""
    start = tape.bounds[row]
    for i in range(tape.bounds[row + 1] - start):
        code, argument = tape.codes[start + i], tape.arguments[start + i]
        number, a, b = tape.numbers[start + i], max(0, i - argument), max(0, i - 1)
        if code == VARIABLE:
            for p in range(count):
                v[i, p] = z[first + p, argument]
        elif code in (NUMBER, CONSTANT):
            for p in range(count):
                v[i, p] = number
        elif code == ADD:
            for p in range(count):
                v[i, p] = v[a, p] + v[b, p]
        elif code == MUL:
            for p in range(count):
                v[i, p] = v[a, p] * v[b, p]
        else:
            for p in range(count):
                v[i, p] = _value(code, v[a, p], v[b, p], number)
    return tape.bounds[row + 1] - start - 1


@compiled(error_model="numpy", forceinline=True)
def _value(code: int, a: float, b: float, number: float) -> float:
    if code == WHOLE:
        return a * a if number == 2 else a ** int(number)
    if code == SIN:
        return np.sin(a)
    if code == COS:
        return np.cos(a)
    if code == EXP:
        return np.exp(a)
    if code == LOGISTIC:
        return 1 / (1 + np.exp(-a))
    if code == POW:
        return abs(a) ** b
    if code == LOG:
        return np.log(abs(a) + 1e-300)
    if code == TANH:
        return np.tanh(a)
    if code == ATAN2:
        return np.arctan2(a, b)
    return abs(a) if code == ABS else np.sign(a)


@compiled(error_model="numpy", forceinline=True)
def _slopes(code: int, a: float, b: float, number: float, value: float) -> tuple[float, float]:
    """The derivatives of `_value` by a and by b."""
    if code == WHOLE:
        return 2 * a if number == 2 else number * a ** int(number - 1), 0.0
    if code == SIN:
        return np.cos(a), 0.0
    if code == COS:
        return -np.sin(a), 0.0
    if code == EXP:
        return value, 0.0
    if code == LOGISTIC:
        return value * (1 - value), 0.0
    if code == POW:
        return (b * value / a, value * np.log(abs(a))) if a else (0.0, 0.0)
    if code == LOG:
        return 1 / a if a else 0.0, 0.0
    if code == TANH:
        return 1 - value * value, 0.0
    if code == ATAN2:
        return b / (a * a + b * b), -a / (a * a + b * b)
    return np.sign(a) if code == ABS else 0.0, 0.0


@compiled(error_model="numpy", nogil=True, _nrt=False)
def _differentiate(
    tape: Tape, z: np.ndarray, values: np.ndarray, by_state: np.ndarray, by_constant: np.ndarray,
    v: np.ndarray, adjoint: np.ndarray,
) -> None:  # fmt: skip
    for first in range(0, len(z), CHUNK):
        count = min(CHUNK, len(z) - first)
        for row in range(len(tape.bounds) - 1):
            start, last = tape.bounds[row], forward(tape, row, z, first, count, v)
            for p in range(count):
                values[first + p, row], adjoint[last, p] = v[last, p], 1.0
            for i in range(last if by_state.size + by_constant.size else -1, -1, -1):
                code, argument = tape.codes[start + i], tape.arguments[start + i]
                number, a, b = tape.numbers[start + i], max(0, i - argument), max(0, i - 1)
                if code == VARIABLE:
                    for p in range(count if argument < by_state.shape[2] else 0):
                        by_state[first + p, row, argument] += adjoint[i, p]
                elif code == CONSTANT:
                    for p in range(count if argument < by_constant.shape[1] else 0):
                        by_constant[first + p, argument] += adjoint[i, p]
                elif code == ADD:
                    for p in range(count):
                        adjoint[a, p] = adjoint[b, p] = adjoint[i, p]
                elif code == MUL:
                    for p in range(count):
                        adjoint[a, p] = adjoint[i, p] * v[b, p]
                        adjoint[b, p] = adjoint[i, p] * v[a, p]
                elif code != NUMBER:
                    for p in range(count):
                        by_a, by_b = _slopes(code, v[a, p], v[b, p], number, v[i, p])
                        adjoint[b, p] = adjoint[i, p] * by_b
                        adjoint[a, p] = adjoint[i, p] * by_a


class Evaluated(NamedTuple):
    values: np.ndarray  # (points, expressions)
    by_state: np.ndarray  # (points, expressions, states)
    by_constant: np.ndarray  # (points, columns)


def evaluate(tape: Tape, z: np.ndarray, states: int = 0, columns: int = 0) -> Evaluated:
    """A tape at the rows of `z`, with derivatives by its first `states` variables and `columns`."""
    shape = len(z), len(tape.bounds) - 1
    result = Evaluated(np.empty(shape), np.zeros((*shape, states)), np.zeros((len(z), columns)))
    _differentiate(tape, np.ascontiguousarray(z, float), *result, v := tape.scratch(), v.copy())
    return result
