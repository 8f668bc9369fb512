"""Panels that draw on a given Axes, and the one style sheet."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from latentlaw.companion.paper import CASES, RECIPES
from latentlaw.data.recording import Recording
from latentlaw.data.trajectories import PARTS, Trajectories
from latentlaw.data.windows import Windows
from latentlaw.networks import dimension
from latentlaw.networks.fit import Fit
from latentlaw.networks.settings import ROUND
from latentlaw.systems.experiment import Experiment
from latentlaw.systems.scoring import design, relative_errors, running_mean

BLUE, ORANGE, GREEN, PINK, GOLD, SKY = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
)
COLOURS = (BLUE, ORANGE, GREEN, PINK, GOLD, SKY)
"""Okabe and Ito's colour-blind-safe palette."""

STYLE: dict[str, Any] = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 11,
    "axes.labelsize": 11,
    "figure.constrained_layout.use": True,
    "figure.dpi": 80,
    "font.size": 10,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "savefig.dpi": 130,
}
LOOKS = {"paper": (ORANGE, "s", "--"), "improved": (BLUE, "o", "-")}


def row(
    count: int, title: str = "", solid: bool = False, height: float = 3.3
) -> tuple[Figure, Any]:
    """A figure with one row of panels, three-dimensional if `solid`."""
    shape = (min(11.5, 4.8 * count), 4.0 if solid else height)
    options: dict[str, Any] = (
        {"subplot_kw": {"projection": "3d"}, "layout": "none"} if solid else {}
    )
    figure, axes = plt.subplots(1, count, figsize=shape, **options)
    figure.suptitle(title, x=0.01, ha="left", fontweight="bold")
    if solid:  # the layout engine does not see a z label
        figure.subplots_adjust(left=0, right=0.96, bottom=0.04, top=0.85, wspace=0.08)
    return figure, axes


def ablation(axes: Sequence[Axes], fits: Mapping[str, Sequence[Fit]]) -> None:
    """Each recipe's learning curves, and then the final loss against the dimension."""
    recipes = [recipe for recipe in ("paper", "improved") if fits.get(recipe)]
    axes[-1].set_yscale("log")
    for ax, recipe in zip(axes, recipes, strict=False):
        ax.sharey(axes[-1])
        losses = dimension.losses(fits[recipe])
        for fit in sorted(fits[recipe], key=lambda fit: fit.settings.latent_dim):
            n = fit.settings.latent_dim
            if fit.validation_loss == losses[n]:
                ax.semilogy(*fit.history[:, ::2].T, color=COLOURS[(n - 1) % 6], label=f"$n={n}$")
        unit = f"steps, in units of {ROUND}" if fits[recipe][0].settings.cpu_only else "epoch"
        ax.set(xlabel=unit, ylabel="validation loss", title=RECIPES[recipe])
        _, marker, style = LOOKS[recipe]
        axes[-1].semilogy(
            *zip(*losses.items(), strict=True),
            marker + style,
            c="k",
            mfc="k" if recipe == "improved" else "w",
            label=RECIPES[recipe],
        )
    axes[0].figure.legend(*ax.get_legend_handles_labels(), loc="outside upper right", ncols=6)
    axes[-1].set(xlabel="latent dimension $n$", ylabel="final validation loss")
    axes[-1].xaxis.set_major_locator(MaxNLocator(integer=True))
    axes[-1].legend()


def planes(
    ax: Any, true: np.ndarray, learned: np.ndarray, labels: Sequence[str], intercept: bool = True
) -> None:
    """Learned values (K, n) as points over two true variables (K, 2), with best-fit planes.

    `labels` names the two horizontal axes, and then each learned variable. The legend gives
    the RMS distance from the plane, as a share of the variable's standard deviation.
    """
    corners = np.stack(np.meshgrid(*np.linspace(true.min(axis=0), true.max(axis=0), 2).T), axis=-1)
    weights = np.linalg.lstsq(design(true, intercept), learned)[0]
    for j, label in enumerate(labels[2:]):
        sheet = design(corners, intercept) @ weights[:, j]
        ax.plot_surface(
            *np.moveaxis(corners, -1, 0), sheet, color=COLOURS[j], alpha=0.18, shade=False
        )
        size = 0.7 if len(true) > 1000 else 2.2
        off = np.std(design(true, intercept) @ weights[:, j] - learned[:, j]) / learned[:, j].std()
        label = f"{label}: {off:.1%} off its plane"
        ax.plot(*true.T, learned[:, j], "os"[j], ms=size, color=COLOURS[j], label=label)
    ax.set(xlabel=labels[0], ylabel=labels[1], zlabel=", ".join(labels[2:]))
    for axis in (ax.xaxis, ax.yaxis, ax.zaxis):
        axis.set_major_locator(MaxNLocator(3))
    ax.set_box_aspect(None, zoom=0.92)
    ax.view_init(elev=18, azim=-52)
    ax.legend(
        loc="upper center", markerscale=5 / size, handletextpad=0, borderaxespad=0, labelspacing=0.2
    )


def moments(
    title: str,
    true: np.ndarray,
    learned: np.ndarray,
    labels: Sequence[str],
    at: Sequence[int],
    word: str = "moment",
    intercept: bool = True,
) -> Figure:
    """`planes` at a few moments, counted from 1 as the paper does."""
    figure, axes = row(len(at), f"{title} (improved recipe)", solid=True)
    for number, (ax, i) in enumerate(zip(axes, at, strict=True), start=1):
        planes(ax, true[:, i - 1], learned[:, i - 1], labels, intercept)
        ax.set_title(f"({number}) {word} {i}")
    return figure


def line(ax: Axes, true: np.ndarray, learned: np.ndarray, labels: Sequence[str]) -> None:
    """One learned quantity against one true one, with the best straight line."""
    ends = np.array([true.min(), true.max()])
    ax.plot(ends, np.polyval(np.polyfit(true, learned, 1), ends), c="0.5", lw=1, label="linear fit")
    ax.plot(true, learned, "o", ms=2.5, label="learned")
    ax.set(xlabel=labels[0], ylabel=labels[1])
    ax.xaxis.set_major_locator(MaxNLocator(4))
    ax.legend()


def running_errors(
    axes: Sequence[Axes], fits: Mapping[str, Fit], test: Experiment, targets: Sequence[float]
) -> None:
    """R_h(m, n) and R_f(m, n) against m, with Table 1's values at the last position."""
    for recipe, fit in fits.items():
        colour, _, style = LOOKS[recipe]
        pairs = zip(
            axes, fit.motion(test.data), (test.truth.h, test.truth.f), (True, False), strict=True
        )
        for ax, learned, true, intercept in pairs:
            curve = running_mean(relative_errors(learned, true, intercept))
            ax.plot(np.arange(1, len(curve) + 1), curve, style, c=colour, label=RECIPES[recipe])
    for ax, symbol, target in zip(axes, "hf", targets, strict=True):
        ax.plot(len(test.data.t), target, "k*", ms=10, label="the paper's Table 1")
        ax.set(xlabel="positions included, $m$", ylabel=f"$R_{symbol}(m, {test.truth.h.shape[2]})$")
    axes[0].figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)


def density(ax: Axes, data: Trajectories, k: int = 0) -> None:
    """One potential, and the density in it."""
    ax.plot(data.t, data.x[k, :, 0], label=r"density $\rho(x)$, observed")
    ax.plot(data.t, data.u[k, :, 0], "--", label="potential $V(x)$, the control")
    ax.set(xlabel="position $x$", ylabel=r"$\rho$ and $V$")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, columnspacing=1)


def recovered(
    axes: Sequence[Axes], experiment: Experiment, h: np.ndarray, names: Sequence[str]
) -> None:
    """Along one trajectory, each variable of a law over the true one that it follows best."""
    data, truth = experiment.data, experiment.truth
    for j, (ax, name) in enumerate(zip(axes, names, strict=False)):
        match = np.argmin(np.sum((truth.h - h[..., [j]]) ** 2, axis=(0, 1)))
        ax.plot(data.t, truth.h[0, :, match], c="0.75", lw=5, label=f"true ${truth.names[match]}$")
        ax.plot(data.t, h[0, :, j], label=f"discovered ${name}$")
        ax.set(xlabel=f"${data.time_name}$", ylabel="value, not rescaled")
        ax.legend(
            loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, columnspacing=1, handlelength=1
        )


def measures(axes: Sequence[Axes], results: Mapping[str, Any]) -> None:
    """R_h and the strict concept error of every case's networks, over all their starts."""
    cases = [CASES[name] for name in results]
    axes[0].set_yticks(range(len(cases)), [case.title for case in cases])
    axes[1].set_yticks(range(len(cases)), [""] * len(cases))
    paper = [(CASES[case.system].table1 or [np.nan])[0] for case in cases]
    columns = (
        ("r_h", "$R_h$", paper),
        ("concept", "strict concept error", [c.strict for c in cases]),
    )
    for ax, (key, label, targets) in zip(axes, columns, strict=True):
        ax.plot(targets, range(len(cases)), "k|", ms=20, label="target")
        for shift, (recipe, (colour, marker, _)) in zip((-0.15, 0.15), LOOKS.items(), strict=True):
            found = [r["recipes"].get(recipe, {key: np.nan}) for r in results.values()]
            heights = np.arange(len(cases)) + shift
            ax.plot([f[key] for f in found], heights, marker, c=colour, label=RECIPES[recipe])
            for height, each in zip(heights, found, strict=True):
                values = [start[key] for start in each.get("starts", [])]
                ax.plot(values, [height] * len(values), "|-", c=colour, lw=1, ms=5)
        ax.set(xscale="log", xlabel=label, ylim=(len(cases) - 0.5, -0.6))
        ax.grid(axis="y", c="0.9")
    axes[0].figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)


def plain(name: str) -> str:
    """A user's text as a label that Matplotlib will not read as mathematics."""
    return name.replace("$", r"\$")


def recording(axes: Sequence[Axes], data: Recording, windows: Windows) -> None:
    """Each variable against time, with the observations coloured by their part of the split."""
    colours, thinning = dict(zip(PARTS, COLOURS, strict=False)), 1 + len(data) // 20_000
    columns = zip(axes, data.names + data.control_names, np.hstack([data.x, data.u]).T, strict=True)
    for ax, name, values in columns:
        for part, colour in colours.items():
            rows = np.concatenate([b.rows for b in windows.blocks if b.part == part])[::thinning]
            ax.plot(data.t[rows], values[rows], ".", ms=2, c=colour, label=part, rasterized=True)
        ax.set(xlabel=plain(data.time_name), ylabel=plain(name))
    axes[0].legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, markerscale=5)


def stack(count: int, title: str) -> tuple[Figure, Any]:
    """A figure with wide panels, one above the other."""
    figure, axes = plt.subplots(count, figsize=(10, 0.6 + 2.2 * count), squeeze=False)
    figure.suptitle(title, x=0.01, ha="left", fontweight="bold")
    return figure, axes[:, 0]
