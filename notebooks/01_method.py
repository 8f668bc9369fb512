# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The method: can a machine find both the variables and their equation?
#
# A physicist who films a mass on a spring records only its position. The theory needs a second
# variable that nobody measured, the velocity, and an equation that links the two. Neither makes
# sense without the other. Li, Gu and Wu ([arXiv:2412.12161](https://arxiv.org/abs/2412.12161))
# learn both at once, with three small networks. This notebook builds those in plain PyTorch and
# trains them on such a spring. Then it finds the spring's equation in closed form.

# %% tags=["parameters"]
profile: str = "reference"  # the spring always trains; smoke shortens it
seed: int = 0  # of the simulation and the networks
device: str = "auto"  # not used: models this small train on the CPU
out: str = ""  # folder for figures; by default under runs/custom

# %% [markdown]
# ## The data
#
# The spring obeys $x''=-\tfrac94x-\tfrac15x'$, which no model is told. Each **trajectory** is one
# release, from a random position and velocity, and records only the position. Most trajectories
# are for *training*; the *validation* ones choose among models, and the *test* ones score the choice.

# %%
import copy

import latentlaw as ll
import numpy as np
import sympy
import torch
from latentlaw.companion import animation, plots, sketches
from latentlaw.companion.notebook import Run
from latentlaw.networks import dimension, objective, recipe
from latentlaw.networks.model import Model
from latentlaw.ode.reference import torchdiffeq  # with the paper's solver added, as "tsitouras"
from latentlaw.systems import scoring, toys
from torch import nn

run = Run.of(globals())
experiment = ll.simulate("toy", seed)
data, validation, test = experiment.data, experiment.part("validation"), experiment.part("test")
print(data)

figure, ax = plots.row(1, "Four releases of the spring", height=2.6)
ax.plot(data.t, data.x[:4, :, 0].T, ".-", lw=0.6)
ax.set(xlabel="time $t$", ylabel="position $x$")
run.show(figure, "toy_data")

# %% [markdown]
# ## The model
#
# An **encoder** $\Psi_\phi$ reads a trajectory and proposes its initial state, with a mean $\mu$ and a
# spread $\sigma$. The paper takes the mean itself. A **field** $f$ carries that state forward, and a
# **decoder** $\Phi_\theta$ turns each state back into an observation (Eqs. 8 to 11):
#
# $$(\mu,\sigma)=\Psi_\phi(x),\qquad h(t_0)=\mu,\qquad\frac{dh}{dt}=f(h;\zeta),\qquad\hat x(t_i)=\Phi_\theta\big(h(t_i)\big).$$
#
# The $n$ components of $h$ are the **latents**, or **concepts**, and $f$ is their equation. In later
# notebooks $f$ also reads a **control** $V$: a known input, such as a potential.

# %%
figure, ax = plots.row(1, "Fig. 1. The model", height=2.6)
figure.set_figwidth(11.5)
sketches.architecture(ax)
run.show(figure, "figure1")

# %% [markdown]
# Each network has two hidden layers, of the sizes in the paper's Table 2. Observations go in scaled
# to unit variance.

# %%
t = torch.tensor(data.t, dtype=torch.float32)


def scaled(trajectories):
    return torch.tensor(trajectories.x / data.part("train").x.std(), dtype=torch.float32)


def network(inputs, width, outputs, unit):
    first, second = nn.Linear(inputs, width), nn.Linear(width, width)
    return nn.Sequential(first, unit(), second, unit(), nn.Linear(width, outputs))


class Theory(nn.Module):
    def __init__(self, n):
        super().__init__()
        self.encoder = network(len(t), 64, 2 * n, nn.ReLU)  # Psi: x -> mu, log sigma
        self.f = network(n, 16, n, nn.Tanh)  # h -> dh/dt
        self.decoder = network(n, 64, 1, nn.ReLU)  # Phi: h -> x

    def encode(self, x):
        mu, log_sigma = self.encoder(x.flatten(1)).chunk(2, dim=1)
        return mu, torch.exp(5 * torch.tanh(log_sigma / 5))  # bounded, or sigma can overflow

    def forward(self, now, h):  # the right-hand side, as torchdiffeq calls it
        return self.f(h)

    def solve(self, h0, t, odeint=torchdiffeq.odeint, tolerance=1e-3):
        accuracy = {"rtol": tolerance, "atol": tolerance, "options": {"first_step": 0.3}}
        return odeint(self, h0, t, method="tsitouras", **accuracy).transpose(0, 1)

    @torch.no_grad()
    def motion(self, trajectories):  # h and f, to plot and to score
        h = self.solve(self.encode(scaled(trajectories))[0], t)
        return h.double().numpy(), self.f(h).double().numpy()


# %% [markdown]
# ## The loss
#
# Training minimises the prediction error, plus a Kullback–Leibler term of weight $\beta$ that keeps
# the encoder near a standard normal distribution (Eq. 12 and Appendix B):
#
# $$L=\operatorname{mean}\,(x-\hat x)^2+\frac{\beta}{2}\sum_j\left(\mu_j^2+\sigma_j^2-\log\sigma_j^2\right).$$

# %%
BETA = 0.001


def loss(model, x, horizon=1.0, **solver):
    """Eq. 12, over the first share `horizon` of each trajectory."""
    length = int(horizon * len(t))
    mu, sigma = model.encode(x)
    x_hat = model.decoder(model.solve(mu, t[:length], **solver))
    kl = (mu**2 + sigma**2 - torch.log(sigma**2)).sum(dim=1).mean() / 2
    return ((x[:, :length] - x_hat) ** 2).mean() + BETA * kl


# %% [markdown]
# ## Training, in three stages
#
# The paper uses RMSProp and then Adam on batches of 64 trajectories, and ends with BFGS on all of
# them. An **epoch** is one pass through the batches. The paper takes thousands, and we take twenty,
# with two aids of our own: the gradient's norm is limited, and the **horizon** grows, so that the
# model learns the start of each trajectory first.

# %% tags=["nbval-ignore-output"]
first_horizon = 0.2
lengths = (1, 1, 2) if profile == "smoke" else (4, 16, 10)  # of the three stages

torch.set_num_threads(1)  # these networks are too small for more to pay
torch.manual_seed(seed)
model, x = Theory(n=2), scaled(data.part("train"))
rmsprop = torch.optim.RMSprop(model.parameters(), alpha=0.9)
adam = torch.optim.Adam(model.parameters())
bfgs = torch.optim.LBFGS(model.parameters(), max_iter=lengths[2], line_search_fn="strong_wolfe")


def backpropagate(batch, horizon=1.0):
    model.zero_grad()
    L = loss(model, batch, horizon)
    L.backward()
    return L


history, optimizers = [copy.deepcopy(model)], [rmsprop] * lengths[0] + [adam] * lengths[1]
for epoch, optimizer in enumerate(optimizers):
    progress = epoch / len(optimizers)
    optimizer.param_groups[0]["lr"] = 0.01 * 0.2**progress
    horizon = np.interp(progress, [0, 0.9], [first_horizon, 1])
    for batch in x[torch.randperm(len(x))].split(64):
        backpropagate(batch, horizon)
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
    history.append(copy.deepcopy(model))
bfgs.step(lambda: backpropagate(x))

for name, stage in ("RMSProp", history[lengths[0]]), ("Adam", history[-1]), ("BFGS", model):
    print(f"Validation loss after {name}: {loss(stage, scaled(validation.data)):.4f}")

# %% [markdown]
# ## Which concepts did it find?
#
# Predicting the mean would score a loss of about 1, so the model predicts well. But the loss cannot tell
# $h$ from any smooth, invertible function of $h$. At best the latents are **mixtures** of position and
# velocity: linear combinations, plus a constant. To see whether they are, we fit one such map from
# the latents to the true variables. Only this check ever sees the truth.

# %%
to_truth = scoring.affine_map(model.motion(validation.data)[0], validation.truth.h)
h = model.motion(test.data[:3])[0]
x_hat = model.decoder(torch.tensor(h).float()).detach()

figure, axes = plots.row(3, "Three test trajectories of the spring")
axes[0].plot(t, scaled(test.data[:3])[..., 0].T, "o", c="0.7", ms=3)
axes[0].plot(t, x_hat[..., 0].T)
axes[0].set(xlabel="time $t$", ylabel="$x$, scaled", title="observed (grey) and predicted")
axes[1].plot(*h.T)
axes[1].set(xlabel="$h_1$", ylabel="$h_2$", title="the latents")
axes[2].plot(*test.truth.h[:3].T, c="0.8", lw=5)
axes[2].plot(*(scoring.design(h) @ to_truth).T)
axes[2].set(xlabel="position", ylabel="velocity", title="their best mixture, and the truth (grey)")
run.show(figure, "toy_concepts")

# %% [markdown]
# The velocity was never observed, and there it is. To watch it appear, release the spring from a
# square grid of positions and velocities, and see where the encoder put them after each epoch.
# Latents that are mixtures of the true variables turn the square into a parallelogram.

# %% tags=["nbval-ignore-output"]
axis = np.linspace(-1, 1, 11)
square = np.stack(np.meshgrid(axis, axis, indexing="ij"), axis=-1).reshape(-1, 2)
grid = scaled(toys.release(square, data.t).data)
encoded = [earlier.encode(grid)[0].detach().numpy() for earlier in history]
run.play(animation.straightening(encoded, square, ["position", "velocity"]), "toy_straightening")

# %% [markdown]
# ## Keeping score
#
# The paper's Eqs. 33 and 34 fit each latent $h_j$, and each component $f_j$ of the field, as a mixture
# $\hat h_j$ or $\hat f_j$ of the true variables or their derivatives, and average the relative residuals
# over $m$ moments:
#
# $$R_h=\frac{1}{mn}\sum_{i,j}\frac{\lVert h_j(t_i)-\hat h_j(t_i)\rVert}{\lVert h_j(t_i)\rVert},\qquad
# R_f=\frac{1}{mn}\sum_{i,j}\frac{\lVert f_j(t_i)-\hat f_j(t_i)\rVert}{\lVert f_j(t_i)\rVert}.$$
#
# As we read them, every moment $t_i$ gets its own fit. That is lenient: where trajectories are
# alike, a mere clock scores well. So we also report **strict errors**, for the concepts and for the
# equation. One map, the one drawn above, must serve all moments of the test trajectories, and the
# worst true variable sets the score. Zero is perfect. One means that no mixture of the latents
# resembles that variable: it is missing, or it is held in **curved coordinates**. The **smooth error**
# tells those two apart, by allowing any smooth map.

# %% tags=["nbval-ignore-output"]
scores = ll.score(model, experiment)
print(f"R_h = {scores.r_h:.2f}, R_f = {scores.r_f:.2f}")
print(f"Strict concept error {scores.concept:.2f}, smooth error {scores.smooth:.2f}")

# %%
print("Position and velocity are both recovered to within 25%:", scores.concept < 0.25)

# %% [markdown]
# ## Three routes to one gradient
#
# Above, `L.backward()` went back through each of the solver's steps. The paper uses the *adjoint
# method* instead. The adjoint $a(t)=\partial L/\partial h(t)$ obeys its own equation, which is
# integrated backwards in time:
#
# $$\frac{da}{dt}=-a\,\frac{\partial f}{\partial h},\qquad
# \frac{\partial L}{\partial\zeta}=-\int_{t_1}^{t_0}a\,\frac{\partial f}{\partial\zeta}\,dt .$$
#
# (The paper's Eq. 6 omits the minus sign.) Both are too slow for the paper's thousands of epochs, so
# the library has a third route: one compiled **kernel** for the networks, the solver, the loss and its
# gradient. We hand it our model's first weights, and all three must agree. The kernel's first use
# compiles it, which takes up to a minute.

# %%
ours, batch = history[0], x[:8]


def gradient(odeint):
    L = loss(ours, batch, odeint=odeint, tolerance=1e-6)
    return torch.cat([g.flatten() for g in torch.autograd.grad(L, ours.parameters())])


settings = ll.Settings(latent_dim=2, beta=BETA)
theirs = Model(settings, context=len(t), observed=1, controls=0)
weights = objective.flatten(theirs)
weights.data.copy_(nn.utils.parameters_to_vector(ours.parameters()))
kernel = objective.Fused(theirs, weights, ll.Trajectories(data.t, batch.numpy()), settings)
kernel(np.arange(len(batch)), len(t))  # leaves its gradient in weights.grad

backpropagated = gradient(torchdiffeq.odeint)
for name, other in ("adjoint", gradient(torchdiffeq.odeint_adjoint)), ("kernel", weights.grad):
    difference = (other - backpropagated).norm() / backpropagated.norm()
    print(f"The {name}'s gradient is within 0.1% of backpropagation's: {bool(difference < 1e-3)}")

# %% [markdown]
# ## A better recipe
#
# The paper's loss has no reason to prefer straight coordinates to curved ones. `ll.train` therefore
# changes three things, which together we call the **improved recipe**.
#
# 1. **A linear part, if the data allow one.** Each network gets a linear shortcut. Then the field, or
#    the decoder, or neither, loses its hidden layers. Curved coordinates would spoil a linear field or a
#    linear decoder, so they leave little but mixtures. The validation loss chooses among the options.
# 2. **Many short tries.** Each field starts as a rotation at a random frequency, and the best goes on.
# 3. **SOAP,** an optimizer that is Adam along the principal axes of each layer's gradients.

# %% tags=["nbval-ignore-output"]
steps = 100 if profile == "smoke" else 1600
fit = ll.train(data, 2, seed, steps=steps, progress=False)
print(f"Selected: {recipe.describe(fit.settings)}. Validation loss {fit.validation_loss:.0e}.")
print(f"Strict concept error {ll.score(fit, experiment).concept:.3f}")

# %% [markdown]
# ## How many concepts?
#
# We chose $n=2$, but nobody tells a real experimenter that. The paper's answer is an **ablation**:
# train with one latent, then two, then three, and see where the loss stops falling. One rule serves
# every notebook. It first takes any white noise out of the losses, since no model can fit that:
#
# > Take the smallest dimension whose validation loss is below $10^{-4}$, or within a factor of 4
# > of every larger dimension's. Accept it only if one dimension fewer is more than 4 times worse.
# > Otherwise the answer is *inconclusive*.

# %% tags=["nbval-ignore-output"]
fits = [fit, *(ll.train(data, n, seed, steps=steps, progress=False) for n in (1, 3))]

figure, axes = plots.row(2, "The spring's ablation")
plots.ablation(axes, {"improved": fits})
run.show(figure, "toy_ablation")
print("The rule picks:", dimension.choose(dimension.losses(fits)) or "inconclusive")

# %% [markdown]
# ## Beyond the paper: one law search, step by step
#
# The networks' equation is a few hundred weights, and we needed the truth to read it. The **law
# search** needs neither the networks nor the truth. To make it work for its answer, we give it just
# one release, with 5% noise.
#
# ### 1. A library of terms
#
# A candidate is a sum of terms from a library: products of powers, sines, exponentials, saturating
# fractions and more, in $x$ and $x'$. Each term has a cost, which grows with its complexity. Here
# are three candidates, written out in SymPy.

# %%
noisy = ll.simulate("toy", seed, noise=0.05).data
time, k, b = sympy.symbols("t k b")
X = sympy.Function("x")(time)
forces = [-k * X, -k * X - b * X.diff(time), -k * X - b * X.diff(time) ** 3]

# %% [markdown]
# ### 2. A fit for each
#
# A fit finds the constants, the state at every sample and the size of the noise together, over the
# whole record, so it never differentiates noisy data. An error is in the last digit: 9.81(2) means
# 9.81 ± 0.02. The first search after an install also compiles, for up to a minute.

# %% tags=["nbval-ignore-output"]
one = noisy[:1]
rivals = [ll.fit_law(sympy.Eq(X.diff(time, 2), force), one, seed) for force in forces]

figure, axes = plots.row(3, "Three candidates, fitted to one noisy release", height=2.8)
for ax, rival in zip(axes, rivals, strict=True):
    law = rival.law or rival.approximation
    ax.plot(one.t, one.x[0], "o", c="0.6", ms=3, label="observed")
    ax.plot(one.t, law.predict(one)[0], label=f"misfit {law.error:.1%}")
    ax.set(xlabel="time $t$", ylabel="position $x$", title=str(law))
    ax.legend()
run.show(figure, "toy_candidates")

# %% [markdown]
# ### 3. A posterior over all of them
#
# Without friction the swing does not decay, and the fit is worse. But the two kinds of friction fit
# about equally well. `ll.discover` tries thousands of sums, and gives each a probability. It starts
# from the **evidence**, the likelihood of the data averaged over the constants, which rewards a close
# fit and charges for each constant that had to be tuned. Then it takes off the cost of the terms.

# %% tags=["nbval-ignore-output"]
found = ll.discover(one, seed)
found.ranking(5)

# %% [markdown]
# ### 4. A verdict
#
# | Verdict | Meaning |
# | --- | --- |
# | law | One equation holds nearly all the probability, and accounts for the data |
# | ambiguous | Several fit, and these data cannot choose |
# | approximation | The best equation follows the data, but misses something systematic |
# | none | No equation follows them |
#
# One small swing does not show how friction depends on speed. A dozen releases, of all sizes, do.

# %%
print("From one release, the verdict is:", found.verdict)
ll.discover(noisy[:12], seed)

# %% [markdown]
# ## So, can it?
#
# Yes. From positions alone the networks found that two variables are needed, and that they are
# mixtures of position and velocity. The law search wrote down the spring's equation, and declined
# to until the data were enough. The next notebooks put both to harder tests.
#
# **Try it.** Set `first_horizon = 1`, which is the paper's way, and run all cells again. The loss
# still falls, but what becomes of the latents, and of the strict error?

# %%
if profile == "smoke":
    print(run.caveat)
run.finish()

# %% [markdown]
# [← Start here](00_start.ipynb) · [02 Copernicus →](02_copernicus.ipynb)
