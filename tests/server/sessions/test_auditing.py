"""Results of the first release, and sessions whose design cannot be run."""

import json
import sqlite3
import time
from contextlib import closing

import polars as pl
import pytest

import stopwise as sw
from stopwise.rules import register
from stopwise.rules.text import RULES
from stopwise.server.sessions import steps
from stopwise.server.sessions.auditing import audit
from stopwise.server.storage import schema
from stopwise.server.storage.database import open_database, read_only
from stopwise.server.storage.store import Store
from stopwise.simulation.metrics.moments import Z_95
from tests.cli import test_commands
from tests.cli.commands import run
from tests.helpers import ROOT
from tests.server.api.test_session_routes import Sitting
from tests.server.conftest import exam
from tests.server.processes import Server
from tests.server.storage.test_waiting import eventually
from tests.server.stored import Stored, advanced


def old_database(folder, tampering=""):
    with closing(sqlite3.connect(folder / "stopwise.db")) as connection:
        connection.executescript((ROOT / "tests/data/format_1/outdated_results.sql").read_text() + tampering)
    return str(folder / "stopwise.db")


def test_old_results_are_confirmed_and_those_that_would_change_are_listed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    old_database(tmp_path)
    said = run("audit --out audit")
    assert "all confirmed; 7 would have another result today" in said and "all skipped" in said
    rows = {row["reference"]: row for row in json.loads(run("audit --json"))["outdated"]}
    assert {reference: row["why"] for reference, row in rows.items()} == {
        "timed out": "incomplete (time_limit)",
        "timed out later": "incomplete (time_limit)",
        "timed out by cut": "incomplete (time_limit)",
        "no answers": "incomplete (time_limit)",
        "all skipped": "incomplete (too_many_skips)",
        "unmixed": "ML standard error",
        "unmixed at the end": "ML standard error",
    }
    assert pl.read_csv(tmp_path / "audit" / "outdated.csv")["reference"].to_list() == list(rows)
    assert (rows["timed out"]["decision"], rows["timed out"]["new_decision"]) == (1, None)
    assert (rows["all skipped"]["score"], rows["all skipped"]["new_score"]) == (pytest.approx(50), None)
    unmixed = rows["unmixed"]
    assert unmixed["theta"] == unmixed["new_theta"] == -6 and unmixed["se"] < 0.7 < unmixed["new_se"]


@pytest.mark.parametrize(
    ("reference", "result"),
    [
        ("normal", "json_set(result, '$.decision', 1 - json_extract(result, '$.decision'))"),
        ("normal", "json_remove(result, '$.score')"),
        ("timed out", "json_set(result, '$.decision', 0)"),
        ("timed out", "json_set(result, '$.reason', 'max_items')"),
        ("timed out by cut", "json_set(result, '$.decision', 0)"),
        ("all skipped", "json_set(result, '$.score', 70.0)"),
        ("all skipped", "json_set(result, '$.decision', 1)"),
        ("unmixed", "json_set(result, '$.se', 0.3)"),
        ("unmixed at the end", "json_set(result, '$.score_se', 0.3)"),
        ("in progress", "json_object('theta', 3.0)"),
    ],
)
def test_tampering_with_an_old_result_is_a_fault(tmp_path, reference, result):
    tampering = f"UPDATE stopwise_sessions SET result = {result} WHERE reference = '{reference}';"
    with read_only(old_database(tmp_path, tampering)) as engine:
        found = audit(Store(engine))
    assert [fault["reference"] for fault in found.faults] == [reference]
    assert reference not in [row["reference"] for row in found.outdated]


def test_rescoring_decides_only_on_tests_that_were_complete(tmp_path):
    with read_only(old_database(tmp_path)) as engine:
        store = Store(engine)
        results = {record.reference: record.result for page in store.records() for record in page}
        rows = {row["reference"]: row for row in audit(store, "exam", results["timed out"]["items"]).rescored}
    assert rows["normal"]["new_decision"] is not None
    assert rows["timed out later"]["new_theta"] > 0 and rows["timed out later"]["new_decision"] is None
    assert rows["timed out"]["new_theta"] is None


def overdue_sessions(database, design, count):
    """Their ids and tokens."""
    store = Store(open_database(database))
    design_id = store.keep_design(design)
    made = [steps.begin(design_id, design) for _ in range(count)]
    store.create([steps.with_clock_running(record, time.time() - 100) for record, _, _ in made])
    store.engine.dispose()
    return [(record.id, token) for record, _, token in made]


@pytest.fixture
def plugged_in():
    """A timed design whose rule is registered only for the test."""
    register("house_rule")(lambda trace: trace.se < 0.1)
    yield exam(time_limit=60).replace(name="plugged", stop="house_rule()", max_items=3)
    RULES.pop("house_rule", None)


def test_sessions_without_their_plugin_hold_up_no_other_time_out(serve, database, plugged_in):
    overdue_sessions(database, plugged_in, 520)
    ((id, _),) = overdue_sessions(database, exam(time_limit=60), 1)
    del RULES["house_rule"]
    client = serve(exam(), database)
    eventually(lambda: client.store.record(id).result)
    found = audit(client.store)
    assert (found.tests, len(found.unchecked), found.faults) == (521, 520, [])
    assert "house_rule" in found.unchecked[0]["why"]


def test_a_plugin_that_fails_holds_up_no_other_time_out_or_audit(serve, tmp_path, plugged_in):
    client = serve(plugged_in)
    Sitting(client, "plugged").finish()
    register("house_rule")(lambda trace: 1 / 0)
    ((id, _),) = overdue_sessions(str(tmp_path / "tests.db"), exam(time_limit=60), 1)
    eventually(lambda: client.store.record(id).result)
    found = audit(Store(client.store.engine))
    assert ([row["test"] for row in found.unchecked], found.tests, found.faults) == (["plugged"], 2, [])


def test_a_session_without_its_plugin_gets_a_clear_error_and_keeps_its_time(serve, plugged_in):
    with_plugin = serve(plugged_in)
    sitting = Sitting(with_plugin, "plugged")
    del RULES["house_rule"]
    without = serve(exam())
    for reply in (without.get(sitting.url, headers=sitting.token), sitting.put(without, response=1)):
        assert reply.status_code == 503
        assert "restart it with the plugin" in reply.text and "house_rule" not in reply.text
    assert without.store.record(sitting.state["id"]).started_at is None
    assert sitting.finish()["length"] == 3


@pytest.mark.slow
def test_serve_and_audit_say_which_sessions_lack_their_plugin(tmp_path, plugged_in):
    database = str(tmp_path / "tests.db")
    overdue_sessions(database, plugged_in, 2)
    with Server("--database", database, log=tmp_path / "log"):
        assert "2 unfinished sessions of plugged cannot go on" in (tmp_path / "log").read_text()
    said = test_commands.run("audit", "--database", database, status=1).stdout
    assert "2 could not be checked; 1 confirmed" in said and "house_rule" in said


def test_withdrawing_an_item_counts_the_decisions_that_change(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    design, store = (
        exam().replace(stop="items(2)", min_items=1, cuts=0.0),
        Store(open_database(str(tmp_path / "stopwise.db"))),
    )
    design_id, expected = store.keep_design(design), []
    for answers in [(0, 0), (0, 1), (1, 0), (1, 1)]:
        record, live, _ = steps.begin(design_id, design, reference=str(answers))
        store.create([record])
        for answer in answers:
            reply = steps.Reply(record.pending, answer)
            record, live = advanced(store, design, record, reply, 1.0, live)
        first, second = record.result["items"]
        alone = sw.score(design.bank, pl.DataFrame({second: [answers[1]]}), numbers="scores", first_category=0)[
            "theta"
        ][0]
        if (alone >= 0) != record.result["decision"]:
            expected.append(str(answers))
    store.engine.dispose()
    said = run(f"audit --withdraw {first} --out audit")
    assert expected and f"4 rescored, with {len(expected)} of their decisions changed" in said
    assert pl.read_csv(tmp_path / "audit" / "changed_decisions.csv")["reference"].to_list() == expected


@pytest.mark.parametrize(("engine", "faults"), [(3, 0), (4, 1)])
def test_an_interval_from_the_standard_error_alone_is_confirmed_for_earlier_engines(tmp_path, engine, faults):
    store = Store(open_database(str(tmp_path / "tests.db")))
    result = Stored(store, sw.Design(sw.demo_bank(), stop="items(2)", estimator="map")).finish(1, 0).record.result
    plain = {"score_lower": result["theta"] - Z_95 * result["se"], "score_upper": result["theta"] + Z_95 * result["se"]}
    assert result["score_lower"] < plain["score_lower"] - 0.01
    with store.engine.begin() as connection:
        connection.execute(schema.sessions.update().values(result=result | plain, engine_version=engine))
    assert len(audit(store).faults) == faults
    store.engine.dispose()
