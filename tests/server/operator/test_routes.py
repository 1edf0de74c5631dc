"""The operator's search, totals and comparison, through the API."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import polars as pl
import pytest
import sqlalchemy as sa

import stopwise as sw
from stopwise.server.operator import bodies, overview
from stopwise.server.sessions.auditing import Audit, audit
from stopwise.server.storage import indexed_columns, schema, session_search
from stopwise.server.storage.backups import back_up
from stopwise.server.storage.database import open_database, read_only
from stopwise.server.storage.store import Store
from tests.helpers import made_up_items
from tests.server.conftest import exam, profile
from tests.server.processes import OPERATOR
from tests.server.stored import Stored
from tests.server.test_traits import sample

TURKISH = "Iş\N{LATIN SMALL LETTER DOTLESS I}k"
SEARCH = "/v1/tests/exam/search"


def found(client, limit=2, **search):
    """The references on every page."""
    references, after = [], None
    while True:
        reply = client.post(SEARCH, headers=OPERATOR, json={"limit": limit, "after": after, **search})
        page = bodies.Found.model_validate_json(reply.text)
        references += [row.reference for row in page.results]
        if not (after := reply.json()["next"]):
            return references


def get(client, what):
    return client.get(f"/v1/tests/exam/{what}", headers=OPERATOR).json()


def test_sessions_are_paged_filtered_and_counted_with_the_latest_activity_first(serve, database):
    design = exam()
    client = serve(design, database)
    one = {name: Stored(client.store, design, at=15, reference=name) for name in "abcdefghi"}
    one["a"].answer(20).answer(90)
    one["b"].finish(80)
    one["c"].begin(70)
    one["d"].finish(60, response=0)
    one["e"].answer(30).answer(2_000)
    one["f"].answer(16).time_out(50)
    Stored(client.store, sw.Design(design.bank, name="other"), at=99, reference="a").finish(100)
    for limit in (1, 2, 50):
        assert "".join(found(client, limit)) == "eabcdfihg"
    searched = client.post(SEARCH, headers=OPERATOR).json()["results"]
    for row in searched:
        del row["active_at"]
    assert sorted(searched, key=lambda row: row["reference"]) == get(client, "results")["results"]
    by_status = {status: "".join(found(client, status=status)) for status in session_search.STATUSES}
    assert by_status == {"waiting": "ihg", "in_progress": "eac", "finished": "bd", "incomplete": "f", "cancelled": ""}
    assert [found(client, decision=decision) for decision in (0, 1, 2)] == [["d"], ["b"], []]
    assert found(client, decision=1, status="waiting") == found(client, decision=1, reference="d") == []
    totals = bodies.Totals.model_validate(get(client, "totals"))
    assert (totals.sessions, totals.waiting, totals.in_progress, totals.finished, totals.incomplete) == (9, 3, 3, 2, 1)
    assert [(each.decision, each.count) for each in totals.decisions] == [(0, 1), (1, 1)]


def test_a_page_goes_on_from_its_place_when_its_last_session_moves(serve):
    design = exam()
    client = serve(design)
    _, second, _ = (Stored(client.store, design, at=at, reference=str(at)) for at in (1, 2, 3))
    after = client.post(SEARCH, headers=OPERATOR, json={"limit": 2}).json()["next"]
    second.finish(50)
    assert found(client, after=after) == ["1"]


def test_a_person_is_found_by_the_start_of_a_reference_as_plain_text(serve, database):
    design = exam()
    client = serve(design, database)
    long = "".join(chr(0x4E00 + 7 * place) for place in range(1_000))
    references = [
        "120",
        "12",
        "12",
        "121",
        "Łukasz",
        "STRAUSS",
        "Zoë",
        "ΟΔΟΣ 1",
        TURKISH,
        "5%",
        "55",
        "a_b",
        "axb",
        long,
    ]
    stored = [Stored(client.store, design, at=at, reference=each) for at, each in enumerate([*references, None])]
    stored[1].finish(100)
    expected = {
        "12": ["12", "12", "120", "121"],
        " łUK": ["Łukasz"],
        "strauß": ["STRAUSS"],
        "ZOE\N{COMBINING DIAERESIS}": ["Zoë"],
        "zoe": ["Zoë"],
        "οδος": ["ΟΔΟΣ 1"],
        "IŞIK": [TURKISH],
        "5%": ["5%"],
        "a_": ["a_b"],
        "%": [],
        "' OR 1=1": [],
        long: [long],
        stored[4].id: ["Łukasz"],
        stored[-1].id[:8]: [None],
    }
    assert {typed: found(client, 1, reference=typed) for typed in expected} == expected
    twice = client.post(SEARCH, headers=OPERATOR, json={"reference": "12", "limit": 2}).json()["results"]
    assert [row["id"] for row in twice] == [stored[1].id, stored[2].id]


def test_bad_searches_are_refused_and_all_need_the_key(serve):
    client = serve(exam())
    for bad in ({"status": "done"}, {"decision": -1}, {"reference": "a\0"}, {"after": {"number": 1}}, {"limit": 0}):
        assert client.post(SEARCH, headers=OPERATOR, json=bad).status_code == 422
    assert client.post("/v1/tests/other/search", headers=OPERATOR).status_code == 404
    assert client.post(SEARCH).status_code == client.get("/v1/tests/exam/totals").status_code == 401


def test_several_traits_are_filtered_by_their_highest_decision_and_the_models_are_exact(serve):
    design = profile()
    client = serve(design)
    low = Stored(client.store, design, reference="low").finish(1, response=0)
    mixed = Stored(client.store, design, reference="mixed")
    while item := mixed.record.pending:
        mixed.answer(2, design.bank.item(item).choices - 1 if int(item[1:]) % 3 == 0 else 0)
    assert {trait["decision"] for trait in mixed.record.result["traits"].values()} == {0, 1}
    assert [found(client, decision=decision) for decision in (0, 1)] == [["low"], ["mixed"]]
    bodies.Overview.model_validate(get(client, "overview"))
    bodies.Results.model_validate(get(client, "results"))
    bodies.Path.model_validate(client.get(f"/v1/sessions/{low.id}/path", headers=OPERATOR).json())


def test_neither_a_new_title_nor_unused_links_change_the_totals_or_the_comparison(serve, monkeypatch):
    monkeypatch.setattr(overview, "_LATEST_TESTS", 3)
    earlier, design = exam(title="Reeding"), exam(title="Reading")
    client = serve(design)
    Stored(client.store, earlier).finish(1)
    Stored(client.store, design).finish(2)
    Stored(client.store, sw.Design(design.bank, name="exam", stop="items(2)")).finish(3)
    Stored(client.store, earlier).answer(4)
    for _ in range(4):
        Stored(client.store, design, at=5)
    shown = get(client, "overview")
    assert [shown[name] for name in ("finished", "in_progress", "compared", "left_out")] == [3, 1, 2, 1]
    assert (shown["mean_length"]["live"], len(shown["latest"])) == (3, 4)
    assert [get(client, "totals")[name] for name in ("finished", "in_progress", "waiting")] == [3, 1, 4]


def test_follow_ups_are_not_set_beside_a_simulation_of_first_visits(serve):
    design = exam()
    client = serve(design)
    first = Stored(client.store, design, reference="ann", visit="1").begin(1).finish(2)
    Stored(client.store, design, reference="ann", visit="2").begin(3).finish(4)
    shown = get(client, "overview")
    assert [shown[name] for name in ("compared", "left_out", "follow_ups")] == [1, 0, 1]
    assert {row["name"] for row in shown["exposure"] if row["live"]} == set(first.record.result["items"])


def test_designs_are_alike_unless_something_that_affects_the_test_differs(tmp_path):
    store = Store(open_database(str(tmp_path / "tests.db")))
    items = made_up_items("logistic", 6).with_columns(text=pl.lit("Even?"), options=pl.lit("1|2"), key=pl.lit("B"))

    def kept(items=items, delivery=None, **settings):
        settings = {"stop": "items(3)", "delivery": sw.Delivery(**delivery or {})} | settings
        return store.keep_design(sw.Design(sw.read_bank(items), **settings))

    alike = [
        kept(delivery={"title": "T", "instructions": "Go", "show_score": True, "labels": {"next": "On"}}),
        kept(scale=(50, 10)),
        kept(items.with_columns(text_fr=pl.lit("Pair ?")), delivery={"languages": {"fr": {}}}),
    ]
    unlike = [
        kept(stop="items(4)"),
        kept(estimator="map"),
        kept(delivery={"skip": "wrong"}),
        kept(delivery={"time_limit": 60}),
        kept(items.head(5)),
        kept(items.with_columns(key=pl.lit("A"))),
        kept(items.with_columns(pl.col("a") * 2)),
    ]
    assert [overview.same_test(store, kept(), other) for other in alike + unlike] == [True] * 3 + [False] * 7
    store.engine.dispose()


def test_totals_and_search_do_not_wait_for_the_simulation_which_runs_once(serve, monkeypatch):
    client, compare, runs = serve(exam()), overview.compare, []
    begun, released = threading.Event(), threading.Event()

    def held(*arguments, **keywords):
        runs.append(begun.set())
        released.wait(60)
        return compare(*arguments, **keywords)

    monkeypatch.setattr(overview, "compare", held)
    with ThreadPoolExecutor(2) as threads:
        overviews = [threads.submit(get, client, "overview") for _ in range(2)]
        begun.wait(60)
        assert (get(client, "totals")["sessions"], found(client)) == (0, [])
        assert not any(each.done() for each in overviews)
        released.set()
    assert ([each.result()["compared"] for each in overviews], len(runs)) == ([0, 0], 1)


def test_most_answers_set_no_column_of_the_search_indexes(serve):
    design = exam()
    client, updates = serve(design), []
    sitting = Stored(client.store, design).answer(1)

    @sa.event.listens_for(client.store.engine, "before_cursor_execute")
    def note(_connection, _cursor, statement, *_):
        updates.extend([statement] if statement.startswith("UPDATE") else [])

    sitting.answer(30)
    (update,) = updates
    derived = ("status", "decision", "active_at", "listed_at", "search_key")
    assert [name for name in derived if name in update] == ["active_at"]


@pytest.mark.parametrize("name", ["format_1", "revision_0002", "revision_0003"])
def test_stored_sessions_are_found_after_migrating_and_in_a_backup(name, database, tmp_path):
    with read_only(sample(f"{name}/database.sql", tmp_path)) as stored, stored.connect() as source:
        records = [replace(record, extra_time=0) for page in Store(stored).records() for record in page]
        older, tables = open_database(database, revision="000" + name[-1]), sa.MetaData()
        tables.reflect(source, only=lambda name, _: name in schema.metadata.tables)
        with older.begin() as connection:
            for table in tables.sorted_tables:
                rows = [dict(row) for row in source.execute(table.select()).mappings()]
                connection.execute(schema.metadata.tables[table.name].insert(), rows)
        older.dispose()

    def activity(record):
        return record.events[-1].at if record.events else record.started_at or record.created_at

    open_database(database).dispose()
    back_up(database, tmp_path / "backup.db")
    for address in (database, str(tmp_path / "backup.db")):
        with read_only(address) as engine:
            migrated = [record for page in Store(engine).records() for record in page]
            assert [replace(record, earlier_attempts=None) for record in migrated] == records
            assert sum(record.earlier_attempts for record in migrated) == (name == "revision_0003")
            for record in records:
                typed = (record.reference or record.id[:8]).upper()
                matches = session_search.find(engine, record.name, 9, [indexed_columns.status(record)], reference=typed)
                assert (record.id, activity(record)) in [(match.id, match.active_at) for match in matches]


def test_a_database_of_revision_0003_keeps_opening(tmp_path):
    address = sample("revision_0003/database.sql", tmp_path)
    with read_only(address) as engine:
        assert audit(Store(engine)) == Audit(tests=4, answers=8)
    open_database(address).dispose()
    with read_only(address) as engine:
        store = Store(engine)
        rows = session_search.find(engine, "made-up", 9, reference="ZO")
        assert [(row.reference, row.language) for row in rows] == [("Zoë", None), ("Zoë", "fr"), ("zola", None)]
        assert (rows[0].visit, rows[0].previous["id"]) == ("week 4", rows[1].id)
        assert store.design(rows[0].design_id).presentation("fr").title == "Inventé"
