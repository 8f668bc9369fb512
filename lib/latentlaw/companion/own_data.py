"""What the notebook for a reader's own data needs around `ll.read` and `Discovery.export`."""

import difflib
import glob
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from latentlaw.companion.notebook import Run
from latentlaw.data.reading.read import read
from latentlaw.data.recording import Recording
from latentlaw.discovery.result import Discovery
from latentlaw.systems.toys import swing

COLUMNS = ("time", "observed", "control", "run", "sheet")
OPTIONS = ("dt", "rows", "decimal", "time_format", "encoding")


class Mistake(ValueError):
    """Jupyter shows its message alone."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]


@contextmanager
def briefly() -> Iterator[None]:
    """Around calls whose errors say what to change, so that no traceback buries that."""
    try:
        yield
    except (ValueError, OSError) as error:
        raise Mistake(str(error)) from None


def _files(path: str | Path | list[str]) -> list[Path]:
    """A file, a list of them, or those that a pattern matches in the order of their names."""
    if isinstance(path, list):
        return [file for each in path for file in _files(each)]
    if (wanted := Path(path).expanduser()).is_file():
        return [wanted]
    if matches := [file for file in map(Path, sorted(glob.glob(str(wanted)))) if file.is_file()]:
        return matches
    folder = wanted.parent.resolve()
    nearest = difflib.get_close_matches(wanted.name, [p.name for p in folder.glob("*.*")], n=1)
    hint = f"; did you mean {nearest[0]!r}?" if nearest else "."
    raise ValueError(f"there is no file {wanted.name!r} in {folder}{hint}")


def _positions(columns: Any) -> Any:
    if isinstance(columns, list):
        return [*map(_positions, columns)]
    return int(columns) if isinstance(columns, str) and columns.isdecimal() else columns


def _read(files: list[Path], given: dict[str, Any]) -> Recording:
    """A command line cannot tell the name "2" from the position 2, so the name is tried first."""
    options = {name: given[name] for name in OPTIONS if given[name]}
    columns = {name: given[name] for name in COLUMNS if given[name] not in ("", [], None)}
    columns = {"observed": []} | columns | ({"time": None} if given["dt"] else {})
    if given["varied"]:
        control = columns.get("control", [])
        listed = control if isinstance(control, list) else [control]
        columns["control"] = [*listed, {given["varied"]: given["values"]}]
    try:
        return read(files, **columns, **options)
    except ValueError:
        if (numbered := {name: _positions(value) for name, value in columns.items()}) == columns:
            raise
    return read(files, **numbered, **options)


def opened(namespace: dict[str, Any]) -> tuple[Run, Recording]:
    """The run and the recording that the notebook's `globals()` describe; or else the example."""
    run = Run.of(namespace)
    with TemporaryDirectory() as scratch:
        example = Path(scratch, "swing.csv")
        np.savetxt(example, np.column_stack(swing()), "%.4f", ",", header="t,x", comments="")
        files = _files(namespace["path"] or example)
        recording = _read(files, namespace)
    if len(files) > 1:
        print(f"The runs, in order: {', '.join(file.name for file in files)}.")
    if any(namespace[name] for name in ("path", "rows", "dt")):
        digest = hashlib.sha256(np.c_[recording.t, recording.x, recording.u].tobytes())
        run = replace(run, source=f"{files[0].stem[:60]}-{digest.hexdigest()[:8]}")
    return run, recording


def leave(run: Run, found: Discovery, **tables: pd.DataFrame) -> None:
    """Export a discovery to the run's folder, if it has one, and say where that is."""
    if run.folder is None:
        print("The example leaves no files. Set path, or out, to get them.")
        return
    paths = found.export(run.folder / "your_data", **tables)
    print(f"In {paths[0].parent.resolve()}: {', '.join(path.name for path in paths)}.")
