"""The time column: numbers as they are, and dates, clock times and durations as seconds."""

import re

import numpy as np
import pandas as pd

from latentlaw.data.reading import dates
from latentlaw.data.reading.cells import blank, floats, is_text, numbers, refuse
from latentlaw.data.recording import LONG_GAP

HOUR, DAY = 3600, 86400
CLOCK = re.compile(
    r"(?P<before>.*?)T?(?P<first>\d+)(?:[:h](?P<second>[0-5]\d)|(?= ?[AaPp][Mm]))"
    r"(?::(?P<third>[0-5]\d|60))?"
    r"(?:[.,](?P<fraction>\d+)|:(?P<milli>\d{3}))?(?:\s*(?P<half>[AaPp])\.?[Mm]\b\.?)?"
    r"(?:\s*(?P<zone>[A-Z]{1,5}\b))?(?:\s*(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?"
    r"(?P<after>,?\s+\d[-/.\w]*)?$"
)
TWO_FIELDS = {"%H:%M": HOUR, "%M:%S": 60, "%M:%S.%f": 60}
"""The seconds in the first field of a time such as 01:30."""

UNREAD = "which is not a number or a date; time_format= can say how it is written"


def _elapsed(moments: pd.Series) -> pd.Series:
    return (moments - moments.iloc[0]).dt.total_seconds()


def _run_on(seconds: pd.Series, period: int, runs: np.ndarray) -> pd.Series:
    """Carry a clock past midnight or the hour, where the step across is like the others."""
    steps = seconds.groupby(runs).diff()
    forward = steps[steps > 0]
    longest = min(max(LONG_GAP * forward.median(), forward.max()), period / 2)
    wraps = (steps < 0) & (steps + period).between(0, longest, "right")
    return seconds + period * wraps.groupby(runs).cumsum()


def _numbers(texts: np.ndarray, prefix: str = "0") -> np.ndarray:
    """Digits as floats, with 0 for none. A clock's fields repeat, so each is parsed once."""
    codes, distinct = pd.factorize(texts)
    return np.array([float(prefix + text) for text in distinct])[codes]


def _first_field(cells: pd.Series, given: pd.DataFrame, spelling: str | None) -> int:
    """The seconds in the first field of the times that have only two."""
    if spelling:
        return TWO_FIELDS[spelling]
    if (given["fraction"] & ~given["third"]).any():
        return 60
    refuse(
        cells,
        ~(given["third"] | given["half"] | given["zone"]),
        "which may be hours and minutes, or minutes and seconds. "
        "Pass time_format='%H:%M' or time_format='%M:%S'.",
    )
    return HOUR


def _written(cells: pd.Series, spelling: str | None, runs: np.ndarray) -> pd.Series:
    """Seconds from the first row, for a date, a clock time, or both."""
    no_clock = ("",) * (CLOCK.groups - 1)
    matches = (m.groups("") if (m := CLOCK.match(c)) else (c, *no_clock) for c in cells.tolist())
    fields = np.array(list(matches), object)
    parts = dict(zip(CLOCK.groupindex, fields.T, strict=True))
    given = pd.DataFrame(fields != "", cells.index, list(parts))
    first, second, third, milli, hours, minutes = (
        _numbers(parts[name]) for name in ("first", "second", "third", "milli", "hours", "minutes")
    )
    dated, short = given["before"].iloc[0], ~given["third"]
    refuse(cells, (given["before"] != dated) | (dated & short & given["fraction"]), UNREAD)
    refuse(cells, (given["half"] & (first > 12)) | (dated & (first > 24)), UNREAD)
    zone = parts["zone"][given["zone"].argmax()]
    refuse(
        cells,
        given["zone"] & (parts["zone"] != zone),
        "in another time zone; write zones as +02:00",
    )
    first = np.where(given["half"], first % 12 + 12 * np.isin(parts["half"], ["P", "p"]), first)
    unit = HOUR if dated else _first_field(cells, given, spelling)
    whole = (60 * first + second) * np.where(short, unit // 60, 60) + third
    whole -= np.where(parts["sign"] == "-", -1, 1) * (HOUR * hours + 60 * minutes)
    if dated:
        day = pd.Series(parts["before"] + parts["after"], cells.index, str, cells.name)
        whole += _elapsed(dates.days(day)).to_numpy()
    fraction = _numbers(parts["fraction"], "0.") + milli / 1000
    seconds = pd.Series(whole - whole[0] + (fraction - fraction[0]), cells.index)
    if not dated:
        seconds = _run_on(seconds, HOUR if unit == 60 and short.all() else DAY, runs)
    return seconds.round(9)


def _seconds(cells: pd.Series, spelling: str | None, runs: np.ndarray) -> pd.Series:
    if cells.dtype.kind in "mM":
        return _elapsed(cells)
    if spelling and spelling not in TWO_FIELDS:
        text = cells if is_text(cells) else cells.astype(str).str.removesuffix(".0")
        moments = dates.parse(text, spelling)
        refuse(cells, moments.isna(), f"which does not fit time_format={spelling!r}")
        seconds = _elapsed(moments)
        return seconds if re.search("%[djyYmbBcx]", spelling) else _run_on(seconds, DAY, runs)
    cells = cells.astype(str)
    if re.match(r"-?\d+ days?\b", cells.iloc[0]):
        return _elapsed(pd.to_timedelta(cells, errors="coerce"))
    iso = re.match(r"\d{4}[-/]\d", cells.iloc[0])
    if iso and (moments := dates.parse(cells, "ISO8601")).notna().all():
        return _elapsed(moments)
    return _written(cells, spelling, runs)


def times(
    cells: pd.Series, decimal: str, spelling: str | None, runs: np.ndarray
) -> tuple[np.ndarray, list[str]]:
    """The times as numbers, and a note if they were written otherwise."""
    refuse(cells, blank(cells), "blank: every row needs a time")
    if spelling == "number":
        return numbers(cells, decimal), []
    numeric = (
        floats(cells.head(20), decimal).count() if is_text(cells) else cells.dtype.kind in "iuf"
    )
    if numeric and not spelling:
        plain = numbers(cells, decimal)
        if (moments := dates.packed(cells, plain)) is None:
            return plain, []
        seconds = _elapsed(moments)
    else:
        seconds = _seconds(cells, spelling, runs)
    refuse(cells, seconds.isna(), UNREAD)
    return seconds.to_numpy(float), [f"{cells.name} is counted in seconds from {cells.iloc[0]}."]
