"""`read`: a user's file as a `Recording`."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from latentlaw.data.reading import cells, layout
from latentlaw.data.reading.layout import Column
from latentlaw.data.recording import Recording

MOST_BYTES = 2**30
HEAD = 300
"""The table must begin within this many lines."""

SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average"}

Columns = Column | Sequence[Column] | None


def _listed(columns: Columns) -> list[Column]:
    if columns is None:
        return []
    return [columns] if isinstance(columns, str | int) else list(columns)


def _text_columns(path: Path, wanted: list[Column]) -> list[pd.Series]:
    """The wanted columns as stripped text, indexed by line number."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        head = [line.rstrip("\n") for line in islice(file, HEAD)]
        if any("\0" in line for line in head):
            raise ValueError(f"{path.name} is not UTF-8 text; save it as CSV UTF-8")
        found = layout.find(head, [column for column in wanted if isinstance(column, str)])
        indices = [layout.position(column, found.header) for column in wanted]
        file.seek(0)
        number = found.first

        def body() -> Iterator[str]:
            nonlocal number
            for line in islice(file, found.first, None):
                number += 1
                if not layout.COMMENT.match(line):
                    yield line

        lines: list[int] = []
        last: list[str] = []
        texts: list[list[str]] = [[] for _ in wanted]
        width = widest = len(found.header)
        for row in layout.split(body(), found.separator):
            if not any(map(str.strip, row)) and width != 1:  # in one column, that is a blank
                continue
            lines.append(number)
            last = row or last
            width, widest = width or len(row), max(widest, len(row))
            if any(map(str.strip, row[width:])) or (found.separator == " " and len(row) != width):
                raise ValueError(
                    f"line {lines[-1]} has {len(row)} cells where {width} are expected, "
                    "so they cannot be matched to the columns"
                )
            for column, i in zip(texts, indices, strict=True):
                column.append(row[i].strip() if i < len(row) else "")
    if SUMMARIES & {layout.fold(cell).rstrip(":") for cell in last}:
        raise ValueError(f"line {lines[-1]} is a row of totals, not a measurement; remove it")
    if max(indices) >= widest:
        raise ValueError(f"there is no column {max(indices)}: there are {widest}, counted from 0")
    names = [
        " ".join(column.split())
        if isinstance(column, str)
        else (found.header[i:] or [""])[0] or f"column{i}"
        for column, i in zip(wanted, indices, strict=True)
    ]
    index = pd.Index(lines)
    end = max(len(np.trim_zeros([bool(cell) for cell in text], "b")) for text in texts)
    return [
        pd.Series(text, index, str, name).iloc[:end]
        for text, name in zip(texts, names, strict=True)
    ]


def _array_columns(path: Path, wanted: list[Column]) -> list[pd.Series]:
    with np.load(path, allow_pickle=False) as arrays:
        if sum(member.file_size for member in arrays.zip.infolist()) > MOST_BYTES:
            raise ValueError(f"{path.name} unpacks to more than the limit of 1 GiB")
        indices = [layout.position(column, arrays.files) for column in wanted]
        if max(indices) >= len(arrays.files):
            raise ValueError(f"there is no array {max(indices)}: {path.name} has {arrays.files}")
        chosen = [(arrays.files[i], arrays[arrays.files[i]].squeeze()) for i in indices]
    if len(shapes := {values.shape for _, values in chosen}) > 1 or len(min(shapes)) != 1:
        listing = ", ".join(f"{name} is {values.shape}" for name, values in chosen)
        raise ValueError(f"each array must be one column, all of one length, but {listing}")
    index = pd.RangeIndex(1, len(chosen[0][1]) + 1)
    return [pd.Series(values, index, name=name).astype(str).fillna("") for name, values in chosen]


def read(
    path: str | Path,
    *,
    observed: Columns,
    time: Column | None = None,
    control: Columns = None,
    run: Column | None = None,
    dt: float | None = None,
    rows: tuple[int, int] | slice | range | None = None,
    decimal: str | None = None,
) -> Recording:
    """Read a CSV, TSV, whitespace or NPZ table. Columns go by name, or by position from 0.

    Args:
        observed: The measured column, or several.
        time: The column of times: numbers in any unit, dates, or clock times.
        control: Columns that drive the system.
        run: A column whose values tell separate runs apart.
        dt: The interval between rows, where there is no time column.
        rows: `(start, stop)` among the data rows, as in a Python slice.
        decimal: "." or ",", needed only where a file could be read both ways.
    """
    path, seen, drivers = Path(path), _listed(observed), _listed(control)
    if not seen:
        raise ValueError("observed must name at least one column")
    if (time is None) == (dt is None):
        raise ValueError(
            "give either time=, the column of times, or dt=, the interval between rows"
        )
    if dt is not None and not 0 < dt < np.inf:
        raise ValueError(f"dt must be above zero; got {dt}")
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ','; got {decimal!r}")
    if (size := path.stat().st_size) > MOST_BYTES:
        raise ValueError(
            f"{path.name} has {size / 2**30:.1f} GiB, and the limit is 1 GiB: thin it first"
        )
    load = _array_columns if path.suffix.lower() == ".npz" else _text_columns
    columns = load(path, [*seen, *drivers, *_listed(time), *_listed(run)])
    if rows is not None:
        kept = (
            slice(rows.start, rows.stop, rows.step)
            if isinstance(rows, slice | range)
            else slice(*rows)
        )
        if not len(columns[0].iloc[kept]):
            raise ValueError(f"rows={rows} selects none of the {len(columns[0])} data rows")
        columns = [column.iloc[kept] for column in columns]
    labels = columns.pop() if run is not None else None
    if labels is not None and (labels == "").any():
        raise ValueError(f"{labels.name} is blank on line {(labels == '').idxmax()}")
    mark, lines = decimal or cells.decimal_mark(columns), columns[0].index.to_numpy()
    if dt is None:
        clock = columns.pop()
        (t, notes), time_name = cells.times(clock, mark), str(clock.name)
    else:
        t, notes, time_name = dt * np.arange(len(lines)), [], "t"
    values = np.column_stack([cells.numbers(column, mark) for column in columns])
    return Recording(
        t,
        values[:, : len(seen)],
        values[:, len(seen) :],
        run=None if labels is None else pd.factorize(labels)[0],
        names=[str(column.name) for column in columns],
        time_name=time_name,
        rows=lines,
        notes=notes,
    )
