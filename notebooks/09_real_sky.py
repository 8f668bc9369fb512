# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The real sky: can two angles lead to Newton's law?
#
# From the Earth one sees where the Sun and Mars stand, and never how far away they are. Is that
# enough to find their orbits, Kepler's three laws, and the force behind them?
#
# A body's *longitude* is its direction in the plane of the Earth's orbit. Here are the longitudes of
# the Sun and Mars for the 3,665 weeks after Copernicus's birth in 1473. They are **computed
# positions, not observations**: they come from ERFA's planetary theory `plan94`. The last 15% of the
# weeks are *held out*: no fit and no choice sees them. Errors are in arcminutes, with 60′ to a degree.

# %% tags=["parameters"]
profile: str = "reference"  # any other saves the first law; smoke skips the repeat with noise
seed: int = 0  # of the noise and the law search
device: str = "auto"  # not used
out: str = ""  # folder for figures, weights and results; by default under runs/custom

# %%
from typing import NamedTuple

import latentlaw as ll
import numpy as np
from latentlaw.companion import plots
from latentlaw.companion.notebook import Run
from latentlaw.support.tables import Table
from latentlaw.systems.sky import heliocentric, real_sky

run = Run.of(globals())
sky = real_sky()
YEAR, ARCMINUTE = 365.25, np.radians(1 / 60)
t = sky.t / YEAR
known, held_out = np.split(np.arange(len(t)), [round(0.85 * len(t))])

figure, (ax,) = plots.stack(1, "The first eight years: Mars turns back when opposite the Sun")
for name, longitude in zip(("Sun", "Mars"), sky.x.T, strict=True):
    ax.plot(1473.14 + t[t < 8], np.degrees(longitude[t < 8]), ".", ms=3, label=name)
ax.set(xlabel="year", ylabel="longitude (degrees)", yticks=range(-180, 181, 90))
ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), markerscale=3, handletextpad=0)
run.show(figure, "sky_data")

# %% [markdown]
# ## 1. Copernicus: two turning angles and a bearing
#
# **Assumed:** two variables, as in notebook 02. Every fourth week is plenty for this step.


# %% tags=["nbval-ignore-output"]
def monthly(longitudes):
    return ll.Recording(sky.t[known[::4]], longitudes[known[::4]], names=sky.names)


circles = run.discover(monthly(sky.x), "real_sky", dimension=2)
circles

# %% [markdown]
# Two angles turn steadily. One is the Sun's longitude. The other, `h1`, is in no column. The `atan2`
# makes Mars's longitude a *bearing*: the direction of a point, here the sum of one arrow that turns
# with the Sun and a longer one that turns with `h1`. These are Copernicus's two circles. But the
# residuals are not white, which means that what is left over has a pattern. The circles are not all.
#
# ## 2. From circles to orbits
#
# **Assumed:** the two arrows lie in one plane, and each repeats with its own period. They may have
# any shape. Write them as complex numbers: $z_1$ from the Earth to the Sun, and $z_2$ from the Sun to
# Mars. Any path that repeats is a sum of circles at whole multiples of its rate $n$, its *harmonics*:
#
# $$z_j(t)=\sum_{k=1-m}^{1+m}c_{jk}\,e^{ikn_jt},\qquad
# \theta_s=\arg z_1,\qquad\theta_m=\arg(z_1+z_2).$$
#
# The order $m=0$ is Copernicus. No ellipse and no force is built in. Angles cannot give a size, so
# the Sun's main circle is the unit of length, which is nearly the astronomical unit (au).


# %%
class Orbits(NamedTuple):
    n: np.ndarray  # the two rates, in radians a year
    c: np.ndarray  # (2, 2m + 1)

    @property
    def k(self):
        return 1 + np.arange(self.c.shape[1]) - self.c.shape[1] // 2

    def waves(self, t):
        return np.exp(1j * np.multiply.outer(t, np.outer(self.n, self.k)))

    def z(self, t, derivative=0):
        """Both arrows (len(t), 2), or their velocities or accelerations."""
        return np.sum(self.waves(t) * self.c * (1j * np.outer(self.n, self.k)) ** derivative, -1)

    def misses(self, t, longitudes):
        return np.angle(np.exp(1j * longitudes) / self.z(t).cumsum(axis=1))


# %% [markdown]
# Moving a point $p$ by $dp$ turns its bearing by $\operatorname{Im}(dp/p)$, so each step of the fit
# is a linear least-squares problem. It starts from the two rates that `discover` found.


# %%
def fit(orbits, t, longitudes):
    """Gauss-Newton steps in the real and imaginary parts of c, and in n."""
    for _ in range(6):
        waves, bodies = orbits.waves(t), orbits.z(t).cumsum(axis=1)
        dz = np.dstack([waves, 1j * waves, t[:, None] * orbits.z(t, 1) / orbits.n])
        moves = np.tri(2)[:, :, None] * dz[:, None]  # z1 moves both bodies, and z2 only Mars
        turns = (moves / bodies[..., None, None]).imag.reshape(2 * len(t), -1)
        step = np.linalg.lstsq(turns, orbits.misses(t, longitudes).ravel(), 1e-9)[0].reshape(2, -1)
        real, imaginary = np.split(step[:, :-1], 2, axis=1)
        c = orbits.c + real + 1j * imaginary
        orbits = Orbits(orbits.n + step[:, -1], c / abs(c[0, orbits.k == 1]))
    return orbits


# %% [markdown]
# To choose $m$, we fit the first four fifths of the known weeks, and raise the order for as long as
# that cuts the error on the last fifth by more than 1%. Then we fit all the known weeks.


# %%
def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def recover(found, longitudes):
    """The orbits at each order, up to the chosen one."""
    early, late = ((t[rows], longitudes[rows]) for rows in np.split(known, [len(known) * 4 // 5]))
    n = 2 * np.pi * YEAR * np.array((found.law or found.approximation).frequencies[::-1])
    phases = np.mean(np.unwrap(early[1], axis=0) - np.outer(early[0], n), axis=0)
    series = [fit(Orbits(n, np.c_[[1, 2] * np.exp(1j * phases)]), *early)]  # z2 is the longer
    while True:
        longer = fit(Orbits(series[-1].n, np.pad(series[-1].c, [(0, 0), (1, 1)])), *early)
        if not rms(longer.misses(*late)) < 0.99 * rms(series[-1].misses(*late)):
            return [fit(orbits, t[known], longitudes[known]) for orbits in series]
        series.append(longer)


series = recover(circles, sky.x)
orbits = series[-1]
print(f"Chosen order: m = {len(series) - 1}")
print("Periods: {:.2f} and {:.2f} days".format(*2 * np.pi * YEAR / orbits.n))

figure, axes = plots.stack(2, "Mars in the held-out years: observed minus predicted longitude")
for ax, m, unit in zip(axes, (0, len(series) - 1), ("degrees", "arcminutes"), strict=True):
    error = np.degrees(series[m].misses(t[held_out], sky.x[held_out])[:, 1]) * (60 if m else 1)
    ax.axhline(0, c="0.8", lw=1)
    ax.plot(1473.14 + t[held_out], error, c=plots.ORANGE)
    ax.set(ylabel=f"error ({unit})", title=f"order $m={m}$" + ", two circles" * (m == 0))
axes[1].set(xlabel="year")
run.show(figure, "sky_errors")

# %% [markdown]
# Higher orders cannot remove what is left. The other planets pull on these two, so their paths do
# not repeat exactly.
#
# ## 3. Kepler's three laws
#
# **Assumed:** the Sun is at rest, so that the Earth is at $-z_1$ and Mars at $z_2$. Longitudes cannot
# tell this from Tycho Brahe's system, in which the Earth rests. The reason to prefer it is what
# follows: both planets then obey the same laws.
#
# 1. An orbit is an ellipse with the Sun at one focus. At distance $r$ and direction $\varphi$ from
#    the Sun, $1/r=A+B\cos\varphi+C\sin\varphi$. The *eccentricity* $e=\sqrt{B^2+C^2}/A$ is zero for
#    a circle, and half the longest diameter is $a=1/(A(1-e^2))$.
# 2. The line from the Sun sweeps out area at a steady rate, $\tfrac12r^2\dot\varphi$.
# 3. With $T$ the period, $a^3/T^2$ is the same for every planet.
#
# An ellipse this round is nearly a circle with the Sun off its centre, so that is the rival to beat.

# %%
PLANETS = ("Earth", "Mars")


def lap(orbits, j, derivative=0, count=60):
    """The times and positions, or their derivatives, of planet j on one trip round the Sun."""
    times = np.arange(count) / count * 2 * np.pi / orbits.n[j]
    return times, (-1, 1)[j] * orbits.z(times, derivative)[:, j]


def ellipse(z):
    """e, a, and how far each point is from the best ellipse with a focus at the Sun."""
    terms = np.c_[abs(z), z.real, z.imag] / abs(z)[:, None]
    A, B, C = best = np.linalg.lstsq(terms, 1 / abs(z))[0]
    e = np.hypot(B, C) / A
    return e, 1 / (A * (1 - e**2)), abs(z) - 1 / (terms @ best)


def off_circle(z):
    """How far each point is from the best circle, with any centre."""
    x, y, _ = np.linalg.lstsq(np.c_[2 * z.real, 2 * z.imag, np.ones(len(z))], abs(z) ** 2)[0]
    radii = abs(z - (x + 1j * y))
    return radii - radii.mean()


figure, (above, shape, sweep) = plots.row(3, "Two orbits, from longitudes alone", height=3.8)
above.plot(0, 0, "*", c=plots.GOLD, ms=13)
rows = []
for j, name in enumerate(PLANETS):
    z, velocity = (lap(orbits, j, derivative, 360)[1] for derivative in (0, 1))
    (e, a, off), turning = ellipse(z), (velocity / z).imag
    area, period = abs(z) ** 2 * turning / 2, 2 * np.pi / orbits.n[j]
    above.plot(z.real, z.imag, c=plots.COLOURS[j])
    above.text(0, z.imag.max() - 0.08, name, c=plots.COLOURS[j], ha="center", va="top")
    rows.append([name, f"{e:.4f}", f"{a:.3f}", f"{rms(off):.5f}", f"{rms(off_circle(z)):.5f}"])
    rows[-1] += [f"{area.std() / area.mean():.2%}", f"{a**3 / period**2:.4f}"]
above.set(xlabel="$x$ (au)", ylabel="$y$ (au)", aspect="equal", title="about the Sun (star)")

order = np.argsort(phi := np.degrees(np.angle(z)))  # the loop ended with Mars
shape.plot(phi[order], 1000 * off_circle(z)[order], "--", c="0.4", label="off-centre circle")
shape.plot(phi[order], 1000 * off[order], c=plots.ORANGE, label="ellipse")
shape.set(ylabel="distance from the curve (0.001 au)", title="Mars: the first law")
sweep.plot(phi[order], turning[order] / turning.mean(), "--", c="0.4", label="angle")
sweep.plot(phi[order], area[order] / area.mean(), c=plots.ORANGE, label="area")
sweep.set(ylabel="rate of sweeping / its mean", title="Mars: the second law")
for ax in (shape, sweep):
    ax.set(xlabel=r"direction from the Sun, $\varphi$ (degrees)", xticks=range(-180, 181, 90))
    ax.margins(y=0.18)
    ax.legend(loc="upper center", ncols=2, columnspacing=1, borderaxespad=0)
run.show(figure, "sky_orbits")

header = ["planet", "e", "a (au)", "RMS off the ellipse (au)", "RMS off a circle (au)"]
Table([*header, "area's rate varies by", "a³/T² (au³/year²)"], rows)

# %% [markdown]
# Mars tells the ellipse from the circle. The Earth's orbit is too round for that, as Kepler found.
#
# ## 4. Newton: one force for both
#
# Now `discover` gets one lap of each orbit, as two runs of $x$ and $y$, with no word of a force.
#
# **Assumed:** one equation holds for both planets, in four variables; and the positions count to two
# decimals only. A fitted series is perfectly smooth, errors included. Given all its digits, the
# search takes those errors for physics, and adds terms to explain them. Rounding buries them in
# white noise.


# %% tags=["nbval-ignore-output"]
def force(orbits):
    times, z = map(np.concatenate, zip(lap(orbits, 0), lap(orbits, 1), strict=True))
    xy, planet = np.c_[z.real, z.imag].round(2), np.repeat(PLANETS, len(z) // 2)
    laps = ll.Recording(times, xy, run=planet, names=["x", "y"])
    return ll.discover(laps, run.seed, dimension=4, progress=False)


newton = force(orbits)
newton

# %% [markdown]
# Since $(x,y)/r$ points away from the Sun, $-(x,y)/r^3$ is a pull towards it that falls as $1/r^2$.
# Its constant is $GM$, the strength of the Sun's gravity, which is $4\pi^2$ in au and years. The
# search fitted it twice, once in each equation.
#
# Two checks need no search, since a series can be differentiated exactly. The slope of
# $\log|\ddot z|$ against $\log r$ is the force's exponent. And each planet gives its own
# $GM=r^2|\ddot z|$.


# %%
def pull(orbits):
    """Distances and accelerations, with a row for each planet; the exponent; and each one's GM."""
    r, g = (abs(np.array([lap(orbits, j, order)[1] for j in (0, 1)])) for order in (0, 2))
    return r, g, np.polyfit(np.log(r.ravel()), np.log(g.ravel()), 1)[0], np.mean(r**2 * g, axis=1)


r, g, exponent, gm = pull(orbits)
figure, (fall, same) = plots.row(2, "One inverse square for both planets")
ends = np.array([0.95, 1.72])
fall.loglog(ends, gm.mean() / ends**2, c="0.6", lw=1, label="$GM/r^2$")
same.axhline(0, c="0.6", lw=1)
for j, name in enumerate(PLANETS):
    fall.plot(r[j], g[j], "os"[j], ms=3, label=name)
    same.plot(r[j], 100 * (r[j] ** 2 * g[j] / gm.mean() - 1), "os"[j], ms=3)
fall.minorticks_off()
fall.set_xticks(ticks := [1, 1.2, 1.4, 1.6], map(str, ticks))
fall.set_yticks(ticks := [15, 20, 30, 40], map(str, ticks))
fall.set(xlabel="distance $r$ (au), log scale", ylabel="acceleration (au/year²), log scale")
same.set(xlabel="distance $r$ (au)", ylabel="departure from $GM/r^2$ (%)")
fall.legend()
run.show(figure, "sky_force")

# %% [markdown]
# ## 5. Again, with the instruments of Copernicus's day
#
# Those were good to about 10′. We add that much Gaussian noise to every longitude, and repeat every
# step, the choice of the order too. This is still kinder than history: no week is lost to clouds or
# to the Sun's glare, and no instrument is biased.

# %% tags=["nbval-ignore-output"]
results = {"no noise": (circles, orbits, newton)}
if run.profile != "smoke":
    noisy = sky.x + 10 * ARCMINUTE * np.random.default_rng(run.seed).normal(size=sky.x.shape)
    first = ll.discover(monthly(noisy), run.seed, dimension=2, progress=False)
    blurred = recover(first, noisy)[-1]
    results["10′ of noise"] = first, blurred, (last := force(blurred))
    print(first, f"Chosen order: m = {len(blurred.k) // 2}", last, sep="\n\n")

# %% [markdown]
# ## The score
#
# Only now are the true positions opened, for their eccentricities. Mars's error is measured against
# its longitudes without noise.

# %%
true_e = [ellipse(heliocentric(sky.t[known], planet))[0] for planet in (3, 4)]
TARGETS = {  # the ideal value, the distance allowed from it, and a format
    "Mars's RMS error in the held-out years (′)": (0, 2, ".1f"),
    "Earth's eccentricity / the true one": (1, 0.03, ".3f"),
    "Mars's eccentricity / the true one": (1, 0.03, ".3f"),
    "exponent of the force": (-2, 0.02, ".3f"),
    "GM from Mars / GM from the Earth": (1, 0.005, ".3f"),
}


def score(orbits):
    """The values of TARGETS."""
    error = rms(orbits.misses(t[held_out], sky.x[held_out])[:, 1]) / ARCMINUTE
    *_, exponent, gm = pull(orbits)
    ratios = [ellipse(lap(orbits, j)[1])[0] / true_e[j] for j in (0, 1)]
    return error, *ratios, exponent, gm[1] / gm[0]


scores, rows = {name: score(result[1]) for name, result in results.items()}, []
for (name, (ideal, allowed, style)), *values in zip(TARGETS.items(), *scores.values(), strict=True):
    cells = [f"{v:{style}}, {'met' if abs(v - ideal) <= allowed else 'MISSED'}" for v in values]
    rows.append([name, f"{ideal} ± {allowed}" if ideal else f"at most {allowed}", *cells])
for step, name in ((0, "verdict on the longitudes"), (2, "verdict on the orbits")):
    rows.append([name, "", *(result[step].verdict for result in results.values())])
run.finish()
Table(["", "target", *results], rows)

# %% [markdown]
# ## So, can two angles lead to Newton's law?
#
# Yes, with help. `discover` took the first step and the last: from longitudes to two circles, and
# from orbits to an inverse square. Between them we supplied two ideas, that each arrow repeats in a
# plane and that the Sun is at rest. We also told the search how many variables to use, and how many
# digits to trust. The ellipses, the equal areas and the one $GM$ were not put in: they came out.
#
# [← 08 Dirac](08_dirac.ipynb) · [Contents](00_start.ipynb) · [10 Your data →](10_your_data.ipynb)
