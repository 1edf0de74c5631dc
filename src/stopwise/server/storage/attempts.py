"""Counting a person's attempts. The count is checked in the transaction that begins a test, which settles the race."""

import sqlalchemy as sa

from stopwise.server.storage.records import Json, SessionRow
from stopwise.server.storage.schema import sessions

# Adding to the name keeps SQLite from choosing its index over that of the reference.
THEIRS = (sessions.c.reference == sa.bindparam("person")) & (sessions.c.name + "" == sa.bindparam("test"))
"""One person's sessions of one test, with the values of `of_person`."""

_COUNT = sa.select(sa.func.count()).where(THEIRS, sessions.c.started_at.is_not(None), sessions.c.cancelled_at.is_(None))
_TRY_LOCK = sa.text("SELECT pg_try_advisory_xact_lock(hashtext(:test), hashtext(:person))")


def of_person(row: SessionRow) -> Json:
    return {"test": row.name, "person": row.person}


def count_holds(connection: sa.Connection, row: SessionRow) -> bool | None:
    """Whether the person still has the `earlier_attempts` that a test would begin with. None while another begins."""
    if connection.dialect.name == "postgresql" and not connection.scalar(_TRY_LOCK, of_person(row)):
        return None
    return bool(connection.scalar(_COUNT, of_person(row)) == row.earlier_attempts)


def uncount(connection: sa.Connection, row: SessionRow) -> None:
    """Number the person's later attempts again, as this one is cancelled. A link that is just beginning looks again."""
    if row.person and row.attempt:
        is_later = sessions.c.earlier_attempts >= row.attempt
        update = sessions.update().where(THEIRS, is_later | (sessions.c.status == "waiting"))
        earlier = sessions.c.earlier_attempts - sa.cast(is_later, sa.Integer)
        connection.execute(update.values(earlier_attempts=earlier, changes=sessions.c.changes + 1), of_person(row))
