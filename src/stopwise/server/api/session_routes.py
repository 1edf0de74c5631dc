"""The part of the HTTP API with which a test is taken."""

import asyncio

from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import HTMLResponse, JSONResponse

from stopwise.server.api import bodies
from stopwise.server.api.access import Access
from stopwise.server.api.page import Page, page_of
from stopwise.server.exports.score_reports import has_report, report_of
from stopwise.server.sessions import marking, views, visits
from stopwise.server.sessions.expected_length import expected_length
from stopwise.server.sessions.runner import Runner
from stopwise.server.sessions.steps import Reply
from stopwise.server.sessions.windows import check_admitted
from stopwise.server.storage import versions
from stopwise.server.storage.changes import log_export
from stopwise.server.storage.records import Record


def add_session_routes(app: FastAPI, runner: Runner, access: Access) -> None:
    async def may_mark_itself(record: Record) -> bool:
        if record.design_id in runner.config.trying:
            return True
        # A test that an earlier engine has under way ends on the terms on which it began.
        if record.engine_version == 1 and record.position > 1:
            return True
        # Links that were made before the design stated its kind follow the design that is served under that name.
        if marking.kind_of(await runner.design(record.design_id)) is not None:
            return False
        served = (await asyncio.to_thread(versions.current, runner.store.engine)).get(record.name, record.design_id)
        return (await runner.design(served)).settings.delivery.kind == "questionnaire"

    async def state(record: Record, operator: bool) -> JSONResponse:
        if operator and record.result:
            (record,) = await asyncio.to_thread(visits.reported, runner.store, [record])
        return JSONResponse(views.state(await runner.design(record.design_id), record, operator))

    @app.delete("/v1/sessions/{id}/answers/{position}", response_model=bodies.State, tags=["token or operator"])
    async def undo(request: Request, id: str, position: int) -> JSONResponse:
        """Take back the latest answer. Name its position, or the state's less 1. A repeat changes nothing."""
        record, operator = await access.session(request, id)
        marked = marking.self_marked_items(await runner.design(record.design_id))
        if marked and not (operator or await may_mark_itself(record)):
            raise HTTPException(403, "Only the operator can take back these answers.")
        return await state(await runner.undo(record, position, None if operator else record.token_hash), operator)

    @app.put("/v1/sessions/{id}/answers/{position}", response_model=bodies.State, tags=["token or operator"])
    async def answer(request: Request, id: str, position: int, body: bodies.Answer) -> JSONResponse:
        """Answer the pending item. It is durable before the reply. A repeat changes nothing; another answer is 409."""
        record, operator = await access.session(request, id, fresh=False)
        if body.score is not None and not operator:
            raise HTTPException(403, "Only the operator may send a score.")
        if body.response is not None and not operator:
            design = await runner.design(record.design_id)
            if str(body.item) in marking.self_marked_items(design) and not await may_mark_itself(record):
                raise HTTPException(403, str(marking.why_tokens_cannot_answer(design)))
        reply = Reply(str(body.item), body.response, body.score, may_end=body.may_end)
        record = await runner.answer(record, position, reply, None if operator else record.token_hash)
        return await state(record, operator)

    @app.get("/v1/sessions/{id}", response_model=bodies.State, tags=["token or operator"])
    async def session(request: Request, id: str) -> JSONResponse:
        """The pending item, or the result. A token's first look starts the clock."""
        record, operator = await access.session(request, id)
        seen = await runner.look(record, start_clock=not operator)
        if not operator:
            check_admitted(seen, record.token_hash)
        return await state(seen, operator)

    @app.get("/v1/sessions/{id}/page", tags=["token or operator"])
    async def page(request: Request, id: str) -> Page:
        """The test page's wording and settings. It shows no item and does not start the clock."""
        record, _ = await access.session(request, id)
        design = await runner.design(record.design_id)
        if design.delivery.limits_retakes and record.started_at is None:
            record = await runner.look(record)
        available = not marking.self_marked_items(design) or await may_mark_itself(record)
        length = await runner.compute(record.design_id, expected_length, design)
        return page_of(design, record, available or record.pending is None, length)

    @app.get("/v1/sessions/{id}/report", response_class=HTMLResponse, tags=["token or operator"])
    async def report(request: Request, id: str, time_zone: bodies.ZoneOfReport = "UTC") -> str:
        """An ended test's score report. A token needs `show_report`, and gets no reference and no other visit."""
        record, operator = await access.session(request, id)
        if not ((await runner.design(record.design_id)).delivery.show_report or operator):
            raise HTTPException(403, "This test's design does not set show_report.")
        if not has_report(record):
            raise HTTPException(409, "A test has a report once it has ended, unless it is cancelled.")
        html = await asyncio.to_thread(report_of, runner.store, record, operator, time_zone)
        if operator:
            about = {"name": record.name, "session_id": id, "detail": "report"}
            await asyncio.to_thread(log_export, runner.store.engine, request.state.actor, **about)
        return html
