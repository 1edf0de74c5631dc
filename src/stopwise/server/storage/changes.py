"""What an operator does to stored sessions. Each is a step within one `writing` transaction, with its line in the log.

An answer applies only to the session as it was read, so one that races a change is checked again after it.
"""

import time
from dataclasses import replace

import sqlalchemy as sa

from stopwise.server.storage.database import writing
from stopwise.server.storage.indexed_columns import listing
from stopwise.server.storage.records import Record, SessionRow
from stopwise.server.storage.schema import log, sessions
from stopwise.server.storage.store import ROW_FIELDS, with_events


def locked(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Record]:
    """Those sessions, which nobody else can write until the transaction ends."""
    query = sa.select(*sessions.c[*ROW_FIELDS]).where(*conditions).order_by("number").with_for_update()
    return with_events(connection, [SessionRow(**row) for row in connection.execute(query).mappings()])


def rewrite(connection: sa.Connection, record: Record) -> Record:
    """Store a changed copy of a locked session. Its events stay as they are."""
    record = replace(record, changes=record.changes + 1)
    values = {name: getattr(record, name) for name in ROW_FIELDS if name not in ("id", "number")}
    listed = listing(record, record.events[-1].at if record.events else None)
    connection.execute(sessions.update().where(sessions.c.id == record.id), values | listed)
    return record


def add_to_log(connection: sa.Connection, actor: str, action: str, **about: str | None) -> None:
    """`about` has other fields of a `LogEntry`. None may hold a person's reference."""
    connection.execute(log.insert(), {"at": time.time(), "actor": actor, "action": action, **about})


def log_export(engine: sa.Engine, actor: str, **about: str | None) -> None:
    """Call it before anything is sent, so that nothing leaves without its line."""
    with writing(engine) as connection:
        add_to_log(connection, actor, "exported", **about)
