"""Retakes and time-outs beside every value of every feature, which the server's rows hold between them."""

import time
from dataclasses import replace

import pytest

from stopwise.server.sessions.auditing import audit
from stopwise.server.storage.schema import sessions
from tests.promises.features import FEATURES
from tests.promises.interfaces import SEED
from tests.promises.test_exact import WORKING, differences, each, person_for, rough_caps  # noqa: F401
from tests.server.conftest import serve  # noqa: F401
from tests.server.processes import OPERATOR

ROWS = [case for case in WORKING if case.interface == "server"]


def test_the_rows_hold_every_value():
    for name in FEATURES.keys() - {"interface"}:
        assert {getattr(case, name) for case in ROWS} == set(FEATURES[name])


def as_exam(case):
    return case.design.replace(
        delivery=replace(case.design.delivery, kind="exam", time_limit=600, on_time_out="rest_wrong")
    )


def served(client, person, answers=99):
    """The items that were on the screen, and the result. The time is up after that many answers."""
    state = client.post("/v1/tests/sweep/sessions", headers=OPERATOR, json={"seed": SEED, "reference": "ann"}).json()
    url, shown = f"/v1/sessions/{state['id']}", []
    while item := state["item"]:
        shown.append(item["id"])
        if len(shown) > answers:
            with client.store.engine.begin() as connection:
                connection.execute(sessions.update().filter_by(id=state["id"]).values(deadline=time.time() - 1))
            state = client.get(url, headers=OPERATOR).json()
        else:
            label = person.answers[item["id"]]
            reply = {"item": item["id"]} | ({"response": item["options"].index(label)} if label else {"skip": True})
            state = client.put(f"{url}/answers/{state['position']}", headers=OPERATOR, json=reply).json()
    return shown, state["result"]


@pytest.mark.slow
@each(ROWS)
def test_a_time_out_is_scored_as_the_lowest_answers_and_a_retake_avoids_what_was_shown(case, serve):  # noqa: F811
    design, person = as_exam(case), person_for(case)
    client = serve(design, rate_limit=1e6)
    shown, timed_out = served(client, person, answers=1)

    # However an item is reversed, `answer 0` is at the low end, but for nominal items, whose slopes are in any order.
    lowest = person_for(case)
    lowest.answers = dict.fromkeys(person.answers, "answer 0") | {shown[0]: person.answers[shown[0]]}
    if case.model not in ("nominal", "mixed"):
        unlike = differences(timed_out, lowest.takes(design).result)
        # An always item that was forfeited is unanswered, and not given its lowest answer.
        assert unlike.keys() - {"safety"} == {"reason "}
    assert timed_out["reason"] == "time_limit" and timed_out["forfeited"] >= timed_out["length"] - 1

    again, retake = served(client, person)
    assert not differences(retake, person.takes(design, seen=shown).result)
    needed = {*design.first_items, *design.always} & set(shown)
    assert set(again) & set(shown) == needed
    assert (retake["repeated"] or 0) == len(needed - set(design.always))  # Those are meant for every test.
    found = audit(client.store)
    assert not found.faults and not found.unchecked
