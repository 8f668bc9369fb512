"""What nbval and jupytext do not check by themselves."""

import ast
import json
import re
import shutil
import subprocess
import sys
import time
from argparse import Namespace
from pathlib import Path

import jupytext
import latentlaw as ll
import numba
import papermill
import pytest
from latentlaw import sweeps
from latentlaw.companion import commands, execution, parameters, publishing, table1
from latentlaw.companion.notebook import Run
from latentlaw.companion.study import Study
from latentlaw.job import Job
from latentlaw.networks import stages
from latentlaw.support import files, first_use
from matplotlib.figure import Figure

SOURCES = sorted((Path(__file__).parents[1] / "notebooks").glob("*.py"))
each = pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.stem)


def cells(path):
    return [(c.cell_type, c.source, c.metadata.get("tags", [])) for c in jupytext.read(path).cells]


@each
def test_both_halves_of_a_pair_agree(source):
    assert cells(source) == cells(source.with_suffix(".ipynb")), "run ./run_all.sh refresh"


@each
def test_jupyterlab_opens_a_pair_whose_ipynb_is_the_newer(source):
    """As after a refresh. Jupytext then compares the halves as text, blank lines included."""
    halves = jupytext.read(source), jupytext.read(source.with_suffix(".ipynb"))
    text, other = (jupytext.writes(half, "py:percent") for half in halves)
    assert text == other, "refresh; if only blank lines differ, open no cell with def or class"


@each
def test_a_notebook_is_committed_with_its_outputs(source):
    code = [c for c in jupytext.read(source.with_suffix(".ipynb")).cells if c.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    for cell in code:
        assert all(output.get("name") != "stderr" for output in cell.outputs)
        if ".show(" in cell.source:
            assert any("image/png" in output.get("data", {}) for output in cell.outputs)


@pytest.mark.parametrize("source", SOURCES[1:], ids=lambda path: path.stem)
def test_papermills_help_lists_every_parameter_with_its_type_and_comment(source, tmp_path):
    (cell,) = [text for _, text, tags in cells(source) if "parameters" in tags]
    lines = ast.parse(cell).body
    assert all(isinstance(line, ast.AnnAssign) for line in lines)
    jupytext.write(jupytext.read(source), path := tmp_path / "copy.ipynb")
    listed = papermill.inspect_notebook(path)
    assert [*listed] == [line.target.id for line in lines], "papermill skips a type with a |"
    assert all(parameter["help"] for parameter in listed.values())


def links(text):
    return re.findall(r"\]\((?!https?:)([^)#]+)", text)


@each
def test_a_notebook_ends_with_links_to_its_neighbours_and_none_is_broken(source):
    place, prose = SOURCES.index(source), [t for kind, t, _ in cells(source) if kind == "markdown"]
    neighbours = {f"{path.stem}.ipynb" for path in SOURCES[max(0, place - 1) : place + 2]}
    assert neighbours - {f"{source.stem}.ipynb"} <= {*links(cells(source)[-1][1])}
    assert [link for link in links("\n".join(prose)) if not (source.parent / link).exists()] == []


def test_the_start_page_leads_to_every_notebook():
    text = "\n".join(text for _, text, _ in cells(SOURCES[0]))
    assert {f"{path.stem}.ipynb" for path in SOURCES[1:]} <= {*links(text)}


def injected(**given):
    declared = "beta: float = None\nflag: bool = True\ndims: list[int] = None"
    declared += "\nnames: list[str | int] = []"
    lines = "".join(f"{name} = {value!r}\n" for name, value in given.items())
    namespace = given | {"In": ["", declared, "# Parameters\n" + lines]}
    parameters.check(namespace)
    return {name: namespace[name] for name in given}


def test_parameters_mean_what_was_typed():
    typed = injected(beta="1e-3", flag="false", dims="[1,2]", names="[x, y (m)]")
    assert typed == {"beta": 0.001, "flag": False, "dims": [1, 2], "names": ["x", "y (m)"]}
    assert injected(names="Z (rad/s)", dims=3) == {"names": ["Z (rad/s)"], "dims": [3]}
    assert injected(beta="none", dims=None) == {"beta": None, "dims": None}


def test_a_misspelt_or_impossible_parameter_names_itself(root):
    with pytest.raises(ValueError, match="did you mean 'beta'"):
        injected(bta=1)
    with pytest.raises(ValueError, match="dims must be int, not 1.5"):
        injected(dims="[1.5]")
    with pytest.raises(ValueError, match="beta must be"):
        Run(beta=-1)
    with pytest.raises(ValueError, match="committed files"):
        Run(out=str(root))
    with pytest.raises(ValueError, match="committed files"):
        Run(out=str(root / "data"))


def test_any_training_parameter_makes_a_notebook_train():
    assert not Run().trains and not Run(device="cpu", out="elsewhere").trains
    assert Run(seed=1).trains and Run(beta=0.01).trains and Run(profile="paper").trains


def test_papermill_trains_with_the_values_given_from_any_directory(root, tmp_path):
    given = {"beta": "1e-2", "seed": "3", "profile": "smoke", "dimensions": "[2]"}
    command = [
        sys.executable,
        "-m",
        "papermill",
        root / "notebooks/04_schrodinger.ipynb",
        "o.ipynb",
    ]
    command += [word for pair in given.items() for word in ("-p", *pair)]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    (saved,) = tmp_path.glob("runs/custom/*/results/schrodinger.json")
    result = json.loads(saved.read_text())
    for recipe in result["recipes"].values():
        assert (recipe["settings"]["beta"], recipe["settings"]["seed"]) == (0.01, 3)
        assert list(recipe["losses"]) == ["2"]
    executed = jupytext.read(tmp_path / "o.ipynb").cells
    outputs = [output for cell in executed for output in cell.get("outputs", [])]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    said = "".join(output.get("text", "") for output in outputs)
    assert "shortened (the smoke profile)" in said
    assert f"files are in {saved.resolve().parents[1]}: figures, results, weights" in said


def test_only_a_shortened_run_blames_its_length():
    assert Run().caveat == Run(profile="paper", seed=2).caveat == ""
    assert "standard" in Run(seed=2).caveat and "epochs=9" in Run("paper", epochs=9).caveat


def test_a_study_records_the_devices_that_its_fits_took(root, tmp_path):
    study = Study("dirac", Run("smoke", device="cpu", out=str(tmp_path)))
    fits = [ll.load(root / "data" / "weights" / "dirac" / f"improved-{n}-0-0.zip") for n in (1, 2)]
    fits[0].provenance["device"], fits[1].provenance["device"] = "cuda", "cpu"
    study.fits["improved"] = fits
    study.save()
    assert files.read_json(tmp_path / "results" / "dirac.json")["device"] == "cpu, cuda"


def test_an_equation_shown_in_a_notebook_is_really_checked(capsys):
    study = Study("schrodinger", Run("smoke"))
    study.check(lambda psi, slope, V: (slope, V * psi), [1, 1], lambda psi, slope: psi**2)
    assert " 0.0% " in capsys.readouterr().out
    study.check(lambda psi, slope, V: (slope, 1.1 * V * psi), [1, 1], lambda psi, slope: psi**2)
    assert float(re.search(r"([\d.]+)%", capsys.readouterr().out)[1]) > 5


def test_the_summary_of_table_1_counts_what_was_met():
    def row(r_h, r_f, dimension=2):
        return {"r_h": r_h, "r_f": r_f, "dimension": dimension}

    newton = {"recipes": {"paper": row(0.5, 0.03), "improved": row(0, 0)}, "law": None}
    pauli = {"recipes": {"paper": row(1, 1, 3), "improved": row(0.03, 0)}, "law": row(0, 0)}
    sentence = table1.reproduced({"newton": newton, "pauli": pauli, "dirac": newton})
    assert re.findall(r"\d+", sentence.replace("Table 1", "")) == ["1", "2", "1", "4", "3", "2"]


def test_a_resumed_sweep_does_not_say_from_scratch(toy, tmp_path, capsys):
    jobs = [Job(toy.data, ll.Settings(n, stages=(("adam", 2),))) for n in (1, 2)]
    sweeps.train_all(jobs[:1], folder=tmp_path)
    assert "Training 1 model from scratch" in (said := capsys.readouterr().out)
    assert "?" not in said, "no estimate of the time is better than a wild one"
    sweeps._Progress(jobs[1], tmp_path).update(*stages.resume([jobs[1].trainer], [None], 0))
    sweeps.train_all(jobs, folder=tmp_path)
    said = capsys.readouterr().out
    assert "1 of 2 models finished, and 1 begun" in said and "scratch" not in said


def test_compiling_is_announced_once_and_only_when_it_happens(capsys):
    double = numba.njit(lambda x: 2 * x)
    for lines in (1, 0):
        with first_use.announced("a kernel"):
            assert (double(1), double(1.5)) == (2, 3)
        assert capsys.readouterr().out.count("Compiling a kernel") == lines


@pytest.mark.parametrize(("device", "most"), [("cpu", 2), ("cuda", 1)])
def test_smoke_notebooks_share_the_cores_but_never_a_card(
    root, tmp_path, monkeypatch, device, most
):
    running, seen = set(), []

    def execute(source, *_, **__):
        running.add(source)
        time.sleep(0.1)
        seen.append(len(running))
        running.remove(source)

    monkeypatch.setattr(commands, "execute", execute)
    monkeypatch.setattr(commands.workers, "cores", lambda: 2)
    args = Namespace(profile="smoke", device=device, seed=0, root=root, publish=False)
    commands._notebooks(args, tmp_path, SOURCES, SOURCES[1:4])
    assert max(seen) == most


@each
def test_a_notebook_is_committed_with_its_defaults(source):
    execution.require_defaults(source)


@pytest.fixture
def checkout(root, tmp_path, monkeypatch):
    """A copy of the notebooks, and `run_all.sh` on it. No notebook is really executed."""
    shutil.copytree(root / "notebooks", tmp_path / "notebooks")
    shutil.copytree(root / "data", tmp_path / "data", ignore=shutil.ignore_patterns("weights"))
    (tmp_path / "README.md").touch()

    def run_all(*words):
        monkeypatch.setattr(sys, "argv", ["run_all.sh", str(tmp_path), "--device", "cpu", *words])
        commands.main()

    def execute(source, target, *_, **__):
        files.write_text(target, jupytext.writes(jupytext.read(source), "ipynb"))

    def train(*_):
        raise SystemExit("trained")

    monkeypatch.setattr(execution, "execute", execute)
    monkeypatch.setattr(commands, "_notebooks", train)
    monkeypatch.setattr(commands, "_sweeps", train)
    return tmp_path / "notebooks", run_all


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


REFRESH = ["--command", "refresh", "--only", "11"]


@pytest.mark.parametrize("words", [REFRESH, ["--publish"], ["--command", "sweeps", "--publish"]])
def test_an_edit_made_only_in_the_ipynb_is_not_overwritten(checkout, words):
    folder, run_all = checkout
    edit(path := folder / "11_robustness.ipynb", "import Run", "import Run  # mine")
    with pytest.raises(SystemExit, match="11_robustness.ipynb has edits"):
        run_all(*words)
    assert "# mine" in path.read_text(encoding="utf-8")


def test_an_edit_in_the_py_or_in_both_halves_is_refreshed(checkout):
    folder, run_all = checkout
    source, other = folder / "11_robustness.py", folder / "03_newton.py"
    touched = other.stat().st_mtime_ns
    for edited in (["py", "ipynb"], ["py"], ["py"]):
        for suffix in edited:
            edit(source.with_suffix(f".{suffix}"), "import Run", "import Run  # mine")
        run_all(*REFRESH)
        assert cells(source) == cells(source.with_suffix(".ipynb"))
    assert other.stat().st_mtime_ns == touched, "Jupytext would prefer it to an edited .ipynb"


def test_a_new_figure_is_not_quoted_over_an_edited_ipynb(checkout):
    folder, _ = checkout
    edit(folder / "03_newton.ipynb", "import Run", "import Run  # mine")
    edit(folder / "03_newton.py", "# %% [markdown]\n", "# %% [markdown]\n# <!--seed-->?<!--/-->\n")
    with pytest.raises(SystemExit, match="03_newton.ipynb has edits"):
        publishing.update(folder.parent, {})


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("04_schrodinger", "beta: float = None", "beta: float = 0.01", []),
        ("04_schrodinger", "noise: float = 0.0", "noise = 1 / 20", ["--only", "04"]),
        ("10_your_data", 'path: str = ""', 'path: str = "mine.csv"', []),
        ("11_robustness", "seed: int = 0", "seed: int = 3", REFRESH),
    ],
)
def test_an_autosaved_parameter_never_passes_for_the_papers(checkout, name, old, new, words):
    folder, run_all = checkout
    edit(folder / f"{name}.py", old, new)
    with pytest.raises(SystemExit, match=f"{name}.py was saved with {old.split(':')[0]} = "):
        run_all(*words)
    with pytest.raises(SystemExit, match="trained"):
        run_all("--only", "05")


def test_table_1_with_only_out_gathers_that_folders_results(root, tmp_path):
    row = files.read_json(root / "data" / "results.json")["cases"]["newton"]
    row["run"] = {"seed": 4, "profile": "smoke"}
    files.write_json(tmp_path / "results" / "newton.json", row)
    source = root / "notebooks" / "07_table1.py"
    execution.execute(source, tmp_path / "o.ipynb", {"out": str(tmp_path)}, stream=False)
    assert files.read_json(tmp_path / "results.json") == row["run"] | {"cases": {"newton": row}}


def test_published_figures_never_replace_a_runs_own(tmp_path):
    (tmp_path / "weights").mkdir()
    with pytest.raises(ValueError, match="another run's results"):
        Run(out=str(tmp_path)).show(Figure(), "figure1")
    assert not (tmp_path / "figures").exists()
