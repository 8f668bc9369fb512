"""Try every form, and choose the law."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from latentlaw.data.trajectories import Trajectories
from latentlaw.laws import angles, linear_search, observable
from latentlaw.laws.evidence import Candidate, Evidence, Network
from latentlaw.laws.law import Law
from latentlaw.support import workers

FORMS: list[Callable[[Evidence], Iterable[Candidate]]] = [
    angles.candidates,
    observable.candidates,
    linear_search.candidates,
]
"""Each proposes candidates, in this order. Append to it to add a form."""


@dataclass(frozen=True)
class Search:
    law: Law | None
    approximation: Law | None
    candidates: list[Candidate]
    network_error: float
    trivial_error: float


def choose(evidence: Evidence) -> Candidate | None:
    """Of the candidates that hold, the shortest that is as good as the others; or None."""
    good = [c for c in evidence.candidates if not c.rival and evidence.holds(c)]
    equal = [c for c in good if all(c.as_good_as(other) for other in good)]
    return min(equal, key=lambda c: (c.size, c.dimension, not c.form.shared), default=None)


def search(
    data: Trajectories,
    fits: Sequence[Network] = (),
    seed: int = 0,
    record: Trajectories | None = None,
    independent: int | None = None,
) -> Search:
    """Look for a closed form, with the training and validation splits alone."""
    with workers.one_thread():
        evidence = Evidence(data, fits, seed, record, independent)
        for propose in FORMS:
            for candidate in propose(evidence):
                evidence.candidates.append(candidate)
        bars = evidence.network_error, evidence.trivial_error
        chosen, law = choose(evidence), None
        if chosen is not None:
            chosen = evidence.polished(chosen)
            law = Law.of(chosen, evidence)
        closest = min(evidence.candidates, key=lambda c: c.error)
        skilful = law is None and closest.error < evidence.trivial_error / 2
        approximation = Law.of(closest, evidence) if skilful else None
    best: dict[tuple[str, int, int, bool], Candidate] = {}
    for c in ([chosen] if chosen else []) + sorted(evidence.candidates, key=lambda c: c.error):
        best.setdefault((c.kind, c.dimension, c.size, c.form.shared), c)
    return Search(law, approximation, sorted(best.values(), key=lambda c: c.error), *bars)
