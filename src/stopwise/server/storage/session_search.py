"""Finding and counting a test's sessions, at a cost that hardly grows with how many are stored.

Sessions are indexed in groups of one status and decision. A page is the first rows of each group, merged, so no
query depends on how rare its filter is or on how deep its page lies.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple, get_args

import sqlalchemy as sa
from pydantic import BaseModel, Field

from stopwise.server.storage.database import one_view, select_stored
from stopwise.server.storage.indexed_columns import LIVE, NO_DECISION, IndexedRow, Status, search_key
from stopwise.server.storage.records import Json
from stopwise.server.storage.schema import sessions

STATUSES: tuple[Status, ...] = get_args(Status)

_PEOPLE_AT_ONCE = 400
_SESSION_ID = re.compile(rb"[0-9a-f]{24}")
_LINK = re.compile(r"/take/([0-9a-f]{24})")
_ABOVE_ANY_TEXT = b"\xff"  # UTF-8 never holds this byte.
# Adding to the name keeps SQLite from choosing its index over that of the reference.
_LIVE = sessions.select().where(
    sessions.c.reference.in_(sa.bindparam("people")),
    sessions.c.name + "" == sa.bindparam("test"),
    sessions.c.status.in_(LIVE),
)


# It holds the values themselves, since the page's last session may have moved on since.
class Place(BaseModel, extra="forbid", strict=True):
    """Where a page ended."""

    active_at: float = Field(allow_inf_nan=False)
    number: int = Field(ge=0, le=2**53)


class _Group(NamedTuple):
    status: Status
    decision: int
    holds: sa.ColumnElement[bool]


def totals(engine: sa.Engine, name: str) -> Json:
    """How many sessions have each status, and how many of the finished ones each decision, as of one moment."""
    # The condition always holds. It picks the index that is in the table's order, which PostgreSQL counts faster.
    count = sa.select(sa.func.count()).select_from(sessions).where(sessions.c.listed_at >= 0)
    totals: Json = {"sessions": 0, **dict.fromkeys(STATUSES, 0), "decisions": []}
    with one_view(engine) as connection:
        for status, decision, holds in _groups(connection, name, STATUSES):
            found = connection.scalar(count.where(holds))
            totals["sessions"] += 0 if status == "cancelled" else found
            totals[status] += found
            if decision != NO_DECISION:
                totals["decisions"].append({"decision": decision, "count": found})
    return totals


def find(
    engine: sa.Engine,
    name: str,
    limit: int,
    statuses: Collection[Status] = STATUSES,
    decision: int | None = None,
    reference: str = "",
    after: Place | None = None,
) -> list[IndexedRow]:
    """Sessions with the latest activity first.

    With the start of a `reference`, they are in the order of their references instead, and only then of their
    activity, so that person 12 is not buried under 120 to 129999. A session's whole id or link finds it too.
    """
    key = search_key(link[1] if (link := _LINK.search(reference)) else reference)
    with one_view(engine) as connection:
        groups = [group for group in _groups(connection, name, statuses) if decision in (None, group.decision)]
        queries = _matching(connection, groups, key, after) if key else [_latest(group, after) for group in groups]
        found = {
            row["id"]: IndexedRow(**row)
            for query in queries
            for row in connection.execute(query.limit(limit)).mappings()
        }
    return sorted(found.values(), key=lambda row: (key and row.search_key, -row.active_at, -row.number))[:limit]


def of_people(
    engine: sa.Engine, name: str, references: Sequence[str], statuses: Collection[Status] = STATUSES
) -> list[IndexedRow]:
    """The sessions with exactly those references, latest activity first."""
    with one_view(engine) as connection:
        return sessions_of(connection, name, references, statuses)


def sessions_of(
    connection: sa.Connection, name: str, references: Sequence[str], statuses: Collection[Status] = STATUSES
) -> list[IndexedRow]:
    """The same, as a transaction sees them."""
    found = []
    stored = select_stored(connection, sessions)
    groups = _groups(connection, name, statuses)
    for first in range(0, len(references), _PEOPLE_AT_ONCE):
        some = references[first : first + _PEOPLE_AT_ONCE]
        # The key is indexed, but ignores letter case and accents, and Zoë need not be Zoe.
        theirs = stored.where(sessions.c.search_key.in_([*map(search_key, some)]), sessions.c.reference.in_(some))
        for group in groups:
            found += [IndexedRow(**row) for row in connection.execute(theirs.where(group.holds)).mappings()]
    return sorted(found, key=lambda row: (-row.active_at, -row.number))


def live_of(connection: sa.Connection, name: str, references: Sequence[str]) -> Iterator[IndexedRow]:
    """Their unused and running sessions. Each new session asks, so it is one query that is built once."""
    for first in range(0, len(references), _PEOPLE_AT_ONCE):
        rows = connection.execute(_LIVE, {"test": name, "people": references[first : first + _PEOPLE_AT_ONCE]})
        yield from (IndexedRow(**row) for row in rows.mappings())


def _groups(connection: sa.Connection, name: str, statuses: Collection[Status]) -> list[_Group]:
    named = sessions.c.name == name
    groups = [(status, NO_DECISION) for status in STATUSES]
    lowest = sa.select(sa.func.min(sessions.c.decision)).where(named, sessions.c.status == "finished")
    while (decision := connection.scalar(lowest.where(sessions.c.decision > groups[-1][1]))) is not None:
        groups.append(("finished", decision))
    return [
        _Group(status, decision, named & (sessions.c.status == status) & (sessions.c.decision == decision))
        for status, decision in groups
        if status in statuses
    ]


def _latest(group: _Group, after: Place | None) -> sa.Select[Any]:
    query = sessions.select().where(group.holds).order_by(sessions.c.listed_at.desc())
    moment = sessions.c.listed_at
    if group.status == "in_progress":
        # The index has these only roughly in order, and the database sorts the few that share a `listed_at`.
        moment = sessions.c.active_at
        query = query.order_by(moment.desc())
    if after:
        query = query.where(sessions.c.listed_at <= after.active_at, _earlier(moment, after))
    return query.order_by(sessions.c.number.desc())


def _matching(
    connection: sa.Connection, groups: list[_Group], start: bytes, after: Place | None
) -> list[sa.Select[Any]]:
    key = sessions.c.search_key
    query = sessions.select().order_by(key, sessions.c.active_at.desc(), sessions.c.number.desc())
    reached = b""
    if after:
        reached = connection.scalar(sa.select(key).where(sessions.c.number == after.number)) or b""
        query = query.where((key > reached) | ((key == reached) & _earlier(sessions.c.active_at, after)))
    ways: list[sa.ColumnElement[bool]] = [(key >= max(start, reached)) & (key < start + _ABOVE_ANY_TEXT)]
    if _SESSION_ID.fullmatch(start):
        ways.append(sessions.c.id == start.decode())
    return [query.where(group.holds, way) for group in groups for way in ways]


def _earlier(moment: sa.Column[Any], place: Place) -> sa.ColumnElement[bool]:
    return sa.tuple_(moment, sessions.c.number) < (place.active_at, place.number)
