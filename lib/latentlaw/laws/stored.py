"""Forms and laws as plain data. Reading checks every field, since a file may hold anything."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np

from latentlaw.data.scales import Scales
from latentlaw.laws.kernels.expressions import ARITY, Expression, combination
from latentlaw.laws.law import Law
from latentlaw.laws.placement import Examples
from latentlaw.laws.terms import Form, Term
from latentlaw.laws.verdict import Candidate
from latentlaw.support.checks import (
    checked_array,
    checked_flag,
    checked_list,
    checked_number,
    checked_text,
    checked_texts,
    require_integer,
)

MOST_VARIABLES, MOST_TERMS, DEEPEST, LARGEST_POWER = 1000, 10_000, 100, 100

Stored = dict[str, Any]


def real(name: str, value: Any, limit: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < limit:
        raise ValueError(f"{name} must be a number of a size below {limit}, not {value!r:.40}")
    return float(value)


def misfit(value: Any) -> float:
    return math.inf if value == math.inf else checked_number("an error", value)


def _index(name: str, value: Any, stop: int) -> int:
    require_integer(name, value, 0)
    if value >= stop:
        raise ValueError(f"{name} is {value}, and must be below {stop}")
    return value


def _expression(stored: Any, leaves: dict[str, int], depth: int = 0) -> Expression:
    if not isinstance(stored, list | tuple):
        return real("a number in a term", stored)
    name, *arguments = stored
    if name in leaves:
        (index,) = arguments
        return name, _index(name, index, leaves[name])
    if ARITY.get(name) != len(arguments) or depth > DEEPEST:
        raise ValueError("a term has an unknown operation, or is nested too deeply")
    parts = [_expression(argument, leaves, depth + 1) for argument in arguments]
    if name not in ("add", "mul") and not any(map(_varies, parts)):
        raise ValueError("a term holds a function of plain numbers")
    real("a power", _degree((name, *parts)), LARGEST_POWER)
    return name, *parts


def _degree(expression: Expression) -> float:
    """Powers of powers multiply, and SymPy would work out every digit of a factor under them."""
    if not isinstance(expression, tuple) or expression[0] not in ARITY:
        return 1.0
    name, *parts = expression
    plain = name == "pow" and not _varies(parts[1])
    return max(map(_degree, parts)) * (max(1, abs(real("a power", parts[1]))) if plain else 1)


def _varies(expression: Expression) -> bool:
    return isinstance(expression, tuple) and (
        expression[0] not in ARITY or any(map(_varies, expression[1:]))
    )


def form_to_dict(form: Form) -> Stored:
    entries = [
        [row, *term, c, (row, term) in form.fixed] for (row, term), c in form.coefficients.items()
    ]
    plain = {name: getattr(form, name) for name in ("latents", "observed", "h0", "named")}
    return plain | {"entries": entries, "labels": [*form.labels.items()]}


def form_from_dict(stored: Stored, observed: int, controls: int) -> Form:
    n = _index("latents", stored["latents"], MOST_VARIABLES)
    if not n or stored["observed"] != observed or not 0 < len(stored["entries"]) < MOST_TERMS:
        raise ValueError("a form's sizes do not match its names")
    named = {name: real(name, value) for name, value in stored["named"].items()}
    coefficients, fixed = {}, set()
    for row, powers, shape, inner, widths, c, defining in stored["entries"]:
        if len(powers) != n + controls or len(inner) != len(widths):
            raise ValueError("a term has the wrong number of powers or constants")
        leaves = {"variable": n + controls, "inner": len(inner), "constant": len(named)}
        term = Term(
            tuple(real("a power", p, LARGEST_POWER) for p in powers),
            None if shape is None else _expression(shape, leaves),
            *(tuple(real("a constant", v) for v in values) for values in (inner, widths)),
        )
        coefficients[entry := (_index("a row", row, n + observed), term)] = real("a constant", c)
        fixed |= {entry} if checked_flag("a term's mark", defining) else set()
    h0 = None if stored["h0"] is None else checked_array("h0", stored["h0"], n)
    labels = {_index("a label", i, n): checked_text("a label", s) for i, s in stored["labels"]}
    return Form(n, observed, coefficients, frozenset(fixed), h0, named, labels)


def names_from(stored: Any) -> tuple[str, list[str], list[str]]:
    time, observed, controls = stored
    observed, controls = (checked_texts("the names", each) for each in (observed, controls))
    if len({*observed, *controls}) < len(observed + controls):
        raise ValueError("two columns have one name")
    return checked_text("a name", time), observed, controls


def _errors(stored: Stored, form: Form) -> np.ndarray:
    return checked_array("standard_errors", stored["standard_errors"], len(form.vector), above=None)


def candidate_to_dict(candidate: Candidate) -> Stored:
    return vars(candidate) | {"form": form_to_dict(candidate.form)}


def candidate_from_dict(stored: Stored, observed: int, controls: int) -> Candidate:
    form, chance = form_from_dict(stored["form"], observed, controls), stored["probability"]
    return Candidate(
        checked_text("kind", stored["kind"]),
        form,
        _errors(stored, form),
        misfit(stored["error"]),
        None if chance is None else real("a probability", chance, 1.001),
        checked_text("reason", stored["reason"]),
    )


def law_to_dict(law: Law) -> Stored:
    parts = {"scales": asdict(law.scales), "examples": asdict(law.examples)}
    plain = {name: getattr(law, name) for name in law.__dataclass_fields__}
    return plain | parts | {"form": form_to_dict(law.form)}


def law_from_dict(stored: Stored) -> Law:
    names, scales = names_from(stored["names"]), Scales.from_dict(stored["scales"])
    observed, controls, examples = len(names[1]), len(names[2]), stored["examples"]
    form, step = form_from_dict(stored["form"], observed, controls), real("step", stored["step"])
    t = checked_array("the examples' times", examples["t"], None)
    states = checked_array("the examples", examples["states"], None, form.latents, above=None)
    x = checked_array(
        "their observations", examples["x"], len(states), len(t), observed, above=None
    )
    if (len(scales.x_mean), len(scales.u_mean)) != (observed, controls) or not x.size:
        raise ValueError("a law's scales or examples do not match its names")
    if not step > 1e-4 * scales.time:
        raise ValueError("a law's step is far shorter than its data's")
    frequencies = [real("a frequency", f) for f in stored["frequencies"]]
    errors = checked_list(
        "frequency_errors", stored.get("frequency_errors", [0] * len(frequencies))
    )
    if len(errors) != len(frequencies):
        raise ValueError("a law needs an error for each frequency")
    return Law(
        checked_text("kind", stored["kind"]),
        form,
        misfit(stored["error"]),
        frequencies,
        [checked_number("an error", error) for error in errors],
        _errors(stored, form),
        names,
        scales,
        step,
        Examples(t, states, x),
        real("phase", stored["phase"]),
        checked_number("phase_error", stored.get("phase_error", 0)),
        {name: [real("a range", v) for v in (a, b)] for name, (a, b) in stored["ranges"].items()},
    )


def migrated(stored: Stored) -> Stored:
    """A law or a candidate of format 1 or 2, as format 3 has it.

    Terms were powers times a sine or cosine, and errors followed the sorted order of the terms.
    """
    form, entries = stored["form"], []
    for row, powers, trig, wave, c, fixed in sorted(form["entries"], key=lambda entry: entry[:4]):
        shape = (trig, combination(real("a wave number", w) for w in wave)) if trig else None
        entries.append([row, powers, shape, (), (), c, fixed])
    h0, free = form["h0"] if form["h0"].ndim == 1 else None, sum(not e[-1] for e in entries)
    errors = [misfit(error) for error in stored.get("standard_errors", [0.0] * free)]
    errors += [0.0] * (0 if h0 is None else len(h0))
    return stored | {
        "form": form | {"entries": entries, "h0": h0, "named": {}, "labels": []},
        "standard_errors": np.array(errors, float),
        "examples": stored.get("atlas"),
        "probability": None,
        "reason": "",
        "phase": 0.0,
        "ranges": {},
    }
