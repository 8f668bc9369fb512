"""Guards for ZIP archives, such as XLSX, NPZ and saved files, whose headers may not be believed."""

import io
import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from pathlib import Path

from numpy.lib import format as npy

MOST_BYTES = 2**30


@contextmanager
def parsing(path: Path) -> Iterator[None]:
    """Around a library's parser, which meets damage with exceptions of every kind."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise ValueError(
            f"{path.name} is cut short, damaged or of another kind: {error}"
        ) from error


def members(path: Path, limit: int = MOST_BYTES) -> list[zipfile.ZipInfo]:
    with path.open("rb") as file, parsing(path), zipfile.ZipFile(file) as archive:
        found = archive.infolist()
    if sum(member.file_size for member in found) > limit:
        raise ValueError(f"{path.name} unpacks to more than the limit of {limit / 2**30:g} GiB")
    return found


def verify(path: Path, chosen: list[zipfile.ZipInfo]) -> None:
    """Unpack members a piece at a time, to see that each is whole and of its stated size."""
    with parsing(path), zipfile.ZipFile(path) as archive:
        for member in chosen:
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError("its compression is of a kind that unpacks without a bound")
            longer = copy(member)
            longer.file_size += 1  # or zipfile stops at the stated size, and hides the rest
            with archive.open(longer) as stream:
                size = sum(map(len, iter(lambda: stream.read(2**20), b"")))
            if size != member.file_size:
                raise ValueError(f"{member.filename} is not of its stated size")


def shape_of(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> tuple[int, ...]:
    """An array's shape, once its bytes bear it out: NumPy allocates whatever a header claims."""
    with archive.open(member) as stream:
        start = io.BytesIO(stream.read(2**16))
    old = npy.read_magic(start) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(start)
    if dtype.hasobject:
        raise ValueError(f"{member.filename} holds Python objects, which are never loaded")
    if min(shape, default=0) < 0 or math.prod(shape) * max(dtype.itemsize, 1) > member.file_size:
        raise ValueError(f"{member.filename} claims the shape {shape}, which it does not hold")
    return tuple(length for length in shape if length != 1)
