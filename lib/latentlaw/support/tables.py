"""Small tables that show as Markdown in a notebook and as aligned text in a terminal."""

import csv
import io
import re
from dataclasses import dataclass

_WORDS = {"\\": "backslash", "^": "asciicircum", "~": "asciitilde", "<": "less", ">": "greater"}


def latex_escape(text: str) -> str:
    """Plain text, made safe for LaTeX's text mode."""
    return re.sub(
        r"[\\^~<>{}$&#%_]",
        lambda found: rf"\text{_WORDS[c]}{{}}" if (c := found[0]) in _WORDS else f"\\{c}",
        text,
    )


@dataclass(frozen=True, repr=False)
class Table:
    """Every cell is plain text, and stays so in each format."""

    header: list[str]
    rows: list[list[str]]

    def __repr__(self) -> str:
        lines = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)

    def markdown(self) -> str:
        def line(cells: list[str]) -> str:
            escaped = (re.sub(r"([\\`*_|<>\[\]$&])", r"\\\1", " ".join(c.split())) for c in cells)
            return f"| {' | '.join(escaped)} |\n"

        return "".join(map(line, [self.header, ["---"] * len(self.header), *self.rows]))

    _repr_markdown_ = markdown

    def csv(self) -> str:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([self.header, *self.rows])
        return text.getvalue()

    def latex(self) -> str:
        head, *body = (
            " & ".join(map(latex_escape, line)) + r" \\" for line in [self.header, *self.rows]
        )
        opening = rf"\begin{{tabular}}{{{'l' * len(self.header)}}}"
        return "\n".join([opening, head, r"\hline", *body, r"\end{tabular}", ""])


def figure(value: float) -> str:
    """An error to two significant digits; below 1e-6 the digits depend on the processor."""
    if value < 1e-6:
        return "<1e-06"
    return f"{value:#.2g}" if 1e-3 <= value < 10 else f"{value:.1e}"
