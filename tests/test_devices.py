"""`device="auto"` never fails where the CPU would work. The last tests need a GPU."""

import os
import subprocess
import sys
from dataclasses import replace

import latentlaw as ll
import numpy as np
import pytest
import torch
from latentlaw import sweeps
from latentlaw.job import Job
from latentlaw.networks import devices, probe, stages
from latentlaw.support import workers

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
QUICK = ll.Settings(stages=[("rmsprop", 2), ("adam", 3)], gain=0.4, clip=1, learning_rate=1e-3)


def losses(data, device, settings=QUICK):
    jobs = [Job(data, replace(settings, latent_dim=n), device) for n in (1, 2)]
    return [fit.validation_loss for fit in sweeps.train_all(jobs, progress=False)]


@pytest.fixture(autouse=True)
def unprobed():
    devices.gpu_works.cache_clear()
    yield
    devices.gpu_works.cache_clear()


@pytest.fixture
def tempting(monkeypatch):
    """A GPU that is expected to take no time."""
    monkeypatch.setattr(devices, "STARTUP", 0)
    monkeypatch.setattr(devices, "gpu_seconds", lambda *_: 0)


def test_the_real_probe_turns_down_a_missing_card(monkeypatch, capsys):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert not devices.gpu_works()
    (line,) = capsys.readouterr().out.splitlines()
    assert "on the CPU" in line and "a trial step failed with" in line


@pytest.mark.parametrize(
    ("script", "reason"),
    [("print('no compiler'); exit(1)", "no compiler"), ("import os; os._exit(139)", "status 139"),
     ("import time; time.sleep(60)", "did not finish")],
)  # fmt: skip
def test_a_failed_probe_costs_one_line_once(toy, tempting, monkeypatch, capsys, script, reason):
    monkeypatch.setattr(devices, "PROBE", [sys.executable, "-c", script])
    monkeypatch.setattr(devices, "PROBE_SECONDS", 0.2 if "sleep" in script else 60)
    assert losses(toy.data, "auto") == losses(toy.data, "cpu")
    assert not devices.gpu_works()
    (line,) = capsys.readouterr().out.splitlines()
    assert reason in line


def test_the_probe_notices_an_old_card_an_error_and_wrong_numbers(monkeypatch):
    def no_compiler(device):
        raise RuntimeError("Failed to find C compiler.\nMore advice.")

    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_90a", "compute_120"])
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: (6, 1))
    assert "capability 6.1; torch needs 7.5" in probe.fault()
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: (8, 6))
    monkeypatch.setattr(probe, "_change", no_compiler)
    assert probe.fault().endswith("Failed to find C compiler.")
    for error, passes in ((1e-4, True), (0.1, False), (np.nan, False)):
        changes = {"cuda": torch.ones(3) + error, "cpu": torch.ones(3)}
        monkeypatch.setattr(probe, "_change", changes.get)
        assert (probe.fault() is None) == passes


def test_a_wide_field_stays_on_the_cpu(toy, tempting, monkeypatch, capsys):
    monkeypatch.setattr(devices, "PROBE", [sys.executable, "-c", ""])
    wide = replace(QUICK, field_width=128, stages=[("adam", 1)])
    assert losses(toy.data, "auto", wide) == losses(toy.data, "cpu", wide)
    (line,) = capsys.readouterr().out.splitlines()
    assert "too wide" in line


def test_the_cpu_takes_over_from_a_gpu_that_fails(toy, tempting, monkeypatch, capsys):
    real, resumed_at = stages.resume, []

    def fails_after_one_epoch(builders, states, seconds):
        jobs = [build.__self__ for build in builders]
        if jobs[0].device != "cuda":
            resumed_at.append(states[0]["epoch"])
            return real(builders, states, np.inf)
        if states[0]:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return [real([replace(job, device="cpu").trainer], [None], 0)[0] for job in jobs]

    wanted = losses(toy.data, "cpu")
    monkeypatch.setattr(devices, "PROBE", [sys.executable, "-c", ""])
    monkeypatch.setattr(workers, "processes", workers.Here)
    monkeypatch.setattr(stages, "resume", fails_after_one_epoch)
    assert losses(toy.data, "auto") == wanted
    assert resumed_at == [1, 1]
    (line,) = capsys.readouterr().out.splitlines()
    assert "out of memory" in line


@pytest.mark.parametrize(("models", "epochs", "device"), [(1, 200, "auto"), (40, 2000, "cuda")])
def test_auto_takes_the_gpu_only_where_it_should_be_quicker(monkeypatch, models, epochs, device):
    monkeypatch.setattr(devices, "gpu_works", lambda: True)
    monkeypatch.setattr(workers, "cores", lambda: 8)
    data = ll.Trajectories(np.arange(50), np.ones((2000, 50)))
    settings = ll.Settings().lasting(epochs)
    jobs = [Job(data, replace(settings, seed=seed), "auto") for seed in range(models)]
    sweeps._place(tasks := [sweeps._Progress(job, None) for job in jobs])
    assert {task.job.device for task in tasks} == {device}


def test_workers_see_no_gpu():
    assert workers.processes().submit(os.getenv, "CUDA_VISIBLE_DEVICES").result() == ""


@needs_gpu
def test_auto_trains_on_a_gpu_that_passes_the_probe(toy, tempting):
    fit = ll.train(toy.data, stages=QUICK.stages, progress=False)
    assert fit.provenance["device"] == "cuda"


@needs_gpu
def test_a_missing_compiler_is_named(monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CC", raising=False)
    assert not devices.gpu_works()
    assert "compiler" in capsys.readouterr().out


@needs_gpu
def test_gpu_work_stays_in_this_process_beside_the_workers(toy):
    jobs = [Job(toy.data, QUICK, device) for device in ("cuda", "cpu", "cuda", "cpu")]
    fits = sweeps.train_all(jobs, progress=False)
    assert [fit.provenance["device"] for fit in fits] == [job.device for job in jobs]
    assert fits[0].validation_loss == pytest.approx(fits[1].validation_loss, rel=1e-2)
    assert not workers.processes().submit(torch.cuda.is_available).result()
    listed = ["nvidia-smi", "--query-compute-apps=pid", "--format=csv,noheader"]
    on_card = {*subprocess.check_output(listed, text=True).split()}
    assert not on_card & {str(pid) for pid in workers.processes()._processes}


@needs_gpu
@pytest.mark.parametrize("turns", [("cuda",), ("cuda", "cpu"), ("cpu", "cuda")])
def test_a_checkpoint_resumes_on_either_device(toy, turns):
    settings = replace(QUICK, stages=(*QUICK.stages, ("bfgs", 12)), field_curvature=0.1)
    (whole,) = stages.resume([Job(toy.data, settings).trainer], [None], np.inf)
    outcome, count = {}, 0
    while isinstance(outcome, dict):
        job = Job(toy.data, settings, turns[count % len(turns)])
        (outcome,), count = stages.resume([job.trainer], [outcome or None], 0), count + 1
    np.testing.assert_allclose(outcome.history[:5], whole.history[:5], rtol=1e-2)
    assert outcome.history[-1, 1] < outcome.history[-2, 1] < outcome.history[-3, 1]


@needs_gpu
@pytest.mark.parametrize("own", [{"solver": "adjoint"}, {"decoder": torch.nn.Linear(2, 1)}])
def test_the_reference_solver_trains_on_the_gpu(toy, own):
    options = own | {"stages": [("adam", 1)], "progress": False}
    there, here = (ll.train(toy.data, device=device, **options) for device in ("cuda", "cpu"))
    assert there.validation_loss == pytest.approx(here.validation_loss, rel=1e-2)
