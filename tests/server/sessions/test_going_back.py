"""Taking answers back over HTTP, what each reader makes of that, and a questionnaire's length."""

import io

import numpy as np
import polars as pl
import pytest

import stopwise as sw
from stopwise.server.exports.spooling import as_csv
from stopwise.server.exports.stored_answers import stored_answers
from stopwise.server.exports.tables import spooled
from stopwise.server.redcap.instrument import instrument_of
from stopwise.server.redcap.records import records_of
from stopwise.server.sessions.auditing import audit
from stopwise.server.sessions.expected_length import expected_length
from stopwise.server.storage.schema import events
from stopwise.session import Session
from tests.design.test_safety import clinic
from tests.helpers import made_up_bank
from tests.server.conftest import exam
from tests.server.operator.test_action_routes import just_before_the_next_write
from tests.server.processes import OPERATOR
from tests.server.sessions.test_retakes import confirmed
from tests.server.test_safety import Patient, design, messages


class Waverer(Patient):
    def back(self, position=None, client=None, headers=None):
        position = self.says()["position"] - 1 if position is None else position
        return (client or self.client).delete(f"{self.url}/answers/{position}", headers=headers or self.token)

    def put(self, state, response, client=None, **more):
        body = {"item": state["item"]["id"], "response": response, **more}
        return (client or self.client).put(f"{self.url}/answers/{state['position']}", headers=self.token, json=body)

    def kinds(self):
        return [step["kind"] for step in self.path()["answers"]]


def test_repeats_and_stale_windows_change_nothing_on_any_worker(serve, database):
    ann, other = Waverer(serve(design(), database)), serve(design(), database)
    second, third = ann.says(4), ann.says(2)
    assert [ann.back(position).status_code for position in (-1, 0, 1, 3, 10**30)] == [409] * 5
    state = ann.back(2, other).json()
    assert (state["item"], state["position"], state["question"]) == (second["item"], 4, 2)
    assert (state["earlier_response"], state["undos_left"]) == (2, 9)
    # The first worker still remembers the third question.
    assert [ann.put(third, 1).status_code, ann.put(second, 1).status_code] == [409, 409]
    assert ann.back(2).json() == ann.put(second, 2).json() == state
    state = ann.says(2)
    assert ann.back(2).json() == state and ann.back(3).status_code == 409
    assert ann.back(4, other).is_success
    state = ann.back(1).json()
    assert (state["question"], state["earlier_response"], messages(state)) == (1, 4, ["Please call us."])
    assert ann.path()["always"] == {"SAFE": None, "Q7": None} and ann.back().status_code == 409
    assert ann.says(0, 0, 0, 0, 0)["status"] == "finished" and ann.back().json()["detail"] == "The test is over."
    assert ann.kinds() == ["taken_back", "taken_back", "undo", "taken_back", "undo", "undo", *["answer"] * 5]
    assert ann.path()["alerts"] == ["safety"] and confirmed(other)


@pytest.mark.parametrize(
    ("first", "second", "status", "kinds"),
    [
        ("back", "back", 200, ["answer", "taken_back", "undo"]),
        ("back", "answer", 409, ["answer", "taken_back", "undo"]),
        ("answer", "back", 409, ["answer"] * 3),
        ("cancel", "back", 410, ["answer"] * 2),
    ],
)
def test_of_two_that_race_the_first_wins(serve, database, monkeypatch, first, second, status, kinds):
    ann, other = Waverer(serve(design(), database)), serve(design(), database)
    state = ann.says(0, 0)
    actions = {"back": lambda at: ann.back(2, at), "answer": lambda at: ann.put(state, 1, at)}
    actions["cancel"] = lambda at: at.post(f"{ann.url}/cancel", headers=OPERATOR, json={"reason": "A stranger"})
    just_before_the_next_write(monkeypatch, lambda: actions[first](other).raise_for_status())
    assert (actions[second](ann.client).status_code, ann.kinds()) == (status, kinds)


def test_it_ends_with_the_tenth_the_time_or_the_window(serve):
    client = serve(design(time_limit=600))
    ann, bo = Waverer(client), Waverer(client, "bo")
    for left in reversed(range(10)):
        ann.says(0)
        assert ann.back().json()["undos_left"] == left
    ann.says(0)
    assert ann.back().json()["detail"] == "No more answers can be taken back."
    assert bo.back(1).status_code == 409 and bo.path()["status"] == "waiting"
    bo.says(0)
    bo.alter(deadline=1)
    assert bo.back(1).status_code == 409 and bo.kinds() == ["answer", "timeout"]
    cy = Waverer(serve(design()), "cy")
    cy.says(0)
    cy.alter(closes_at=1)
    assert cy.back(1).status_code == 403 and confirmed(client)


def test_a_candidate_can_neither_go_back_nor_try_the_options(serve):
    ann = Waverer(serve(exam()))
    state = ann.says(1)
    assert (state["undos_left"], ann.look("/page").json()["length"]) == (0, None)
    assert (ann.back().status_code, ann.put(state, 0, may_end=False).status_code) == (403, 422)
    marked = sw.Design(made_up_bank("logistic"), name="exam", delivery=sw.Delivery(go_back=True))
    bo = Waverer(serve(marked), "bo")
    bo.answer(bo.says(), OPERATOR).raise_for_status()
    assert (bo.back().status_code, bo.back(headers=OPERATOR).status_code) == (403, 200)


def test_the_last_answer_is_held_back_without_a_word_of_the_score(serve):
    ann = Waverer(serve(design(show_score=True)))
    state = ann.put(ann.says(0, 4, 4), 4, may_end=False).json()
    replies = {(reply.status_code, reply.text) for reply in (ann.put(state, each, may_end=False) for each in (0, 4))}
    assert len(replies) == 1 and replies.pop()[0] == 412
    assert ann.says() == state and ann.path()["alerts"] == []
    assert messages(ann.put(state, 4).json()) == ["Please book a visit."] and confirmed(ann.client)


def test_a_last_answer_that_raises_an_alert_is_stored_at_once(serve):
    alert = {"name": "safety", "item": "Q7", "options": ["Always"]}
    ann = Waverer(serve(clinic([alert], name="exam", stop="items(1)")))
    state = ann.says(0)
    assert [ann.put(state, each, may_end=False).status_code for each in (0, 4)] == [412, 200]
    assert ann.path()["alerts"] == ["safety"]


def test_every_reader_counts_only_the_final_answers(serve, tmp_path):
    served = design(skip="missing", repeat_items=False)
    client = serve(served)
    ann, bo = (Waverer(client, name, seed=1, visit="1") for name in ("ann", "bo"))
    on_screen = ann.says(0, 4, 4, None)["item"]["id"]
    for _ in range(4):
        ann.back().raise_for_status()
    for person in (ann, bo):
        assert person.says(1, 0, 0, 0, 0)["status"] == "finished"
    (tmp_path / "answers.csv").write_bytes(b"".join(spooled(client.store, None)["answers"].csv()))
    scores = sw.score(served, tmp_path / "answers.csv", check_fit=False)["theta"].to_list()
    assert scores == pytest.approx([bo.path()["theta"]] * 2, abs=1e-3) and ann.path()["theta"] == bo.path()["theta"]
    assert np.array_equal(*stored_answers(client.store, "exam").categories)
    redcap = pl.read_csv(io.BytesIO(as_csv(records_of(client.store, instrument_of(client.store, None))[0])))
    assert redcap.select("sw_exam_always_safe", "sw_exam_theta").n_unique() == 1
    exposure = client.get("/v1/tests/exam/overview", headers=OPERATOR).json()["exposure"]
    assert {each["name"]: each["live"] for each in exposure if each["live"]} == dict.fromkeys(bo.path()["items"], 1)
    own = client.post("/v1/people/export", headers=OPERATOR, json={"reference": "ann"}).json()["tests"][0]["answers"]
    assert [(step["kind"], step["answer"]) for step in own[3:5]] == [("taken_back", None), ("undo", None)]
    assert (own[1]["kind"], own[1]["answer"]) == ("taken_back", "Always")
    later = Waverer(client, "ann", visit="2")
    later.says()
    shown = {step["item"] for step in own} | {on_screen}
    assert set(client.store.record(later.id).seen) == shown > {step["item"] for step in own}


def test_the_audit_notices_a_false_undo_and_an_engine_that_does_not_forget(serve, monkeypatch):
    ann, undo = Waverer(serve(design())), Session.undo

    def avoids_the_item_that_was_on_screen(self):
        shown = self._bank.indexes([self.next_item.id])
        undo(self)
        self._block.exclude(shown)

    # The replay of all the events has the same fault, so only that of the final answers can tell.
    monkeypatch.setattr(Session, "undo", avoids_the_item_that_was_on_screen)
    ann.says(0, 0)
    ann.back()
    assert confirmed(ann.client)
    ann.says(0)
    assert "the stored pending is" in audit(ann.client.store).faults[0]["fault"]
    with ann.client.store.engine.begin() as connection:
        connection.execute(events.update().filter_by(kind="undo").values(item="SAFE"))
    assert "the stored item is SAFE" in audit(ann.client.store).faults[0]["fault"]


def test_the_length_is_that_of_a_study_and_progress_rises_with_every_answer():
    fixed = expected_length(clinic(stop="items(3)", pretest=["Q1"]))
    assert (fixed.usual, fixed.progress) == ([5, 5], pytest.approx([0, 0.2, 0.4, 0.6, 0.8]))
    adaptive = clinic(stop="se(0.3)", max_items=20)
    length, lengths = expected_length(adaptive), sw.compare(adaptive, examinees=2000, seed=5).lengths
    assert lengths.filter(pl.col("length").is_between(*length.usual))["share"].sum() > 0.75
    assert length.usual[0] < length.usual[1] and np.diff([*length.progress, 1]).min() > 0
