"""SQLite's log and its checkpoints, and the names under which a file is opened."""

import sqlite3
from contextlib import closing
from pathlib import PureWindowsPath

import pytest
import sqlalchemy as sa

from stopwise.server.storage import database, schema
from stopwise.server.storage.backups import back_up
from stopwise.server.storage.database import checkpoint, companions, file_uri, open_database, writing


@pytest.fixture
def path(tmp_path):
    return tmp_path / "tests.db"


@pytest.fixture
def engine(path, monkeypatch):
    monkeypatch.setattr(database, "_SQLITE_LOCK_SECONDS", 0.05)
    opened = open_database(str(path))
    yield opened
    opened.dispose()


def write_a_megabyte(engine, id):
    with writing(engine) as connection:
        connection.execute(schema.designs.insert(), {"id": str(id), "name": "test", "snapshot": "x" * 2**20})


def can_write(path):
    with closing(sqlite3.connect(path, timeout=0)) as other:
        try:
            other.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError:
            return False
    return True


def test_the_main_file_changes_only_while_nobody_can_write_and_the_log_stays_short(engine, path):
    sizes, could_write = [path.stat().st_size], []

    @sa.event.listens_for(engine, "before_cursor_execute")
    def before(_connection, _cursor, statement, *_):
        assert path.stat().st_size == sizes[-1], "SQLite made a checkpoint of its own"
        if "wal_checkpoint" in statement:
            could_write.append(can_write(path))

    @sa.event.listens_for(engine, "after_cursor_execute")
    def after(_connection, _cursor, statement, *_):
        if "wal_checkpoint" in statement:
            could_write.append(can_write(path))
            sizes.append(path.stat().st_size)

    for id in range(20):
        write_a_megabyte(engine, id)
        assert companions(path)[0].stat().st_size < 5.5 * 2**20
    checkpoint(engine)
    assert len(sizes) == 6 and sizes[-1] > 20 * 2**20
    assert not any(could_write) and can_write(path)


def test_no_checkpoint_is_made_while_another_program_is_writing(engine, path):
    write_a_megabyte(engine, 0)
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(sa.exc.OperationalError, match="locked"):
            checkpoint(engine)
    assert path.stat().st_size < 2**20


def test_a_command_that_ends_makes_no_checkpoint_while_the_server_has_the_file(engine, path, tmp_path):
    command = open_database(str(path))
    write_a_megabyte(command, 0)
    command.dispose()
    back_up(str(path), tmp_path / "copy.db")
    assert path.stat().st_size < 2**20
    engine.dispose()
    assert path.stat().st_size > 2**20 and not companions(path)[0].exists()


def test_the_log_shrinks_again_after_a_long_read(engine, path):
    with database.one_view(engine) as export:
        export.execute(sa.select(schema.designs)).all()
        for id in range(10):
            write_a_megabyte(engine, id)
    assert companions(path)[0].stat().st_size > 10 * 2**20
    write_a_megabyte(engine, 10)
    assert companions(path)[0].stat().st_size == 4 * 2**20


@pytest.mark.parametrize("name", [r"\\server\share\my tests.db", r"C:\100% #1\tésts.db", r"\\?\UNC\server\share\a.db"])
def test_sqlite_gets_a_windows_path_as_it_is(name, tmp_path, monkeypatch):
    # Elsewhere each is the name of a plain file, which shows what SQLite made of the URI.
    if isinstance(tmp_path, PureWindowsPath):
        pytest.skip("These would be real places.")
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).touch()
    with closing(sqlite3.connect(f"{file_uri(PureWindowsPath(name))}?mode=ro", uri=True)) as connection:
        assert connection.execute("PRAGMA database_list").fetchone()[2] == str(tmp_path / name)
