"""The FHIR endpoints, for the designs that opt in."""

import asyncio
from urllib.parse import parse_qsl

from fastapi import Depends, FastAPI, HTTPException, Request

from stopwise.server.api.access import Access
from stopwise.server.api.addresses import base_url
from stopwise.server.api.refusals import FhirResponse
from stopwise.server.fhir import bodies
from stopwise.server.fhir.next_question import Exchange
from stopwise.server.fhir.resources import capabilities, language_for, questionnaire, resource_id
from stopwise.server.fhir.search import PARAMETERS, QuestionnaireSearch
from stopwise.server.sessions.runner import Runner
from stopwise.server.storage import versions
from stopwise.server.storage.records import Json

_SEARCH = {
    "parameters": [
        {"name": name, "in": "query", "description": parameter.documentation, "schema": {"type": "string"}}
        for name, parameter in PARAMETERS.items()
    ]
}
# The schema is open to all, so the example names no served test.
_EXAMPLE = {
    "resourceType": "QuestionnaireResponse",
    "status": "in-progress",
    "contained": [
        {"resourceType": "Questionnaire", "id": "q", "status": "active", "derivedFrom": ["Questionnaire/demo"]}
    ],
}
_BODY = {"required": True, "content": {FhirResponse.media_type: {"schema": {"type": "object"}, "example": _EXAMPLE}}}


def add_fhir_routes(app: FastAPI, runner: Runner, access: Access) -> None:
    store = runner.store

    def offering(request: Request) -> None:
        """Leaves the current design's id for each instrument in the request's state. Without any, there is no FHIR."""
        request.state.offered = {
            resource_id(name): id
            for name, id in sorted(versions.current(store.engine).items())
            if store.tables_of(id).get("delivery", {}).get("fhir")
        }
        if not request.state.offered:
            raise HTTPException(404)

    def base(request: Request) -> str:
        return f"{base_url(runner.config, request)}/fhir"

    def design_id(request: Request, instrument: str) -> str:
        if instrument not in request.state.offered:
            raise HTTPException(404, "There is no such questionnaire.")
        return str(request.state.offered[instrument])

    async def translations(request: Request, id: str) -> tuple[Json, list[Json]]:
        """The Questionnaire in the client's language, and in every language."""
        design = await runner.design(id)
        resources = {tag: questionnaire(design, base(request), tag) for tag in design.languages}
        return resources[language_for(design.languages, _header(request, "accept-language"))], list(resources.values())

    guarded: Json = {
        "dependencies": [Depends(offering), Depends(access.fhir_client)],
        "tags": ["FHIR"],
        "response_class": FhirResponse,
        "responses": {400: {"model": bodies.OperationOutcome}},
    }

    @app.get(
        "/fhir/metadata",
        response_model=bodies.CapabilityStatement,
        tags=["open"],
        response_class=FhirResponse,
        dependencies=[Depends(offering)],
    )
    async def metadata(request: Request) -> FhirResponse:
        """The CapabilityStatement."""
        return FhirResponse(capabilities(base(request)))

    @app.post("/fhir/Questionnaire/_search", include_in_schema=False, **guarded)
    @app.get("/fhir/Questionnaire", response_model=bodies.Bundle, openapi_extra=_SEARCH, **guarded)
    async def search(request: Request) -> FhirResponse:
        """The adaptive questionnaires that match, without items."""
        query = request.query_params.multi_items()
        if request.method == "POST" and (form := await request.body()):
            if "x-www-form-urlencoded" not in _header(request, "content-type").lower():
                raise HTTPException(415, "Send application/x-www-form-urlencoded.")
            query += parse_qsl(form.decode(errors="replace"))
        wanted = QuestionnaireSearch(query, _header(request, "prefer"))
        candidates = [await translations(request, id) for id in request.state.offered.values()]
        found = [resource for resource, in_every_language in candidates if wanted.finds(in_every_language)]
        return FhirResponse(wanted.bundle(found, f"{base(request)}/Questionnaire"))

    @app.get("/fhir/Questionnaire/{id}", response_model=bodies.Questionnaire, **guarded)
    async def read(request: Request, id: str) -> FhirResponse:
        """One adaptive questionnaire, without items, in the language that Accept-Language prefers."""
        resource, _ = await translations(request, design_id(request, id))
        return FhirResponse(resource)

    # Da Vinci's client posts to the base address itself.
    @app.post("/fhir", include_in_schema=False, **guarded)
    @app.post(
        "/fhir/Questionnaire/$next-question",
        response_model=bodies.QuestionnaireResponse,
        openapi_extra={"requestBody": _BODY},
        **guarded,
    )
    async def next_question(request: Request) -> FhirResponse:
        """Send a QuestionnaireResponse, bare or in Parameters, and get it back with the next question or the scores."""
        if "json" not in _header(request, "content-type").lower():
            raise HTTPException(415, "Send application/fhir+json.")
        exchange = Exchange(await request.body(), _header(request, "accept-language"))
        id = design_id(request, exchange.instrument)
        if exchange.begun_on not in (None, id):  # A test under way finishes on its own version.
            history = await asyncio.to_thread(versions.history, store.engine, (await runner.design(id)).name)
            id = next((each.design_id for each in history if each.design_id == exchange.begun_on), id)
            if not (await runner.design(id)).delivery.fhir:
                raise HTTPException(404, "There is no such questionnaire.")
        return FhirResponse(await runner.compute(id, exchange.reply, store, id, await runner.design(id), base(request)))


def _header(request: Request, name: str) -> str:
    return ",".join(request.headers.getlist(name))
