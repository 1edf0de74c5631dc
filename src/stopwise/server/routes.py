"""The HTTP API, version 1."""

import asyncio
from functools import cache
from typing import Annotated, Any

from fastapi import Depends, FastAPI, Query, Request
from fastapi.responses import JSONResponse, PlainTextResponse

from stopwise.design.delivery import LABELS
from stopwise.design.design import Design
from stopwise.errors import DesignError
from stopwise.server import bodies, marking, sittings, views
from stopwise.server.access import Access
from stopwise.server.config import Config
from stopwise.server.middleware import Metrics
from stopwise.server.overview import overview_of
from stopwise.server.proctor import Proctor
from stopwise.server.sittings import RefusalError, Reply
from stopwise.server.store import Record, Row
from stopwise.study.compare import Study, compare


def base_url(config: Config, request: Request) -> str:
    return (config.public_url or str(request.base_url)).rstrip("/")


def add_session_routes(app: FastAPI, proctor: Proctor, access: Access, metrics: Metrics, trying: bool = False) -> None:
    async def may_mark_itself(row: Row, design: Design) -> bool:
        if trying and row["design_id"] in proctor.serving.values():
            return True
        # A test that an earlier engine has under way ends on the terms on which it began.
        if row["engine_version"] == 1 and row["position"] > 1:
            return True
        # Links that were made before the design stated its kind follow the design that is served under that name.
        served = proctor.serving.get(row["name"])
        if served is None or marking.kind_of(design) is not None:
            return False
        return (await proctor.design(served)).settings.delivery.kind == "questionnaire"

    async def state(record: Record, operator: bool) -> JSONResponse:
        return JSONResponse(views.state(await proctor.design(record.row["design_id"]), record.row, operator))

    @app.put("/v1/sessions/{id}/answers/{position}", response_model=bodies.State, tags=["token or operator"])
    async def answer(request: Request, id: str, position: int, body: bodies.Answer) -> JSONResponse:
        """Answer the pending item. It is durable before the reply. A repeat changes nothing; another answer is 409."""
        record, operator = await access.session(request, id, fresh=False)
        if body.score is not None and not operator:
            raise RefusalError(403, "Only the operator may send a score.")
        if body.response is not None and not operator:
            design = await proctor.design(record.row["design_id"])
            if str(body.item) in marking.self_marked_items(design) and not await may_mark_itself(record.row, design):
                raise RefusalError(403, str(marking.why_tokens_cannot_answer(design)))
        record, is_new = await proctor.answer(record, position, Reply(str(body.item), body.response, body.score))
        metrics.answers.labels(record.row["name"]).inc(is_new)
        return await state(record, operator)

    @app.get("/v1/sessions/{id}", response_model=bodies.State, tags=["token or operator"])
    async def session(request: Request, id: str) -> JSONResponse:
        """The pending item, or the result. A token's first look starts the clock."""
        record, operator = await access.session(request, id)
        return await state(await proctor.look(record, start_clock=not operator), operator)

    @app.get("/v1/sessions/{id}/page", tags=["token or operator"])
    async def page(request: Request, id: str) -> dict[str, Any]:
        """The test page's wording and settings. It shows no item and does not start the clock."""
        row = (await access.session(request, id))[0].row
        design = await proctor.design(row["design_id"])
        delivery = design.delivery
        available = not marking.self_marked_items(design) or await may_mark_itself(row, design)
        # Even the traits' names are told only to somebody who will see their scores.
        traits = sittings.measured_traits(design) if delivery.show_score else {}
        return {
            "title": delivery.title or row["name"],
            "instructions": delivery.instructions,
            "language": delivery.language,
            "labels": LABELS | {label.lower(): text for label, text in delivery.labels.items()},
            "skip": delivery.skip != "no",
            "time_limit": row["time_limit"],
            "started": row["started_at"] is not None,
            "cuts": len(design.cuts_in_force),
            "cuts_by_trait": {name: len(stopping.cuts) for name, stopping in traits.items()},
            "available": available or row["pending"] is None,
        }


def add_operator_routes(app: FastAPI, config: Config, proctor: Proctor, access: Access, metrics: Metrics) -> None:
    async def operator(request: Request) -> None:
        access.operator(request)

    guarded: dict[str, Any] = {"dependencies": [Depends(operator)], "tags": ["operator"]}

    @app.post("/v1/tests/{name}/sessions", status_code=201, response_model=bodies.Created, **guarded)
    async def create(request: Request, name: str, body: bodies.NewSession | None = None) -> JSONResponse:
        """Begin a session. The token is shown only here."""
        body, design = body or bodies.NewSession.model_validate({}), await proctor.design(proctor.design_id(name))
        try:
            allowed = [*config.return_origins, *map(sittings.origin_of, filter(None, [design.delivery.return_url]))]
            if body.return_url is not None and sittings.origin_of(body.return_url) not in allowed:
                option = config.option_names["allow_return"]
                raise DesignError(f"The return URL's origin is not allowed. Start the server with {option} ORIGIN.")
            record, token = await proctor.create(name, **body.model_dump())
        except DesignError as error:
            raise RefusalError(422, str(error)) from None
        metrics.sessions.labels(name).inc()
        url = sittings.link(base_url(config, request), record.row["id"], token)
        return JSONResponse(views.state(design, record.row, True) | {"token": token, "url": url}, 201)

    @app.get("/v1/tests", **guarded)
    async def tests() -> list[str]:
        """The names of the tests that are being served."""
        return list(proctor.serving)

    @app.get("/v1/tests/{name}/results", response_model=bodies.Results, **guarded)
    def results(
        name: str, after: Annotated[int, Query(ge=0, lt=2**63)] = 0, limit: Annotated[int, Query(ge=1, le=1_000)] = 100
    ) -> JSONResponse:
        """A page of sessions in the order of their creation, finished or not."""
        proctor.design_id(name)
        rows = proctor.store.page(name, after, limit + 1)
        return JSONResponse(
            {
                "results": [views.result_row(row) for row in rows[:limit]],
                "next": rows[limit - 1]["number"] if len(rows) > limit else None,
            }
        )

    @cache
    def predicted(design_id: str) -> Study:
        design = proctor.store.design(design_id)
        arm = design.own_arm
        examinees = 1_000 if arm.plan.measured else 4_000
        return compare(design, [arm.stopping.rule], examinees=100 if arm.plan.blueprint else examinees, threads=1)

    @app.get("/v1/tests/{name}/overview", **guarded)
    def overview(name: str) -> dict[str, Any]:
        """Length, stop reasons and exposure in the latest 2,000 sessions, beside a simulation's prediction."""
        design_id = proctor.design_id(name)
        return overview_of(proctor.store, name, design_id, predicted(design_id))

    @app.get("/v1/sessions/{id}/path", **guarded)
    async def path(request: Request, id: str) -> dict[str, Any]:
        """One test, answer by answer, with the reason that it stopped."""
        record, _ = await access.session(request, id)
        return views.result_row(record.row) | {"answers": views.answer_rows(record)}

    @app.get("/metrics", response_class=PlainTextResponse, **guarded)
    async def prometheus() -> PlainTextResponse:
        """Metrics in Prometheus's text format."""
        return PlainTextResponse(await asyncio.to_thread(metrics.text), media_type="text/plain; version=0.0.4")
