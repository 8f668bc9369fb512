"""A discovery as files to take away. Whatever came from the user's data stays text in each."""

import base64
import io
from collections.abc import Iterator, Mapping
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from latentlaw.discovery import plotting
from latentlaw.support import files
from latentlaw.support.tables import Table

if TYPE_CHECKING:
    import pandas as pd

    from latentlaw.discovery.result import Discovery

HEAD = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #222; background: #fff; max-width: 60em;
       margin: 2em auto; padding: 0 1em; overflow-wrap: break-word }
h1 { font-size: 1.4em }
h2 { font-size: 1.15em; margin-top: 1.8em }
pre { background: #f5f5f5; padding: 0.8em 1em; white-space: pre-wrap }
table { border-collapse: collapse; display: block; overflow-x: auto }
th, td { text-align: left; vertical-align: top; padding: 0.25em 1.2em 0.25em 0;
         border-bottom: 1px solid #ddd; font-variant-numeric: tabular-nums }
img { max-width: 100% }
footer { color: #666; font-size: 0.85em; margin-top: 3em }
</style>
"""
NOTATION = "Brackets hold the standard error of the last digit: 0.079(1) is 0.079 ± 0.001."
FREQUENCIES = "Of turning angles, or of small motions about rest, in the data's unit of time."


def _element(tag: str, text: str) -> str:
    return f"<{tag}>{escape(text)}</{tag}>"


def _image(found: "Discovery") -> str:
    png = io.BytesIO()
    plotting.draw(found, Figure()).savefig(png, format="png", dpi=130, metadata={"Software": None})
    source = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
    return f'<img alt="{escape(plotting.caption(found))}" src="{source}">'


def _body(found: "Discovery") -> Iterator[str]:
    finding, (time, observed, controls) = found.finding, found.names
    driven = f", under {', '.join(controls)}" * bool(controls)
    yield _element("h1", finding.headline)
    yield _element("p", f"Measured: {', '.join(observed)}, against {time}{driven}.")
    if finding.best:
        if not found.law:
            yield _element("p", "What follows is the best that was found. It is not a law.")
        yield _element("pre", "\n".join(finding.equations(found.names)))
        yield _element("p", f"A prime is a derivative by {time}. {NOTATION}")
    yield f"<ul>{''.join(_element('li', line) for line in finding.caveats + found.notes)}</ul>"
    if found.trace:
        yield _element("h2", "The data and the fit" if found.trace.fit.size else "The data")
        yield _image(found)
    whose = "" if found.law else " of the best candidate"
    tables = [(f"Constants{whose}", "", found.constants())]
    tables += [(f"Frequencies{whose}", FREQUENCIES, found.frequencies())]
    if found.forecasts:
        tables += [("Forecasts", f"{found.forecasts.caption}.", found.forecasts.table(observed))]
    for title, note, table in [*tables, ("Candidates", "", found.ranking())]:
        if table.rows:
            yield _element("h2", title) + _element("p", note) * bool(note) + table.html()
    if finding.best:
        yield _element("h2", f"LaTeX{whose}") + _element("pre", finding.best.latex())
    origin = found.provenance
    versions = ", ".join(f"{name} {version}" for name, version in origin["versions"].items())
    yield _element("footer", f"Seed {origin['seed']}; data hash {origin['data'][:16]}; {versions}.")


def write_report(found: "Discovery", path: Path) -> None:
    title = _element("title", f"latentlaw: {', '.join(found.names[1][:4])}")
    body = "\n".join(_body(found))
    files.write_text(path, f"{HEAD}{title}\n</head>\n<body>\n{body}\n</body>\n</html>\n")


def _table(frame: "pd.DataFrame") -> Table:
    cells = frame.astype(str).mask(frame.isna(), "")
    return Table([*map(str, frame.columns)], cells.to_numpy().tolist())


def export(found: "Discovery", folder: Path, frames: Mapping[str, "pd.DataFrame"]) -> list[Path]:
    """Every file is written whatever the verdict, so that none is left over from an earlier one."""
    best = found.finding.best
    tables = {"constants": found.constants()} | {name: _table(f) for name, f in frames.items()}
    texts = {
        "equations.txt": f"{found}\n",
        "equations.tex": f"% {' '.join(found.finding.headline.split())}.\n"
        + (f"\\[\n{best.latex()}\n\\]\n" if best else ""),
    }
    mark = "\N{ZERO WIDTH NO-BREAK SPACE}"  # by which Excel knows UTF-8
    for name, text in ((name, table.csv()) for name, table in tables.items()):
        texts[f"{name}.csv"] = text if text.isascii() else mark + text
    write_report(found, folder / "report.html")
    found.save(folder / "found.zip")
    for name, text in texts.items():
        files.write_text(folder / name, text)
    return [folder / name for name in ("report.html", *texts, "found.zip")]
