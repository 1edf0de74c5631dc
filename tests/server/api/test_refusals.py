"""Whichever layer refuses a request, a FHIR client and another site's page can read the reply."""

import polars as pl
import pytest
import sqlalchemy as sa
from fhir.resources.R4B.operationoutcome import OperationOutcome

import stopwise as sw
from stopwise.server.api.middleware import LARGEST_UPLOAD
from stopwise.server.sessions.marking import check_servable
from stopwise.server.sessions.runner import Runner
from tests.helpers import made_up_items
from tests.server.api.test_session_routes import Sitting
from tests.server.conftest import exam
from tests.server.processes import OPERATOR

SITE = "https://survey.example"
FROM_THE_SITE = OPERATOR | {"Origin": SITE, "Content-Type": "application/json"}


@pytest.fixture
def client(serve):
    return serve(exam(fhir=True), cors_origins=[SITE], public_url="https://tests.example.org/cat")


def assert_outcome(reply, status):
    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/fhir+json")
    assert OperationOutcome.model_validate(reply.json()).issue[0].diagnostics


@pytest.mark.parametrize(
    ("error", "status"),
    [
        (RuntimeError("secret"), 500),
        (sa.exc.OperationalError("secret", None, Exception()), 503),
        (sa.exc.DataError("secret", None, Exception()), 422),
    ],
)
def test_a_failure_is_told_in_the_clients_own_terms(client, monkeypatch, error, status):
    async def fail(*_):
        raise error

    monkeypatch.setattr(Runner, "design", fail)
    over_fhir = client.get("/fhir/Questionnaire/exam", headers=FROM_THE_SITE)
    over_http = client.post("/v1/tests/exam/sessions", headers=FROM_THE_SITE, json={})
    assert_outcome(over_fhir, status)
    assert (over_http.status_code, list(over_http.json())) == (status, ["detail"])
    for reply in (over_fhir, over_http):
        assert reply.headers["access-control-allow-origin"] == SITE
        assert "retry-after" in reply.headers["access-control-expose-headers"]
        assert ("retry-after" in reply.headers) == (status >= 500)
        assert "secret" not in reply.text


def test_every_refusal_under_fhir_is_an_outcome(client):
    refused = {
        401: client.get("/fhir/Questionnaire", headers={"Origin": SITE}),
        404: client.get("/fhir/Patient", headers=FROM_THE_SITE),
        405: client.delete("/fhir/metadata", headers=FROM_THE_SITE),
        413: client.post("/fhir", headers=FROM_THE_SITE, content=b" " * (LARGEST_UPLOAD + 1)),
    }
    for status, reply in refused.items():
        assert_outcome(reply, status)
        assert reply.headers["access-control-allow-origin"] == SITE
    assert "GET" in refused[405].headers["allow"]
    assert client.get("/fhirst").json() == {"detail": "Not Found"}


def test_only_an_allowed_site_passes_the_preflight(client):
    asked = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization, prefer"}
    allowed, other = (
        client.options("/fhir", headers={"Origin": origin} | asked) for origin in (SITE, "https://other.example")
    )
    assert (allowed.status_code, allowed.headers["access-control-allow-origin"]) == (200, SITE)
    assert_outcome(other, 400)
    assert "access-control-allow-origin" not in other.headers


def test_a_fhir_request_has_room_for_pictures(client):
    wanted = {"resourceType": "Questionnaire", "id": "exam", "text": {"div": "x" * 3_000_000}}
    body = {"resourceType": "QuestionnaireResponse", "contained": [wanted]}
    assert client.post("/fhir", headers=FROM_THE_SITE, json=body).status_code == 200


def test_a_wrong_item_does_not_reveal_the_first_before_the_clock_runs(client):
    sitting = Sitting(client)
    first = sitting.state["item"]["id"]
    assert first not in sitting.put(item="none", response=0).text
    client.get(sitting.url, headers=sitting.token)
    assert first in sitting.put(item="none", response=0).text


def test_wording_that_cannot_be_shown_is_not_servable():
    items = made_up_items("graded", 5).with_columns(text=pl.lit("![A map](missing.png)"))
    design = sw.Design(sw.read_bank(items), delivery=sw.Delivery(markup="markdown"))
    with pytest.raises(sw.DesignError, match=r"missing\.png"):
        check_servable(design)
