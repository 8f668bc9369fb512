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
from latentlaw.companion import plots
from latentlaw.companion.notebook import Run
from latentlaw.companion.study import Study, finish, prepare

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
# $-3$ and $0$ (Appendix C), and each trajectory has 50 positions, 0.1 apart. The potential is a *control*:
# a known input to the field. Here is the equation as code, checked against the data.

# %%
start = [1, 1]  # psi and its slope


def rate(psi, slope, V):
    return slope, V * psi


study.check(rate, start, lambda psi, slope: psi**2)
data

# %% [markdown]
# ## Train, or load
#
# With the parameters as they are, the next cell loads trained networks. Change any training parameter,
# and it trains instead. A *recipe* is a set of training settings, and the table lists them.
#
# Beside the paper's recipe stands the improved one of [notebook 01](01_method.ipynb), which is the same for
# every system. It is not told that a wave equation is linear, but it tries a linear field among others.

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
# A second-order equation needs two numbers at each position. The *ablation*
# trains with each number $n$ of latents, and [notebook 01](01_method.ipynb)'s rule picks one.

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
# We needed the true wave function to tell what the networks had learned. The law search of
# [notebook 01](01_method.ipynb) needs neither it nor the networks. When no equation in $\rho$ itself will
# do, it proposes hidden variables $h$ with a linear field, and mixes them until the fewest terms remain.

# %%
found = study.discover()
print("Verdict:", found.verdict)
found.law or found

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
# ## So, is there?
#
# Yes. The law's hidden variable $h_1$ obeys Schrödinger's equation, and the density is its square: it is
# the wave function. In the published run the improved recipe's networks hold it too, with a strict error
# of <!--cases.schrodinger.recipes.improved.concept-->6.1e-05<!--/-->. The paper's recipe comes less close to mixtures of $\psi$ and $\psi'$, at <!--cases.schrodinger.recipes.paper.concept-->0.19<!--/-->.
#
# **Try it.** Add 5% noise to the densities, in a new cell. How much more can the search take?
#
# ```python
# import latentlaw as ll
# ll.discover(ll.simulate("schrodinger", count=100, noise=0.05).data)
# ```

# %%
finish(study)

# %% [markdown]
# [← 03 Newton](03_newton.ipynb) · [Contents](00_start.ipynb) · [05 Pauli →](05_pauli.ipynb)
