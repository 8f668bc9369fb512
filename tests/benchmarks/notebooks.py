"""Time each notebook on the reference weights, through papermill, one at a time."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from latentlaw.support.tables import Table


def measure(root):
    rows = []
    for source in sorted(root.glob("notebooks/*.ipynb")):
        with TemporaryDirectory() as folder:
            began, out = time.perf_counter(), Path(folder, "out.ipynb")
            command = [sys.executable, "-m", "papermill", source, out]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
            total, cells = time.perf_counter() - began, nbformat.read(out, 4).cells
        durations = [cell.metadata.papermill.duration for cell in cells]
        rows.append([source.stem, f"{total:.0f}", f"{max(durations):.0f}"])
    slowest = max(float(row[1]) for row in rows)
    return Table(["notebook", "seconds", "longest cell"], rows), {"slowest": slowest}
