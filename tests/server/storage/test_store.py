import sqlite3

import pytest
import sqlalchemy as sa

import stopwise as sw
from stopwise.server.sessions import steps
from stopwise.server.sessions.auditing import Audit, audit
from stopwise.server.storage import schema
from stopwise.server.storage.database import open_database, read_only
from stopwise.server.storage.records import Write
from stopwise.server.storage.store import Store
from tests.helpers import ROOT, as_row
from tests.server.api.test_session_routes import Sitting
from tests.server.conftest import exam
from tests.server.stored import exported


def test_the_migrations_give_the_schema_and_a_newer_one_is_refused(database):
    engine = open_database(database)
    with engine.begin() as connection:
        for name, table in schema.metadata.tables.items():
            stored = {each["name"]: each["type"].python_type for each in sa.inspect(connection).get_columns(name)}
            assert stored == {column.name: column.type.python_type for column in table.c}
        connection.execute(sa.text("UPDATE stopwise_version SET version_num = '9999'"))
    engine.dispose()
    with pytest.raises(sw.FileError, match="newer"):
        open_database(database)
    with pytest.raises(sw.FileError, match="newer"), read_only(database):
        pass


def test_a_database_of_revision_0001_keeps_opening(tmp_path):
    connection = sqlite3.connect(tmp_path / "old.db")
    connection.executescript((ROOT / "tests" / "data" / "format_1" / "database.sql").read_text())
    connection.close()
    with read_only(str(tmp_path / "old.db")) as engine:
        assert audit(Store(engine)) == Audit(tests=2, answers=4)
    store = Store(open_database(str(tmp_path / "old.db")))
    assert audit(store) == Audit(tests=2, answers=4)
    assert exported(store)["results"]["status"].to_list() == ["finished", "in_progress"]


def test_export(serve, database):
    client = serve(exam(), database)
    result, _ = Sitting(client, reference="=1+1").finish(), Sitting(client)
    tables = exported(client.store)
    assert tables["results"]["reference", "status", "theta"].rows() == [
        ("=1+1", "finished", result["theta"]),
        (None, "waiting", None),
    ]
    assert tables["answers"]["position", "item", "response", "category"].rows() == [
        (k, item, 1, 1) for k, item in enumerate(result["items"], start=1)
    ]
    assert tables["answers"]["theta", "se"].row(-1) == (result["theta"], result["se"])


@pytest.mark.parametrize(
    "tampering",
    [
        schema.events.update().where(schema.events.c.position == 3).values(category=0),
        schema.events.update().where(schema.events.c.position == 3).values(response=0),
        schema.events.update().where(schema.events.c.position == 2).values(item="Q0"),
        schema.events.delete().where(schema.events.c.position == 3),
        schema.sessions.update().values(result={"theta": 3.0}),
    ],
)
def test_the_audit_notices_tampering(serve, tampering):
    client = serve(exam())
    Sitting(client).finish()
    with client.store.engine.begin() as connection:
        connection.execute(tampering)
    assert len(audit(client.store).faults) == 1


def test_rescoring_with_an_item_withdrawn(serve, database):
    design = exam()
    client = serve(design, database)
    first, *rest = Sitting(client).finish()["items"]
    (row,) = audit(client.store, withdrawn=[first]).rescored
    assert row["new_theta"] == pytest.approx(
        sw.score(design.bank, as_row(design.bank, design.bank.indexes(rest), 1))["theta"][0], abs=1e-4
    )
    assert row["new_decision"] == 1
    with pytest.raises(sw.DesignError, match="Q99"):
        audit(client.store, withdrawn=["Q99"])


def test_of_the_writes_that_race_in_one_transaction_the_first_applies(database):
    design, store = exam(time_limit=60), Store(open_database(database))
    created, _, _ = steps.begin(store.keep_design(design), design)
    store.create([created])
    early, late = (Write(steps.with_clock_running(created, now), 1) for now in (10.0, 20.0))
    right, wrong = (
        Write(steps.advance(design, early.record, None, steps.Reply(created.pending, response), 30.0)[0], 1)
        for response in (1, 0)
    )
    assert store.apply([early, late, right, wrong]) == [True, False, True, False]
    stored = store.record(created.id)
    assert (stored.deadline, [event.response for event in stored.events]) == (70.0, [1])
    store.engine.dispose()
