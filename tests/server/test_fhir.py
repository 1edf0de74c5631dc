import json
from functools import cache

import jsonschema
import pytest
from fhir.resources.R4B import get_fhir_model_class

import stopwise as sw
from stopwise.files.reading import DEMO_DESIGN
from stopwise.server.fhir import ADAPTIVE
from tests.helpers import outside_file, take
from tests.server.conftest import exam
from tests.server.processes import OPERATOR

NEXT = "/fhir/Questionnaire/$next-question"
HEADERS = OPERATOR | {"Content-Type": "application/fhir+json"}


def opening(**identity):
    contained = {
        "resourceType": "Questionnaire",
        "id": "q",
        "status": "active",
        "extension": [{"url": ADAPTIVE, "valueBoolean": True}],
        **identity,
    }
    return {
        "resourceType": "QuestionnaireResponse",
        "contained": [contained],
        "questionnaire": "#q",
        "status": "in-progress",
        "authored": "2025-03-01T09:00:00Z",
    }


def answered(resource, option):
    question = resource["contained"][0]["item"][-1]
    return resource | {
        "item": [
            *resource.get("item", []),
            {"linkId": question["linkId"], "answer": [question["answerOption"][option]]},
        ]
    }


def exchange(client, wrapped=False):
    """Every resource that the server sends in one whole test."""
    replies = [
        client.get(f"/fhir/{path}", headers=HEADERS).json()
        for path in ("metadata", "Questionnaire", "Questionnaire/demo", "Questionnaire/none")
    ]
    sent = opening(derivedFrom=[replies[2]["url"] + "|1.0.0"])
    while True:
        body = (
            {"resourceType": "Parameters", "parameter": [{"name": "questionnaire-response", "resource": sent}]}
            if wrapped
            else sent
        )
        reply = client.post(NEXT, headers=HEADERS, json=body)
        assert (reply.status_code, reply.headers["content-type"]) == (200, "application/fhir+json")
        replies.append(reply.json())
        if reply.json()["status"] == "completed":
            return replies
        sent = answered(reply.json(), 2)


@cache
def demo():
    return sw.Design.load(DEMO_DESIGN).replace(delivery=sw.Delivery(fhir=True, skip="missing"))


@pytest.mark.parametrize("wrapped", [False, True])
def test_the_exchange_meets_the_profiles_and_gives_the_engines_score(serve, wrapped):
    replies = exchange(serve(demo()), wrapped)
    _, bundle, instrument, outcome, *steps = replies
    for resource in replies:
        get_fhir_model_class(resource["resourceType"]).model_validate(resource)
        assert "[]" not in json.dumps(resource)
    assert (bundle["total"], outcome["resourceType"]) == (1, "OperationOutcome")
    assert {"status", "title", "date"} <= instrument.keys() and not {"item", "version"} & instrument.keys()
    assert instrument["extension"] == [{"url": ADAPTIVE, "valueUrl": "http://testserver/fhir"}]
    for step in steps:
        (contained,) = step["contained"]
        assert (step["questionnaire"], contained["derivedFrom"]) == (f"#{contained['id']}", [instrument["url"]])
        assert step["authored"] and contained["status"] and not {"url", "version"} & contained.keys()
        assert all({"linkId", "type", "text"} <= item.keys() for item in contained["item"])
    expected, final = (
        take(demo().start(), lambda item: 2),
        {item["linkId"]: item["answer"][0] for item in steps[-1]["item"]},
    )
    assert list(final)[:-4] == expected.items
    assert final["stopwise-score"]["valueDecimal"] == pytest.approx(expected.score)
    assert all(item["readOnly"] and item["extension"][0]["valueBoolean"] for item in contained["item"][-4:])


def test_the_exchange_passes_the_r4_schema(serve):
    schema = json.loads(outside_file("interop/fhir-r4-subset.schema.json").read_text())
    validator = jsonschema.Draft6Validator(schema)
    for resource in exchange(serve(demo())):
        validator.validate(resource)


def test_dialects_skips_and_nested_answers(serve):
    client = serve(demo())
    first = client.post("/fhir", headers=HEADERS, json=opening(url="http://testserver/fhir/Questionnaire/demo")).json()
    assert len(client.post(NEXT, headers=HEADERS, json=first).json()["contained"][0]["item"]) == 2
    nested = first | {"item": [{"linkId": "group", "item": answered(first, 0)["item"]}]}
    assert client.post(NEXT, headers=HEADERS, json=nested).json()["item"] == answered(first, 0)["item"]


def test_faulty_requests_get_an_operation_outcome(serve):
    client = serve(exam(fhir=True))
    first = client.post(NEXT, headers=HEADERS, json=opening(id="exam")).json()
    unknown_option = first | {
        "item": [{"linkId": first["contained"][0]["item"][0]["linkId"], "answer": [{"valueCoding": {"code": "9"}}]}]
    }
    chosen_question = opening(id="exam", item=[{"linkId": "Q12"}])
    for body, status in (
        ([], 400),
        ({"resourceType": "Patient"}, 400),
        (opening(), 404),
        (first, 400),
        (unknown_option, 400),
        (chosen_question, 422),
    ):
        reply = client.post(NEXT, headers=HEADERS, json=body)
        assert (reply.status_code, reply.json()["resourceType"]) == (status, "OperationOutcome")
    assert client.post(NEXT, headers=OPERATOR | {"Content-Type": "text/xml"}, content="<x/>").status_code == 415


def test_fhir_is_off_unless_a_design_opts_in(serve):
    assert serve(exam()).get("/fhir/Questionnaire", headers=HEADERS).status_code == 404
    assert serve(exam(fhir=True), open_fhir=True).get("/fhir/Questionnaire").status_code == 200
