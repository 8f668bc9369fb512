# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Appendix E: can the concepts be told apart?
#
# A first-order field leaves the latents free to be any mixture of the true variables. Most laws of
# physics are of second order, so the paper builds that in. The latents come in pairs, and a network
# supplies only each pair's acceleration:
#
# $$h_1'=h_2,\qquad h_2'=f(h_1,h_2,V).$$
#
# Now $h_2$ is the derivative of $h_1$. Does $h_1$ become the distance, or the wave function, itself?

# %% tags=["parameters"]
profile: str = "reference"  # reference loads data/; smoke, standard or paper trains
seed: int = 0  # of the simulation, the networks and the law search
device: str = "auto"  # auto, cpu or cuda
out: str = ""  # folder for figures, weights and results; by default under runs/custom
epochs: int = None  # for each model, in place of the profile's share
beta: float = None  # weight of the KL term, in place of each recipe's
learning_rate: float = None  # the first one, in place of each recipe's
batch_size: int = None  # in place of each recipe's
solver: str = "fused"  # for the paper's recipe: fused, adjoint or backprop
starts: int = 1  # initialisations of each model; the best by validation loss counts
trajectories: int = None  # training trajectories, in place of the paper's number
noise: float = 0.0  # added to the observations, as a share of their spread

# %%
import latentlaw as ll
import numpy as np
import torch
from latentlaw.companion import plots, table1
from latentlaw.companion.notebook import Run
from latentlaw.companion.paper import CASES
from latentlaw.companion.study import Study, finish, prepare
from latentlaw.networks.model import Model
from latentlaw.support.tables import Table
from latentlaw.support.tables import figure as number

run = Run.of(globals())
studies = newton, wave, pauli = [Study(f"{s}2", run) for s in ("newton", "schrodinger", "pauli")]

figure, axes = plots.row(3, "The three systems, as observed", height=2.6)
for ax, study, label in zip(axes, studies, ("$r$", r"$\rho$", r"$\rho$"), strict=True):
    data = study.test.data
    ax.plot(data.t, data.x[:4, :, 0].T)
    ax.set(xlabel=f"${data.time_name}$", ylabel=label, title=study.case.title.split(",")[0])
run.show(figure, "second_order_data")

# %% [markdown]
# ## The field
#
# The data are those of notebooks 03 to 05. Only the field changes, and this is all there is to it. We
# check the code below against the library's, on Pauli's two pairs.

# %%
field = Model(ll.Settings(latent_dim=4, order=2), context=1, observed=1, controls=1).field
state, V = torch.rand(4), torch.rand(1)


def second_order(networks, h, V):
    """h holds (h1, h2, h3, h4, ...): each position is followed by its velocity."""
    rates = []
    for velocity, f in zip(h[1::2], networks, strict=True):
        rates += [velocity, f(torch.cat([h, V]))[0]]
    return torch.stack(rates)


print("It is the library's field:", second_order(field.nets, state, V).allclose(field(state, V)))

# %% [markdown]
# ## Train, or load
#
# With the parameters as they are, the next cell loads trained networks. Change any training parameter,
# and it trains instead. A *recipe* is a set of training settings, and the table lists them.
#
# The paper's recipe and our improved one are those of notebooks 03 to 05, with second-order fields. The
# table is Pauli's, which has two pairs, a network for each, and its own row in the paper's Table 3.

# %%
prepare(*studies)
pauli.settings()

# %% [markdown]
# ## Newton
#
# If the concepts separate, $h_1=a_1r+b_1$ and $h_2=a_2r'+b_2$: each plane tilts along one axis only.
# The learned acceleration is then proportional to the true one.

# %%
h, f = newton.fit().motion(newton.test.data)
truth, at = newton.test.truth, (20, 50, 80)
title = "Fig. 6(a). Newton's latents, with a second-order field"
run.show(plots.moments(title, truth.h, h, ["$r$", "$r'$", "$h_1$", "$h_2$"], at), "figure6a")

figure, axes = plots.row(
    3, "Fig. 6(b). The learned acceleration against the true one (improved recipe)"
)
for panel, (ax, i) in enumerate(zip(axes, at, strict=True), start=1):
    plots.line(ax, truth.f[:, i - 1, 1], f[:, i - 1, 1], ["$r_0^2/r^3-1/r^2$", "$f$"])
    ax.set_title(f"({panel}) moment {i}")
run.show(figure, "figure6b")

# %% [markdown]
# ## Schrödinger
#
# If $h_1=a_1\psi+b_1$, the equation $\psi''=V\psi$ becomes $f\propto Vh_1-b_1V$: a plane above $Vh_1$
# and $V$ (Eq. E.6). That check needs no true variable at all.

# %%
h, f = wave.fit().motion(wave.test.data)
at, labels = (10, 25, 40), [r"$\psi$", r"$\psi'$", "$h_1$", "$h_2$"]
title = "Fig. 7(a). Schrödinger's latents, with a second-order field"
run.show(plots.moments(title, wave.test.truth.h, h, labels, at, "position"), "figure7a")

V = wave.test.data.u[..., 0]
terms = np.stack([V * h[..., 0], V], axis=-1)
title = "Fig. 7(b). The learned acceleration against the terms of Eq. E.6"
labels = ["$Vh_1$", "$V$", "$f$"]
figure = plots.moments(title, terms, f[..., 1:], labels, at, "position", intercept=False)
run.show(figure, "figure7b")

# %% [markdown]
# ## Pauli
#
# With two pairs, any mixture of $\psi_1$ and $\psi_2$ still has its own derivative as a partner, so
# second order cannot separate the spin components. The paper found the same.

# %%
figure, axes = plots.row(2, "Fig. 8. Pauli's errors, with a second-order field")
fits = {recipe: pauli.fit(recipe) for recipe in pauli.recipes}
plots.running_errors(axes, fits, pauli.test, CASES["pauli"].table1)
axes[0].set_title("(a) concepts")
axes[1].set_title("(b) equation")
run.show(figure, "figure8")

# %% [markdown]
# ## Are they separate?
#
# *Mixing* is $\sqrt{1-c^2}$ for the worst latent, where $c$ is its best correlation with any single
# true variable. It is 0 if every latent is one true variable, rescaled. We call 0.05 or less
# separate.

# %%
separate = 0.05


def verdict(scores):
    return number(scores.mixing) + (", separate" if scores.mixing <= separate else ", mixed")


rows = [[s.case.title, verdict(s.scores["paper"]), verdict(s.scores["improved"])] for s in studies]
Table(["system", "mixing with the paper's recipe", "mixing with the improved recipe"], rows)

# %% [markdown]
# ## Comparison with the paper
#
# Table 1 has no second-order rows, so the targets here are the first-order ones. The *strict* errors
# allow only one map to the true variables for all moments; near 1, a true variable is missing or is
# held in curved coordinates.

# %%
table1.details({study.name: study.results() for study in studies})

# %% [markdown]
# ## So, can they?
#
# Where there is one pair, yes, with the improved recipe. In the published run Schrödinger's $h_1$ becomes the
# wave function, with a mixing of <!--cases.schrodinger2.recipes.improved.mixing-->6.8e-05<!--/-->, and Newton's becomes the distance (<!--cases.newton2.recipes.improved.mixing-->0.0063<!--/-->). The paper's
# recipe has a single start here, in a reading that was chosen for first order, and separates neither
# (<!--cases.schrodinger2.recipes.paper.mixing-->0.80<!--/--> and <!--cases.newton2.recipes.paper.mixing-->0.93<!--/-->). Pauli's two pairs stay mixed, and neither start finds the wave functions
# at all, although both meet Table 1. To separate the pairs
# takes a preference for the equation with the fewest terms, which the law search in
# [notebook 05](05_pauli.ipynb) has.
#
# **Try it.** See which true variables each of Pauli's latents follows, in a new cell. Rows are latents,
# and columns are $\psi_1,\psi_1',\psi_2,\psi_2'$.
#
# ```python
# from latentlaw.systems.scoring import correlations
# correlations(pauli.fit().concepts(pauli.test.data), pauli.test.truth.h).round(2)
# ```

# %%
finish(*studies)

# %% [markdown]
# [← 05 Pauli](05_pauli.ipynb) · [Contents](00_start.ipynb) · [07 Table 1 →](07_table1.ipynb)
