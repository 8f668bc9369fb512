"""A file as people really save it reads like a clean one, or is refused with the cause."""

import latentlaw as ll
import numpy as np
import pytest

CLEAN = "t,x\n0,1.5\n0.5,-2.25\n1,3\n1.5,0.125\n"
X = [1.5, -2.25, 3, 0.125]
COMMAS = CLEAN.replace(",", ";").replace(".", ",")
DEGREES = CLEAN.replace("x", "x (°)")
COUNTED = {"time": None, "dt": 0.5}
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
    def read(text, saved_as="utf-8", **options):
        (path := tmp_path / "table.csv").write_bytes(text.encode(saved_as))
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


def test_a_row_of_empty_cells_keeps_its_place_when_rows_are_counted(read):
    recording = read("x,y\n1,0\n,\n,\n\n4,0\n5,0\n,\n", **COUNTED)
    np.testing.assert_array_equal(recording.x[:, 0], [1, np.nan, np.nan, 4, 5])
    runs = read("x,id\n1,a\n,\n3,a\n4,a\n,\n5,b\n6,b\n", run="id", **COUNTED)
    np.testing.assert_array_equal(runs.x[:, 0], [1, np.nan, 3, 4, 5, 6])


@pytest.mark.parametrize(
    ("head", "row", "name", "position"),
    [
        ("", "{comma}\n", "column0", 0),
        ("x\n", "{comma}\n", "x", 0),
        ("x\r\r\n", "{x}\r\r\n", "x", 0),
        ("t,x\ns,m\n", "{i},{x}\n", "x", 1),
        ("t,x\n(s),[furlong]\n", "{i},{x}\n", "x", 1),
        ("Operator,lab\nt,V\n", "{i},{x}\n", "V", 1),
        ("X,CH1,Start,Increment,\nSequence,Volt,-3e-03,5e-02,\n", "{i},{x},\n", "CH1", 1),
        (
            "LabVIEW Measurement\t\nWriter_Version\t2\nSamples\t40\t40\t\nDelta_X\t0.5\t0.5\t\n"
            "***End_of_Header***\t\t\t\nX_Value\tVoltage_0\tVoltage_1\tComment\n",
            "\t{x}\t{i}\n",
            "Voltage_0",
            1,
        ),
    ],
)
def test_an_instruments_file_reads_by_name_and_by_position(read, head, row, name, position):
    values = X * 10
    rows = (row.format(i=i, x=x, comma=str(x).replace(".", ",")) for i, x in enumerate(values))
    text, options = head + "".join(rows), COUNTED | {"decimal": "," if "comma" in row else None}
    for observed in (position, np.int64(position), name if head else position):
        recording = read(text, observed=observed, **options)
        assert (recording.names, recording.x[:, 0].tolist()) == ((name,), values)


@pytest.mark.parametrize("name", ["%RH", "# of cells", "#"])
def test_a_name_may_begin_like_a_comment(read, name):
    assert read(f"{name},t\n1.5,0\n% wet\n2,1\n", observed=name).x[:, 0].tolist() == [1.5, 2]


def test_columns_of_one_name_are_told_apart_by_position(read):
    text = "#multi:\n,mass A,,mass B,\nt,x,y,x,y,\n0.0,1,9,5,9,\n0.5,2,9,6,9,\n"
    recording = read(text, time=0, observed=np.array([1, 3]))
    assert (recording.names, recording.x.tolist()) == (("x_1", "x_3"), [[1, 5], [2, 6]])


def test_a_first_row_of_0_and_1_is_a_sample_if_it_fits_or_if_told(read):
    decay = "".join(f"{t:g},{np.exp(-t):g}\n" for t in np.arange(20) / 10)
    assert read(decay, time=0, observed=1).x[0, 0] == 1
    numbered = "0,1\n" + CLEAN[4:]
    assert read(numbered, time=0, observed=1, rows=(1, None)).x[:, 0].tolist() == X
    assert read(numbered, time="0", observed="1").x[:, 0].tolist() == X


@pytest.mark.parametrize("head", ["", "t,x,late,a,b\n", "Rate,100\n\n"])
def test_a_sample_with_blanks_and_notes_is_not_taken_for_the_header(read, head):
    rows = (f"{i},{x},{i if i > 1 else ''},ok,ok\n" for i, x in enumerate(X * 2))
    assert read(head + "".join(rows), observed=1, **COUNTED).x[:, 0].tolist() == X * 2


def test_another_encoding_does_no_harm_outside_the_wanted_columns(read):
    assert read("# 20 °C\n" + CLEAN, saved_as="cp1252").x[:, 0].tolist() == X


def test_a_list_of_files_is_runs_with_a_control_value_each(tmp_path):
    (a := tmp_path / "a.csv").write_text("t,x,u\n0,1,7\n1,2,8\n2,3,9\n")
    (b := tmp_path / "b.csv").write_text("u;x;t\n7;4,5;0\n7;5;1\n")
    recording = ll.read([a, b], time="t", observed="x", control=["u", {"L": [1.47, 1.15]}])
    assert [recording.x[rows, 0].tolist() for rows in recording.runs] == [[1, 2, 3], [4.5, 5]]
    assert recording.control_names == ("u", "L")
    assert recording.u.T.tolist() == [[7, 8, 9, 7, 7], [1.47] * 3 + [1.15] * 2]
    assert ll.read(a, time="t", observed="x", control={"L": 2}).u.tolist() == [[2]] * 3
    with pytest.raises(ValueError, match="one number for each of the 2 files"):
        ll.read([a, b], time="t", observed="x", control={"L": [1.47]})
    for text, message in (("0,1\n1,a\n", "b.csv: x on line 3"), ("0,1\n0,2\n", "3 of .*b.csv")):
        b.write_text("t,x\n" + text)
        with pytest.raises(ValueError, match=message):
            ll.read([a, b], time="t", observed="x")


def test_runs_of_one_label_in_two_files_stay_apart(tmp_path):
    (path := tmp_path / "a.csv").write_text("t,x,id\n0,1,a\n1,2,a\n0,3,b\n1,4,b\n")
    assert len(ll.read([path, path], time="t", observed="x", run="id").runs) == 4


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
        (CLEAN, {"observed": 1.0}, "a name, or a position"),
        (CLEAN, {"saved_as": "utf-16"}, "encoding="),
        (CLEAN, {"encoding": "utf-16"}, "encoding="),
        (CLEAN, {"encoding": "ansi?"}, "encoding="),
        (DEGREES, {"saved_as": "cp1252", "observed": "x (°)"}, "encoding="),
        (DEGREES, {"saved_as": "cp1252", "observed": 1}, "encoding="),
        (DEGREES, {"encoding": "cp1252", "observed": "x (°)"}, "encoding="),
        ("t,x,id\n0,1,é\n1,2,é\n2,3,è\n", {"saved_as": "cp1252", "run": "id"}, "encoding="),
        ('t,x,n\n0,1,\n1,2,"a\n2,3,\n3,4,\n', {}, "line 3 opens a quotation"),
        ('t,x,n\n0,1,\n1,2,"a\n2,3,5"\n3,4,\n', {}, "line 3 opens a quotation"),
        ('t x n\n0 1 a\n1 2 "a\n2 3 a\n3 4 a\n', {}, "line 3 opens a quotation"),
        pytest.param('t,x,n\n0,1,"a\n' + "1,2,\n" * 30000, {}, "line 2 opens", id="long quote"),
        pytest.param("t,x\n0," + "1" * 200000, {}, "not a table", id="long cell"),
        ("x\n\n1\n\n2\n\n3\n\n4\n", COUNTED, "every second line is empty"),
        ("x,y\n1,0\n,\n2,0\n,\n3,0\n", COUNTED, "every second line is empty"),
        ("1,5\n-2,25\n3,0\n", COUNTED | {"observed": 0}, "one number or two columns"),
        ("0,1\n5.0,2.0\n5.1,2.1\n5.3,2.2\n5.4,2.4\n", COUNTED | {"observed": 0}, "pandas"),
        ("0\n512\n514\n515\n517\n", COUNTED | {"observed": 0}, "pandas"),
        (",0\n0,5.0\n1,5.1\n2,5.3\n3,5.4\n", COUNTED | {"observed": 1}, "pandas"),
        ("x,id\n1,a\n2,\n3,a\n", COUNTED | {"run": "id"}, "id on line 3"),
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
