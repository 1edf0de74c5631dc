"""Opening the database: to write, with durable settings and the schema up to date, or only to read."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from alembic.util import CommandError

from stopwise.errors import FileError
from stopwise.server.storage import postgresql
from stopwise.spelling import spelled

_MIGRATION_LOCK = 0x53544F50
_SQLITE_LOCK_SECONDS = 20
LONGEST_LOG = 4 * 2**20  # In bytes, and about what SQLite's own checkpoints keep to.
_COMMAND_PATIENCE = 10  # No examinee waits for a command, and its statements are larger.


def open_database(address: str, for_requests: bool = False, revision: str = "head") -> sa.Engine:
    """An engine for a SQLite file's path, or a sqlite:// or postgresql:// URL. What is missing is created."""
    url, path = _url(address), sqlite_path(address)
    if path:
        _prepare_file(path)
        engine = _sqlite(url)
        sa.event.listen(engine, "connect", _make_durable)
    else:
        engine = postgresql.connect(url, patience=1 if for_requests else _COMMAND_PATIENCE)
    with explained(url):
        _migrate(engine, revision)
    return engine


@contextmanager
def read_only(address: str) -> Iterator[sa.Engine]:
    """An engine that changes nothing and leaves nothing behind, so the file and its folder may be read-only."""
    url, path = _url(address), sqlite_path(address)
    with ExitStack() as stack, explained(url):
        if path:
            readable = file_uri(_readable(path, stack))
            engine = _sqlite(sa.URL.create("sqlite", database=readable, query={"mode": "ro", "uri": "true"}))
        else:
            engine = postgresql.connect(url, _COMMAND_PATIENCE).execution_options(postgresql_readonly=True)
        stack.callback(engine.dispose)
        with engine.connect() as connection:
            if path and connection.scalar(sa.text("PRAGMA integrity_check(1)")) != "ok":
                raise FileError(f"{path} is damaged. If it is a copy, make another with stopwise backup.")
            if not sa.inspect(connection).has_table("stopwise_version"):
                raise FileError(f"{path or url} holds no Stopwise tests. Check {spelled('database')}.")
            known = ScriptDirectory.from_config(_migrations(connection)).walk_revisions()
            if revision_of(connection) not in {migration.revision for migration in known}:
                raise _too_new(url)
        yield engine


def revision_of(connection: sa.Connection) -> str:
    return str(connection.scalar(sa.text("SELECT version_num FROM stopwise_version")))


def select_stored(connection: sa.Connection, table: sa.Table) -> sa.Select[Any]:
    """The columns that this database has. One that is only read is not migrated, so it may lack the newest."""
    stored = connection.execute(sa.select(sa.text("*")).select_from(table).limit(0))
    with stored:
        return sa.select(*table.c[tuple(stored.keys())])


def sqlite_path(address: str) -> Path | None:
    url = _url(address)
    return Path(url.database or "") if url.get_backend_name() == "sqlite" else None


def file_uri(path: PurePath) -> str:
    """The path, escaped whole. `as_uri` would make a network share's server the URI's host, which SQLite refuses."""
    return f"file:{quote(os.fsencode(path), safe='')}"


def companions(path: Path) -> list[Path]:
    """The write-ahead log and its index, which SQLite keeps beside a database that is in use."""
    return [Path(f"{path.resolve()}-{ending}") for ending in ("wal", "shm")]


@contextmanager
def explained(url: sa.URL) -> Iterator[None]:
    """Turn a database's failure into a message for the command line. The URL is shown without its password."""
    try:
        yield
    except sa.exc.DBAPIError as error:
        raise FileError(f"Cannot use the database {url}: {str(_first_failure(error)).splitlines()[0]}") from None


def _first_failure(error: BaseException | None) -> BaseException | None:
    """SQLite rolls back when its disk is full, so a migration's tidying up then fails too, for want of a table."""
    return error and (_first_failure(error.__context__) or getattr(error, "orig", None))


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
        forms = "a SQLite file's path, sqlite:///PATH or postgresql://USER@HOST/NAME"
        raise FileError(f"{spelled('database')} takes {forms}.")
    return url.set(drivername="sqlite")


def _sqlite(url: sa.URL) -> sa.Engine:
    return sa.create_engine(url, hide_parameters=True, connect_args={"timeout": _SQLITE_LOCK_SECONDS})


def _prepare_file(path: Path) -> None:
    try:
        if not path.exists():
            path.touch(0o600)  # It will hold people's answers and the items' keys.
    except OSError as error:
        raise FileError(f"Cannot create the database {path}: {error.strerror}.") from None


def _readable(path: Path, stack: ExitStack) -> Path:
    """The database itself while it is in use, or else a private copy: even to read, SQLite makes its companions."""
    try:
        if not path.is_file():
            raise FileError(f"There is no database at {path}. Pass {spelled('database')}.")
        log, index = companions(path)
        if log.exists() and index.exists():
            return path.resolve()
        copy = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "copy.db"
        changed_at = path.stat().st_mtime_ns
        shutil.copyfile(path, copy)
        if log.exists():
            shutil.copyfile(log, companions(copy)[0])
        if path.stat().st_mtime_ns != changed_at:
            raise FileError(f"{path} changed while it was being opened. Run the command again.")
    except OSError as error:
        raise FileError(f"Cannot read the database {path}: {error}.") from None
    return copy


def _make_durable(connection: Any, _: Any) -> None:
    durable = ("journal_mode = WAL", "synchronous = FULL", "fullfsync = ON", "foreign_keys = ON", "secure_delete = ON")
    # `checkpoint` replaces SQLite's own. The log's file shrinks when it is reused, so its size shows when one is due.
    for setting in (*durable, "wal_autocheckpoint = 0", f"journal_size_limit = {LONGEST_LOG}"):
        connection.execute(f"PRAGMA {setting}")


def checkpoint(engine: sa.Engine) -> None:
    """Move recent commits from SQLite's log into its main file, which is all that a plain copy takes.

    Before 3.51.3, SQLite can lose a commit that is made while a checkpoint starts (sqlite.org/wal.html#walresetbug), so
    a second connection holds the write lock throughout. FULL would not do: it goes on without the lock if it is busy.
    The checkpoint at close is safe, since SQLite runs it only once it has locked out every other connection.
    """
    if engine.name == "sqlite":
        with engine.connect() as copying, engine.connect() as locking:
            locking.exec_driver_sql("BEGIN IMMEDIATE")
            copying.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").all()


@lru_cache
def _log_of(engine: sa.Engine) -> Path:
    return companions(Path(engine.url.database or ""))[0]


def _log_is_long(engine: sa.Engine) -> bool:
    try:
        return _log_of(engine).stat().st_size > LONGEST_LOG
    except FileNotFoundError:
        return False


def _migrations(connection: sa.Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "stopwise.server.storage:migrations")
    return config


def _too_new(url: sa.URL) -> FileError:
    return FileError(f"{url} was written by a newer Stopwise. Upgrade this one.")


def _migrate(engine: sa.Engine, revision: str) -> None:
    # One process migrates at a time, in one transaction, so a crash leaves either the old schema or the new.
    with writing(engine) as connection:
        if engine.name == "postgresql":
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
        try:
            command.upgrade(_migrations(connection), revision)
        except CommandError:
            raise _too_new(engine.url) from None


@contextmanager
def writing(engine: sa.Engine) -> Iterator[sa.Connection]:
    """A transaction that will write. SQLite has no row locks, so it takes its one lock before anything is read."""
    # Beforehand, so that a checkpoint that fails is never taken for a commit that did.
    if engine.name == "sqlite" and _log_is_long(engine):
        checkpoint(engine)
    with engine.begin() as connection:
        if engine.name == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        yield connection


@contextmanager
def one_view(engine: sa.Engine) -> Iterator[sa.Connection]:
    """A connection whose queries all see the database as it was at the first."""
    with engine.connect() as connection:
        if engine.name == "sqlite":
            connection.exec_driver_sql("BEGIN")
        else:
            connection.execution_options(isolation_level="REPEATABLE READ")
            # The reader may think for long between pages, and it locks no row.
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        yield connection
