# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Table 1: how close do we come?
#
# The paper sums up each system with two numbers, $R_h$ for the concepts and $R_f$ for the equation.
# Here they stand beside our run of the paper's recipe, our improved recipe and the closed-form law,
# all scored on test trajectories.
#
# **The paper's own recipe reproduces Table 1 for Copernicus, but for no other system under any reading
# that we tried; one improved recipe meets all of it, and so do the closed-form laws.** The next cell
# counts that up for this run.

# %% tags=["parameters"]
profile: str = "reference"  # reference loads data/, unless out holds a run's results
seed: int = 0  # recorded in results.json
device: str = "auto"  # auto, cpu or cuda
out: str = ""  # the folder that the other notebooks wrote to

# %%
import textwrap

from latentlaw.companion import plots, table1
from latentlaw.companion.notebook import Run
from latentlaw.support import files
from latentlaw.support.tables import Table

run = Run.of(globals()).as_trained()
if run.trains:
    results = table1.gather(run.folder)
    print("Gathered from the other notebooks:", *table1.origins(results) or ["nothing"], sep="\n")
else:
    results = run.published()["cases"]
    print("From data/results.json. Each system's notebook recomputes its rows from the weights.")
print(textwrap.fill(table1.reproduced(results), 100))
if run.caveat:
    print(run.caveat)
table1.table1(results)

# %% [markdown]
# Each cell is $R_h$ / $R_f$, and lower is better. MISS marks a network's figure above the paper's,
# or a law's above $2\times10^{-4}$. Second-order rows are judged against their system's first-order
# figures. Dirac is not in the paper.
#
# ## Is the miss ours?
#
# The paper leaves eight choices open. We tried two answers to each, in shortened runs on other seeds.
# The last four columns give the factor by which the second answer changed the errors, on average:
# below 1, it helps. With so few runs, a factor within a quarter of 1 may be chance.

# %%
readings = run.published()["bench_readings"]
Table(**readings["effects"])

# %% [markdown]
# Here is the range of the errors over all those *readings*. The winner is what we call the paper's
# recipe. A cell that it misses is not reproduced under these readings; the authors' own may differ.

# %%
Table(readings["header"], readings["rows"])

# %% [markdown]
# ## The stricter view
#
# The paper's measure refits its linear map at every position. The strict one allows a single map,
# and reports the worst true variable; near 1, that variable is missing, or it is held in curved
# coordinates. Our target for the concepts is 0.05, or 0.15 for Pauli. A *start* is one random
# initialisation of the networks. Large marks are those with the lowest validation loss, and ticks
# are the others.

# %%
figure, axes = plots.row(2, "The paper's measure beside the strict one", height=4.4)
plots.measures(axes, results)
run.show(figure, "table1_measures")
table1.details(results)

# %% [markdown]
# ## Missing, or only curved?
#
# The *smooth* error is the strict one after any smooth map, in place of a linear one. If it is small,
# the latents hold the whole state, however bent. Two controls show what is too easy: networks that
# were never trained, and a clock, whose one latent is the time. This table is always of the published
# networks; `ll.score(fit, experiment).smooth` measures your own.

# %%
smooth = run.published()["bench_smooth"]
Table(smooth["header"], smooth["rows"])

# %% [markdown]
# So a large strict error often means curved coordinates: for Schrödinger and Pauli the paper's recipe
# beats both controls at every start. For Newton one start does no better than an untrained network.
#
# ## How much is luck?
#
# Each first-order recipe is trained from several starts, on the same data. The last column counts
# those that meet Table 1 and the strict target at once.

# %%
table1.spread(results)

# %% [markdown]
# ## So, how close?
#
# For Copernicus, as close as the paper. For the others, under our readings of its recipe, gradient
# descent settles on curved coordinates that predict just as well; the miss may still be ours and not the
# authors'. A preference for a linear field or decoder removes it, with one recipe for all systems.
# [Departures](../docs/departures.md) lists every choice.
#
# **Try it.** In a terminal, `./run_all.sh --only newton --seed 1` trains Newton's row again, on other
# data and for a shorter time. Which of the misses stay?

# %%
if run.folder:
    table1.write(run.folder, results)
if run.trains:
    header = {"profile": run.profile_name, "seed": run.seed}
    files.write_json(run.folder / "results.json", header | {"cases": results})
run.finish()

# %% [markdown]
# [← 06 Second order](06_second_order.ipynb) · [Contents](00_start.ipynb) · [08 Dirac →](08_dirac.ipynb)
