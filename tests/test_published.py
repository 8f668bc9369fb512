"""Every measured number in the README, the docs and the notebooks is one of data/results.json."""

import re

import jupytext
import pytest
from latentlaw.companion import publishing, table1
from latentlaw.companion.paper import CASES
from latentlaw.support import files

MEASURE = re.compile(
    r"\d+(?:\.\d+)+|\d+e-\d+|\d[\d,]*(?:%| (?:ms|s|seconds|minutes|[GM]B|times)\b)"
)
STATED = {
    "README": "0.99999, 1.000, 1.00002, 2412.12161, 3%, 3.11, 3.14, 5%",
    "adding-a-system": "0.1",
    "departures": "0.02, 0.1, 0.2, 0.9, 1 GB, 1%, 1.5, 1.75, 10%, 1e-4, 1e-6, 20%, "
    "2409.11321, 2412.12161, 3%, 30%, 4 times, 40%, 60%, 70%",
    "laws": "0.001, 0.079, 5%, 95%, 99.5",
    "library": "0.0, 0.01, 0.05, 1.0, 15%, 1e-8, 70%, 9.81",
    "results": "0.30, 0.410, 0.543, 0.59, 0.9, 1%, 1.356, 10%, 2205.06231, 2310.05573, "
    "5%, 64.22, 9.8",
    "running": "0.01, 0.2, 100%, 15 seconds, 15%, 2.28, 3%, 3.11, 3.14",
    "speed": "10 minutes, 1e-3, 1e-6, 1e-9, 2.11, 2.4, 3 times, 3.6, 5 times, 75 minutes",
    "your-data": "1.15, 1.47, 15%, 30.5, 37.5, 4 times, 72.5, 85%, 95%",
    "00_start": "0.01, 2412.12161",
    "01_method": "0.02, 2412.12161, 4 times, 5%, 9.81",
    "02_copernicus": "365.26, 5.2",
    "03_newton": "0.2, 2.5",
    "04_schrodinger": "0.05, 0.1, 5%",
    "05_pauli": "0.1, 0.3, 1.5",
    "06_second_order": "0.05",
    "07_table1": "0.05, 0.15",
    "08_dirac": "0.2, 2.5",
    "09_real_sky": "1%, 15%",
    "10_your_data": "0.05, 9.81",
    "11_robustness": "2.5, 2310.05573, 5%, 95%",
}
"""For each page, the numbers that are settings, targets, versions or other people's figures."""


@pytest.fixture(scope="module")
def results(root):
    return files.read_json(root / "data" / "results.json")


def prose(path):
    if path.suffix == ".md":
        return path.read_text(encoding="utf-8")
    return "\n".join(c.source for c in jupytext.read(path).cells if c.cell_type == "markdown")


def shown(path):
    outputs = (o for cell in jupytext.read(path).cells for o in cell.get("outputs", []))
    return [output.get("data", {}).get("text/markdown") for output in outputs]


def test_every_quotation_is_up_to_date(root, results):
    for path in publishing.pages(root):
        text = path.read_text(encoding="utf-8")
        assert publishing.quoted(text, results) == text, f"{path.name}: run ./run_all.sh refresh"
        assert "-->?<!--" not in text, f"{path.name} quotes what results.json lacks"


def test_the_readme_opens_with_the_law_that_was_found(root, results):
    for line in results["cases"]["pauli"]["law"]["text"].splitlines():
        assert f"`{line}`" in prose(root / "README.md")


def test_a_changed_figure_is_noticed(results):
    wrong = "<!--note--> R_h is <!--cases.pauli.recipes.paper.r_h:.3f-->9<!--/-->."
    true = f"{results['cases']['pauli']['recipes']['paper']['r_h']:.3f}"
    assert publishing.quoted(wrong, results) == wrong.replace(">9<", f">{true}<")


def test_no_page_has_a_measurement_typed_in(root):
    for path in publishing.pages(root):
        typed = set(MEASURE.findall(publishing.QUOTE.sub("", prose(path))))
        assert typed == set(filter(None, STATED.get(path.stem, "").split(", "))), path.name


def test_the_table_files_are_those_of_results_json(root, results):
    for name, table in table1.tables(results["cases"]).items():
        assert (root / "figures" / f"{name}.md").read_text(encoding="utf-8") == table.markdown()
        assert table.markdown() in shown(root / "notebooks" / "07_table1.ipynb")


def test_results_json_holds_what_the_notebooks_compute_from_the_weights(root, results):
    """nbval, in turn, holds these outputs to the weights."""
    groups = {name: [name] for name in CASES if not name.endswith("2")}
    groups["second_order"] = [name for name in CASES if name.endswith("2")]
    for notebook, names in groups.items():
        (path,) = root.glob(f"notebooks/*_{notebook}.ipynb")
        rows = {name: results["cases"][name] for name in names}
        assert table1.details(rows).markdown() in shown(path)
        assert len(names) > 1 or table1.spread(rows).markdown() in shown(path)


def test_publishing_replaces_a_runs_part_and_keeps_the_rest(root, results, tmp_path):
    clone, out = tmp_path / "clone", tmp_path / "out"
    files.write_json(clone / "data" / "results.json", results)
    files.write_text(clone / "README.md", "Seed <!--seed-->0<!--/-->.")
    files.write_text(clone / "data" / "weights" / "pauli" / "old.zip", "old")
    with pytest.raises(SystemExit, match="no results for copernicus"):
        publishing.publish_run(clone, out)
    for name in CASES:
        files.write_text(out / "weights" / name / "law.zip", "new")
    files.write_json(out / "results.json", {"seed": 7})
    publishing.publish_run(clone, out)
    assert (clone / "README.md").read_text() == "Seed <!--seed-->7<!--/-->."
    assert files.read_json(clone / "data" / "results.json") == results | {"seed": 7}
    assert {path.read_text() for path in clone.glob("data/weights/*/*")} == {"new"}
