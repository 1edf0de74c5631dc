"""Erasing a person, from the tables and then from SQLite's files.

`secure_delete` overwrites a deleted row, but not the copies that SQLite left behind when it moved the row between
pages, which about one reference in a hundred has. Only writing the file anew removes those. SQLite's `user_version`
counts the reasons to do so, and is 0 once it has been done.
"""

import logging
import time
from pathlib import Path

import sqlalchemy as sa

from stopwise.server.storage.changes import add_to_log
from stopwise.server.storage.database import LONGEST_LOG, checkpoint, companions, writing
from stopwise.server.storage.indexed_columns import likeness
from stopwise.server.storage.schema import alerts, log, metadata, people, sessions

# Answers wait while the file is written anew, so a larger one is left until the server next starts.
_MOST_BYTES_WHILE_SERVING = 50_000_000
_TRIES, _PAUSE_SECONDS = 40, 0.05


def erase(engine: sa.Engine, reference: str, actor: str, reason: str | None) -> list[str]:
    """Remove the person's sessions, and their rows in every table that has a `session_id`. Returns their ids.

    The log keeps who did what and when, but nothing that was typed.
    """
    theirs = sessions.c.reference == reference
    stored = sa.select(sessions.c.id, sessions.c.name).where(theirs).order_by("number").with_for_update()
    over_fhir = sa.select(alerts.c.session_id, alerts.c.test).filter_by(reference=reference, fhir=True).distinct()
    with writing(engine) as connection:
        # First, since it waits for any session that is being made for them.
        connection.execute(people.delete().filter_by(likeness=likeness(reference), reference=reference))
        erased = [*connection.execute(stored), *connection.execute(over_fhir)]
        ids = [id for id, _ in erased]
        for table in reversed(metadata.tables.values()):
            if "session_id" in table.c:
                removal = log.update().values(detail=None, reason=None) if table is log else table.delete()
                connection.execute(removal.where(table.c.session_id.in_(ids)))
        connection.execute(sessions.delete().where(theirs))
        for id, name in erased:
            add_to_log(connection, actor, "erased", name=name, session_id=id, reason=reason)
        if erased and engine.name == "sqlite":
            connection.exec_driver_sql(f"PRAGMA user_version = {_due(connection) + 1}")
    return ids


def remove_traces(engine: sa.Engine, serving: bool) -> bool:
    """Whether SQLite's files are now free of all that was deleted. If not, a later call does what is left."""
    if engine.name != "sqlite":
        return False
    path = Path(engine.url.database or "")
    try:
        with engine.connect() as connection:
            if not (due := _due(connection)):
                return True
            if anew := not serving or path.stat().st_size < _MOST_BYTES_WHILE_SERVING:
                connection.exec_driver_sql("VACUUM")
        if not _empty_log(engine, companions(path)[0]) or not anew:
            return False
        with writing(engine) as connection:
            if _due(connection) == due:
                connection.exec_driver_sql("PRAGMA user_version = 0")
    except sa.exc.OperationalError as error:  # As on a full disk. The erasure holds, and tests can go on.
        logging.getLogger("stopwise.server").warning("Erased data could not be overwritten: %s", error.orig)
        return False
    return True


def _due(connection: sa.Connection) -> int:
    return int(connection.scalar(sa.text("PRAGMA user_version")))


def _empty_log(engine: sa.Engine, file: Path) -> bool:
    """The first commit after a whole checkpoint begins the log again, and cuts the file to that writer's limit.

    A TRUNCATE checkpoint would hold up every answer for as long as an export reads, and see `checkpoint`.
    """
    with engine.connect() as connection:
        connection.exec_driver_sql("PRAGMA journal_size_limit = 0")
        try:
            for _ in range(_TRIES):
                size = min(file.stat().st_size, LONGEST_LOG)
                checkpoint(engine)
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                connection.exec_driver_sql(f"PRAGMA user_version = {_due(connection)}")
                connection.commit()
                if file.stat().st_size < size:
                    return True
                time.sleep(_PAUSE_SECONDS)
        finally:
            connection.invalidate()  # With its limit.
    return False
