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
# dimension couples the two real components of a spinor, at first order:
#
# $$u'=(E-V+m)\,v,\qquad v'=-(E-V-m)\,u,\qquad\rho=u^2+v^2 .$$
#
# We observe only $\rho$ and $V$. Nothing in this notebook is a reproduction.

# %% tags=["parameters"]
profile: str = "reference"  # reference loads data/; smoke, standard or paper trains
seed: int = 0  # of the simulation, the networks and the law search
device: str = "auto"  # auto, cpu or cuda
out: str = ""  # folder for figures, weights and results; by default under runs/custom
dimensions: list[int] | None = None  # latent sizes to compare, in place of 1 to 3
epochs: int | None = None  # for each model, in place of the profile's share
beta: float | None = None  # weight of the KL term, in place of each recipe's
learning_rate: float | None = None  # the first one, in place of each recipe's
batch_size: int | None = None  # in place of Table 3's 64
solver: str = "fused"  # fused, adjoint or backprop
starts: int = 1  # initialisations of each model; the best by validation loss counts
trajectories: int | None = None  # training trajectories, in place of the paper's number
noise: float = 0.0  # added to the observations, as a share of their spread

# %%
import sympy
from latentlaw.companion import plots
from latentlaw.companion.notebook import Run
from latentlaw.companion.study import Study, prepare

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
# between $-1$ and $1$.

# %%
data

# %% [markdown]
# ## Train, or load
#
# With the parameters as they are, the next cell loads weights from `data/`. Change any training
# parameter and it trains instead. The recipe is Schrödinger's improved one, unchanged, with its
# linear guide.

# %%
prepare(study)
study.settings()

# %% [markdown]
# ## How many concepts?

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
found.law or print("No closed form holds.")

# %%
found.ranking(5)

# %% [markdown]
# ## Which concepts?
#
# The law's variables, as they come out, lie on the spinor's components.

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
# $R_h$ and $R_f$ are the paper's measures, on test trajectories. The strict errors allow one affine
# map for the whole trajectory, and report the worst true variable (see notebook 01). MISS marks a
# figure above its target, or a dimension other than the true one.

# %%
study.save()
study.comparison()

# %% [markdown]
# Those are the starts with the lowest validation loss. Here are all of them, on the same data.

# %%
study.spread()
