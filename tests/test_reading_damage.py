"""A cut, corrupt or oversized NPZ or XLSX gets a quick ValueError, in little memory."""

import io
import random
import struct
import subprocess
import sys
import zipfile
import zlib

import latentlaw as ll
import numpy as np
import pandas as pd
import pytest

SHEET = "xl/worksheets/sheet1.xml"
CAPPED = """
import resource, sys, openpyxl
from latentlaw import read
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**26,) * 2)
for path in sys.argv[1:]:
    try:
        print(read(path, time=0, observed="x"))
    except ValueError as error:
        print(error)
"""


def whole(path):
    x = np.cos(np.arange(50))
    if path.suffix == ".npz":
        np.savez_compressed(path, x=x)
    else:
        pd.DataFrame({"x": x}).to_excel(path, index=False)
    return x


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def claiming(archive, size, crc=None):
    """The archive, with another size and checksum stated for its last member."""
    edited, entry = bytearray(archive), archive.rindex(b"PK\1\2")
    struct.pack_into("<I", edited, entry + 24, size)
    if crc is not None:
        struct.pack_into("<I", edited, entry + 16, crc)
    return edited


def header(shape, kind="<f8"):
    fields = {"descr": kind, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(buffer := io.BytesIO(), fields)
    return buffer.getvalue()


@pytest.mark.parametrize("name", ["a.npz", "a.xlsx"])
def test_damage_anywhere_is_refused_or_harmless(name, tmp_path):
    x, rng = whole(path := tmp_path / name), random.Random(0)
    content = path.read_bytes()
    for cut in range(0, len(content), len(content) // 20):
        path.write_bytes(content[:cut])
        with pytest.raises(ValueError, match="cut short"):
            ll.read(path, dt=1, observed="x")
    for _ in range(100):
        edited = bytearray(content)
        edited[rng.randrange(len(content))] ^= 1 << rng.randrange(8)
        path.write_bytes(edited)
        try:
            np.testing.assert_allclose(ll.read(path, dt=1, observed="x").x[:, 0], x)
        except ValueError as error:
            assert type(error) is ValueError


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on memory")
def test_a_file_that_lies_about_its_size_is_refused_under_a_memory_cap(tmp_path):
    whole(tmp_path / "a.xlsx")
    with zipfile.ZipFile(tmp_path / "a.xlsx") as archive:
        book = {name: archive.read(name) for name in archive.namelist()}
    styles, zeros = book.pop("xl/styles.xml"), bytes(80 * 2**20)
    padded = zipped(book | {"xl/styles.xml": styles + zeros})
    large = zipped({"x.npy": header((len(zeros) // 8,)) + zeros})
    far = book[SHEET].replace(b'<row r="51"', b'<row r="2000000000"')
    cases = {
        "shape.npz": (zipped({"x.npy": header((10**10,))}), "claims the shape"),
        "empty items.npz": (zipped({"x.npy": header((10**12,), "<U0")}), "claims the shape"),
        "objects.npz": (zipped({"x.npy": header((1,), "|O")}), "Python objects"),
        "overstated.npz": (claiming(zipped({"x.npy": header((10**8,))}), 10**9), "stated size"),
        "understated.npz": (claiming(large, 200), "damaged"),
        "oversized.npz": (claiming(large, 2**31), "limit of 1 GiB"),
        "large.npz": (large, "more than the memory holds"),
        "bzip2.npz": (zipped({"x.npy": header((0,))}, zipfile.ZIP_BZIP2), "compression"),
        "padded.xlsx": (padded, "times its size"),
        "understated.xlsx": (claiming(padded, len(styles), zlib.crc32(styles)), "damaged"),
        "oversized.xlsx": (claiming(padded, 2**31), "limit of 1 GiB"),
        "far.xlsx": (zipped(book | {"xl/styles.xml": styles, SHEET: far}), "more rows"),
    }
    for name, (content, _) in cases.items():
        (tmp_path / name).write_bytes(content)
    command = [sys.executable, "-c", CAPPED, *cases]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    for line, (name, (_, cause)) in zip(done.stdout.splitlines(), cases.items(), strict=True):
        assert name in line and cause in line
