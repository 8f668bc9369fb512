"""What nbval and jupytext do not check by themselves."""

import ast
import json
import subprocess
import sys
from pathlib import Path

import jupytext
import pytest
from latentlaw.companion import parameters
from latentlaw.companion.notebook import Run

SOURCES = sorted((Path(__file__).parents[1] / "notebooks").glob("*.py"))
each = pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.stem)


def cells(path):
    return [(c.cell_type, c.source, c.metadata.get("tags", [])) for c in jupytext.read(path).cells]


@each
def test_both_halves_of_a_pair_agree(source):
    assert cells(source) == cells(source.with_suffix(".ipynb")), "run ./run_all.sh refresh"


@each
def test_a_notebook_is_committed_with_its_outputs(source):
    code = [c for c in jupytext.read(source.with_suffix(".ipynb")).cells if c.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    for cell in code:
        assert all(output.get("name") != "stderr" for output in cell.outputs)
        if ".show(" in cell.source:
            assert any("image/png" in output.get("data", {}) for output in cell.outputs)


@each
def test_every_parameter_is_typed_and_commented(source):
    (cell,) = [text for _, text, tags in cells(source) if "parameters" in tags]
    assert all(isinstance(line, ast.AnnAssign) for line in ast.parse(cell).body)
    assert all("  # " in line and line.count("=") == 1 for line in cell.splitlines())


def injected(**given):
    declared = "beta: float | None = None\nflag: bool = True\ndims: list[int] | None = None"
    declared += "\nnames: list[str | int] = []"
    lines = "".join(f"{name} = {value!r}\n" for name, value in given.items())
    namespace = given | {"In": ["", declared, "# Parameters\n" + lines]}
    parameters.check(namespace)
    return {name: namespace[name] for name in given}


def test_parameters_mean_what_was_typed():
    typed = injected(beta="1e-3", flag="false", dims="[1,2]", names="[x, y (m)]")
    assert typed == {"beta": 0.001, "flag": False, "dims": [1, 2], "names": ["x", "y (m)"]}
    assert injected(names="Z (rad/s)", dims=3) == {"names": ["Z (rad/s)"], "dims": [3]}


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
