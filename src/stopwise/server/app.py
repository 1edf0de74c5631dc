"""Putting the web application together."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from stopwise._version import VERSION
from stopwise.server import bodies, openapi
from stopwise.server.access import Access
from stopwise.server.config import Config
from stopwise.server.database import checkpoint, open_database
from stopwise.server.fhir_routes import add_fhir_routes
from stopwise.server.handout_routes import add_handout_routes
from stopwise.server.middleware import CrossOrigin, Envelope, Metrics
from stopwise.server.operator_routes import add_operator_routes
from stopwise.server.page_routes import add_page_routes
from stopwise.server.proctor import Proctor
from stopwise.server.refusals import refused
from stopwise.server.session_routes import add_session_routes
from stopwise.server.sittings import RefusalError, warm_up
from stopwise.server.store import Store

_Chore = Callable[[], Awaitable[None]]

_SWEEP_SECONDS = 2


def create_app(config: Config, on_closing: Callable[[], None] = lambda: None) -> FastAPI:
    store = Store(open_database(config.database, for_requests=True))
    proctor, metrics = Proctor(store, config), Metrics()
    access = Access(config, proctor)
    for id in config.serving.values():
        warm_up(store.design(id))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        chores: dict[str, _Chore] = {
            "sweep": proctor.end_overdue,
            "checkpoint": lambda: asyncio.to_thread(checkpoint, store.engine),
        }
        repeating = [asyncio.create_task(_repeat(name, chore)) for name, chore in chores.items()]
        yield
        on_closing()
        for task in repeating:
            task.cancel()
        await proctor.close()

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
    add_session_routes(app, proctor, access, metrics, config.trying)
    add_operator_routes(app, config, proctor, access, metrics)
    add_handout_routes(app, config, proctor, access)
    add_fhir_routes(app, config, proctor, access)

    @app.get("/health", tags=["open"])
    async def health() -> bodies.Health:
        """200 while this worker can write to the database, and 503 otherwise."""
        if not await proctor.can_write():
            raise RefusalError(503, "The database is not taking writes.")
        return bodies.Health(status="ok")

    add_page_routes(app, config)
    for kind in (RefusalError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, refused)
    app.add_middleware(Envelope, metrics=metrics)
    if config.cors_origins:
        # Added last, it is outermost, so that another site's page can read failures too.
        app.add_middleware(CrossOrigin, origins=config.cors_origins)
    openapi.complete(app.openapi(), config)
    return app


async def _repeat(name: str, chore: _Chore) -> None:
    while True:
        await asyncio.sleep(_SWEEP_SECONDS)
        try:
            await chore()
        except Exception:
            logging.getLogger("stopwise.server").exception("%s failed", name)
