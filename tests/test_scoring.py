from types import SimpleNamespace

import latentlaw as ll
import numpy as np
import pytest
from latentlaw.systems.scoring import relative_errors, running_mean


def scored(experiment, transform):
    def motion(data):
        asked = np.isin(experiment.data.split, data.split)
        return transform(experiment.truth.h[asked], experiment.truth.f[asked])

    return ll.score(SimpleNamespace(motion=motion), experiment)


def test_any_affine_image_of_the_truth_scores_zero_and_counts_dropped_terms():
    mix = np.array([[1.0, 2.0], [-3.0, 0.5]])
    scores = scored(ll.simulate("newton", count=10), lambda h, f: (h @ mix + 4, f @ mix))
    assert max(scores.r_h, scores.r_f, scores.concept, scores.equation) < 1e-9
    assert scores.mixing > 0.01
    unmixed = scored(ll.simulate("newton", count=10), lambda h, f: (h, f))
    assert (unmixed.dropped, unmixed.mixing) == (2, pytest.approx(0, abs=1e-7))


def test_only_the_strict_measure_notices_a_missing_variable():
    scores = scored(ll.simulate("pauli", count=10), lambda h, f: (h[..., :3], f[..., :3]))
    assert scores.r_h < 1e-8 and scores.concept > 0.9


def test_the_papers_measure_on_a_case_worked_by_hand():
    true = np.array([-1.0, 0, 1])[:, None, None]
    assert running_mean(relative_errors(true**2, true, True)) == pytest.approx(3**-0.5)
    assert running_mean(relative_errors(true**2, true, False)) == pytest.approx(1)
