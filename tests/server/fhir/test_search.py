"""A FHIR client finds the instrument that it asked for, or none."""

import pytest
from fastapi.testclient import TestClient

from stopwise.server.app import create_app
from stopwise.server.config import Config
from stopwise.server.sessions.publishing import publish
from stopwise.server.storage.database import open_database
from stopwise.server.storage.store import Store
from tests.server.conftest import exam
from tests.server.fhir.test_next_question import assert_r4, assert_valid, strict_json
from tests.server.processes import KEY, OPERATOR

ADDRESS = "https://cat.example.org/x/fhir/Questionnaire"
ALL = ["energy", "energy-short", "mood"]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    designs = [
        exam(fhir=True, title="Énergie, adultes").replace(name="energy"),
        exam(fhir=True, title="Energy in brief").replace(name="energy_short"),
        exam(fhir=True, title="Mood", languages={"de": {"title": "Stimmung"}}).replace(name="mood"),
        exam().replace(name="secret"),
    ]
    database = str(tmp_path_factory.mktemp("fhir") / "tests.db")
    store = Store(open_database(database))
    for design in designs:
        publish(store, design, "the tests")
    store.engine.dispose()
    config = Config(database=database, api_key=KEY, public_url="https://cat.example.org/x")
    with TestClient(create_app(config), headers=OPERATOR) as client:
        yield client


def search(client, query, **headers):
    return strict_json(client.get(f"/fhir/Questionnaire?{query}", headers=headers))


def ids(bundle):
    assert bundle["resourceType"] == "Bundle"
    return [entry["resource"]["id"] for entry in bundle.get("entry", [])]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", ALL),
        (f"url={ADDRESS}/mood", ["mood"]),
        (f"url={ADDRESS}/energy", ["energy"]),
        (f"url={ADDRESS}/mood|", ["mood"]),
        (f"url={ADDRESS}/mood|2.0", []),
        (f"url={ADDRESS}/mood&version=2.0", []),
        ("url=https://other.example.org/fhir/Questionnaire/mood", []),
        ("_id=mood", ["mood"]),
        ("_id=Mood", []),
        ("_id=secret", []),
        ("_id=mood,energy", ["energy", "mood"]),
        ("_id=mood,energy&_id=mood", ["mood"]),
        ("_id=mood&_id=energy", []),
        ("_id=,", []),
        ("name=ENERGY", ["energy", "energy-short"]),
        ("name:exact=energy", ["energy"]),
        ("title=energie", ["energy"]),
        ("title=brief", []),
        ("title:contains=brief", ["energy-short"]),
        (r"title:exact=Énergie\, adultes", ["energy"]),
        ("title=stimm", ["mood"]),
        ("status=draft,active", ALL),
        ("status=http://hl7.org/fhir/publication-status|active", ALL),
        ("status=retired", []),
        ("title=&_format=json&_summary=true&_sort=-date", ALL),
    ],
)
def test_search_finds_exactly_what_matches(client, query, expected):
    bundle = search(client, query)
    assert (ids(bundle), bundle["total"]) == (expected, len(expected))
    assert ids(search(client, bundle["link"][0]["url"].partition("?")[2], prefer="handling=strict")) == expected


@pytest.mark.parametrize("query", ["identifier=x", "URL=x", "_id:not=mood", "_count=-1", "_query=x", "%ED%A0%80=1"])
def test_a_parameter_that_is_not_understood_is_refused(client, query):
    reply = client.get(f"/fhir/Questionnaire?{query}")
    assert (reply.status_code, strict_json(reply)["resourceType"]) == (400, "OperationOutcome")


def test_the_client_can_prefer_lenient_or_strict_handling(client):
    bundle = search(client, "identifier=x&_id=mood", prefer="return=minimal, handling=lenient")
    assert bundle["link"] == [{"relation": "self", "url": f"{ADDRESS}?_id=mood"}]
    assert "issue" in search(client, "_id:not=mood", prefer="handling=lenient")
    assert "issue" in search(client, "_sort=title", prefer="handling=strict")


def test_pages_hold_every_match_once(client):
    first = search(client, "status=active&_count=2")
    second = search(client, first["link"][1]["url"].partition("?")[2])
    assert (ids(first), ids(second), len(second["link"])) == (ALL[:2], ALL[2:], 1)
    counted = search(client, "_summary=count")
    assert (ids(counted), counted["total"]) == ([], 3)
    assert_valid([first, second, counted], client)


def test_search_can_be_posted(client):
    path = "/fhir/Questionnaire/_search?name=energy"
    assert ids(client.post(path, data={"_id": "mood,energy"}).json()) == ["energy"]
    assert client.post(path, json={"_id": "mood"}).status_code == 415
    assert client.post(path, headers={"Authorization": "Bearer wrong"}).status_code == 401


def test_the_capability_statement_lists_the_parameters_that_filter(client):
    (resource,) = client.get("/fhir/metadata").json()["rest"][0]["resource"]
    names = [parameter["name"] for parameter in resource["searchParam"]]
    assert names == ["_id", "url", "version", "name", "title", "status"]
    assert all(ids(search(client, f"{name}=nothing")) == [] for name in names)


def test_bundles_pass_the_r4_schema(client):
    assert_r4(search(client, query) for query in ("", "_count=1", "_id=none", "code=1"))
