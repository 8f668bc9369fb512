"""Cells as numbers. Where two readings are possible, nothing is guessed."""

import numpy as np
import pandas as pd

BLANKS = ["", "na", "n/a", "#n/a", "nan", "-nan", "null", "none", "-", "--", "?"]
GROUPED = r"[+-]?[1-9]\d{0,2}(?:%s\d{3})+"


def refuse(cells: pd.Series, bad: pd.Series, problem: str) -> None:
    """Name the first bad cell, if there is one."""
    if bad.any():
        place = bad.idxmax()
        raise ValueError(
            f"{cells.name} on {cells.index.name} {place} is {str(cells[place])!r}, {problem}"
        )


def is_text(cells: pd.Series) -> bool:
    return cells.dtype.kind not in "iufmM"


def blank(cells: pd.Series) -> pd.Series:
    return cells == "" if is_text(cells) else cells.isna()


def decimal_mark(columns: list[pd.Series]) -> str:
    """A point, unless the commas in these columns can only be decimal ones."""
    columns = [cells for cells in columns if is_text(cells)]
    written = (cells for cells in columns if "," in "".join(cells.tolist()))
    commas = [cells[cells.str.contains(",", regex=False)] for cells in written]
    commas = [cells[cells.str.fullmatch(r"[-+−\d.,\seE']+")] for cells in commas]
    if not any(map(len, commas)):
        return "."
    if not all(cells.str.fullmatch(GROUPED % "," + r"(?:\.\d*)?").all() for cells in commas):
        return ","
    if any(cells.str.contains(r"\.|,.*,").any() for cells in columns):
        return "."
    cells = next(cells for cells in commas if len(cells))
    raise ValueError(
        f"{cells.name} on {cells.index.name} {cells.index[0]} is {cells.iloc[0]!r}: the comma "
        "may mark decimals or thousands. Pass decimal=',' or decimal='.'."
    )


def floats(cells: pd.Series, decimal: str) -> pd.Series:
    """Text as floats, with NaN wherever it is not a number."""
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
    """The cells as floats, with NaN for blanks."""
    if cells.dtype.kind in "iuf":
        return cells.to_numpy(float)
    cells = cells.astype(str)
    values = floats(cells, decimal)
    unread = cells[values.isna()]
    refuse(unread, ~unread.str.casefold().isin(BLANKS), "which is not a number")
    return values.to_numpy()
