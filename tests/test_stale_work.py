"""An edit takes effect or stops the run; it is never lost to a cache, a checkpoint or a kernel."""

import os
import shutil
import subprocess
import sys

import latentlaw as ll
import numpy as np
import pytest
import torch
from latentlaw import job as job_module
from latentlaw import sweeps
from latentlaw.job import Job
from latentlaw.networks import model, objective, stages
from latentlaw.support.provenance import PACKAGE
from torch import nn

BRIEF = {"stages": [("adam", 1)], "progress": False, "device": "cpu"}
KERNEL = """
from latentlaw.networks.kernels.layers import Net, weight_count
from latentlaw.networks.kernels.simd import kernel
from latentlaw.ode.tableau import STAGES

@kernel
def count():
    return weight_count(Net(0, 1, 1, 1, 0, 0)) * STAGES
"""
COUNT = "from latentlaw.networks.kernels.trial import count as f; print(f(), *f.stats.cache_hits)"


@pytest.fixture
def package(tmp_path):
    """A copy of the package, with one more kernel that is quick to compile."""
    copy = shutil.copytree(PACKAGE, tmp_path / "latentlaw", ignore=lambda *_: ["__pycache__"])
    (copy / "networks" / "kernels" / "trial.py").write_text(KERNEL)
    return copy


def run_in(package, script, **variables):
    environment = os.environ | {"PYTHONPATH": str(package.parent), "NUMBA_CACHE_DIR": ""}
    command = [sys.executable, "-B", "-c", script]
    return subprocess.check_output(command, env=environment | variables, text=True).split()


def edit(path, old, new):
    assert old in (text := path.read_text(encoding="utf-8"))
    path.write_text(text.replace(old, new), encoding="utf-8")


def test_a_cached_kernel_follows_edits_to_what_it_inlines(package):
    assert run_in(package, COUNT) == ["36"]
    assert run_in(package, COUNT) == ["36", "()"], "the cache was not used"
    edit(package / "networks" / "kernels" / "layers.py", "net.outputs + 2)", "net.outputs + 3)")
    assert run_in(package, COUNT) == ["42"]
    edit(package / "ode" / "tableau.py", "STAGES = 6", "STAGES = 7")
    assert run_in(package, COUNT) == ["49"]


def test_kernels_import_and_run_where_nothing_is_writable(package):
    modules = [
        ".".join(path.relative_to(package.parent).with_suffix("").parts)
        for path in package.rglob("*.py")
        if any(mark in path.read_text(encoding="utf-8") for mark in ("@kernel", "@compiled"))
    ]
    for folder in {path.parent for path in package.rglob("*.py")}:
        (folder / "__pycache__").touch()  # a file in the way stops even root
    homes = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(package / "__pycache__"))
    assert run_in(package, f"import {', '.join(modules)}; {COUNT}", **homes) == ["36"]


@pytest.mark.parametrize(
    ("name", "guide", "matters"),
    [("networks/model.py", "none", True), ("networks/kernels/layers.py", "none", True),
     ("ode/control.py", "none", True), ("laws/__init__.py", "linear", True),
     ("laws/__init__.py", "none", False)],
)  # fmt: skip
def test_checkpoints_follow_the_code_that_trains(toy, package, monkeypatch, name, guide, matters):
    job = Job(toy.data, ll.Settings(guide=guide))
    monkeypatch.setattr(job_module, "PACKAGE", package)
    before = job.key()
    with (package / name).open("a") as source:
        source.write("edited = True\n")
    assert (job.key() != before) == matters


def test_checkpoints_follow_a_users_code_and_what_it_reads(toy):
    def key(slope=1.0, weight=1.0, capped=False):
        class Decoder(nn.Module):
            def forward(self, h):
                return slope * h[..., :1]

        def loss(out, settings):
            return weight * model.paper_loss(out, settings)

        def capped_loss(out, settings):
            return weight * model.paper_loss(out, settings).clamp(max=1e9)

        chosen = capped_loss if capped else loss
        return Job(toy.data, ll.Settings(), decoder=Decoder(), loss=chosen).key()

    assert len({key(), key(), key(slope=2.0), key(weight=2.0), key(capped=True)}) == 4


def test_numpy_settings_make_the_same_checkpoints_and_they_load(toy, tmp_path):
    plain = ll.Settings(latent_dim=2, order=2, context=3, seed=1, stages=[("adam", 3)])
    numbers = {name: np.int64(getattr(plain, name)) for name in ("latent_dim", "order", "context")}
    stage = np.str_("adam"), np.int64(3)
    job = Job(toy.data, ll.Settings(**numbers, seed=np.int32(1), stages=[stage]))
    assert job.key() == Job(toy.data, plain).key()
    sweeps._Progress(job, tmp_path).update(*stages.resume([job.trainer], [None], 0))
    (fit,) = sweeps.train_all([job], folder=tmp_path, progress=False)
    assert fit.settings == plain and fit.history[:, 0].tolist() == [1, 2, 3]


def _relayered(change):
    real = model.mlp
    return model, "mlp", lambda *sizes: nn.Sequential(*change(*real(*sizes)))


def _with_slight_penalty(out, settings):
    return model.paper_loss(out, settings) + 1e-6 * (1 + out.h.square().mean())


FORWARD, KL = model.Field.forward, model.kl_divergence
EDITS = {
    "activation": _relayered(lambda a, _, b, unit, c: (a, nn.SiLU(), b, unit, c)),
    "fewer layers": _relayered(lambda a, unit, _, __, c: (a, unit, c)),
    "damped field": (model.Field, "forward", lambda f, h, u: FORWARD(f, h, u) - 0.1 * h),
    "error": (model, "reconstruction_error", lambda y, x, mask: ((y - x) * mask).abs().mean()),
    "KL term": (model, "kl_divergence", lambda *terms: 2 * KL(*terms)),
    "slight penalty": (objective, "paper_loss", _with_slight_penalty),
}


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_stops_the_kernel_and_reaches_the_solver_that_it_names(toy, monkeypatch, name):
    def loss():
        trainer = Job(toy.data, ll.Settings(solver="backprop", beta=0.1, gain=0.4)).trainer()
        return trainer.gradient(trainer.train[:4], 3)[1]

    before = loss()
    monkeypatch.setattr(*EDITS[name])
    with pytest.raises(RuntimeError, match='solver="backprop"'):
        ll.train(toy.data, **BRIEF)
    assert loss() != before


def test_a_fit_of_edited_networks_is_saved_and_refused_without_the_edit(toy, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(*EDITS["fewer layers"])
        fit = ll.train(toy.data.head(4), solver="backprop", **BRIEF)
        loaded = ll.Fit.from_dict(fit.to_dict())
    assert torch.equal(loaded.model.decoder[2].weight, fit.model.decoder[2].weight)
    with pytest.raises(ValueError, match="model.py"):
        ll.Fit.from_dict(fit.to_dict())
