# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Dirac: can a density give away a spinor, and a mass?
#
# The paper ends by naming the Dirac equation as the next thing to try. Its stationary form in one
# dimension couples the two real components $u$ and $v$ of a *spinor*, a wave function with two parts,
# at first order. With energy $E$, mass $m$ and a potential $V(x)$,
#
# $$u'=(E-V+m)\,v,\qquad v'=-(E-V-m)\,u,\qquad\rho=u^2+v^2 .$$
#
# We observe only $\rho$ and $V$. Nothing in this notebook is a reproduction.

# %% tags=["parameters"]
profile: str = "reference"  # reference loads data/; smoke, standard or paper trains
seed: int = 0  # of the simulation, the networks and the law search
device: str = "auto"  # auto, cpu or cuda
out: str = ""  # folder for figures, weights and results; by default under runs/custom
dimensions: list[int] = None  # latent sizes to compare, in place of 1 to 3
epochs: int = None  # for each model, in place of the profile's share
beta: float = None  # weight of the KL term, in place of each recipe's
learning_rate: float = None  # the first one, in place of each recipe's
batch_size: int = None  # in place of the recipe's
solver: str = "fused"  # only for the paper's recipe, which has no such row
starts: int = 1  # initialisations of each model; the best by validation loss counts
trajectories: int = None  # training trajectories, in place of the paper's number
noise: float = 0.0  # added to the observations, as a share of their spread

# %%
import sympy
from latentlaw.companion import plots
from latentlaw.companion.notebook import Run
from latentlaw.companion.study import Study, finish, prepare

run = Run.of(globals())
study = Study("dirac", run)
data, test = study.experiment.data, study.test

figure, ax = plots.row(1, "A potential, and the spinor's density")
plots.density(ax, data)
run.show(figure, "dirac_data")

# %% [markdown]
# ## The data
#
# $E=2.5$ and $m=1$, both components start at 1, and the potentials are Appendix C's sums of sines,
# between $-1$ and $1$. Here are the equations as code, checked against the data.

# %%
E, m = 2.5, 1


def rate(u, v, V):
    return (E - V + m) * v, -(E - V - m) * u


study.check(rate, [1, 1], lambda u, v: u**2 + v**2)
data

# %% [markdown]
# ## Train, or load
#
# With the parameters as they are, the next cell loads trained networks. Change any training parameter,
# and it trains instead. A *recipe* is a set of training settings, and the table lists them.
#
# The only one here is the improved recipe of [notebook 01](01_method.ipynb), unchanged.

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
# The *ablation* trains with each number $n$ of latents, and [notebook 01](01_method.ipynb)'s rule picks one.

# %%
figure, axes = plots.row(2, "Loss for each latent dimension")
plots.ablation(axes, study.sweeps)
run.show(figure, "dirac_ablation")
study.ablation()

# %% [markdown]
# ## Which equation?
#
# Two variables again, as for Schrödinger. The law search is the same too, and nothing tells it to
# expect a different form.

# %%
found = study.discover()
print("Verdict:", found.verdict)
found.law or found

# %% [markdown]
# ## Which concepts?
#
# The law's hidden variables $h_1$ and $h_2$, with no map fitted to the truth, lie on the spinor's components.

# %%
law = found.law
coupled = law is not None and law.dimension == len(law.equations) == 2
if coupled:
    figure, axes = plots.row(2, "The spinor, from its density")
    plots.recovered(axes, test, law.concepts(test.data), ["h_1", "h_2"])
    run.show(figure, "dirac_spinor")

# %% [markdown]
# ## The mass
#
# At $V=0$ the two couplings have sizes $E+m$ and $E-m$. Half their sum is the energy, and half their
# difference the mass.

# %%
if coupled:
    h1, h2 = law.variables
    free = [equation.rhs.subs(sympy.Symbol("V"), 0) for equation in law.equations]
    upper, lower = abs(float(free[0].coeff(h2))), abs(float(free[1].coeff(h1)))
    print(f"E = {(upper + lower) / 2:.4f}, |m| = {abs(upper - lower) / 2:.4f}")

# %% [markdown]
# ## What the density cannot tell
#
# - **The sign of the mass.** Replacing $(u,v)$ by $(v,-u)$ turns $m$ into $-m$ and leaves $\rho$ alone.
#   So the data cannot say which component is the upper one.
# - **The components' signs.** $\rho$ is even in each.
# - **The basis.** Any constant rotation of $(u,v)$ gives the same density, with more terms in the
#   equation. The search prefers the shortest; that is a convention, and not a measurement.
# - **The zero of energy.** Only $E-V$ enters.

# %% [markdown]
# ## Scores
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
# Yes, up to the conventions above. The same search that found Schrödinger's equation finds a pair of
# first-order ones here, whose constants give the energy and the size of the mass. In the published run
# the networks hold the spinor too, with a strict error of <!--cases.dirac.recipes.improved.concept-->2.9e-05<!--/-->.
#
# **Try it.** Make the particle lighter, in a new cell, and read its mass from the two constants. What
# happens to the density as the mass goes to zero?
#
# ```python
# import latentlaw as ll
# ll.discover(ll.simulate("dirac", mass=0.2, count=100).data)
# ```

# %%
finish(study)

# %% [markdown]
# [← 07 Table 1](07_table1.ipynb) · [Contents](00_start.ipynb) · [09 The real sky →](09_real_sky.ipynb)
