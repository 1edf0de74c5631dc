"""Always items and alerts over HTTP and FHIR, in exports, and on the pages."""

import io
import json
import time

import polars as pl
import pytest
from fhir.resources.R4B import get_fhir_model_class
from playwright.sync_api import expect

from stopwise.server.exports.spooling import as_csv
from stopwise.server.exports.stored_answers import stored_answers
from stopwise.server.exports.tables import spooled
from stopwise.server.redcap.instrument import instrument_of
from stopwise.server.redcap.records import records_of
from stopwise.server.sessions.auditing import audit
from stopwise.server.sessions.links import first_items
from stopwise.server.sessions.marking import kind_of
from stopwise.server.storage import versions
from tests.design.test_safety import HIGH, SAFETY, clinic, clinic_items
from tests.pages import assert_accessible
from tests.server.candidates import Candidate
from tests.server.conftest import HOSTILE
from tests.server.fhir.test_next_question import HEADERS, NEXT, answered, newest, opening
from tests.server.processes import OPERATOR, Server
from tests.server.sessions.test_retakes import Link

FRENCH = {"languages": {"fr": {"alerts": {"safety": "Appelez-nous."}}}}


class Patient(Link):
    def says(self, *responses):
        """The last state. None is a skip."""
        state = self.look().json()
        for response in responses:
            body = {"item": state["item"]["id"]} | ({"skip": True} if response is None else {"response": response})
            state = self.client.put(f"{self.url}/answers/{state['position']}", headers=self.token, json=body).json()
        return state


def design(alerts=(SAFETY, HIGH), **delivery):
    return clinic(alerts, delivery, name="exam", stop="items(4)")


def messages(state):
    return [alert["message"] for alert in state["alerts"]]


@pytest.mark.parametrize("show_score", [False, True])
def test_a_token_gets_the_message_at_once_and_nothing_else(serve, database, show_score):
    client = serve(design([SAFETY, HIGH, {"name": "silent", "score_above": 55}], show_score=show_score), database)
    ann = Patient(client)
    assert ann.says()["alerts"] == []
    assert ann.says(4)["alerts"] == [{"message": "Please call us.", "language": "en", "direction": "ltr"}]
    assert (ann.path()["alerts"], ann.path()["always"]) == (["safety"], {"SAFE": "Always", "Q7": None})
    end = ann.says(4, 4, 4, 4)
    assert messages(end) == messages(ann.says()) == ["Please call us.", "Please book a visit."]
    assert bool(end["result"]) == show_score
    told = json.dumps([end, ann.look("/page").json()])
    assert not [word for word in ("safety", "high", "silent", "always") if f'"{word}"' in told]
    seen = client.get(ann.url, headers=OPERATOR).json()
    assert [alert["name"] for alert in seen["alerts"]] == seen["result"]["alerts"] == ["safety", "high", "silent"]
    assert not audit(client.store).faults


def test_it_fires_in_any_language(serve):
    french = design(**FRENCH)
    state = Patient(serve(french), language="fr").says(3, 4, 4, 4, 4)
    shown = [(alert["message"], alert["language"]) for alert in state["alerts"]]
    assert shown == [("Appelez-nous.", "fr"), ("Please book a visit.", "en")]
    assert any("the alert high" in sentence for sentence in french.untranslated())


@pytest.mark.parametrize("number", ["030 1234 567", "+49 (30) 12-34", "٠٣٠ ١٢٣٤"])
def test_a_telephone_number_keeps_its_order_from_right_to_left(page, number):
    shown = (
        design(languages={"ar": {"alerts": {"safety": f"اتصل على {number} الآن"}}}).presentation("ar").alert("safety")
    )
    page.set_content(f'<p dir="{shown["direction"]}">{shown["message"]}</p>')
    places = page.evaluate(
        """(digits) => digits.map((at) => {
            const range = new Range(), text = document.querySelector("p").firstChild;
            range.setStart(text, at);
            range.setEnd(text, at + 1);
            return range.getBoundingClientRect().x;
        })""",
        [at for at, letter in enumerate(shown["message"]) if letter.isdigit()],
    )
    assert len(places) > 6 and places == sorted(places)


def test_exports_hold_them_however_the_test_ended(serve):
    client = serve(design(skip="missing", time_limit=600))
    people = {name: Patient(client, name) for name in ("left", "late", "cancelled", "skipped", "unopened", "done")}
    for name in ("left", "late", "cancelled"):
        people[name].says(3)
    people["late"].alter(deadline=time.time() - 1)
    assert people["late"].says()["timed_out"] and messages(people["late"].says()) == ["Please call us."]
    people["cancelled"].cancel()
    people["skipped"].says(None, 2, 2, 2, 2)
    people["done"].says(4, 4, 4, 4, 4)
    tables = spooled(client.store, None, ("results", "answers", "long"))
    results, answers, long = (pl.read_csv(b"".join(table.csv())) for table in tables.values())
    assert results["reference", "alerts", "always.SAFE", "always.Q7"].fill_null("").rows() == [
        *((name, "safety", "Often", "unanswered") for name in ("left", "late", "cancelled")),
        ("skipped", "", "unanswered", "Sometimes"),
        ("unopened", "", "unanswered", "unanswered"),
        ("done", "safety|high", "Always", "Always"),
    ]
    assert long["always.SAFE"].to_list() == ["unanswered", "Always"]
    assert set(answers.filter("pretest")["item"]) == {"SAFE"}
    redcap = pl.read_csv(io.BytesIO(as_csv(records_of(client.store, instrument_of(client.store, None))[0])))
    assert redcap.filter(record_id="done")["sw_exam_alerts", "sw_exam_always_safe"].rows() == [
        ("safety|high", "Always")
    ]
    assert not audit(client.store).faults
    length = client.get("/v1/tests/exam/overview", headers=OPERATOR).json()["lengths"]
    assert [(each["name"], each["predicted"]) for each in length if each["live"] > 0.5] == [(5, 1)]


def test_the_audit_notices_an_alert_that_was_removed(serve):
    ann = Patient(serve(design()))
    ann.says(4)
    ann.alter(alerts=None)
    assert "the stored alerts is None" in audit(ann.client.store).faults[0]["fault"]


def test_an_unused_link_gains_the_always_items_of_a_new_version(serve):
    ann = Patient(serve(clinic([], name="exam", always=[])))
    store = ann.client.store
    versions.add(store.engine, "exam", store.keep_design(design()), "the tests", keep_links=False)
    assert ann.says()["item"]["id"] == "SAFE" and ann.path()["always"] == {"SAFE": None, "Q7": None}
    assert list(first_items(design(), 1, 2)) == ["SAFE", "SAFE"]


def test_a_yes_no_item_leaves_a_questionnaire_one_and_an_unscored_one_is_not_calibrated(serve):
    yes_no = pl.col("id").is_in(["SAFE", "Q7"])
    items = (
        clinic_items()
        .drop("^.*_fr$")
        .with_columns(
            pl.when(~yes_no).then(pl.col("b2", "b3", "b4")),
            options=pl.when(yes_no).then(pl.lit("No|Yes")).otherwise("options"),
        )
    )
    short = clinic([], items=items, name="exam", stop="items(4)")
    assert kind_of(short) == "questionnaire"
    ann = Patient(serve(short))
    assert ann.says(1, 1, 2, 2, 2)["status"] == "finished"
    assert len(ids := stored_answers(ann.client.store, "exam").ids) == 4 and "SAFE" not in ids


@pytest.mark.parametrize("language", ["en", "fr"])
def test_fhir_asks_them_and_tells_of_alerts_at_once(serve, language):
    client, asked = serve(design(fhir=True, **FRENCH)), []
    reply = client.post(NEXT, headers=HEADERS, json=opening(url="exam", language=language)).json()
    while reply["status"] == "in-progress":
        asked.append(newest(reply)["linkId"])
        reply = client.post(NEXT, headers=HEADERS, json=answered(reply, 4)).json()
        get_fhir_model_class("QuestionnaireResponse").model_validate(reply)
        shown = [item["text"] for item in reply["contained"][0]["item"] if item["type"] == "display"]
        assert shown[0] == {"en": "Please call us.", "fr": "Appelez-nous."}[language]
        assert reply["item"][0]["answer"][0] == {"valueString": "safety"}
    assert asked[:2] == ["SAFE", "Q7"] and len(asked) == 5
    assert shown[1:] == ["Please book a visit."] and reply["item"][0]["answer"][1:] == [{"valueString": "high"}]


def test_the_page_keeps_the_message_in_sight(page, tmp_path):
    design([SAFETY | {"message": HOSTILE}, HIGH], instructions="Think of the last week. " * 40).save(
        tmp_path / "a.toml"
    )
    page.set_viewport_size({"width": 320, "height": 640})
    with Server(tmp_path / "a.toml", "--database", tmp_path / "tests.db") as server:
        patient, alerts = Candidate(server, page, "exam"), page.locator("#alerts").get_by_role("alert")
        for position in range(1, 6):
            patient.sees_question(position)
            expect(alerts).to_have_text([HOSTILE] * (position > 1))
            if position > 1:
                expect(alerts).to_be_in_viewport(ratio=1)
            if position == 3:
                page.reload()
                expect(alerts).to_be_in_viewport(ratio=1)
                assert_accessible(page)
            patient.answer(4)
        patient.button("Finish").click()
        for _ in range(2):
            expect(alerts).to_have_text([HOSTILE, "Please book a visit."])
            page.reload()
        expect(page.get_by_role("heading", name="Thank you")).to_be_visible()
        assert_accessible(page)
