"""The schema describes every reply as it really is."""

import time

import pytest
import sqlalchemy as sa

import stopwise as sw
from stopwise.server.api.access import Access
from stopwise.server.storage.committer import Committer
from tests.helpers import made_up_bank
from tests.server.api.test_session_routes import Sitting
from tests.server.conftest import exam, profile
from tests.server.described import DescribedClient
from tests.server.processes import OPERATOR
from tests.server.reading import reading_exam
from tests.server.uploads import upload

NEXT_QUESTION = "/fhir/Questionnaire/$next-question"
IN_ARABIC = {"languages": {"ar": {"title": "اختبار"}}}
ANY_SCORE = [{"name": "low", "score_below": 0}, {"name": "high", "score_above": 0}]
DELIVERY = {"fhir": True, "show_score": True, "skip": "missing"} | IN_ARABIC
DESIGNS = {
    "one trait": lambda folder: exam(fhir=True, skip="wrong", alerts=ANY_SCORE, **IN_ARABIC),
    "passages": lambda folder: reading_exam(folder, alerts=ANY_SCORE, **DELIVERY),
    "several traits": lambda folder: profile(alerts=[alert | {"trait": "se"} for alert in ANY_SCORE], **DELIVERY),
}


def ok(reply):
    assert reply.is_success, reply.text
    return reply


def look_at(client, sitting):
    for headers in (OPERATOR, sitting.token):
        ok(client.get(f"{sitting.url}/page", headers=headers))
        ok(client.get(sitting.url, headers=headers))
    ok(client.get(f"{sitting.url}/path", headers=OPERATOR))


def look_at_all(client):
    for path in ("", "/exam/totals", "/exam/overview", "/exam/results?limit=1", "/exam/results"):
        ok(client.get(f"/v1/tests{path}", headers=OPERATOR))
    for body in ({}, {"limit": 1}):
        ok(client.post("/v1/tests/exam/search", headers=OPERATOR, json=body))


def take_over_fhir(client):
    for path in ("metadata", "Questionnaire", "Questionnaire?_id=other", "Questionnaire/exam"):
        ok(client.get(f"/fhir/{path}", headers=OPERATOR))
    wanted = {"resourceType": "Questionnaire", "id": "q", "status": "active", "derivedFrom": ["Questionnaire/exam"]}
    response = {"resourceType": "QuestionnaireResponse", "status": "in-progress", "contained": [wanted]}
    while (response := ok(client.post(NEXT_QUESTION, headers=OPERATOR, json=response)).json())["status"] != "completed":
        response["item"] = answers_to(response["contained"][0]["item"])


def answers_to(items):
    return [
        {"linkId": item["linkId"]}
        | ({"answer": item["answerOption"][:1]} if "answerOption" in item else {"item": answers_to(item["item"])})
        for item in items
        if item["type"] != "display"
    ]


@pytest.mark.parametrize("kind", DESIGNS)
def test_every_operation_replies_as_the_schema_says(serve, tmp_path, kind):
    client = DescribedClient(serve(DESIGNS[kind](tmp_path)))
    look_at_all(client)
    finished, begun = Sitting(client, reference="Ann"), Sitting(client, language="ar")
    look_at(client, finished)
    finished.state = ok(finished.put(skip=True)).json()
    finished.finish()
    look_at(client, finished)
    ok(client.get(f"{finished.url}/report", headers=OPERATOR))
    ok(begun.put(headers=OPERATOR, score=1))
    look_at(client, begun)
    went_back = client.request("delete", f"{begun.url}/answers/1", headers=begun.token)
    assert went_back.is_success == (kind == "several traits")
    ok(client.patch(begun.url, headers=OPERATOR, json={"closes_at": "2099-01-01T09:00Z"}))
    ok(client.post(f"{begun.url}/token", headers=OPERATOR))
    ok(client.post(f"{begun.url}/cancel", headers=OPERATOR, json={"reason": "A trial"}))
    ok(client.get(f"{begun.url}/path", headers=OPERATOR))
    ok(client.post("/v1/tests/exam/links?count=2", headers=OPERATOR))
    ok(client.post("/v1/tests/exam/links?filename=a.csv", headers=OPERATOR, content="reference,email\nBen,\n"))
    look_at_all(client)
    export = client.operations["get", "/v1/tests/{name}/export/{table}"]
    (tables,) = (each["schema"]["enum"] for each in export["parameters"] if each["name"] == "table")
    for table in tables:
        ok(client.get(f"/v1/tests/exam/export/{table}", headers=OPERATOR))
    ok(client.get("/v1/people/alike", headers=OPERATOR))
    for action in ("find", "export", "erase"):
        ok(client.post(f"/v1/people/{action}", headers=OPERATOR, json={"reference": "Ann"}))
    take_over_fhir(client)
    (alert, *_) = ok(client.get("/v1/alerts", headers=OPERATOR)).json()["alerts"]
    for path in (f"alerts/{alert['id']}/acknowledge", "deliveries/test", "deliveries/notify 1/discard"):
        ok(client.post(f"/v1/{path}", headers=OPERATOR))
    ok(client.put("/v1/tests/exam", headers=OPERATOR, json=upload()))
    ok(client.post("/v1/tests/exam/versions", headers=OPERATOR, json={"version": 1}))
    ok(client.post("/v1/keys", headers=OPERATOR, json={"name": "Desk", "role": "operator"}))
    for path in ("tests/exam/versions", "key", "keys", "log"):
        ok(client.get(f"/v1/{path}", headers=OPERATOR))
    ok(client.post("/v1/keys/withdraw", headers=OPERATOR, json={"name": "Desk"}))
    ok(client.get("/metrics", headers=OPERATOR))
    ok(client.get("/health"))
    assert {(method, path) for method, path, _ in client.seen} == client.operations.keys()


@pytest.mark.parametrize("design", [exam, profile])
def test_tests_that_ran_out_of_time_are_described_too(serve, monkeypatch, design):
    client = DescribedClient(serve(design(time_limit=60, show_score=True)))
    unanswered, answered = Sitting(client), Sitting(client)
    look_at(client, unanswered)
    answered.answer(1)
    later = time.time() + 100
    monkeypatch.setattr(time, "time", lambda: later)
    for sitting in (unanswered, answered):
        look_at(client, sitting)
    look_at_all(client)
    assert client.get("/v1/tests/exam/totals", headers=OPERATOR).json()["incomplete"] == 2


def test_every_refusal_is_as_the_schema_says(serve, monkeypatch):
    client = DescribedClient(serve(exam(fhir=True), rate_limit=0.1))
    sitting = Sitting(client)
    real = {"id": sitting.state["id"], "name": "exam", "position": 1, "table": "results"}
    as_json = OPERATOR | {"Content-Type": "application/json"}
    answer = {"item": "unknown", "response": 0}

    def ask_everywhere(values=real, query="", **arguments):
        for method, path in client.operations:
            client.request(method, path.format(**values) + query, **arguments)

    serve(sw.Design(made_up_bank("graded"), name="brief", stop="items(1)"))
    assert Sitting(client, "brief").put(response=0, may_end=False).status_code == 412
    assert sitting.put(score=1).status_code == 403
    assert client.get("/v1/tests").status_code == 401
    ask_everywhere(json=answer)
    ask_everywhere(headers=OPERATOR, json=answer)
    ask_everywhere(real | {"id": "none", "name": "none"}, headers=OPERATOR, json=answer)
    ask_everywhere(real | {"position": "x", "table": "x"}, "?limit=x&count=x&_count=x", headers=OPERATOR)
    for body in (b"\xff", b"{", b"[]", b" " * 2_000_000, b"reference,shoe\nAnn,38\n"):
        ask_everywhere(headers=as_json, content=body)

    ok(client.post(f"{sitting.url}/cancel", headers=OPERATOR, json={"reason": "A trial"}))
    ask_everywhere(headers=OPERATOR, json=answer)

    for error in (sa.exc.OperationalError("", None, Exception()), RuntimeError()):

        def fail(*_, error=error):
            raise error

        monkeypatch.setattr(Access, "is_operator", fail)
        monkeypatch.setattr(Committer, "can_write", fail)
        ask_everywhere(headers=OPERATOR, json=answer)

    declared = {int(status) for operation in client.operations.values() for status in operation["responses"]}
    assert {status for _, _, status in client.seen if status >= 400} == {status for status in declared if status >= 400}


@pytest.mark.parametrize(("public_url", "server"), [(None, "."), ("https://a.example/cat/", "https://a.example/cat")])
def test_the_schema_names_the_servers_address(serve, public_url, server):
    assert serve(exam(), public_url=public_url).get("/openapi.json").json()["servers"] == [{"url": server}]
