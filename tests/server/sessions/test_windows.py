from datetime import UTC, datetime

import pytest

from stopwise.errors import DesignError
from stopwise.server.sessions.windows import read_time


@pytest.mark.parametrize(
    "text",
    [
        "2031-03-24 17:00",
        "2031-03-24T16:00Z",
        "2031-03-24 11:00:00-05:00",
        "2031/3/24 17:00",
        "24/03/2031 17:00",
        "24.03.2031 17:00:00",
        "3/24/2031 17:00",
        "3/24/31 5:00 PM",
        "3/24/2031 5:00:00\N{NARROW NO-BREAK SPACE}pm",
        "24-Mar-2031 17:00",
        "Mar 24, 2031 5:00 PM",
    ],
)
def test_times_are_read_as_spreadsheets_save_them(text):
    assert read_time("closes_at", text, "Europe/Paris") == datetime(2031, 3, 24, 16, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("text", "zone", "why"),
    [
        ("2031-03-24 17:00", None, "no time zone"),
        ("3/4/2031 17:00", "UTC", "several dates"),
        ("24/03/31 17:00", "UTC", "several dates"),
        ("2031-03-24", "UTC", "start or its end"),
        ("2031-03-24 00:00:00", "UTC", "start or its end"),
        ("2031-03-30 02:30", "Europe/Paris", "clocks change"),
        ("2031-10-26 02:30", "Europe/Paris", "clocks change"),
        *((text, "UTC", "not understood") for text in ("1899-12-31 09:00:00", "47931.7", "", "3/24/2031 17:00 -05:00")),
        *(("2031-03-24 17:00", zone, "not a time zone") for zone in ("EST", "Etc/GMT-1", "Paris", "America/Indiana")),
    ],
)
def test_nothing_about_a_time_is_guessed(text, zone, why):
    with pytest.raises(DesignError, match=why):
        read_time("closes_at", text, zone)
