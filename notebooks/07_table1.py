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

# %% tags=["parameters"]
profile: str = "reference"  # reference loads data/, unless out holds a run's results
seed: int = 0  # recorded in results.json
device: str = "auto"  # auto, cpu or cuda
out: str = ""  # the folder that the other notebooks wrote to

# %%
from latentlaw.companion import plots, table1
from latentlaw.companion.notebook import Run
from latentlaw.support import files

run = Run.of(globals()).as_trained()
if run.trains:
    results = table1.gather(run.folder)
    print("Gathered from the other notebooks:", *table1.origins(results) or ["nothing"], sep="\n")
else:
    results = run.published()["cases"]
    print("From data/results.json. Each system's notebook recomputes its rows from the weights.")
table1.table1(results)

# %% [markdown]
# MISS marks a network's figure above the paper's, or a law's above $2\times10^{-4}$. Second-order rows
# are judged against their system's first-order figures. Dirac is not in the paper.
#
# For Newton, Schrödinger, Pauli and Dirac the improved recipe starts from a guide, which chooses the
# coordinates before the networks train. "Priors alone" shows how far we get without one.
#
# ## The stricter view
#
# The paper's measure refits its linear map at every position. The strict one allows a single map,
# and reports the worst true variable; near 1, that variable is missing. Our target for the concepts
# is 0.05, or 0.15 for Pauli. Large marks are the starts with the lowest validation loss, and ticks
# are the others.

# %%
figure, axes = plots.row(2, "The paper's measure beside the strict one", height=4.4)
plots.measures(axes, results)
run.show(figure, "table1_measures")
table1.details(results)

# %% [markdown]
# ## How much is luck?
#
# Each first-order recipe is trained from several seeds of the networks, on the same data. The last
# column counts the seeds that meet Table 1 and the strict target at once.

# %%
table1.spread(results)

# %%
if run.folder:
    table1.write(run.folder, results)
if run.trains:
    header = {"profile": run.profile_name, "seed": run.seed}
    files.write_json(run.folder / "results.json", header | {"cases": results})
