"""Stored designs, sessions and events. A session is its design, seed, settings and events; the rest is derived."""

import hashlib
import json
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from stopwise.design.design import Design
from stopwise.design.snapshot import from_snapshot, snapshot
from stopwise.errors import DesignError, StopwiseError
from stopwise.server.storage import indexed_columns
from stopwise.server.storage.database import one_view, select_stored, writing
from stopwise.server.storage.schema import designs, events, sessions

Row = dict[str, Any]

SESSION_COLUMNS = [column for column in sessions.c if column.name not in indexed_columns.COLUMNS]
"""Those of a record's row."""

_PROGRESS = ("position", "pending", "started_at", "deadline", "finished_at", "result", "previous")
_ADVANCE = sessions.update().where(sessions.c.id == sa.bindparam("key"))
# Both pass over rows that somebody else has locked, so one of those holds up nobody else.
_LOCK_SESSIONS = (
    sa.select(sessions.c.id, sessions.c.position, sessions.c.started_at, sessions.c.status, sessions.c.listed_at)
    .where(sessions.c.id.in_(sa.bindparam("keys")))
    .with_for_update(key_share=True, skip_locked=True)
)
_HOLD_DESIGNS = (
    sa.select(designs.c.id)
    .where(designs.c.id.in_(sa.bindparam("keys")))
    .with_for_update(read=True, key_share=True, skip_locked=True)
)
_ONE_SESSION = sa.select(*SESSION_COLUMNS).where(sessions.c.id == sa.bindparam("key"))
_ITS_EVENTS = events.select().where(events.c.session_id == sa.bindparam("key")).order_by(events.c.position)
_NEW_SESSION, _NEW_EVENT = sessions.insert(), events.insert()
_PAGE = 500


class UnloadableError(DesignError):
    """A stored design cannot be loaded by this process, most often for want of its plugin."""


class UnavailableError(StopwiseError):
    """The database did not take a write in time. Trying again is safe."""


def cause_of(error: Exception) -> str:
    return str(error) if isinstance(error, StopwiseError) else f"{type(error).__name__}: {error}"


def may_begin_again(row: Row) -> bool:
    """An untimed visit without an answer. Its link may have been opened weeks before the visit was due."""
    return row["visit"] is not None and row["time_limit"] is None and row["position"] == 1


@dataclass(frozen=True)
class Record:
    """A session's row, and its events in order."""

    row: Row
    events: list[Row] = field(default_factory=list)


@dataclass(frozen=True)
class Change:
    """A session's new row. It applies only if the session is still at position `was`; None creates it."""

    row: Row
    was: int | None = None
    event: Row | None = None


class Store:
    def __init__(self, engine: sa.Engine) -> None:
        self.engine = engine
        self._designs: dict[str, Design] = {}
        self._unloadable: dict[str, str] = {}
        self._loading = threading.Lock()

    def keep_design(self, design: Design) -> str:
        """Store a design with its bank, so that editing their files never changes a test. Returns its id."""
        text = snapshot(design)
        id = hashlib.sha256(text.encode()).hexdigest()[:32]
        try:
            with self.engine.begin() as connection:
                if connection.scalar(sa.select(designs.c.id).where(designs.c.id == id)) is None:
                    connection.execute(designs.insert(), {"id": id, "name": design.name, "snapshot": text})
        except sa.exc.IntegrityError:
            pass  # Another worker stored the same design just now.
        return id

    def loaded_design(self, id: str) -> Design | None:
        return self._designs.get(id)

    def design(self, id: str) -> Design:
        with self._loading:
            if id not in self._designs and id not in self._unloadable:
                text = self._snapshot(id)
                try:
                    self._designs[id] = Design.assemble(*from_snapshot(text))
                except Exception as error:  # A plugin can raise anything.
                    self._unloadable[id] = cause_of(error)
            if id in self._unloadable:
                raise UnloadableError(self._unloadable[id])
            return self._designs[id]

    def pretest_items(self, design_id: str) -> frozenset[str]:
        """Read without loading the design, which may need a plugin."""
        return frozenset(map(str, json.loads(self._snapshot(design_id))["design"]["test"].get("pretest", ())))

    def _snapshot(self, design_id: str) -> str:
        with self.engine.connect() as connection:
            return str(connection.execute(sa.select(designs.c.snapshot).where(designs.c.id == design_id)).scalar_one())

    def apply(self, changes: Sequence[Change]) -> list[bool | None]:
        """Commit the changes in one transaction.

        One that another has overtaken is left out and gets False. One whose row somebody has locked gets None.
        """
        with writing(self.engine) as connection:
            locked = _lock(connection, changes)
            applied = _claim(connection, changes, locked)
            won = [change for change, outcome in zip(changes, applied, strict=True) if outcome]
            if created := [_new_row(change) for change in won if change.was is None]:
                connection.execute(_NEW_SESSION, created)
            _advance(connection, [change for change in won if change.was is not None], locked)
            if happened := [change.event for change in won if change.event]:
                connection.execute(_NEW_EVENT, happened)
        return applied

    def create(self, changes: Sequence[Change]) -> None:
        """Commit new sessions, all of them or none."""
        with writing(self.engine) as connection:
            connection.execute(_NEW_SESSION, [_new_row(change) for change in changes])

    def record(self, id: str) -> Record | None:
        with self.engine.connect() as connection:
            row = connection.execute(_ONE_SESSION, {"key": id}).mappings().first()
            if row is None:
                return None
            # Events are only ever added, so those before the row's position are exactly the row's.
            happened = connection.execute(_ITS_EVENTS, {"key": id}).mappings()
            return Record(dict(row), [dict(event) for event in happened if event["position"] < row["position"]])

    def overdue(self, now: float) -> list[str]:
        """The sessions whose time is up, but for those whose design is known not to load."""
        query = sa.select(sessions.c.id).where(
            sessions.c.deadline < now, sessions.c.design_id.not_in(list(self._unloadable))
        )
        with self.engine.connect() as connection:
            return list(connection.scalars(query))

    def unfinished(self) -> list[tuple[str, str, int]]:
        """The id and name of each design that has unfinished sessions, and how many."""
        design = (sessions.c.design_id, sessions.c.name)
        query = sa.select(*design, sa.func.count()).where(sessions.c.pending.is_not(None)).group_by(*design)
        with self.engine.connect() as connection:
            return [(id, name, count) for id, name, count in connection.execute(query.order_by(sessions.c.name))]

    def page(self, name: str, after: int, limit: int) -> list[Row]:
        """A test's sessions in the order of their creation."""
        query = sa.select(*SESSION_COLUMNS).where(sessions.c.name == name, sessions.c.number > after)
        with self.engine.connect() as connection:
            return [dict(row) for row in connection.execute(query.order_by(sessions.c.number).limit(limit)).mappings()]

    def skipped(self, ids: Sequence[str]) -> list[str]:
        """The items that those sessions were shown and left unscored by skipping, once for each time."""
        query = sa.select(events.c.item).where(
            events.c.session_id.in_(ids), events.c.kind == "skip", events.c.category.is_(None)
        )
        with self.engine.connect() as connection:
            return list(connection.scalars(query))

    def records(self, name: str | None = None) -> Iterator[list[Record]]:
        """Every session, or those of one test, a page at a time and all as of one moment."""
        chosen = sa.true() if name is None else sessions.c.name == name
        with one_view(self.engine) as connection:
            stored = select_stored(connection, sessions).selected_columns
            columns = [column if column.name in stored else sa.null().label(column.name) for column in SESSION_COLUMNS]
            query = sa.select(*columns).where(chosen).order_by(sessions.c.number)
            after, stored_events = 0, select_stored(connection, events).order_by(*events.primary_key)
            while rows := connection.execute(query.where(sessions.c.number > after).limit(_PAGE)).mappings().all():
                found = {row["id"]: Record(dict(row)) for row in rows}
                happened = stored_events.where(events.c.session_id.in_(found))
                for event in connection.execute(happened).mappings():
                    found[event["session_id"]].events.append(dict(event))
                yield list(found.values())
                after = rows[-1]["number"]

    def try_writing(self) -> None:
        """Take the locks that an answer takes and commit, without changing any test."""
        with writing(self.engine) as connection:
            connection.execute(sessions.update().where(sa.false()).values(position=0))
            connection.execute(events.insert().from_select(list(events.c), events.select().where(sa.false())))
            if self.engine.dialect.name == "sqlite":
                # Only a changed page reaches the disk, and this counts as a change.
                version = connection.scalar(sa.text("PRAGMA user_version"))
                connection.exec_driver_sql(f"PRAGMA user_version = {version}")


def _new_row(change: Change) -> Row:
    row = change.row
    return (
        row
        | indexed_columns.standing(row, None)
        | {"search_key": indexed_columns.search_key(row["reference"] or row["id"])}
    )


def _lock(connection: sa.Connection, changes: Sequence[Change]) -> dict[str, Any]:
    """The stored progress of each session that is to move on, by its id, unless somebody else has locked it."""
    ids = [change.row["id"] for change in changes if change.was is not None]
    return {row.id: row for row in connection.execute(_LOCK_SESSIONS, {"keys": ids})} if ids else {}


def _advance(connection: sa.Connection, changes: Sequence[Change], stored: dict[str, Any]) -> None:
    """Indexed columns are set only if they change, since SQLite rewrites an index's entry even for the same value."""
    in_place, relisted = [], []
    last_of_each = {change.row["id"]: change for change in changes}
    for id, change in last_of_each.items():
        progress = {"key": id, **{name: change.row[name] for name in _PROGRESS}}
        now = indexed_columns.standing(change.row, change.event["at"] if change.event else None)
        if (now["status"], now["listed_at"]) == (stored[id].status, stored[id].listed_at):
            in_place.append(progress | {"active_at": now["active_at"]})
        else:
            relisted.append(progress | now)
    for rows in filter(None, (in_place, relisted)):
        connection.execute(_ADVANCE, rows)


def _claim(connection: sa.Connection, changes: Sequence[Change], locked: dict[str, Any]) -> list[bool | None]:
    """Hold the designs of new sessions, and say which changes apply. Of two that race, the first does."""
    design_ids = list({change.row["design_id"] for change in changes if change.was is None})
    held = set(connection.scalars(_HOLD_DESIGNS, {"keys": design_ids}) if design_ids else ())
    progress = {id: (row.position, row.started_at) for id, row in locked.items()}

    def applies(change: Change) -> bool | None:
        row = change.row
        if change.was is None:
            return True if row["design_id"] in held else None
        if row["id"] not in progress:
            return None
        position, started_at = progress[row["id"]]
        restarts_clock = change.event is None and started_at is not None and not may_begin_again(row)
        if position != change.was or restarts_clock:
            return False
        progress[row["id"]] = (row["position"], row["started_at"])
        return True

    return [applies(change) for change in changes]
