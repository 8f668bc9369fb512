"""What a search concluded, and that in words."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from latentlaw.laws.law import Law
from latentlaw.laws.verdict import Candidate, Judgement

if TYPE_CHECKING:
    from latentlaw.laws.symbols import Names

VERDICTS = ("law", "ambiguous", "approximation", "none")
RIVAL = 0.03
"""The least probability at which a rival is shown beside the leader."""


@dataclass(frozen=True)
class Finding:
    verdict: str
    reason: str  # why there is no law
    best: Law | None
    candidates: list[Candidate]  # most probable first
    rows: int = 0
    noise: dict[str, float] = field(default_factory=dict)  # each column's RMS, in its own units
    remarks: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, judgement: Judgement | None, names: "Names") -> "Finding":
        if judgement is None:
            return cls("none", "no equation could be fitted", None, [])
        verdict, reason, leader, candidates, telling, treatment = judgement
        form, sigma, residuals = leader.form, leader.noise.sigma, leader.residuals
        levels = np.sqrt(np.mean(sigma**2, axis=0))
        share = leader.noise.share(leader.record)
        level = f"about {100 * float(f'{share:.2g}'):g}%" if share > 1e-4 else "below 0.01%"
        growth = ", and grows with the signal" * bool(
            share > 1e-4 and (sigma.max(0) > 1.5 * sigma.min(0)).any()
        )
        colour = "white"
        if not residuals.white:
            colour = f"not white: they are correlated over about {residuals.duration:.0f} rows"
        remarks = [f"The noise is {level} of the spread{growth}. The residuals are {colour}."]
        if not leader.firm:
            remarks = []
        elif verdict == "law" and not leader.complete:
            remarks.append(
                "So the law holds to that level only, and its smallest terms are not settled."
            )
        best = (
            Law.of(leader, candidates[0].standard_errors, names)
            if any(row < form.latents for row, _ in form.coefficients)
            else None
        )
        if best and form.drives:
            remarks.append(f"No column records the drive. Its phase phi is about {best.phase:.2f}.")
        if best and leader.kind == "hidden" and (form.hidden or not form.seen):
            remarks.append(
                "The data fix neither the scale nor the zero of a hidden variable, and other forms of it fit equally well."
            )
        if telling is not None:
            order = form.dimension // form.observed
            labels = [name + "'" * k for name in names[1] for k in range(order)] + names[2]
            start = ", ".join(
                f"{a} = {float(f'{b:.2g}'):g}"
                for a, b in zip(labels, np.delete(telling, form.drives), strict=True)
            )
            remarks.append(f"A run from {start} would tell the first two apart.")
        noise = dict(zip(names[1], levels.tolist(), strict=True))
        return cls(
            verdict,
            reason,
            best,
            candidates,
            len(leader.record.samples),
            noise,
            [*remarks, *treatment],
        )

    def summary(self, names: "Names") -> list[str]:
        """The verdict, the equations that it rests on, and the range in which they were tested."""
        opening = {
            "law": f"A law holds for these {self.rows:,} rows:"
            if self.rows
            else "A law was found:",
            "ambiguous": f"Ambiguous: these {self.rows:,} rows do not settle the law, as {self.reason}.",
            "approximation": f"No law, only an approximation: {self.reason}.",
            "none": f"No law: {self.reason}.",
        }
        lines = [
            opening[self.verdict]
            + " The best candidate:" * (self.verdict == "none" and bool(self.best))
        ]
        if self.verdict == "ambiguous":
            rivals = [
                c
                for i, c in enumerate(self.candidates[:5])
                if i < 2 or (c.probability or 0) > RIVAL
            ]
            for rival in rivals:
                first, *rest = describe(rival, names)
                lines += [
                    f"  {rival.probability or 0:4.0%}  {first}",
                    *(f"        {line}" for line in rest),
                ]
        elif self.best:
            lines += [f"  {line}" for line in str(self.best).splitlines()]
        if self.best and self.best.ranges and self.verdict != "none":
            spans = [f"{name} from {a:.3g} to {b:.3g}" for name, (a, b) in self.best.ranges.items()]
            lines.append(f"Tested for {', '.join(spans[:8])}{', ...' * (len(spans) > 8)}.")
        return lines + self.remarks


def describe(candidate: Candidate, names: "Names") -> list[str]:
    from latentlaw.laws.symbols import Symbols

    return Symbols(candidate.form, names, candidate.standard_errors).lines()
