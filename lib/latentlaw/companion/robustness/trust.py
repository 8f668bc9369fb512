"""How far a stated law can be trusted: the stored benchmarks, beside their targets."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from latentlaw.companion import plots
from latentlaw.support.tables import Table

Results = dict[str, Any]
NOISES = {"s00": "0", "s01": "0.01", "s03": "0.03", "s05": "0.05"}
METHODS = {"latentlaw": "latentlaw", "pysindy": "PySINDy", "operon": "Operon"}
BINS = (0, 0.4, 0.6, 0.8, 0.95, 1.0001)


def targets(odebench: Results) -> Table:
    """Each goal on 512 points, for all systems, and for the even ones."""
    runs, rows = odebench["p512"], list[list[str]]()
    ours = {noise: methods["latentlaw"] for noise, methods in runs.items()}

    def add(goal: str, target: str, value: object, met: bool, even: object = "") -> None:
        rows.append([goal, target, f"{value}" + " MISS" * (not met), str(even)])

    for noise, sigma in NOISES.items():
        run = ours[noise]
        cells = [f"{run[f'{part}wrong']} of {run[f'{part}laws']}" for part in ("", "even_")]
        met = 20 * run["wrong"] <= run["laws"]
        add(f"wrong laws, σ = {sigma}", "at most 1 in 20", cells[0], met, cells[1])
    for goal, noise, key, least in (
        ("exactly the true terms", "s00", "exact", 52),
        ("generalises", "s03", "generalises", 50),
        ("stated as a law", "s03", "laws", 30),
        ("reconstructs", "s05", "reconstructs", 57),
    ):
        count, even = ours[noise][key], ours[noise][f"even_{key}"]
        add(f"{goal}, σ = {NOISES[noise]}", f"at least {least}", count, count >= least, even)
    for noise, sigma in NOISES.items():
        fails = {m: run["systems"] - run["generalises"] for m, run in runs[noise].items()}
        own, peer = fails.pop("latentlaw"), min(fails.values())
        even = ours[noise]["even_systems"] - ours[noise]["even_generalises"]
        target = f"half the better peer's {peer}"
        add(f"fails to generalise, σ = {sigma}", target, own, 2 * own <= peer, even)
    median, longest = (max(r[f"{k}_seconds"] for r in ours.values()) for k in ("median", "longest"))
    operon = min(methods["operon"]["median_seconds"] for methods in runs.values())
    met = median <= min(2, operon / 2)
    add(
        "median seconds, at the worst σ", f"2, and half Operon's {operon:.1f}", f"{median:.1f}", met
    )
    add("longest seconds", "30", f"{longest:.0f}", longest <= 30)
    hidden = sum(run["false_hidden"] for run in ours.values())
    add("laws with a false hidden variable", "0", hidden, not hidden)
    return Table(["", "target", "all 63 systems", "the 31 even ones"], rows)


def comparison(odebench: Results) -> Figure:
    figure, axes = plots.row(2, "ODEBench: systems followed from a start that was never seen")
    looks = (("k", "D"), (plots.ORANGE, "s"), (plots.BLUE, "o"))
    for ax, points in zip(axes, (512, 150), strict=True):
        runs, sigmas = odebench[f"p{points}"], [*map(float, NOISES.values())]
        for (method, label), (colour, marker) in zip(METHODS.items(), looks, strict=True):
            counts = [runs[noise][method]["generalises"] for noise in NOISES]
            ax.plot(sigmas, counts, marker + "-", c=colour, label=label)
        ax.set(xlabel=r"noise $\sigma$", xticks=sigmas, ylim=(0, 63), title=f"{points} points")
    axes[0].set_ylabel("systems that generalise, of 63")
    axes[0].legend(loc="lower left")
    return figure


def calibration(results: Results) -> Figure:
    """The leader's probability, against how often it follows a second start."""
    runs = results["bench_odebench"]["p512"].values()
    sources = {
        "ODEBench": [pair for methods in runs for pair in methods["latentlaw"]["calibration"]],
        "random systems": results["bench_generated"]["calibration"],
    }
    figure, axes = plots.row(2, "Do the probabilities mean what they say?")
    for ax, (name, pairs) in zip(axes, sources.items(), strict=True):
        chance, right = np.array(pairs, float).T
        ax.plot([0, 1], [0, 1], c="0.7", lw=1)
        for k in np.unique(bins := np.digitize(chance, BINS)):
            at, share, n = chance[bins == k].mean(), right[bins == k].mean(), np.sum(bins == k)
            centre = (share + 0.5 / n) / (1 + 1 / n)  # Wilson's interval, at one standard error
            reach = np.sqrt(share * (1 - share) / n + 0.25 / n**2) / (1 + 1 / n)
            ax.plot([at, at], [centre - reach, centre + reach], c=plots.BLUE)
            ax.plot(at, share, "o", c=plots.BLUE)
            ax.annotate(str(n), (at, share), (-6, 0), textcoords="offset points", ha="right")
        ax.set(xlabel="the leader's probability", title=name, xlim=(0, 1.03), ylim=(0, 1.05))
    axes[0].set_ylabel("share that follows a second start")
    return figure


def facts(results: Results) -> Results:
    """What the docs quote."""
    if "bench_odebench" not in results:
        return {}
    ours = [methods["latentlaw"] for methods in results["bench_odebench"]["p512"].values()]
    wrong, laws = (sum(run[key] for run in ours) for key in ("wrong", "laws"))
    table = targets(results["bench_odebench"])
    return {"odebench_targets": table, "odebench_wrong": f"{wrong} of {laws}"}
