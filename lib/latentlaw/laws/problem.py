"""What a search is given: the runs, and what the user already knows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from latentlaw.data.faults import white_noise
from latentlaw.data.runs import Run, period, thinned
from latentlaw.laws import smoothing
from latentlaw.laws.library import Offer
from latentlaw.laws.record import Record
from latentlaw.laws.terms import Form

SEARCHED, JUDGED = 2400, 20_000
"""Rows on which forms are searched, and on which the finalists are fitted and judged."""

COARSEST = 12
"""The fewest samples that a period of the fastest motion needs."""


@dataclass(frozen=True)
class Problem:
    runs: Sequence[Run]
    hold: bool = False  # whether the controls keep each sample until the next
    seed: int = 0
    dimension: int | None = None
    angles: Mapping[int, float] = field(default_factory=dict)  # columns, with a turn if known
    offers: Callable[[Form], list[Offer]] = lambda _: []  # the user's terms, in a form's variables

    @cached_property
    def record(self) -> Record:
        return Record(thinned(self.runs, self.hold, SEARCHED), self.hold)

    @cached_property
    def whole(self) -> Record:
        rows = sum(len(run.t) for run in self.runs)
        return self.record if rows == len(self.record.samples) else Record(self.runs, self.hold)

    @cached_property
    def smooth(self) -> smoothing.Smooth:
        return smoothing.smooth(self.record)

    @cached_property
    def scatter(self) -> float:
        """The white noise that differences show, as a share of the spread."""
        columns = (column[~np.isnan(column)] for column in self.whole.x.T)
        return float(np.sqrt(np.mean([(white_noise(x) / x.std()) ** 2 for x in columns])))

    def sparser(self) -> "Problem | None":
        """With rows so far apart that an instrument's filter no longer smooths the noise.

        None if the motion leaves no room for that, or the noise is white as it is.
        """
        longest = max(self.runs, key=lambda run: len(run.t))
        stride = int(
            min(period(np.hstack([longest.x, longest.u])) / COARSEST, len(longest.t) / 200)
        )
        if stride < 2:
            return None
        runs = [run.every(stride, self.hold) for run in self.runs if len(run.t) > 5 * stride]
        sparser = replace(self, runs=runs)
        return sparser if sparser.scatter > 2 * self.scatter else None

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)
