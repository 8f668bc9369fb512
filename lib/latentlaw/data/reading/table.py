"""What every kind of source is asked for, and what it hands back."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

"""Of a file, and of what it unpacks to: far more rows than a discovery can use."""

Column = str | int


@dataclass(frozen=True)
class Request:
    columns: list[Column]
    timed: bool  # whether one of them holds the times; if not, the rows are counted
    decimal: str | None
    encoding: str
    sheet: Column | None

    @property
    def names(self) -> list[str]:
        return [column for column in self.columns if isinstance(column, str)]


@dataclass(frozen=True)
class Table:
    """Each column is numbers or stripped text. Its index, named "line" or "row", locates a cell."""

    columns: list[pd.Series]
    numbered: bool = False  # the first row counts 0, 1, 2 across, so it may be a header


def fold(name: str) -> str:
    return " ".join(name.split()).casefold()


def _position(column: Column, header: Sequence[str]) -> int:
    """A column's index. Spaces and letter case in a name matter only to break a tie."""
    if not isinstance(column, str):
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


def locate(columns: list[Column], header: Sequence[str]) -> tuple[list[int], list[str]]:
    """The columns' positions and names. Two that share a name are told apart by position."""
    positions = [_position(column, header) for column in columns]
    names = [
        " ".join(column.split())
        if isinstance(column, str)
        else (header[i:] or [""])[0] or f"column{i}"
        for column, i in zip(columns, positions, strict=True)
    ]
    distinct = list(dict(zip(positions, names, strict=True)).values())
    return positions, [
        f"{name}_{i}" if distinct.count(name) > 1 else name
        for name, i in zip(names, positions, strict=True)
    ]


def require_width(positions: list[int], width: int) -> None:
    if max(positions) >= width:
        raise ValueError(f"there is no column {max(positions)}: there are {width}, counted from 0")
