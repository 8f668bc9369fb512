"""The sweeps' verdicts, their baseline, and their storage."""

from dataclasses import replace

import latentlaw as ll
import pytest
from latentlaw.companion.paper import CASES
from latentlaw.companion.robustness import plan, sindy, stress, summary, sweep
from latentlaw.companion.robustness.trials import Trial
from latentlaw.companion.robustness.truths import has_true_terms
from latentlaw.discovery.baseline import relative_error
from latentlaw.laws.terms import product
from latentlaw.support import files, workers


@pytest.fixture(scope="module")
def results(root):
    return files.read_json(root / "data" / "results.json")


def test_a_law_with_a_term_more_or_fewer_is_not_right():
    law = ll.discover(ll.simulate("dirac", count=32).data.replace(names=None, time_name="t")).law
    assert has_true_terms(law, "dirac") and not has_true_terms(law, "schrodinger")
    longer = replace(law.form, coefficients=law.form.coefficients | {(0, product(3, 0)): 1e-3})
    for form in (longer, law.form.without(law.form.free[:1])):
        changed = replace(law, form=form, standard_errors=0 * form.vector)
        assert not has_true_terms(changed, "dirac")


def test_pysindy_forecasts_what_its_library_holds_from_the_context_alone(monkeypatch):
    monkeypatch.setattr(sindy, "FILTERS", sindy.FILTERS[:1])
    data = ll.simulate("newton", count=40, length=36).data
    model, test = sindy.tuned(data, 12), data.part("test")
    hidden = test.replace(x=test.x * (test.t < test.t[12])[:, None])
    assert "inverse powers" in model.name
    assert relative_error(model.predict(hidden, 12), test, 12) < 1e-4


def test_a_trial_is_judged_kept_and_not_run_twice(tmp_path, monkeypatch):
    trials = [Trial("schrodinger", 0.05, 32, 100)]
    (first,) = sweep.attempts(trials, tmp_path, workers.Here(), steps=10)
    assert first["verdict"] == "right"
    monkeypatch.setattr(sweep, "_keep", None)
    assert sweep.attempts(trials, tmp_path, workers.Here(), steps=10) == [first]


def test_a_point_below_its_target_is_printed_as_a_miss():
    trials = [
        t._asdict()
        | {
            "verdict": "right",
        }
        for t in sweep.every_trial()
    ]
    first, second, *_ = summary.at({"trials": trials}, "pauli", plan.TARGET_NOISE, None)
    assert "MISS" not in str(summary.recovery({"trials": trials}))
    first["verdict"] = "no law"
    assert "9 of 10 MISS" in str(summary.recovery({"trials": trials}))
    second["verdict"] = "wrong"
    assert "8 of 10, 1 wrong MISS" in str(summary.recovery({"trials": trials}))
    for trial in trials:
        trial["networks' dimension"] = CASES[trial["system"]].dimension
    first["networks' dimension"] = 3
    assert "MISS" not in str(summary.dimensions({"trials": trials}))
    second["networks' dimension"] = 5
    assert "8 of 10, 2 wrong MISS" in str(summary.dimensions({"trials": trials}))


def test_the_published_sweeps_hold_every_trial_and_match_the_published_weights(results, root):
    stored = results["sweeps"]
    assert [
        Trial(*(t[key] for key in Trial._fields)) for t in stored["trials"]
    ] == sweep.every_trial()
    for system, models in stored["controls"].items():
        published = results["cases"][system]["recipes"]["improved"]["concept"]
        assert models["improved, right"]["concept"] == pytest.approx(published, rel=1e-4), (
            "rerun sweeps"
        )
    again = stress.extrapolation("dirac", root / "data" / "weights")["improved"]
    assert again["outside"] == pytest.approx(
        stored["extrapolation"]["dirac"]["improved"]["outside"], rel=1e-3
    )
