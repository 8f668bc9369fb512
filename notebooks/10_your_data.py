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
# Point this notebook at a table of measurements, and name its columns:
#
#     papermill notebooks/10_your_data.ipynb out.ipynb -p path swing.csv -p time t -p observed x
#
# It reports what it read, how many variables the motion needs, what they are, the law if one holds,
# and a forecast on data kept back for testing. With no `path`, it makes its own file: one minute of
# a pendulum, $x''=-9.81\sin x-0.05\,x'$, with noise on the angle and jitter on the clock.

# %% tags=["parameters"]
path: str = ""  # a CSV, TSV, whitespace or NPZ file
time: str | int = "t"  # the column of times, by name or by position from 0
observed: list[str | int] = ["x"]  # the measured columns
control: list[str | int] = []  # columns that drive the system
run: str | int | None = None  # a column that tells separate runs apart
dt: float | None = None  # the interval between rows, in place of a time column
rows: list[int] | None = None  # start and stop among the data rows, as in a Python slice
decimal: str | None = None  # the decimal mark, if the file could be read both ways
profile: str = "reference"  # reference loads data/ if there is no path; smoke is a quick trial
seed: int = 0  # of the networks and the law search
device: str = "auto"  # auto, cpu or cuda
out: str = ""  # folder for figures, weights and results; by default under runs/custom

# %%
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import latentlaw as ll
import numpy as np
from latentlaw.companion import plots
from latentlaw.companion.notebook import Run
from latentlaw.data.windows import cut
from latentlaw.discovery.baseline import DelayModel
from latentlaw.support import files
from latentlaw.systems.toys import swing

report = Run.of(globals())
columns = {"observed": observed, "control": control, "run": run, "time": None if dt else time}
with TemporaryDirectory() as scratch:
    example = Path(scratch, "swing.csv")
    np.savetxt(example, np.column_stack(swing()), "%.4f", ",", header="t,x", comments="")
    recording = ll.read(path or example, dt=dt, rows=rows, decimal=decimal, **columns)
windows = cut(recording)
if path or rows or dt:
    report = replace(report, source=f"{Path(path).stem}-{windows.data.digest()[:8]}")

figure, axes = plots.stack(len(observed) + len(control), "The recording, and its split")
plots.recording(axes, recording, windows)
report.show(figure, "your_data")

# %% [markdown]
# ## How many variables?
#
# Networks with one to five latent variables learn to forecast each window from its first third.
# Notebook 01's rule looks for the smallest size that is enough. If a law is found below, its number
# of variables is the answer.

# %%
found = report.discover(recording, "your_data")

figure, ax = plots.row(1, "The networks' ablation")
ax.semilogy([*found.losses], [*found.losses.values()], "o-")
ax.set(xlabel="latent dimension $n$", ylabel="validation loss", xticks=[*found.losses])
report.show(figure, "your_data_ablation")
print("Dimension:", found.dimension or "inconclusive")

# %% [markdown]
# ## Which law?
#
# The law is in the file's own units. If none is printed, no closed form in the library was both short
# and about as good as the alternatives, and the networks make the predictions.

# %%
found.law or print("No closed form holds.")

# %%
found.constants()

# %%
found.ranking(5)

# %% [markdown]
# ## Which concepts?
#
# These are the model's variables along the first run. Those that are not in the file are its hidden
# ones.

# %%
concepts = found.table(recording)
first = concepts[concepts["run"] == 0]

figure, axes = plots.stack(len(concepts.columns) - 2, "The concepts")
for ax, name in zip(axes, concepts.columns[2:], strict=True):
    ax.plot(first["time"], first[name], lw=1)
    ax.set(xlabel=plots.plain(recording.time_name), ylabel=name)
report.show(figure, "your_data_concepts")

# %% [markdown]
# ## Does it forecast?
#
# Nothing so far used the end of the recording. Each model sees the first third of a test window, and
# is scored on the rest. A discovery should do at least as well as a linear model of the last few
# samples.

# %%
test, context = windows.data.part("test")[:1], found.forecasts.context
delay = DelayModel.fit(windows.data, context).predict(test, context)
ours = found.predict(test, context)

figure, axes = plots.stack(len(observed), "The first test window")
for j, (ax, name) in enumerate(zip(axes, recording.names, strict=True)):
    ax.axvspan(0, test.t[context - 1], color="0.92", label="context")
    ax.plot(test.t, test.x[0, :, j], "k.", ms=4, label="measured")
    ax.plot(
        test.t[context:], ours[0, context:, j], label="the law" if found.law else "the networks"
    )
    ax.plot(test.t[context:], delay[0, context:, j], "--", label="linear delay model")
    ax.set(
        xlabel=plots.plain(recording.time_name) + ", within the window", ylabel=plots.plain(name)
    )
axes[0].legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=4)
report.show(figure, "your_data_forecast")
found

# %%
if report.trains:
    files.write_text(report.folder / "concepts.csv", concepts.to_csv(index=False))
    print(f"In {report.folder}: figures/, concepts.csv, and weights/your_data/law.zip for ll.load.")
