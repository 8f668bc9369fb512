"""A saved discovery comes back whole, from any version; and a damaged one gets a clear error."""

import copy
import io
import json
import random
import subprocess
import sys
import zipfile
from dataclasses import replace
from functools import reduce
from operator import getitem

import latentlaw as ll
import numpy as np
import pytest
from latentlaw.discovery.ablation import Pending, Trained
from latentlaw.support import archive
from latentlaw.support.workers import Here
from specimens import DATA, specimen
from test_reading_damage import claiming, header, zipped

CODE = "__import__('pathlib').Path('evaluated').touch()"
CAPPED = """
import resource, sys
from latentlaw import load
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**26,) * 2)
for path in sys.argv[1:]:
    try:
        print(load(path).verdict)
    except ValueError as error:
        print(error)
"""


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    assert not (tmp_path / "evaluated").exists()


def reloaded(found):
    found.save("found.zip")
    return ll.load("found.zip")


def texts(found):
    best, tables = found.finding.best, [found.ranking(4), found.constants(), found.frequencies()]
    return [*map(str, [found, *tables]), best and (best.latex(), best.equations, best.readout)]


@pytest.mark.parametrize("name", DATA)
def test_a_discovery_comes_back_whole(name):
    data, found = specimen(name)
    loaded = reloaded(found)
    assert texts(loaded) == texts(found)
    assert (loaded.verdict, loaded.provenance) == (found.verdict, found.provenance)
    np.testing.assert_equal(vars(loaded.trace), vars(found.trace))
    for old, new in zip(found.candidates, loaded.candidates, strict=True):
        assert (new.form.family, new.probability) == (old.form.family, old.probability)
    if found.finding.best:  # with the networks gone, it predicts whatever the verdict
        pair = [replace(each, sweep=None) for each in (loaded, found)]
        data = data if isinstance(data, ll.Recording) else data[:2].head(30)
        t, u = data.t[-1] + np.diff(data.t[-2:]) * [1, 2], None
        if data.u.size:
            u = data.u[:, -2:]
        np.testing.assert_array_equal(*(each.predict(data) for each in pair))
        np.testing.assert_array_equal(*(each.concepts(data, 12) for each in pair))
        np.testing.assert_array_equal(*(each.forecast(data, t, u) for each in pair))


def test_the_specimens_hold_every_kind_of_form():
    laws = [specimen(name)[1].finding.best for name in DATA]
    kinds = {law.kind for law in laws if law}
    assert kinds >= {"observable", "linear", "angles", "circle", "hidden", "given"}
    assert any(law.form.drives for law in laws if law)


def test_networks_come_back_untrained_or_trained():
    data = ll.simulate("toy", count=8, length=12).data
    found = ll.discover(data, steps=1, device="cpu", progress=False, executor=Here())
    early = reloaded(found)
    assert isinstance(early.sweep, Pending) and early.sweep.steps == 1
    assert early.sweep.data.digest() == found.sweep.data.digest()
    losses, late = found.losses, reloaded(found)
    assert isinstance(late.sweep, Trained) and late.losses == losses
    assert replace(early.sweep, device="cpu", executor=Here()).trained.losses == losses
    np.testing.assert_array_equal(late.networks.predict(data[:2]), found.networks.predict(data[:2]))


@pytest.mark.parametrize("name", ["format1", "format2_swing", "format2_pauli"])
def test_an_earlier_file_gives_what_version_0_2_0_gave(name, root):
    found = ll.load(root / "tests" / "stored" / f"{name}.zip")
    then = np.load(root / "tests" / "stored" / f"{name}.npz")
    data = ll.Trajectories(then["t"], then["x"], then["u"])
    for each in (found, reloaded(found)):
        now = {
            "predict": each.predict(data),
            "early": each.predict(data, 32),
            "concepts": each.concepts(data),
            "networks": each.networks.predict(data),
            "constants": sorted((c.value, c.standard_error) for c in each.law.constants),
            "losses": sorted(each.losses.items()),
        }
        for key, values in now.items():
            np.testing.assert_allclose(values, then[key], atol=2e-4 * np.abs(values).max())
        assert texts(each) == texts(found) and "discover again" in str(each)
    found.report("report.html")
    with pytest.raises(ValueError, match="holds no data to plot"):
        found.plot()


def places(item, path=()):
    """The path to every field, but of a long list only to the first items and the last."""
    keys = [*item] if isinstance(item, dict) else []
    if isinstance(item, list):
        keys = sorted({*range(len(item) if len(item) < 8 else 2), len(item) - 1} - {-1})
        keys = keys[:1] if path[-1] in ("candidates", "fits") else keys
    for key in keys:
        yield (*path, key)
        yield from places(item[key], (*path, key))


def with_field(stored, path, value):
    edited = copy.copy(stored)
    edited[path[0]] = with_field(stored[path[0]], path[1:], value) if path[1:] else value
    return edited


def loaded_from(stored, monkeypatch):
    monkeypatch.setattr(archive, "read_archive", lambda _: stored)
    return ll.load("found.zip")


@pytest.mark.parametrize("name", ["observable", "driven", "given", "format2_swing"])
def test_text_in_any_field_is_refused_or_stays_text(name, root, monkeypatch):
    if name in DATA:
        specimen(name)[1].save("found.zip")
    stored = archive.read_archive(
        "found.zip" if name in DATA else root / f"tests/stored/{name}.zip"
    )
    whole, accepted = loaded_from(stored, monkeypatch), []
    for path in (path for path in places(stored) if path != ("format",) and "weights" not in path):
        try:
            found = loaded_from(with_field(stored, path, CODE), monkeypatch)
        except ValueError as error:
            assert "is damaged: " in str(error) or "holds neither" in str(error), path
            continue
        shown = str(found), str(found.constants()), found.law.equations
        if not isinstance(reduce(getitem, path, stored), str):
            accepted += [] if name not in DATA and shown[0] == str(whole) else [path]
    assert not accepted


@pytest.mark.parametrize(
    "shape",
    [
        CODE,
        [CODE, ["variable", 0]],
        ["pow", ["variable", 0], CODE],
        ["pow", ["variable", 0], ["mul", 1e5, 1e5]],
        ["pow", ["pow", ["mul", 2, ["variable", 0]], 99], 99],
        ["exp", ["exp", 99]],
        ["variable", 7],
        reduce(lambda inner, _: ["sin", inner], range(200), ["variable", 0]),
    ],
)
def test_a_term_that_no_search_could_give_is_refused(shape, monkeypatch):
    specimen("short")[1].save("found.zip")
    path = "finding", "best", "form", "entries", 0, 2
    with pytest.raises(ValueError, match="the stored discovery is damaged"):
        loaded_from(with_field(archive.read_archive("found.zip"), path, shape), monkeypatch)


def test_column_names_are_never_evaluated():
    t = np.linspace(0, 1, 20)
    x = np.exp(-np.outer([1, 2, 3], t)).ravel()
    u, names = np.repeat([1, 2, 3], 20), [CODE, f"{CODE} or 2"]
    recording = ll.Recording(np.tile(t, 3), x, u, run=u, names=names, time_name=f"{CODE} or 1")
    found = reloaded(ll.discover(recording))
    assert str(found.law) == f"[{CODE}]' = -[{CODE} or 2]*[{CODE}]"
    assert texts(found) and found.law.function(2)(0, [1]) == pytest.approx([-2], rel=1e-3)


def test_damage_anywhere_is_refused_or_harmless(tmp_path):
    found, path, rng = specimen("short")[1], tmp_path / "found.zip", random.Random(0)
    found.save(path)
    content = path.read_bytes()
    for cut in range(0, len(content), len(content) // 20):
        path.write_bytes(content[:cut])
        with pytest.raises(ValueError, match="found.zip is cut short"):
            ll.load(path)
    for _ in range(100):
        edited = bytearray(content)
        edited[rng.randrange(len(edited))] ^= 1 << rng.randrange(8)
        path.write_bytes(edited)
        try:
            loaded = ll.load(path)
        except ValueError as error:
            assert "found.zip" in str(error)
        else:
            np.testing.assert_array_equal(
                loaded.finding.best.form.vector, found.finding.best.form.vector
            )


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")
def test_an_oversized_file_is_refused_in_little_memory(tmp_path):
    specimen("short")[1].save("found.zip")
    with zipfile.ZipFile("found.zip") as saved:
        members = {name: saved.read(name) for name in saved.namelist()}
    array = members.pop("0.npy")
    np.save(pickled := io.BytesIO(), np.array([CODE], object))
    newer = json.dumps(json.loads(members["content.json"]) | {"format": archive.FORMAT + 1})
    cases = [
        (claiming(zipped(members | {"0.npy": array}), 2**31), "unpacks to more than the limit"),
        (claiming(zipped(members | {"0.npy": bytes(2**27)}), 100), "damaged"),
        (zipped(members | {"0.npy": header((10**12,))}), "claims the shape"),
        (zipped(members | {"0.npy": header((2**24,)) + bytes(2**27)}), "more than the memory"),
        (zipped(members | {"0.npy": pickled.getvalue()}), "never loaded"),
        (zipped(members | {"0.npy": array}, zipfile.ZIP_BZIP2), "compression"),
        (zipped({"content.json": " " * 2**24}), "larger than any"),
        (zipped({"content.json": "[" * 10**5}), "damaged"),
        (zipped({"content.json": '{"format": "3"}'}), "format must be a whole number"),
        (zipped({"content.json": '{"format": 3}'}), "neither a discovery nor a fit"),
        (zipped({"x.npy": array}), "of another kind"),
        (zipped(members | {"0.npy": array, "content.json": newer}), "upgrade latentlaw"),
        (zipped(members | {"0.npy": array}), specimen("short")[1].verdict),
    ]
    for i, (content, _) in enumerate(cases):
        (tmp_path / f"{i}.zip").write_bytes(content)
    command = [sys.executable, "-c", CAPPED, *(f"{i}.zip" for i in range(len(cases)))]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    for line, (_, message) in zip(done.stdout.splitlines(), cases, strict=True):
        assert message in line
