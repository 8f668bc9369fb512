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
# So far the data were perfect and plentiful, and the systems were the paper's. Here `discover` meets
# other systems, noise, and very few trajectories, with its default settings and no hint of what it
# faces. Then we push the models past what they were trained on, and score models that cannot be right.
#
# This notebook trains nothing. It shows stored results, which `./run_all.sh bench` and
# `./run_all.sh sweeps` rebuild.

# %% tags=["parameters"]
sweeps: str = ""  # a sweeps.json from ./run_all.sh sweeps; by default the published sweeps
profile: str = "reference"  # only names the folder for figures
seed: int = 0  # likewise; the sweeps have their own seeds
device: str = "auto"  # not used
out: str = ""  # folder for figures

# %% [markdown]
# ## Systems that it was not built around
#
# ODEBench (d'Ascoli and others, arXiv:2310.05573) has 63 textbook systems of one to four variables.
# A method gets one trajectory, with each value multiplied by $1+\sigma\varepsilon$ for Gaussian
# $\varepsilon$. Its equation **generalises** if it explains nine tenths of the variance along a
# second trajectory, from another start. The peers are sparse regression (PySINDy, in weak form and
# with ensembles) and symbolic regression (Operon), each with its settings chosen from the noisy data.

# %%
from latentlaw.companion.notebook import Run
from latentlaw.companion.robustness import charts, summary, trust
from latentlaw.support import files
from latentlaw.support.tables import Table

run = Run.of(globals())
results = run.published()
run.show(trust.comparison(results["bench_odebench"]), "robustness_odebench")

# %% [markdown]
# A stated law is **wrong** if it misses the second trajectory by over a tenth of that trajectory's
# spread. Our library of terms was written with this benchmark in view, and the search was tuned on the
# odd-numbered systems, so the even ones stand apart.

# %%
trust.targets(results["bench_odebench"])

# %% [markdown]
# For systems that nobody has seen, we draw 200 at random. A third of them have a term that the library
# lacks. Then come 100 random processes, such as walks and filtered noise, which obey no law at all.

# %%
Table(results["bench_generated"]["header"], results["bench_generated"]["rows"])

# %% [markdown]
# Each candidate has a probability, and a law needs 95%. If those mean what they say, the points below
# lie on the diagonal. Beside each is its number of trials. Most lie somewhat under it, so the
# probabilities are too confident: they leave out the equations that the search never met.

# %%
run.show(trust.calibration(results), "robustness_calibration")

# %% [markdown]
# ## Noise, and few trajectories
#
# Back to the paper's systems. Each mark is a whole discovery, with its own trajectories (but for
# Copernicus's fixed weeks) and noise. The noise is Gaussian, as a share of each observed variable's
# spread. A law is **right** if it has the true number of variables and exactly the true terms.
# However few the training trajectories, there are at least 32 for validation, which the search uses
# too. Our targets are ten of ten at 5% noise, and no wrong law anywhere.

# %%
stored = (files.read_json(sweeps) if sweeps else results)["sweeps"]
print(f"Showing {len(stored['trials'])} stored trials, made on {stored['machine']}.")
run.show(charts.recovery(stored), "robustness_recovery")
summary.recovery(stored)

# %% [markdown]
# Here is each law that was counted wrong. The true equations in a rotated basis count too.

# %%
for trial in stored["trials"]:
    if trial["verdict"] == "wrong":
        print(f"{trial['system']}, {trial['noise']:.0%} noise:\n{trial['law']}\n")

# %% [markdown]
# The paper finds the dimension from the networks' losses alone. Noise lays a floor under every loss, so
# notebook 01's rule first takes out the white part of the residuals. With `discover`'s short training it
# is right this often; where it is neither right nor wrong, it said "inconclusive".

# %%
summary.dimensions(stored)

# %% [markdown]
# ## Beyond the training range
#
# These are the published networks and laws, on unseen trajectories without noise. Each may use the
# first third of a training length to find its state. Most networks fail soon after the last position
# that they saw, unless a linear field carries them on. The laws do not notice it. Here and below,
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
# measure shows a variable missing. A spare variable may pass both measures, or give the latents room to bend
# and fail both.

# %%
run.show(charts.controls(stored), "robustness_controls")
summary.controls(stored)

# %% [markdown]
# ## Baselines
#
# Every model is fitted to the same data, sees the first third of a test trajectory, and forecasts the
# rest. Errors are against the noise-free truth. The law and the networks are `discover`'s. The law
# search uses up to 20,000 samples, PySINDy up to 40,000, and the other two use all.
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
# The networks forecast better than PySINDy on <!--networks_win-->11 of 15<!--/--> rows: wherever variables are hidden, and wherever
# there is noise. For the waves they are helped by a linear field and a shared initial state. PySINDy wins
# on clean data where the observed variables and their derivatives are the whole state. For Newton it beats
# even the law in noise: the law fits two starting values to a noisy context, while a regression learns
# that every body starts from rest.

# %%
run.finish()
summary.costs(stored)

# %% [markdown]
# ## Rules of thumb
#
# - **Trust a law inside the range that it prints.** Outside, it is the simplest guess. Data of one
#   sign cannot tell $x^2$ from $x|x|$.
# - **A second run from another start is worth more than a longer first one.** An "ambiguous" verdict
#   names a start that would settle it.
# - **Record the transient.** A system that rests, or keeps to one cycle, shows little of its law.
# - **Keep the noise to a few percent,** and take a dozen samples or more in the fastest swing.
# - **If the residuals are not white,** rely on the large terms only.
# - **An odd term with a constant inside may stand for one that the library lacks.** Offer your own
#   with `terms=`, or test your equation with `ll.fit_law`.
# - **Take the number of variables from the law** where there is one. With few trajectories, the
#   networks' losses can give too few.
#
# [← 10 Your data](10_your_data.ipynb) · [Contents](00_start.ipynb) · [12 Hidden variables →](12_hidden_variables.ipynb)
