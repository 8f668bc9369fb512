"""`read`: a user's files or DataFrames as a `Recording`."""

import io
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from latentlaw.data.reading import cells
from latentlaw.data.reading.arrays import read_frame, read_npz
from latentlaw.data.reading.table import Column, Request, Table
from latentlaw.data.reading.text import read_text
from latentlaw.data.reading.times import times
from latentlaw.data.reading.workbook import read_workbook
from latentlaw.data.recording import Recording
from latentlaw.support.zipped import MOST_BYTES

READERS = {".npz": read_npz, ".xlsx": read_workbook, ".xlsm": read_workbook}

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame
Columns = Column | Sequence[Column] | None
Constants = Mapping[str, ArrayLike]
Rows = tuple[int | None, int | None] | slice | range | None


@dataclass(frozen=True)
class _Samples:
    """What one source holds. The columns of `values` are the times, the observed, the controls."""

    values: np.ndarray
    names: list[str]
    runs: np.ndarray
    places: pd.Index
    notes: list[str]


def _listed(given: Any) -> list[Any]:
    single = isinstance(given, str | Mapping | pd.DataFrame) or not isinstance(given, Iterable)
    return [] if given is None else [given] if single else list(given)


def _column(column: Any) -> Column:
    if isinstance(column, str):
        return str(column)
    if isinstance(column, bool) or not isinstance(column, Integral) or int(column) < 0:
        raise ValueError(f"a column is a name, or a position that counts from 0; got {column!r}")
    return int(column)


def _constants(given: list[Constants], count: int) -> dict[str, np.ndarray]:
    """Each named control's value in each source."""
    constants = {}
    for name, values in (item for mapping in given for item in mapping.items()):
        array = np.atleast_1d(values)
        if array.shape != (count,) or array.dtype.kind not in "biuf" or np.isnan(array).any():
            raise ValueError(
                f"control {name!r} needs one number for each of the {count} files; got {values!r}"
            )
        constants[name] = array
    return constants


def _table(source: Source, request: Request) -> Table:
    if isinstance(source, pd.DataFrame):
        return read_frame(source, request)
    if not isinstance(source, str | os.PathLike):
        raise ValueError(
            f"read takes paths and DataFrames, not {type(source).__name__}; "
            "for arrays, use Recording(t, x)"
        )
    path = Path(source)
    if (size := path.stat().st_size) > MOST_BYTES:
        raise ValueError(
            f"{path.name} has {size / 2**30:.1f} GiB, and the limit is 1 GiB: thin it first"
        )
    try:
        return READERS.get(path.suffix.lower(), read_text)(path, request)
    except MemoryError:
        pass  # raised below, once the traceback has let go of what was read
    raise ValueError(f"{path.name} is more than the memory holds: thin it first")


def _sliced(columns: list[pd.Series], rows: Rows) -> list[pd.Series]:
    if not (count := len(columns[0])):
        raise ValueError("too little data: these columns are blank on every row")
    if rows is None:
        return columns
    kept = (
        slice(rows.start, rows.stop, rows.step) if isinstance(rows, slice | range) else slice(*rows)
    )
    if not range(count)[kept]:
        raise ValueError(f"rows={rows} selects none of the {count} data rows")
    return [column.iloc[kept] for column in columns]


def _runs(columns: list[pd.Series], labels: pd.Series) -> tuple[list[pd.Series], np.ndarray]:
    """A number for each row's run. An empty row is a blank in a run, and nothing between two."""
    unlabelled = cells.blank(labels)
    empty = np.all([cells.blank(column) for column in columns], axis=0)
    cells.refuse(labels, unlabelled & ~empty, "blank: every row needs a run")
    runs = pd.Series(pd.factorize(labels)[0], labels.index).mask(unlabelled)
    kept = runs.ffill() == runs.bfill()
    return [column[kept] for column in columns], runs.ffill()[kept].to_numpy(int)


def _first_row_note(values: np.ndarray, place: int) -> str:
    """A first row of 0, 1, 2 is a sample only if it bends the curves no more than the others."""
    bends = np.abs(np.diff(values, 2, axis=0))
    if len(bends) > 1 and not (bends[0] <= 2 * np.fmax.reduce(bends[1:]) + 1e-9).all():
        raise ValueError(
            f"line {place} counts 0, 1, ... like the header that pandas writes, and does not fit "
            "the rows below. Pass rows=(1, None) to skip it, or rows=(0, None) if it is a sample."
        )
    return f"Line {place} is taken as a sample. If it numbers the columns, pass rows=(1, None)."


def _samples(
    table: Table, request: Request, rows: Rows, dt: float | None, run: bool, spelling: str | None
) -> _Samples:
    columns = _sliced(table.columns, rows)
    runs = np.zeros(len(columns[0]), int)
    if run:
        columns, runs = _runs(columns[:-1], columns[-1])
    mark, places = request.decimal or cells.decimal_mark(columns), columns[0].index
    if dt is None:
        clock = columns.pop()
        (t, notes), time_name = times(clock, mark, spelling, runs), str(clock.name)
    else:
        t, notes, time_name = dt * np.arange(len(places)), [], "t"
    values = np.column_stack([t, *(cells.numbers(column, mark) for column in columns)])
    if table.numbered and rows is None:
        notes.append(_first_row_note(values, places[0]))
    return _Samples(values, [time_name, *(str(c.name) for c in columns)], runs, places, notes)


def _joined(
    parts: list[_Samples], labels: list[str], observed: int, constants: dict[str, np.ndarray]
) -> Recording:
    first, lengths = parts[0], [len(part.values) for part in parts]
    values = np.concatenate([part.values for part in parts])
    values = np.column_stack([values, *(np.repeat(c, lengths) for c in constants.values())])
    starts = np.cumsum([0, *(part.runs.max() + 1 for part in parts)])
    notes, places = list(first.notes), first.places.to_numpy()
    if len(parts) > 1:
        pairs = list(zip(parts, labels, strict=True))
        places = np.array([f"{i} of {label}" for part, label in pairs for i in part.places], object)
        notes = [f"{label}: {note}" for part, label in pairs for note in part.notes]
        notes += [
            f"{label}: {', '.join(part.names)} are taken for {', '.join(first.names)}."
            for part, label in pairs
            if part.names != first.names
        ]
    by_default = len(parts) == 1 and first.places.name == "row" and places[-1] == len(places)
    return Recording(
        values[:, 0],
        values[:, 1 : 1 + observed],
        values[:, 1 + observed :],
        run=np.concatenate([part.runs for part in parts]) + np.repeat(starts[:-1], lengths),
        names=[*first.names[1:], *constants],
        time_name=first.names[0],
        rows=None if by_default else places,
        notes=notes,
    )


def read(
    path: Source | Iterable[Source],
    *,
    observed: Columns,
    time: Column | None = None,
    control: Column | Constants | Sequence[Column | Constants] | None = None,
    run: Column | None = None,
    dt: float | None = None,
    rows: Rows = None,
    decimal: str | None = None,
    time_format: str | None = None,
    encoding: str = "utf-8",
    sheet: str | int | None = None,
) -> Recording:
    """Read a text table, an XLSX or NPZ file, or a DataFrame; or a list of them, as separate runs.

    Columns go by name, or by position from 0.

    Args:
        observed: The measured column, or several.
        time: The column of times: numbers in any unit, dates, or clock times.
        control: Columns that drive the system; or, as `{"L": [1.47, 1.15]}`, a value for each
            file; or a list with both.
        run: A column whose values tell separate runs apart.
        dt: The interval between rows, where there is no time column.
        rows: `(start, stop)` among each file's data rows, as in a Python slice.
        decimal: "." or ",", needed only where a file could be read both ways.
        time_format: Likewise for times: `strptime` codes such as "%M:%S", or "number".
        encoding: Of a text file, such as "cp1252" or "utf-16".
        sheet: Of a workbook, by name or position; needed only where several have the columns.
    """
    sources, seen, controls = _listed(path), _listed(observed), _listed(control)
    if not sources:
        raise ValueError("the list of files is empty")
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
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except LookupError:
        raise ValueError(f"encoding={encoding!r} is not a text encoding Python knows") from None
    constants = _constants([c for c in controls if isinstance(c, Mapping)], len(sources))
    drivers = [c for c in controls if not isinstance(c, Mapping)]
    wanted = [*seen, *drivers, *(column for column in (time, run) if column is not None)]
    request = Request([*map(_column, wanted)], dt is None, decimal, encoding, sheet)
    labels = [
        f"DataFrame {i}" if isinstance(source, pd.DataFrame) else str(source)
        for i, source in enumerate(sources)
    ]
    parts = []
    for source, label in zip(sources, labels, strict=True):
        try:
            table = _table(source, request)
            parts.append(_samples(table, request, rows, dt, run is not None, time_format))
        except ValueError as error:
            if len(sources) == 1:
                raise
            raise ValueError(f"{label}: {error}") from error
    return _joined(parts, labels, len(seen), constants)
