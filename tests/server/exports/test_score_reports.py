import pytest
from bs4 import BeautifulSoup

import stopwise as sw
from stopwise.errors import DesignError
from stopwise.server.exports.score_reports import has_report, report_of
from stopwise.server.storage.database import open_database
from stopwise.server.storage.store import Store
from tests.server.api.test_session_routes import Sitting
from tests.server.conftest import HOSTILE, exam
from tests.server.processes import OPERATOR
from tests.server.reported import DAY, attend, clinic, licence, sit
from tests.server.stored import Stored
from tests.server.test_traits import sample

SHOWN = {"show_score": True, "show_report": True}


def read(reply):
    assert reply.status_code == 200, reply.text
    assert "SECRET" not in reply.text and "<script" not in reply.text
    return BeautifulSoup(reply.text, "html.parser")


def report(client, sitting, headers=OPERATOR, **query):
    return client.get(f"/v1/sessions/{sitting.id}/report", headers=headers, params=query)


def texts(page, selector):
    return [" ".join(node.text.split()) for node in page.select(selector)]


def token(client, sitting):
    url = client.post(f"/v1/sessions/{sitting.id}/token", headers=OPERATOR).json()["url"]
    return {"Authorization": f"Bearer {url.partition('#')[2]}"}


def cancel(client, sitting):
    assert client.post(f"/v1/sessions/{sitting.id}/cancel", headers=OPERATOR, json={"reason": "A test"}).is_success


def test_a_candidates_report_has_the_decision_the_cut_and_the_areas(serve):
    client = serve(design := licence())
    page = read(report(client, sit(client.store, design, reference=HOSTILE)))
    assert f"Reference: {HOSTILE}" in texts(page, "header p")
    assert texts(page, ".verdict") == ["Your result: fail"] and "Your score: 500.0" in page.text
    assert texts(page, ".areas th") == [
        "Against the cut score of 510",
        "adding",
        "subtracting",
        "<b>times</b>",
        "dividing",
    ]
    assert texts(page, ".areas th + td") == ["Below", "Above", "Near", "Too few questions to say"]


def test_it_is_in_the_examinees_language_and_the_readers_time_zone(serve):
    client = serve(design := licence())
    page = read(report(client, sitting := sit(client.store, design, language="ar")))
    assert (page.html["lang"], page.article["dir"]) == ("ar", "rtl")
    assert texts(page, "[scope=row]")[:2] == ["الجمع", "subtracting"]
    for zone, day in {"UTC": 15, "Pacific/Honolulu": 14, "../nowhere": 15, "Europe": 15, "": 15}.items():
        assert f"{day} يناير 2027" in read(report(client, sitting, time_zone=zone)).text


def test_an_incomplete_exam_has_no_score_and_no_areas(serve):
    client = serve(design := licence(time_limit=60))
    page = read(report(client, sit(client.store, design, answers=20).time_out(70)))
    assert "The time is up." in page.text and "before it was complete" in page.text
    assert "Your score" not in page.text and not page.select("svg, .areas")


def test_what_a_time_out_filled_in_counts_for_the_score_but_for_no_area(serve):
    client = serve(design := licence(time_limit=60, on_time_out="rest_wrong"))
    page = read(report(client, sit(client.store, design, answers=3).time_out(70)))
    assert texts(page, ".verdict") == ["Your result: fail"] and "counts as wrong answers" in page.text
    assert texts(page, ".areas th + td") == ["Too few questions to say"] * 4


def test_only_a_test_that_has_ended_and_is_not_cancelled_has_one(serve):
    client = serve(design := licence(**SHOWN))
    waiting, running, ended = Stored(client.store, design), sit(client.store, design, 2), sit(client.store, design)
    its_token = token(client, ended)
    assert report(client, waiting, token(client, waiting)).status_code == 409 and waiting.record.started_at is None
    assert report(client, ended, token(client, running)).status_code == 401
    cancel(client, ended)
    assert [report(client, each).status_code for each in (waiting, running, ended)] == [409] * 3
    assert report(client, ended, its_token).status_code == 410
    assert "no reports" in client.get("/v1/tests/licence/export/reports", headers=OPERATOR).json()["detail"]


@pytest.mark.parametrize("traits", [1, 2])
def test_a_patients_report_has_the_baseline_and_the_latest_visits_that_count(serve, traits):
    client = serve(design := clinic(traits))
    visits = attend(client.store, design, [3, 3, 2, 2, 3, 1, 1])
    cancel(client, visits[4])
    page, results = read(report(client, visits[-1])), [visits[week].record.result for week in (0, 2, 3, 5, 6)]
    assert texts(page, ".visits th bdi") == ["week 0", "week 2", "week 3", "week 5", "week 6"] * traits
    scores = [[each.get("traits", {}).get(name, each)["score"] for each in results] for name in design.bank.traits]
    assert texts(page, ".visits td") == [f"{score:.1f}" for of_a_trait in scores for score in of_a_trait]
    assert texts(page, ".visits p") == ["Clearly lower than at week 0.", "No clear change since week 5."] * traits
    assert texts(read(report(client, visits[1])), ".visits th bdi") == ["week 0", "week 1"] * traits
    assert not read(report(client, visits[0])).select(".visits")


def test_a_recalibration_does_not_look_like_a_change(serve):
    client = serve(design := clinic())
    (first,) = attend(client.store, clinic(slope=1.0), [3])
    second = Stored(client.store, design, reference="P1", visit="later").begin(DAY).finish(DAY, 3)
    earlier, later = texts(read(report(client, second)), ".visits td")
    assert earlier == later != f"{first.record.result['score']:.1f}"


def test_a_token_needs_show_report_which_needs_show_score(serve):
    for delivery in ({}, {"show_score": True}):
        client = serve(design := licence(**delivery))
        sitting = sit(client.store, design)
        assert report(client, sitting, token(client, sitting)).status_code == 403
    with pytest.raises(DesignError, match="show_report needs show_score"):
        sw.Delivery(show_report=True)


def test_a_tokens_report_is_the_same_whatever_else_the_person_has_taken(serve):
    alerts = [{"name": "told", "score_above": 10, "message": "Call us."}, {"name": "silent", "score_above": 10}]
    client = serve(design := clinic(alerts=alerts, **SHOWN))
    visit = attend(client.store, design, [3, 0, 2])[1]
    Stored(client.store, design, reference="P1", visit="week 1").begin(30 * DAY).finish(30 * DAY, 1)
    alone = Stored(client.store, design, reference="P2", visit="week 1").begin(7 * DAY).finish(7 * DAY + 60, 0)
    one, other = (report(client, each, token(client, each)).text.replace(each.id, "") for each in (visit, alone))
    assert one == other and "Call us." in one and "silent" not in one
    assert "taken again" in texts(read(report(client, visit)), ".notice")[0]


def test_a_score_that_disagrees_with_the_decision_is_left_out(serve):
    client = serve(exam(**SHOWN).replace(stop="sprt(0, 0.3, alpha=0.4, beta=0.001)", max_items=3, min_items=3))
    sittings = []
    for pattern in range(8):
        sittings.append(sitting := Sitting(client))
        for place in range(3):
            sitting.answer(pattern >> place & 1)
    found = set()
    for sitting in sittings:
        disagrees = client.get(sitting.url, headers=OPERATOR).json()["result"]["score_disagrees"]
        for headers in (OPERATOR, sitting.token):
            found.add((disagrees, "Your score" in read(client.get(f"{sitting.url}/report", headers=headers)).text))
    assert found == {(True, False), (False, True)}


def test_a_cohort_has_a_page_for_each_person_and_is_logged(serve, database):
    client = serve(design := clinic(time_limit=600), database)
    store = client.store
    latest = attend(store, design, [3, 1, 0], "A")
    cancel(client, latest.pop())
    Stored(store, design, reference="A", visit="week 1").begin(20 * DAY).answer(20 * DAY).time_out(21 * DAY)
    Stored(store, design, reference="B").finish(1)
    again = Stored(store, design, reference="B", language="ar").finish(2)
    unfinished = Stored(store, design, reference="C").begin(1).time_out(700)
    nameless = [Stored(store, design).finish(1) for _ in range(2)]
    Stored(store, design, reference="try").finish(1)
    Stored(store, design, reference="D")
    reply = client.get("/v1/tests/clinic/export/reports?reason=Letters", headers=OPERATOR)
    page = read(reply)
    assert reply.headers["content-disposition"] == 'attachment; filename="clinic-reports.html"'
    assert texts(page, "header p small") == [each.id for each in (latest[-1], again, unfinished, *nameless)]
    assert [each["dir"] for each in page.select("article")] == ["ltr", "rtl", "ltr", "ltr", "ltr"]
    assert len(page.select("style")) == 1
    report(client, again)
    lines = client.get("/v1/log", headers=OPERATOR).json()
    exports = {(line["detail"], line["session_id"], line["reason"]) for line in lines if line["action"] == "exported"}
    assert exports == {("reports", None, "Letters"), ("report", again.id, None)}


@pytest.mark.parametrize("name", ["format_1", "revision_0002", "revision_0003"])
def test_what_earlier_releases_stored_has_reports(name, tmp_path):
    store = Store(open_database(sample(f"{name}/database.sql", tmp_path)))
    ended = [record for page in store.records() for record in page if has_report(record)]
    reports = [report_of(store, record, True, "UTC") for record in ended]
    store.engine.dispose()
    assert any("Your score" in each for each in reports)
