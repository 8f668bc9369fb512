"""A file as people really save it reads like a clean one, or is refused with the cause."""

import latentlaw as ll
import numpy as np
import pytest

CLEAN = "t,x\n0,1.5\n0.5,-2.25\n1,3\n1.5,0.125\n"
X = [1.5, -2.25, 3, 0.125]
COMMAS = CLEAN.replace(",", ";").replace(".", ",")
SAME = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "padded with spaces": "  " + CLEAN.replace(",", "   ").replace("\n", " \n  "),
    "semicolons and decimal commas": "sep=;\n" + COMMAS,
    "spaces and decimal commas": COMMAS.replace(";", " "),
    "quoted decimal commas": '"' + COMMAS.strip().replace(";", '","').replace("\n", '"\n"') + '"',
    "mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title, comments and empty rows": "Swing 3, 2024\n\n# rig A\n"
    + CLEAN.replace("\n1,", "\n\n,\n# hm\n1,"),
    "commented header": "# " + CLEAN,
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "case and stray spaces": CLEAN.replace("t,x", " T , X ").replace(",3", ", 3 "),
    "a text column": 'note,t,x\n"a, b",0,1.5\nok,0.5,-2.25\n,1,3\n"two\nlines",1.5,0.125\n',
    "a minus sign": CLEAN.replace("-", "−"),
    "dates": "t,x\n" + "".join(f"2024-02-01 10:00:{i / 2:04.1f},{x}\n" for i, x in enumerate(X)),
    "clock times": "t,x\n" + "".join(f"10:00:{i / 2:04.1f},{x}\n" for i, x in enumerate(X)),
}


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **options):
        (path := tmp_path / "table.csv").write_bytes(text.encode(encoding))
        return ll.read(path, **({"time": "t", "observed": "x"} | options))

    return read


@pytest.mark.parametrize("variant", SAME)
def test_a_variant_reads_like_the_clean_file(read, variant):
    recording = read(SAME[variant])
    assert (recording.t.tolist(), recording.x[:, 0].tolist()) == ([0, 0.5, 1, 1.5], X)


def test_columns_go_by_position_and_time_may_be_absent(read):
    assert read(CLEAN[4:], time=0, observed=1).x[:, 0].tolist() == X
    assert read(CLEAN, time=0, observed=[1]).names == ("x",)
    single = read("x\n1,5\n-2,25\n3\n0,125\n", time=None, dt=2)
    assert (single.t.tolist(), single.x[:, 0].tolist()) == ([0, 2, 4, 6], X)
    assert read(CLEAN, rows=(1, 3)).x[:, 0].tolist() == X[1:3]


def test_npz_reads_like_text(tmp_path):
    np.savez(tmp_path / "a.npz", T=np.arange(4), x=X, other=np.ones((2, 2)))
    assert ll.read(tmp_path / "a.npz", time="t", observed="x").x[:, 0].tolist() == X


def test_runs_may_differ_in_length_and_be_interleaved(read):
    recording = read("t,x,id\n0,1,b\n0,5,a\n1,2,b\n1,6,a\n2,3,b\n", run="id")
    assert [recording.x[rows, 0].tolist() for rows in recording.runs] == [[1, 2, 3], [5, 6]]


def test_a_blank_never_becomes_zero(read):
    recording = read(CLEAN.replace("-2.25", "").replace(",3", ",NA"))
    assert np.isnan(recording.x[1:3]).all() and "Blank cells: 2" in repr(recording)


def test_a_spreadsheets_missing_value_is_no_comment(read):
    recording = read("x,y\n1,0\n#N/A,0\n3,0\n4,0\n", time=None, dt=1)
    np.testing.assert_array_equal(recording.x[:, 0], [1, np.nan, 3, 4])


def test_an_empty_row_in_a_single_column_is_a_blank_sample(read):
    recording = read("x\n1\n2\n\n4\n5\n\n", time=None, dt=1)
    assert recording.t[~np.isnan(recording.x[:, 0])].tolist() == [0, 1, 3, 4]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CLEAN.replace("\n1,", "\n0.5,"), {}, "t repeats on line 4"),
        (CLEAN.replace("\n1,", "\n0.2,"), {}, "t goes backwards on line 4"),
        (CLEAN.replace(",3", ",inf"), {}, "x is infinite on line 4"),
        (CLEAN.replace(",3", ",3 V"), {}, "x on line 4 is '3 V'"),
        (CLEAN.replace(",3", ",3,5"), {}, "line 4 has 3 cells"),
        ("t,x\n0,2\n1,2\n2,2\n", {}, "x is constant"),
        ("t,angle\n0,1\n1,2\n", {"observed": "angel"}, "did you mean 'angle'"),
        ("t,x\n", {}, "too little data"),
        ("a,t,x\nb,0,1\nb,1,2\nTotal,2,3\n", {}, "line 4 is a row of totals"),
        ("t;x\n0;1,234\n1;2,345\n", {}, "decimals or thousands"),
        ("t,x\n01/02/2024,1\n02/02/2024,2\n03/02/2024,4\n", {}, "day and month"),
        ("%t x\n0 0 1\n0 1 2\n", {}, "by position"),
        ("t x y\n0 1 2\n1 3\n2 4 5\n", {}, "line 3 has 2 cells"),
        (CLEAN, {"observed": 5}, "no column 5"),
        (CLEAN, {"time": None}, "time=.*dt="),
        (CLEAN, {"encoding": "utf-16"}, "not UTF-8"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause_and_the_line(read, text, options, message):
    with pytest.raises(ValueError, match=message):
        read(text, **options)


def test_a_file_past_the_limit_is_refused_before_it_is_read(tmp_path):
    with open(tmp_path / "huge.csv", "wb") as file:
        file.truncate(2**30 + 1)
    with pytest.raises(ValueError, match="limit is 1 GiB"):
        ll.read(tmp_path / "huge.csv", time=0, observed=1)
