"""Follow-up visits over HTTP, against the same tests taken through Python."""

import io
import sqlite3
from contextlib import closing
from dataclasses import replace

import polars as pl
import pytest
import sqlalchemy as sa

import stopwise as sw
from stopwise.design.wording.languages import LABELS
from stopwise.server.sessions.auditing import audit
from stopwise.server.storage import schema, session_search
from stopwise.server.storage.database import open_database
from stopwise.server.storage.records import Write
from stopwise.server.storage.store import Store
from tests.helpers import ROOT, made_up_items
from tests.server.api.test_session_routes import CHANGE, FOLLOW_UP, Sitting
from tests.server.conftest import TRAITS, exam, profile
from tests.server.described import DescribedClient
from tests.server.processes import OPERATOR
from tests.server.stored import Stored

ITEMS = made_up_items("graded", 20)
RENAMED = ITEMS.with_columns(id="new" + pl.col("id"))
HIGHEST = 9  # Whichever option is last.


def mood(items=ITEMS, **settings):
    usual = {"name": "exam", "stop": "items(5)", "scale": (50, 10), "delivery": sw.Delivery(show_score=True)}
    return sw.Design(sw.read_bank(items), **usual | settings)


def begun(sitting):
    sitting.state = sitting.client.get(sitting.url, headers=sitting.token).json()
    return sitting


def visit(client, label, reference="ann", **body):
    return Sitting(client, reference=reference, visit=label, seed=1, **body)


def in_python(design, category, previous=None):
    session = design.start(seed=1, previous=previous)
    while item := session.next_item:
        session.answer(item, min(category, item.categories - 1))
    return session.result


def assert_confirmed(client):
    found = audit(client.store)
    assert found.tests and (found.faults, found.unchecked) == ([], [])


def test_a_link_made_in_advance_starts_from_the_result_that_is_last_when_it_begins(serve, database):
    design = mood()
    client = DescribedClient(serve(design, database))
    first, second, third = (visit(client, label) for label in ("baseline", "week 4", "week 8"))
    unaimed = second.state["item"]["id"]
    baseline = begun(first).finish(HIGHEST)
    assert [baseline[name] for name in FOLLOW_UP] == ["baseline"] + [None] * 8
    assert_confirmed(client.client)

    out_of_order = begun(third).finish(0)
    expected = in_python(design, 0, in_python(design, HIGHEST))
    assert out_of_order["items"] == expected.items and expected.items[0] != unaimed
    assert [out_of_order[name] for name in CHANGE] == pytest.approx([getattr(expected, name) for name in CHANGE])
    assert (out_of_order["previous_id"], out_of_order["changed"]) == (first.state["id"], -1)

    last = begun(second).finish(0)
    assert (last["previous_visit"], last["changed"]) == ("week 8", 0)
    assert last["change"] == pytest.approx(last["theta"] - out_of_order["theta"])
    visit(client, "week 12")
    listed = client.get(f"{first.url}/path", headers=OPERATOR).json()["visits"]
    assert [row["visit"] for row in listed] == ["baseline", "week 8", "week 4", "week 12"]
    exported = pl.read_csv(io.BytesIO(client.get("/v1/tests/exam/export/results", headers=OPERATOR).content))
    assert exported["visit", "previous_visit", "changed"].rows()[1:3] == [
        ("week 4", "week 8", 0),
        ("week 8", "baseline", -1),
    ]
    assert exported["score_change"][2] == pytest.approx(10 * expected.change)
    assert_confirmed(client.client)


def test_what_a_visit_began_with_holds_on_another_worker_whatever_ends_meanwhile(serve, database):
    one, other = serve(mood(), database), serve(mood(), database)
    baseline = visit(one, "baseline").finish(HIGHEST)
    slow, fast = begun(visit(one, "phone")), begun(visit(one, "tablet"))
    slow.answer(1)
    fast.finish(0)
    slow.client = other
    result = begun(slow).finish(1)
    assert result["previous_visit"] == "baseline"
    assert result["change"] == pytest.approx(result["theta"] - baseline["theta"])
    assert_confirmed(one)


def test_a_link_that_was_opened_early_begins_when_the_person_comes_back(serve, database):
    one, other = serve(mood(), database), serve(mood(), database)
    late = begun(visit(one, "week 8"))
    visit(other, "baseline").finish(1)
    begun(late)
    week_4 = visit(other, "week 4").finish(HIGHEST)

    def order():
        return [row["visit"] for row in one.get(f"{late.url}/path", headers=OPERATOR).json()["visits"]]

    assert order() == ["baseline", "week 4", "week 8"]
    assert late.put(response=0).status_code == 409
    assert_confirmed(one)
    result, expected = begun(late).finish(0), in_python(mood(), 0, (week_4["theta"], week_4["se"]))
    assert (result["previous_visit"], result["items"]) == ("week 4", expected.items)
    assert result["change"] == pytest.approx(expected.change)
    assert order() == ["baseline", "week 4", "week 8"]
    assert_confirmed(one)


def test_a_page_left_open_keeps_its_answer_if_the_first_item_is_the_same(serve):
    client = serve(mood(first_items=[ITEMS["id"][0]]))
    late = begun(visit(client, "week 4"))
    visit(client, "baseline").finish(HIGHEST)
    assert late.finish(0)["previous_visit"] == "baseline"
    earlier, later = client.get(f"{late.url}/path", headers=OPERATOR).json()["visits"]
    assert earlier["finished_at"] <= later["started_at"] and later["visit"] == "week 4"
    assert_confirmed(client)


def test_an_early_look_leaves_no_aim_behind_if_the_latest_result_cannot_be_compared(serve):
    client = serve(mood())
    visit(client, "1").finish(HIGHEST)
    late = begun(visit(client, "3"))
    visit(serve(mood(RENAMED)), "2").finish()
    result = begun(late).finish(0)
    assert (result["previous_visit"], result["change"], result["items"]) == ("2", None, in_python(mood(), 0).items)
    assert_confirmed(client)


def test_a_timed_visit_never_begins_again(serve):
    client = serve(mood(delivery=sw.Delivery(time_limit=600)))
    timed = begun(visit(client, "2"))
    before = client.store.record(timed.state["id"])
    visit(client, "1").finish(HIGHEST)
    assert client.store.record(begun(timed).state["id"]) == before
    assert timed.finish(0)["previous_id"] is None


def test_a_look_that_loses_the_race_with_the_first_answer_changes_nothing(serve, database):
    client = serve(mood(), database)
    sitting = begun(visit(client, "1"))
    looked = client.store.record(sitting.state["id"])
    sitting.answer(1)
    assert client.store.apply([Write(looked, 1)]) == [False]


def test_a_client_that_only_answers_begins_the_visit_and_a_first_item_that_is_out_of_date_is_refused(serve, database):
    client = serve(mood(), database)
    early = visit(client, "early")
    visit(client, "baseline").finish(HIGHEST)
    assert early.put(response=0).status_code == 409
    early.state = client.get(early.url, headers=OPERATOR).json()
    assert early.state["status"] == "waiting"
    assert early.finish(0)["previous_visit"] == "baseline"
    assert visit(client, "at once").finish(1)["previous_visit"] == "early"
    assert_confirmed(client)


def test_only_a_complete_test_of_that_person_and_test_at_another_visit_is_compared(serve, database):
    client = serve(mood(), database)
    Stored(client.store, mood(name="other"), reference="Zoë", visit="0").finish(1)
    for reference in ("zoe", "Zoë ", "Zoë2", "try"):
        Stored(client.store, mood(), reference=reference).finish(2)
    Stored(client.store, mood(), reference="Zoë", visit="1").answer(3).time_out(4)
    Stored(client.store, mood(), reference="Zoë", visit="2").answer(5)
    assert visit(client, "3", "Zoë").finish()["previous_id"] is None
    assert visit(client, "3", "Zoë").finish()["previous_id"] is None
    unlabelled = Sitting(client, reference="Zoë", seed=1)
    without_a_visit = unlabelled.finish()
    assert (without_a_visit["items"], without_a_visit["change"]) == (in_python(mood(), 1).items, None)
    assert visit(client, "4", "Zoë").finish()["previous_id"] == unlabelled.state["id"]


@pytest.mark.parametrize(
    "body",
    [{}, {"reference": " "}, {"reference": "try"}, *({"reference": "a", "visit": bad} for bad in ("", " ", "x" * 101))],
)
def test_a_visit_needs_a_person_and_a_label(serve, body):
    reply = serve(exam()).post("/v1/tests/exam/sessions", headers=OPERATOR, json={"visit": "1"} | body)
    assert (reply.status_code, "visit" in reply.json()["detail"]) == (422, True)


@pytest.mark.parametrize(
    "edit",
    [
        {"delivery": sw.Delivery(title="New", skip="wrong"), "scale": None, "cuts": 1},
        {"items": ITEMS.with_columns(pl.col("a") + 0.001)},
        {"items": ITEMS.with_columns(pl.col("^b\\d$") + 1)},
        {"items": ITEMS.with_columns(reverse=pl.int_range(20) < 3)},
        {"prior": "normal(1, 1)", "final_estimator": "wle"},
    ],
    ids=range(5),
)
def test_no_edit_makes_a_change_of_the_same_answers(serve, edit):
    same_items = {"first_items": ITEMS["id"][:5].to_list()}
    visit(serve(mood(**same_items)), "1").finish(0)
    client = serve(mood(**same_items | edit))
    result = visit(client, "2").finish(0)
    assert (result["change"], result["changed"], result["not_compared"]) == (pytest.approx(0), 0, None)
    assert_confirmed(client)


def test_a_corrected_key_is_applied_to_the_wrong_options_that_were_chosen(serve):
    def keyed(key):
        items = made_up_items("logistic", 4).with_columns(options=pl.lit("one|two|three"), key=pl.lit(key))
        return mood(items, stop="items(4)")

    assert visit(serve(keyed("one")), "1").finish(2)["theta"] < 0
    result = visit(serve(keyed("three")), "2").finish(2)
    assert result["theta"] > 0 and result["change"] == pytest.approx(0)


def test_too_few_answers_to_carry_over_are_named_in_place_of_a_change_and_the_chain_then_goes_on(serve):
    visit(serve(mood()), "1").finish(HIGHEST)
    client = serve(mood(RENAMED))
    result = visit(client, "2").finish(0)
    assert (result["previous_visit"], result["change"]) == ("1", None)
    assert result["items"] == in_python(mood(RENAMED), 0).items and "5 of its 5 answers" in result["not_compared"]
    assert visit(client, "3").finish(HIGHEST)["changed"] == 1
    assert_confirmed(client)


def test_a_token_cannot_tell_a_change_by_the_reason(serve):
    client = serve(mood(stop="reliable_change()", max_items=6))
    sittings = [visit(client, label) for label in "123"]
    reasons = [begun(each).finish(option)["reason"] for each, option in zip(sittings, (HIGHEST, 0, 0), strict=True)]
    assert reasons == ["max_items", "reliable_change()", "max_items"]
    assert [each.state["result"]["reason"] for each in sittings[1:]] == ["finished"] * 2


def test_each_trait_has_its_change_and_a_token_sees_none_of_it(serve):
    design = profile(show_score=True)
    client = DescribedClient(serve(design))
    visit(client, "1").finish(HIGHEST)
    second = visit(client, "2")
    result, expected = second.finish(0), in_python(design, 0, in_python(design, HIGHEST))
    exported = pl.read_csv(io.BytesIO(client.get("/v1/tests/exam/export/results", headers=OPERATOR).content))
    for name in TRAITS:
        wanted = pytest.approx([getattr(expected.traits[name], field) for field in CHANGE])
        assert [result["traits"][name][field] for field in CHANGE] == wanted
        assert [exported[f"{field}.{name}"][1] for field in CHANGE] == wanted
    for path in ("", "/page"):
        reply = client.get(second.url + path, headers=second.token).json()
        assert reply.pop("labels", LABELS) == LABELS  # They are the same for everybody.
        seen = str(reply)
        assert "change" not in seen and "previous" not in seen
    assert second.state["result"]["traits"]["se"]["score"] is not None
    assert_confirmed(client.client)


def test_the_audit_notices_another_earlier_score_and_rescores_a_follow_up(serve):
    client = serve(mood())
    visit(client, "1").finish(HIGHEST)
    second = visit(client, "2")
    withdrawn = second.finish(0)["items"][-1]
    assert second.state["id"] in [row["id"] for row in audit(client.store, withdrawn=[withdrawn]).rescored]
    previous = client.store.record(second.state["id"]).previous
    previous["estimates"]["theta"][1] += 0.01
    with client.store.engine.begin() as connection:
        connection.execute(schema.sessions.update().where(schema.sessions.c.visit == "2").values(previous=previous))
    assert ["change_se" in row["fault"] for row in audit(client.store).faults] == [True]


def test_results_stored_without_the_newer_fields_are_shown_and_followed_up(serve):
    client = DescribedClient(serve(profile(show_score=True)))
    old = Sitting(client, reference="ann")
    old.finish(HIGHEST)
    result = client.client.store.record(old.state["id"]).result
    for part in (result, *result["traits"].values()):
        for name in ("side", *CHANGE):
            del part[name]
    with client.client.store.engine.begin() as connection:
        connection.execute(schema.sessions.update().values(result=result))
    assert client.get(old.url, headers=old.token).json()["result"]["traits"]["se"]["side"] is None
    assert client.get(f"{old.url}/path", headers=OPERATOR).json()["traits"]["se"]["change"] is None
    assert visit(client, "2").finish(0)["traits"]["se"]["changed"] == -1
    assert_confirmed(client.client)


def test_a_result_of_the_first_release_is_a_baseline_only_if_it_was_complete(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as connection:
        connection.executescript((ROOT / "tests" / "data" / "format_1" / "database.sql").read_text())
        connection.executescript("UPDATE stopwise_sessions SET reference = 'ann'")
    store = Store(open_database(str(tmp_path / "old.db")))
    (old, _), *_ = store.records()
    design = store.design(old.design_id)
    cut_short = Stored(store, design, reference="ann").answer(1).time_out(2)
    unmarked = {name: value for name, value in cut_short.record.result.items() if name != "complete"}
    with store.engine.begin() as connection:
        that_one = schema.sessions.update().where(schema.sessions.c.id == cut_short.id)
        connection.execute(that_one.values(result=unmarked, status="finished", finished_at=old.finished_at + 1))
    row = Stored(store, design, reference="ann", visit="2").begin(3).finish(4).record
    assert row.previous["id"] == old.id
    assert row.result["change"] == pytest.approx(row.result["theta"] - old.result["theta"], abs=1e-6)
    store.engine.dispose()


def test_the_earlier_result_is_found_through_the_index_of_references(database):
    store, statements = Store(open_database(database)), []
    row = Stored(store, exam(), reference="ann", visit="1").finish(1).record
    copies = [replace(row, id=str(n), reference=str(n)) for n in range(300)]
    store.create(copies)
    with store.engine.begin() as connection:
        connection.exec_driver_sql("ANALYZE" if store.engine.dialect.name == "postgresql" else "SELECT 1")
    sa.event.listen(store.engine, "before_cursor_execute", lambda *given: statements.append(given[2:4]))
    assert len(session_search.of_people(store.engine, "exam", ["ann"], ["finished"])) == 1
    statement, values = statements[-1]
    with store.engine.connect() as connection:
        explain = "EXPLAIN QUERY PLAN" if store.engine.dialect.name == "sqlite" else "EXPLAIN"
        plan = str(connection.exec_driver_sql(f"{explain} {statement}", values).all())
        assert "ix_stopwise_sessions_search" in plan or "ix_stopwise_sessions_reference" in plan
    store.engine.dispose()


def links(client, people, query=""):
    return client.post(f"/v1/tests/exam/links?filename=people.csv{query}", headers=OPERATOR, content=people)


def test_a_people_file_lists_visits_and_a_second_link_to_one_is_noted(serve, database):
    client = DescribedClient(serve(mood(), database))
    made = links(client, "reference,Visit,name\n1,baseline,Ann\n1,week  4,Ann\n2,,Bo\n", "&visit=baseline").json()
    assert [(link["reference"], link["visit"]) for link in made["links"]] == [
        ("1", "baseline"),
        ("1", "week 4"),
        ("2", "baseline"),
    ]
    assert made["notes"] == []
    assert "1 of these people" in links(client, "reference\n1\n2\n", "&visit=week 4").json()["detail"]
    Sitting(client, reference="3", visit="week 4").finish()
    (note,) = links(client, "reference\n3\n", "&visit=week 4").json()["notes"]
    assert note == "1 of these visits have been taken already, such as 'week 4' of '3'."
    assert links(client, "reference,visit\n1,\n").json()["csv"].splitlines()[0].endswith("reference,id,url")
    for people, query, words in [
        ("reference,visit\n1,a\n1,a\n", "", "row 3: an earlier row has this reference and visit"),
        ("reference,visit\n1,a\n1,\n", "&visit=a", "row 3: An earlier row has this reference and visit"),
        ("reference,visit\n1,a\n2,\n", "", "row 3: The visit is blank"),
        ("reference\n1\n", "&visit=", "label must be"),
    ]:
        assert words in links(client, people, query).json()["detail"]
    assert "needs a people file" in client.post("/v1/tests/exam/links?visit=1&count=2", headers=OPERATOR).text
    assert client.get("/v1/tests/exam/totals", headers=OPERATOR).json()["sessions"] == 6
