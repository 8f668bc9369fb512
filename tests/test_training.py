from dataclasses import replace

import latentlaw as ll
import numpy as np
import pytest
import torch
from latentlaw import sweeps
from latentlaw.job import Job
from latentlaw.networks import stages
from latentlaw.networks.model import Model, mlp
from latentlaw.support import workers

QUICK = {"stages": [("rmsprop", 2), ("adam", 3), ("bfgs", 15)], "progress": False, "device": "cpu"}


def weights(fit):
    return torch.nn.utils.parameters_to_vector(fit.model.parameters()).detach().numpy()


def test_training_finds_the_hidden_velocity(toy, toy_fit):
    assert toy_fit.validation_loss < 0.02
    assert ll.score(toy_fit, toy).concept < 0.3


def test_the_test_split_never_reaches_training(toy):
    poisoned = np.where((toy.data.split == "test")[:, None, None], 1e6, toy.data.x)
    clean, other = (ll.train(d, **QUICK) for d in (toy.data, toy.data.replace(x=poisoned)))
    np.testing.assert_array_equal(weights(clean), weights(other))
    assert clean.validation_loss == other.validation_loss


def test_an_interrupted_run_resumes_to_the_same_weights(toy, tmp_path, monkeypatch):
    options = QUICK | {"field_curvature": 0.1, "horizon": 0.5}
    whole = ll.train(toy.data, **options)
    real, slices = stages.resume, []

    def one_epoch_and_then_a_kill(jobs, states, seconds):
        slices.append(states[0]["epoch"] if states[0] else 0)
        if len(slices) % 2 == 0:
            raise KeyboardInterrupt
        return real(jobs, states, 0)

    monkeypatch.setattr(stages, "resume", one_epoch_and_then_a_kill)
    for _ in range(6):
        with pytest.raises(KeyboardInterrupt):
            ll.train(toy.data, folder=tmp_path, **options)
    resumed = ll.train(toy.data, folder=tmp_path, **options)
    assert slices[::2] == [0, 1, 2, 3, 4, 5, 15]
    np.testing.assert_array_equal(weights(resumed), weights(whole))
    assert [path.suffix for path in tmp_path.iterdir()] == [".fit"]


def test_checkpoints_are_not_shared_between_settings_or_data(toy):
    job = Job(toy.data, ll.Settings())
    others = [replace(job, settings=ll.Settings(beta=0.1)), replace(job, data=toy.data[1:])]
    assert len({each.key() for each in (job, *others)}) == 3


def test_a_huge_learning_rate_stops_with_the_step_and_a_remedy(toy):
    with pytest.raises(ll.Diverged, match=r"step \d+.*Lower learning_rate"):
        ll.train(toy.data, **QUICK | {"stages": [("rmsprop", 60)], "learning_rate": 10})


def test_a_diverged_model_is_never_ranked(toy):
    good = ll.Settings(stages=[("adam", 2)])
    jobs = [Job(toy.data, replace(good, learning_rate=1e30)), Job(toy.data, good)]
    with pytest.warns(UserWarning, match="left out"):
        assert [fit.settings for fit in sweeps.train_all(jobs, progress=False)] == [good]


def test_the_best_start_is_chosen_by_validation_loss(toy):
    each = [ll.train(toy.data, start=start, **QUICK).validation_loss for start in range(3)]
    assert len(set(each)) == 3
    assert ll.train(toy.data, starts=3, **QUICK).validation_loss == min(each)


@pytest.mark.slow
def test_a_dask_cluster_and_local_processes_give_equal_results(toy):
    distributed = pytest.importorskip("distributed")
    jobs = [Job(toy.data, ll.Settings(n, stages=QUICK["stages"])) for n in (1, 2)]
    cluster = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.Client(host="127.0.0.1", **cluster) as client:
        executors = (
            client.get_executor(),
            workers.processes(),
            workers.Here(),
        )
        results = [sweeps.train_all(jobs, executor=e, progress=False) for e in executors]
    for remote, local, here in zip(*results, strict=True):
        np.testing.assert_array_equal(weights(remote), weights(here))
        np.testing.assert_array_equal(weights(local), weights(here))


@pytest.mark.parametrize("solver", ["adjoint", "backprop"])
def test_the_reference_solver_trains_like_the_kernel(toy, solver):
    options = QUICK | {"stages": [("adam", 2)]}
    ours, theirs = (ll.train(toy.data, solver=s, **options) for s in ("fused", solver))
    assert theirs.validation_loss == pytest.approx(ours.validation_loss, rel=1e-2)


def test_a_users_own_decoder_is_trained_on_a_copy(toy):
    decoder = torch.nn.Linear(2, 1)
    before = decoder.weight.detach().clone()
    fit = ll.train(toy.data, decoder=decoder, **QUICK | {"stages": [("adam", 2)]})
    assert torch.equal(decoder.weight, before)
    assert not torch.allclose(fit.model.decoder.weight.float(), before)


def test_a_users_own_encoder_is_trained_and_keeps_its_buffers_across_checkpoints(toy, monkeypatch):
    encoder = torch.nn.Sequential(torch.nn.Linear(5, 4), torch.nn.BatchNorm1d(4))
    monkeypatch.setattr(sweeps, "SLICE", 0)
    fit = ll.train(toy.data.head(5), encoder=encoder, **QUICK | {"stages": [("adam", 3)]})
    assert not torch.allclose(fit.model.encoder[0].weight.float(), encoder[0].weight)
    assert fit.model.encoder[1].num_batches_tracked >= 3 * 3
    test = toy.data.part("test").head(5)
    np.testing.assert_allclose(fit.concepts(test[:1]), fit.concepts(test)[:1], atol=1e-5)


@pytest.mark.parametrize("optimizer", ["adam", "bfgs"])
def test_a_users_own_loss_is_what_is_minimised(toy, tmp_path, optimizer):
    def towards_three(out, settings):
        return (out.h - 3).square().mean()

    data, options = toy.data.head(4), QUICK | {"stages": [(optimizer, 10)], "learning_rate": 0.03}
    paper = ll.train(data, folder=tmp_path, **options)
    own = ll.train(data, folder=tmp_path, loss=towards_three, **options)
    assert abs(own.concepts(data).mean() - 3) < 0.3 < abs(paper.concepts(data).mean() - 3)
    assert len([*tmp_path.glob("*.fit")]) == 2


@pytest.mark.parametrize(
    ("own", "message"),
    [({"encoder": torch.nn.Linear(50, 2)}, r"encoder must map \(3, 50\) to \(3, 4\), but gives"),
     ({"decoder": torch.nn.Linear(3, 1)}, "decoder must map .* but fails"),
     ({"field": torch.nn.Linear(2, 2)}, "field must map")],
)  # fmt: skip
def test_a_module_of_the_wrong_shape_is_told_the_right_one(toy, own, message):
    with pytest.raises(ValueError, match=message):
        ll.train(toy.data, **own)


def _replaced(stored, path, value):
    """A copy with one nested field changed; `...` removes it."""
    changed = _replaced(stored[path[0]], path[1:], value) if path[1:] else value
    return {key: item for key, item in (stored | {path[0]: changed}).items() if item is not ...}


def _paths(stored):
    for key, value in stored.items():
        yield (key,)
        if isinstance(value, dict) and key != "versions":
            yield from ((key, *path) for path in _paths(value))


def test_every_stored_field_of_a_fit_is_checked(toy_fit):
    stored = _replaced(toy_fit.to_dict(), ["kind"], ...)  # `load` reads that
    wrong = [[[]], -1, np.nan, np.array(["a"]), np.ones((1, 1, 1)), {"a": 1}]
    for path in _paths(stored):
        newer = path[-1] in ("validation_noise", "x_spread") or "settings" in path[:-1]
        for value in wrong + [...] * (not newer):
            with pytest.raises(ValueError, match="stored fit is damaged"):
                ll.Fit.from_dict(_replaced(stored, path, value))


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [(("settings", "width"), 10**12, "more weights"), (("context",), 10**12, "more weights"),
     (("settings", "field_width"), 10**12, "more weights"), (("settings", "width"), 63, "shape"),
     (("settings", "latent_dim"), 10**12, "examples"), (("settings", "beta"), 10**400, "large"),
     (("scales", "x_std"), np.zeros(1), "above zero"), (("examples",), np.ones((0, 2)), "empty"),
     (("weights", "decoder.4.bias"), np.array([np.inf]), "finite"),
     (("encoder_times",), np.ones(3), "shape"), (("provenance", "custom"), True, "provenance")],
    ids=lambda value: "" if isinstance(value, int) else None,
)  # fmt: skip
def test_a_stored_fit_cannot_ask_for_more_than_it_holds(toy_fit, path, value, message):
    with pytest.raises(ValueError, match=message):
        ll.Fit.from_dict(_replaced(toy_fit.to_dict(), path, value))


def test_a_short_context_ignores_later_observations(toy, toy_fit):
    test = toy.data.part("test")
    altered = test.replace(x=np.where(np.arange(50)[:, None] < 12, test.x, 9.0))
    forecast = toy_fit.predict(test, context=12)
    np.testing.assert_array_equal(toy_fit.predict(altered, context=12), forecast)
    assert np.std(forecast - test.x) < 0.3 * test.x.std()


def test_initial_weights_are_kaimings_and_second_order_pairs_are_separate():
    for kind, gain in ("normal", 2), ("pytorch", 1 / 3):
        variance = mlp(2, 256, 1, "relu", kind)[2].weight.var().item()
        assert variance == pytest.approx(gain / 256, rel=0.05)
    field, h = Model(ll.Settings(4, order=2), 1, 1, 1).field, torch.randn(3, 4)
    assert len(field.nets) == 2
    assert torch.equal(field(h, torch.ones(3, 1))[:, ::2], h[:, 1::2])


@pytest.mark.parametrize(
    ("options", "message"),
    [({"latent_dim": 0}, "latent_dim"), ({"beta": -1}, "beta"), ({"stages": [("sgd", 1)]}, "sgd"),
     ({"steps": 0}, "steps"), ({"tries": 2, "decoder": torch.nn.Linear(2, 1)}, "tries"),
     ({"order": 2, "latent_dim": 3}, "even"), ({"device": "tpu"}, "device")],
)  # fmt: skip
def test_an_impossible_setting_names_itself(toy, options, message):
    with pytest.raises(ValueError, match=message):
        ll.train(toy.data, **options)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_asking_for_a_missing_gpu_fails_at_once(toy):
    with pytest.raises(ValueError, match="no CUDA device"):
        ll.train(toy.data, device="cuda")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(([0, 1, 1], np.ones((2, 3))), r"t\[2\]"), (([0, 1], [[1, np.nan]]), "mask="),
     (([0, 1], np.ones((2, 3))), "must be"), (([0, 1], np.ones((3, 2)), [1, 2]), "u must be")],
)  # fmt: skip
def test_bad_arrays_are_refused_with_the_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        ll.Trajectories(*arguments)
