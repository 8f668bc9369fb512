"""A random table, written in a random mixture of spellings, reads back as it was."""

import csv
import io
import random
from datetime import datetime, timedelta

import latentlaw as ll
import numpy as np
import openpyxl
import pandas as pd
import pytest

NAMES = ["x", "Angle (°)", "%RH", "v_1", "CH1", "µ"]
CLOCKS = ["%M:%S.%f", "%H:%M:%S", "%I:%M:%S %p", "%Y-%m-%d %I:%M:%S %p", "%Y-%m-%dT%H:%M:%SZ"]
CLOCKS += ["%d/%m/%y %H:%M:%S", "%m/%d/%Y %H:%M:%S UTC", "%d-%b-%Y %H:%M:%S", "%Y%m%d%H%M%S"]
DAYS = ["%Y%m%d", "%Y-%m-%d", "%d/%m/%y", "%y-%m-%d", "%d-%b-%Y", "%m/%d/%Y", "%d.%m.%Y"]


def table(rng):
    """Names, values with blanks, and moments that cross a midnight and the end of a month."""
    count, names = rng.choice([20, 45, 320]), rng.sample(NAMES, rng.randint(1, 3))
    scale = rng.choice([1, 100, 10000])
    values = np.array([[round(rng.gauss(0, scale), 4) for _ in names] for _ in range(count)])
    values[rng.sample(range(2, count - 1), 3), rng.randrange(len(names))] = np.nan
    step = rng.choice([1, 2, 86400])
    start = datetime(2024, rng.randint(2, 12), 1) - timedelta(seconds=step * rng.randint(5, 15))
    return names, values, step, [start + timedelta(seconds=step * i) for i in range(count)]


def check(recording, names, values, step):
    assert recording.names == tuple(names)
    np.testing.assert_allclose(recording.t, step * np.arange(len(values)), atol=1e-6)
    np.testing.assert_allclose(recording.x, values, rtol=1e-15)


@pytest.mark.parametrize("seed", range(200))
def test_text_reads_back(seed, tmp_path):
    rng = random.Random(seed)
    names, values, step, moments = table(rng)
    separator, mark = rng.choice(",;\t|"), rng.choice(".,")
    style, blank = rng.choice(["{:.4f}", "{:+.4f}", "{:.10E}", "{:,.4f}"]), rng.choice(["", "NaN"])
    marks = str.maketrans(".,", ",." if mark == "," else ".,")
    clock = rng.choice([None, *(DAYS if step == 86400 else CLOCKS)])
    columns = {
        name: [blank if np.isnan(v) else style.format(v).translate(marks) for v in column]
        for name, column in zip(names, values.T, strict=True)
    }
    columns["t"] = [m.strftime(clock) if clock else str(step * i) for i, m in enumerate(moments)]
    if rng.random() < 0.3:
        columns["note"] = [rng.choice(["", "", "ok", 'a "b", c']) for _ in moments]
    header = rng.sample([*columns], len(columns))
    by_name = rng.random() < 0.5 or header[0] == "%RH"
    rows = [header] + [["s" if name == "t" else "m/s" for name in header]] * rng.randint(0, 1)
    rows += [[*row] for row in zip(*map(columns.get, header), strict=True)]
    rows.insert(rng.randint(4, len(rows)), [])
    ending, extra = rng.choice(["\n", "\r\n", "\r", "\r\r\n"]), [""] * rng.randint(0, 1)
    text = io.StringIO()
    text.write(rng.choice(["", "# rig A\n", "Swing\n\n", f"Rate{separator}100\n"]))
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting)
    writer.writerows(row and row + extra for row in rows)
    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
    (path := tmp_path / "table.csv").write_bytes(text.getvalue().encode(encoding))
    column = str if by_name else header.index
    options = {"time": column("t")} if rng.random() < 0.8 else {"dt": step}
    options["encoding"] = encoding.removesuffix("-sig")
    check(ll.read(path, observed=[*map(column, names)], **options), names, values, step)


@pytest.mark.parametrize("seed", range(24))
def test_a_frame_a_workbook_and_an_npz_read_back(seed, tmp_path):
    rng = random.Random(seed)
    names, values, step, moments = table(rng)
    frame, stamps = pd.DataFrame(values, columns=names), pd.Series(moments)
    elapsed = stamps - stamps[0]
    frame["t"] = rng.choice([stamps, elapsed, elapsed.dt.total_seconds(), stamps.astype(str)])
    sources = [frame, frame.set_index("t"), frame.convert_dtypes(), frame.astype(object)]
    arrays = {name: np.array(frame[name].tolist()) for name in names}
    t = frame["t"].to_numpy()
    np.savez_compressed(tmp_path / "a.npz", **arrays, t=t.astype(str) if t.dtype == object else t)
    book = openpyxl.Workbook()
    book.active.append(["Notes only"])
    sheet, margin = book.create_sheet("Data"), [None] * rng.randint(0, 2)
    for row in [*[["Swing"], []] * rng.randint(0, 1), [*frame], *frame.itertuples(index=False)]:
        sheet.append(margin + [None if pd.isna(cell) else cell for cell in row])
    book.save(tmp_path / "a.xlsx")
    for source in (*sources, tmp_path / "a.npz", tmp_path / "a.xlsx"):
        check(ll.read(source, time="t", observed=names), names, values, step)


def test_a_frames_labels_are_not_mistaken_for_positions():
    frame = pd.DataFrame(np.arange(9).reshape(3, 3))
    assert ll.read(frame, time="index", observed=1).x[:, 0].tolist() == [1, 4, 7]
    assert ll.read(frame[[1, 2]], dt=1, observed="1").x[:, 0].tolist() == [1, 4, 7]
    with pytest.raises(ValueError, match="also the label"):
        ll.read(frame[[1, 2]], dt=1, observed=1)


def test_two_sheets_with_the_columns_need_a_choice(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        for name, x in (("first", [1, 2]), ("second", [3, 4])):
            pd.DataFrame({"x": x}).to_excel(book, sheet_name=name)
    for sheet in ("Second", 1):
        assert ll.read(path, dt=1, observed="x", sheet=sheet).x[:, 0].tolist() == [3, 4]
    for sheet in (None, "third"):
        with pytest.raises(ValueError, match="sheet="):
            ll.read(path, dt=1, observed="x", sheet=sheet)
