"""The versioned format of saved fits and discoveries."""

import json
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from latentlaw.support import zipped
from latentlaw.support.checks import require_integer
from latentlaw.support.files import atomic

FORMAT = 3
"""Format 1 lacks `Settings.substeps`, whose default it means. Formats 1 and 2 hold laws whose
terms have no inner constants, and no verdict; `discovery/storage.py` migrates them."""

MOST_BYTES, MOST_TEXT = 2**28, 2**23
"""Unpacked, of a whole file and of its `content.json`."""


def write_archive(path: str | Path, content: dict[str, Any]) -> None:
    """Nested JSON-like content in a ZIP file: `content.json`, and one `.npy` for each array."""
    with atomic(path) as partial, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:

        def set_aside(value: np.ndarray | np.generic) -> Any:
            if isinstance(value, np.generic):
                return value.item()
            name = f"{len(archive.namelist())}.npy"
            with archive.open(name, "w") as member:
                np.save(member, value, allow_pickle=False)
            return {"$array": name}

        text = json.dumps({"format": FORMAT, **content}, default=set_aside)
        archive.writestr("content.json", text)


def read_archive(path: str | Path) -> dict[str, Any]:
    """The inverse of `write_archive`. No size that the file claims is taken on trust."""
    with suppress(MemoryError):  # raised below, once the traceback has let go of what was read
        return _content(Path(path))
    raise ValueError(f"{Path(path).name} is more than the memory holds")


def _content(path: Path) -> dict[str, Any]:
    members = {member.filename: member for member in zipped.members(path, MOST_BYTES)}
    zipped.verify(path, [*members.values()])
    with zipped.parsing(path), zipfile.ZipFile(path) as archive:

        def restore(item: dict[str, Any]) -> Any:
            if "$array" not in item:
                return item
            zipped.shape_of(archive, member := members.pop(item["$array"]))
            return np.load(archive.open(member))

        if members["content.json"].file_size > MOST_TEXT:
            raise ValueError("its content.json is larger than any that latentlaw writes")
        content = json.loads(archive.read("content.json"), object_hook=restore)
        require_integer("format", content["format"], 1)
    if content["format"] > FORMAT:
        raise ValueError(
            f"{path} has format {content['format']}, and this latentlaw reads up to {FORMAT}: "
            "upgrade latentlaw"
        )
    return content
