"""CSV, TSV and whitespace tables."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from latentlaw.data.reading import layout
from latentlaw.data.reading.layout import Layout, Row
from latentlaw.data.reading.table import Request, Table, fold

SEPARATORS = ("\t", ";", "|", ",", " ")
COMMENT = re.compile(r"\s*(#(?!N/A|[A-Z/0]+[!?])|%|//)+|```")
"""What starts a comment. A spreadsheet's #N/A or #DIV/0! is a cell."""

DECIMAL_COMMA = r"[-+]?\d+(?:,\d+)?(?:[eE][-+]?\d+)?"
SPACED = rf"\s*(?:{DECIMAL_COMMA}(?:\s+|$)){{2,}}"
"""A row of numbers with decimal commas and spaces between them."""

UNDECODED = "\ufffd"
"""Stands for a byte that the encoding lacks. It does no harm in a comment or an unused column."""

Line = tuple[int, str]


def _lines(file: TextIO) -> Iterator[Line]:
    """Numbered lines. CR CR LF, which Python's csv module leaves on Windows, is one line end."""
    previous = ""
    for number, line in enumerate(file, 1):
        if line != "\r\n" or not previous.endswith("\r"):
            yield number, line
        previous = line


def _split(lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == " ":
        lines = (line.strip().replace("\t", " ") + "\n" if line.strip() else "" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _cells(line: str, separator: str) -> Row:
    return layout.trimmed(next(_split([line], separator), []))


def _separator(sample: list[str]) -> str:
    """The first separator that divides most of the lines and sets a number apart."""
    for separator in SEPARATORS:
        rows = [_cells(line, separator) for line in sample if separator in line.strip(" ")]
        spaced = separator == "," and all(re.fullmatch(SPACED, line) for line in sample[-3:])
        if 2 * sum(bool(layout.measured(row)) for row in rows) > len(sample) and not spaced:
            return separator
    return "\t"


def _titles(line: str, separator: str, names: list[str]) -> Row:
    """A line's cells, without its comment mark unless that begins a wanted name, such as %RH."""
    cells, mark = _cells(line, separator), COMMENT.match(line)
    if not mark or fold(cells[0]) in map(fold, names):
        return cells
    return _cells(line[mark.end() :], separator)


def _one_column(head: list[Line], found: Layout, request: Request) -> bool:
    """Whether what look like two columns are the two halves of numbers with decimal commas."""
    if len(found.header) > 1 or any(not isinstance(c, str) and c > 0 for c in request.columns):
        return False
    if request.names or request.decimal == ".":
        return bool(request.names)
    rows = (line for _, line in head[found.first :] if not COMMENT.match(line))
    if not all(re.fullmatch(rf"\s*(?:{DECIMAL_COMMA}|[^\d,]*)\s*", line) for line in rows):
        return False
    if request.decimal is None:
        number, line = head[found.full]
        raise ValueError(
            f"line {number} is {line!r}, which may be one number or two columns. "
            "Pass decimal=',' for one number, or decimal='.' for two columns."
        )
    return True


def _layout(head: list[Line], request: Request) -> tuple[str, Row, int, int]:
    """The separator, the header, the index of the first line of data, and its count of numbers."""
    lines = [line for _, line in head]
    comments = {i for i, line in enumerate(lines) if COMMENT.match(line)}
    sample = [line for i, line in enumerate(lines) if re.search(r"\d", line) and i not in comments]
    separator = _separator(sample[-layout.SAMPLE :])
    rows = [_titles(line, separator, request.names) for line in lines]
    found = layout.find(rows, request.names, comments)
    header, width = found.header, len(rows[found.full])
    if separator == "," and width <= 2 and _one_column(head, found, request):
        return "\t", header, found.first, 1
    if len(header) < width or (separator == " " and len(header) != width):
        if found.title is not None and {*map(fold, request.names)} & {*map(fold, header)}:
            raise ValueError(
                f"line {head[found.title][0]} names {len(header)} columns, but line "
                f"{head[found.full][0]} has {width}, so they cannot be matched. "
                "Give columns by position, counted from 0."
            )
        header = header if request.names else []
    return separator, header, found.first, len(layout.measured(rows[found.full]))


def _rows(
    lines: Iterable[Line], separator: str, width: int, numbers: int
) -> Iterator[tuple[int, Row]]:
    """Each row with its first line's number. A row of data holds about this many `numbers`."""
    taken: list[int] = []

    def body() -> Iterator[str]:
        for number, line in lines:
            if not COMMENT.match(line):
                taken.append(number)
                yield line

    def swallows_rows(row: Row) -> bool:
        pieces = (piece for cell in row if len(p := cell.splitlines()) > 1 for piece in p)
        return any(len(layout.measured(_cells(p, separator))) >= numbers for p in pieces)

    unclosed = "line {} opens a quotation mark that it does not close; close or remove it"
    try:
        for row in _split(body(), separator):
            number = taken[0]
            if len(taken) > 1 and swallows_rows(row):
                raise ValueError(unclosed.format(number))
            taken.clear()
            if len(row) != width:
                if len(row) < 2 and width != 1 and not "".join(row).strip():
                    continue  # an empty line is a sample only where there is a single column
                width = width or len(row)
                if any(map(str.strip, row[width:])) or (separator == " " and len(row) != width):
                    raise ValueError(
                        f"line {number} has {len(row)} cells where {width} are expected, "
                        "so they cannot be matched to the columns"
                    )
            yield number, row
    except csv.Error:
        if len(taken) == 1:
            raise
        raise ValueError(unclosed.format(taken[0])) from None


def _table(file: TextIO, request: Request, advice: str) -> Table:
    lines = _lines(file)
    start = [(number, line.lstrip("\ufeff")) for number, line in islice(lines, layout.HEAD)]
    head = [(number, line.rstrip("\r\n")) for number, line in start]
    if any("\0" in line for _, line in head):
        raise UnicodeError
    try:
        separator, header, first, numbers = _layout(head, request)
        rows = _rows(chain(start[first:], lines), separator, len(header), numbers)
        table = layout.gather(rows, header, request, "line")
    except UnicodeError:
        raise
    except ValueError as error:
        text = "".join(line for _, line in head)
        if text.isascii() or (request.encoding == "utf-8" and UNDECODED not in text):
            raise
        raise ValueError(f"{error}\nIf the text is not {request.encoding}, {advice}") from None
    for column in table.columns:
        if UNDECODED in f"{column.name}{''.join(column.tolist())}":
            raise UnicodeError
    return table


def read_text(path: Path, request: Request) -> Table:
    advice = "name its encoding, such as encoding='cp1252' or encoding='utf-16'."
    try:
        with path.open(encoding=request.encoding, errors="replace", newline="") as file:
            return _table(file, request, advice)
    except UnicodeError:
        raise ValueError(
            f"{path.name} is not {request.encoding} text. Unless it is a binary file, of which "
            f"only .xlsx and .npz are read, {advice}"
        ) from None
    except csv.Error as error:
        raise ValueError(f"{path.name} is not a table: {error}") from None
