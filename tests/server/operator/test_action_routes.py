"""Cancelling, replacing a link, windows and extra time, with two workers that each have a memory of their own."""

import io
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import polars as pl
import pytest
import sqlalchemy as sa

import stopwise as sw
from stopwise.server.exports.stored_answers import stored_answers
from stopwise.server.sessions.auditing import audit
from stopwise.server.storage import schema
from stopwise.server.storage.database import open_database
from stopwise.server.storage.store import Store
from tests.cli.test_commands import run
from tests.server.api.test_session_routes import Sitting
from tests.server.conftest import exam
from tests.server.processes import OPERATOR
from tests.server.sessions.test_visits import HIGHEST, assert_confirmed, in_python, mood, visit


@pytest.fixture
def wait(monkeypatch):
    """Moves the clock on."""
    real, waited = time.time, []
    monkeypatch.setattr(time, "time", lambda: real() + sum(waited))
    return waited.append


def in_seconds(seconds):
    return datetime.fromtimestamp(time.time() + seconds, UTC).isoformat()


def cancel(client, sitting, reason="Sent to a stranger"):
    return client.post(f"{sitting.url}/cancel", headers=OPERATOR, json={"reason": reason})


def relink(client, sitting):
    return {"Authorization": f"Bearer {client.post(f'{sitting.url}/token', headers=OPERATOR).json()['token']}"}


def patch(client, sitting, **times):
    return client.patch(sitting.url, headers=OPERATOR, json=times)


def look(sitting, path=""):
    return sitting.client.get(sitting.url + path, headers=sitting.token)


def stored(sitting):
    return sitting.client.store.record(sitting.state["id"])


def logged(client, *columns):
    with client.store.engine.connect() as connection:
        return list(
            map(
                tuple,
                connection.execute(
                    sa.select(*schema.log.c[columns]).where(schema.log.c.session_id.is_not(None)).order_by("number")
                ),
            )
        )


def just_before_the_next_write(monkeypatch, action):
    """The action commits after the server has read a session and worked out its next state, and before it writes."""
    apply, actions = Store.apply, [action]

    def late(self, writes):
        if actions:
            actions.pop()()
        return apply(self, writes)

    monkeypatch.setattr(Store, "apply", late)


def test_a_cancelled_test_is_kept_and_confirmed_but_counts_nowhere(serve, database, wait):
    client = serve(exam(time_limit=60), database)
    unused, running, ended, kept = (Sitting(client, reference=name, seed=1) for name in "abcd")
    running.answer(1)
    ended.finish(0)
    kept.finish(1)
    assert [cancel(client, unused, reason).status_code for reason in ("", " ", None)] == [422] * 3
    for sitting in (unused, running, ended):
        assert cancel(client, sitting).json() == cancel(client, sitting, "Again").json()
        assert look(sitting).status_code == look(sitting, "/page").status_code == 410
        assert client.post(f"{sitting.url}/token", headers=OPERATOR).status_code == 410
        assert patch(client, sitting, extra_time=60).status_code == 410
    assert running.put(response=1).status_code == running.put(headers=OPERATOR, score=1).status_code == 410
    assert logged(client, "actor", "action", "reason") == [("STOPWISE_API_KEY", "cancelled", "Sent to a stranger")] * 3
    wait(100)
    assert client.get(running.url, headers=OPERATOR).json()["item"] is None
    path = client.get(f"{running.url}/path", headers=OPERATOR).json()
    assert (path["status"], len(path["answers"]), path["cancelled_because"]) == ("cancelled", 1, "Sent to a stranger")

    def get(path):
        return client.get(f"/v1/tests/exam/{path}", headers=OPERATOR)

    totals, overview = get("totals").json(), get("overview").json()
    assert [totals[name] for name in ("sessions", "waiting", "in_progress", "finished", "cancelled")] == [1, 0, 0, 1, 3]
    assert totals["decisions"] == [{"decision": 1, "count": 1}]
    assert (overview["compared"], {each["live"] for each in overview["exposure"]} - {0}) == (1, {1})
    assert pl.read_csv(get("export/redcap").content)["record_id"].to_list() == ["d"]
    assert pl.read_csv(get("export/results").content)["status"].to_list() == ["cancelled"] * 3 + ["finished"]
    assert stored_answers(client.store, "exam").sessions == [kept.state["id"]]
    found = audit(client.store, withdrawn=[stored(ended).events[0].item])
    assert (found.tests, found.answers, found.faults, found.unchecked) == (4, 7, [], [])
    assert [row["reference"] for row in found.rescored] == ["d"]


def test_a_strangers_visit_is_cancelled_and_the_patients_change_is_put_right(serve, database):
    design = mood()
    client = serve(design, database)
    visit(client, "baseline").finish(1)
    stranger = visit(client, "week 4")
    stranger.finish(HIGHEST)
    patient = visit(client, "week 8")
    assert patient.finish(1)["changed"] == -1
    assert cancel(client, stranger).is_success
    path = client.get(f"{patient.url}/path", headers=OPERATOR).json()
    assert (path["previous_visit"], path["changed"]) == ("baseline", 0)
    assert path["change"] == pytest.approx(path["theta"] - in_python(design, 1).theta)
    redcap = pl.read_csv(client.get("/v1/tests/exam/export/redcap", headers=OPERATOR).content)
    assert redcap["redcap_event_name", "sw_exam_changed"].rows() == [("baseline_arm_1", None), ("week_8_arm_1", 0)]
    assert_confirmed(client)


def test_a_replaced_link_ends_in_a_worker_that_remembers_it(serve, database):
    first, second = serve(exam(), database), serve(exam(), database)
    for use in ("answer", "repeat", "new link"):
        sitting = Sitting(first)
        after = sitting.put(response=1).json()
        new = relink(second, sitting)
        if use != "repeat":
            sitting.state = after
        if use != "new link":
            assert sitting.put(response=1).status_code == look(sitting).status_code == 401
            assert stored(sitting).position == 2
        sitting.token = new
        assert sitting.finish()["length"] == 3
    assert logged(first, "action") == [("replaced a link",)] * 3


@pytest.mark.parametrize(("action", "status"), [(cancel, 410), (relink, 401)])
@pytest.mark.parametrize("step", ["first look", "answer"])
def test_a_request_under_way_loses_to_an_action(serve, database, monkeypatch, action, status, step):
    first, second = serve(exam(time_limit=600), database), serve(exam(time_limit=600), database)
    sitting = Sitting(first)
    if step == "answer":
        sitting.answer(1)
    before = stored(sitting)
    just_before_the_next_write(monkeypatch, lambda: action(second, sitting))
    assert (sitting.put(response=1) if step == "answer" else look(sitting)).status_code == status
    assert (stored(sitting).events, stored(sitting).started_at) == (before.events, before.started_at)


def test_an_answer_that_races_a_cancel_is_stored_only_if_it_was_acknowledged(serve, database):
    first, second = serve(exam(), database), serve(exam(), database)
    with ThreadPoolExecutor(2) as pool:
        for turn in range(10):
            sitting = Sitting(first)
            sitting.answer(1)
            answered = pool.submit(sitting.put, response=1)
            time.sleep(turn / 1000)
            assert cancel(second, sitting).is_success
            assert stored(sitting).position == {200: 3, 410: 2}[answered.result().status_code]
            assert stored(sitting).cancelled_at
    assert audit(first.store).faults == []


def test_an_answer_that_a_time_out_overtakes_is_refused(serve, database, monkeypatch, wait):
    first, second = serve(exam(time_limit=60), database), serve(exam(time_limit=60), database)
    sitting = Sitting(first)
    sitting.answer(1)
    just_before_the_next_write(monkeypatch, lambda: (wait(61), second.get(sitting.url, headers=OPERATOR)))
    assert sitting.put(response=1).status_code == 409
    assert [event.kind for event in stored(sitting).events] == ["answer", "timeout"]
    assert patch(second, sitting, extra_time=600).status_code == 409
    assert (stored(sitting).time_limit, logged(first, "action")) == (60, [])


def test_extra_time_that_overtakes_a_time_out_keeps_the_test_going(serve, database, monkeypatch, wait):
    first, second = serve(exam(time_limit=60), database), serve(exam(time_limit=60), database)
    sitting = Sitting(first)
    sitting.answer(1)
    just_before_the_next_write(monkeypatch, lambda: patch(second, sitting, extra_time=600))
    wait(61)
    assert 570 < look(sitting).json()["seconds_left"] < 600
    assert sitting.finish()["complete"]


def test_extra_time_is_a_total_that_the_clock_follows(serve, database, monkeypatch, wait):
    first, second = serve(exam(time_limit=60), database), serve(exam(time_limit=60), database)
    sitting = Sitting(first, extra_time=30)
    just_before_the_next_write(monkeypatch, lambda: patch(second, sitting, extra_time=40))
    assert 90 < look(sitting).json()["seconds_left"] <= 100
    sitting.answer(1)
    for _ in range(2):
        assert patch(second, sitting, extra_time=600, reason="Fire alarm").json()["time_limit"] == 660
    wait(200)
    sitting.answer(1)
    assert sitting.state["time_limit"] == 660 and 430 < sitting.state["seconds_left"] <= 460
    assert patch(second, sitting, extra_time=0).status_code == 409
    assert patch(second, sitting, extra_time=200).is_success
    wait(100)
    assert sitting.put(response=1).status_code == 409
    assert logged(first, "detail", "reason")[1:] == [
        ("extra time 600 seconds", "Fire alarm"),
        ("extra time 200 seconds", None),
    ]


def test_an_untimed_test_takes_no_extra_time(serve):
    client = serve(exam())
    replies = [
        patch(client, Sitting(client, extra_time=0), extra_time=60),
        client.post("/v1/tests/exam/sessions", headers=OPERATOR, json={"extra_time": 60}),
        client.post("/v1/tests/exam/links", headers=OPERATOR, content="reference,extra_time\nAnn,\nBo,60\n"),
    ]
    assert all(reply.status_code == 422 and "no time limit" in reply.text for reply in replies)
    assert "row 3" in replies[2].text


def test_no_item_is_told_outside_the_window_and_an_untimed_test_stops_at_closing(serve, database, wait):
    first, second = serve(exam(), database), serve(exam(), database)
    sitting = Sitting(first, opens_at=in_seconds(100), closes_at=in_seconds(200))
    assert sitting.state["item"] is first.get(sitting.url, headers=OPERATOR).json()["item"] is None
    guesses = [{"item": id, "response": 1} for id in exam().bank.ids]
    replies = [look(sitting), *(first.put(f"{sitting.url}/answers/1", headers=sitting.token, json=g) for g in guesses)]
    assert {(reply.status_code, reply.text) for reply in replies} == {(403, replies[0].text)}
    assert (look(sitting, "/page").json()["shut"], stored(sitting).started_at) == ("early", None)
    wait(150)
    sitting.state = look(sitting).json()
    sitting.answer(1)
    wait(100)
    assert sitting.put(response=1).status_code == look(sitting).status_code == 403
    assert patch(second, sitting, closes_at=None).json()["opens_at"]
    sitting.answer(1)
    patch(second, sitting, closes_at=in_seconds(-1))
    assert (sitting.put(response=1).status_code, stored(sitting).position) == (403, 3)
    assert patch(second, sitting, opens_at=in_seconds(5)).status_code == 422


def test_a_running_clock_keeps_its_time_after_closing(serve, wait):
    client = serve(exam(time_limit=600))
    begun, late = (Sitting(client, closes_at=in_seconds(100)) for _ in range(2))
    begun.answer(1)
    wait(200)
    assert patch(client, begun, closes_at=in_seconds(1)).status_code == 409
    assert begun.finish()["complete"] and look(begun).is_success
    assert look(late).status_code == late.put(response=1).status_code == 403


def make(client, content="reference\nAnn\nBo\nCy\n", **query):
    return client.post("/v1/tests/exam/links", params=query, headers=OPERATOR, content=content)


def opened(client, link):
    return client.get(f"/v1/sessions/{link['id']}", headers={"Authorization": f"Bearer {link['url'].split('#')[1]}"})


def test_making_links_again_asks_and_can_replace_them(serve, database):
    client = serve(exam(time_limit=60), database)
    old = make(client).json()["links"]
    assert opened(client, old[0]).is_success
    second = Sitting(client, reference="Ann")
    assert second.state["other_live_links"] == [old[0]["id"]]
    client.post(f"/v1/sessions/{old[2]['id']}/cancel", headers=OPERATOR, json={"reason": "Left"})
    again = "reference,extra_time\nAnn,30\nBo,30\nCy,30\n"
    refused = make(client, again)
    assert (refused.status_code, refused.json()["suggested"]) == (422, {"live_links": "replace"})
    assert "2 of these people" in refused.text and make(client, visit="week 4").is_success
    new = make(client, again, live_links="replace").json()["links"]
    assert [link["id"] == was["id"] for link, was in zip(new, old, strict=True)] == [True, True, False]
    assert [opened(client, link).status_code for link in old] + [look(second).status_code] == [401, 401, 410, 410]
    assert [opened(client, link).json()["time_limit"] for link in new] == [60, 90, 90]
    added = make(client, live_links="add").json()["links"]
    assert all(opened(client, link).is_success for link in new + added)
    assert audit(client.store).faults == []


def test_the_command_asks_too_and_leaves_no_file(serve, tmp_path):
    exam().save(tmp_path / "exam.toml")
    (tmp_path / "people.csv").write_text("reference\nAnn\n")
    client = serve(sw.Design.load(tmp_path / "exam.toml"))
    command = [
        "links",
        tmp_path / "exam.toml",
        "--people",
        tmp_path / "people.csv",
        "--database",
        tmp_path / "tests.db",
    ]
    run(*command, "--out", tmp_path / "old.csv")
    assert "--live-links replace" in run(*command, "--out", tmp_path / "new.csv", status=1).stderr
    window = ["--opens-at", "2091-03-24 09:00", "--time-zone", "Europe/Paris"]
    run(*command, "--out", tmp_path / "new.csv", "--live-links", "replace", *window)
    links = [pl.read_csv(tmp_path / name, infer_schema=False).row(0, named=True) for name in ("old.csv", "new.csv")]
    assert [opened(client, link).status_code for link in links] == [401, 403]


def test_two_workers_that_make_the_same_links_at_once_make_one_set(serve, database):
    workers = [serve(exam(), database) for _ in range(2)]
    with ThreadPoolExecutor(4) as pool:
        assert sorted(reply.status_code for reply in pool.map(make, workers * 2)) == [201, 422, 422, 422]


def test_a_workbooks_dates_are_read_in_the_stated_zone(serve):
    client, workbook = serve(exam()), io.BytesIO()
    opens = [datetime(2091, 3, 4, 9), datetime(2091, 7, 4, 9)]
    people = pl.DataFrame({"reference": ["Ann", "Bo"], "Opens": opens, "Time zone": [None, "America/New_York"]})
    people.write_excel(workbook)
    assert "row 2: opens_at has no time zone" in make(client, workbook.getvalue(), filename="a.xlsx").text
    made = make(client, workbook.getvalue(), filename="a.xlsx", time_zone="Asia/Tokyo", closes_at="2092-01-01T18:00")
    assert made.is_success, made.text
    rows = client.get("/v1/tests/exam/results", headers=OPERATOR).json()["results"]
    assert [(row["opens_at"][:16], row["closes_at"][:16]) for row in rows] == [
        ("2091-03-04T00:00", "2092-01-01T09:00"),
        ("2091-07-04T13:00", "2092-01-01T23:00"),
    ]
    assert "in the past" in make(client, None, count=2, closes_at="2021-01-01T09:00Z").text


def test_migrating_recovers_the_extra_time_that_a_link_was_made_with(database):
    engine = open_database(database, revision="0003")
    row = {"design_id": Store(engine).keep_design(exam(time_limit=60)), "name": "exam", "token_hash": "", "exclude": []}
    row |= dict.fromkeys(("engine_version", "seed", "examinee", "created_at", "position"), 1)
    with engine.begin() as connection:
        connection.execute(
            schema.sessions.insert(), [row | {"id": str(limit), "time_limit": limit} for limit in (60, 90)]
        )
    engine.dispose()
    store = Store(open_database(database))
    assert [store.record(id).extra_time for id in ("60", "90")] == [0, 30]
    store.engine.dispose()
