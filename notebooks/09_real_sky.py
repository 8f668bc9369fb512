# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The real sky: what did Copernicus leave for Kepler?
#
# Notebook 02 put the planets on circles. Real orbits are ellipses. Here are the directions of the Sun
# and Mars from the Earth for the 3,665 weeks after Copernicus's birth in 1473. They are **computed
# positions, not observations**: they come from ERFA's planetary theory `plan94`. The procedure gets
# them as one long recording of two wrapped angles, and nothing else.

# %% tags=["parameters"]
profile: str = "reference"  # reference loads data/; smoke, standard or paper trains
seed: int = 0  # of the networks and the law search
device: str = "auto"  # auto, cpu or cuda
out: str = ""  # folder for figures, weights and results; by default under runs/custom

# %%
import numpy as np
from latentlaw.companion import plots
from latentlaw.companion.notebook import Run
from latentlaw.data.windows import cut
from latentlaw.support.tables import Table
from latentlaw.systems.sky import real_sky
from scipy.optimize import least_squares

run = Run.of(globals())
sky = real_sky()
windows = cut(sky)

figure, axes = plots.stack(2, "The Sun and Mars from the Earth, as computed by plan94")
plots.recording(axes, sky, windows)
for ax, label in zip(axes, (r"Sun, $\theta_s$ (rad)", r"Mars, $\theta_m$ (rad)"), strict=True):
    ax.set(xlabel="days from 19 February 1473", ylabel=label)
run.show(figure, "sky_data")

# %% [markdown]
# ## What the search finds
#
# The search adds one harmonic of the two turning angles at a time, fitted on the longest unbroken
# stretch of training weeks. For circles the series ends in a law. Here every new harmonic still
# helps, so the search reports its best candidate as an approximation.

# %%
found = run.discover(sky, "real_sky")
found.ranking(6)

# %%
series = found.law or found.approximation
periods = sorted(1 / frequency for frequency in series.frequencies)
print(
    f"{series.dimension} turning angles, with periods of {periods[0]:.3f} and {periods[1]:.3f} days."
)
print("The sidereal years of the Earth and Mars are 365.256 and 686.980 days.")

# %% [markdown]
# ## Circles, and then ellipses
#
# What are those harmonics? To see, we bring in the two historical models by hand. Each planet has a
# mean longitude $\lambda=\lambda_0+nt$. Copernicus's circles put it at $a\,e^{i\lambda}$. Kepler's
# ellipses add an eccentricity $e$ and a direction of perihelion $\varpi$:
#
# $$E-e\sin E=\lambda-\varpi,\qquad z=a\,e^{i\varpi}\left(\cos E-e+i\sqrt{1-e^2}\,\sin E\right).$$
#
# We fit both on the training weeks, starting from the discovered rates.


# %%
def planet(t, a, first, rate, e=0.0, perihelion=0.0):
    mean = anomaly = first + rate * t - perihelion
    for _ in range(8):
        anomaly = mean + e * np.sin(anomaly)
    shape = np.cos(anomaly) - e + 1j * np.sqrt(1 - e**2) * np.sin(anomaly)
    return a * np.exp(1j * perihelion) * shape


def misses(p, rows):
    """Observed minus predicted angles. p is Mars's a, two (first, rate), then any (e, perihelion)."""
    earth = planet(sky.t[rows], 1, *p[1:3], *p[5:7])
    mars = planet(sky.t[rows], p[0], *p[3:5], *p[7:9])
    return np.angle(np.exp(1j * sky.x[rows]) / np.column_stack([-earth, mars - earth]))


train = np.concatenate([block.rows for block in windows.blocks if block.part == "train"])
rates = 2 * np.pi / np.array(periods)
firsts = (sky.unwrapped - np.outer(sky.t, rates))[train].mean(axis=0) - [np.pi, 0]
guess = [1.5, firsts[0], rates[0], firsts[1], rates[1]]
circles = least_squares(lambda p: misses(p, train).ravel(), guess, x_scale="jac").x
guess = [*circles, 0.01, 1, 0.01, -1]
ellipses = least_squares(lambda p: misses(p, train).ravel(), guess, x_scale="jac").x
print(f"Eccentricities: Earth {abs(ellipses[5]):.3f}, Mars {abs(ellipses[7]):.3f}")

# %% [markdown]
# ## The last ten years
#
# No model was fitted on the last 15% of the record. The series is given the first two of those
# years, to fix its two angles, and all three are scored on the rest.

# %%
test = windows.blocks[-1].rows
seen, later = 104, test[104:]
predicted = series.predict(sky.trajectory(test), context=seen)[0, seen:]
errors = {
    "Copernicus's circles": misses(circles, later),
    "the discovered series": np.angle(np.exp(1j * (sky.x[later] - predicted))),
    "Kepler's ellipses": misses(ellipses, later),
}

figure, axes = plots.stack(2, "What each model leaves of Mars's motion")
for ax, skipped in zip(axes, (0, 1), strict=True):
    for i, (name, error) in list(enumerate(errors.items()))[skipped:]:
        style = {"c": plots.COLOURS[i], "ls": ["--", "-", ":"][i], "label": name}
        ax.plot(1473.14 + sky.t[later] / 365.25, np.degrees(error[:, 1]), **style)
    ax.set(xlabel="year", ylabel="error (degrees)" + ", magnified" * skipped)
axes[0].legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3)
run.show(figure, "sky_errors")

rms = {name: np.degrees(np.sqrt(np.mean(error**2, axis=0))) for name, error in errors.items()}
rows = [[name, f"{sun:.2f}", f"{mars:.2f}"] for name, (sun, mars) in rms.items()]
Table(["test RMS error, degrees", "Sun", "Mars"], rows)

# %% [markdown]
# Circles explain the loops and both periods, and leave errors of degrees, worst when Mars is near.
# The series mends that with dozens of terms, much as epicycles did. Four more constants, two for each
# ellipse, do better. No form in the search's library can express Kepler's equation, so that step is
# still his.
