"""Try every form, and choose the law."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from latentlaw import workers
from latentlaw.fit import Fit
from latentlaw.laws import angles, linear_search, observable
from latentlaw.laws.evidence import TOLERANCE, Candidate, Evidence
from latentlaw.laws.law import Law
from latentlaw.trajectories import Trajectories

FORMS: list[Callable[[Evidence], Iterable[Candidate]]] = [
    angles.candidates,
    observable.candidates,
    linear_search.candidates,
]
"""Each proposes candidates, in this order. Append to it to add a form."""


@dataclass(frozen=True)
class Search:
    law: Law | None
    candidates: list[Candidate]
    network_error: float
    trivial_error: float


def choose(candidates: Sequence[Candidate], network: float, trivial: float) -> Candidate | None:
    """The shortest candidate that holds, or None.

    To hold, it must halve the trivial forecast's error and be as good as the networks. It must
    also leave nothing to explain; or, if no candidate does that, be as good as all the others.
    """
    bar = min(trivial / 2, TOLERANCE * network)
    good = [c for c in candidates if c.error <= bar]
    if any(c.complete for c in good):
        good = [c for c in good if c.complete]
    else:
        good = [c for c in good if all(c.as_good_as(other) for other in good)]
    short = [c for c in good if not c.rival]
    return min(short, key=lambda c: (c.size, c.dimension, not c.form.shared), default=None)


def search(data: Trajectories, fits: Sequence[Fit] = (), seed: int = 0) -> Search:
    """Look for a closed form, with the training and validation splits alone."""
    with workers.one_thread():
        evidence = Evidence(data, fits, seed)
        for propose in FORMS:
            for candidate in propose(evidence):
                evidence.candidates.append(candidate)
        bars = evidence.network_error, evidence.trivial_error
        chosen, law = choose(evidence.candidates, *bars), None
        if chosen is not None:
            final = evidence.polished(chosen)
            evidence.candidates[[c is chosen for c in evidence.candidates].index(True)] = final
            law = Law.of(final, evidence)
    best: dict[tuple[str, int, int, bool], Candidate] = {}
    for c in sorted(evidence.candidates, key=lambda c: c.error):
        best.setdefault((c.kind, c.dimension, c.size, c.form.shared), c)
    return Search(law, list(best.values()), *bars)
