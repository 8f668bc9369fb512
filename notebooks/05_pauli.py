# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Pauli: can spin be found in a single stripe?
#
# Stern and Gerlach saw a beam of silver atoms split in two, because their magnetic field was not
# uniform. In a uniform field there is only one stripe. The two spin components are still there, each
# with its own wavelength, but only their summed density can be seen. Is that enough to find them?

# %% tags=["parameters"]
profile: str = "reference"  # reference loads data/; smoke, standard or paper trains
seed: int = 0  # of the simulation, the networks and the law search
device: str = "auto"  # auto, cpu or cuda
out: str = ""  # folder for figures, weights and results; by default under runs/custom
dimensions: list[int] | None = None  # latent sizes to compare, in place of Table 2's
epochs: int | None = None  # for each model, in place of the profile's share
beta: float | None = None  # weight of the KL term, in place of each recipe's
learning_rate: float | None = None  # the first one, in place of each recipe's
batch_size: int | None = None  # in place of Table 3's 64
solver: str = "fused"  # fused, adjoint or backprop
starts: int = 1  # initialisations of each model; the best by validation loss counts
trajectories: int | None = None  # training trajectories, in place of the paper's number
noise: float = 0.0  # added to the observations, as a share of their spread

# %%
from latentlaw.companion import plots, sketches
from latentlaw.companion.notebook import Run
from latentlaw.companion.study import Study, prepare

run = Run.of(globals())
study = Study("pauli", run)
data, test = study.experiment.data, study.test

figure, (left, right) = plots.row(2, "Fig. 5(a, b). The experiment, and what it records")
sketches.stern_gerlach(left)
plots.density(right, data)
run.show(figure, "figure5ab")

# %% [markdown]
# ## The data
#
# A field $B=1$ shifts the two components' energies in opposite directions:
#
# $$\psi_1''=(V+B)\,\psi_1,\qquad\psi_2''=(V-B)\,\psi_2,\qquad\rho=\psi_1^2+\psi_2^2 .$$
#
# Both components and their slopes start at 1. The potentials stay between $-2$ and $-1.5$, and each
# trajectory has 100 positions, 0.1 apart. So narrow a range makes the trajectories alike, and that
# is the trap: a model that merely keeps time, and replays the average density, is nearly right.

# %%
data

# %% [markdown]
# ## Train, or load
#
# With the parameters as they are, the next cell loads weights from `data/`. Change any training
# parameter and it trains instead. "Priors alone" penalises the field's curvature and grows the
# horizon. The improved recipe uses the same **guide** as for Schrödinger: its networks first imitate
# the best model with a field linear in $h$ and a quadratic readout. The guide sees only densities
# and potentials, but it is the guide, and not gradient descent, that escapes the trap.

# %%
prepare(study)
study.settings()

# %% [markdown]
# ## How many concepts?
#
# Two second-order equations need four numbers. The rule is notebook 01's.

# %%
figure, axes = plots.row(3, "Fig. 5(c). Loss for each latent dimension")
plots.ablation(axes, study.sweeps)
run.show(figure, "figure5c")
study.ablation()

# %% [markdown]
# ## Which concepts, and which equation?
#
# Four dimensions cannot be drawn, so the paper plots how far the latents are from mixtures of
# $\psi_1,\psi_1',\psi_2,\psi_2'$, and the field from mixtures of their derivatives, averaged over the
# first $m$ positions. Read these curves with the strict errors in the last table: a model can do
# well here with a strict error near 1, which means that its latents are not mixtures of the wave
# functions. They may still hold them in curved coordinates; see the smooth error in `docs/results.md`.

# %%
figure, axes = plots.row(2, "Fig. 5(d, e). The paper's two errors")
fits = {recipe: study.fit(recipe) for recipe in study.recipes}
plots.running_errors(axes, fits, test, study.case.table1)
axes[0].set_title("(d) concepts")
axes[1].set_title("(e) equation")
run.show(figure, "figure5de")

# %% [markdown]
# ## Beyond the paper: the equation, written down
#
# Everything above is the reproduction. It needed the true variables to tell what the networks had
# learned. The law search does not: it looks for the shortest closed form that predicts the
# validation data at least as well as the networks. Here the networks only set that bar. The search
# fits a linear field to the densities, splits it into blocks that do not drive each other, and turns
# each block until the fewest terms remain.

# %%
found = study.discover()
found.ranking(5)

# %%
found.constants()

# %% [markdown]
# ## Comparison with the paper
#
# $R_h$ and $R_f$ are the paper's measures, on test trajectories. The strict errors allow one affine
# map for the whole trajectory, and report the worst true variable (see notebook 01). MISS marks a
# figure above its target, or a dimension other than the paper's.

# %%
study.save()
study.comparison()

# %% [markdown]
# Those are the starts with the lowest validation loss. Here are all of them, on the same data.

# %%
study.spread()

# %% [markdown]
# From densities and potentials alone:

# %%
found.law or print("No closed form holds.")
