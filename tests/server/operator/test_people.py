"""A person as a record: references that are alike, their tests, their own data, and erasing them."""

import logging
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import polars as pl
import pytest
import sqlalchemy as sa

import stopwise as sw
from stopwise.server.api.middleware import JsonLines
from stopwise.server.sessions import steps
from stopwise.server.sessions.runner import Runner
from stopwise.server.storage import erasing, schema
from stopwise.server.storage.changes import add_to_log
from stopwise.server.storage.database import open_database, writing
from stopwise.server.storage.store import Store
from tests.helpers import ROOT, made_up_items
from tests.server.conftest import exam
from tests.server.processes import OPERATOR
from tests.server.stored import Stored

BOTH = pytest.mark.parametrize(
    "database", ["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)], indirect=True
)
NAME = "Quixote-4711"


def mood():
    items = made_up_items("logistic", 6).with_columns(text="Sad on day " + pl.col("id"), options=pl.lit("No|Yes"))
    return sw.Design(sw.read_bank(items), name="mood", stop="items(2)", delivery=sw.Delivery(kind="questionnaire"))


def new(client, reference, **body):
    return client.post("/v1/tests/exam/sessions", headers=OPERATOR, json={"reference": reference, **body})


def about(client, action, reference=NAME, **body):
    return client.post(f"/v1/people/{action}", headers=OPERATOR, json={"reference": reference, **body})


def answer(client, made, state):
    body, token = {"item": state["item"]["id"], "response": 1}, {"Authorization": f"Bearer {made['token']}"}
    return client.put(f"/v1/sessions/{made['id']}/answers/{state['position']}", headers=token, json=body)


def files(folder):
    """Read by another process, since closing a file would drop this one's locks on it."""
    code = "import sys; [sys.stdout.buffer.write(open(name, 'rb').read()) for name in sys.argv[1:]]"
    return subprocess.check_output([sys.executable, "-S", "-c", code, *folder.glob("tests.db*")]).lower()


@BOTH
def test_a_reference_like_a_known_one_is_refused_unless_it_is_somebody_else(serve, database):
    client = serve(exam(), database)
    Stored(client.store, mood(), reference="Zoë B7")
    for alike in ("zoë b7", "ZoëB7 ", "Zoe\u0308 B7", "Zoë\u00a0\uff227"):
        refused = new(client, alike)
        assert (refused.status_code, refused.json()["known"]) == (409, "Zoë B7")
    assert [new(client, other).status_code for other in ("Zoë B7", "Zoe B7", "é" * 1_000)] == [201] * 3
    assert new(client, "zoë b7", somebody_else=True).status_code == new(client, "zoë b7").status_code == 201
    assert client.get("/v1/people/alike", headers=OPERATOR).json() == [["Zoë B7", "zoë b7"]]
    person = about(client, "find", "Zoë B7").json()
    assert ([test["test"] for test in person["tests"]], person["alike"]) == (["exam", "mood"], ["zoë b7"])


def test_a_people_file_is_checked_against_the_database_and_itself(serve):
    client = serve(exam())
    new(client, "B7")
    people = b"reference\nb7\nC1\nc 1\n"
    refused = client.post("/v1/tests/exam/links", headers=OPERATOR, content=people).json()
    assert refused["suggested"] == {"somebody_else": True}
    assert [line.split("'")[1::2] for line in refused["detail"].splitlines()[:2]] == [["b7", "B7"], ["c 1", "C1"]]
    assert len(client.store.page("exam", 0, 9)) == 1
    assert client.post("/v1/tests/exam/links?somebody_else=true", headers=OPERATOR, content=people).status_code == 201


def test_a_people_file_over_the_limit_is_refused_before_its_cells_are_read(serve, monkeypatch):
    client = serve(exam())
    monkeypatch.delattr("stopwise.files.tables.sheets.Table.cells")
    refused = client.post("/v1/tests/exam/links", headers=OPERATOR, content=b"reference\n" + b"a\n" * 20_000)
    assert (refused.status_code, "at most 10,000" in refused.text) == (422, True)


@pytest.mark.slow
def test_the_command_prints_no_link_for_a_reference_like_a_known_one(tmp_path):
    exam().save(tmp_path / "exam.toml")
    (tmp_path / "people.csv").write_text("reference\nB7\nb7\n")
    command = [sys.executable, "-m", "stopwise", "links", "exam.toml", "--people", "people.csv"]
    refused = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (refused.stdout, "Pass --somebody-else if" in refused.stderr) == ("", True)
    assert subprocess.check_output([*command, "--somebody-else"], cwd=tmp_path).count(b"/take/") == 2


@BOTH
def test_of_two_alike_references_that_race_one_is_refused(serve, database):
    workers = [serve(exam(), database) for _ in range(2)]
    with ThreadPoolExecutor(4) as pool:
        for n in range(10):
            replies = pool.map(new, workers * 2, [f"b{n}", f"B{n}", f"b {n}", f"other {n}"])
            assert sorted(reply.status_code for reply in replies) == [201, 201, 409, 409]


def test_a_person_has_their_answers_in_words_and_their_own_data_holds_no_exam_item(serve):
    client = serve(exam())
    first = Stored(client.store, mood(), reference=NAME).finish(10)
    Stored(client.store, exam(), reference=NAME).answer(20, response=0)
    shown, own = (about(client, action).json()["tests"][::-1] for action in ("find", "export"))
    assert [(row["question"], row["answer"]) for row in shown[0]["answers"]] == [
        (f"Sad on day {event.item}", "Yes") for event in first.record.events
    ]
    assert own[0] == shown[0]
    assert [test["answers"][0]["answer"] for test in (shown[1], own[1])] == ["<b>one</b>", None]
    assert [line["action"] for line in about(client, "export").json()["log"]] == ["exported"] * 2
    assert about(client, "find", NAME.lower()).status_code == 404
    client.post(f"/v1/sessions/{first.id}/cancel", headers=OPERATOR, json={"reason": "A stranger answered"})
    assert [test["test"] for test in about(client, "export").json()["tests"]] == ["exam"]


@BOTH
def test_erasing_leaves_nothing_of_the_person_and_all_of_the_others(serve, database, tmp_path, caplog):
    caplog.set_level(logging.INFO, "stopwise.server")
    client = serve(exam(), database, return_origins=["https://example.org"])
    store = client.store
    baseline = Stored(store, mood(), reference=NAME, visit="1").begin(1).finish(10)
    later = Stored(store, mood(), reference=NAME, visit="2").begin(11).finish(20)
    made = new(client, NAME, return_url=f"https://example.org/{NAME}").json()
    other = Stored(store, mood(), reference="Sancho").finish(30).record
    with writing(store.engine) as connection:
        add_to_log(connection, "Ann", "cancel", session_id=later.id, reason=f"{NAME} moved away", detail=NAME)
    found = client.post("/v1/tests/exam/search", headers=OPERATOR, json={"reference": made["url"]}).json()
    assert [row["id"] for row in found["results"]] == [made["id"]]
    new(client, NAME.upper())
    about(client, "export")
    assert about(client, "erase", reason=f"{NAME.lower()} asked").status_code == 422

    erased = about(client, "erase", reason="Asked by letter").json()
    assert erased == {"sessions": [baseline.id, later.id, made["id"]], "overwritten": store.engine.name == "sqlite"}
    assert NAME.lower().encode() not in files(tmp_path)
    with store.engine.connect() as connection:
        rows = {table: connection.execute(table.select()).all() for table in schema.metadata.tables.values()}
    lines = [(line.action, line.reason) for line in sorted(rows[schema.log]) if line.session_id == later.id]
    assert lines == [("cancel", None), ("exported", None), ("erased", "Asked by letter")]
    logged = " ".join(map(JsonLines().format, caplog.records))
    assert NAME.lower() not in (str(list(rows.values())) + logged).lower()
    assert "/v1/people/erase" in logged
    assert made["token"] not in logged
    assert [table for table in rows if baseline.id in str(rows[table])] == [schema.log]
    assert store.record(other.id) == other
    assert about(client, "erase").status_code == 404
    assert new(client, NAME.upper()).status_code == 201


def test_erasing_reaches_a_table_that_is_added_later(serve, monkeypatch):
    client, tables = serve(exam()), sa.MetaData()
    outbox = sa.Table("outbox", tables, sa.Column("session_id", sa.Text))
    monkeypatch.setattr(erasing, "metadata", tables)
    ids = [new(client, reference).json()["id"] for reference in (NAME, "Sancho")]
    with writing(client.store.engine) as connection:
        outbox.create(connection)
        connection.execute(outbox.insert(), [{"session_id": id} for id in ids])
    about(client, "erase")
    with client.store.engine.connect() as connection:
        assert connection.scalars(outbox.select()).all() == ids[1:]


@BOTH
def test_an_answer_that_races_an_erasure_is_stored_before_it_or_clearly_refused(serve, database):
    one, two = (serve(exam(), database) for _ in range(2))
    made = new(one, NAME).json()
    state = answer(one, made, made).json()
    about(two, "erase")
    assert answer(one, made, state).status_code in (401, 404)  # By whether that worker still remembers the session.
    with ThreadPoolExecutor(3) as pool:
        for _ in range(5):
            made = new(one, NAME).json()
            state = answer(one, made, made).json()
            racing = pool.submit(answer, one, made, state), pool.submit(about, two, "erase")
            again = pool.submit(new, one, NAME)
            assert racing[0].result().status_code in (200, 401, 404)
            assert made["id"] in racing[1].result().json()["sessions"]
            assert answer(one, made, made).status_code in (401, 404)
            # A session that was made meanwhile is either erased, or has its person.
            kept = one.store.record(again.result().json()["id"])
            assert new(one, NAME.upper()).status_code == (409 if kept else 201)
            about(one, "erase", NAME if kept else NAME.upper())


@BOTH
def test_another_worker_forgets_an_erased_person(serve, database, monkeypatch):
    runners = []
    monkeypatch.setattr(Runner, "warm_up", lambda runner: runners.append(runner))
    one, two = (serve(exam(), database) for _ in range(2))
    _, kept = (new(one, reference).json()["id"] for reference in (NAME, "Sancho"))
    about(two, "erase")
    one.portal.call(runners[0].forget_erased)
    assert list(runners[0]._remembered) == [kept]


def test_erasing_removes_the_attempts_and_the_items_seen(serve):
    client = serve(exam(attempts=2))
    for _ in range(2):
        made = new(client, NAME).json()
        answer(client, made, made)
    assert client.store.record(made["id"]).seen
    about(client, "erase")
    made = new(client, NAME).json()
    answer(client, made, made)
    record = client.store.record(made["id"])
    assert (record.attempt, record.seen) == (1, None)


def test_every_table_is_erased_or_known_to_hold_nothing_personal():
    """A new table needs a column `session_id`, and no more, to be erased."""
    others = {table for table in schema.metadata.tables.values() if "session_id" not in table.c}
    assert others == {schema.people, schema.sessions} | {schema.designs, schema.versions, schema.keys}


def test_an_earlier_releases_database_lists_its_pairs_and_keeps_no_trace(serve, tmp_path):
    with closing(sqlite3.connect(tmp_path / "tests.db")) as old:
        old.execute("PRAGMA secure_delete = OFF")
        old.executescript((ROOT / "tests/data/revision_0003/database.sql").read_text("utf-8"))
        old.execute("UPDATE stopwise_sessions SET reference = 'ZOLA' WHERE reference IS NULL")
        old.execute("UPDATE stopwise_sessions SET reference = ? WHERE reference = 'Zoë'", [NAME])
        old.executescript(f"CREATE TABLE freed AS SELECT '{NAME * 90_000}'; DROP TABLE freed")
    client = serve(exam())
    assert client.get("/v1/people/alike", headers=OPERATOR).json() == [["ZOLA", "zola"]]
    assert NAME.lower().encode() in files(tmp_path)
    assert len(about(client, "erase").json()["sessions"]) == 2
    assert NAME.lower().encode() not in files(tmp_path)


def test_traces_that_a_reader_or_a_large_file_keeps_go_at_the_next_start(tmp_path, monkeypatch):
    store = Store(open_database(str(tmp_path / "tests.db")))
    record, _, _ = steps.begin(store.keep_design(exam()), exam())
    store.create(replace(record, id=f"{n:024}", reference=f"person-{n * 7919 % 500:03}") for n in range(500))
    monkeypatch.setattr(erasing, "_TRIES", 2)
    reader = store.records()
    next(reader)
    erasing.erase(store.engine, "person-007", "Ann", None)
    assert not erasing.remove_traces(store.engine, serving=True)
    reader.close()
    monkeypatch.setattr(erasing, "_MOST_BYTES_WHILE_SERVING", 0)
    assert not erasing.remove_traces(store.engine, serving=True)
    assert erasing.remove_traces(store.engine, serving=False)
    assert [name in files(tmp_path) for name in (b"person-007", b"person-008")] == [False, True]
    store.engine.dispose()
