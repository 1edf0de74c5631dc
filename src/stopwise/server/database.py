"""Opening the database: durable settings, and the schema brought up to date."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from stopwise.errors import FileError

_MIGRATION_LOCK = 0x53544F50


def open_database(address: str, create: bool = True) -> sa.Engine:
    """An engine for a SQLite file's path, or a sqlite:// or postgresql:// URL."""
    url = _url(address)
    if url.get_backend_name() == "sqlite":
        _prepare_file(Path(url.database or ""), create)
        engine = sa.create_engine(url, hide_parameters=True, connect_args={"timeout": 20})
        sa.event.listen(engine, "connect", _make_durable)
    else:
        options = {"connect_timeout": 5, "options": "-c synchronous_commit=on"} if "options" not in url.query else {}
        engine = sa.create_engine(url, hide_parameters=True, pool_pre_ping=True, connect_args=options)
    with explained(engine):
        _migrate(engine, create)
    return engine


@contextmanager
def explained(engine: sa.Engine) -> Iterator[None]:
    """Turn a database's failure into a message for the command line. The URL is shown without its password."""
    try:
        yield
    except sa.exc.DBAPIError as error:
        raise FileError(f"Cannot use the database {engine.url}: {str(error.orig).splitlines()[0]}") from None


def _url(address: str) -> sa.URL:
    try:
        url = (
            sa.make_url(address)
            if "://" in address
            else sa.URL.create("sqlite", database=str(Path(address).expanduser()))
        )
    except (sa.exc.ArgumentError, ValueError):
        url = sa.URL.create("unreadable")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise FileError("--database takes a SQLite file's path, sqlite:///PATH or postgresql://USER@HOST/NAME.")
    return url.set(drivername="sqlite")


def _prepare_file(path: Path, create: bool) -> None:
    if not path.exists():
        if not create:
            raise FileError(f"There is no database at {path}. Pass --database.")
        try:
            path.touch(0o600)  # It will hold people's answers and the items' keys.
        except OSError as error:
            raise FileError(f"Cannot create the database {path}: {error.strerror}.") from None


def _make_durable(connection: Any, _: Any) -> None:
    for setting in ("journal_mode = WAL", "synchronous = FULL", "fullfsync = ON", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {setting}")


def _migrate(engine: sa.Engine, create: bool) -> None:
    with engine.begin() as connection:
        if not create and not sa.inspect(connection).has_table("stopwise_version"):
            raise FileError(f"{engine.url} holds no Stopwise tests. Check --database.")
        # One process migrates at a time, in one transaction, so a crash leaves either the old schema or the new.
        sqlite = engine.dialect.name == "sqlite"
        connection.exec_driver_sql("BEGIN IMMEDIATE" if sqlite else f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "stopwise.server:migrations")
        try:
            command.upgrade(config, "head")
        except CommandError:
            raise FileError(f"{engine.url} was written by a newer Stopwise. Upgrade this one.") from None


@contextmanager
def one_view(engine: sa.Engine) -> Iterator[sa.Connection]:
    """A connection whose queries all see the database as it was at the first."""
    with engine.connect() as connection:
        if engine.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN")
        else:
            connection.execution_options(isolation_level="REPEATABLE READ")
        yield connection
