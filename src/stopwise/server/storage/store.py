"""Reading and writing stored designs, sessions and events."""

import hashlib
import json
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress
from typing import Any

import sqlalchemy as sa

from stopwise.design.design import Design
from stopwise.design.snapshot import from_snapshot, snapshot
from stopwise.errors import DesignError, StopwiseError
from stopwise.server.storage import outbox
from stopwise.server.storage.attempts import count_holds
from stopwise.server.storage.database import one_view, select_stored, writing
from stopwise.server.storage.indexed_columns import LIVE, listing, search_key
from stopwise.server.storage.people import enrol
from stopwise.server.storage.records import Json, Record, SessionRow, StoredDesign, StoredEvent, Write
from stopwise.server.storage.schema import designs, events, sessions

ROW_FIELDS = list(SessionRow.__annotations__)

_SET_AT_THE_START = ("started_at", "previous", "earlier_attempts", "seen")
_PROGRESS = ("position", "pending", "deadline", "finished_at", "result", "alerts", "always", *_SET_AT_THE_START)
_ADVANCE = sessions.update().where(sessions.c.id == sa.bindparam("key"))
# Both pass over rows that somebody else has locked, so one of those holds up nobody else.
_LOCK_SESSIONS = (
    sa.select(*sessions.c["id", "position", "changes", "started_at", "status", "listed_at", "alerts"])
    .where(sessions.c.id.in_(sa.bindparam("keys")))
    .with_for_update(key_share=True, skip_locked=True)
)
_STORED = sa.select(sessions.c.id).where(sessions.c.id.in_(sa.bindparam("keys")))
_HOLD_DESIGNS = (
    sa.select(designs.c.id)
    .where(designs.c.id.in_(sa.bindparam("keys")))
    .with_for_update(read=True, key_share=True, skip_locked=True)
)
_ONE_SESSION = sa.select(*sessions.c[*ROW_FIELDS]).where(sessions.c.id == sa.bindparam("key"))
_ITS_EVENTS = (
    events.select()
    .where(events.c.session_id == sa.bindparam("key"), events.c.position < sa.bindparam("before"))
    .order_by("position")
)
_NEW_SESSION, _NEW_EVENT = sessions.insert(), events.insert()
_PAGE = 1_000


class UnloadableError(DesignError):
    """A stored design cannot be loaded by this process, most often for want of its plugin."""


class UnavailableError(StopwiseError):
    """The database did not take a write in time. Trying again is safe."""


def cause_of(error: Exception) -> str:
    return str(error) if isinstance(error, StopwiseError) else f"{type(error).__name__}: {error}"


class Store:
    def __init__(self, engine: sa.Engine, receivers: Iterable[str] = ()) -> None:
        self.engine, self.receivers = engine, list(receivers)
        self.loaded: dict[str, Design] = {}
        self._unloadable: dict[str, str] = {}
        self._tables: dict[str, Json] = {}
        self._loading = threading.Lock()

    def keep_design(self, design: Design) -> str:
        """Store a design with its bank, so that editing their files never changes a test. Returns its id."""
        for id, loaded in self.loaded.copy().items():
            if loaded is design:  # An earlier release may have stored it in other words.
                return id
        text = snapshot(design)
        id = hashlib.sha256(text.encode()).hexdigest()[:32]
        try:
            with self.engine.begin() as connection:
                if connection.scalar(sa.select(designs.c.id).where(designs.c.id == id)) is None:
                    connection.execute(designs.insert(), StoredDesign(id, design.name, text)._asdict())
        except sa.exc.IntegrityError:
            pass  # Another worker stored the same design just now.
        return id

    def design(self, id: str) -> Design:
        with self._loading:
            if id not in self.loaded and id not in self._unloadable:
                text = self._snapshot(id)
                try:
                    self.loaded[id] = Design.assemble(*from_snapshot(text))
                except Exception as error:  # A plugin can raise anything.
                    self._unloadable[id] = cause_of(error)
            if id in self._unloadable:
                raise UnloadableError(self._unloadable[id])
            return self.loaded[id]

    def pretest_items(self, design_id: str) -> frozenset[str]:
        """With any other items that are given unscored."""
        return self.unscored_always(design_id).union(map(str, self.tables_of(design_id)["test"].get("pretest", ())))

    def unscored_always(self, design_id: str) -> frozenset[str]:
        always = frozenset(self.tables_of(design_id)["test"].get("always", ()))
        return always and always.difference(json.loads(self._snapshot(design_id))["parameters"]["id"])

    def tables_of(self, design_id: str) -> Json:
        """Those of its design file. They are read without loading the design, which may need a plugin."""
        if design_id not in self._tables:
            self._tables[design_id] = json.loads(self._snapshot(design_id))["design"]
        return self._tables[design_id]

    def _snapshot(self, design_id: str) -> str:
        with self.engine.connect() as connection:
            return str(connection.execute(sa.select(designs.c.snapshot).where(designs.c.id == design_id)).scalar_one())

    def apply(self, writes: Sequence[Write]) -> list[bool | None]:
        """Commit the writes in one transaction, with their alerts and messages.

        One that was overtaken or erased is left out and gets False. One whose row somebody has locked gets None.
        """
        with writing(self.engine) as connection:
            held = _locked(connection, _HOLD_DESIGNS, [record.design_id for record, was, _ in writes if not was])
            # People before sessions, as in erasing, so that neither can wait for the other.
            for record, was, somebody_else in writes:
                if not was and record.design_id in held:
                    enrol(connection, [record], somebody_else)
            ids = [record.id for record, was, _ in writes if was]
            locked = _locked(connection, _LOCK_SESSIONS, ids)
            busy = _locked(connection, _STORED, [id for id in ids if id not in locked])
            applied = list(_outcomes(connection, writes, locked, held, busy))
            won = [(record, was) for record, was, _ in compress(writes, applied)]
            in_place, relisted = _updates({record.id: record for record, was in won if was}, locked)
            for statement, rows in (
                (_NEW_SESSION, [_new_row(record) for record, was in won if not was]),
                (_ADVANCE, in_place),
                (_ADVANCE, relisted),
                (_NEW_EVENT, [vars(event) for record, was in won for event in record.events if event.position >= was]),
            ):
                if rows:
                    connection.execute(statement, rows)
            for record, was in won:
                if was and record.alerts != locked[record.id].alerts:
                    about = record.id, record.name, record.reference
                    outbox.add_alerts(connection, self.receivers, record.alerts or (), *about)
            outbox.queue(connection, self.receivers, "test.ended", *(record.id for record, _ in won if record.result))
        return applied

    def create(
        self,
        rows: Iterable[SessionRow],
        first: Callable[[sa.Connection], None] | None = None,
        somebody_else: bool = False,
    ) -> None:
        """Commit new sessions, all of them or none, with whatever `first` writes."""
        rows = list(rows)
        with writing(self.engine) as connection:
            enrol(connection, rows, somebody_else)
            if first:
                first(connection)
            if values := list(map(_new_row, rows)):
                connection.execute(_NEW_SESSION, values)

    def record(self, id: str) -> Record | None:
        with self.engine.connect() as connection:
            row = connection.execute(_ONE_SESSION, {"key": id}).first()
            if row is None:
                return None
            if row.position == 1:
                return Record(**row._mapping)
            # Events are only ever added, so those before the row's position are exactly the row's.
            happened = connection.execute(_ITS_EVENTS, {"key": id, "before": row.position}).mappings().all()
            if row.position > 1 and not happened and not _locked(connection, _STORED, [id]):
                return None  # It was erased between the two queries.
            return Record(**row._mapping, events=tuple(StoredEvent(**event) for event in happened))

    def missing(self, ids: list[str]) -> set[str]:
        with self.engine.connect() as connection:
            return set(ids) - _locked(connection, _STORED, ids).keys()

    def overdue(self, now: float) -> list[str]:
        """The sessions whose time is up, but for those whose design is known not to load."""
        query = sa.select(sessions.c.id).where(
            sessions.c.deadline < now, sessions.c.design_id.not_in(list(self._unloadable))
        )
        with self.engine.connect() as connection:
            return list(connection.scalars(query))

    def stranded(self) -> Iterator[tuple[str, int, UnloadableError]]:
        """For each design that cannot be loaded, its name, how many unfinished sessions it has, and the cause."""
        design = sessions.c.design_id, sessions.c.name
        query = sa.select(*design, sa.func.count()).where(sessions.c.status.in_(LIVE)).group_by(*design)
        with self.engine.connect() as connection:
            unfinished = connection.execute(query.order_by("name")).all()
        for id, name, count in unfinished:
            try:
                self.design(id)
            except UnloadableError as error:
                yield name, count, error

    def page(self, name: str, after: int, limit: int) -> list[SessionRow]:
        """Some of a test's sessions, in the order of their creation."""
        with self.engine.connect() as connection:
            return next(pages(connection, name, after, limit), [])

    def records(self, name: str | None = None) -> Iterator[list[Record]]:
        """Every session, or those of one test, with its events: a page at a time and all as of one moment."""
        with one_view(self.engine) as connection:
            for page in pages(connection, name):
                yield with_events(connection, page)

    def try_writing(self) -> None:
        """Take the locks that an answer takes and commit, without changing any test."""
        with writing(self.engine) as connection:
            connection.execute(sessions.update().where(sa.false()).values(position=0))
            connection.execute(events.insert().from_select(list(events.c), events.select().where(sa.false())))
            if self.engine.name == "sqlite":
                # Only a changed page reaches the disk, and this counts as a change.
                version = connection.scalar(sa.text("PRAGMA user_version"))
                connection.exec_driver_sql(f"PRAGMA user_version = {version}")


def pages(connection: sa.Connection, name: str | None, after: int = 0, size: int = _PAGE) -> Iterator[list[SessionRow]]:
    stored = select_stored(connection, sessions).selected_columns
    query = sa.select(*(column for column in stored if column.name in ROW_FIELDS)).order_by("number").limit(size)
    if name is not None:
        query = query.where(sessions.c.name == name)
    while page := [SessionRow(**row) for row in connection.execute(query.where(sessions.c.number > after)).mappings()]:
        yield page
        after = page[-1].number


def with_events(connection: sa.Connection, rows: Sequence[SessionRow]) -> list[Record]:
    happened: dict[str, list[StoredEvent]] = {row.id: [] for row in rows}
    query = (
        select_stored(connection, events).where(events.c.session_id.in_(happened)).order_by("session_id", "position")
    )
    for event in connection.execute(query).mappings():
        happened[event["session_id"]].append(StoredEvent(**event))
    return [Record(**_only(row, ROW_FIELDS), events=tuple(happened[row.id])) for row in rows]


def _only(row: SessionRow, names: Iterable[str]) -> Json:
    return {name: getattr(row, name) for name in names}


def _new_row(row: SessionRow) -> Json:
    values = _only(row, ROW_FIELDS) | listing(row, None) | {"search_key": search_key(row.reference or row.id)}
    del values["number"]
    return values


def _locked(connection: sa.Connection, query: sa.Select[Any], ids: list[str]) -> dict[str, Any]:
    return {row.id: row for row in connection.execute(query, {"keys": ids})} if ids else {}


def _outcomes(
    connection: sa.Connection,
    writes: Sequence[Write],
    locked: dict[str, Any],
    held: dict[str, Any],
    busy: dict[str, Any],
) -> Iterator[bool | None]:
    """Of two writes that race, the first applies."""
    latest, beginning = dict(locked), set()
    for record, was, _ in writes:
        if not was:
            yield record.design_id in held or None
        elif (stored := latest.get(record.id)) is None:
            yield None if record.id in busy else False
        else:
            restarts_clock = record.position == was and stored.started_at is not None and not record.may_begin_again
            applies: bool | None = (stored.position, stored.changes) == (was, record.changes) and not restarts_clock
            if applies and record.person and record.started_at and stored.started_at is None:
                applies = (record.name, record.person) not in beginning and count_holds(connection, record)
                beginning.add((record.name, record.person))
            if applies:
                latest[record.id] = record
            yield applies


def _updates(records: dict[str, Record], locked: dict[str, Any]) -> tuple[list[Json], list[Json]]:
    """Those that leave the indexed columns alone, and the rest. SQLite rewrites an entry even for the same value."""
    in_place, relisted = [], []
    for id, record in records.items():
        progress = _only(record, _PROGRESS) | {"key": id}
        now = listing(record, record.events[-1].at if record.events else None)
        if (now["status"], now["listed_at"]) == (locked[id].status, locked[id].listed_at):
            in_place.append(progress | {"active_at": now["active_at"]})
        else:
            relisted.append(progress | now)
    return in_place, relisted
