"""Making links and downloading results over HTTP, with the code of the commands."""

import asyncio
import json
from typing import Annotated, Any, Literal
from urllib.parse import quote, urlencode

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.responses import JSONResponse, Response, StreamingResponse

from stopwise.errors import DesignError, FileError
from stopwise.files.advice import added
from stopwise.files.people import read_uploaded_roster
from stopwise.server.api.addresses import base_url
from stopwise.server.api.bodies import Text, ZoneOfReport
from stopwise.server.exports.score_reports import reports_of
from stopwise.server.exports.spooling import as_csv
from stopwise.server.exports.tables import NoSessionsError, spooled
from stopwise.server.operator.bodies import LinksRefused, MadeLinks
from stopwise.server.redcap.instrument import instrument_of
from stopwise.server.redcap.records import RECORD_FIELD, records_of
from stopwise.server.sessions import links, visits
from stopwise.server.sessions.live_links import Choice, LiveLinksError, settled, store_links
from stopwise.server.sessions.retakes import notes_on_limits
from stopwise.server.sessions.runner import Runner
from stopwise.server.sessions.urls import ReturnSites
from stopwise.server.storage.changes import log_export
from stopwise.server.storage.people import AlikeError
from stopwise.spelling import spelling

# They are stored in one transaction, for which the answers to a SQLite database wait.
MOST_LINKS = 10_000

_ForEverybody = Annotated[str | None, Query(description="As in a new session, for everybody whose row has none.")]
_TEXT = {"schema": {"type": "string"}}
_BYTES = {"schema": {"type": "string", "format": "binary"}}
_PEOPLE_FILE = {"description": "A people file, in place of `count`.", "content": {"application/octet-stream": _BYTES}}
_DOWNLOAD = {
    "description": "The file that `stopwise export` writes, or a page of HTML for each person.",
    "content": {"text/csv": _TEXT, "text/html": _TEXT, "application/zip": _BYTES},
    "headers": {
        "Stopwise-Notes": {
            "description": "For `redcap`, a JSON list of sentences on what was left out.",
            "schema": {"type": "string"},
        }
    },
}


def add_file_routes(router: APIRouter, runner: Runner) -> None:
    store, config = runner.store, runner.config
    sites, one_export = ReturnSites.of_server(config), asyncio.Lock()

    def as_parameters(settings: dict[str, Any]) -> str:
        return "&".join(
            config.option_names.get(name, name) if value is ... else urlencode({name: value}, doseq=True)
            for name, value in settings.items()
        )

    @router.post(
        "/v1/tests/{name}/links",
        status_code=201,
        response_model=MadeLinks,
        responses={422: {"model": LinksRefused, "description": "No link was made."}},
        openapi_extra={"requestBody": _PEOPLE_FILE},
    )
    async def make_links(
        request: Request,
        name: str,
        count: Annotated[int | None, Query(description=f"From 1, the default, to {MOST_LINKS:,}.")] = None,
        language: _ForEverybody = None,
        visit: Annotated[str | None, Query(description="For everybody in the file whose row names none.")] = None,
        filename: Annotated[str | None, Query(max_length=300, description="Its ending gives the format.")] = None,
        ignore: Annotated[list[str] | None, Query(description="Columns of the file to leave unused.")] = None,
        somebody_else: Annotated[bool, Query(description="Accept new references that are like known ones.")] = False,
        opens_at: _ForEverybody = None,
        closes_at: _ForEverybody = None,
        time_zone: _ForEverybody = None,
        live_links: Annotated[Choice | None, Query(description="Needed if somebody can still use a link.")] = None,
    ) -> JSONResponse:
        """Make links for a number of people, or for those of a file: all or none. They are shown only here."""
        design_id = await asyncio.to_thread(runner.design_id, name)
        design, content = await runner.design(design_id), await request.body()

        def made_and_stored() -> JSONResponse:
            uploaded = content or filename
            roster = (
                read_uploaded_roster(content, filename or "people.csv", ignore or (), MOST_LINKS) if uploaded else None
            )
            people = links.people_wanted(count, roster, MOST_LINKS)
            window = {"opens_at": opens_at, "closes_at": closes_at, "time_zone": time_zone}
            made = links.make_links(design, people, base_url(config, request), language or None, sites, visit, **window)
            made = settled(store, made, live_links)
            notes = made.notes + visits.notes_on_repeats(store, made.rows) + notes_on_limits(store, design, made.rows)
            body = {"links": made.table.to_dicts(), "csv": as_csv(made.table).decode(), "notes": notes}
            reply = JSONResponse(body, 201)
            store_links(store, request.state.actor, made, design_id, live_links, somebody_else)
            return reply

        try:
            with spelling(as_parameters):
                return await asyncio.to_thread(made_and_stored)
        except (DesignError, FileError) as error:
            refusal: dict[str, Any] = {"detail": str(error)}
            if isinstance(error, FileError) and error.suggestions:
                refusal["suggested"] = {"ignore": added(ignore, error.suggestions[0].settings["ignore"])}
            if isinstance(error, LiveLinksError):
                refusal["suggested"] = {"live_links": "replace"}
            if isinstance(error, AlikeError):
                refusal["suggested"] = {"somebody_else": True}
            return JSONResponse(refusal, 422)

    @router.get("/v1/tests/{name}/export/{table}", response_class=Response, responses={200: _DOWNLOAD})
    async def export(
        request: Request,
        name: str,
        table: Literal["results", "answers", "long", "redcap", "redcap-instrument", "reports"],
        record_field: Annotated[str, Query(description="REDCap's record ID field.")] = RECORD_FIELD,
        repeating: Annotated[bool, Query(description="Give REDCap repeat instances even if nobody has two.")] = False,
        events: Annotated[bool, Query(description="Whether visits are REDCap events.")] = True,
        reason: Annotated[Text | None, Query(description="For the log. Name nobody in it.")] = None,
        time_zone: ZoneOfReport = "UTC",
    ) -> Response:
        """Download a test's sessions, answers, long table or score reports, or its results or instrument for REDCap."""

        def download() -> Response:
            if table == "reports":
                return StreamingResponse(reports_of(store, name, time_zone), media_type="text/html")
            if table == "redcap-instrument":
                return Response(instrument_of(store, name).zipped(), media_type="application/zip")
            if table == "redcap":
                records, notes = records_of(store, instrument_of(store, name), record_field, repeating, events)
                return Response(as_csv(records), headers={"stopwise-notes": json.dumps(notes)}, media_type="text/csv")
            # The database is read before the reply begins, so a failure is an error and never a file that ends early.
            tables = spooled(store, name, [table])
            return StreamingResponse(tables[table].csv(), media_type="text/csv")

        try:
            async with one_export:  # Each takes time from the examinees.
                with spelling(as_parameters):
                    reply = await asyncio.to_thread(download)
        except DesignError as error:
            raise HTTPException(404 if isinstance(error, NoSessionsError) else 422, str(error)) from None
        await asyncio.to_thread(log_export, store.engine, request.state.actor, name=name, detail=table, reason=reason)
        ending = {"redcap-instrument": "zip", "reports": "html"}.get(table, "csv")
        reply.headers["content-disposition"] = f'attachment; filename="{quote(name)}-{table}.{ending}"'
        return reply
