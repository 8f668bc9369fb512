"""The notebook for a reader's own data, as it runs after an edit of its parameters."""

import jupytext
import latentlaw as ll
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from latentlaw import sweeps
from latentlaw.companion import own_data
from latentlaw.systems.toys import swing
from papermill.translators import PythonTranslator
from specimens import DATA

pytestmark = pytest.mark.filterwarnings("ignore:.*non-interactive")


@pytest.fixture
def cells(root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sweeps, "train_all", lambda *_, **__: pytest.fail("networks were trained"))
    monkeypatch.setattr(plt.Figure, "savefig", lambda _, path, **__: saved(path))
    notebook = jupytext.read(root / "notebooks" / "10_your_data.py")
    with plt.rc_context():
        yield [cell for cell in notebook.cells if cell.cell_type == "code"]
    plt.close("all")


def saved(path):
    """Rendering is most of the time, and the tests of the report cover it."""
    if hasattr(path, "touch"):
        path.touch()


def run(cells, **edits):
    names = {}
    exec(cells[0].source, names)
    names |= edits | {"device": "cpu"}
    for cell in cells[1:]:
        exec(cell.source, names)
    return names


def test_a_law_is_left_as_files_and_no_network_trains(cells, tmp_path):
    table = pd.DataFrame(np.column_stack(swing(rows=200)), columns=["t", "angle (°)"])
    table.to_csv("swing.csv", index=False, sep=";", decimal=",", encoding="cp1252")
    run(cells, path="swing.csv", observed="angle (°)", encoding="cp1252", ahead=20)
    (folder,) = tmp_path.glob("runs/custom/*/your_data")
    assert ll.load(folder / "found.zip").verdict == "law" and (folder / "report.html").exists()
    assert "sin([angle (°)])" in (folder / "equations.txt").read_text(encoding="utf-8")
    assert r"\sin" in (folder / "equations.tex").read_text(encoding="utf-8")
    assert pd.read_csv(folder / "constants.csv")["constant"].min() == pytest.approx(-9.81, 0.01)
    forecast, true = pd.read_csv(folder / "forecast.csv"), swing(rows=230, noise=0)
    np.testing.assert_allclose(forecast["angle (°)"], np.interp(forecast["t"], *true), atol=0.03)


@pytest.mark.parametrize("name", ["short", "walk"])
def test_a_short_record_runs_to_the_end_with_or_without_a_law(cells, tmp_path, name):
    data = DATA[name]()
    np.savetxt("short.txt", np.c_[data.t, data.x])
    found = run(cells, path="short.txt", time="0", observed=["1"], out="out", dimension=1)["found"]
    assert (tmp_path / "out/your_data/report.html").exists()
    assert (tmp_path / "out/your_data/forecast.csv").exists() == (found.verdict != "none")


def test_a_pattern_reads_each_file_as_a_run_with_its_setting(cells):
    for name in "ba":
        np.savetxt(f"{name}.csv", np.column_stack(swing(rows=20 + (name == "b"))), header="t x")
    recording = run(cells[:2], path="*.csv", varied="L", values=[1, 2])["recording"]
    assert recording.u[:, 0].tolist() == [1] * 20 + [2] * 21


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ({"path": "swnig.csv"}, "did you mean 'swing.csv'?"),
        ({"path": "swing.csv", "observed": "xx"}, "did you mean 'x'?"),
        ({"path": "swing.csv", "angles": "y"}, "angles names 'y'"),
    ],
)
def test_a_mistyped_name_shows_its_message_alone(cells, edits, message):
    np.savetxt("swing.csv", np.column_stack(swing(rows=20)), header="t x")
    with pytest.raises(own_data.Mistake) as raised:
        run(cells, **edits)
    (shown,) = raised.value._render_traceback_()
    assert message in shown


def test_papermill_lists_every_parameter(cells):
    listed = [parameter.name for parameter in PythonTranslator.inspect(cells[0])]
    assert listed == [line.split(":")[0] for line in cells[0].source.splitlines()]
