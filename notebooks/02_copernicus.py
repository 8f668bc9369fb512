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
import numpy as np
from latentlaw.companion import plots, sketches
from latentlaw.companion.notebook import Run
from latentlaw.companion.study import Study, prepare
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
# first week.

# %%
data

# %% [markdown]
# ## Train, or load
#
# With the parameters as they are, the next cell loads weights from `data/`. Change any training
# parameter and it trains instead. The improved recipe drops the KL term and adds weight decay on the
# field, which asks for the simplest motion that will do. It takes the best of four random
# starts, by validation loss.

# %%
prepare(study)
study.settings()

# %% [markdown]
# ## How many concepts?
#
# One variable cannot follow two planets, and a third should add little. The rule is notebook 01's.

# %%
figure, axes = plots.row(3, "Fig. 2(b). Loss for each latent dimension")
plots.ablation(axes, study.sweeps)
run.show(figure, "figure2b")
study.ablation()

# %% [markdown]
# ## Which concepts?
#
# If the latents are mixtures of the heliocentric angles, $h_j=a_j\varphi_e+b_j\varphi_m+c_j$, then
# each lies on a plane above them. As in the paper, we start the two planets on a $50\times50$ grid
# of angles. Points are the improved recipe's latents, and sheets are the best planes.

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
for ax, recipe in zip(axes, study.ablated, strict=True):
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
# Everything above is the reproduction. It needed the true variables to tell what the networks had
# learned. The law search does not: it looks for the shortest closed form that predicts the
# validation data at least as well as the networks. Here the networks only set that bar; the
# angles and the harmonics are fitted to the observations.

# %%
found = study.discover()
found.law or print("No closed form holds.")

# %%
found.ranking(5)

# %% [markdown]
# Two angles turn uniformly, and Mars's apparent wandering is a series in their difference. For
# circles, the $k$-th harmonic has amplitude $(R_e/R_m)^k/k$, so the first gives the ratio of the
# orbits' radii. The series stops where the error falls below the search's resolution, or the noise.

# %%
if found.law and found.law.kind == "angles":
    periods = sorted(1 / frequency for frequency in found.law.frequencies)
    waves = [abs(c.value) for c in found.law.constants if c.term.startswith("sin")]
    print(f"Periods: {periods[0]:.3f} and {periods[1]:.3f} days; true: {copernicus.PERIODS}")
    print(f"R_m / R_e: {1 / max(waves):.5f}; true: {copernicus.MARS_RADIUS}")
    print(f"Harmonics kept: {len(waves)}")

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
