"""Table 1 and its companion of stricter measures, from each case's results."""

from pathlib import Path
from statistics import median
from typing import Any

from latentlaw.companion.paper import CASES, LAW_TARGET, RECIPES
from latentlaw.support import files
from latentlaw.support.tables import Table, figure

Results = dict[str, dict[str, Any]]


def _marked(value: float, target: float | None) -> str:
    return figure(value) + (" MISS" if target is not None and not value <= target else "")


def _targets(name: str, recipe: str) -> tuple[float | None, ...]:
    """For R_h, R_f and the two strict errors. Second-order rows answer to their system's."""
    case = CASES[name]
    if recipe == "law":
        return (LAW_TARGET,) * 4
    return *(CASES[case.system].table1 or (None, None)), case.strict, None


def _rows(result: dict[str, Any]) -> dict[str, Any]:
    return result["recipes"] | ({"law": result["law"]} if "law" in result else {})


def table1(results: Results) -> Table:
    """R_h / R_f on test trajectories. MISS marks a figure above the paper's."""
    rows = []
    for name, case in CASES.items():
        row = [case.title, " / ".join(map(str, case.table1 or ["-"]))]
        found = _rows(results[name]) if name in results else None
        for recipe in ("paper", "improved", "law"):
            if found is None or recipe not in found:
                row.append("not run" if found is None else "-")
            elif found[recipe] is None:
                row.append("no law: MISS")
            else:
                scores = found[recipe]["r_h"], found[recipe]["r_f"]
                row.append(" / ".join(map(_marked, scores, _targets(name, recipe))))
        rows.append(row)
    return Table(["R_h / R_f", "the paper", RECIPES["paper"], RECIPES["improved"], "law"], rows)


def details(results: Results) -> Table:
    """Both measures and the chosen dimension, for every recipe."""
    rows = []
    for name, result in results.items():
        case = CASES[name]
        if case.table1:
            rows.append(
                [case.title, "the paper", *map(str, case.table1), "-", "-", str(case.dimension)]
            )
        for recipe, found in _rows(result).items():
            row = [case.title, RECIPES.get(recipe, recipe)]
            if found is None:
                rows.append([*row, "no law: MISS", "-", "-", "-", "-"])
                continue
            scores = [found[key] for key in ("r_h", "r_f", "concept", "equation")]
            picked = found["dimension"]
            verdict = str(picked or "inconclusive") + " MISS" * (picked != case.dimension)
            row += map(_marked, scores, _targets(name, recipe))
            rows.append([*row, "-" if picked == "not ablated" else verdict])
    return Table(
        ["system", "", "R_h", "R_f", "strict concept", "strict equation", "dimension"], rows
    )


def spread(results: Results) -> Table:
    """The selected start beside the median and range of all, and how many meet every target."""
    keys, rows = ("r_h", "r_f", "concept"), []
    for name, result in results.items():
        for recipe, found in result["recipes"].items():
            starts, targets = found.get("starts", [found]), _targets(name, recipe)
            row = [CASES[name].title, RECIPES[recipe]]
            for key in keys:
                values = [start[key] for start in starts]
                middle, low, high = map(figure, (median(values), min(values), max(values)))
                row.append(figure(found[key]) + f"; {middle} ({low} to {high})" * (len(starts) > 1))
            met = sum(
                all(
                    limit is None or start[k] <= limit
                    for k, limit in zip(keys, targets, strict=False)
                )
                for start in starts
            )
            rows.append([*row, f"{met} of {found.get('tried', 1)}"])
    header = ["selected; median (range)", "", "R_h", "R_f", "strict concept", "seeds on target"]
    return Table(header, rows)


def tables(results: Results) -> dict[str, Table]:
    """By the names of their files."""
    return {
        "table1": table1(results),
        "table1_strict": details(results),
        "table1_seeds": spread(results),
    }


def gather(folder: Path) -> Results:
    """The results that notebooks have left in a run's folder."""
    paths = {name: folder / "results" / f"{name}.json" for name in CASES}
    return {name: files.read_json(path) for name, path in paths.items() if path.exists()}


def origins(results: Results) -> list[str]:
    """One line for each distinct set of parameters among the rows."""
    groups: dict[str, list[str]] = {}
    for name, result in results.items():
        groups.setdefault(", ".join(f"{k} {v}" for k, v in result["run"].items()), []).append(name)
    return [f"{', '.join(names)}: {run}" for run, names in groups.items()]


def write(folder: Path, results: Results) -> None:
    """Every table as Markdown, CSV and LaTeX."""
    for name, table in tables(results).items():
        for suffix, text in (
            ("md", table.markdown()),
            ("csv", table.csv()),
            ("tex", table.latex()),
        ):
            files.write_text(folder / "figures" / f"{name}.{suffix}", text)
