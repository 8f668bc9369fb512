"""Find the table among the rows of a text file or a sheet, and gather the columns asked for."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from statistics import median_high

import pandas as pd

from latentlaw.data.reading.cells import BLANKS
from latentlaw.data.reading.table import Request, Table, fold, locate, require_width

HEAD = 300
"""The table must begin within this many lines."""

SAMPLE = 60
"""The last rows of the head, this many, show what a row of data looks like."""

MEASURED = re.compile(
    r"[-+−]?[.,]?\d[\d.,]*([eE][-+]?\d+)?"
    r"|\d+([-/:.]\d+[-/:.]|-[A-Za-z]{3}-)\d[\d\s:.,+TZAPMUC-]*"
)
"""A number, a date or a clock time."""

_BASE = (
    r"(?:[pnuµμmcdhkMG]?(?:s|m|g|l|L|V|A|N|W|J|K|C|F|T|Hz|Pa|Ω|rad|bar|mol|M)|°[CF]?|%|1|h|hr|d|"
    r"(?i:deg ?[CF]?|min|sec|rpm|ppm|psi|dB|px|yr|a\.u\.|sequence|(?:second|minute|hour|day|year|"
    r"volt|amp|ampere|ohm|metre|meter|degree|radian|count|pixel|unit)s?))(?:\^?-?\d|[²³])?"
)
UNIT = re.compile(rf"\(.*\)|\[.*\]|-|{_BASE}(?:[/*·. ]{_BASE})*")
"""Tells a row of units from a row of names. It decides only names, never values."""

SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average"}

Row = list[str]


@dataclass(frozen=True)
class Layout:
    header: Row  # empty where the file has none
    title: int | None  # the index of the row that names the columns, or comes nearest to it
    first: int  # the index of the first row of data
    full: int  # the index of the first row that has all the usual numbers


def trimmed(cells: Iterable[str]) -> Row:
    row = [cell.strip() for cell in cells]
    while row and not row[-1]:
        row.pop()
    return row


def measured(row: Row) -> set[int]:
    """Where a row has a number, a date or a clock time."""
    return {i for i, cell in enumerate(row) if MEASURED.fullmatch(cell)}


def _worded(row: Row) -> set[int]:
    return {i for i, cell in enumerate(row) if cell.casefold() not in BLANKS} - measured(row)


def _usual(places: list[set[int]]) -> set[int]:
    counts = Counter(i for row in places for i in row)
    return {i for i, count in counts.items() if 2 * count > len(places)}


def _units(row: Row) -> bool:
    words = [row[i] for i in _worded(row)]
    return 2 * sum(bool(UNIT.fullmatch(word)) for word in words) > len(words)


class _Head:
    """A table's first rows, each judged against the columns that usually hold numbers."""

    def __init__(self, rows: list[Row], comments: Collection[int]) -> None:
        self.rows, self.comments = rows, comments
        self.numbers, self.words = [*map(measured, rows)], [*map(_worded, rows)]
        numeric = [i for i in range(len(rows)) if self.numbers[i] and i not in comments]
        if not numeric:
            raise ValueError(f"too little data: the first {len(rows)} lines hold no row of numbers")
        sample = numeric[-SAMPLE:]
        self.usual = _usual([self.numbers[i] for i in sample])
        self.count = median_high(len(self.numbers[i]) for i in sample)
        labels = _usual([self.words[i] for i in sample])
        self.margin = set(range(min(self.usual, default=0))) - labels
        self.data = [
            i for i in numeric if self.numbers[i] & self.usual or not self.words[i] & self.usual
        ]

    def is_full(self, i: int) -> bool:
        """It has all the usual numbers, and no setting's name in an empty column before them."""
        numbers = self.numbers[i]
        enough = numbers >= self.usual and len(numbers) >= self.count
        return enough and not self.words[i] & self.margin

    def is_title(self, i: int) -> bool:
        """A sample is none, however many blanks and notes it has."""
        numbers = self.numbers[i]
        if not numbers or i in self.comments:
            return 2 * len(numbers) < len(self.rows[i])
        return len(self.words[i] & self.usual) > len(numbers & self.usual)

    def is_setting(self, i: int) -> bool:
        """Such as "Rate,100"."""
        name = self.rows[i][0]
        return 0 in self.words[i] & self.usual and not re.search(r"\d", name)


def find(rows: list[Row], names: list[str], comments: Collection[int] = ()) -> Layout:
    """The layout of a table that starts with `rows`. Comments may be a header, but not data."""
    head, wanted = _Head(rows, comments), set(map(fold, names))
    data = head.data
    fulls = [*filter(head.is_full, data)] or data
    full = fulls[0]
    named = [i for i, row in enumerate(rows[: data[-1]]) if names and wanted <= {*map(fold, row)}]
    named = [i for i in named if i <= full] or named[:1]
    texts = [*filter(head.is_title, range(full))]
    titles = named or [i for i in texts if len(rows[i]) >= min(2, len(rows[full]))] or texts
    if not titles:
        return Layout([], None, next(i for i in data if i == full or not head.is_setting(i)), full)
    title = titles[-1]
    first = next(i for i in data if i > title)
    full = next((i for i in fulls if i > title), first)
    while not named and _units(rows[title]) and title - 1 in titles:
        if len(head.words[title - 1]) < len(rows[full]):
            break
        title -= 1
    return Layout(rows[title], title, first, full)


def gather(rows: Iterable[tuple[int, Row]], header: Row, request: Request, word: str) -> Table:
    """The wanted columns of numbered rows. An empty row is a blank sample if rows are counted."""
    positions, names = locate(request.columns, header)
    texts: list[Row] = [[] for _ in positions]
    places: list[int] = []
    pairs = list(zip(texts, positions, strict=True))
    first: Row = []
    last: Row = []
    widest, count, empty = len(header), 0, []
    for place, row in rows:
        if "".join(row).strip():
            first, last, final = first or row, row, place
        elif request.timed:
            continue
        else:
            empty.append(len(places))
        if len(row) > widest:
            widest = len(row)
        places.append(place)
        for text, i in pairs:
            text.append(row[i].strip() if i < len(row) else "")
            if text[-1]:
                count = len(places)
    require_width(positions, widest)
    if SUMMARIES & {fold(cell).rstrip(":") for cell in last}:
        raise ValueError(f"{word} {final} is a row of totals, not a measurement; remove it")
    if count > 4 and set(empty) >= set(range(1, count, 2)):
        raise ValueError(
            f"every second {word} is empty, from {word} {places[1]}: they may be blank samples or "
            "doubled line ends. Remove them, or write NaN for a blank sample."
        )
    index = pd.Index(places[:count], dtype=int, name=word)
    columns = [pd.Series(t[:count], index, str, name) for t, name in zip(texts, names, strict=True)]
    labels = trimmed(first)[first[:1] == [""] :]
    return Table(columns, not header and labels == [str(i) for i in range(len(labels))])
