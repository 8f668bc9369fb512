"""Times as people write them give the right seconds, or a message where they could be two."""

import latentlaw as ll
import numpy as np
import pandas as pd
import pytest

DAY = 86400


def read(stamps, **options):
    frame = pd.DataFrame({"t": stamps, "x": np.arange(len(stamps))})
    return ll.read(frame, time="t", observed="x", **options).t.tolist()


@pytest.mark.parametrize(
    ("stamps", "step"),
    [
        ("00:00.0|00:00.5|00:01.0", 0.5),
        ("59:59,5|00:00,0|00:00,5", 0.5),
        ("74:59.5|75:00.0|75:00.5", 0.5),
        ("23:59:59.5|00:00:00|00:00:00.5", 0.5),
        ("23:00:00|24:00:00|25:00:00", 3600),
        ("11:59 PM|12:00 AM|12:01 AM", 60),
        ("0 days 23:00:00|1 days 00:00:00|1 days 01:00:00", 3600),
        ("20200130|20200131|20200201", DAY),
        ("20200131235958|20200131235959|20200201000000", 1),
        ("105958|105959|110000", 1),
        ("15/01/24|16/01/24|17/01/24", DAY),
        ("01/15/24|01/16/24|01/17/24", DAY),
        ("15-01-24|16-01-24|17-01-24", DAY),
        ("24-01-01|24-01-02|24-01-03", DAY),
        ("24/01/30|24/01/31|24/02/01", DAY),
        ("31.12.99|01.01.00|02.01.00", DAY),
        ("30-May-2024|31-May-2024|01-Jun-2024", DAY),
        ("30-May-24|31-May-24|01-Jun-24", DAY),
        ("July 1st, 2024|July 2nd, 2024|July 3rd, 2024", DAY),
        ("Jul 2024|Aug 2024|Sep 2024", 31 * DAY),
        ("2024-01-01 11:00:00 PM|2024-01-02 12:00:00 AM|2024-01-02 01:00:00 AM", 3600),
        ("2024-01-01 10:00:00 UTC|2024-01-01 10:00:01 UTC|2024-01-01 10:00:02 UTC", 1),
        ("31.03.2024 01:00 +01:00|31.03.2024 03:00 +02:00|31.03.2024 04:00 +02:00", 3600),
        ("Mon Jan 15 23:59:59 2024|Tue Jan 16 00:00:00 2024|Tue Jan 16 00:00:01 2024", 1),
        ("2020-06-05 22:08:28:900|2020-06-05 22:08:29:000|2020-06-05 22:08:29:100", 0.1),
        ("23:00:00 20/05/2024|00:00:00 21/05/2024|01:00:00 21/05/2024", 3600),
        ("31/05/2024 23h00|01/06/2024 00h00|01/06/2024 01h00", 3600),
        ("05/31/2024 11PM|06/01/2024 12AM|06/01/2024 1AM", 3600),
        ("01/02/2024 10:00|01/02/2024 10:01|01/02/2024 10:02", 60),
    ],
)
def test_written_times_become_seconds(stamps, step):
    assert read(stamps.split("|")) == [0, step, 2 * step]


@pytest.mark.parametrize(
    ("stamps", "spelling", "step"),
    [
        ("01:30|01:31|01:32", "%M:%S", 1),
        ("23:59|00:00|00:01", "%H:%M", 60),
        ("01/02/2024|02/02/2024|03/02/2024", "%d/%m/%Y", DAY),
        ("24/01/01|24/01/02|24/01/03", "%y/%m/%d", DAY),
        ("01-01-21|01-01-22|01-01-23", "%d-%m-%y", 365 * DAY),
    ],
)
def test_times_with_two_readings_need_their_format(stamps, spelling, step):
    with pytest.raises(ValueError, match="t on row 1 .*time_format="):
        read(stamps.split("|"))
    assert read(stamps.split("|"), time_format=spelling) == [0, step, 2 * step]


def test_numbers_that_only_resemble_dates_stay_numbers():
    for stamps in ([20200101, 20200102, 20200105], [100000, 100100, 100200], [1958, 1959, 2000]):
        assert read(stamps) == stamps
    assert read([105958, 105959, 110000], time_format="number") == [105958, 105959, 110000]


def test_only_a_clock_that_runs_on_is_carried_over():
    with pytest.raises(ValueError, match="goes backwards"):
        read(["45:00.0", "45:00.5", "00:00.0", "00:00.5"])
    stamps = np.repeat(["23:59:59", "00:00:00", "00:00:01"], 2)
    frame = pd.DataFrame({"t": stamps, "x": range(6), "id": [1, 2] * 3})
    assert ll.read(frame, time="t", observed="x", run="id").t.tolist() == [0, 0, 1, 1, 2, 2]


@pytest.mark.parametrize(
    "stamps",
    [
        "10:00:00|soon|10:00:02",
        "15/01/24|32/01/24|17/01/24",
        "2024-01-01 10:00:00|10:00:01|2024-01-01 10:00:02",
        "2024-03-31 01:00 CET|2024-03-31 03:00 CEST|2024-03-31 04:00 CEST",
    ],
)
def test_the_one_bad_time_is_named(stamps):
    with pytest.raises(ValueError, match="t on row 2"):
        read(stamps.split("|"))
