import json
from functools import cache

import jsonschema
import pytest
from fhir.resources.R4B import get_fhir_model_class

import stopwise as sw
from stopwise.files.reading import DEMO_DESIGN
from stopwise.server.api.middleware import LARGEST_UPLOAD
from stopwise.server.fhir import bodies as fhir_bodies
from stopwise.server.fhir.next_question import Exchange
from stopwise.server.fhir.resources import ADAPTIVE
from stopwise.server.storage.store import UnavailableError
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


def newest(resource):
    item = resource["contained"][0]["item"][-1]
    return item["item"][-1] if item["type"] == "group" else item


def answered(resource, option):
    question = newest(resource)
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


def strict_json(reply):
    """The reply as a strict parser reads it."""
    assert reply.headers["content-type"] == "application/fhir+json"
    resource = json.loads(reply.content)
    json.dumps(resource, allow_nan=False, ensure_ascii=False).encode()
    return resource


def assert_valid(resources, client):
    """By fhir.resources and the server's own schema."""
    components = client.get("/openapi.json").json()["components"]
    for resource in resources:
        get_fhir_model_class(resource["resourceType"]).model_validate(resource)
        declared = {"$ref": f"#/components/schemas/{resource['resourceType']}", "components": components}
        jsonschema.Draft202012Validator(declared).validate(resource)
        assert not any(empty in json.dumps(resource) for empty in (": []", ": {}", ': ""', ": null"))


def assert_r4(resources):
    validator = jsonschema.Draft6Validator(json.loads(outside_file("interop/fhir-r4-subset.schema.json").read_text()))
    for resource in resources:
        validator.validate(resource)


@cache
def demo():
    return sw.Design.load(DEMO_DESIGN).replace(delivery=sw.Delivery(fhir=True, skip="missing"))


@pytest.mark.parametrize("wrapped", [False, True])
def test_the_exchange_meets_the_profiles_and_gives_the_engines_score(serve, wrapped):
    client = serve(demo())
    replies = exchange(client, wrapped)
    _, bundle, instrument, outcome, *steps = replies
    assert_valid(replies, client)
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
    assert_r4(exchange(serve(demo())))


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


def test_two_different_answers_to_one_question_are_refused(serve):
    client = serve(exam(fhir=True))
    first = client.post(NEXT, headers=HEADERS, json=opening(id="exam")).json()
    reply = client.post(NEXT, headers=HEADERS, json=answered(answered(first, 0), 1))
    assert reply.status_code == 400 and "takes one answer" in reply.text


def test_what_json_cannot_hold_is_refused_wherever_it_stands(serve):
    client = serve(exam(fhir=True))
    request = opening(id="exam")
    places = [
        request | {"extension": [{"url": "urn:x", "valueDecimal": "HERE"}]},
        request | {"contained": [*request["contained"], {"resourceType": "Patient", "id": "HERE"}]},
        opening(id="exam", item=[{"linkId": "HERE"}]),
    ]
    numbers = [b"1e999", b"-1e999", b"NaN", b"Infinity", b"-Infinity", b"9" * 5000]
    texts = [rb'"\ud800"', rb'"\udc00\ud800"', rb'{"\ud800": 1}', b'"\xed\xa0\x80"', b'"\xff"']
    for place in places:
        for value in [*numbers, *texts, b"[" * 900 + b"]" * 900]:
            reply = client.post(NEXT, headers=HEADERS, content=json.dumps(place).encode().replace(b'"HERE"', value))
            assert (reply.status_code, strict_json(reply)["resourceType"]) == (400, "OperationOutcome"), value


def test_the_clients_own_elements_come_back_whole(serve):
    own = {"subject": {"display": "Łucja 🙂"}, "extension": [{"url": "urn:x", "valueDecimal": 1e300}]}
    content = json.dumps(opening(id="exam") | own).encode("utf-8-sig")
    reply = strict_json(serve(exam(fhir=True)).post(NEXT, headers=HEADERS, content=content))
    assert own.items() <= reply.items()


@pytest.mark.parametrize(
    ("error", "status", "code"), [(RuntimeError, 500, "exception"), (UnavailableError, 503, "transient")]
)
def test_the_servers_own_failure_is_an_operation_outcome(serve, monkeypatch, error, status, code):
    def fail(*_):
        raise error("a secret")

    client = serve(exam(fhir=True))
    monkeypatch.setattr(Exchange, "reply", fail)
    reply = client.post(NEXT, headers=HEADERS, json=opening(id="exam"))
    assert (reply.status_code, strict_json(reply)["issue"][0]["code"]) == (status, code)
    assert "secret" not in reply.text
    assert_valid([reply.json()], client)


def test_the_frameworks_refusals_are_operation_outcomes(serve):
    client = serve(exam(fhir=True))
    for status, reply in {
        401: client.get("/fhir/Questionnaire"),
        404: client.get("/fhir/Patient", headers=HEADERS),
        405: client.delete("/fhir/Questionnaire/exam", headers=HEADERS),
        413: client.post(NEXT, headers=HEADERS, content=b" " * (LARGEST_UPLOAD + 1)),
    }.items():
        assert reply.status_code == status and strict_json(reply)["issue"][0]["code"] != "exception"


def test_the_schemas_example_begins_a_test(serve):
    client = serve(demo())
    operation = client.get("/openapi.json").json()["paths"][NEXT]["post"]
    example = operation["requestBody"]["content"]["application/fhir+json"]["example"]
    assert newest(client.post(NEXT, headers=HEADERS, json=example).json())["type"] == "choice"
    assert {kind for reply in operation["responses"].values() for kind in reply["content"]} == {"application/fhir+json"}


def test_a_decision_comes_with_its_name(serve):
    client = serve(demo().replace(cuts=-3, sides=["rested", "tired"]))
    finished = exchange(client)[-1]
    assert {"linkId": "stopwise-side", "answer": [{"valueString": "tired"}]} in finished["item"]
    assert_r4([finished])
    fhir_bodies.QuestionnaireResponse.model_validate(finished)
