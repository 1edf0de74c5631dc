"""Stored designs, sessions and events. A session is its design, seed, settings and events; the rest is derived."""

import hashlib
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from stopwise.api.design import Design
from stopwise.api.design_files import from_snapshot, snapshot
from stopwise.server.database import one_view
from stopwise.server.schema import designs, events, sessions

Row = dict[str, Any]

_PROGRESS = ("position", "pending", "started_at", "deadline", "finished_at", "result")
_ADVANCE = sessions.update().where(sessions.c.id == sa.bindparam("key"), sessions.c.position == sa.bindparam("was"))
_START_CLOCK = _ADVANCE.where(sessions.c.started_at.is_(None))
_ONE_SESSION = sessions.select().where(sessions.c.id == sa.bindparam("key"))
_ITS_EVENTS = events.select().where(events.c.session_id == sa.bindparam("key")).order_by(events.c.position)
_NEW_SESSION, _NEW_EVENT = sessions.insert(), events.insert()
_PAGE = 500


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
            if id not in self._designs:
                with self.engine.connect() as connection:
                    text = connection.execute(sa.select(designs.c.snapshot).where(designs.c.id == id)).scalar_one()
                self._designs[id] = Design.assemble(*from_snapshot(text))
            return self._designs[id]

    def apply(self, changes: Sequence[Change]) -> list[bool]:
        """Commit the changes in one transaction. One that another has overtaken is left out, and gets False."""
        applied = [True] * len(changes)
        with self.engine.begin() as connection:
            if created := [change.row for change in changes if change.was is None]:
                connection.execute(_NEW_SESSION, created)
            # Workers lock rows in the same order, so that they cannot deadlock.
            for index, change in sorted(enumerate(changes), key=lambda entry: entry[1].row["id"]):
                if change.was is not None:
                    values = {
                        "key": change.row["id"],
                        "was": change.was,
                        **{name: change.row[name] for name in _PROGRESS},
                    }
                    applied[index] = (
                        connection.execute(_ADVANCE if change.event else _START_CLOCK, values).rowcount == 1
                    )
            if happened := [change.event for change, won in zip(changes, applied, strict=True) if won and change.event]:
                connection.execute(_NEW_EVENT, happened)
        return applied

    def record(self, id: str) -> Record | None:
        with self.engine.connect() as connection:
            row = connection.execute(_ONE_SESSION, {"key": id}).mappings().first()
            if row is None:
                return None
            # Events are only ever added, so those before the row's position are exactly the row's.
            happened = connection.execute(_ITS_EVENTS, {"key": id}).mappings()
            return Record(dict(row), [dict(event) for event in happened if event["position"] < row["position"]])

    def overdue(self, now: float) -> list[str]:
        with self.engine.connect() as connection:
            return list(connection.scalars(sa.select(sessions.c.id).where(sessions.c.deadline < now).limit(_PAGE)))

    def page(self, name: str, after: int, limit: int) -> list[Row]:
        """A test's sessions in the order of their creation."""
        query = sessions.select().where(sessions.c.name == name, sessions.c.number > after).order_by(sessions.c.number)
        with self.engine.connect() as connection:
            return [dict(row) for row in connection.execute(query.limit(limit)).mappings()]

    def latest(self, name: str, limit: int) -> list[Row]:
        query = sessions.select().where(sessions.c.name == name).order_by(sessions.c.number.desc()).limit(limit)
        with self.engine.connect() as connection:
            return [dict(row) for row in connection.execute(query).mappings()]

    def records(self, name: str | None = None) -> Iterator[list[Record]]:
        """Every session, or those of one test, a page at a time and all as of one moment."""
        query = (
            sessions.select().where(sa.true() if name is None else sessions.c.name == name).order_by(sessions.c.number)
        )
        with one_view(self.engine) as connection:
            after = 0
            while rows := connection.execute(query.where(sessions.c.number > after).limit(_PAGE)).mappings().all():
                found = {row["id"]: Record(dict(row)) for row in rows}
                happened = (
                    events.select()
                    .where(events.c.session_id.in_(found))
                    .order_by(events.c.session_id, events.c.position)
                )
                for event in connection.execute(happened).mappings():
                    found[event["session_id"]].events.append(dict(event))
                yield list(found.values())
                after = rows[-1]["number"]

    def ping(self) -> None:
        with self.engine.connect() as connection:
            connection.execute(sa.select(designs.c.id).limit(1))
