"""The improved recipe, the guides, and the rule for the number of concepts."""

from dataclasses import replace
from types import SimpleNamespace

import latentlaw as ll
import numpy as np
import pytest
import torch
from latentlaw import sweeps
from latentlaw.companion.paper import CASES, READINGS, TABLES
from latentlaw.discovery.ablation import STARTS, Pending
from latentlaw.job import Job
from latentlaw.networks import culling, dimension, guides, recipe, stages
from latentlaw.networks.averaging import Committee
from latentlaw.support import files, workers

HERE = {"progress": False, "executor": workers.Here()}


def test_the_default_finds_a_wave_function_behind_a_density():
    wave = ll.simulate("pauli", 7, components=1, count=48, length=70)
    fit = ll.train(wave.data, steps=1600, **HERE)
    assert fit.settings.structure == "linear_field" and fit.settings.guide == "none"
    assert ll.score(fit, wave).concept < 0.05


@pytest.mark.slow
@pytest.mark.parametrize("name", ["copernicus", "newton", "schrodinger", "pauli", "dirac"])
def test_the_default_meets_every_target_on_new_data(name):
    case, experiment = CASES[name], ll.simulate(name, 201)
    scores = ll.score(ll.train(experiment.data, case.dimension, 201, progress=False), experiment)
    r_h, r_f = case.table1 or (0.01, 0.01)
    assert scores.r_h <= r_h and scores.r_f <= r_f and scores.concept <= case.strict


def test_the_options_know_neither_names_nor_units_nor_the_test_part():
    data = ll.simulate("newton", count=16, length=30).data
    x = np.where((data.split == "test")[:, None, None], 1e6, 8 * data.x)
    assert recipe.options(data, 2) == recipe.options(data.replace(x=x, names=None), 2)
    fixed = recipe.options(data, 2, context=4, order=1)
    assert {(s.context, s.order) for s in fixed} == {(4, 1)}


def test_the_encoder_waits_for_every_variable_to_be_observed(toy):
    late = toy.data.replace(mask=np.broadcast_to(np.arange(50) >= 3, toy.data.x.shape[:2]))
    assert min(s.context for s in recipe.options(late, 2)) == 4


def test_the_encoder_reads_the_controls_of_its_context_only():
    data = ll.simulate("dirac", count=8, length=12).data
    model = Job(data, ll.Settings(context=3, encoder_controls=True)).model()
    np.testing.assert_array_equal(model.seen(data), np.hstack([data.x[:, :3, 0], data.u[:, :3, 0]]))


def stub(loss, structure="plain", noise=0.0, value=0.0):
    return SimpleNamespace(
        validation_loss=loss,
        validation_noise=noise,
        settings=ll.Settings(structure=structure),
        predict=lambda *_: np.array([value]),
    )


@pytest.mark.parametrize(
    ("linear", "free", "noise", "chosen"),
    [(3e-3, 1e-3, 0, 0), (5e-3, 1e-3, 0, 1), (5e-5, 1e-8, 0, 0), (6e-3, 2.6e-3, 2.5e-3, 1)],
)
def test_a_linear_part_is_kept_unless_it_fits_much_worse(linear, free, noise, chosen):
    fits = [stub(linear, "linear_field", noise), stub(free, "shortcuts", noise)]
    assert recipe.select(fits) is fits[chosen]


def test_a_committee_ignores_a_run_that_goes_astray():
    fits = [stub(1, value=value) for value in (1, 2, 2, 3, -1e9, np.nan)]
    assert Committee(fits).predict(None) == 2
    assert Committee(fits[:4:3]).predict(None) == 2


def test_rotations_start_at_the_frequencies_given(toy):
    assert culling.frequency(toy.data) == pytest.approx(1.5, rel=0.1)
    for order in (1, 2):
        model = Job(toy.data, ll.Settings(4, order, structure="linear_field")).model()
        culling.rotate(model, np.array([0.5, 2]))
        jacobian = model.field(torch.eye(4), torch.zeros(4, 0)).detach().numpy()
        np.testing.assert_allclose(np.sort(np.linalg.eigvals(jacobian).imag), [-2, -0.5, 0.5, 2])


def test_soap_resumes_to_the_same_weights_and_ends_on_its_best(toy, tmp_path):
    settings = replace(recipe.options(toy.data.head(9), 2, steps=400)[0], tries=2)
    job = Job(toy.data.head(9), settings, "cuda")
    assert job.device == "cpu"
    (whole,) = sweeps.train_all([job], progress=False)
    sweeps._Progress(job, tmp_path).update(*stages.resume([job.trainer], [None], 0))
    (resumed,) = sweeps.train_all([job], folder=tmp_path, progress=False)
    assert resumed.validation_loss == whole.validation_loss
    assert whole.validation_loss == pytest.approx(whole.history[:, 2].min(), rel=1e-2)
    whole.save(tmp_path / "fit.zip")
    assert ll.load(tmp_path / "fit.zip").loss(job.data) == whole.loss(job.data)


def test_soap_takes_a_layer_too_wide_to_rotate():
    data = ll.simulate("toy", count=16, length=200).data
    fit = ll.train(data, stages=[("soap", 4)], width=8, batch_size=16, horizon=1, **HERE)
    assert fit.history[-1, 1] < 0.7 * fit.history[0, 1]


@pytest.mark.parametrize(("guide", "system"), [("linear", "dirac"), ("derivatives", "toy")])
def test_a_guide_hands_the_networks_the_true_coordinates(guide, system):
    experiment = ll.simulate(system, 3, count=24, length=30)
    trainer = Job(experiment.data, ll.Settings(guide=guide, gain=0.4).lasting(12)).trainer()
    assert ll.score(trainer.finish(), experiment).concept > 0.4
    guides.imitate(trainer.model, trainer.data[trainer.train], trainer.settings)
    assert ll.score(trainer.finish(), experiment).concept < 0.3


def test_the_papers_recipe_is_table_3_under_the_winning_reading(root):
    table3 = {"copernicus": (0.01, 3000), "newton": (0, 2200), "schrodinger": (0.001, 1600)}
    table3 |= {"pauli": (1e-4, 2000), "newton2": (0, 2200), "pauli2": (0.1, 1400)}
    ours = [*ll.Settings.__annotations__]
    for name, row in table3.items():
        assert (TABLES[name].beta, CASES[name].paper.epochs) == row
        for option in ours[ours.index("guide") :]:
            assert getattr(CASES[name].paper, option) == getattr(ll.Settings, option)
    rows = files.read_json(root / "data" / "results.json")["bench_readings"]["rows"]
    assert [row[-1] for row in rows] == [", ".join(each) for each in READINGS.values()]


def test_a_loss_is_a_share_of_the_variance_on_unstandardised_data_too(toy):
    data = toy.data.replace(x=10 * toy.data.x)
    fit = ll.train(data, stages=[("adam", 2)], standardise=False, **HERE)
    validation = data.part("validation")
    share = np.mean((fit.predict(validation) - validation.x) ** 2) / data.part("train").x.var()
    assert fit.validation_loss == pytest.approx(share)
    assert fit.history[-1, 2] == pytest.approx(share, rel=1e-2)


@pytest.mark.parametrize(
    ("losses", "answer"),
    [([0.3, 2e-4, 1e-4], 2), ([1e-5, 1e-7], 1), ([0.4, 0.2, 0.1], None), ([0.3, 0.02, 1e-3], None),
     ([1.0, 0.99, 0.98], None), ([9e-3, 2e-3, 1e-3, 4e-4], None)],
)  # fmt: skip
def test_the_rule_wants_a_knee(losses, answer):
    assert dimension.choose(dict(enumerate(losses, start=1))) == answer


def test_the_rule_sees_a_knee_above_white_noise():
    rng, losses = np.random.default_rng(0), {1: 3.7e-3, 2: 2.51e-3, 3: 2.5e-3}
    misses = rng.normal(0, 0.05, (200, 100, 1)) + np.sin(np.arange(100) / 5)[:, None]
    misses[:, ::9] = np.nan
    assert (noise := dimension.white_part(misses)) == pytest.approx(2.5e-3, rel=0.03)
    assert dimension.choose(losses) == 1 and dimension.choose(dimension.excess(losses, noise)) == 2


def test_scarce_data_are_all_used_for_the_networks_that_predict(monkeypatch):
    monkeypatch.setattr("latentlaw.discovery.ablation.DIMENSIONS", (2,))
    data = ll.simulate("toy", count=10, length=24).data.part("train", "validation")
    alone, pooled = (Pending(data, 8, 0, 700, more, **HERE).trained for more in (False, True))
    assert pooled.losses == alone.losses and len(pooled.networks.fits) <= STARTS
    assert pooled.networks.fits[0].loss(data) < alone.networks.fits[0].loss(data) / 2


@pytest.mark.slow
@pytest.mark.parametrize("size", [1, 3, 5])
def test_the_rule_finds_the_dimension_of_toy_systems(size):
    data = ll.simulate("toy", 100, dimension=size).data.part("train", "validation")
    assert Pending(data, None, 100, 3000, False, progress=False).trained.dimension == size
