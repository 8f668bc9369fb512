# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Newton: can distances alone reveal the law of gravity?
#
# A small body is launched sideways, at a distance $r_0$ from a heavy one. We record only its
# distance $r(t)$. To predict that, a model has to invent the radial velocity, and learn the force.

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
import numpy as np
from latentlaw.companion import plots, sketches
from latentlaw.companion.notebook import Run
from latentlaw.companion.study import Study, finish, prepare
from latentlaw.systems import newton

run = Run.of(globals())
study = Study("newton", run)
data, test = study.experiment.data, study.test

launches = {1: "circle", 1.4: "ellipse", 2: "parabola", 3: "hyperbola"}
figure, (left, right) = plots.row(2, "Fig. 3(a, b). Four orbits, and their distances")
sketches.conics(left, launches)
right.plot(data.t, newton.launch(np.array([*launches]), data.t).data.x[..., 0].T)
left.set_title("(a)")
right.set(xlabel="time $t$", ylabel="distance $r$", title="(b)")
figure.legend(loc="outside center right")
run.show(figure, "figure3ab")

# %% [markdown]
# ## The data
#
# In units where $GM$ and the launch speed are 1, the centrifugal and gravitational terms give
#
# $$\frac{d^2r}{dt^2}=\frac{r_0^2}{r^3}-\frac{1}{r^2},\qquad r(0)=r_0,\quad r'(0)=0 .$$
#
# $r_0$ is uniform between 1 and 3. It is the encoder's input, and also a *control*: a known input to
# the field. Each trajectory has 100 samples, 0.2 apart. Here is the equation as code, checked
# against the data.

# %%
start = [test.data.u[0, 0, 0], 0]  # r = r0, at rest in r


def rate(r, velocity, r0):
    return velocity, r0**2 / r**3 - 1 / r**2


study.check(rate, start, lambda r, velocity: r)
data

# %% [markdown]
# ## Train, or load
#
# With the parameters as they are, the next cell loads trained networks. Change any training parameter,
# and it trains instead. A *recipe* is a set of training settings, and the table lists them.
#
# Many curved coordinates predict $r$ equally well, and the paper's recipe has no reason to prefer
# straight ones. The improved recipe of [notebook 01](01_method.ipynb) does: one of its options reads the
# observation off a latent linearly, and makes the other latent that one's rate of change.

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
# One variable can describe an escape, but not an orbit that comes back. The *ablation*
# trains with each number $n$ of latents, and [notebook 01](01_method.ipynb)'s rule picks one.
# Each size has one start, so a loss that rises with $n$ is a start that stalled.

# %%
figure, axes = plots.row(3, "Fig. 3(c). Loss for each latent dimension")
plots.ablation(axes, study.sweeps)
run.show(figure, "figure3c")
study.ablation()

# %% [markdown]
# ## Which concepts?
#
# If $h_j=a_j r+b_j r'+c_j$, each latent lies on a plane above $r$ and $r'$. One number, $r_0$, fixes a
# whole trajectory, so at any moment the test trajectories trace a curve on that plane.

# %%
h, f = study.fit().motion(test.data)
title = "Fig. 3(d). The latents against distance and velocity"
figure = plots.moments(title, test.truth.h, h, ["$r$", "$r'$", "$h_1$", "$h_2$"], (20, 50, 80))
run.show(figure, "figure3d")

# %% [markdown]
# ## Which equation?
#
# Then the field must be $f_j=a_j r'+b_j r''$, with $r''$ given by the law above: a plane through
# the origin.

# %%
title = "Fig. 3(e). The field against velocity and the true acceleration"
labels = ["$r'$", "$r''$", "$f_1$", "$f_2$"]
figure = plots.moments(title, test.truth.f, f, labels, (20, 50, 80), intercept=False)
run.show(figure, "figure3e")

# %% [markdown]
# ## Beyond the paper: the equation, written down
#
# We needed the true velocity and force to tell what the networks had learned. The law search of
# [notebook 01](01_method.ipynb) needs neither them nor the networks. It weighs sums of terms in $r$, $r'$
# and $r_0$, among them powers, logarithms, exponentials and sines. Brackets hold the error of the
# last digit.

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
# ## So, can they?
#
# Yes. Of all its terms the law search keeps two: an attraction that falls as the inverse square, and
# the centrifugal one. The networks agree that one variable must be added to the distance. But in the
# published run it is the velocity only with the improved recipe, whose strict error is <!--cases.newton.recipes.improved.concept-->0.0078<!--/-->; the
# paper's recipe, at <!--cases.newton.recipes.paper.concept-->0.22<!--/-->, bends its coordinates.
#
# **Try it.** Change the law of gravity, in a new cell. Does the search notice, or does it just like squares?
#
# ```python
# import latentlaw as ll
# ll.discover(ll.simulate("newton", exponent=2.5, count=100).data)
# ```

# %%
finish(study)

# %% [markdown]
# [← 02 Copernicus](02_copernicus.ipynb) · [Contents](00_start.ipynb) · [04 Schrödinger →](04_schrodinger.ipynb)
