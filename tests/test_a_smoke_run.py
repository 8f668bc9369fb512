"""Every notebook trains. The name puts this longest test first, so the others run beside it."""

import json
import subprocess

from latentlaw.companion.paper import CASES

PANELS = [
    "1",
    "2a",
    "2b",
    "2c",
    "2d",
    "3ab",
    "3c",
    "3d",
    "3e",
    "4a",
    "4b",
    "4c",
    "4d",
    "5ab",
    "5c",
    "5de",
    "6a",
    "6b",
    "7a",
    "7b",
    "8",
]


def test_the_smoke_profile_trains_everything_and_writes_every_file(root, tmp_path):
    out = tmp_path / "a folder with spaces"
    command = [root / "run_all.sh", "--profile", "smoke", "--seed", "4", "--out", out]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Table 1" in done.stdout and "not run" not in done.stdout
    wanted = [f"figure{panel}.{kind}" for panel in PANELS for kind in ("png", "pdf")]
    for name in [*wanted, "table1.md", "table1.csv", "table1.tex"]:
        assert (out / "figures" / name).stat().st_size > 100
    cases = json.loads((out / "results.json").read_text())["cases"]
    assert set(cases) == set(CASES)
    assert {r["settings"]["seed"] for case in cases.values() for r in case["recipes"].values()} == {
        4
    }
    assert "This run was shortened" in done.stdout
    executed = sorted((out / "notebooks").iterdir())
    sources = sorted(root.glob("notebooks/*.py"))[1:]  # the start page has no code
    assert [path.stem for path in executed] == [path.stem for path in sources]
    assert not any("Loaded the reference" in path.read_text() for path in executed)
