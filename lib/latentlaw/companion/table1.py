"""Table 1 and its companion of stricter measures, from each case's results."""

from pathlib import Path
from typing import Any

from latentlaw.companion.paper import CASES, LAW_TARGET, RECIPES
from latentlaw.support import files
from latentlaw.support.tables import Table, figure

Results = dict[str, dict[str, Any]]


def _meets(value: float, target: float | None) -> bool:
    return target is None or value <= target


def _marked(value: float, target: float | None) -> str:
    return figure(value) + ("" if _meets(value, target) else " MISS")


def _explained(value: float, target: float | None) -> str:
    return _marked(value, target) + ("" if _meets(value, target) else f" (over {target:g})")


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
            picked, missed = found["dimension"], f" MISS (not {case.dimension})"
            verdict = str(picked or "inconclusive") + missed * (picked != case.dimension)
            row += map(_explained, scores, _targets(name, recipe))
            rows.append([*row, "-" if picked == "not ablated" else verdict])
    strict = ["strict concept error", "strict equation error"]
    return Table(["system", "result of", "R_h", "R_f", *strict, "number of concepts"], rows)


def spread(results: Results) -> Table:
    """The scores of every start of the networks, and how many starts meet all their targets."""
    measures, rows = {"r_h": "R_h", "r_f": "R_f", "concept": "strict concept error"}, []
    for name, result in results.items():
        for recipe, found in result["recipes"].items():
            starts, targets = found.get("starts", [found]), _targets(name, recipe)
            scores = [", ".join(figure(start[key]) for start in starts) for key in measures]
            met = sum(all(map(_meets, map(start.get, measures), targets)) for start in starts)
            tried = found.get("tried", 1)
            rows.append([CASES[name].title, RECIPES[recipe], *scores, f"{met} of {tried}"])
    each = [f"{label} of each start" for label in measures.values()]
    return Table(["system", "recipe", *each, "starts that meet every target"], rows)


def reproduced(results: Results) -> str:
    """In a sentence: how much of Table 1, and of the paper's dimensions, these results meet."""
    rows = {name: _rows(result) for name, result in results.items() if CASES[name].table1}
    if not rows:
        return "None of Table 1's systems was run."

    def figures(recipe: str) -> int:
        return sum(
            _meets(found[recipe][key], target)
            for name, found in rows.items()
            if found.get(recipe)
            for key, target in zip(("r_h", "r_f"), CASES[name].table1 or (), strict=True)
        )

    sizes = sum(found["paper"]["dimension"] == CASES[n].dimension for n, found in rows.items())
    return (
        f"The paper's recipe finds the paper's number of concepts for {sizes} of {len(rows)} "
        f"systems, and meets {figures('paper')} of their {2 * len(rows)} figures in Table 1; the "
        f"improved recipe meets {figures('improved')}, and the closed-form laws {figures('law')}."
    )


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
