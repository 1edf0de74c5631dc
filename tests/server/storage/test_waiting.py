"""No wait for the database is endless, and one person's wait is nobody else's."""

import signal
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import httpx
import psycopg
import pytest

from stopwise.server.sessions.auditing import Audit, audit
from stopwise.server.storage import committer, postgresql
from stopwise.server.storage.backups import back_up
from stopwise.server.storage.database import read_only
from stopwise.server.storage.store import Store
from tests.helpers import unavailable
from tests.server.api.test_session_routes import Sitting
from tests.server.conftest import exam
from tests.server.postgres import Relay, pgbouncer_program, running_pgbouncer
from tests.server.processes import OPERATOR, Server


def eventually(holds):
    for _ in range(600):
        if holds():
            return
        time.sleep(0.05)
    pytest.fail("it never came to hold")


def through(port, postgres, database):
    return database.replace(f":{postgres.port}/", f":{port}/")


@pytest.fixture(params=["direct", "session", "transaction"])
def route(request, postgres):
    """A new database's own URL, and the one that the server is given."""
    database = postgres.new_database()
    if request.param == "direct":
        yield database, database
        return
    if not pgbouncer_program():
        unavailable("needs pgbouncer")
    with running_pgbouncer(postgres, request.param) as port:
        yield database, through(port, postgres, database)


@pytest.mark.slow
def test_serving_auditing_and_backing_up_work_through_a_pooler(serve, route, tmp_path):
    _, address = route
    workers = [serve(exam(), address) for _ in range(2)]
    with ThreadPoolExecutor(6) as threads:
        results = list(threads.map(lambda k: Sitting(workers[k % 2]).finish(), range(12)))
    assert [result["length"] for result in results] == [3] * 12
    with read_only(address) as engine:
        assert audit(Store(engine)) == Audit(tests=12, answers=36)
    assert back_up(address, tmp_path / "copy.db") == (12, 36)
    with psycopg.connect(address) as other_client:
        assert other_client.execute("SHOW lock_timeout").fetchone() == ("0",)


@pytest.mark.slow
def test_commits_are_durable_whatever_the_database_defaults_to(serve, postgres):
    database = postgres.new_database()
    with psycopg.connect(database) as connection:
        connection.execute(f"ALTER DATABASE {connection.info.dbname} SET synchronous_commit = off")
    with serve(exam(), f"{database}?options=-csearch_path%3Dpublic").store.engine.begin() as connection:
        assert connection.exec_driver_sql("SHOW synchronous_commit").scalar() == "on"


@pytest.mark.slow
def test_a_sql_ascii_database_keeps_any_text(serve, postgres):
    client = serve(exam(title="Müdigkeit"), postgres.new_database("SQL_ASCII"))
    Sitting(client, reference="Zoë 李").finish()
    assert [row.reference for row in client.store.page("exam", 0, 5)] == ["Zoë 李"]
    assert audit(client.store) == Audit(tests=1, answers=3)


@pytest.mark.slow
def test_text_that_the_database_refuses_fails_only_its_own_request(serve, postgres):
    client = serve(exam(), postgres.new_database("LATIN1"))

    def create(reference):
        return client.post("/v1/tests/exam/sessions", headers=OPERATOR, json={"reference": reference}).status_code

    with ThreadPoolExecutor(20) as threads:
        assert list(threads.map(create, ["Zoë", "李"] * 20)) == [201, 422] * 20


@pytest.mark.slow
def test_a_locked_row_holds_up_only_its_own_session(serve, postgres, monkeypatch):
    database = postgres.new_database()
    client = serve(exam(), database)
    locked, other = Sitting(client), Sitting(client)
    with ThreadPoolExecutor(1) as thread, psycopg.connect(database) as holder:
        holder.execute("SELECT 1 FROM stopwise_sessions WHERE id = %s FOR UPDATE", [locked.state["id"]])
        holder.execute("SELECT 1 FROM stopwise_designs FOR NO KEY UPDATE")
        assert locked.put(response=1).status_code == 503
        monkeypatch.setattr(committer, "_PAUSES_FOR_A_LOCK", [0.02] * 3_000)
        waiting = thread.submit(locked.put, response=1)
        assert other.finish()["length"] == 3
        assert client.get("/health").status_code == 200
        assert not waiting.done()
    assert waiting.result().status_code == 200
    assert audit(client.store) == Audit(tests=2, answers=4)


@pytest.mark.parametrize("table", ["stopwise_sessions", "stopwise_events"])
@pytest.mark.slow
def test_a_locked_table_is_a_503_for_answers_and_for_health(serve, postgres, table, monkeypatch):
    monkeypatch.setattr(postgresql, "LOCK_SECONDS", 0.2)
    database = postgres.new_database()
    client = serve(exam(), database)
    sitting = Sitting(client)
    with psycopg.connect(database) as holder:
        holder.execute(f"LOCK TABLE {table} IN SHARE MODE")
        assert client.get("/health").status_code == 503
        assert sitting.put(response=1).status_code == 503
    assert sitting.finish()["length"] == 3
    assert client.get("/health").status_code == 200


def test_health_fails_while_sqlite_can_be_read_but_not_written(serve, tmp_path, monkeypatch):
    monkeypatch.setattr(committer, "_CHECK_SECONDS", 0.5)
    client = serve(exam())
    with closing(sqlite3.connect(tmp_path / "tests.db")) as holder:
        holder.execute("BEGIN IMMEDIATE")
        assert client.get("/health").status_code == 503
    eventually(lambda: client.get("/health").status_code == 200)


@pytest.mark.slow
def test_a_connection_that_falls_silent_is_dropped_and_its_locks_are_freed(serve, postgres, monkeypatch):
    monkeypatch.setattr(postgresql, "SILENT_SECONDS", 1)
    monkeypatch.setattr(postgresql, "IDLE_SECONDS", 2)
    with closing(Relay(postgres)) as relay:
        client = serve(exam(), through(relay.port, postgres, postgres.new_database()))
        unlucky, other = Sitting(client), Sitting(client)
        relay.fatal_word = b"INSERT INTO stopwise_events"
        assert unlucky.put(response=1).status_code == 503
        assert client.get("/health").status_code == 503
        assert other.finish()["length"] == 3
        eventually(lambda: unlucky.put(response=1).status_code == 200)
        assert audit(client.store) == Audit(tests=2, answers=4)


@pytest.mark.slow
def test_shutdown_ends_although_a_thread_never_will(tmp_path):
    (tmp_path / "stuck.py").write_text(
        "import pathlib, threading\n"
        "from stopwise.server import running\n"
        "from stopwise.server.storage import store\n"
        "running._REQUESTS_SECONDS = running._CLOSING_SECONDS = 0.5\n"
        f"mark = pathlib.Path({str(tmp_path / 'stuck')!r})\n"
        "store.Store.apply = lambda *_: (mark.touch(), threading.Event().wait())\n"
    )
    server = Server("--database", tmp_path / "tests.db", "--plugin", tmp_path / "stuck.py", log=tmp_path / "log")
    with server:
        with suppress(httpx.ReadTimeout):
            httpx.post(f"{server.url}/v1/tests/demo/sessions", headers=OPERATOR, timeout=0.5, trust_env=False)
        eventually((tmp_path / "stuck").exists)
        server.process.send_signal(signal.SIGTERM)
        assert server.process.wait(30) == 1
    assert "shutdown cut short" in (tmp_path / "log").read_text()
