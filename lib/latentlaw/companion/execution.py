"""Run notebooks through papermill."""

import os
import subprocess
import sys
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

import jupytext
import nbformat

from latentlaw.companion import publishing
from latentlaw.companion.notebook import Run
from latentlaw.companion.parameters import changed
from latentlaw.support import files, workers

EXAMPLE = {"path": "", "dt": 0.0, "rows": [], "dimension": 0, "angles": []}
"""With these, the notebook for a reader's own data reads its example, and knows nothing of it."""


def require_defaults(source: Path, overridden: Collection[str] = ()) -> None:
    """Refuse a notebook that was saved with a trial value, as JupyterLab's autosave does."""
    defaults = {k: v for k, v in (asdict(Run()) | EXAMPLE).items() if k not in overridden}
    for cell in jupytext.read(source).cells:
        if {"parameters", "injected-parameters"} & {*cell.metadata.get("tags", [])}:
            try:
                tried = changed(cell.source, defaults)
            except SyntaxError as error:
                raise SystemExit(f"{source}: its parameters are not Python: {error}") from None
            if tried:
                values = (f"{k} = {v} in place of {defaults[k]!r}" for k, v in tried.items())
                raise SystemExit(
                    f"{source} was saved with {', '.join(values)}, so its results would not be "
                    "the paper's. Set that back; to try a value, pass it to papermill with -p."
                )


def require_refreshable(source: Path) -> None:
    publishing.require_no_lone_edit(source)
    require_defaults(source)


def execute(source: Path, target: Path, parameters: dict[str, str], stream: bool) -> None:
    """Run the `.py` half of a pair, and leave the executed notebook at `target`."""
    require_defaults(source, parameters)  # it may have been saved since the run began
    command = [sys.executable, "-m", "papermill", "--no-progress-bar", "--log-level", "ERROR"]
    command += ["--stdout-file", "-"] if stream else []
    for name, value in parameters.items():
        command += ["--parameters_raw", name, value]
    notebook = nbformat.writes(jupytext.read(source))
    environment = os.environ | {"PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1", "OMP_NUM_THREADS": "1"}
    with files.atomic(target) as partial:
        command += ["-", str(partial)]
        done = subprocess.run(
            command, input=notebook, encoding="utf-8", stderr=subprocess.PIPE, env=environment
        )
        cause = "\n".join(done.stderr.strip().splitlines()[-12:])
        try:
            files.read_json(partial)
        except (OSError, ValueError):
            raise SystemExit(f"{cause}\n\n{target} was not written. Rerunning resumes.") from None
    if done.returncode:
        raise SystemExit(f"{cause}\n\n{source.stem} failed; see {target}. Rerunning resumes.")


def refresh(sources: list[Path], scratch: Path) -> None:
    """Re-execute notebooks with their defaults, and store those outputs beside the sources."""

    def store(source: Path) -> None:
        print(f"Refreshing {source.stem}", flush=True)
        execute(source, scratch / f"{source.stem}.ipynb", {}, stream=False)
        executed = nbformat.read(scratch / f"{source.stem}.ipynb", as_version=4)
        executed.metadata = {
            "kernelspec": executed.metadata.kernelspec,
            "refreshed": publishing.fingerprint(executed),
        }
        for number, cell in enumerate(executed.cells):
            kept = {key: cell.metadata.get(key) for key in ("tags", "lines_to_next_cell")}
            cell.metadata = {key: value for key, value in kept.items() if value not in (None, [])}
            cell.id = f"cell-{number}"
        publishing.require_no_lone_edit(source)
        files.write_text(source.with_suffix(".ipynb"), nbformat.writes(executed) + "\n")

    with ThreadPoolExecutor(min(4, workers.cores())) as pool:
        list(pool.map(store, sources))
