"""Finding and counting a test's sessions, at a cost that hardly grows with how many are stored.

Sessions are indexed in groups of one status and decision. A page is the first rows of each group, merged, so no
query depends on how rare its filter is or on how deep its page lies.
"""

import re
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, get_args

import sqlalchemy as sa

from stopwise.server.storage.database import one_view
from stopwise.server.storage.indexed_columns import NO_DECISION, Status, search_key
from stopwise.server.storage.schema import sessions
from stopwise.server.storage.store import SESSION_COLUMNS, Row

STATUSES: tuple[Status, ...] = get_args(Status)

_ROWS = sa.select(*SESSION_COLUMNS, sessions.c.active_at, sessions.c.search_key)
_PEOPLE_AT_ONCE = 400
_SESSION_ID = re.compile(rb"[0-9a-f]{24}")
_ABOVE_ANY_TEXT = b"\xff"  # UTF-8 never holds this byte.


class Group(NamedTuple):
    name: str
    status: Status
    decision: int

    def holds(self) -> sa.ColumnElement[bool]:
        return sa.and_(*(sessions.c[column] == value for column, value in zip(self._fields, self, strict=True)))


class Place(NamedTuple):
    """Where a page ended. It holds the values themselves, since its last session may have moved on since."""

    active_at: float
    number: int


def totals(engine: sa.Engine, name: str) -> Row:
    """How many sessions have each status, and how many of the finished ones each decision, as of one moment."""
    # The condition always holds. It picks the index that is in the table's order, which PostgreSQL counts faster.
    count = sa.select(sa.func.count()).select_from(sessions).where(sessions.c.listed_at >= 0)
    with one_view(engine) as connection:
        counts = {
            group: connection.execute(count.where(group.holds())).scalar_one() for group in _groups(connection, name)
        }
    by_status: Row = {status: sum(n for group, n in counts.items() if group.status == status) for status in STATUSES}
    decisions = [{"decision": group.decision, "count": n} for group, n in counts.items() if group.decision >= 0]
    return {"sessions": sum(counts.values()), **by_status, "decisions": decisions}


def find(
    engine: sa.Engine,
    name: str,
    limit: int,
    statuses: Collection[Status] = STATUSES,
    decision: int | None = None,
    reference: str = "",
    after: Place | None = None,
) -> list[Row]:
    """Sessions with the latest activity first.

    With the start of a `reference`, they are in the order of their references instead, and only then of their
    activity, so that person 12 is not buried under 120 to 129999. A session's whole id finds it too.
    """
    key = search_key(reference)
    with one_view(engine) as connection:
        groups = [
            group
            for group in _groups(connection, name)
            if group.status in statuses and decision in (None, group.decision)
        ]
        queries = _matching(connection, groups, key, after) if key else [_latest(group, after) for group in groups]
        found = {row["id"]: dict(row) for query in queries for row in connection.execute(query.limit(limit)).mappings()}
    rows = sorted(
        found.values(), key=lambda row: (row["search_key"] if key else b"", -row["active_at"], -row["number"])
    )
    return rows[:limit]


def results_before(engine: sa.Engine, row: Row) -> list[Row]:
    """The complete tests of that session's person, latest first, but for other attempts at the same visit."""
    query = _ROWS.where(sessions.c.visit.is_distinct_from(row["visit"]))
    found = _of_people(engine, query, row["name"], [row["reference"]], ["finished"])
    return sorted(found, key=lambda each: (each["finished_at"], each["number"]), reverse=True)


def of_person(engine: sa.Engine, name: str, reference: str, limit: int) -> list[Row]:
    """The sessions with exactly that reference, latest activity first."""
    found = _of_people(engine, _ROWS.order_by(sessions.c.active_at.desc()).limit(limit), name, [reference])
    return sorted(found, key=lambda row: -row["active_at"])[:limit]


def visits_of(engine: sa.Engine, name: str, references: Collection[str]) -> set[tuple[str, str | None]]:
    """The reference and visit of each session that those people have."""
    found = _of_people(engine, sa.select(sessions.c.reference, sessions.c.visit), name, list(references))
    return {(row["reference"], row["visit"]) for row in found}


def _of_people(
    engine: sa.Engine,
    query: sa.Select[Any],
    name: str,
    references: Sequence[str],
    statuses: Collection[Status] = STATUSES,
) -> list[Row]:
    found: list[Row] = []
    with one_view(engine) as connection:
        groups = [group for group in _groups(connection, name) if group.status in statuses]
        for first in range(0, len(references), _PEOPLE_AT_ONCE):
            some = references[first : first + _PEOPLE_AT_ONCE]
            # The key is indexed, but ignores letter case and accents, and Zoë need not be Zoe.
            theirs = query.where(sessions.c.search_key.in_([*map(search_key, some)]), sessions.c.reference.in_(some))
            for group in groups:
                found += map(dict, connection.execute(theirs.where(group.holds())).mappings())
    return found


def _groups(connection: sa.Connection, name: str) -> list[Group]:
    groups = [Group(name, status, NO_DECISION) for status in STATUSES]
    lowest = sa.select(sa.func.min(sessions.c.decision)).where(sessions.c.name == name, sessions.c.status == "finished")
    decision: int | None = NO_DECISION
    while (decision := connection.scalar(lowest.where(sessions.c.decision > decision))) is not None:
        groups.append(Group(name, "finished", decision))
    return groups


def _latest(group: Group, after: Place | None) -> sa.Select[Any]:
    query = _ROWS.where(group.holds()).order_by(sessions.c.listed_at.desc())
    moment = sessions.c.listed_at
    if group.status == "in_progress":
        # The index has these only roughly in order, and the database sorts the few that share a `listed_at`.
        moment = sessions.c.active_at
        query = query.order_by(moment.desc())
    if after:
        query = query.where(sessions.c.listed_at <= after.active_at, _earlier(moment, after))
    return query.order_by(sessions.c.number.desc())


def _matching(
    connection: sa.Connection, groups: list[Group], start: bytes, after: Place | None
) -> list[sa.Select[Any]]:
    key = sessions.c.search_key
    query = _ROWS.order_by(key, sessions.c.active_at.desc(), sessions.c.number.desc())
    reached = b""
    if after:
        reached = connection.scalar(sa.select(key).where(sessions.c.number == after.number)) or b""
        query = query.where((key > reached) | ((key == reached) & _earlier(sessions.c.active_at, after)))
    ways: list[sa.ColumnElement[bool]] = [(key >= max(start, reached)) & (key < start + _ABOVE_ANY_TEXT)]
    if _SESSION_ID.fullmatch(start):
        ways.append(sessions.c.id == start.decode())
    return [query.where(group.holds(), way) for group in groups for way in ways]


def _earlier(moment: sa.Column[Any], place: Place) -> sa.ColumnElement[bool]:
    return sa.tuple_(moment, sessions.c.number) < place
