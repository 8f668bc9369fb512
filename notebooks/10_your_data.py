# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Your data: what law is in this recording?
#
# This notebook reads a table of measurements, searches for the differential equation behind it, says
# how far the data support that equation, and leaves a report. In JupyterLab:
#
# 1. **Upload** your file beside this notebook, with the arrow above the file list.
# 2. **Edit** the next cell: `path = "swing.csv"`, `time = "t"` and `observed = "angle"` are usually enough.
# 3. Choose **Run ▸ Run All Cells**.
#
# Work in a copy (File ▸ Save Notebook As) to keep this one as it is. From a terminal:
#
#     papermill notebooks/10_your_data.ipynb out.ipynb -p path swing.csv -p time t -p observed angle
#
# With no `path` it makes its own file: one minute of a pendulum, $x''=-9.81\sin x-0.05\,x'$, with
# noise on the angle and jitter on the clock. [Your data](../docs/your-data.md) explains each option.

# %% tags=["parameters"]
path: str = ""  # a CSV, TSV, text, XLSX or NPZ file; or a pattern such as "runs/*.csv"
time: str = "t"  # the column of times, by name or by position from 0
observed: list[str] = ["x"]  # the measured column, such as "angle", or a list of them
control: list[str] = []  # columns that drive the system
run: str = ""  # a column that tells separate runs apart
varied: str = ""  # with several files, the name of a setting that differs between them
values: list[float] = []  # that setting's value in each file, in the order of their names
dt: float = 0.0  # the interval between rows, in place of a time column
rows: list[int] = []  # start and stop among the data rows, as in a Python slice
encoding: str = "utf-8"  # of a text file, such as "cp1252" or "utf-16"
decimal: str = ""  # the decimal mark, if the file could be read both ways
time_format: str = ""  # likewise for the times, such as "%M:%S"
sheet: str = ""  # of a workbook, if several have these columns
dimension: int = 0  # the number of variables, if you know it
angles: list[str] = []  # observed columns that you know to be angles
ahead: int = 0  # rows to forecast past the end; by default a fifth of the last run
profile: str = "reference"  # smoke trains the networks only briefly, where they are needed at all
seed: int = 0  # of the law search and the networks
device: str = "auto"  # auto, cpu or cuda; networks this small train on the CPU whatever it is
out: str = ""  # folder for the report and the other files; by default under runs/custom

# %% [markdown]
# ## What was read?
#
# Look before you fit. If the record begins or ends with something other than the motion you mean,
# such as a hand on the pendulum, cut that off with `rows`.

# %%
import numpy as np
from latentlaw.companion import own_data, plots

with own_data.briefly():
    notebook, recording = own_data.opened(globals())

names = [*recording.names[:4], *recording.control_names[:2]]
columns = np.c_[recording.x[:, :4], recording.u[:, :2]]
figure, axes = plots.stack(len(names), "The recording")
for ax, name, column in zip(axes, names, columns.T, strict=True):
    for part in recording.runs[:6]:
        ax.plot(recording.t[part], column[part], ".", ms=3, rasterized=True)
    ax.set(xlabel=plots.plain(recording.time_name), ylabel=plots.plain(name))
notebook.show(figure, "your_data")

# %% [markdown]
# ## Which law?
#
# The search takes seconds, once its code has been compiled on first use. It ends in one of four verdicts:
#
# | Verdict | Meaning |
# | --- | --- |
# | law | One equation explains the data, and no other comes close |
# | ambiguous | Several fit, or the constants are loose. The summary may name a run that would settle it |
# | approximation | The best equation follows the data, but its misfit is more than noise |
# | none | No equation follows the data |
#
# Equations are in the file's own names and units. A prime is a derivative by time, and brackets hold
# the standard error of the last digit. A long record keeps its end from the search, for a test
# forecast. There a law should do at least as well as a linear model of the last few samples.

# %%
with own_data.briefly():
    found = notebook.discover(recording, "your_data", dimension=dimension or None, angles=angles)
found

# %% [markdown]
# The residuals, which are the data less the fit, should scatter at random and mostly inside the band.
# A pattern in them is something that the equation lacks. A hidden variable is one that the equation
# needs and the file does not hold, such as a velocity.

# %%
notebook.show(found.plot(), "your_data_fit")

# %%
found.constants()

# %% [markdown]
# These are the leading candidates, each with why it is not the law.

# %%
found.ranking(5)

# %% [markdown]
# ## Take it away
#
# `report.html` is one file to send to a colleague. Beside it are the equations as text and as LaTeX,
# the constants as CSV, and `found.zip` for `latentlaw.load`.

# %%
own_data.leave(notebook, found)

# %% [markdown]
# ## What comes next?
#
# The forecast continues the last run, with any control held at its last value. An equation that fits
# makes it. Where none does and the record is long enough, the networks of notebook 01 train now, which
# takes about a minute. `forecast.csv` holds the forecast, and `concepts.csv` the model's variables at each row.

# %%
if found.verdict == "none" and found.networks is None:
    print("No equation fits, and the record is too short for the networks: there is no forecast.")
else:
    last = recording.runs[-1]
    with own_data.briefly():
        forecast = found.outlook(recording, ahead or 1 + len(last) // 5)
    recent, maker = last[-4 * len(forecast) :], "the networks"
    if found.model is found.finding.best:
        maker = "the law" if found.law else "the best candidate, which is not a law"

    figure, axes = plots.stack(len(recording.names[:4]), f"A forecast by {maker}")
    for j, (ax, name) in enumerate(zip(axes, recording.names, strict=False)):
        ax.plot(recording.t[recent], recording.x[recent, j], "k.", ms=3, label="measured")
        ax.plot(forecast.iloc[:, 0], forecast.iloc[:, 1 + j], label="forecast")
        ax.set(xlabel=plots.plain(recording.time_name), ylabel=plots.plain(name))
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    notebook.show(figure, "your_data_forecast")
    own_data.leave(notebook, found, forecast=forecast, concepts=found.table(recording))

# %% [markdown]
# ## If there is no law
#
# A wider range of motion, or a second run from another start, usually settles more than a longer
# record of the same motion. The rules of thumb at the end of [notebook 11](11_robustness.ipynb) say how
# much noise and how few data the method can bear. If you have a term or a whole equation in mind,
# [`terms=` and `fit_law`](../docs/library.md#what-you-already-know) put it to the same test.

# %% [markdown]
# [← 09 The real sky](09_real_sky.ipynb) · [Contents](00_start.ipynb) · [11 Robustness →](11_robustness.ipynb)
