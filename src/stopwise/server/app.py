"""Putting the web application together."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import cache

from fastapi import APIRouter, Depends, FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from stopwise._version import VERSION
from stopwise.server import openapi
from stopwise.server.api import bodies
from stopwise.server.api.access import Access
from stopwise.server.api.middleware import CrossOrigin, Envelope
from stopwise.server.api.page_routes import add_page_routes
from stopwise.server.api.refusals import refused
from stopwise.server.api.session_routes import add_session_routes
from stopwise.server.config import Config
from stopwise.server.fhir.routes import add_fhir_routes
from stopwise.server.operator.action_routes import add_action_routes
from stopwise.server.operator.alert_routes import add_alert_routes
from stopwise.server.operator.file_routes import add_file_routes
from stopwise.server.operator.key_routes import add_key_routes
from stopwise.server.operator.people_routes import add_people_routes
from stopwise.server.operator.release_routes import add_release_routes
from stopwise.server.operator.routes import add_operator_routes
from stopwise.server.sending import Sender
from stopwise.server.sessions.runner import Runner
from stopwise.server.storage.database import checkpoint, open_database
from stopwise.server.storage.store import Store

_SWEEP_SECONDS, _SENDING_SECONDS = 2, 0.5


def create_app(config: Config, on_closing: Callable[[], None] = lambda: None) -> FastAPI:
    store = Store(open_database(config.database, for_requests=True), config.receivers)
    runner = Runner(store, config)
    access = Access(runner)
    runner.warm_up()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        repeating = [
            asyncio.create_task(_repeat("sweep", runner.end_overdue)),
            asyncio.create_task(_repeat("forgetting", runner.forget_erased)),
            asyncio.create_task(_repeat("warm-up", lambda: asyncio.to_thread(runner.warm_up))),
            asyncio.create_task(_repeat("checkpoint", lambda: asyncio.to_thread(checkpoint, store.engine))),
        ]
        for name in config.receivers:
            send = Sender(store, config, name).send_due
            repeating.append(asyncio.create_task(_repeat("sending", send, _SENDING_SECONDS)))
        yield
        on_closing()
        for task in repeating:
            task.cancel()
        await runner.close()

    app = FastAPI(
        title="Stopwise",
        version=VERSION,
        description=openapi.INTRODUCTION,
        openapi_tags=openapi.TAGS,
        lifespan=lifespan,
        # FastAPI's own docs pages would load scripts from a third party into the origin that holds the operator's key.
        docs_url=None,
        redoc_url=None,
        # Its own redirects know nothing of a proxy's address or prefix.
        redirect_slashes=False,
    )
    add_session_routes(app, runner, access)
    for_the_operator = APIRouter(dependencies=[Depends(access.operator)], tags=["operator"])
    add_operator_routes(for_the_operator, runner)
    add_file_routes(for_the_operator, runner)
    add_action_routes(for_the_operator, runner)
    for_an_admin = APIRouter(dependencies=[Depends(access.admin)], tags=["admin"])
    add_release_routes(for_the_operator, for_an_admin, runner)
    add_alert_routes(for_the_operator, for_an_admin, store)
    add_key_routes(for_the_operator, for_an_admin, store.engine)
    add_people_routes(for_the_operator, for_an_admin, runner)
    app.include_router(for_the_operator)
    app.include_router(for_an_admin)
    add_fhir_routes(app, runner, access)

    @app.get("/health", tags=["open"])
    async def health() -> bodies.Health:
        """200 while this worker can write to the database, and 503 otherwise."""
        if not await runner.committer.can_write():
            raise HTTPException(503, "The database is not taking writes.")
        return bodies.Health(status="ok")

    add_page_routes(app, config)
    for kind in (HTTPException, RequestValidationError):
        app.add_exception_handler(kind, refused)
    app.add_middleware(Envelope, metrics=runner.metrics)
    if config.cors_origins:
        # Added last, it is outermost, so that another site's page can read failures too.
        app.add_middleware(
            CrossOrigin,
            allow_origins=config.cors_origins,
            allow_methods=["GET", "POST", "PUT", "PATCH", "DELETE"],
            allow_headers=["authorization", "content-type", "prefer"],
            expose_headers=["retry-after", "content-disposition"],
        )
    app.openapi = cache(lambda: openapi.described(app, config))  # type: ignore[method-assign]
    return app


async def _repeat(name: str, chore: Callable[[], Awaitable[None]], seconds: float = _SWEEP_SECONDS) -> None:
    while True:
        await asyncio.sleep(seconds)
        try:
            await chore()
        except Exception:
            logging.getLogger("stopwise.server").exception("%s failed", name)
