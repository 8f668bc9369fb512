"""Make papermill's overrides mean what was typed, and refuse the ones that cannot."""

import ast
import difflib
from contextlib import suppress
from types import NoneType, UnionType
from typing import Any, get_args, get_origin

INJECTED = "# Parameters\n"
WORDS = {"true": True, "false": False, "none": None, "null": None}


def _literal(text: str) -> Any:
    with suppress(ValueError, SyntaxError):
        return WORDS[text.lower()] if text.lower() in WORDS else ast.literal_eval(text)
    if text.startswith("[") and text.endswith("]"):
        return [item.strip() for item in text[1:-1].split(",")]
    return text


def coerce(name: str, value: Any, kind: Any) -> Any:
    """`value` as the annotated `kind`, reading text such as "1e-3", "false" or "[1, 2]"."""
    options = get_args(kind) if isinstance(kind, UnionType) else (kind,)
    if isinstance(value, str) and str not in options:
        value = _literal(value)
    for option in options:
        if get_origin(option) is list and value is not None:
            items = value if isinstance(value, list | tuple) else [value]
            return [coerce(name, item, get_args(option)[0]) for item in items]
        if type(value) is option or (value is None and option is NoneType):
            return value
    if type(value) in (int, float):
        if float in options or (int in options and float(value).is_integer()):
            return float(value) if float in options else int(value)
        if str in options:
            return str(value)
    raise ValueError(f"{name} must be {getattr(kind, '__name__', kind)}, not {value!r}")


def changed(cell: str, defaults: dict[str, Any]) -> dict[str, str]:
    """The assignments in a cell's source that give one of `defaults` another value."""
    found = {}
    for line in ast.parse(cell).body:
        if isinstance(line, ast.Assign | ast.AnnAssign) and line.value:
            name = ast.unparse(line.targets[0] if isinstance(line, ast.Assign) else line.target)
            if name in defaults and _literal(text := ast.unparse(line.value)) != defaults[name]:
                found[name] = text
    return found


def _kind(line: ast.AnnAssign) -> Any:
    """A default of None is a value that may be given, too.

    `papermill --help-notebook` would skip a parameter that said so with `| None`.
    """
    kind = eval(ast.unparse(line.annotation))
    return kind | None if line.value and ast.unparse(line.value) == "None" else kind


def check(namespace: dict[str, Any]) -> None:
    """Check and convert, in a notebook's `globals()`, whatever papermill injected."""
    cells = namespace.get("In", [])
    position = next((i for i, cell in enumerate(cells) if cell.startswith(INJECTED)), None)
    if position is None:
        return
    declared = {
        ast.unparse(line.target): _kind(line)
        for line in ast.parse(cells[position - 1]).body
        if isinstance(line, ast.AnnAssign)
    }
    for line in ast.parse(cells[position]).body:
        assert isinstance(line, ast.Assign)
        name = ast.unparse(line.targets[0])
        if name not in declared:
            nearest = difflib.get_close_matches(name, declared, n=1, cutoff=0)[0]
            raise ValueError(
                f"unknown parameter {name!r}; did you mean {nearest!r}? "
                f"This notebook takes {', '.join(declared)}."
            )
        namespace[name] = coerce(name, namespace[name], declared[name])
