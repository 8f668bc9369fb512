"""The ways in which a stranger installs this. They install the last commit, and need an index."""

import os
import shutil
import subprocess
import sys

import pytest

DISCOVER = """
import latentlaw as ll
print(ll.__file__)
print(ll.discover(ll.simulate("schrodinger", count=64).data, steps=50).law)
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def clone(root, tmp_path):
    run("git", "clone", "--quiet", root, tmp_path / "a clone")
    return tmp_path / "a clone"


@pytest.mark.slow
@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_install_discovers_outside_the_checkout(route, root, clone, tmp_path):
    """Only the declared dependencies are installed, at the lock file's versions."""
    run(sys.executable, "-m", "venv", tmp_path / "env")
    python, package = tmp_path / "env" / "bin" / "python", f"git+{clone.as_uri()}"
    if route == "wheel":
        run(python, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, clone)
        (package,) = tmp_path.glob("*.whl")
    run(python, "-m", "pip", "install", "--no-compile", "-c", root / "requirements.lock", package)
    shutil.rmtree(clone)
    printed = run(python, "-c", DISCOVER, cwd=tmp_path)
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
