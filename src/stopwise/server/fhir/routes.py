"""The FHIR endpoints, for the designs that opt in."""

import json
from typing import Any
from urllib.parse import parse_qsl

from fastapi import Depends, FastAPI, Request
from fastapi.responses import JSONResponse

from stopwise.server.api.access import Access
from stopwise.server.api.addresses import base_url
from stopwise.server.config import Config
from stopwise.server.fhir import bodies as fhir_bodies
from stopwise.server.fhir import resources as fhir
from stopwise.server.fhir.languages import language_for
from stopwise.server.fhir.next_question import Exchange
from stopwise.server.fhir.search import PARAMETERS, Search
from stopwise.server.sessions.runner import Runner
from stopwise.server.sessions.steps import RefusalError


class FhirResponse(JSONResponse):
    media_type = "application/fhir+json"

    def render(self, content: Any) -> bytes:
        return json.dumps(content, allow_nan=False).encode()


def add_fhir_routes(app: FastAPI, config: Config, runner: Runner, access: Access) -> None:
    offered = {
        fhir.resource_id(name): id for name, id in runner.serving.items() if runner.store.design(id).delivery.fhir
    }
    if not offered:
        return

    async def client(request: Request) -> None:
        access.fhir_client(request)

    def base(request: Request) -> str:
        return f"{base_url(config, request)}/fhir"

    def design_id(instrument: str) -> str:
        if instrument not in offered:
            raise RefusalError(404, "There is no such questionnaire.")
        return offered[instrument]

    async def translations(request: Request, id: str) -> tuple[fhir.Resource, list[fhir.Resource]]:
        """The Questionnaire in the client's language, and in every language."""
        design = await runner.design(id)
        resources = {tag: fhir.questionnaire(design, base(request), tag) for tag in design.languages}
        return resources[language_for(design.languages, _header(request, "accept-language"))], list(resources.values())

    guarded: dict[str, Any] = {
        "dependencies": [Depends(client)],
        "tags": ["FHIR"],
        "response_class": FhirResponse,
        "responses": {400: {"model": fhir_bodies.OperationOutcome}},
    }

    @app.get(
        "/fhir/metadata", response_model=fhir_bodies.CapabilityStatement, tags=["open"], response_class=FhirResponse
    )
    async def metadata(request: Request) -> FhirResponse:
        """The CapabilityStatement."""
        return FhirResponse(fhir.capabilities(base(request)))

    @app.post("/fhir/Questionnaire/_search", include_in_schema=False, **guarded)
    @app.get("/fhir/Questionnaire", response_model=fhir_bodies.Bundle, openapi_extra=_search_parameters(), **guarded)
    async def search(request: Request) -> FhirResponse:
        """The adaptive questionnaires that match, without items."""
        query = request.query_params.multi_items()
        if request.method == "POST" and (form := await request.body()):
            if "x-www-form-urlencoded" not in _header(request, "content-type").lower():
                raise RefusalError(415, "Send application/x-www-form-urlencoded.")
            query += parse_qsl(form.decode(errors="replace"))
        wanted = Search(query, _header(request, "prefer"))
        candidates = [await translations(request, id) for id in offered.values()]
        found = [resource for resource, in_every_language in candidates if wanted.finds(in_every_language)]
        return FhirResponse(wanted.bundle(found, f"{base(request)}/Questionnaire"))

    @app.get("/fhir/Questionnaire/{id}", response_model=fhir_bodies.Questionnaire, **guarded)
    async def read(request: Request, id: str) -> FhirResponse:
        """One adaptive questionnaire, without items, in the language that Accept-Language prefers."""
        resource, _ = await translations(request, design_id(id))
        return FhirResponse(resource)

    # Da Vinci's client posts to the base address itself.
    @app.post("/fhir", include_in_schema=False, **guarded)
    @app.post(
        "/fhir/Questionnaire/$next-question",
        response_model=fhir_bodies.QuestionnaireResponse,
        openapi_extra=_first_request(),
        **guarded,
    )
    async def next_question(request: Request) -> FhirResponse:
        """Send a QuestionnaireResponse, bare or in Parameters, and get it back with the next question or the scores."""
        if "json" not in _header(request, "content-type").lower():
            raise RefusalError(415, "Send application/fhir+json.")
        exchange = Exchange(await request.body(), _header(request, "accept-language"))
        id = design_id(exchange.instrument)
        return FhirResponse(await runner.compute(id, exchange.reply, await runner.design(id), base(request)))


def _header(request: Request, name: str) -> str:
    return ",".join(request.headers.getlist(name))


def _search_parameters() -> dict[str, Any]:
    parameters = [
        {"name": name, "in": "query", "description": parameter.documentation, "schema": {"type": "string"}}
        for name, parameter in PARAMETERS.items()
    ]
    return {"parameters": parameters}


def _first_request() -> dict[str, Any]:
    """The schema is open to all, so the example names no served test."""
    contained = {"resourceType": "Questionnaire", "id": "q", "status": "active", "derivedFrom": ["Questionnaire/demo"]}
    example = {"resourceType": "QuestionnaireResponse", "status": "in-progress", "contained": [contained]}
    content = {FhirResponse.media_type: {"schema": {"type": "object"}, "example": example}}
    return {"requestBody": {"required": True, "content": content}}
