"""Copying a database, as of one moment, into a SQLite file."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

from stopwise.errors import FileError
from stopwise.files.output.guard import Guard
from stopwise.files.output.writing import replacing
from stopwise.server.storage import schema
from stopwise.server.storage.database import (
    companions,
    one_view,
    open_database,
    read_only,
    revision_of,
    select_stored,
    writing,
)

_ROWS_AT_ONCE = 5_000


def back_up(address: str, target: Path) -> tuple[int, int]:
    """Write a new, checked and private copy. Returns how many sessions and answers it holds."""
    for taken in (target, *companions(target)):  # SQLite would apply a stray log to the copy.
        if os.path.lexists(taken):
            raise FileError(f"{taken} exists, and a backup replaces nothing. Choose another name.")
    Guard("backup").check(target)
    with read_only(address) as engine, one_view(engine) as source, replacing(target, private=True) as copy:
        counts = _counts(source)
        try:
            if engine.name != "sqlite":
                _copy_rows(source, copy)
            with closing(sqlite3.connect(copy)) as written:
                if engine.name == "sqlite":
                    source.connection.backup(written)
                # One file with no log, which any program can read from a read-only place.
                written.execute("PRAGMA journal_mode = DELETE")
        except sqlite3.Error as error:
            raise FileError(f"Cannot write {target}: {error}.") from None
        with read_only(str(copy)) as checked, checked.connect() as written_again:
            if _counts(written_again) != counts:
                raise FileError("The copy differs from the database, so it was not kept. Run the command again.")
    return counts[schema.sessions], counts[schema.events]


def _tables(connection: sa.Connection) -> list[sa.Table]:
    """An earlier revision lacks some."""
    return [table for table in schema.metadata.tables.values() if sa.inspect(connection).has_table(table.name)]


def _counts(connection: sa.Connection) -> dict[sa.Table, int]:
    return {
        table: connection.execute(sa.select(sa.func.count()).select_from(table)).scalar_one()
        for table in _tables(connection)
    }


def _copy_rows(source: sa.Connection, copy: Path) -> None:
    # The copy keeps the source's schema, so the version that wrote the database can open its backup.
    engine = open_database(str(copy), revision=revision_of(source))
    try:
        with writing(engine) as destination:
            for table in _tables(source):
                rows = source.execute(select_stored(source, table).execution_options(yield_per=_ROWS_AT_ONCE))
                for some in rows.mappings().partitions():
                    destination.execute(table.insert(), list(map(dict, some)))
    finally:
        engine.dispose()
