# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Copernicus: would a machine put the Sun in the middle?
#
# From the Earth we see two angles against the fixed stars: the Sun's, $\theta_s$, and Mars's,
# $\theta_m$. Mars's is a puzzle, since now and then it stops and runs backwards. Copernicus saw that
# two other angles, $\varphi_e$ and $\varphi_m$, measured from the Sun, simply turn at constant rates.
# Given only what an astronomer sees, do the networks make the same change of variables?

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
from IPython.display import display
from latentlaw.companion import plots, sketches
from latentlaw.companion.notebook import Run
from latentlaw.companion.study import Study, finish, prepare
from latentlaw.support.tables import Table
from latentlaw.systems import copernicus

run = Run.of(globals())
study = Study("copernicus", run)
data = study.experiment.data

figure, (left, right) = plots.row(2, "Fig. 2(a). The angles, and 50 weeks of observations")
sketches.solar_system(left)
loop = np.argmin(data.x[:, 28, 1] - data.x[:, 22, 1])
right.plot(data.t / 7, data.x[loop, :, 0], "--", label=r"Sun, $\theta_s$")
right.plot(data.t / 7, data.x[loop, :, 1], label=r"Mars, $\theta_m$")
right.set(xlabel="week", ylabel="angle (rad)")
right.legend()
run.show(figure, "figure2a")

# %% [markdown]
# ## The data
#
# Both planets move on circles. With $\varphi_e$ counted in the opposite sense to $\varphi_m$, as the
# paper's Eqs. 13–17 require,
#
# $$\theta_s=\pi-\varphi_e,\qquad
# \tan\theta_m=\frac{R_m\sin\varphi_m+R_e\sin\varphi_e}{R_m\cos\varphi_m-R_e\cos\varphi_e}.$$
#
# There is one sighting a week for Copernicus's lifetime, 3,665 in all. We split the weeks first, and
# then cut every 50-week window, so no test week is ever trained on. The encoder sees only a window's
# first week. Here are those equations as code, checked against the data.

# %%
(T_e, T_m), R_e, R_m = copernicus.PERIODS, 1, copernicus.MARS_RADIUS


def rate(phi_e, phi_m):
    return -2 * np.pi / T_e, 2 * np.pi / T_m


def observed(phi_e, phi_m):
    across = R_m * np.sin(phi_m) + R_e * np.sin(phi_e)
    along = R_m * np.cos(phi_m) - R_e * np.cos(phi_e)
    return np.pi - phi_e, np.unwrap(np.arctan2(across, along))


study.check(rate, study.test.truth.h[0, 0], observed)
data

# %% [markdown]
# ## Train, or load
#
# With the parameters as they are, the next cell loads trained networks. Change any training parameter,
# and it trains instead. A *recipe* is a set of training settings, and the table lists them.
#
# The paper's recipe is its Tables 2 and 3, in the best of the [readings](07_table1.ipynb) that we tried.
# Beside it stands the improved recipe of [notebook 01](01_method.ipynb), which is the same for every system.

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
# One variable cannot follow two planets, and a third should add little. The *ablation*
# trains with each number $n$ of latents, and [notebook 01](01_method.ipynb)'s rule picks one.
# Each size has one start, so a loss that rises with $n$ is a start that stalled.

# %%
figure, axes = plots.row(3, "Fig. 2(b). Loss for each latent dimension")
plots.ablation(axes, study.sweeps)
run.show(figure, "figure2b")
study.ablation()

# %% [markdown]
# ## Which concepts?
#
# If the latents are mixtures of the *heliocentric* angles, those measured from the Sun,
# $h_j=a_j\varphi_e+b_j\varphi_m+c_j$, then each lies on a plane above them. As in the paper, we
# start the two planets on a $50\times50$ grid of angles. Points are the improved recipe's latents,
# and sheets are the best planes.

# %%
earth, mars = np.meshgrid(np.linspace(0.3, 5.9, 50), np.linspace(-2.3, 2.3, 50))
grid = copernicus.observe(np.column_stack([earth.ravel(), mars.ravel()]))
h, f = study.fit().motion(grid.data)

angles = [r"$\varphi_e$ (rad)", r"$\varphi_m$ (rad)"]
title = "Fig. 2(c). The latents against the heliocentric angles"
figure = plots.moments(title, grid.truth.h, h, [*angles, "$h_1$", "$h_2$"], (10, 25, 40))
run.show(figure, "figure2c")

# %% [markdown]
# ## Which equation?
#
# Uniform circular motion means that $f=dh/dt$ is the same everywhere. Each band spans all the
# grid's trajectories, so a constant field is a thin, level line.

# %%
figure, axes = plots.row(2, "Fig. 2(d). The learned field")
for ax, recipe in zip(axes, study.recipes, strict=True):
    f = 7 * study.fit(recipe).motion(grid.data)[1]
    for j in range(2):
        ax.fill_between(data.t / 7, f[..., j].min(axis=0), f[..., j].max(axis=0), alpha=0.25)
        ax.plot(data.t / 7, f[..., j].mean(axis=0), ["-", "--"][j], label=f"$f_{j + 1}$")
    ax.axhline(0, c="0.8", lw=0.8)
    ax.set(xlabel="week", ylabel="$f$ (per week)", title=plots.RECIPES[recipe])
    ax.legend()
run.show(figure, "figure2d")

# %% [markdown]
# ## Beyond the paper: the equation, written down
#
# We needed the true angles to tell what the networks had learned. The law search of
# [notebook 01](01_method.ipynb) needs neither them nor the networks. Among its candidates are angles that
# turn uniformly, seen directly or as the *bearing* of a point that rides on two circles.

# %%
found = study.discover()
print("Verdict:", found.verdict)
found.law or found

# %% [markdown]
# Time is in days. Two angles turn at constant rates: the Sun's own, which is the Earth's seen from the
# other end, and a hidden one, $h_1$, which is Mars's about the Sun. The $\operatorname{atan2}$ is the
# bearing of Mars from the Earth, and the constant inside it is the ratio of the orbits' radii,
# $R_e/R_m$. So angles alone have measured the solar system.

# %%
ratios = [c.value for c in found.law.constants if "in atan2" in c.term] if found.law else []
if len(ratios) == 1:
    year, mars_year = sorted(1 / frequency for frequency in found.law.frequencies)
    rows = [
        ["the Earth's year, in days", f"{year:.2f}", f"{T_e:.2f}"],
        ["Mars's year, in days", f"{mars_year:.2f}", f"{T_m:.2f}"],
        ["radius of Mars's orbit over the Earth's", f"{1 / ratios[0]:.4f}", f"{R_m / R_e:.4f}"],
    ]
    display(Table(["quantity", "from the law", "true"], rows))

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
# ## So, would it?
#
# Yes. In the published run the latents are mixtures of the two heliocentric angles, and they turn at
# constant rates. The strict error is <!--cases.copernicus.recipes.paper.concept-->0.023<!--/--> with the paper's recipe, and <!--cases.copernicus.recipes.improved.concept-->0.018<!--/--> with the improved
# one. The law search finds the two circles themselves, and their sizes.
#
# **Try it.** Put Jupiter in place of Mars, in a new cell. Does the law give its distance from the Sun?
#
# ```python
# import latentlaw as ll
# ll.discover(ll.simulate("copernicus", periods=(365.26, 4333), radius=5.2).data)
# ```

# %%
finish(study)

# %% [markdown]
# [← 01 The method](01_method.ipynb) · [Contents](00_start.ipynb) · [03 Newton →](03_newton.ipynb)
