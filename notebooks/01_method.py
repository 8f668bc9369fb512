# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Can a machine find both the variables and their equation?
#
# A physicist who measures a swinging pendulum records only its angle. The theory needs a second
# variable that nobody measured, the velocity, and an equation that links the two. Neither makes
# sense without the other. Li, Gu and Wu ([arXiv:2412.12161](https://arxiv.org/abs/2412.12161))
# learn both at once, with three small networks. This notebook builds their method and trains it
# on a toy; the next ones turn it on Copernicus, Newton, Schrödinger and Pauli.

# %% tags=["parameters"]
profile: str = "reference"  # the toy always trains; smoke shortens it
seed: int = 0  # of the simulation and the networks
device: str = "auto"  # auto, cpu or cuda
out: str = ""  # folder for figures; by default under runs/custom

# %%
import latentlaw as ll
import numpy as np
import torch
from latentlaw import sweeps
from latentlaw.companion import animation, plots, sketches
from latentlaw.companion.notebook import Run
from latentlaw.data.scales import Scales
from latentlaw.job import Job
from latentlaw.networks import dimension
from latentlaw.networks.model import Model
from latentlaw.networks.objective import Fused, Reference, flatten
from latentlaw.systems import toys
from latentlaw.systems.scoring import affine_map, design

run = Run.of(globals())
figure, ax = plots.row(1, "Fig. 1. The model", height=2.6)
figure.set_figwidth(11.5)
sketches.architecture(ax)
run.show(figure, "figure1")

# %% [markdown]
# ## The model
#
# An **encoder** reads observations $x$ and proposes an initial state $h(t_0)=\mu+\sigma\varepsilon$.
# The paper sets the noise $\varepsilon$ to zero, so the state is just $\mu$. A **field** $f$ carries
# the state forward, under an optional control $V$,
#
# $$\frac{dh}{dt}=f(h,V;\zeta),$$
#
# and a **decoder** turns each state back into an observation $\hat x$. The components of $h$ are the
# *concepts*, and $f$ is their *equation*. Our toy is a damped oscillator, released from random
# states, of which only the position is recorded.

# %%
experiment = ll.simulate("toy", seed)
data = experiment.data
data

# %% [markdown]
# ## The loss
#
# Training minimises the prediction error plus a term that keeps the encoder near a normal
# distribution of width $\sigma_h$ (Eq. 12 and Appendix B):
#
# $$L=\operatorname{mean}\,(x-\hat x)^2+\frac{\beta}{2}\sum_j\left(\frac{\mu_j^2+\sigma_j^2}{\sigma_h^2}-\log\sigma_j^2\right).$$
#
# Here it is in the same symbols, for an untrained model and eight trajectories. Observations are
# scaled to unit variance, so predicting their mean would score 1.

# %%
settings = ll.Settings(beta=0.01, gain=0.4, seed=seed)
scaled = Scales.of(data).apply(data)
model = Model(settings, context=50, observed=1, controls=0)
weights = flatten(model)
batch = np.arange(8)
x = torch.tensor(scaled.x[batch], dtype=torch.float32)

mu, log_sigma = model.encode(x.flatten(1))
h = Reference(model, weights, scaled, settings).states(batch, 50)
x_hat = model.decoder(h)
error = ((x - x_hat) ** 2).mean()
kl = (mu**2 + (2 * log_sigma).exp() - 2 * log_sigma).sum(dim=1).mean() / 2
print(f"L = {error:.3f} + {settings.beta} * {kl:.3f}")

# %% [markdown]
# ## Three routes to one gradient
#
# The paper differentiates through the solver with the *adjoint method*. The adjoint
# $a(t)=\partial L/\partial h(t)$ obeys its own equation, which is integrated backwards in time:
#
# $$\frac{da}{dt}=-a\,\frac{\partial f}{\partial h},\qquad
# \frac{\partial L}{\partial\zeta}=-\int_{t_1}^{t_0}a\,\frac{\partial f}{\partial\zeta}\,dt .$$
#
# (The paper's Eq. 6 omits the minus sign.) One can also backpropagate through the solver's steps.
# Our default does that for Tsit5 steps in one compiled kernel, and is far faster. All three
# must agree.


# %%
def gradient(objective):
    objective(batch, 50)
    return weights.grad.clone()


by_adjoint = ll.Settings(beta=0.01, solver="adjoint")
backpropagated = gradient(Reference(model, weights, scaled, settings))
for name, objective in [
    ("the adjoint", Reference(model, weights, scaled, by_adjoint)),
    ("the fused kernel", Fused(model, weights, scaled, settings)),
]:
    difference = (gradient(objective) - backpropagated).norm() / backpropagated.norm()
    print(f"{name} is within 0.1% of backpropagation: {bool(difference < 1e-3)}")

# %% [markdown]
# ## How many concepts?
#
# Nobody tells the model how many variables it needs, so we train it with one, two and three. Each
# run uses RMSProp, then Adam, then limited-memory BFGS. One of our additions is on by default: the
# horizon grows, so that the model learns the first part of each trajectory first. One rule then serves every notebook:
#
# > Take the smallest dimension whose validation loss is below $10^{-4}$, or within a factor of 4
# > of every larger dimension's. Accept it only if one dimension fewer is more than 4 times worse.
# > Otherwise the answer is *inconclusive*.

# %% tags=["nbval-ignore-output"]
stages = sweeps.for_steps(data, 60 if profile == "smoke" else 1600).stages
fits = [ll.train(data, n, seed, stages=stages, device=device, progress=False) for n in (1, 2, 3)]

figure, axes = plots.row(2, "The toy's ablation")
plots.ablation(axes, {"improved": fits}, {"improved": "default settings"})
run.show(figure, "toy_ablation")

# %%
print("The rule picks:", dimension.choose(dimension.losses(fits)) or "inconclusive")

# %% [markdown]
# ## Which concepts?
#
# The loss cannot tell $h$ from any smooth, invertible function of $h$, so at best the latents are
# *mixtures* of position and velocity. To see them, we fit one affine map from the latents to the
# true variables. Only this check ever sees the truth.

# %%
fit, validation, test = fits[1], experiment.part("validation"), experiment.part("test")
to_truth = affine_map(fit.concepts(validation.data), validation.truth.h)
h = fit.concepts(test.data)[:3]

figure, axes = plots.row(3, "Three test trajectories of the toy")
axes[0].plot(data.t, test.data.x[:3, :, 0].T, "o", c="0.7", ms=3)
axes[0].plot(data.t, fit.predict(test.data)[:3, :, 0].T)
axes[0].set(xlabel="$t$", ylabel="$x$", title="observed (grey) and predicted")
axes[1].plot(*h.T)
axes[1].set(xlabel="$h_1$", ylabel="$h_2$", title="the latents")
axes[2].plot(*test.truth.h[:3].T, c="0.8", lw=5)
axes[2].plot(*(design(h) @ to_truth).T)
axes[2].set(xlabel="position", ylabel="velocity", title="after one affine map, over the truth")
run.show(figure, "toy_concepts")

# %% [markdown]
# The velocity was never observed, and there it is. To watch it appear, release the oscillator from a
# square grid of positions and velocities, and see where the encoder puts them as the same networks
# train. Latents that are mixtures of the true variables turn the square into a parallelogram.

# %% tags=["nbval-ignore-output"]
axis = np.linspace(-1, 1, 11)
square = np.stack(np.meshgrid(axis, axis, indexing="ij"), axis=-1).reshape(-1, 2)
grid = toys.release(square, data.t).data
film = animation.straightening(Job(data, fit.settings), grid, square, ["position", "velocity"])
run.play(film, "toy_straightening")

# %% [markdown]
# ## Two ways to keep score
#
# The paper's Eqs. 33 and 34 fit each latent $h_j$, and each component $f_j$ of the field, as a
# linear combination of the true variables or their derivatives, and average the relative residuals:
#
# $$R_h=\frac{1}{mn}\sum_{i,j}\frac{\lVert h_j(t_i)-\hat h_j(t_i)\rVert}{\lVert h_j(t_i)\rVert},\qquad
# R_f=\frac{1}{mn}\sum_{i,j}\frac{\lVert f_j(t_i)-\hat f_j(t_i)\rVert}{\lVert f_j(t_i)\rVert}.$$
#
# As we read them, every moment $t_i$ gets its own fit. That is lenient: where trajectories are
# alike, a mere clock scores well. So we also report a **strict** pair. One affine map, the one used
# above, must serve all moments of unseen trajectories, and the worst true variable sets the score.
# Zero is perfect. One means that no mixture of the latents resembles that variable: it is missing,
# or it is held in curved coordinates. `scores.smooth` tells the two apart, by allowing any smooth
# map; `docs/results.md` compares it with what a clock and untrained networks score.

# %%
scores = ll.score(fit, experiment)
print("Both true variables are recovered to within 20%:", scores.concept < 0.2)
