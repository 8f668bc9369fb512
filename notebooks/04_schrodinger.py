# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Schrödinger: is there a wave behind the density?
#
# An experiment measures where a particle is likely to be found, $\rho(x)$, in a potential $V(x)$.
# The wave function itself is never seen, and unlike $\rho$ it can be negative. Do the networks
# invent it?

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
from latentlaw.companion import plots
from latentlaw.companion.notebook import Run
from latentlaw.companion.study import Study, prepare

run = Run.of(globals())
study = Study("schrodinger", run)
data, test = study.experiment.data, study.test

figure, ax = plots.row(1, "Fig. 4(a). A potential and its density")
plots.density(ax, data)
run.show(figure, "figure4a")

# %% [markdown]
# ## The data
#
# With $\hbar^2/2m=1$, and energy measured from the particle's own,
#
# $$\psi''=V(x)\,\psi,\qquad\rho=\psi^2,\qquad\psi(0)=\psi'(0)=1 .$$
#
# Position plays the part of time. Each potential is a random sum of nine sines that stays between
# $-3$ and $0$ (Appendix C), and each trajectory has 50 positions, 0.1 apart.

# %%
data

# %% [markdown]
# ## Train, or load
#
# With the parameters as they are, the next cell loads weights from `data/`. Change any training
# parameter and it trains instead. "Priors alone" penalises the field's curvature. The improved recipe
# uses a **guide**: it first fits the simplest model of its size, with a field linear in $h$ and a
# quadratic readout, has the networks imitate that, and only then trains them on the paper's loss.
# The guide sees only densities and potentials, but it is the guide that finds the coordinates.

# %%
prepare(study)
study.settings()

# %% [markdown]
# ## How many concepts?
#
# A second-order equation needs two numbers at each position. The rule is notebook 01's.

# %%
figure, axes = plots.row(3, "Fig. 4(b). Loss for each latent dimension")
plots.ablation(axes, study.sweeps)
run.show(figure, "figure4b")
study.ablation()

# %% [markdown]
# ## Which concepts?
#
# If $h_j=a_j\psi+b_j\psi'+c_j$, each latent lies on a plane above $\psi$ and $\psi'$. Every test
# potential gives one point.

# %%
h, f = study.fit().motion(test.data)
title = "Fig. 4(c). The latents against the wave function and its slope"
labels = [r"$\psi$", r"$\psi'$", "$h_1$", "$h_2$"]
run.show(plots.moments(title, test.truth.h, h, labels, (10, 25, 40), "position"), "figure4c")

# %% [markdown]
# ## Which equation?
#
# Then Schrödinger's equation says that $f_j=a_j\psi'+b_jV\psi$.

# %%
title = "Fig. 4(d). The field against the two sides of the true equation"
labels = [r"$\psi'$", r"$V\psi$", "$f_1$", "$f_2$"]
figure = plots.moments(title, test.truth.f, f, labels, (10, 25, 40), "position", intercept=False)
run.show(figure, "figure4d")

# %% [markdown]
# ## Beyond the paper: the equation, written down
#
# Everything above is the reproduction. It needed the true variables to tell what the networks had
# learned. The law search does not: it looks for the shortest closed form that predicts the
# validation data at least as well as the networks. Here the networks only set that bar. The search
# fits a linear field to the densities, and turns its basis until the fewest terms remain.

# %%
found = study.discover()
found.law or print("No closed form holds.")

# %%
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
