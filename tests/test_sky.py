"""Notebook 09's own code, held to its targets: from two longitudes to the inverse square."""

import runpy

import matplotlib.pyplot as plt
import numpy as np
import pytest
from latentlaw.companion.notebook import Run
from latentlaw.support import workers

pytestmark = pytest.mark.slow  # nbval holds the notebook's own table of scores
each = pytest.mark.parametrize("case", ["no noise", "10′ of noise"])


@pytest.fixture(scope="module")
def notebook(root):
    with pytest.MonkeyPatch.context() as patch, workers.one_thread(), plt.rc_context():
        patch.setattr(Run, "show", lambda _, figure, name: plt.close(figure))
        return runpy.run_path(str(root / "notebooks" / "09_real_sky.py"))


@each
def test_the_longitudes_give_two_turning_angles_and_a_bearing(notebook, case):
    found = notebook["results"][case][0]
    circles = found.law or found.approximation
    assert "atan2" in str(circles)
    assert [1 / f for f in circles.frequencies] == pytest.approx([686.98, 365.256], rel=2e-3)


@each
def test_the_orbits_meet_every_target(notebook, case):
    error, earth, mars, exponent, gm = notebook["scores"][case]
    assert error <= 2
    assert [earth, mars] == pytest.approx([1, 1], abs=0.03)
    assert exponent == pytest.approx(-2, abs=0.02)
    assert gm == pytest.approx(1, abs=0.005)


@each
def test_discover_states_the_inverse_square_with_one_gm(notebook, case):
    found = notebook["results"][case][2]
    assert found.verdict == "law"
    gm = [-constant.value for constant in found.law.constants]
    assert gm == pytest.approx([4 * np.pi**2] * 2, rel=0.005)
    assert gm[0] == pytest.approx(gm[1], rel=0.005)
    _, ax, _, ay = found.law.function()(0, [3, 0, -4, 0])  # far outside both orbits
    assert [ax, ay] == pytest.approx([-gm[0] * 3 / 125, gm[1] * 4 / 125])


def test_the_held_out_years_change_nothing(notebook):
    longitudes = notebook["sky"].x.copy()
    longitudes[notebook["held_out"]] = np.nan
    assert not np.isnan(notebook["monthly"](longitudes).x).any()
    orbits = notebook["recover"](notebook["circles"], longitudes)[-1]
    np.testing.assert_allclose(orbits.c, notebook["orbits"].c, atol=1e-10)
