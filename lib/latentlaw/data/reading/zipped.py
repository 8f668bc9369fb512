"""Guards for XLSX and NPZ files, which are ZIP archives whose headers may not be believed."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from pathlib import Path

from latentlaw.data.reading.table import MOST_BYTES


@contextmanager
def parsing(path: Path) -> Iterator[None]:
    """Around a library's parser, which meets damage with exceptions of every kind."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise ValueError(
            f"{path.name} is cut short, damaged or not an {path.suffix.lower()} file: {error}"
        ) from error


def members(path: Path) -> list[zipfile.ZipInfo]:
    with path.open("rb") as file, parsing(path), zipfile.ZipFile(file) as archive:
        found = archive.infolist()
    if sum(member.file_size for member in found) > MOST_BYTES:
        raise ValueError(f"{path.name} unpacks to more than the limit of 1 GiB")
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
