"""Run notebooks through papermill."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jupytext
import nbformat

from latentlaw.support import files, workers


def execute(source: Path, target: Path, parameters: dict[str, str], stream: bool) -> None:
    """Run the `.py` half of a pair, and leave the executed notebook at `target`."""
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
        executed.metadata = {"kernelspec": executed.metadata.kernelspec}
        for number, cell in enumerate(executed.cells):
            cell.metadata = {"tags": cell.metadata.tags} if cell.metadata.get("tags") else {}
            cell.id = f"cell-{number}"
        files.write_text(source.with_suffix(".ipynb"), nbformat.writes(executed) + "\n")

    with ThreadPoolExecutor(min(4, workers.cores())) as pool:
        list(pool.map(store, sources))
