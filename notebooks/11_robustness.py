# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Robustness: when does it stop working?
#
# So far the data were perfect and plentiful. Here `discover` meets noise, and very few trajectories,
# with its default settings and no hint of which system it faces. Then we push the models past what
# they were trained on, score models that cannot be right, and bring in two baselines.
#
# This notebook trains nothing. It shows stored sweeps, which `./run_all.sh sweeps` rebuilds.

# %% tags=["parameters"]
sweeps: str = ""  # a sweeps.json from ./run_all.sh sweeps; by default the published sweeps
profile: str = "reference"  # only names the folder for figures
seed: int = 0  # likewise; the sweeps have their own seeds
device: str = "auto"  # not used
out: str = ""  # folder for figures

# %%
from latentlaw.companion.notebook import Run
from latentlaw.companion.robustness import charts, summary
from latentlaw.support import files

run = Run.of(globals())
stored = (files.read_json(sweeps) if sweeps else run.published())["sweeps"]
print(f"Showing {len(stored['trials'])} stored trials, made on {stored['machine']}.")
run.show(charts.recovery(stored), "robustness_recovery")

# %% [markdown]
# ## Noise, and few trajectories
#
# Each mark is a whole discovery, with its own trajectories (but for Copernicus's fixed weeks), noise,
# networks and law search. The noise is Gaussian, as a share of each observed variable's spread.
# A law is **right** if it has the true number of variables and exactly the true terms;
# Mars's series may stop after three harmonics.
# However few the training trajectories, there are at least 32 for validation. Our target is nine of
# ten at 5% noise.

# %%
summary.recovery(stored)

# %% [markdown]
# A wrong law is the worse failure, because it looks like an answer. The first ones are mild: Mars's
# series stops early or gains a needless phase, and Pauli's pair comes out right but in a rotated basis.
# In heavier noise an approximation can leave residuals that pass for the noise itself. Here $u$ is the
# control and $x$ the observation.

# %%
summary.failures(stored)

# %% [markdown]
# The paper finds the dimension from the networks' losses alone. With `discover`'s short, unguided
# training, notebook 01's rule is right this often. Noise lays a floor under every loss, and so
# flattens the knee that the rule looks for. The dimension to trust is the law's.

# %%
summary.recovery(stored, "networks' dimension")

# %% [markdown]
# ## Beyond the training range
#
# These are the published networks and laws, on unseen trajectories without noise. Each may use the
# first third of a training length to find its state. The networks fail soon after the last position
# that they saw, most of all where the state keeps growing. The laws do not notice it. Here and below,
# errors under $10^{-6}$ are drawn at that value.

# %%
run.show(charts.longer(stored), "robustness_longer")

# %% [markdown]
# The last column below moves the control into a band next to the training range: $r_0$ from 3 to 4,
# and potentials from $-6$ to $-3$ for Schrödinger, $-2.5$ to $-2$ for Pauli and $-3$ to $-1$ for
# Dirac. An error of 1 is as large as the data's own spread.

# %%
summary.extrapolation(stored)

# %% [markdown]
# ## Controls: can a wrong model pass?
#
# A measure is worth what it rejects. We score networks that were never trained, and trained ones
# with a variable too few or too many. With one too few, Pauli comes close to Table 1 while the strict
# measure shows a variable missing. But the strict measure does not punish a spare variable, which
# $R_h$ does: read the two together.

# %%
run.show(charts.controls(stored), "robustness_controls")
summary.controls(stored)

# %% [markdown]
# ## Baselines
#
# Every model is fitted to the same data, sees the first third of a test trajectory, and forecasts the
# rest. Errors are against the noise-free truth. The law and the networks are `discover`'s. The law
# search and PySINDy each use up to 40,000 training samples, and the other two use all.
#
# - **PySINDy** gets derivative coordinates from three Savitzky–Golay filters, or delay coordinates of
#   up to seven dimensions; polynomials, inverse powers or harmonics, times polynomials of the control
#   and its slope, or times past controls; and three thresholds for its sparse regression.
# - **The linear delay model** gets up to a whole context of past samples and controls, and three strengths of
#   regularisation.
#
# For both, the best forecast of the validation trajectories decides.

# %%
run.show(charts.baselines(stored), "robustness_baselines")
summary.baselines(stored)

# %% [markdown]
# PySINDy forecasts better than `discover`'s briefly trained networks on most rows, and is several times
# faster to fit. Where the observed variable and its derivative are the whole state, as for Newton, it
# equals the law on clean data and beats it in noise: the law fits two starting values to a noisy
# context, while a regression learns that every body starts from rest. The law wins where variables are
# hidden, helped in noise by the waves' shared initial state. With ten trajectories, even the linear
# model is about as good as the networks, or better.

# %%
summary.costs(stored)
