"""The ways in which a stranger installs this. They install the last commit, and need an index."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from latentlaw.systems.toys import swing

DISCOVER = """
import latentlaw as ll
print(ll.__file__)
found = ll.discover(ll.read("swing.csv", time="t", observed="x"))
found.report("swing.html")
print(ll.discover(ll.simulate("schrodinger", count=64).data).law)
print(ll.train(ll.simulate("toy", count=8).data, stages=[("adam", 1)], device="cpu"))
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def clone(root, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    run("git", "clone", "--quiet", root, tmp_path / "a clone")
    return tmp_path / "a clone"


@pytest.mark.slow
@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_install_goes_from_a_csv_to_a_report_outside_the_checkout(route, root, clone, tmp_path):
    """Only the declared dependencies are installed, at the lock file's versions."""
    run(sys.executable, "-m", "venv", tmp_path / "env")
    python, package = tmp_path / "env" / "bin" / "python", f"git+{clone.as_uri()}"
    if route == "wheel":
        run(python, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, clone)
        (package,) = tmp_path.glob("*.whl")
    run(python, "-m", "pip", "install", "--no-compile", "-c", root / "requirements.lock", package)
    shutil.rmtree(clone)
    np.savetxt(tmp_path / "swing.csv", np.c_[swing()], "%.4f", ",", header="t,x", comments="")
    printed = run(python, "-c", DISCOVER, cwd=tmp_path)
    report = (tmp_path / "swing.html").read_text(encoding="utf-8")
    assert all(text in report for text in ("A law holds", "*sin(x)", "data:image/png"))
    assert "Fit(latent_dim=2" in printed
    assert str(tmp_path / "env") in printed and "h1'' = V*h1\nrho = h1**2" in printed


@pytest.mark.slow
def test_run_all_sets_itself_up_and_leaves_an_active_environment_alone(clone, tmp_path):
    active = tmp_path / "active"
    run(sys.executable, "-m", "venv", active)
    before = sorted(active.rglob("*"))
    environment = {k: v for k, v in os.environ.items() if k != "LATENTLAW_PYTHON"}
    environment |= {"VIRTUAL_ENV": str(active), "PATH": f"{active}/bin:{os.environ['PATH']}"}
    command = [clone / "run_all.sh", "--profile", "smoke", "--only", "dirac"]
    assert "Table 1" in run(*command, cwd=tmp_path, env=environment)
    assert sorted(active.rglob("*")) == before
    assert run("git", "status", "--porcelain", cwd=clone) == ""


def test_the_checkout_is_under_25_megabytes(root):
    folders = ("data", "docs", "figures", "notebooks", "lib", "tests")
    files = (path for name in folders for path in (root / name).rglob("*"))
    assert sum(p.stat().st_size for p in files if "__pycache__" not in p.parts) < 25e6
