import zipfile

import latentlaw as ll
import numpy as np
import pytest
from benchmarks import circuit, recordings
from latentlaw.data.windows import cut
from latentlaw.discovery.baseline import DelayModel
from latentlaw.support import archive
from latentlaw.support.tables import Table
from latentlaw.systems.toys import swing

slow = pytest.mark.slow
NAME = r"$a_b$ | \x (°)"


@pytest.fixture(scope="module")
def pendulum():
    t, x = swing(1, rows=720)
    x[[40, 300, 301]] = np.nan
    kept = np.r_[:150, 170:720]
    recording = ll.Recording(1.7e9 + t[kept], x[kept], names=[NAME])
    return recording, ll.discover(recording, steps=20, progress=False, device="cpu")


def test_a_noisy_jittered_recording_with_gaps_gives_its_law(pendulum):
    recording, found = pendulum
    assert found.dimension == 2
    assert recordings.sine_coefficient(found.law) == pytest.approx(-9.81, rel=0.01)
    assert found.law.frequencies == pytest.approx([9.81**0.5 / (2 * np.pi)], rel=0.01)
    assert found.forecasts.errors["law"][0] < 0.02
    assert "linear delay model" in repr(found)
    assert list(found.table(recording)) == ["run", "time", NAME, f"{NAME}'"]
    assert np.nanstd(found.predict(recording)[0] - recording.x) < 0.012


def test_a_forecast_does_not_depend_on_later_observations(pendulum):
    recording, found = pendulum
    altered = ll.Recording(recording.t, np.where(np.arange(700) < 50, recording.x[:, 0], 0.3))
    np.testing.assert_array_equal(found.predict(recording, 50), found.predict(altered, 50))
    data = cut(recording).data
    other = data.replace(x=np.where(np.arange(len(data.t))[:, None] < 20, data.x, 0.3))
    for model in (found.law, DelayModel.fit(data, 20)):
        np.testing.assert_array_equal(model.predict(data[:4], 20), model.predict(other[:4], 20))


def test_a_recording_is_continued_past_its_end(pendulum):
    recording, found = pendulum
    past = ll.Recording(recording.t[:600], recording.x[:600])
    assert np.abs(found.forecast(past, recording.t[600:])[0] - recording.x[600:]).max() < 0.06


def test_a_users_name_stays_text(pendulum):
    assert r"\text{\$a\_b\$ \textbar{} \textbackslash{}x (°)}" in pendulum[1].law.latex()
    assert r"\$a\_b\$ \| \\x" in Table([NAME], []).markdown()


def test_no_row_serves_two_parts_and_the_test_part_is_the_end():
    t = np.arange(3000.0)
    windows = cut(ll.Recording(t, np.c_[t, np.sin(t / 9)]))
    rows = {
        p: set(windows.data.part(p).x[..., 0].round().ravel())
        for p in ("train", "validation", "test")
    }
    assert sum(map(len, rows.values())) == len(set.union(*rows.values()))
    assert min(rows["test"]) > max(rows["train"] | rows["validation"])
    assert windows.decimation == 2
    joined = set(windows.joined.x[..., 0].round().ravel())
    assert len(joined) > 2500 and max(joined) < min(rows["test"])


def test_wrapped_angles_are_unwrapped_and_a_square_wave_is_not():
    t = np.arange(400.0)
    x = np.c_[(0.2 * t) % (2 * np.pi), (7 * t) % 360, 5.0 * (t // 20 % 2), 3 * np.sin(t / 5)]
    recording = ll.Recording(t, x)
    assert recording.turns.tolist() == [2 * np.pi, 360, 0, 0]
    np.testing.assert_allclose(recording.unwrapped[:, :2], np.c_[0.2 * t, 7 * t], atol=1e-9)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    archive.write_archive(path := tmp_path / "kept.zip", {"a": np.arange(3)})
    with pytest.raises(ValueError):
        archive.write_archive(path, {"a": np.array([object()])})
    assert archive.read_archive(path)["a"].tolist() == [0, 1, 2]
    assert list(tmp_path.iterdir()) == [path]


def test_a_damaged_or_newer_file_is_refused(tmp_path):
    (tmp_path / "damaged").write_text("no")
    with zipfile.ZipFile(tmp_path / "newer", "w") as archive:
        archive.writestr("content.json", '{"format": 99}')
    for name, message in (("damaged", "damaged"), ("newer", "upgrade")):
        with pytest.raises(ValueError, match=message):
            ll.load(tmp_path / name)


def test_lynx_and_hare_settle_no_law(realdata):
    counts = ll.read(realdata / "hudson-bay-lynx-hare.csv", time="year", observed=["lynx", "hare"])
    found = ll.discover(counts)
    assert found.law is None and found.approximation.dimension == 2
    assert "used whole" in repr(found)


@slow
def test_four_lengths_give_g_over_l(realdata):
    assert recordings.lengths(realdata)[1]["g"] == pytest.approx(9.8, rel=0.01)


@slow
def test_a_pendulum_in_pixels_has_two_variables(realdata):
    assert recordings.circle(realdata)[0].dimension == 2


@slow
def test_one_voltage_of_the_circuit_gives_the_other(realdata):
    facts = circuit.attempt(*circuit.voltages(realdata))
    assert facts["dimension"] == 3 and facts["r2"] >= 0.99


@slow
def test_the_rig_pendulum_gives_a_sine_law_and_its_velocity(realdata):
    found, figures = recordings.rig(realdata)
    assert found.dimension == 2 and figures["r2"] > 0.99
    assert figures["sine"] == pytest.approx(64.22, rel=0.01)


@slow
def test_the_wilberforce_gyroscope_reveals_a_second_oscillator(realdata):
    found, figures = recordings.wilberforce(realdata)
    assert found.dimension == 4
    assert figures == pytest.approx({"slow": 0.410, "fast": 0.543}, rel=0.02)


@slow
@pytest.mark.parametrize(("unit", "origin"), [(1, 0), (1000, 0), (1, 1.7e9)])
def test_a_pendulum_with_gaps_gives_one_law_in_any_unit_of_time(realdata, unit, origin):
    found, figures = recordings.gaps(realdata, unit, origin)
    assert found.dimension == 2
    assert figures["sine"] == pytest.approx(-1.356, rel=0.01)


@slow
def test_the_tanks_are_forecast_over_a_whole_new_run(realdata):
    found, figures = recordings.tanks(realdata, seeds=[0])
    assert figures["rmse"] < 0.4
    driven = ll.read(realdata / "cascaded_tanks.csv", dt=4, observed="yVal", control="uVal")
    with pytest.raises(ValueError, match="control ends"):
        found.forecast(driven, [5000.0])
