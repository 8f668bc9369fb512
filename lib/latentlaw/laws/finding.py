"""What a search concluded, and that in words."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from latentlaw.laws.fitting import Fitted
from latentlaw.laws.law import Law
from latentlaw.laws.verdict import Candidate, Judgement
from latentlaw.support.tables import rounded, with_error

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
        form, best, remarks = leader.form, None, _noise(leader, verdict)
        if any(row < form.latents for row, _ in form.coefficients):
            best = Law.of(leader, candidates[0].standard_errors, names)
        if best and form.drives and verdict != "none":
            phase = best.constants[-1]
            value = with_error(phase.value, phase.standard_error)
            remarks.append(f"No column records the drive. Its {phase.term} is {value}.")
        if best and leader.kind == "hidden" and (form.hidden or not form.seen):
            remarks.append(
                "The data fix neither the scale nor the zero of a hidden variable, and other "
                "forms of it fit equally well."
            )
        errors = zip(form.named.items(), candidates[0].standard_errors, strict=False)
        if loose := [name for (name, value), error in errors if abs(value) < 2 * error]:
            remarks.append(
                f"Within two errors of zero: {', '.join(loose)}. Such a constant is not needed, "
                "or the data fix it only together with another."
            )
        if telling is not None:
            remarks.append(
                f"A run from {_start(leader, telling, names)} would tell the first two apart."
            )
        remarks += treatment
        levels = np.sqrt(np.mean(leader.noise.sigma**2, axis=0))
        noise = dict(zip(names[1], levels.tolist(), strict=True))
        return cls(verdict, reason, best, candidates, len(leader.record.samples), noise, remarks)

    @property
    def headline(self) -> str:
        rows = f"these {self.rows:,} rows" if self.rows else "these data"
        return {
            "law": f"A law holds for {rows}",
            "ambiguous": f"Ambiguous: {rows} do not settle the law, as {self.reason}",
            "approximation": f"No law, only an approximation: {self.reason}",
            "none": f"No law: {self.reason}",
        }[self.verdict]

    def equations(self, names: "Names") -> list[str]:
        """The best candidate's; or where several fit, those of each, after its probability."""
        if self.verdict != "ambiguous":
            return str(self.best).splitlines() if self.best else []
        lines = []
        for i, rival in enumerate(self.candidates[:5]):
            if (chance := rival.probability or 0) > RIVAL or i < 2:
                first, *rest = describe(rival, names)
                share = "<1%" if chance < 0.005 else ">99%" if chance > 0.995 else f"{chance:.0%}"
                lines += [f"{share:>4}  {first}", *(f"      {line}" for line in rest)]
        return lines

    @property
    def caveats(self) -> list[str]:
        """The range in which the equations were tested, and the remarks."""
        if not (self.best and self.best.ranges) or self.verdict == "none":
            return self.remarks
        spans = [
            f"{name} from {_coarse(a, b - a)} to {_coarse(b, b - a)}"
            if a < b
            else f"{name} = {a:g}"
            for name, (a, b) in self.best.ranges.items()
        ]
        return [f"Tested for {', '.join(spans[:8])}{', ...' * (len(spans) > 8)}.", *self.remarks]

    def summary(self, names: "Names") -> list[str]:
        ending = ". The best candidate:" if self.verdict == "none" and self.best else "."
        equations = [f"  {line}" for line in self.equations(names)]
        return [
            self.headline + (":" if self.verdict == "law" else ending),
            *equations,
            *self.caveats,
        ]


def _coarse(value: float, span: float) -> str:
    """To about a hundredth of `span`, however far that lies from zero."""
    return f"{float(rounded(value, span / 10)):.12g}"


def _noise(leader: Fitted, verdict: str) -> list[str]:
    if not leader.firm:
        return []
    sigma, share = leader.noise.sigma, leader.noise.share(leader.record)
    level = f"about {100 * float(f'{share:.2g}'):g}%" if share > 1e-4 else "below 0.01%"
    grows = bool(share > 1e-4 and (sigma.max(0) > 1.5 * sigma.min(0)).any())
    colour = "white"
    if not leader.residuals.white:
        colour = f"not white: they are correlated over about {leader.residuals.duration:.0f} rows"
    remarks = [
        f"The noise is {level} of the spread{', and grows with the signal' * grows}. "
        f"The residuals are {colour}."
    ]
    if verdict == "law" and not leader.complete:
        remarks += ["So the law holds to that level only, and its smallest terms are not settled."]
    return remarks


def _start(leader: Fitted, point: np.ndarray, names: "Names") -> str:
    """A state and control of an observable form, in the columns' names."""
    form = leader.form
    order = form.dimension // form.observed
    labels = [name + "'" * k for name in names[1] for k in range(order)] + names[2]
    spans = np.ptp(np.c_[leader.h, leader.record.u], axis=0)
    pairs = np.delete(np.c_[point, 3 * spans], form.drives, axis=0)
    return ", ".join(f"{a} = {_coarse(*pair)}" for a, pair in zip(labels, pairs, strict=True))


def describe(candidate: Candidate, names: "Names") -> list[str]:
    from latentlaw.laws.symbols import Symbols

    return Symbols(candidate.form, names, candidate.standard_errors).lines()
