"""The routes that change one session."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.responses import JSONResponse
from pydantic import Field

from stopwise.errors import DesignError
from stopwise.server.api.addresses import base_url
from stopwise.server.api.bodies import Text, Times
from stopwise.server.sessions import actions, steps, urls, views, visits
from stopwise.server.sessions.fields import Exact, ResultRow
from stopwise.server.sessions.runner import Runner
from stopwise.server.sessions.windows import read_time
from stopwise.server.storage import outbox
from stopwise.server.storage.changes import locked
from stopwise.server.storage.database import writing
from stopwise.server.storage.records import Record
from stopwise.server.storage.schema import sessions


class Cancellation(Exact, json_schema_extra={"examples": [{"reason": "Sent to the wrong person"}]}):
    reason: Annotated[Text, Field(pattern=r"\S")]
    """For the log. The examinee does not see it."""


class NewTimes(Times, json_schema_extra={"examples": [{"extra_time": 600}]}):
    """What is left out stays as it is. Null removes an opening or a closing."""

    reason: Text | None = None
    """For the log."""


class NewLink(Exact):
    id: str
    token: str
    url: str


def add_action_routes(router: APIRouter, runner: Runner) -> None:
    store = runner.store

    @contextmanager
    def changing(id: str) -> Iterator[tuple[sa.Connection, Record]]:
        try:
            with writing(store.engine) as connection:
                found = id.isalnum() and locked(connection, sessions.c.id == id)
                if not found:
                    raise HTTPException(404, "There is no such session.")
                yield connection, found[0]
        except DesignError as error:
            raise HTTPException(422, str(error)) from None

    @router.post("/v1/sessions/{id}/cancel", response_model=ResultRow)
    def cancel(request: Request, id: str, body: Cancellation) -> JSONResponse:
        """Cancel an unused, running or ended test, for good. It is kept, but counts nowhere, and its token gets 410."""
        with changing(id) as (connection, record):
            if record.started_at and not record.cancelled_at:
                outbox.queue(connection, store.receivers, "test.cancelled", id)
            record = actions.cancel(connection, request.state.actor, record, body.reason)
        return JSONResponse(views.result_row(*visits.reported(store, [record])))

    @router.post("/v1/sessions/{id}/token")
    def replace_link(request: Request, id: str) -> NewLink:
        """A new link to the same session, which is shown only here. The old one stops working."""
        token = steps.new_token()
        with changing(id) as (connection, record):
            actions.replace_link(connection, request.state.actor, record, steps.hashed(token))
        return NewLink(id=id, token=token, url=urls.link(base_url(runner.config, request), id, token))

    async def move_first(id: str) -> None:
        """An unused link's time is that of the version which it will get."""
        await runner.moved(await runner.record(id))

    @router.patch("/v1/sessions/{id}", response_model=ResultRow, dependencies=[Depends(move_first)])
    def set_times(request: Request, id: str, body: NewTimes) -> JSONResponse:
        """Set the extra time in all, or when the link opens and closes. A repeat changes nothing."""
        times = body.model_dump(exclude_unset=True, exclude={"time_zone", "reason"})
        with changing(id) as (connection, record):
            for field in times.keys() - {"extra_time"}:
                times[field] = read_time(field, times[field], body.time_zone)
            record = actions.set_times(connection, store, request.state.actor, record, times, body.reason)
        return JSONResponse(views.result_row(*visits.reported(store, [record])))
