"""Move results into the committed files, and keep the figures in the docs equal to them.

A page quotes `data/results.json` as `<!--cases.pauli.law.r_h-->6.4e-06<!--/-->`. The name is a
path into that file, or one of `_derived`, and may end in a format such as `:.1f`.
"""

import hashlib
import math
import re
from functools import reduce
from pathlib import Path
from typing import Any

import jupytext

from latentlaw.companion import table1
from latentlaw.companion.paper import CASES
from latentlaw.companion.robustness import summary, trust
from latentlaw.support import files
from latentlaw.support.tables import Table, figure

QUOTE = re.compile(r"<!--([\w.:]+)-->(?:(?!<!--).)*<!--/-->", re.DOTALL)


def pages(root: Path) -> list[Path]:
    return [
        root / "README.md",
        *sorted(root.glob("docs/*.md")),
        *sorted(root.glob("notebooks/*.py")),
    ]


def _derived(results: dict[str, Any]) -> dict[str, Any]:
    recipes = [r for case in results["cases"].values() for r in case["recipes"].values()]
    minutes = sum(recipe.get("seconds", math.nan) for recipe in recipes) / 60
    robustness = summary.facts(results["sweeps"]) if "sweeps" in results else {}
    return (
        table1.tables(results["cases"]) | robustness | trust.facts(results) | {"minutes": minutes}
    )


def quoted(text: str, results: dict[str, Any]) -> str:
    """`text` with every quotation brought up to date. One of a missing section reads "?"."""
    known = results | _derived(results)

    def fill(match: re.Match[str]) -> str:
        name, _, style = match[1].partition(":")
        if name.split(".")[0] not in known:
            return f"<!--{match[1]}-->?<!--/-->"
        value: Any = reduce(lambda part, key: part[key], name.split("."), known)
        if isinstance(value, dict):
            value = Table(value["header"], value["rows"])
        if isinstance(value, Table):
            value = f"\n\n{value.markdown()}\n"
        elif isinstance(value, float) and not style:
            value = figure(value)
        return f"<!--{match[1]}-->{value:{style}}<!--/-->"

    return QUOTE.sub(fill, text)


def fingerprint(notebook: Any) -> str:
    """Of what a person can edit in a notebook. `refresh` leaves it in the `.ipynb`'s metadata."""
    cells = [
        (
            cell.cell_type,
            QUOTE.sub(r"<!--\1-->", cell.source.strip()),
            cell.metadata.get("tags", []),
        )
        for cell in notebook.cells
        if cell.source.strip()
    ]
    return hashlib.sha256(ascii(cells).encode()).hexdigest()[:16]


def require_no_lone_edit(source: Path) -> None:
    """Refuse if a pair's `.ipynb` is neither as `refresh` left it, nor like its `.py`."""
    if not (path := source.with_suffix(".ipynb")).exists():
        return
    try:
        notebook = jupytext.read(path)
    except ValueError as error:
        raise SystemExit(f"{path} cannot be read; mend or delete it. {error}") from None
    known = notebook.metadata.get("refreshed"), fingerprint(jupytext.read(source))
    if fingerprint(notebook) not in known:
        raise SystemExit(
            f"{path} has edits that {source.name} lacks, and they would be lost. To keep them, "
            f"copy them over, or replace the .py with: jupytext --to py:percent {path.name}\n"
            "To discard them, delete the .ipynb."
        )


def update(root: Path, sections: dict[str, Any]) -> None:
    """Replace some sections of `data/results.json`, and whatever quotes it."""
    results = files.read_json(root / "data" / "results.json") | sections
    before = {path: path.read_text(encoding="utf-8") for path in pages(root)}
    texts = {path: new for path, old in before.items() if (new := quoted(old, results)) != old}
    for path in texts:  # Jupytext prefers the half of a pair that was written last
        require_no_lone_edit(path)
    files.write_json(root / "data" / "results.json", results)
    for path, text in texts.items():
        files.write_text(path, text)


def _files(folder: Path) -> set[Path]:
    return {path.relative_to(folder) for path in folder.rglob("[!.]*") if path.is_file()}


def copy(source: Path, target: Path) -> None:
    for name in _files(source):
        files.write_bytes(target / name, (source / name).read_bytes())


def publish_run(root: Path, out: Path) -> None:
    """Make a finished run's figures and results, and its cases' weights, the committed ones."""
    if missing := [name for name in CASES if not (out / "weights" / name).exists()]:
        raise SystemExit(f"cannot publish: {out} has no results for {', '.join(missing)}")
    if len(origins := table1.origins(table1.gather(out))) > 1:
        raise SystemExit(
            "cannot publish rows made with different parameters:\n" + "\n".join(origins)
        )
    update(root, files.read_json(out / "results.json"))
    copy(out / "figures", root / "figures")
    weights = {name for name in _files(out / "weights") if name.parts[0] in CASES}
    for name in weights:
        files.write_bytes(root / "data" / "weights" / name, (out / "weights" / name).read_bytes())
    for name in _files(root / "data" / "weights") - weights:
        (root / "data" / "weights" / name).unlink()
