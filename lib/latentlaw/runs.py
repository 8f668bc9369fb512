"""Files: atomic writes, the versioned archive format, and provenance."""

import io
import json
import os
import platform
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from llvmlite.binding import get_host_cpu_name
from loky import cpu_count

FORMAT = 2
"""Format 1 lacks `Settings.substeps`, whose default it means."""


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """A temporary path that replaces `path` only if the block finishes."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{uuid4().hex}.partial{target.suffix}")
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def discard_partial(folder: Path) -> None:
    """Remove the temporary files of writes that were killed. No writer may be at work there."""
    for path in folder.rglob(f".{'[0-9a-f]' * 32}.partial*"):
        path.unlink()


def write_bytes(path: str | Path, content: bytes) -> None:
    with atomic(path) as partial:
        partial.write_bytes(content)


def write_text(path: str | Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_json(path: str | Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=1, ensure_ascii=False) + "\n")


def read_json(path: str | Path) -> Any:
    return json.loads(Path(path).read_bytes())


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


def versions() -> dict[str, str]:
    packages = ("latentlaw", "torch", "numpy", "numba", "scipy")
    return {"python": platform.python_version()} | {name: version(name) for name in packages}


def machine() -> str:
    return f"{cpu_count()} cores of {platform.machine()} ({get_host_cpu_name()})"
