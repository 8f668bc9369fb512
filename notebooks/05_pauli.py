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
dimensions: list[int] = None  # latent sizes to compare, in place of Table 2's
epochs: int = None  # for each model, in place of the profile's share
beta: float = None  # weight of the KL term, in place of each recipe's
learning_rate: float = None  # the first one, in place of each recipe's
batch_size: int = None  # in place of each recipe's
solver: str = "fused"  # for the paper's recipe: fused, adjoint or backprop
starts: int = 1  # initialisations of each model; the best by validation loss counts
trajectories: int = None  # training trajectories, in place of the paper's number
noise: float = 0.0  # added to the observations, as a share of their spread

# %%
from latentlaw.companion import plots, sketches
from latentlaw.companion.notebook import Run
from latentlaw.companion.study import Study, finish, prepare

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
# Here are the equations as code, checked against the data.

# %%
B = 1


def rate(psi1, slope1, psi2, slope2, V):
    return slope1, (V + B) * psi1, slope2, (V - B) * psi2


study.check(rate, [1, 1, 1, 1], lambda psi1, slope1, psi2, slope2: psi1**2 + psi2**2)
data

# %% [markdown]
# ## Train, or load
#
# With the parameters as they are, the next cell loads trained networks. Change any training parameter,
# and it trains instead. A *recipe* is a set of training settings, and the table lists them.
#
# There is a second trap. Each $\psi^2$ swings at twice the frequency of its $\psi$, and latents that
# swing with the density fit it nearly as well as the waves do. Most random starts end there. The improved
# recipe of [notebook 01](01_method.ipynb) tries many frequencies briefly, and the validation loss tells them apart.

# %%
prepare(study)
study.settings()

# %% [markdown]
# The improved recipe trains four options, and lets the validation trajectories choose.

# %%
study.choice()

# %% [markdown]
# ## How many concepts?
#
# Two second-order equations need four numbers. The *ablation*
# trains with each number $n$ of latents, and [notebook 01](01_method.ipynb)'s rule picks one.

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
# first $m$ positions. Read these curves with the strict errors further down. A model can do well here
# with a strict error near 1, which means that its latents are not mixtures of the wave functions. They
# may still hold them in curved coordinates; [notebook 07](07_table1.ipynb) measures that.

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
# We needed the true wave functions to tell what the networks had learned. The law search of
# [notebook 01](01_method.ipynb) needs neither them nor the networks. It proposes hidden variables $h$ with a
# linear field, splits them into blocks that do not drive each other, and mixes each block until the
# fewest terms remain. Brackets hold the error of the last digit.

# %%
found = study.discover()
print("Verdict:", found.verdict)
found.law or found

# %% [markdown]
# There are two waves, in potentials that are shifted up and down by the same amount, and the density
# is the sum of their squares. Here they are as they come out, with no map fitted to the truth.

# %%
if found.law and found.law.dimension == 4:
    figure, axes = plots.row(2, "The two spin components, from one density")
    plots.recovered(axes, test, found.law.concepts(test.data)[..., ::2], ["h_1", "h_2"])
    run.show(figure, "pauli_separated")

# %% [markdown]
# ## Comparison with the paper
#
# Lower is better, and all are on test trajectories. $R_h$ and $R_f$ are the paper's errors for the
# concepts and the equation. The *strict* errors allow only one map to the true variables for all
# moments; near 1, a true variable is missing or is held in curved coordinates.

# %%
study.comparison()

# %% [markdown]
# Each recipe's row is for its *start*, or random initialisation, with the lowest validation loss.
# Here is every start.

# %%
study.spread()

# %% [markdown]
# ## So, can it?
#
# Yes. One stripe is enough to show that there are two components, and the law search separates them
# and measures the field that splits them. The networks find four variables too. In the published run
# these are mixtures of the wave functions only with the improved recipe, at a strict error of <!--cases.pauli.recipes.improved.concept-->2.9e-05<!--/-->.
# The paper's recipe has an $R_h$ of <!--cases.pauli.recipes.paper.r_h-->0.033<!--/--> with a strict error of <!--cases.pauli.recipes.paper.concept-->0.92<!--/-->, which shows how lenient $R_h$ is here.
#
# **Try it.** Weaken the magnetic field, in a new cell. How weak can it be before the two components look like one?
#
# ```python
# import latentlaw as ll
# ll.discover(ll.simulate("pauli", field=0.3, count=100).data)
# ```

# %%
finish(study)

# %% [markdown]
# [← 04 Schrödinger](04_schrodinger.ipynb) · [Contents](00_start.ipynb) · [06 Second order →](06_second_order.ipynb)
