from types import SimpleNamespace

import latentlaw as ll
import numpy as np
import pytest
from latentlaw.job import Job
from latentlaw.systems.scoring import relative_errors, running_mean


def scored(experiment, transform):
    def motion(data):
        asked = np.isin(experiment.data.split, data.split)
        return transform(experiment.truth.h[asked], experiment.truth.f[asked])

    return ll.score(SimpleNamespace(motion=motion), experiment)


def test_any_affine_image_of_the_truth_scores_zero_and_counts_dropped_terms():
    mix = np.array([[1.0, 2.0], [-3.0, 0.5]])
    scores = scored(ll.simulate("newton", count=10), lambda h, f: (h @ mix + 4, f @ mix))
    assert max(scores.r_h, scores.r_f, scores.concept, scores.equation, scores.smooth) < 1e-9
    assert scores.mixing > 0.01
    unmixed = scored(ll.simulate("newton", count=10), lambda h, f: (h, f))
    assert (unmixed.dropped, unmixed.mixing) == (2, pytest.approx(0, abs=1e-7))


def test_the_papers_measure_overlooks_a_missing_variable():
    scores = scored(ll.simulate("pauli", count=10), lambda h, f: (h[..., :3], f[..., :3]))
    assert scores.r_h < 1e-8 and scores.concept > 0.9


def test_the_smooth_error_tells_curved_coordinates_from_a_missing_variable(toy):
    curved = scored(toy, lambda h, f: (np.stack([h[..., 0], h[..., 1] + h[..., 0] ** 2], -1), f))
    assert curved.concept > 0.2 and curved.smooth < 0.02
    assert scored(toy, lambda h, f: (h[..., [0, 0]], f)).smooth > 0.9


def test_the_smooth_error_ranks_training_above_a_clock_and_untrained_networks(toy, toy_fit):
    def clock(h, f):
        return np.broadcast_to(toy.data.t[:, None], h[..., :1].shape), np.ones_like(f[..., :1])

    untrained = Job(toy.data, toy_fit.settings).trainer().finish()
    controls = scored(toy, clock).smooth, ll.score(untrained, toy).smooth
    assert ll.score(toy_fit, toy).smooth < 0.2 and min(controls) > 0.5


def test_the_papers_measure_on_a_case_worked_by_hand():
    true = np.array([-1.0, 0, 1])[:, None, None]
    assert running_mean(relative_errors(true**2, true, True)) == pytest.approx(3**-0.5)
    assert running_mean(relative_errors(true**2, true, False)) == pytest.approx(1)
