# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Hidden variables: can one variable reveal the others?
#
# Lorenz's model of convection has three variables, and its motion never repeats:
#
# $$x'=10\,(y-x),\qquad y'=x\,(28-z)-y,\qquad z'=xy-\tfrac83z.$$
#
# Suppose that only $x$ was measured, with noise. A *hidden variable* is one that no column records.
# Can the search tell that two are missing, and write down their equation?

# %% tags=["parameters"]
profile: str = "reference"  # any other saves the law
seed: int = 0  # of the noise and the law search
device: str = "auto"  # not used
out: str = ""  # folder for figures and the law; by default under runs/custom

# %%
import latentlaw as ll
import numpy as np
from latentlaw.companion import plots
from latentlaw.companion.notebook import Run
from latentlaw.support.tables import Table
from scipy.integrate import solve_ivp

run = Run.of(globals())


def lorenz(_, state):
    x, y, z = state
    return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z


def solved(rate, start, t):
    return solve_ivp(rate, t[[0, -1]], start, t_eval=t, method="DOP853", rtol=1e-10).y.T


t = 0.015 * np.arange(1000)
truth = solved(lorenz, (2.3, 8.1, 12.4), t)
x = truth[:, 0] + 0.01 * truth[:, 0].std() * np.random.default_rng(run.seed).normal(size=len(t))
recording = ll.Recording(t, x, names=["x"])

figure, (ax,) = plots.stack(1, "All that the search is given")
ax.plot(t, x, ".", ms=2)
ax.set(xlabel="$t$", ylabel="$x$")
run.show(figure, "hidden_data")

# %% [markdown]
# ## The search
#
# It tries one variable, and then two, $x$ and its velocity. Neither can follow the motion. Then it
# proposes a variable $h$ that remembers the past: $h$ relaxes at some rate, is fed by powers of $x$,
# and acts back on $x''$. For a given rate, $h$ is a sum of known signals, so finding its terms is a
# regression. Each proposal then faces the same fit and verdict as any other equation.

# %% tags=["nbval-ignore-output"]
found = run.discover(recording, "hidden_variables")
found

# %% [markdown]
# This does not look like Lorenz's system, because the data cannot fix the variables' names, scales or
# zeros. Eliminate $y=x+x'/10$ by hand, and put $h=270-10z+x^2/2$. Then his equations read
#
# $$x''=-11\,x'+hx-\tfrac12x^3,\qquad h'=720-\tfrac83h-\tfrac{26}3x^2.$$
#
# Compare those constants with the ones above. Other choices of $h$ give laws as short, and another
# seed may print one of them.
#
# ## The attractor, rebuilt
#
# Only now do we open $y$ and $z$. We fit one linear map from the found variables and $x^2$ to the
# true ones, on the first half of the record, and draw the second.

# %% tags=["nbval-ignore-output"]
law = found.law or found.approximation
h = found.concepts(recording)[0]
known = np.c_[np.ones(len(t)), h, h[:, 0] ** 2]
rebuilt = (known @ np.linalg.lstsq(known[:500], truth[:500])[0])[500:]

figure, axes = plots.row(2, "The second half of the record", height=3.8)
for ax, states, title in zip(axes, (truth[500:], rebuilt), ("true", "from $x$ alone"), strict=True):
    ax.plot(states[:, 1], states[:, 2], lw=1, c="k" if title == "true" else plots.BLUE)
    ax.set(xlabel="$y$", ylabel="$z$", title=title, xlim=(-27, 27), ylim=(0, 48))
run.show(figure, "hidden_attractor")

shares = 1 - np.mean((rebuilt - truth[500:]) ** 2, axis=0) / truth[500:].var(axis=0)
Table(["", "y", "z"], [["share of the variance explained", *(f"{s:.5f}" for s in shares[1:])]])

# %% [markdown]
# A sterner test is a start that the search never saw. The law gets the shaded samples of $x$, to find
# its state, and then runs free. In chaos any small error grows, so the curves must part in the end.

# %%
fresh = solved(lorenz, (-9, 3, 35), t[:600])[:, 0]
forecast = law.predict(ll.Trajectories(t[:600], fresh[None], names=["x"]), context=70)[0, :, 0]

figure, (ax,) = plots.stack(1, "A forecast from a new start")
ax.axvspan(0, t[69], color="0.92", label="given")
ax.plot(t[:600], fresh, "k", label="true")
ax.plot(t[:600], forecast, "--", c=plots.ORANGE, label="the law")
ax.set(xlabel="$t$", ylabel="$x$")
ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3)
run.show(figure, "hidden_forecast")

# %% [markdown]
# ## A real circuit
#
# Blakely, Eskridge and Corron built Lorenz's system from electronic parts (Chaos 17, 023112, 2007).
# Two of its voltages, $x$ and $z$, are published with the code of DAHSI, a related method. The search
# got rows 500 to 30,000 of $x$. The map to $z$ was fitted on the next 10,000 rows, and scored on the
# 9,500 after them. This is the stored result. To repeat it:
#
#     git clone https://github.com/hribera/DAHSI
#     ./run_all.sh bench circuit DAHSI/read_and_plot

# %%
circuit = run.published()["bench_circuit"]
print(f"Verdict: {circuit['verdict']}. The unit of time is 100 rows.\n{circuit['text']}")

figure, (above, below) = plots.stack(2, "The circuit, on rows that neither fit saw")
above.plot(circuit["row"], circuit["x"], "k.-", ms=4, lw=0.6)
below.plot(circuit["row"], circuit["z"], "k.", ms=5, label="measured")
below.plot(circuit["row"], circuit["rebuilt"], c=plots.ORANGE, label="inferred from $x$")
above.set(ylabel="$x$ (V)")
below.set(xlabel="row", ylabel="$z$ (V)")
below.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2)
run.show(figure, "hidden_circuit")

labels = {"r2": "with the hidden variable", "r2_without_hidden": "from x, x′ and x² alone"}
run.finish()
Table(["", "share of z's variance"], [[name, f"{circuit[k]:.3f}"] for k, name in labels.items()])

# %% [markdown]
# ## So, can one variable reveal the others?
#
# Yes, where the hidden variable enters linearly once the observed one is known, as it does in many
# systems. The circuit's equation has the terms of the simulation's, though real parts leave a misfit
# that is not noise. [Results](../docs/results.md#hidden-variables) scores eighteen systems.
#
# **Try it:** raise the noise to a twentieth of the spread. Or observe $z$ in place of $x$: it cannot
# tell the attractor's two wings apart.
#
# [← 11 Robustness](11_robustness.ipynb) · [Contents](00_start.ipynb)
