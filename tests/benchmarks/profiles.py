"""Time whole runs from scratch, with the peak memory of all their processes."""

import subprocess
import time
from contextlib import suppress
from tempfile import TemporaryDirectory

import psutil
from latentlaw.support.tables import Table


def watch(command):
    """A command's minutes, and its peak of resident gigabytes."""
    began, peak = time.perf_counter(), 0
    process = psutil.Popen(command)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = (process, *process.children(recursive=True))
            peak = max(peak, sum(each.memory_info().rss for each in family))
        time.sleep(0.5)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return (time.perf_counter() - began) / 60, peak / 1e9


def measure(root, *profiles):
    rows, facts = [], {}
    for profile in profiles or ["standard"]:
        with TemporaryDirectory() as out:
            facts[profile], memory = watch(
                [root / "run_all.sh", "--profile", profile, "--out", out]
            )
        rows.append([profile, f"{facts[profile]:.1f}", f"{memory:.1f}"])
    return Table(["profile", "minutes", "peak memory (GB)"], rows), facts
