"""The versioned format of saved fits and discoveries."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from latentlaw.support.files import atomic

FORMAT = 2
"""Format 1 lacks `Settings.substeps`, whose default it means."""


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
    try:
        with zipfile.ZipFile(path) as archive:

            def restore(item: dict[str, Any]) -> Any:
                return (
                    np.load(io.BytesIO(archive.read(item["$array"]))) if "$array" in item else item
                )

            content = json.loads(archive.read("content.json"), object_hook=restore)
    except (zipfile.BadZipFile, KeyError) as error:
        raise ValueError(f"{path} is damaged, or was not saved by latentlaw: {error}") from error
    if content["format"] > FORMAT:
        raise ValueError(
            f"{path} has format {content['format']}, and this latentlaw reads up to {FORMAT}: "
            "upgrade latentlaw"
        )
    return content
