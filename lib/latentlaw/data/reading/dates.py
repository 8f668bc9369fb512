"""Calendar dates. One spelling must fit every row, and where several do they must agree."""

import warnings

import numpy as np
import pandas as pd

from latentlaw.data.reading.cells import refuse

FULL_YEAR = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%Y %m", "%m %Y", "%Y%m%d", "%Y%m%d %H%M%S")
YEAR_LAST = ("%d %m %y", "%m %d %y", "%d %b %y", "%b %d %y", "%b %y", "%b %d", "%d %b")
YEAR_FIRST = ("%y %m %d", "%y %b %d")
UNMISTAKABLE = r"(?i)jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|^\d{4}"
"""With a full year, a month's name or the year in front leaves no order to guess."""

PACKED = {
    6: ("%Y%m", "%y%m%d", "%H%M%S"),
    8: ("%Y%m%d",),
    10: ("%Y%m%d%H",),
    12: ("%Y%m%d%H%M", "%y%m%d%H%M%S"),
    14: ("%Y%m%d%H%M%S",),
}
"""Dates written as one number, by their count of digits."""


def parse(cells: pd.Series, spelling: str) -> pd.Series:
    if "%d" in spelling and "%y" not in spelling.lower():  # Python is ceasing to assume a year
        cells, spelling = cells + " 1900", spelling + " %Y"
    return pd.to_datetime(cells, format=spelling, errors="coerce", utc=True)


def _yearly(days: pd.Series) -> bool:
    return days.dt.year.nunique() > 1 and days.dt.strftime("%m%d").nunique() == 1


def _far_fetched(days: pd.Series) -> bool:
    """24-01-01, 24-01-02 are days, and not each year's 24 January."""
    return _yearly(days) and not (days.dt.is_month_start | days.dt.is_month_end).any()


def _plausible(readings: dict[str, pd.Series], dashed: bool) -> list[pd.Series]:
    """Of the readings with a two-digit year, those that someone might have meant."""
    backward = {key: (days.diff().dt.days < 0).any() for key, days in readings.items()}
    readings = {key: days for key, days in readings.items() if not backward[key]} or readings
    last = [days for key, days in readings.items() if key in YEAR_LAST]
    if dashed:  # only with dashes is the year as often first as last
        return [days for days in readings.values() if not _far_fetched(days)] or last
    return last if last and not any(map(_yearly, last)) else [*readings.values()]


def _agreed(cells: pd.Series, readings: list[pd.Series]) -> pd.Series:
    first = readings[0]
    for other in readings[1:]:
        if not (first - first.iloc[0]).equals(other - other.iloc[0]):
            refuse(
                cells,
                first != other,
                "whose day and month, or year, could be either way round; write dates as "
                "2024-02-01, or say how they are written, as in time_format='%d/%m/%Y'",
            )
    return first


def days(cells: pd.Series) -> pd.Series:
    """Dates without a time of day. NaT marks a cell that the best spelling does not fit."""
    distinct = cells.drop_duplicates()
    words = distinct.str.replace(r"(?i)\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*", "", regex=True)
    words = words.str.replace(r"([A-Za-z]{3})[A-Za-z]*", r"\1", regex=True)
    words = words.str.replace(r"[-/.,\s]+", " ", regex=True).str.strip()
    full = words.str.contains(r"\d{4}")
    tried = {s: parse(words, s) for s in (FULL_YEAR if full.iloc[0] else YEAR_LAST + YEAR_FIRST)}
    evident = full & words.str.contains(UNMISTAKABLE)
    if evident.iloc[0] and not any(read.notna().all() for read in tried.values()):
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            tried = {"mixed": parse(distinct.where(evident), "mixed")}
    tried = {s: read for s, read in tried.items() if s not in YEAR_FIRST or not _far_fetched(read)}
    fitting = {spelling: read for spelling, read in tried.items() if read.notna().all()}
    if not fitting:
        readings = [max(tried.values(), key=pd.Series.count)]
    elif full.iloc[0]:
        readings = [*fitting.values()]
    else:
        readings = _plausible(fitting, "-" in distinct.iloc[0])
    found = _agreed(distinct, readings).set_axis(distinct)
    return found.reindex(cells).set_axis(cells.index)


def _unevenness(values: np.ndarray) -> float:
    steps = np.diff(np.unique(values))
    return float(np.abs(steps / np.median(steps) - 1).sum()) if len(steps) else 0.0


def packed(cells: pd.Series, numbers: np.ndarray) -> pd.Series | None:
    """Numbers such as 20240131 as dates, if all are valid and that closes their false gaps."""
    if not 10**3 <= numbers.min() <= numbers.max() < 10**14 or (numbers % 1).any():
        return None
    if (gaps := _unevenness(numbers)) < 1:
        return None
    digits = cells.astype(str).str.removesuffix(".0")
    readings = []
    for spelling in PACKED.get(len(digits.iloc[0]), ()):
        if parse(digits.head(100), spelling).notna().all():
            read = parse(digits, spelling)
            exact = (read.dt.strftime(spelling) == digits).all()
            if exact and 2 * _unevenness(read.astype("int64").to_numpy()) < gaps:
                readings.append(read)
    return _agreed(cells, readings) if readings else None
