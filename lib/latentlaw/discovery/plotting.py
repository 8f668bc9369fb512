"""A discovery's figure: a row for each variable, and a column for each run or close-up."""

import textwrap
from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.interpolate import make_interp_spline

from latentlaw.discovery.trace import COVERAGE, Trace, unseen
from latentlaw.laws.symbols import labels

if TYPE_CHECKING:
    from latentlaw.discovery.result import Discovery

FIT, BAND, HIDDEN, CONTROL = "#D55E00", "#F3C9A9", "#0072B2", "#009E73"
STYLE: Any = {"text.parse_math": False, "text.usetex": False, "axes.formatter.use_mathtext": False}
"""Column names are text, whatever dollar signs they hold."""

CROWDED, CLOSE = 20, 4
"""A run of more cycles than the first also gets a close-up, of as many as the second."""

View = tuple[str, np.ndarray]
"""A title, and the rows of a trace."""


def _views(trace: Trace, controls: list[str]) -> list[View]:
    views = []
    for rows in trace.each():
        u = trace.u[rows][~np.isnan(trace.t[rows])]
        fixed = [f"{c} = {v[0]:.4g}" for c, v in zip(controls, u.T, strict=False) if not np.ptp(v)]
        views.append((", ".join(fixed), rows))
    rows = views[0][1]
    curve = (trace.fit if trace.fit.size else trace.x)[rows]
    above = curve > np.nansum(curve, axis=0) / np.isfinite(curve).sum(axis=0).clip(1)
    cycles = np.diff(above, axis=0).sum(axis=0).max() / 2
    if cycles > CROWDED and len(rows) > 400:
        length = max(100, int(CLOSE * len(rows) / cycles))
        first = (len(rows) - length) // 3
        views = [views[0], ("close-up of (a)", rows[first : first + length]), *views[1:][-1:]]
    return views


def _smooth(t: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A curve between few samples, unless it has a gap or a corner there."""
    if not (4 < len(t) < 200 and (np.diff(t) > 0).all() and np.isfinite(values).all()):
        return t, values
    dense = np.interp(np.linspace(0, len(t) - 1, 600), range(len(t)), t)
    return dense, make_interp_spline(t, values)(dense)


def _measured(top: Axes, bottom: Axes | None, trace: Trace, rows: np.ndarray, j: int) -> None:
    t, x = trace.t[rows], trace.x[rows, j]
    size = np.clip(45 / np.sqrt(len(rows)), 1, 5)
    dots: Any = {"color": "0.15", "ms": size, "mew": 0, "rasterized": len(rows) > 2000}
    top.plot(t, x, "o", label="measured", **dots)
    if bottom is None:
        return
    fit, band = trace.fit[rows, j], trace.band[rows, j]
    dense, curves = _smooth(t, np.c_[fit, band])
    middle, half = curves.T
    shade: Any = {"color": BAND, "lw": 0, "rasterized": dots["rasterized"]}
    top.plot(dense, middle, color=FIT, lw=1.1 if len(rows) < 2000 else 0.4, label="fit")
    label = f"{COVERAGE:.0%} prediction band"
    top.fill_between(dense, middle - half, middle + half, label=label, **shade)
    bottom.fill_between(dense, -half, half, **shade)
    bottom.plot(t, x - fit, "o", **dots)
    bottom.plot(dense, np.outer(half, [-1, 0, 1]), color=FIT, lw=0.5)


def _hidden(found: "Discovery") -> list[str]:
    best = found.finding.best
    return labels([best.variables[i] for i in unseen(best.form)]) if best else []


def caption(found: "Discovery") -> str:
    """What is drawn, and what is left out."""
    assert found.trace
    trace, (_, observed, controls) = found.trace, found.names
    runs = sum(not title.startswith("close-up") for title, _ in _views(trace, controls))
    counts = [(runs, trace.runs, "runs"), (trace.x.shape[1], len(observed), "columns")]
    counts += [(trace.u.shape[1], len(controls), "controls")]
    opening = "No equation follows the data, so none is drawn."
    if trace.fit.size:
        counts += [(trace.hidden.shape[1], len(_hidden(found)), "hidden variables")]
        whose = "The law" if found.law else "The best candidate"
        opening = f"{whose} is fitted along the whole of each run, and is no forecast."
    parts = [f"{shown} of {total:,} {what}" for shown, total, what in counts if shown < total]
    return opening + f" Shown: {', '.join(parts)}." * bool(parts)


def _wrapped(text: str, width: int, lines: int) -> str:
    return textwrap.fill(text, width, max_lines=lines, placeholder="...")


@matplotlib.rc_context(STYLE)
def draw(found: "Discovery", figure: Figure) -> Figure:
    assert found.trace
    trace, (time, observed, controls) = found.trace, found.names
    views, fitted = _views(trace, controls), bool(trace.fit.size)
    varied = [
        c
        for c, u in enumerate(trace.u.T)
        if any(np.nanstd(u[r]) > 1e-9 * np.nanmax(abs(u)) for _, r in views)
    ]
    curves = [
        (f"hidden {name}", h, HIDDEN)
        for name, h in zip(_hidden(found), trace.hidden.T, strict=False)
    ]
    curves += [(f"control {controls[c]}", trace.u[:, c], CONTROL) for c in varied]
    rows = [(name, 1.8) for name in observed[: trace.x.shape[1]]]
    if fitted:
        rows = [row for column in rows for row in (column, ("residual", 0.8))]
    rows += [(name, 1.1) for name, *_ in curves]
    names, heights = zip(*rows, strict=True)
    figure.set(
        size_inches=(8 if len(views) == 1 else 10, 1.5 + sum(heights)), layout_engine="constrained"
    )
    grid = figure.subplots(
        len(rows), len(views), sharex="col", sharey="row", squeeze=False, height_ratios=heights
    )
    for axes, letter, (title, part) in zip(grid.T, "abc", views, strict=False):
        for j in range(trace.x.shape[1]):
            top, bottom = axes[2 * j : 2 * j + 2] if fitted else (axes[j], None)
            _measured(top, bottom, trace, part, j)
        for ax, (_, values, colour) in zip(axes[len(rows) - len(curves) :], curves, strict=True):
            line = trace.t[part], values[part]
            width = 1.1 if len(part) < 2000 else 0.4
            ax.plot(*(_smooth(*line) if colour == HIDDEN else line), color=colour, lw=width)
        if len(views) > 1:
            axes[0].set_title(_wrapped(f"({letter}) {title}", 36, 2), loc="left", fontsize=10)
        axes[-1].set_xlabel(_wrapped(time, 36, 2))
    for ax, name, height in zip(grid[:, 0], names, heights, strict=True):
        ax.set_ylabel(_wrapped(name, int(12 * height), 3))
    for ax in grid.flat:
        ax.spines[["top", "right"]].set_visible(False)
    figure.align_ylabels(grid[:, 0])
    lines = f"{found.finding.headline}.", caption(found)
    heading = "\n".join(_wrapped(line, int(12.5 * figure.get_figwidth()), 2) for line in lines)
    figure.suptitle(heading, x=0.01, ha="left", fontsize=10)
    if fitted:
        keys = grid[0, 0].get_legend_handles_labels()
        legend = figure.legend(*keys, loc="outside lower center", ncols=3, frameon=False)
        for key in legend.get_lines():
            key.set(markersize=4, linewidth=1.2)
    return figure


class _Once(Figure):
    """As a cell's value, a figure would show twice: once more when Jupyter shows all open ones."""

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        import matplotlib.pyplot as plt

        if "inline" in plt.get_backend():
            plt.close(self)
        return {}


def shown(found: "Discovery") -> Figure:
    """The figure as one of pyplot's, for `plt.show()` and for notebooks."""
    import matplotlib.pyplot as plt

    if found.trace is None:
        raise ValueError("this file is from an earlier version, and holds no data to plot")
    return draw(found, plt.figure(FigureClass=_Once))
