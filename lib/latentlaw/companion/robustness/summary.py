"""The sweeps' results as tables."""

from statistics import median
from typing import Any

from latentlaw.companion.paper import CASES, RECIPES
from latentlaw.companion.robustness import plan
from latentlaw.support.tables import Table, figure

Sweeps = dict[str, Any]
FORECASTERS = ("law", "networks", "PySINDy", "linear delay model")


def at(sweeps: Sweeps, system: str, noise: float, count: int | None) -> list[dict[str, Any]]:
    """The trials at one point."""
    point = system, noise, count
    return [t for t in sweeps["trials"] if (t["system"], t["noise"], t["size"]) == point]


def label(noise: float, count: int | None) -> str:
    return f"{count:,} trajectories" if count else f"{noise:.0%} noise"


def _right(trials: list[dict[str, Any]]) -> int:
    return sum(t["verdict"] == "right" for t in trials)


def recovery(sweeps: Sweeps) -> Table:
    """How often the law is right."""
    points, rows = [point[:2] for point in plan.points()], []
    for system in plan.SYSTEMS:
        rows.append([CASES[system].title])
        for noise, count in points:
            trials = at(sweeps, system, noise, count)
            right, wrong = _right(trials), sum(t["verdict"] == "wrong" for t in trials)
            short = noise == plan.TARGET_NOISE and right < len(trials)
            notes = f", {wrong} wrong" * bool(wrong) + " MISS" * bool(short or wrong)
            rows[-1].append(f"{right} of {len(trials)}{notes}")
    return Table(["law", *(label(*p) for p in points)], rows)


def dimensions(sweeps: Sweeps) -> Table:
    """How often the networks' dimension is right. In noise: seven in ten, and at most one wrong."""
    rows = []
    for system in plan.SYSTEMS:
        rows.append([CASES[system].title])
        for noise, count in plan.COMPARED:
            found = [t["networks' dimension"] for t in at(sweeps, system, noise, count)]
            right = found.count(CASES[system].dimension)
            wrong = len(found) - right - found.count(None)
            missed = bool(noise) and (right < 0.7 * len(found) or wrong > 0.1 * len(found))
            notes = f", {wrong} wrong" * bool(wrong) + " MISS" * missed
            rows[-1].append(f"{right} of {len(found)}{notes}")
    return Table(["networks' dimension", *(label(*p) for p in plan.COMPARED)], rows)


def forecast_errors(trials: list[dict[str, Any]], model: str) -> list[float]:
    """One error for each seed that has this model."""
    errors = (trial.get("forecasts", {}).get(model) for trial in trials)
    return [error for error in errors if error is not None]


def baselines(sweeps: Sweeps) -> Table:
    """Median forecast errors, and the lowest of each row among the models that every seed gave."""
    rows = []
    for point, condition in plan.COMPARED.items():
        for system in plan.SYSTEMS:
            trials = at(sweeps, system, *point)
            cells, errors, seeds = [], {}, len(plan.SEEDS)
            for model in FORECASTERS:
                found = forecast_errors(trials, model)
                cells.append(figure(median(found)) if found else "none")
                if len(found) == seeds:
                    errors[model] = median(found)
                elif found:
                    cells[-1] += f" ({len(found)} of {seeds} seeds)"
            tied = [m for m, e in errors.items() if e <= max(1e-6, 1.1 * min(errors.values()))]
            rows.append([condition, CASES[system].title, *cells, ", ".join(tied)])
    return Table(["data", "system", *FORECASTERS, "best, within 10%"], rows)


def costs(sweeps: Sweeps) -> Table:
    """Median processor seconds, tuning included, where all were fitted."""
    timed = [trial["seconds"] for trial in sweeps["trials"] if trial["forecasts"]]
    cells = [f"{median(seconds[name] for seconds in timed):.1f}" for name in timed[0]]
    return Table(["", *timed[0]], [["seconds to fit", *cells]])


def extrapolation(sweeps: Sweeps) -> Table:
    conditions = {"inside": "as trained", "longer": "past the length", "outside": "new controls"}
    rows = [
        [CASES[system].title, RECIPES.get(model, model)]
        + [figure(errors[c]) if c in errors else "-" for c in conditions]
        for system, models in sweeps["extrapolation"].items()
        for model, errors in models.items()
    ]
    return Table(["forecast error", "", *conditions.values()], rows)


def controls(sweeps: Sweeps) -> Table:
    """The models of a wrong size or with no training, and whether each measure lets them pass."""
    rows = []
    for system, models in sweeps["controls"].items():
        case = CASES[system]
        for name, s in models.items():
            recipe, _, size = name.partition(", ")
            if size != "right":
                passes = case.table1 and s["r_h"] <= case.table1[0] and s["r_f"] <= case.table1[1]
                rows.append(
                    [case.title, f"{RECIPES[recipe]}, {size}" if size else name]
                    + [f"{figure(s['r_h'])} / {figure(s['r_f'])}"]
                    + ["-" if passes is None else "PASSES" if passes else "fails"]
                    + [figure(s["concept"]), "PASSES" if s["concept"] <= case.strict else "fails"]
                )
    return Table(["system", "", "R_h / R_f", "Table 1", "strict concept", "its target"], rows)


def facts(sweeps: Sweeps) -> dict[str, Any]:
    """What the docs quote."""
    target = [at(sweeps, system, plan.TARGET_NOISE, None) for system in plan.SYSTEMS]
    rows = [at(sweeps, system, *point) for point in plan.COMPARED for system in plan.SYSTEMS]
    wins = sum(
        median(forecast_errors(row, "networks")) < median(forecast_errors(row, "PySINDy"))
        for row in rows
    )
    return {
        "networks_win": f"{wins} of {len(rows)}",
        "networks_dimension": dimensions(sweeps),
        "recovery": recovery(sweeps),
        "right_at_target": f"{sum(map(_right, target))} of {sum(map(len, target))}",
    }
