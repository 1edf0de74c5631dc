"""When a link may be used, and reading the times that say so. Nothing about a time is guessed."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime, time
from functools import lru_cache
from itertools import product
from zoneinfo import ZoneInfo

from fastapi import HTTPException

from stopwise.design.design import Design
from stopwise.errors import DesignError
from stopwise.server.storage.records import SessionRow

# As spreadsheets save them, once each separator is a space.
_DAYS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d", "%d %b %Y", "%d %b %y", "%b %d %Y")
_HOURS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_YEARS = range(1971, 3000)  # A spreadsheet puts an hour without its day in 1899.
_FIRST_LIKELY_YEAR = 2020  # So 14/03/31 is not in 2014.
_WHY_SHUT = {
    "early": "The test has not opened yet.",
    "closed": "The test has closed.",
    "no_attempts": "This person has used all their attempts at the test.",
    "too_soon": "It is too soon after this person's last attempt. The test can be taken again from {}.",
}


@lru_cache(maxsize=1_000)
def read_time(field: str, text: str | None, time_zone: str | None) -> float | None:
    """Seconds since 1970 for the text of `opens_at` or `closes_at`. Its own offset, if it has one, comes first."""
    zone = _zone(time_zone) if time_zone else None
    if text is None:
        return None
    readings = {reading for reading in _readings(text) if reading.year in _YEARS}
    if len(readings) != 1:
        fault = "could be several dates" if readings else "is not understood"
        raise DesignError(f"{field} {text!r} {fault}. Write it as year-month-day and hour, like 2031-03-24 17:00.")
    (moment,) = readings
    if moment.tzinfo is None:
        if zone is None:
            raise DesignError(f"{field} has no time zone. Give a time_zone such as Europe/Paris.")
        # A spreadsheet saves a day without an hour as its first moment.
        if field == "closes_at" and moment.time() == time.min:
            raise DesignError(f"{field} {text!r} could mean that day's start or its end. Give an hour, such as 23:59.")
        moment = moment.replace(tzinfo=zone)
        if moment.utcoffset() != moment.replace(fold=1).utcoffset():
            raise DesignError(f"{field} {text!r} is skipped or repeated when the clocks change. Give another hour.")
    return moment.timestamp()


def _readings(text: str) -> list[datetime]:
    with suppress(ValueError):
        return [datetime.fromisoformat(text)]
    readings, spaced = [], re.sub(r"[-/.,\s]+", " ", text)
    for day, hour in product(_DAYS, _HOURS):
        with suppress(ValueError):
            readings.append(datetime.strptime(spaced, day + hour))
    return [reading for reading in readings if reading.year >= _FIRST_LIKELY_YEAR]


def _zone(name: str) -> ZoneInfo:
    # An abbreviation such as EST knows no summer time, and Etc/GMT+1 is an hour behind GMT.
    if re.fullmatch(r"UTC|\w+/[\w/-]+(?<!\d)", name):
        with suppress(KeyError, ValueError, OSError):
            return ZoneInfo(name)
    raise DesignError(f"{name!r} is not a time zone. Give UTC, or a name such as Europe/Paris or America/New_York.")


def check_order(row: SessionRow) -> None:
    if row.opens_at and row.closes_at and row.closes_at <= row.opens_at:
        raise DesignError("The link would close before it opens.")


def time_allowed(design: Design, extra_time: float) -> float | None:
    limit: float | None = design.delivery.time_limit
    if extra_time and not limit:
        raise DesignError(f"{design.name} has no time limit, so it takes no extra_time.")
    return limit and limit + extra_time


def check_not_cancelled(row: SessionRow) -> None:
    if row.cancelled_at:
        raise HTTPException(410, "The test was cancelled.")


def check_admitted(row: SessionRow, token_hash: str | None) -> None:
    """Refuse to go on with a session. `token_hash` is that of the request's token, or None for the operator."""
    if token_hash not in (None, row.token_hash):
        raise HTTPException(401, "This link has been replaced.")
    check_not_cancelled(row)
    if why := row.shut:
        raise HTTPException(403, _WHY_SHUT[why].format(datetime.fromtimestamp(math.ceil(row.opens_at or 0), UTC)))
