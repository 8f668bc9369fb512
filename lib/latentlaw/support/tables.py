"""Small tables in several formats, and numbers whose digits follow their errors."""

import csv
import html
import io
import math
import re
from dataclasses import dataclass

_WORDS = {"\\": "backslash", "^": "asciicircum", "~": "asciitilde", "<": "less", ">": "greater"}
_WORDS["|"] = "bar"
_NUMBER = r"[+-]?\d+\.?\d*(e[+-]?\d+)?"


def latex_escape(text: str) -> str:
    """Plain text, made safe for LaTeX's text mode."""
    return re.sub(
        r"[\\^~<>|{}$&#%_]",
        lambda found: rf"\text{_WORDS[c]}{{}}" if (c := found[0]) in _WORDS else f"\\{c}",
        re.sub(r"\s", " ", text),
    )


def _inert(cell: str) -> str:
    """An apostrophe before text that a spreadsheet would run as a formula."""
    active = re.match(r"\s*[=+\-@].", cell, re.DOTALL) and not re.fullmatch(_NUMBER, cell)
    return f"'{cell}" if active else cell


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
        lines = (map(_inert, line) for line in [self.header, *self.rows])
        csv.writer(text, lineterminator="\n").writerows(lines)
        return text.getvalue()

    def html(self) -> str:
        def line(cells: list[str], tag: str) -> str:
            return f"<tr>{''.join(f'<{tag}>{html.escape(c)}</{tag}>' for c in cells)}</tr>\n"

        body = "".join(line(cells, "td") for cells in self.rows)
        return f"<table>\n{line(self.header, 'th')}{body}</table>"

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


def _place(error: float, digits: int) -> int:
    """The power of ten of an error's last digit, once it is rounded to `digits`."""
    return int(f"{error:.{digits - 1}e}".partition("e")[2]) - digits + 1


def _plain(value: float, place: int) -> bool:
    """Whether a number that ends at this power of ten reads well without an exponent."""
    return place > -7 or abs(value) >= 1e-3


def rounded(value: float, error: float) -> str:
    """A plain number that ends at the second digit of its error; without one, at its fourth."""
    if not 0 < error < math.inf:
        return f"{value:#.4g}".rstrip(".")
    place = _place(max(error, 1e-14 * abs(value)), 2)
    if _plain(value, place + 1) and place <= 0:
        return f"{value:z.{-place}f}"
    return f"{value:.{max(0, _place(abs(value), 1) - place)}e}"


def with_error(value: float, error: float) -> str:
    """0.079(1) is 0.079 +- 0.001.

    The error is left out of a round number that is known to a solver's precision, as in simulated
    data, and where it lies beyond the tenth digit.
    """
    short, size = rounded(value, 0), abs(value)
    if not error < math.inf:
        return f"{short}(?)"
    whole = abs(float(f"{value:.3g}") - value) < 5e-5 * size
    if not error or (whole and error < 3e-5 * size):
        return short
    if error < 1e-10 * size:
        return f"{value:.10g}"
    digit = round(error / 10.0 ** (place := _place(error, 1)))
    if _plain(value, place) and place <= 0:
        return f"{value:z.{-place}f}({digit})"
    exponent = _place(max(size, error), 1)
    return f"{value / 10.0**exponent:z.{max(0, exponent - place)}f}({digit})e{exponent:+03d}"
