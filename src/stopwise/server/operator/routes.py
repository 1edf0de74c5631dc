"""The part of the HTTP API that needs the operator's key."""

import asyncio
from typing import Annotated, Any

from fastapi import Depends, FastAPI, Query, Request
from fastapi.responses import JSONResponse, PlainTextResponse

from stopwise.errors import DesignError
from stopwise.server.api import bodies
from stopwise.server.api.access import Access
from stopwise.server.api.addresses import base_url
from stopwise.server.api.middleware import Metrics
from stopwise.server.config import Config
from stopwise.server.operator import bodies as operator_bodies
from stopwise.server.operator.design_equivalence import Likeness
from stopwise.server.operator.overview import overview_of
from stopwise.server.operator.predictions import Predictions
from stopwise.server.sessions import steps, views, visits
from stopwise.server.sessions.return_sites import ReturnSites
from stopwise.server.sessions.runner import Runner
from stopwise.server.sessions.steps import RefusalError
from stopwise.server.storage import session_search


def add_operator_routes(app: FastAPI, config: Config, runner: Runner, access: Access, metrics: Metrics) -> None:
    async def operator(request: Request) -> None:
        access.operator(request)

    guarded: dict[str, Any] = {"dependencies": [Depends(operator)], "tags": ["operator"]}
    store = runner.store
    likeness, predictions = Likeness(store), Predictions(store)

    @app.post("/v1/tests/{name}/sessions", status_code=201, response_model=bodies.Created, **guarded)
    async def create(request: Request, name: str, body: bodies.NewSession | None = None) -> JSONResponse:
        """Begin a session. The token is shown only here."""
        body, design = body or bodies.NewSession.model_validate({}), await runner.design(runner.design_id(name))
        try:
            ReturnSites.of_server(config).check(design, body.return_url)
            record, token = await runner.create(name, **body.model_dump())
        except DesignError as error:
            raise RefusalError(422, str(error)) from None
        metrics.sessions.labels(name).inc()
        url = steps.link(base_url(config, request), record.row["id"], token)
        return JSONResponse(views.state(design, record.row, True) | {"token": token, "url": url}, 201)

    @app.get("/v1/tests", **guarded)
    async def tests() -> list[str]:
        """The names of the tests that are being served."""
        return list(runner.serving)

    @app.get("/v1/tests/{name}/totals", response_model=operator_bodies.Totals, **guarded)
    def totals(name: str) -> JSONResponse:
        """How many sessions the test has, under any of its designs, by status and decision."""
        design = store.design(runner.design_id(name))
        about = {
            "scale": str(design.reporting_scale),
            "sides": list(design.settings.sides),
            "languages": list(design.languages),
            "traits": list(steps.measured_traits(design)),
        }
        return JSONResponse(session_search.totals(store.engine, name) | about)

    @app.post("/v1/tests/{name}/search", response_model=operator_bodies.Found, **guarded)
    def search(name: str, body: operator_bodies.Search | None = None) -> JSONResponse:
        """A page of sessions, latest activity first. It changes nothing: a body keeps references out of logs."""
        runner.design_id(name)
        asked = body or operator_bodies.Search.model_validate({})
        statuses = [asked.status] if asked.status else session_search.STATUSES
        after = session_search.Place(asked.after.active_at, asked.after.number) if asked.after else None
        rows = session_search.find(
            store.engine, name, asked.limit + 1, statuses, asked.decision, asked.reference, after
        )
        shown, more = rows[: asked.limit], len(rows) > asked.limit
        return JSONResponse(
            {
                "results": [views.result_row(row) | {"active_at": views.moment(row["active_at"])} for row in shown],
                "next": {field: shown[-1][field] for field in session_search.Place._fields} if more else None,
            }
        )

    @app.get("/v1/tests/{name}/results", response_model=operator_bodies.Results, **guarded)
    def results(
        name: str, after: Annotated[int, Query(ge=0, lt=2**63)] = 0, limit: Annotated[int, Query(ge=1, le=1_000)] = 100
    ) -> JSONResponse:
        """A page of sessions in the order of their creation, finished or not."""
        runner.design_id(name)
        rows = store.page(name, after, limit + 1)
        return JSONResponse(
            {
                "results": [views.result_row(row) for row in rows[:limit]],
                "next": rows[limit - 1]["number"] if len(rows) > limit else None,
            }
        )

    @app.get("/v1/tests/{name}/overview", response_model=operator_bodies.Overview, **guarded)
    async def overview(name: str) -> JSONResponse:
        """Length, stop reasons and exposure in the latest 2,000 tests to end, beside a simulation's prediction.

        The first call waits for the simulation.
        """
        design_id = runner.design_id(name)
        predicted = await predictions.of(design_id)
        return JSONResponse(await asyncio.to_thread(overview_of, store, likeness, design_id, predicted))

    @app.get("/v1/sessions/{id}/path", response_model=operator_bodies.Path, **guarded)
    async def path(request: Request, id: str) -> JSONResponse:
        """One test, answer by answer, with the reason that it stopped, and the same person's visits."""
        record, _ = await access.session(request, id)
        of_person = await asyncio.to_thread(visits.of_person, store, record.row)
        lists = {"answers": views.answer_rows(record), "visits": [views.result_row(row) for row in of_person]}
        return JSONResponse(views.result_row(record.row) | lists)

    @app.get("/metrics", response_class=PlainTextResponse, **guarded)
    async def prometheus() -> PlainTextResponse:
        """Metrics in Prometheus's text format."""
        return PlainTextResponse(await asyncio.to_thread(metrics.text), media_type="text/plain; version=0.0.4")
