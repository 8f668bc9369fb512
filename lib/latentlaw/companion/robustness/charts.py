"""The sweeps' results as figures."""

from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from latentlaw.companion import plots
from latentlaw.companion.paper import CASES, RECIPES
from latentlaw.companion.robustness import plan, summary
from latentlaw.companion.robustness.summary import Sweeps

TITLES = [CASES[system].title for system in plan.SYSTEMS]
VERDICTS = {"right": (plots.BLUE, "o"), "no law": ("0.6", "s"), "wrong": (plots.ORANGE, "X")}
MODELS = plots.LOOKS | {"law": ("k", "D", "-")}
FLOOR = 1e-6
"""Errors below this depend on the processor, and are drawn at it."""


def _rows(axes: list[Axes]) -> None:
    """One row for each system, named on the left."""
    for ax in axes:
        ax.set_yticks(range(len(TITLES)), TITLES if ax is axes[0] else [""] * len(TITLES))
        ax.set_ylim(len(TITLES) - 0.5, -0.5)
        for between in np.arange(len(TITLES) - 1) + 0.5:
            ax.axhline(between, c="0.9", lw=0.8)


def _legend(figure: Figure) -> None:
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        handles, labels = ax.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=4)


def recovery(sweeps: Sweeps) -> Figure:
    """One mark for each trial."""
    figure, axes = plots.row(2, "What discover returned, seed by seed", height=3.6)
    panels = [[p[:2] for p in plan.points() if bool(p[0]) == noisy] for noisy in (True, False)]
    for ax, points in zip(axes, panels, strict=True):
        for (row, system), (column, point) in product(enumerate(plan.SYSTEMS), enumerate(points)):
            trials = summary.at(sweeps, system, *point)
            for i, trial in enumerate(trials):
                x = column + 0.15 * (i % 5 - (min(5, len(trials)) - 1) / 2)
                y = row + 0.34 * (i // 5 - (len(trials) - 1) // 5 / 2)
                colour, marker = VERDICTS[trial["verdict"]]
                name = trial["verdict"].removesuffix(" law") + " law"
                ax.plot(x, y, marker, c=colour, ms=7.5, label=name)
        ax.set_xticks(range(len(points)), [summary.label(*p).split()[0] for p in points])
        ax.set_xlim(-0.5, len(points) - 0.5)
    axes[0].set_xlabel("noise, with the paper's number of trajectories")
    axes[1].set_xlabel("training trajectories, with no noise")
    _rows(list(axes))
    _legend(figure)
    return figure


def longer(sweeps: Sweeps) -> Figure:
    figure, axes = plots.row(
        len(TITLES), "Forecasts to three times the training length", height=3.4
    )
    for ax, (system, models) in zip(axes, sweeps["extrapolation"].items(), strict=True):
        ax.axvspan(0, 1, color="0.92", label="the training length")
        for model, errors in models.items():
            colour, _, style = MODELS[model]
            curve = np.maximum(errors["curve"], FLOOR)
            at = 3 * (np.arange(len(curve)) + 0.5) / len(curve)
            ax.semilogy(
                at, curve, style, c=colour, lw=1 + (model != "law"), label=RECIPES.get(model, model)
            )
        ax.set(
            title=CASES[system].title, xlabel="training lengths", xlim=(0, 3), ylim=(FLOOR / 2, 30)
        )
        ax.tick_params(labelleft=ax is axes[0])
    axes[0].set_ylabel("RMS error / spread")
    _legend(figure)
    return figure


def controls(sweeps: Sweeps) -> Figure:
    figure, axes = plots.row(
        2, "What each measure makes of a model that cannot be right", height=3.8
    )
    looks = {
        "untrained": ("0.4", "s", "untrained"),
        "improved, one too few": (plots.ORANGE, "v", "improved recipe, one variable too few"),
        "improved, right": (plots.BLUE, "o", "improved recipe"),
    }
    cases = [CASES[system] for system in plan.SYSTEMS]
    targets = [(case.table1 or [np.nan])[0] for case in cases], [case.strict for case in cases]
    for ax, key, limits in zip(axes, ("r_h", "concept"), targets, strict=True):
        ax.plot(limits, range(len(cases)), "k|", ms=20, label="target")
        for shift, (name, (colour, marker, label)) in enumerate(looks.items(), start=-1):
            values = [max(FLOOR, sweeps["controls"][s][name][key]) for s in plan.SYSTEMS]
            ax.plot(values, np.arange(len(cases)) + 0.2 * shift, marker, c=colour, label=label)
        ax.set(
            xscale="log",
            xlim=(FLOOR / 2, 2),
            xlabel="$R_h$" if key == "r_h" else "strict concept error",
        )
    _rows(list(axes))
    _legend(figure)
    return figure


def baselines(sweeps: Sweeps) -> Figure:
    figure, axes = plots.row(3, "Test forecasts beside the baselines, one mark a seed", height=4.2)
    looks = [("k", "D"), (plots.BLUE, "o"), (plots.ORANGE, "s"), (plots.GREEN, "^")]
    for ax, (point, condition) in zip(axes, plan.COMPARED.items(), strict=True):
        for row, system in enumerate(plan.SYSTEMS):
            trials = summary.at(sweeps, system, *point)
            for i, (model, (colour, marker)) in enumerate(
                zip(summary.FORECASTERS, looks, strict=True)
            ):
                errors = np.clip(summary.forecast_errors(trials, model), FLOOR, 10)
                heights = np.full(len(errors), row + 0.2 * (i - 1.5))
                ax.plot(errors, heights, marker, c=colour, ms=5, mfc="none", label=model)
        ax.set(xscale="log", xlim=(FLOOR / 2, 20), title=condition, xlabel="RMS error / spread")
    _rows(list(axes))
    _legend(figure)
    return figure
