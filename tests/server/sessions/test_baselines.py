"""Change from the baseline, visits that are taken again or cancelled, and the long table."""

import polars as pl
import pytest

from stopwise.cli import databases
from stopwise.cli.options import TableOptions
from tests.server.api.test_session_routes import CHANGE, Sitting
from tests.server.conftest import TRAITS, profile
from tests.server.described import DescribedClient
from tests.server.operator.test_action_routes import cancel
from tests.server.processes import OPERATOR
from tests.server.sessions.test_visits import HIGHEST, RENAMED, assert_confirmed, in_python, mood, visit


def taken(client, label, category, reference="ann"):
    sitting = visit(client, label, reference)
    sitting.finish(category)
    return sitting


def path(sitting):
    return sitting.client.get(f"{sitting.url}/path", headers=OPERATOR).json()


def table(client, kind):
    return pl.read_csv(client.get(f"/v1/tests/exam/export/{kind}", headers=OPERATOR).content)


def assert_measured_from(baseline, later, suffix="_from_baseline"):
    assert later[f"change{suffix}"] == pytest.approx(later["theta"] - baseline["theta"])
    assert later[f"change_se{suffix}"] == pytest.approx((later["se"] ** 2 + baseline["se"] ** 2) ** 0.5)
    assert later[f"score_change{suffix}"] == pytest.approx(later["score"] - baseline["score"])


def test_two_steps_that_are_too_small_to_flag_are_flagged_from_the_baseline(serve, database):
    client = serve(mood(), database)
    sittings = [taken(client, "baseline", 3), taken(client, "week 4", 2), visit(client, "week 8")]
    for category in (2, 1, 1, 2, 1):
        sittings[-1].answer(category)
    baseline, second, third = map(path, sittings)
    assert [each["changed"] for each in (baseline, second, third)] == [None, 0, 0]
    assert [each["changed_from_baseline"] for each in (baseline, second, third)] == [None, 0, -1]
    assert (third["baseline_id"], third["previous_id"]) == (baseline["id"], second["id"])
    assert [second[f"{name}_from_baseline"] for name in CHANGE] == [second[name] for name in CHANGE]
    assert_measured_from(baseline, third)
    assert table(client, "results")["changed_from_baseline"].to_list() == [None, 0, -1]
    assert table(client, "redcap")["sw_exam_changed_from_baseline"].to_list() == [None, 0, -1]
    assert "baseline" not in client.get(sittings[-1].url, headers=sittings[-1].token).text
    assert_confirmed(client)


def test_a_second_baseline_keeps_its_first_place_until_it_is_cancelled(serve, database):
    client = serve(mood(), database)
    first, later, again = taken(client, "baseline", 0), taken(client, "week 4", 1), taken(client, "baseline", HIGHEST)
    assert (path(again)["previous_id"], path(again)["change"], path(again)["baseline_id"]) == (None, None, None)
    listed = [(each["visit"], each["superseded"]) for each in path(later)["visits"]]
    assert listed == [("baseline", True), ("baseline", False), ("week 4", False)]
    assert_measured_from(path(again), path(later), "")
    last = taken(client, "week 8", 1)
    assert (path(last)["previous_id"], path(last)["baseline_id"]) == (later.state["id"], again.state["id"])
    cancel(client, again)
    assert not path(first)["superseded"]
    assert_measured_from(path(first), path(later), "")
    assert_measured_from(path(first), path(last))
    assert_confirmed(client)


def test_a_stranger_who_used_the_old_link_is_cancelled_and_the_fall_becomes_the_patients_own_rise(serve, database):
    design = mood()
    client, other_worker = serve(design, database), serve(design, database)
    stranger = visit(client, "baseline")
    own = taken(client, "baseline", 1)
    stranger.finish(HIGHEST)
    follow_up = taken(client, "week 4", 2)
    assert path(follow_up)["changed"] == path(follow_up)["changed_from_baseline"] == -1
    cancel(other_worker, stranger)
    now = path(follow_up)
    assert now["previous_id"] == now["baseline_id"] == own.state["id"] and now["change"] > 0
    assert_measured_from(path(own), now, "")
    listed = client.post("/v1/tests/exam/search", headers=OPERATOR, json={}).json()["results"][0]
    paged = client.get("/v1/tests/exam/results", headers=OPERATOR).json()["results"][-1]
    state = client.get(follow_up.url, headers=OPERATOR).json()["result"]
    exported = [table(client, kind).row(-1, named=True) for kind in ("results", "long")]
    for shown in (listed, paged, state, *exported):
        assert (shown["change"], shown["changed"]) == (pytest.approx(now["change"]), now["changed"])
    assert table(client, "long")["id"].to_list() == [own.state["id"], now["id"]]
    assert_confirmed(client)


def test_a_visit_whose_baseline_is_cancelled_while_it_runs_becomes_the_baseline(serve):
    client = serve(mood())
    stranger, running = taken(client, "baseline", HIGHEST), visit(client, "week 4")
    running.answer(0)
    cancel(client, stranger)
    result = running.finish(0)
    assert (result["previous_id"], result["changed"], result["changed_from_baseline"]) == (None, None, None)
    assert result["items"] == in_python(mood(), 0, in_python(mood(), HIGHEST)).items
    assert path(taken(client, "week 8", 0))["baseline_visit"] == "week 4"
    assert_confirmed(client)


def test_a_baseline_under_another_bank_is_named_in_place_of_a_change(serve):
    taken(serve(mood()), "baseline", 1)
    client = serve(mood(RENAMED))
    taken(client, "week 4", 1)
    last = path(taken(client, "week 8", 1))
    assert (last["changed"], last["changed_from_baseline"]) == (0, None)
    assert last["not_compared"] is None and last["not_compared_with_baseline"]


def test_the_long_table_has_a_row_for_each_person_visit_and_trait(serve, database, tmp_path):
    client = DescribedClient(serve(profile().replace(overall="equal"), database))
    taken(client, "baseline", 0, "=Bo")
    taken(client, "baseline", 0)
    baseline = path(taken(client, "baseline", HIGHEST))
    cancel(client, taken(client, "week 2", 0))
    taken(client, "week 4", 1)
    last = path(taken(client, "week 8", 0))
    visit(client, "week 12").answer(1)
    Sitting(client).finish()
    long = table(client, "long")
    visits = [("'=Bo", "baseline"), ("ann", "baseline"), ("ann", "week 4"), ("ann", "week 8")]
    traits = [name.replace("=", "'=") for name in (*TRAITS, "overall")]
    assert long["reference", "visit", "trait"].rows() == [(*each, trait) for each in visits for trait in traits]
    for row, name in zip(long.filter(visit="week 8").to_dicts(), (*TRAITS, None), strict=True):
        assert row["theta"] == pytest.approx(last["traits"].get(name, last)["theta"])
        assert_measured_from(baseline["traits"].get(name, baseline), row)
    databases.export(database=database, layout="long", output=TableOptions(out=tmp_path / "out"))
    assert pl.read_csv(tmp_path / "out" / "long.csv").equals(long)
