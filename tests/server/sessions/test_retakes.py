"""Retakes and time-outs, as a candidate who wants to pass would try them."""

import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import polars as pl
import pytest

import stopwise as sw
from stopwise.server.exports.stored_answers import stored_answers
from stopwise.server.sessions import retakes, steps
from stopwise.server.sessions.auditing import audit
from stopwise.server.storage import attempts
from stopwise.server.storage.database import open_database
from stopwise.server.storage.records import Write
from stopwise.server.storage.schema import events, sessions
from stopwise.server.storage.store import Store
from tests.helpers import ROOT, made_up_items
from tests.server.conftest import exam
from tests.server.operator.test_action_routes import just_before_the_next_write, wait  # noqa: F401
from tests.server.processes import OPERATOR
from tests.server.stored import Stored, exported

DAY = 86_400


class Link:
    def __init__(self, client, reference="ann", **body):
        created = client.post("/v1/tests/exam/sessions", headers=OPERATOR, json={"reference": reference, **body})
        self.client, self.made = client, created.raise_for_status().json()
        self.id, self.token = self.made["id"], {"Authorization": f"Bearer {self.made['token']}"}
        self.url = f"/v1/sessions/{self.id}"

    def look(self, path=""):
        return self.client.get(self.url + path, headers=self.token)

    def answer(self, state, headers=None):
        body = {"item": state["item"]["id"], "response": 1}
        return self.client.put(f"{self.url}/answers/{state['position']}", headers=headers or self.token, json=body)

    def take(self, answers=99):
        """The items that it shows."""
        state, shown = self.look().json(), []
        while state["item"]:
            shown.append(state["item"]["id"])
            if len(shown) > answers:
                break
            state = self.answer(state).json()
        return shown

    def path(self):
        return self.client.get(f"{self.url}/path", headers=OPERATOR).json()

    def cancel(self):
        self.client.post(f"{self.url}/cancel", headers=OPERATOR, json={"reason": "A fire alarm"}).raise_for_status()

    def alter(self, **values):
        with self.client.store.engine.begin() as connection:
            connection.execute(sessions.update().where(sessions.c.id == self.id).values(values))

    def runs_out(self):
        self.alter(deadline=time.time() - 1)
        return self.look().json()


def confirmed(client):
    found = audit(client.store)
    return not found.faults and not found.unchecked


def test_links_made_ahead_avoid_all_that_was_shown_until_the_bank_runs_out(serve, database):
    client = serve(exam(time_limit=60), database)
    left, timed_out, cancelled, whole, more, last = (Link(client) for _ in range(6))
    shown = left.take(0) + timed_out.take(1) + cancelled.take(1)
    timed_out.runs_out()
    cancelled.cancel()
    shown += whole.take() + more.take() + last.take()
    assert (len(shown), len(set(shown))) == (14, 12)
    rows = [link.path() for link in (left, timed_out, cancelled, whole, more, last)]
    assert [row["attempt"] for row in rows] == [1, 2, None, 3, 4, 5]
    assert [row["repeated"] for row in rows[3:]] == [0, 0, 2]
    left.cancel()
    assert [link.path()["attempt"] for link in (timed_out, last)] == [1, 4]
    assert Link(client, "bob").take()[0] == shown[0]
    assert confirmed(client)


def test_the_item_on_screen_at_a_time_out_was_seen(serve):
    client = serve(exam(time_limit=60))
    first = Link(client)
    shown = first.take(1)
    first.runs_out()
    second = Link(client)
    second.look()
    assert client.store.record(second.id).seen == sorted(shown)


@pytest.mark.parametrize(
    ("delivery", "reference", "avoids"),
    [
        ({"repeat_items": True}, "ann", False),
        ({"kind": "questionnaire"}, "ann", False),
        ({"kind": "questionnaire", "repeat_items": False}, "ann", True),
        ({}, "try", False),
        ({}, None, False),
    ],
)
def test_only_a_persons_exam_avoids_items_by_default(serve, delivery, reference, avoids):
    client = serve(exam(**delivery))
    assert (Link(client, reference).take() != Link(client, reference).take()) == avoids


@pytest.mark.parametrize(("limit", "why"), [({"attempts": 1}, "no_attempts"), ({"wait_days": 30}, "too_soon")])
def test_no_way_of_beginning_gets_round_a_limit(serve, database, limit, why):
    client = serve(exam(**limit), database)
    opened_and_left, second = Link(client), Link(client, visit="resit")
    opened_and_left.look()
    refusals = [second.look(), second.answer(second.made), second.answer(second.made, OPERATOR)]
    assert [reply.status_code for reply in refusals] == [403] * 3
    assert client.get(second.url, headers=OPERATOR).json()["item"] is Link(client).made["item"] is None
    assert (second.look("/page").json()["shut"], second.path()["status"]) == (why, "waiting")
    assert (opened_and_left.made["shut"], Link(client).made["shut"]) == (None, why)
    file = {"params": {"live_links": "add"}, "content": "reference\nann\ncy\n"}
    (note,) = client.post("/v1/tests/exam/links", headers=OPERATOR, **file).json()["notes"]
    assert note.endswith("must still wait: 'ann'.")
    assert opened_and_left.take() and Link(client, "bob").take()
    assert client.post("/v1/tests/exam/sessions", headers=OPERATOR).status_code == 422
    opened_and_left.cancel()
    assert second.take() and second.path()["attempt"] == 1


def test_the_wait_runs_from_the_last_activity(serve):
    client = serve(exam(wait_days=30))
    first, second = Link(client), Link(client)
    first.take()
    first.alter(active_at=4_000_000_000)
    assert second.look("/page").json()["opens_at"].startswith("2096-11-01T07:06:40")
    assert "from 2096-11-01 07:06:40" in second.look().json()["detail"]
    first.alter(active_at=time.time() - 30 * DAY + 60)
    assert second.look().status_code == 403
    first.alter(active_at=time.time() - 30 * DAY - 1)
    assert second.take() and second.path()["opens_at"] is None


@pytest.mark.parametrize("together", [False, True])
def test_of_two_links_that_were_both_found_free_to_begin_only_one_does(serve, database, together):
    client = serve(exam(attempts=1), database)
    store, links = client.store, [Link(client), Link(client)]
    free = [retakes.if_begun_now(store, store.record(link.id)) for link in links]
    writes = [Write(steps.with_clock_running(record, time.time()), 1) for record in free]
    assert (store.apply(writes) if together else store.apply(writes[:1]) + store.apply(writes[1:])) == [True, False]


def test_a_test_that_is_beginning_holds_up_that_persons_others(serve, postgres):
    client = serve(exam(attempts=1), postgres.new_database())
    first, second = (client.store.record(Link(client).id) for _ in range(2))
    with client.store.engine.begin() as connection:
        assert attempts.count_holds(connection, first)
        assert client.store.apply([Write(replace(second, started_at=time.time()), 1)]) == [None]


@pytest.mark.slow
@pytest.mark.parametrize(("limit", "allowed"), [({"attempts": 2}, 2), ({"wait_days": 1}, 1), ({}, 6)])
def test_links_opened_at_once_in_two_workers(serve, database, limit, allowed):
    workers = [serve(exam(**limit), database) for _ in range(2)]
    for person in "abcde":
        links = [Link(workers[number % 2], person) for number in range(6)]
        with ThreadPoolExecutor(6) as pool:
            unseen = pool.submit(links[0].answer, links[0].made)
            replies = list(pool.map(Link.look, links[1:]))
        if unseen.result().status_code == 409:  # Its first item had just been shown by another link.
            links[0].look()
        numbers = sorted(filter(None, (link.path()["attempt"] for link in links)))
        assert numbers == list(range(1, allowed + 1))
        shown = [reply.json()["item"]["id"] for reply in replies if reply.status_code != 403]
        assert len(set(shown)) == len(shown)


def test_a_persons_sessions_are_found_by_an_index(serve):
    client = serve(exam())
    with client.store.engine.connect() as connection:
        query = sessions.select().where(attempts.THEIRS).compile(connection)
        expanded = query.construct_expanded_state(attempts.of_person(client.store.record(Link(client).id)))
        plan = connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {expanded.statement}", expanded.positional_parameters)
        assert "(reference=?)" in plan.one().detail


def test_forfeits_decide_and_count_for_nothing_else(serve, database, tmp_path):
    design = exam(time_limit=60, on_time_out="rest_wrong", show_score=True).replace(stop="items(5)")
    client = serve(design, database)
    link = Link(client)
    shown = link.take(1)
    state, path = link.runs_out(), link.path()
    assert (state["status"], state["timed_out"], state["position"]) == ("finished", True, 3)
    assert (path["decision"], path["reason"], path["forfeited"], path["length"]) == (0, "time_limit", 4, 5)
    assert (state["result"]["score"], state["result"]["score_lower"]) == (path["score"], None)
    assert [step["kind"] for step in path["answers"]] == ["answer", "timeout", *["forfeit"] * 4]
    thetas = [step["theta"] for step in path["answers"]]
    assert thetas[0] == thetas[1] > thetas[2] > thetas[-1] == path["theta"]

    assert stored_answers(client.store, "exam").ids == shown[:1]
    exposure = client.get("/v1/tests/exam/overview", headers=OPERATOR).json()["exposure"]
    assert [entry["name"] for entry in exposure if entry["live"]] == shown[:1]
    retake = Link(client)
    retake.look()
    assert client.store.record(retake.id).seen == sorted(shown)
    rows = pl.DataFrame(path["answers"], infer_schema_length=None)
    rows.write_csv(tmp_path / "answers.csv")
    assert sw.score(design, tmp_path / "answers.csv")["answered"].to_list() == [1]
    assert exported(client.store)["answers"].height == 6

    assert confirmed(client)
    (rescored,) = audit(client.store, withdrawn=shown[:1]).rescored
    assert rescored["new_theta"] < rescored["theta"] and rescored["new_decision"] == 0
    with client.store.engine.begin() as connection:
        connection.execute(events.update().where(events.c.position == 4).values(category=1))
    assert "position 4" in audit(client.store).faults[0]["fault"]


@pytest.mark.parametrize("answer_wins", [False, True])
def test_of_an_answer_and_a_time_out_that_race_one_comes_first_whole(serve, database, monkeypatch, wait, answer_wins):  # noqa: F811
    answering, ending = (serve(exam(time_limit=60, on_time_out="rest_wrong"), database) for _ in range(2))
    link, replies = Link(answering), []
    state = link.answer(link.look().json()).json()

    def answer():
        replies.append(link.answer(state))

    def time_out():
        wait(61)
        replies.append(ending.get(link.url, headers=OPERATOR))

    # The answer reaches a worker in time. The one that loses has worked out its write before the other commits.
    first, second = ((lambda: (wait(-61), answer(), wait(61))), time_out) if answer_wins else (time_out, answer)
    just_before_the_next_write(monkeypatch, first)
    second()
    assert [reply.status_code for reply in replies] == [200, 200 if answer_wins else 409]
    given, path = 1 + answer_wins, link.path()
    assert [step["kind"] for step in path["answers"]] == [*["answer"] * given, "timeout", *["forfeit"] * (3 - given)]
    assert (path["status"], path["forfeited"]) == ("finished", 3 - given)
    assert link.answer(state).status_code == (200 if answer_wins else 409)
    late = {"item": {"id": path["answers"][-1]["item"]}, "position": 4}
    assert link.answer(late).json()["detail"] == "The time is up."
    assert link.path() == path and confirmed(answering)


@pytest.mark.slow
def test_a_candidate_who_sits_twice_running_meets_none_of_fifty_items_again(serve):
    items = made_up_items("logistic", 300).with_columns(options=pl.lit("one|two"), key=pl.lit("B"))
    met_again = {}
    for repeat in (True, None):
        delivery = sw.Delivery(repeat_items=repeat)
        design = sw.Design(sw.read_bank(items), name="exam", stop="items(50)", delivery=delivery)
        client = serve(design.replace(exposure="randomesque(5)"), rate_limit=1e6)
        first, second = (set(Link(client, f"ann {repeat}", seed=seed).take()) for seed in (1, 2))
        met_again[repeat] = len(first & second)
    assert met_again[True] >= 22 and met_again[None] == 0


def test_a_released_databases_tests_are_attempts_and_its_stored_exam_avoids_them(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as connection:
        connection.executescript((ROOT / "tests/data/revision_0003/database.sql").read_text("utf-8"))
    store = Store(open_database(str(tmp_path / "old.db")))
    rows = store.page("made-up", 0, 9)
    assert [(row.reference, row.attempt) for row in rows] == [("Zoë", 1), ("zola", 1), (None, None), ("Zoë", 2)]
    third = Stored(store, store.design(rows[0].design_id), reference="Zoë").finish(99).record
    assert (third.attempt, third.seen, third.result["repeated"]) == (3, ["Q1", "Q2", "Q3", "Q4", "Q6"], 2)
    assert audit(store).faults == []
    store.engine.dispose()
