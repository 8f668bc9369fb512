"""Excel workbooks."""

import warnings
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import timedelta
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from latentlaw.data.reading import layout
from latentlaw.data.reading.layout import Layout, Row
from latentlaw.data.reading.table import Request, Table, fold, locate
from latentlaw.support import zipped

MOST_ROWS = 2**20
"""Excel's own limit."""

MOST_RATIO, SMALL = 100, 2**22
"""Real sheets shrink about tenfold. XML that shrinks far more, unless small, is there to fill the
memory when it is parsed."""


def _text(value: Any, decimal: str | None) -> str:
    """A cell as a CSV file would hold it, with every digit."""
    if isinstance(value, float):
        return repr(value).replace(".", decimal or ".")
    if isinstance(value, timedelta):
        return str(pd.Timedelta(value))
    return "" if value is None else str(int(value) if isinstance(value, bool) else value)


def _rows(path: Path, sheet: Any, request: Request, width: int | None = None) -> Iterator[Row]:
    sheet.reset_dimensions()  # many writers state them wrongly
    with zipped.parsing(path):
        for number, row in enumerate(sheet.iter_rows(max_col=width, values_only=True)):
            if number == MOST_ROWS:
                raise ValueError("it has more rows than a sheet can hold")
            yield [_text(value, request.decimal) for value in row]


def _layout(head: list[Row], request: Request) -> Layout:
    comments = {i for i, row in enumerate(head) if row and row[0].startswith("# ")}
    found = layout.find(head, request.names, comments)
    locate(request.columns, found.header)
    return found


def _sheets(book: Any, wanted: str | int | None) -> list[Any]:
    """The sheet that was asked for, or else all that are shown."""
    sheets = [
        sheet
        for i, sheet in enumerate(book.worksheets)
        if (sheet.sheet_state == "visible" if wanted is None else wanted == i)
        or (isinstance(wanted, str) and fold(wanted) == fold(sheet.title))
    ]
    if not sheets:
        raise ValueError(f"there is no sheet={wanted!r}; the sheets are {book.sheetnames}")
    return sheets


def _table(path: Path, book: Any, request: Request) -> Table:
    heads = {
        sheet: [layout.trimmed(row) for row in islice(_rows(path, sheet, request), layout.HEAD)]
        for sheet in _sheets(book, request.sheet)
    }
    fitting = []
    for sheet, head in heads.items():
        with suppress(ValueError):
            _layout(head, request)
            fitting.append(sheet)
    if len(fitting) > 1:
        titles = [sheet.title for sheet in fitting]
        raise ValueError(f"the sheets {titles} all have these columns; choose one with sheet=")
    sheet = fitting[0] if fitting else max(heads, key=lambda sheet: len(heads[sheet]))
    found = _layout(heads[sheet], request)
    rows = enumerate(_rows(path, sheet, request, max(map(len, heads[sheet]))), 1)
    return layout.gather(islice(rows, found.first, None), found.header, request, "line")


def read_workbook(path: Path, request: Request) -> Table:
    import openpyxl  # slow to import

    members = zipped.members(path)
    if sum(m.file_size for m in members) > max(SMALL, MOST_RATIO * path.stat().st_size):
        raise ValueError(f"{path.name} unpacks to more than {MOST_RATIO} times its size")
    zipped.verify(path, members)
    with path.open("rb") as file, warnings.catch_warnings(action="ignore", category=UserWarning):
        with zipped.parsing(path):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        with closing(book):
            return _table(path, book, request)
