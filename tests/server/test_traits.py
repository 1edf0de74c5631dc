"""Serving, exporting and auditing tests of several traits."""

import json
import sqlite3
from contextlib import closing

import jsonschema
import polars as pl
import pytest
import sqlalchemy as sa
from fhir.resources.R4B import get_fhir_model_class

import stopwise as sw
from stopwise.files.output.writing import write_table
from stopwise.server.sessions.auditing import Audit, audit
from stopwise.server.sessions.fields import Score
from stopwise.server.storage import schema
from stopwise.server.storage.backups import back_up
from stopwise.server.storage.database import open_database, read_only, revision_of
from stopwise.server.storage.store import Store
from tests.helpers import ROOT, outside_file, take
from tests.server.api.test_session_routes import CHANGE, FROM_BASELINE, Sitting
from tests.server.conftest import TRAITS, exam, profile
from tests.server.fhir.test_next_question import HEADERS, NEXT, answered, opening
from tests.server.processes import OPERATOR
from tests.server.sessions.test_views import skip_the_rest
from tests.server.stored import exported

FIRST, SECOND, THIRD = TRAITS
NUMBERS = ("theta", "se", "score", "score_se", "score_lower", "score_upper")


def disagreeing(**delivery):
    """Right answers pass the first trait by the likelihood ratio, while the prior holds its score below the cut."""
    rule = f'each(sprt(2.5, 0.2), traits=["{FIRST}"]) | items(6)'
    return profile("logistic", **delivery).replace(stop=rule, items_per_trait=(2, 2), cuts=None)


def test_a_served_test_equals_its_simulated_twin_in_any_worker(serve, database):
    design = profile().replace(stop="se(0.45) | curtail(0.45)", exposure="randomesque(3)")
    workers = serve(design, database), serve(design, database)
    tests = sw.compare(design, [design.stop], examinees=4, seed=7, keep_tests=True).tests
    for (examinee,), twin in tests.group_by("examinee"):
        sitting = Sitting(workers[0], seed=7, examinee=examinee)
        steps = twin.select(pl.col("positions", "items", "responses").explode()).sort("positions")
        for step, item, response in steps.iter_rows():
            assert sitting.state["item"]["id"] == item
            sitting.answer(response, workers[step % 2])
        assert sitting.state["item"] is None
        result = sitting.finish()
        assert Score.model_validate(result).model_dump() == result
        assert (result["theta"], result["decision"], tuple(result["traits"])) == (None, None, TRAITS)
        for simulated in twin.to_dicts():
            served = result["traits"][simulated["trait"]]
            assert all(served[name] == simulated[name] for name in ("theta", "se", "length", "reason", "decision"))
    assert audit(workers[0].store).faults == []


def test_a_result_of_one_trait_has_no_traits(serve):
    sitting = Sitting(serve(exam()))
    assert "traits" not in sitting.finish()
    assert "traits" not in sitting.client.store.record(sitting.state["id"]).result


def test_one_measured_trait_is_also_the_whole_tests(serve):
    client = serve(profile().replace(measure=[SECOND]))
    result = Sitting(client).finish()
    assert list(result["traits"]) == [SECOND]
    last = exported(client.store)["answers"]["theta", f"theta.{SECOND}"].row(-1)
    assert last == (result["theta"], result["traits"][SECOND]["theta"])


def test_a_token_sees_of_each_trait_what_it_would_see_of_one(serve):
    hidden = Sitting(serve(disagreeing()))
    hidden.finish()
    page = hidden.client.get(f"{hidden.url}/page", headers=hidden.token).json()
    assert hidden.state["result"] is None and FIRST not in str([page, hidden.state])

    sitting = Sitting(serve(disagreeing(show_score=True)))
    in_full, shown = sitting.finish()["traits"], sitting.state["result"]
    assert [trait.pop("score_disagrees") for trait in in_full.values()] == [True, False, False]
    assert in_full[FIRST]["decision"] == 1 and in_full[SECOND]["score"] is not None
    in_full = {
        name: {field: trait[field] for field in trait.keys() - {*CHANGE, *FROM_BASELINE}}
        for name, trait in in_full.items()
    }
    assert shown["traits"] == in_full | {FIRST: in_full[FIRST] | dict.fromkeys(NUMBERS)}
    assert "items" not in shown


def test_the_only_measured_trait_shows_no_number_that_disagrees(serve):
    design = disagreeing(show_score=True).replace(measure=[FIRST], stop="sprt(2.5, 0.2)")
    sitting = Sitting(serve(design))
    assert sitting.finish()["score_disagrees"]
    shown = sitting.state["result"]
    assert [(part["decision"], part["theta"]) for part in (shown, shown["traits"][FIRST])] == [(1, None)] * 2


def test_an_export_has_one_row_for_each_test_whatever_its_traits(serve, database, tmp_path):
    design = profile(skip="missing")
    client = serve(design, database)
    Sitting(client)
    result = Sitting(client).finish()
    skip_the_rest(Sitting(client))
    single = Sitting(serve(exam().replace(name="single"), database), "single").finish()

    results = exported(client.store)["results"]
    assert results["status"].to_list() == ["waiting", "finished", "incomplete", "finished"]
    assert results["theta"].to_list() == [None, None, None, single["theta"]]
    for name, trait in result["traits"].items():
        assert {field: results[f"{field}.{name}"][1] for field in trait} == trait
        assert results[f"score.{name}"].is_null().to_list() == [True, False, True, True]

    write_table(tmp_path / "answers.csv", exported(client.store, "exam")["answers"])
    last = pl.read_csv(tmp_path / "answers.csv").row(result["length"] - 1, named=True)
    thetas = [trait["theta"] for trait in result["traits"].values()]
    assert [last[f"theta.{name}"] for name in TRAITS] == pytest.approx(thetas)
    rescored = sw.score(design, tmp_path / "answers.csv").filter(id=last["id"])
    assert rescored["theta"].to_list() == pytest.approx(thetas, abs=1e-3)


@pytest.mark.parametrize(
    ("table", "column", "tamper", "said"),
    [
        ("sessions", "result", lambda result: result["traits"][THIRD].update(score=9.0), f"score.{THIRD} is 9.0"),
        ("sessions", "result", lambda result: result["traits"][SECOND].update(decision=7), f"decision.{SECOND} is 7"),
        ("sessions", "result", lambda result: result["traits"].pop(FIRST), "stored traits are"),
        ("sessions", "result", lambda result: result["traits"].update(more={}), "stored traits are"),
        ("sessions", "result", lambda result: result.pop("complete"), "complete is None"),
        ("events", "traits", lambda traits: traits[SECOND].update(se=0.01), f"position 1, the stored se.{SECOND}"),
    ],
)
def test_an_audit_catches_a_change_to_any_trait(serve, table, column, tamper, said):
    client, stored = serve(profile()), getattr(schema, table)
    Sitting(client).finish()
    assert audit(client.store).faults == []
    with client.store.engine.begin() as connection:
        value = connection.scalar(sa.select(stored.c[column]))
        tamper(value)
        connection.execute(stored.update().values({column: value}))
    (fault,) = audit(client.store).faults
    assert said in fault["fault"]


def test_withdrawing_an_item_rescores_every_trait(serve):
    design = profile().replace(items_per_trait=(2, 2))
    client = serve(design)
    result = Sitting(client).finish()
    withdrawn, *kept = result["items"]
    rows = audit(client.store, withdrawn=[withdrawn]).rescored
    expected = sw.score(design, pl.DataFrame({"id": "a", "item": kept, "response": 1}), first_category=0)
    assert [(row["trait"], row["theta"]) for row in rows] == [
        (name, result["traits"][name]["theta"]) for name in TRAITS
    ]
    assert [row["new_theta"] for row in rows] == pytest.approx(expected["theta"].to_list(), abs=1e-3)
    assert [row["new_decision"] for row in rows] == [int(row["new_theta"] >= 0) for row in rows]


def through_fhir(design, serve, option=1):
    client = serve(design)
    resource = client.post(NEXT, headers=HEADERS, json=opening(id="exam")).json()
    while resource["status"] == "in-progress":
        resource = client.post(NEXT, headers=HEADERS, json=answered(resource, option)).json()
    assert client.post(NEXT, headers=HEADERS, json=resource).json()["item"] == resource["item"]
    return resource


def test_fhir_gives_each_trait_its_own_items(serve):
    design = profile(fhir=True)
    resource = through_fhir(design, serve)
    get_fhir_model_class("QuestionnaireResponse").model_validate(resource)
    questions = {item["linkId"]: item for item in resource["contained"][0]["item"]}
    values = {questions[item["linkId"]]["text"]: item["answer"][0] for item in resource["item"]}
    for name, trait in take(design.start(), lambda item: 1).traits.items():
        assert values[f"{name}: Theta"] == {"valueDecimal": round(trait.theta, 6)}
        assert values[f"{name}: Cut scores reached"] == {"valueInteger": trait.decision}
    assert questions["stopwise-theta.low%20mood"]["extension"][0]["url"].endswith("hidden")


def test_fhir_scores_of_traits_pass_the_r4_schema(serve):
    r4 = json.loads(outside_file("interop/fhir-r4-subset.schema.json").read_text())
    jsonschema.Draft6Validator(r4).validate(through_fhir(profile(fhir=True), serve))


def test_fhir_leaves_out_of_an_exam_what_the_examinee_may_not_see(serve):
    def scores(**delivery):
        items = through_fhir(disagreeing(fhir=True, **delivery), serve)["item"]
        return [item["linkId"] for item in items if item["linkId"].startswith("stopwise")]

    assert scores() == []
    shown = scores(show_score=True)
    assert [id for id in shown if id.endswith("mood")] == ["stopwise-decision.low%20mood"] and len(shown) == 9


def test_the_overview_shows_each_trait(serve):
    client = serve(profile())
    result = Sitting(client).finish()
    overview = client.get("/v1/tests/exam/overview", headers=OPERATOR).json()
    assert overview["latest"][0]["traits"] == result["traits"]
    for shown, (name, trait) in zip(overview["traits"], result["traits"].items(), strict=True):
        means = (shown["mean_length"]["live"], shown["mean_se"]["live"])
        assert (shown["name"], means) == (name, (trait["length"], trait["se"]))
        assert [reason["name"] for reason in shown["reasons"] if reason["live"]] == [trait["reason"]]
        assert sum(reason["predicted"] for reason in shown["reasons"]) == pytest.approx(1)


@pytest.mark.parametrize("skip", ["missing", "wrong"])
def test_skipped_items_count_once_toward_live_exposure(serve, database, skip):
    client = serve(exam(skip=skip), database)
    skip_the_rest(Sitting(client))
    exposure = client.get("/v1/tests/exam/overview", headers=OPERATOR).json()["exposure"]
    seen = {entry["name"]: entry["live"] for entry in exposure if entry["live"]}
    assert seen == dict.fromkeys(exported(client.store)["answers"]["item"], 1.0)


def sample(name, folder):
    with closing(sqlite3.connect(folder / "sample.db")) as connection:
        connection.executescript((ROOT / "tests/data" / name).read_text("utf-8"))
    return str(folder / "sample.db")


def test_a_database_of_revision_0002_keeps_opening(tmp_path):
    with read_only(sample("revision_0002/database.sql", tmp_path)) as engine:
        assert audit(Store(engine)) == Audit(tests=3, answers=10)
        results = exported(Store(engine))["results"]
    assert results[f"theta.{FIRST}"].is_null().to_list() == [False, True, True]


def test_an_older_database_is_read_and_backed_up_unmigrated_and_migrates_whole(database, tmp_path):
    older = open_database(database, revision="0001")
    with read_only(sample("format_1/database.sql", tmp_path)) as stored, stored.connect() as source:
        tables = sa.MetaData()
        tables.reflect(source, only=lambda name, _: name in schema.metadata.tables)
        with older.begin() as connection:
            for table in tables.sorted_tables:
                rows = [dict(row) for row in source.execute(table.select()).mappings()]
                connection.execute(schema.metadata.tables[table.name].insert(), rows)
        expected = exported(Store(stored))
    older.dispose()

    def check(address, revision):
        with read_only(address) as engine, engine.connect() as connection:
            assert revision_of(connection) == revision
            assert audit(Store(engine)) == Audit(tests=2, answers=4)
            kept = pl.exclude("attempt", "extra_time") if revision == "0004" else pl.all()  # Migrating fills those in.
            for name, table in exported(Store(engine)).items():
                assert table.select(kept).equals(expected[name].select(kept))

    back_up(database, tmp_path / "backup.db")
    check(database, "0001")
    check(str(tmp_path / "backup.db"), "0001")
    open_database(database).dispose()
    check(database, "0004")


def test_a_backup_keeps_every_trait(serve, database, tmp_path):
    client = serve(profile(), database)
    Sitting(client).finish()
    back_up(database, tmp_path / "backup.db")
    with read_only(str(tmp_path / "backup.db")) as engine:
        assert list(Store(engine).records()) == list(client.store.records())


@pytest.mark.parametrize(("second", "counted"), [("worse", 1), ("better", 0)])
def test_traits_that_run_opposite_ways_have_no_common_decision_in_the_totals(serve, second, counted):
    ways = {name: {"higher_is": way} for name, way in zip(profile().bank.traits, ["worse", second], strict=False)}
    client = serve(profile(traits=ways).replace(cuts=0))
    Sitting(client).finish()
    assert len(client.get("/v1/tests/exam/totals", headers=OPERATOR).json()["decisions"]) == counted


def test_an_overall_score_is_the_whole_tests_for_every_reader(serve):
    design = profile(fhir=True, show_score=True).replace(overall="equal", stop="se(0.4) & each(interval(-3))")
    client, expected = serve(design), take(design.start(), lambda item: 1)
    result = Sitting(client).finish()
    assert [result[name] for name in NUMBERS] == [getattr(expected, name) for name in NUMBERS]
    # Each trait is above its own cut, which must not pass for the decision.
    assert (result["decision"], [trait["decision"] for trait in result["traits"].values()]) == (0, [1, 1, 1])
    totals = client.get("/v1/tests/exam/totals", headers=OPERATOR).json()
    assert [each["decision"] for each in totals["decisions"]] == [0] and not totals["highest_trait"]

    tables = exported(client.store)
    assert tables["results"]["theta"][0] == tables["answers"]["theta"][-1] == expected.theta
    found = audit(client.store, withdrawn=[result["items"][0]])
    assert found.faults == [] and [row.get("trait") for row in found.rescored] == [None, *TRAITS]
    assert found.rescored[0]["theta"] == expected.theta != found.rescored[0]["new_theta"]

    values = {item["linkId"]: item["answer"][0] for item in through_fhir(design, serve)["item"]}
    assert values["stopwise-theta"] == {"valueDecimal": round(expected.theta, 6)}
    assert "stopwise-theta.low%20mood" in values
