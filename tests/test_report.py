"""Plots, reports and exported files say what was found, to the digits that the errors allow."""

import base64
import csv
import io
import re
from html.parser import HTMLParser

import latentlaw as ll
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from latentlaw.discovery import plotting
from latentlaw.laws.symbols import Symbols
from latentlaw.support.tables import Table, rounded, with_error
from matplotlib.figure import Figure
from specimens import DATA, forced, growth, solved, specimen

AWKWARD = '=<script>"a" & $\\frac_{1}$ 5%'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def drawn(found):
    return plotting.draw(found, Figure())


def row_names(figure):
    return [ax.get_ylabel().replace("\n", " ") for ax in figure.axes if ax.get_ylabel()]


@pytest.mark.parametrize(
    ("value", "error", "bracketed", "plain"),
    [
        (0.07912, 0.0012, "0.079(1)", "0.0791"),
        (-9.80943, 0.00019, "-9.8094(2)", "-9.80943"),
        (1.234, 0.096, "1.2(1)", "1.234"),
        (455.2, 34, "4.6(3)e+02", "455"),
        (45520, 3400, "4.6(3)e+04", "4.55e+04"),
        (101325.299, 0.0007, "101325.2990(7)", "101325.29900"),
        (6.674e-11, 2.1e-13, "6.67(2)e-11", "6.674e-11"),
        (-0.0001, 0.02, "0.00(2)", "0.000"),
        (1.000002, 1e-6, "1.000", "1.0000020"),
        (2.5, np.inf, "2.500(?)", "2.500"),
    ],
)
def test_digits_follow_the_error(value, error, bracketed, plain):
    assert (with_error(value, error), rounded(value, error)) == (bracketed, plain)


def test_the_constants_end_where_their_errors_do():
    for _, _, value, error in specimen("observable")[1].constants().rows:
        assert len(value.split(".")[1]) == len(error.split(".")[1])
        assert len(error.lstrip("0.")) == 2


def test_the_errors_of_a_phase_and_a_frequency_match_their_scatter():
    t, misses = np.linspace(0, 12, 60), []
    for seed in range(5):
        driven = ll.discover(forced(seed), dimension=1, progress=False).finding.best
        x = solved(lambda _, y: [y[1], -4 * y[0] - 0.4 * y[1]], [1, 0], t, seed=seed)[:, 0]
        free = ll.discover(ll.Recording(t, x), dimension=2, progress=False).finding.best
        off = (driven.phase - 1 + np.pi / 4) % (np.pi / 2) - np.pi / 4  # a sine or a cosine
        frequency = np.sqrt(4 - 0.2**2) / (2 * np.pi)
        misses.append(
            [off / driven.phase_error, (free.frequencies[0] - frequency) / free.frequency_errors[0]]
        )
    assert np.sqrt(np.mean(np.square(misses), axis=0)) == pytest.approx([1.1, 1.1], abs=0.8)
    assert re.search(r"phase phi is \d\.\d+\(\d\)", str(specimen("driven")[1]))
    assert re.fullmatch(r"2\.00\d+\(\d\)", specimen("observable")[1].frequencies().rows[0][1])


def test_the_band_holds_most_new_measurements():
    inside = []
    for seed in range(4):
        trace = ll.discover(growth(15, seed=seed), dimension=1, progress=False).trace
        rows = ~np.isnan(trace.x[:, 0])
        for other in range(10, 20):
            inside += [np.abs(growth(15, seed=other).x - trace.fit[rows]) < trace.band[rows]]
    assert 0.88 < np.mean(inside) < 0.995


@pytest.mark.parametrize(
    ("name", "rows", "shown"),
    [
        ("observable", ["x", "residual", "hidden x'"], ""),
        ("linear", ["rho", "residual", "hidden h1", "hidden h1'", "control V"], "3 of 44 runs"),
        ("given", ["b", "residual", "hidden a"], ""),
        ("mixture", [n for j in "1234" for n in (f"x{j}", "residual")] + ["hidden h1"], "4 of 8"),
        ("walk", ["x"], "No equation follows"),
    ],
)
def test_a_plot_has_a_row_for_each_variable_and_says_what_it_leaves_out(name, rows, shown):
    figure = drawn(specimen(name)[1])
    assert row_names(figure) == rows and shown in figure.get_suptitle()


def test_a_plot_shows_the_measurements_and_the_true_hidden_variable():
    recording, found = specimen("given")
    top, residuals, hidden = drawn(found).axes
    np.testing.assert_array_equal(top.lines[0].get_ydata(), recording.x[:, 0])
    assert np.std(residuals.lines[0].get_ydata()) == pytest.approx(found.finding.noise["b"], 0.1)
    t, a = hidden.lines[0].get_data()
    np.testing.assert_allclose(a, 3 * np.exp(-1.2 * t), atol=0.05)


def test_a_long_record_gets_a_close_up_and_its_gap_stays_open():
    t = np.delete(np.arange(620) * 0.3, np.s_[400:440])
    x = np.exp(-t / 200) * np.cos(t) + np.random.default_rng(0).normal(0, 0.01, len(t))
    found = ll.discover(ll.Recording(t, x), dimension=2, progress=False)
    whole, close = drawn(found).axes[:2]
    assert np.isnan(whole.lines[1].get_ydata()).sum() == 1
    assert np.ptp(close.get_xlim()) < np.ptp(whole.get_xlim()) / 4


def test_plot_gives_a_figure_of_pyplot():
    figure = specimen("short")[1].plot()
    assert plt.fignum_exists(figure.number)
    plt.close(figure)


@pytest.mark.parametrize("name", ["observable", "short", "walk"])
def test_a_report_is_one_file_with_the_verdict_and_all_behind_it(name, tmp_path):
    found = specimen(name)[1]
    found.report(tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    cells = [cell for row in found.constants().rows for cell in row]
    for text in [
        found.finding.headline,
        *found.finding.equations(found.names),
        *found.notes,
        *cells,
    ]:
        assert text in page.text
    (image,) = page.links
    assert plt.imread(io.BytesIO(base64.b64decode(image.split("base64,")[1]))).std() > 0.05
    assert ("is not a law" in page.text) == bool(found.approximation)


def test_column_names_stay_text_in_every_file(tmp_path):
    data = DATA["short"]()
    recording = ll.Recording(data.t, data.x, names=[AWKWARD], time_name="@$t^$ (µs)")
    found = ll.discover(recording)
    found.export(tmp_path, forecast=found.outlook(recording, 3))
    page = Page(tmp_path / "report.html")
    assert "script" not in page.tags and f"[{AWKWARD}]' = " in page.text
    assert not drawn(found).axes[0].yaxis.label.get_parse_math()
    forecast = pd.read_csv(tmp_path / "forecast.csv")
    assert [*forecast] == ["'@$t^$ (µs)", f"'{AWKWARD}"]
    assert forecast.iloc[:, 1].tolist() == pytest.approx([50] * 3, rel=0.01)
    constants = pd.read_csv(tmp_path / "constants.csv")["constant"]
    assert constants.tolist() == pytest.approx([0.8, -0.016], rel=0.03)
    escaped = r'\text{=\textless{}script\textgreater{}"a" \& \$\textbackslash{}frac\_\{1\}\$ 5\%}'
    assert escaped in (tmp_path / "equations.tex").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "latex"),
    [("theta_1", r"\theta_{1}'"), ("mbar", r"\text{mbar}'"), ("x_dot", r"\text{x\_dot}'")],
)
def test_latex_reads_no_accents_into_a_name(name, latex):
    form = specimen("short")[1].finding.best.form
    assert Symbols(form, ("t", [name], [])).text(0, latex=True)[0] == latex


def test_a_spreadsheet_gets_numbers_as_numbers_and_no_formula():
    cells = ["=1+1", " @x", "-a", "+cmd", "-1.5e-03", "-", "x"]
    (read,) = csv.reader(Table(cells, []).csv().splitlines())
    assert read == ["'=1+1", "' @x", "'-a", "'+cmd", "-1.5e-03", "-", "x"]
