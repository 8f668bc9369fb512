"""Kills, full disks and simultaneous runs, with real processes."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import latentlaw as ll
import pytest
from filelock import FileLock
from latentlaw import sweeps
from latentlaw.companion import commands
from latentlaw.support import files

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")
OPTIONS = {"stages": [("adam", 25)], "starts": 2, "progress": False, "device": "cpu"}
SCRIPT = f"""
import sys, latentlaw as ll, latentlaw.sweeps
ll.sweeps.SLICE = 0
ll.train(ll.simulate("toy", 5, count=192).data, folder=sys.argv[1], **{OPTIONS})
"""


@pytest.fixture(scope="module")
def unbroken(toy):
    return ll.train(toy.data, **OPTIONS).validation_loss


def test_a_killed_run_keeps_its_finished_work_and_resumes(toy, unbroken, tmp_path):
    with subprocess.Popen([sys.executable, "-c", SCRIPT, tmp_path]) as process:
        while not {".fit", ".pt"} <= {path.suffix for path in tmp_path.glob("[!.]*")}:
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGKILL)
    finished = next(tmp_path.glob("[!.]*.fit"))
    written = finished.stat().st_mtime_ns
    assert ll.train(toy.data, folder=tmp_path, **OPTIONS).validation_loss == unbroken
    assert finished.stat().st_mtime_ns == written


def test_a_full_disk_names_itself_and_leaves_only_whole_files(toy, unbroken, tmp_path, monkeypatch):
    import resource

    ll.train(toy.data, folder=tmp_path, **OPTIONS | {"starts": 1})
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    for seconds in (0, 15):  # a checkpoint, and a finished fit
        monkeypatch.setattr(sweeps, "SLICE", seconds)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
        try:
            with pytest.raises(OSError, match="too large"):
                ll.train(toy.data, folder=tmp_path, **OPTIONS)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    assert ll.train(toy.data, folder=tmp_path, **OPTIONS).validation_loss == unbroken


def test_two_runs_may_share_their_checkpoints(toy, unbroken, tmp_path):
    command = [sys.executable, "-c", SCRIPT, tmp_path]
    with ThreadPoolExecutor() as pool:
        assert [done.returncode for done in pool.map(subprocess.run, [command] * 2)] == [0, 0]
    assert {path.suffix for path in tmp_path.iterdir()} == {".fit"}
    assert ll.train(toy.data, folder=tmp_path, **OPTIONS).validation_loss == unbroken


def test_a_second_run_into_the_same_folder_is_turned_away(root, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["run_all.sh", str(root), "--out", str(tmp_path)])
    with FileLock(tmp_path / ".lock"), pytest.raises(SystemExit, match="another run"):
        commands.main()


def test_only_the_remains_of_killed_writes_are_discarded(tmp_path):
    (tmp_path / ".mine.partial").touch()
    with pytest.raises(FileNotFoundError), files.atomic(tmp_path / "deep" / "a.zip") as partial:
        partial.touch()
        files.discard_partial(tmp_path)
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == [".mine.partial"]
