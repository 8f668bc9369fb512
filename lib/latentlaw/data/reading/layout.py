"""Find the table in a text file: its separator, its header and the columns asked for."""

import csv
import difflib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

SEPARATORS = ("\t", ";", "|", ",", " ")
COMMENT = re.compile(r"\s*(#(?!N/A|[A-Z/0]+[!?])|%|//)+")
"""What starts a comment. A spreadsheet's #N/A or #DIV/0! is a cell."""

SPACED = r"\s*(?:[-+]?\d+(?:,\d+)?(?:[eE][-+]?\d+)?(?:\s+|$)){2,}"
"""A row of numbers with decimal commas and spaces between them."""

Column = str | int


@dataclass(frozen=True)
class Layout:
    separator: str
    header: list[str]  # empty where the file has none
    first: int  # the index of the first line of data


def fold(name: str) -> str:
    return " ".join(name.split()).casefold()


def split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _cells(line: str, separator: str) -> list[str]:
    cells = [cell.strip() for cell in next(split([line], separator), [])]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _measured(cells: list[str]) -> int:
    """How many cells look like a number, a date or a clock time."""
    shape = r"[-+−]?[.,]?\d[\d.,]*([eE][-+]?\d+)?|\d+[-/:.]\d+[-/:.]\d[\d\s:.,+TZAPM-]*"
    return sum(bool(re.fullmatch(shape, cell)) for cell in cells)


def _separator(lines: list[str]) -> str:
    """The first separator that divides most of the lines and sets a number apart."""
    sample = [line for line in lines if line.strip() and not COMMENT.match(line)][-60:]
    for separator in SEPARATORS:
        rows = [_cells(line, separator) for line in sample if separator in line.strip(" ")]
        spaced = separator == "," and all(re.fullmatch(SPACED, line) for line in sample[-3:])
        if 2 * sum(_measured(row) > 0 for row in rows) > len(sample) and not spaced:
            return separator
    return "\t"


def find(lines: list[str], names: Sequence[str]) -> Layout:
    """The layout of a file that starts with `lines`, and should have the columns `names`."""
    separator, wanted = _separator(lines), {fold(name) for name in names}
    rows = [
        _cells(line[mark.end() :] if (mark := COMMENT.match(line)) else line, separator)
        for line in lines
    ]
    data = [i for i, row in enumerate(rows) if _measured(row) and not COMMENT.match(lines[i])]
    if not data:
        raise ValueError(f"too little data: the first {len(lines)} lines hold no row of numbers")
    usual = sorted(_measured(rows[i]) for i in data)[len(data) // 2]
    full = next(i for i in data if _measured(rows[i]) >= usual)
    named = [i for i in range(full + 1) if wanted and wanted <= set(map(fold, rows[i]))]
    texts = [i for i in range(full) if rows[i] and _measured(rows[i]) < len(rows[i]) / 2]
    width = len(rows[full])
    titles = named or [i for i in texts if len(rows[i]) >= min(2, width)] or texts
    if not titles:
        return Layout(separator, [], data[0])
    header, first = rows[titles[-1]], next((i for i in data if i > titles[-1]), full)
    if separator == "," and (len(header), width) == (1, 2) and named:
        return Layout("\t", header, first)  # one column, with decimal commas
    if len(header) < width or (separator == " " and len(header) != width):
        if named:
            raise ValueError(
                f"line {titles[-1] + 1} names {len(header)} columns, but line {full + 1} has "
                f"{width}, so they cannot be matched. Give columns by position, counted from 0."
            )
        header = header if names else []
    return Layout(separator, header, first)


def position(column: Column, header: Sequence[str]) -> int:
    """A column's index. Spaces and letter case in a name matter only to break a tie."""
    if not isinstance(column, str):
        if column < 0:
            raise ValueError(f"column positions count from 0; got {column}")
        return column
    exact = [i for i, name in enumerate(header) if name.strip() == column.strip()]
    found = exact or [i for i, name in enumerate(header) if fold(name) == fold(column)]
    if len(found) > 1:
        raise ValueError(f"columns {found} are all called {column!r}; give one by its position")
    if not header:
        raise ValueError(
            f"the file has no header to hold {column!r}; give positions, counted from 0"
        )
    if not found:
        folded = {fold(name): name for name in header}
        nearest = folded[difflib.get_close_matches(fold(column), folded, n=1, cutoff=0)[0]]
        raise ValueError(
            f"no column is called {column!r}; did you mean {nearest!r}? "
            f"The columns are {', '.join(map(repr, header))}."
        )
    return found[0]
