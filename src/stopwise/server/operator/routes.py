"""The part of the HTTP API that needs the operator's key."""

import asyncio
from functools import cache
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.responses import JSONResponse, PlainTextResponse

from stopwise.errors import DesignError
from stopwise.server.api.addresses import base_url
from stopwise.server.api.bodies import Created, NewSession
from stopwise.server.operator import bodies
from stopwise.server.operator.overview import overview_of, predicted_for
from stopwise.server.sessions import actions, steps, urls, views, visits
from stopwise.server.sessions.live_links import others_live
from stopwise.server.sessions.runner import Runner
from stopwise.server.storage import session_search, versions
from stopwise.server.storage.people import AlikeError
from stopwise.server.storage.records import Json
from stopwise.study.compare import Study

_ALIKE = {"model": bodies.AlikeRefused, "description": "The reference is new, but like a known one."}


def add_operator_routes(router: APIRouter, runner: Runner) -> None:
    store, config = runner.store, runner.config

    @cache
    def prediction(design_id: str) -> asyncio.Task[Study]:
        """Simulated once, however many ask for it meanwhile, and those who wait hold no thread."""
        return asyncio.create_task(asyncio.to_thread(lambda: predicted_for(store.design(design_id))))

    @router.post("/v1/tests/{name}/sessions", status_code=201, response_model=Created, responses={409: _ALIKE})
    async def create(request: Request, name: str, body: NewSession | None = None) -> JSONResponse:
        """Begin a session. The token is shown only here."""
        body, design_id = body or NewSession.model_validate({}), await asyncio.to_thread(runner.design_id, name)
        design = await runner.design(design_id)
        try:
            urls.ReturnSites.of_server(config).check(design, body.return_url)
            record, token = await runner.create(design_id, design, **body.model_dump())
        except AlikeError as error:
            return JSONResponse({"detail": str(error), "known": error.known}, 409)
        except DesignError as error:
            raise HTTPException(422, str(error)) from None
        url = urls.link(base_url(config, request), record.id, token)
        others = await asyncio.to_thread(others_live, store, record) if record.reference else []
        created = {"token": token, "url": url, "other_live_links": others, "shut": record.shut}
        return JSONResponse(views.state(design, record, True) | created, 201)

    @router.get("/v1/tests")
    def tests() -> list[str]:
        """The names of the tests that are being served."""
        return list(versions.current(store.engine))

    @router.get("/v1/tests/{name}/totals", response_model=bodies.Totals)
    def totals(name: str) -> JSONResponse:
        """How many sessions the test has, under any of its designs, by status and decision."""
        design = store.design(runner.design_id(name))
        about: Json = {
            "scale": str(design.reporting_scale),
            "sides": design._common_sides,
            "languages": design.languages,
            "traits": (traits := list(steps.measured_traits(design))),
            "highest_trait": len(traits) > 1 and not (design.overall and design.cuts_in_force),
        }
        if about["highest_trait"] and {each.higher_is for each in design._traits.values()} >= {"better", "worse"}:
            about["decisions"] = []  # The highest would put the well and the ill together.
        return JSONResponse(session_search.totals(store.engine, name) | about)

    @router.post("/v1/tests/{name}/search", response_model=bodies.Found)
    def search(name: str, body: bodies.Search | None = None) -> JSONResponse:
        """A page of sessions, latest activity first. It changes nothing: a body keeps references out of logs."""
        runner.design_id(name)
        asked = body or bodies.Search.model_validate({})
        statuses = [asked.status] if asked.status else session_search.STATUSES
        rows = session_search.find(
            store.engine, name, asked.limit + 1, statuses, asked.decision, asked.reference, asked.after
        )
        shown = visits.reported(store, rows[: asked.limit])
        results = [views.result_row(row) | {"active_at": views.moment(row.active_at)} for row in shown]
        place = {"active_at": shown[-1].active_at, "number": shown[-1].number} if rows[asked.limit :] else None
        return JSONResponse({"results": results, "next": place})

    @router.get("/v1/tests/{name}/results", response_model=bodies.Results)
    def results(
        name: str, after: Annotated[int, Query(ge=0, lt=2**63)] = 0, limit: Annotated[int, Query(ge=1, le=1_000)] = 100
    ) -> JSONResponse:
        """A page of sessions in the order of their creation, finished or not."""
        runner.design_id(name)
        rows = store.page(name, after, limit + 1)
        results = [views.result_row(row) for row in visits.reported(store, rows[:limit])]
        return JSONResponse({"results": results, "next": rows[limit - 1].number if rows[limit:] else None})

    @router.get("/v1/tests/{name}/overview", response_model=bodies.Overview)
    async def overview(name: str) -> JSONResponse:
        """Length, stop reasons and exposure in the latest 2,000 tests to end, beside a simulation's prediction.

        The first call waits for the simulation.
        """
        design_id = await asyncio.to_thread(runner.design_id, name)
        predicted = await asyncio.shield(prediction(design_id))
        return JSONResponse(await asyncio.to_thread(overview_of, store, design_id, predicted))

    @router.get("/v1/sessions/{id}/path", response_model=bodies.Path)
    async def path(id: str) -> JSONResponse:
        """One test, answer by answer, with the reason that it stopped, and the same person's visits."""
        record = await runner.record(id)
        of_person = await asyncio.to_thread(visits.of_person, store, record)
        lists = {"answers": views.answer_rows(record), "visits": [views.result_row(row) for row in of_person]}
        why = await asyncio.to_thread(actions.why_cancelled, store, id)
        (shown,) = await asyncio.to_thread(visits.reported, store, [record])
        return JSONResponse(views.result_row(shown) | lists | {"cancelled_because": why})

    @router.get("/metrics", response_class=PlainTextResponse)
    async def prometheus() -> PlainTextResponse:
        """Metrics in Prometheus's text format."""
        return PlainTextResponse(await asyncio.to_thread(runner.metrics.text), media_type="text/plain; version=0.0.4")
