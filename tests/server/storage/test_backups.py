"""Copies of the database, and the files that are made from it."""

import os
import shutil
import sqlite3
import stat
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest
import sqlalchemy as sa

import stopwise as sw
from stopwise.cli import databases, delivery
from stopwise.cli.options import TableOptions
from stopwise.files.reading import DEMO_DESIGN
from stopwise.server.sessions.auditing import Audit, audit
from stopwise.server.sessions.steps import hashed
from stopwise.server.storage.backups import back_up
from stopwise.server.storage.database import open_database, read_only
from stopwise.server.storage.store import Store
from tests.cli.commands import run
from tests.cli.test_commands import STOPWISE
from tests.helpers import made_up_items
from tests.server.api.test_session_routes import Sitting
from tests.server.conftest import exam
from tests.server.storage.test_waiting import eventually
from tests.server.stored import exported


def audited(database):
    with read_only(str(database)) as engine:
        return audit(Store(engine))


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def contents(folder):
    return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}


def test_a_backup_under_load_has_all_that_was_acknowledged_and_can_be_served(serve, database, tmp_path):
    client, copy, over = serve(exam(), database), tmp_path / "copies" / "copy.db", threading.Event()
    finished, halfway = Sitting(client, reference="Zoë"), Sitting(client)
    finished.finish()
    halfway.answer(1)

    def keep_testing():
        while not over.is_set():
            Sitting(client).finish()

    with ThreadPoolExecutor(1) as thread:
        load = thread.submit(keep_testing)
        try:
            sessions, answers = back_up(database, copy)
        finally:
            over.set()
    load.result()
    assert (list(contents(copy.parent)), mode(copy)) == (["copy.db"], 0o600)
    assert audited(copy) == Audit(sessions, answers)
    restored = serve(exam(), str(copy))
    for sitting in (finished, halfway):
        assert restored.store.record(sitting.state["id"]) == client.store.record(sitting.state["id"])
    halfway.answer(1, restored)
    assert Sitting(restored).finish()["length"] == 3


@pytest.mark.parametrize("existing", ["copy.db", "copy.db-wal"])
def test_a_backup_replaces_nothing(serve, tmp_path, existing):
    serve(exam())
    (tmp_path / existing).write_text("mine")
    with pytest.raises(sw.FileError, match="exists"):
        back_up(str(tmp_path / "tests.db"), tmp_path / "copy.db")
    assert (tmp_path / existing).read_text() == "mine"


def test_a_plain_copy_of_a_served_file_soon_has_every_answer(serve, tmp_path):
    Sitting(serve(exam())).finish()

    def copy_is_whole():
        # By another process, since closing a file drops this one's locks on it.
        subprocess.run(["cp", tmp_path / "tests.db", tmp_path / "copy.db"], check=True)
        try:
            return audited(tmp_path / "copy.db") == Audit(tests=1, answers=3)
        except sw.FileError:
            return False

    eventually(copy_is_whole)


@pytest.mark.parametrize("copied", [("",), ("", "-wal")])
def test_reading_a_copy_writes_nothing(tmp_path, copied):
    source, shelf = tmp_path / "tests.db", tmp_path / "shelf 100% #1?"
    delivery.links(design=DEMO_DESIGN, count=2, database=str(source), out=tmp_path / "first.csv")
    shelf.mkdir()
    with closing(sqlite3.connect(source)) as keeping_the_log:
        keeping_the_log.execute("SELECT * FROM stopwise_version").fetchall()
        delivery.links(design=DEMO_DESIGN, count=3, database=str(source), out=tmp_path / "second.csv")
        for ending in copied:
            shutil.copy(f"{source}{ending}", shelf)
            (shelf / f"tests.db{ending}").chmod(0o400)
    shelf.chmod(0o500)
    before, folder_changed_at = contents(shelf), shelf.stat().st_mtime_ns
    with read_only(str(shelf / "tests.db")) as engine:
        assert exported(Store(engine))["results"].height == audit(Store(engine)).tests == (5 if "-wal" in copied else 2)
    assert (contents(shelf), shelf.stat().st_mtime_ns) == (before, folder_changed_at)


def test_a_reader_cannot_write(serve, database):
    serve(exam(), database)
    with pytest.raises(sw.FileError, match=r"read-?only"), read_only(database) as engine, engine.begin() as connection:
        connection.execute(sa.text("DELETE FROM stopwise_designs"))


def test_a_torn_copy_is_refused(tmp_path):
    database = tmp_path / "tests.db"
    delivery.links(design=DEMO_DESIGN, count=1, database=str(database), out=tmp_path / "first.csv")
    earlier = database.read_bytes()
    delivery.links(design=DEMO_DESIGN, count=200, database=str(database), out=tmp_path / "second.csv")
    half = len(earlier) // 2
    database.write_bytes(database.read_bytes()[:half] + earlier[half:])
    with pytest.raises(sw.FileError, match=r"damaged|malformed"):
        back_up(str(database), tmp_path / "copy.db")
    assert not (tmp_path / "copy.db").exists()


def test_an_audit_of_nothing_fails(tmp_path):
    open_database(str(tmp_path / "stopwise.db")).dispose()
    with pytest.raises(sw.DesignError, match="nothing was confirmed"):
        run(f"audit --database '{tmp_path}/stopwise.db'")


def test_the_commands_write_private_files_and_spare_the_users_own(tmp_path, monkeypatch):
    delivery.links(design=DEMO_DESIGN, count=2, database=str(tmp_path / "stopwise.db"), out=tmp_path / "links.csv")
    monkeypatch.chdir(tmp_path)
    assert run("backup") == "2 sessions, 0 answers\n"
    for command, name in ((databases.export, "answers.csv"), (databases.audit, "faults.csv")):
        (tmp_path / name).write_text("mine")
        with pytest.raises(sw.FileError, match="force=True"):
            command(output=TableOptions(out=Path()))
        assert (tmp_path / name).read_text() == "mine"
        command(output=TableOptions(out=Path(), force=True))
        command(output=TableOptions(out=Path()))
    assert [mode(path) for path in tmp_path.iterdir()] == [0o600] * 8
    (tmp_path / "stopwise.db").replace(tmp_path / "results.csv")
    with pytest.raises(sw.FileError, match="is a database"):
        databases.export(database="results.csv", output=TableOptions(out=Path(), force=True))


def test_nothing_is_stored_for_a_bank_whose_examinees_would_mark_themselves(tmp_path):
    database, items = tmp_path / "tests.db", made_up_items("logistic", 4).with_columns(options=pl.lit("one|two"))
    sw.Design(sw.read_bank(items)).save(tmp_path / "unkeyed.toml")
    sw.Design(sw.read_bank(items.with_columns(key=pl.Series(["A", "B", None, "A"])))).save(tmp_path / "partly.toml")
    for name in ("unkeyed.toml", "partly.toml"):
        with pytest.raises(sw.DesignError, match=r"mark (those )?themselves"):
            delivery.links(design=tmp_path / name, database=str(database))
    with pytest.raises(sw.DesignError, match="cannot be served"):
        delivery.serve(designs=[tmp_path / "partly.toml"], database=str(database), port=0)
    assert not database.exists()


def test_tokens_are_on_disk_before_their_sessions_are_stored(tmp_path, monkeypatch):
    create, out = Store.create, tmp_path / "links.csv"

    def create_after_looking(store, rows, *others):
        rows = list(rows)
        tokens = pl.read_csv(tmp_path / "links.unconfirmed.csv")["url"].str.split("#").list.last()
        assert [hashed(token) for token in tokens] == [row.token_hash for row in rows]
        assert not out.exists()
        create(store, rows, *others)

    monkeypatch.setattr(Store, "create", create_after_looking)
    delivery.links(design=DEMO_DESIGN, count=3, database=str(tmp_path / "tests.db"), out=out)
    assert sorted(contents(tmp_path)) == ["links.csv", "tests.db"]
    assert pl.read_csv(out).height == audited(tmp_path / "tests.db").tests == 3


def test_no_links_file_is_left_if_its_sessions_were_not_stored(tmp_path):
    database = tmp_path / "tests.db"
    open_database(str(database)).dispose()
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("CREATE TRIGGER no BEFORE INSERT ON stopwise_sessions BEGIN SELECT RAISE(FAIL, 'full'); END")
    with pytest.raises(sw.FileError, match="full"):
        delivery.links(design=DEMO_DESIGN, database=str(database), out=tmp_path / "links.csv")
    assert list(contents(tmp_path)) == ["tests.db"]


@pytest.mark.slow
def test_links_that_cannot_be_printed_are_not_made_and_redirected_ones_are_private(tmp_path):
    command = [*STOPWISE, "links", DEMO_DESIGN]
    nobody_reads, pipe = os.pipe()
    os.close(nobody_reads)
    failed = subprocess.run(command, cwd=tmp_path, stdout=pipe, stderr=subprocess.PIPE, text=True)
    os.close(pipe)
    assert (failed.returncode, "none was made" in failed.stderr) == (1, True)
    with (tmp_path / "links.csv").open("w") as redirected:
        subprocess.run(command, cwd=tmp_path, stdout=redirected, check=True)
    assert mode(tmp_path / "links.csv") == 0o600
    with read_only(str(tmp_path / "stopwise.db")) as engine:
        stored = exported(Store(engine))["results"]["id"]
    assert stored.to_list() == pl.read_csv(tmp_path / "links.csv", infer_schema=False)["id"].to_list()
