"""The samples in the docs run, and so do those of version 0.2.0. Their training is cut short."""

import re
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import latentlaw as ll
import numpy as np
import pandas as pd
import pytest
import sympy
from latentlaw import sweeps, systems
from latentlaw.systems import experiment
from latentlaw.systems.toys import swing
from specimens import solved


def samples(path):
    return re.findall(r"```python\n(.*?)```", path.read_text(encoding="utf-8"), re.DOTALL)


def run(sources, **names):
    for source in sources:
        exec(source, names)
    return names


@pytest.fixture(autouse=True)
def brief(monkeypatch, tmp_path):
    """Few trajectories, one epoch, a thread in place of a cluster, and the files that are named."""
    train_all, simulate = sweeps.train_all, ll.simulate

    def shortened(jobs, **how):
        job = replace(jobs[0], settings=replace(jobs[0].settings, stages=[("adam", 1)]))
        return train_all([replace(job, device="cpu")], **how)

    def small(*arguments, **options):
        return simulate(*arguments, count=8, length=20, **options)

    monkeypatch.setattr(sweeps, "train_all", shortened)
    monkeypatch.setattr(ll, "simulate", small)
    client = partial(SimpleNamespace, get_executor=partial(ThreadPoolExecutor, 1))
    monkeypatch.setitem(sys.modules, "distributed", SimpleNamespace(Client=client))
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(np.column_stack(swing(rows=150)), columns=["t", "x"])
    for name in ("swing.csv", "long.csv"):
        table.to_csv(name, index=False)
    table.to_excel("short.xlsx", index=False)


@pytest.fixture
def released(root):
    return samples(root / "tests" / "stored" / "samples_0.2.0.txt")


def test_the_library_page_runs(root, tmp_path):
    names = run(samples(root / "docs" / "library.md"))
    assert names["h"].shape == (8, 20, 4) and names["fit"].provenance["custom"]
    assert (tmp_path / "swing.html").exists()


def test_the_page_on_your_data_runs_and_leaves_the_files_that_it_lists(root, tmp_path):
    run(samples(page := root / "docs" / "your-data.md"))
    section = page.read_text(encoding="utf-8").split("## What you get")[1].split("\n\n")[1]
    listed = set(re.findall(r"`(\w+\.(?:html|txt|tex|csv|zip))`", section))
    assert {path.name for path in (tmp_path / "swing").iterdir()} == listed


def test_the_released_library_page_runs(released):
    data = ll.simulate("toy").data
    opening = released[0].replace("ll.score(fit, experiment)", "ll.score(fit, toy)")
    names = run([opening, released[1]], t=data.t, x=data.x, toy=ll.simulate("toy"))
    assert names["found"].dimension == 2 and isinstance(names["fits"][0], ll.Fit)


def test_the_released_page_on_your_data_runs(released):
    run([released[2]], ll=ll)
    assert [*pd.read_csv("concepts.csv")] == ["run", "time", "x", "x'"]


def test_the_released_way_to_add_a_system_works(released, monkeypatch):
    duffing = run([released[3]], **vars(experiment))["duffing"]
    monkeypatch.setitem(systems.SYSTEMS, "duffing", duffing)
    assert ll.simulate("duffing").truth.h.shape[1:] == (20, 2)


def test_terms_replaces_the_released_global_library(released):
    with pytest.raises(AttributeError, match="LIBRARY"):
        run([released[4]])
    t = np.linspace(0, 4, 60)
    recording = ll.Recording(t, solved(lambda _, r: 3 * r**-2.5, [1.0], t, 1e-4), names=["r"])
    (constant,) = ll.discover(recording, terms=[sympy.Symbol("r") ** -2.5]).law.constants
    assert (constant.term, constant.value) == ("r**(-5/2)", pytest.approx(3, rel=1e-3))
