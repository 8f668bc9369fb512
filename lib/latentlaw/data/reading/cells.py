"""Text cells as numbers or times. Where two readings are possible, nothing is guessed."""

import warnings

import numpy as np
import pandas as pd

BLANKS = ["", "na", "n/a", "#n/a", "nan", "-nan", "null", "none", "-", "--", "?"]
GROUPED = r"[+-]?[1-9]\d{0,2}(?:%s\d{3})+"


def _refuse(cells: pd.Series, bad: pd.Series, problem: str) -> None:
    if bad.any():
        line = bad.idxmax()
        raise ValueError(f"{cells.name} on line {line} is {cells[line]!r}, {problem}")


def decimal_mark(columns: list[pd.Series]) -> str:
    """A point, unless the commas in these columns can only be decimal ones."""
    commas = [cells[cells.str.contains(",", regex=False)] for cells in columns]
    commas = [cells[cells.str.fullmatch(r"[-+−\d.,\seE']+")] for cells in commas]
    if not any(map(len, commas)):
        return "."
    if not all(cells.str.fullmatch(GROUPED % "," + r"(?:\.\d*)?").all() for cells in commas):
        return ","
    if any(cells.str.contains(r"\.|,.*,").any() for cells in columns):
        return "."
    cells = next(cells for cells in commas if len(cells))
    raise ValueError(
        f"{cells.name} on line {cells.index[0]} is {cells.iloc[0]!r}: the comma may mark decimals "
        "or thousands. Pass decimal=',' or decimal='.'."
    )


def _floats(cells: pd.Series, decimal: str) -> pd.Series:
    values = (
        pd.to_numeric(cells, errors="coerce") if decimal == "." else cells.map(lambda _: np.nan)
    )
    rest = cells[values.isna()].str.replace("−", "-")
    group = r"[,'\s]" if decimal == "." else r"[.'\s]"
    grouped = rest.str.fullmatch(GROUPED % group + rf"(?:[{decimal}]\d*)?")
    rest = rest.mask(grouped, rest.str.replace(group, "", regex=True))
    if decimal == ",":
        rest = rest.mask(rest.str.contains(".", regex=False), "?").str.replace(",", ".")
    return values.fillna(pd.to_numeric(rest, errors="coerce")).astype(float)


def numbers(cells: pd.Series, decimal: str) -> np.ndarray:
    """The cells as floats, with NaN for blanks. The series' index holds the line numbers."""
    values = _floats(cells, decimal)
    unread = cells[values.isna()]
    _refuse(unread, ~unread.str.casefold().isin(BLANKS), "which is not a number")
    return values.to_numpy()


def _dates(cells: pd.Series) -> pd.Series:
    """Dates in ISO form, or else in the one order of day and month that fits every row."""
    if cells.str.match(r"\d{4}[-/]\d").all():
        return pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        readings = [
            pd.to_datetime(cells, dayfirst=d, errors="coerce", utc=True) for d in (True, False)
        ]
    day, month = readings
    if day.isna().any() or month.isna().any():
        return min(readings, key=lambda dates: dates.isna().sum())
    if not (day - day.iloc[0]).equals(month - month.iloc[0]):
        _refuse(
            cells,
            day != month,
            "whose day and month could be either way round; write dates as 2024-02-01",
        )
    return day


def times(cells: pd.Series, decimal: str) -> tuple[np.ndarray, list[str]]:
    """The time column as numbers, and a note if it held dates or clock times."""
    _refuse(cells, cells == "", "blank: every row needs a time")
    if _floats(cells.head(20), decimal).notna().any():
        return numbers(cells, decimal), []
    if cells.str.fullmatch(r"\d+:\d\d:\d\d([.,]\d+)?").all():
        moments = pd.to_timedelta(cells.str.replace(",", "."))
    else:
        moments = _dates(cells)
    _refuse(cells, moments.isna(), "which is not a number or a date")
    note = f"{cells.name} is counted in seconds from {cells.iloc[0]}."
    return (moments - moments.iloc[0]).dt.total_seconds().to_numpy(), [note]
