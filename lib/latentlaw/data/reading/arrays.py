"""Sources whose columns already have types: DataFrames and NPZ files."""

import zipfile
from pathlib import Path

import pandas as pd
from numpy.lib import format as npy

from latentlaw.data.reading.table import Request, Table, locate, require_width
from latentlaw.support import zipped
from latentlaw.support.zipped import MOST_BYTES


def _column(values: pd.Series, name: str) -> pd.Series:
    """Numbers, dates and durations as they are, and anything else as text."""
    values = values.set_axis(pd.RangeIndex(1, len(values) + 1, name="row")).rename(name)
    if values.dtype.kind in "mM" or (values.dtype.kind in "iu" and not values.hasnans):
        return values
    if values.dtype.kind in "biu" or (values.dtype.kind == "f" and values.dtype.itemsize >= 8):
        return values.astype(float)
    return values.astype(str).mask(values.isna(), "").str.strip()  # float32's 0.1 stays 0.1


def read_frame(frame: pd.DataFrame, request: Request) -> Table:
    """The index follows the columns, under its own name or as "index"."""
    labels = list(frame.columns)
    for wanted in request.columns:
        if not isinstance(wanted, str) and wanted in labels and labels.index(wanted) != wanted:
            raise ValueError(
                f"{wanted} is a position, but also the label of another column; "
                f"give '{wanted}' for the label"
            )
    header = [" ".join(map(str, x)).strip() if isinstance(x, tuple) else str(x) for x in labels]
    columns = [frame.iloc[:, i] for i in range(len(labels))]
    require_width([0, *(c for c in request.columns if not isinstance(c, str))], len(labels))
    for level, name in enumerate(frame.index.names):
        if (name := "index" if name is None else str(name)) not in header:
            header.append(name)
            columns.append(frame.index.get_level_values(level).to_series())
    positions, names = locate(request.columns, header)
    return Table([_column(columns[i], name) for i, name in zip(positions, names, strict=True)])


def read_npz(path: Path, request: Request) -> Table:
    members = zipped.members(path)
    header = [member.filename.removesuffix(".npy") for member in members]
    positions, names = locate(request.columns, header)
    if max(positions) >= len(header):
        raise ValueError(f"there is no array {max(positions)}: {path.name} has {header}")
    chosen = [members[i] for i in positions]
    zipped.verify(path, chosen)
    with zipfile.ZipFile(path) as archive:
        with zipped.parsing(path):
            shapes = [zipped.shape_of(archive, member) for member in chosen]
        if len(set(shapes)) > 1 or len(shapes[0]) != 1:
            listing = ", ".join(f"{n} is {shape}" for n, shape in zip(names, shapes, strict=True))
            raise ValueError(f"each array must be one column, all of one length, but {listing}")
        if 8 * len(shapes) * shapes[0][0] > MOST_BYTES:
            raise ValueError(f"{path.name} unpacks, as floats, to more than the limit of 1 GiB")
        with zipped.parsing(path):
            arrays = (npy.read_array(archive.open(member)).squeeze() for member in chosen)
            native = (pd.Series(a.astype(a.dtype.newbyteorder("="), copy=False)) for a in arrays)
            return Table([_column(*pair) for pair in zip(native, names, strict=True)])
