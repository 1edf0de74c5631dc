"""Publishing a version of a test, and going back to an earlier one."""

import asyncio
from collections.abc import Callable
from functools import partial

from fastapi import APIRouter, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from pydantic import Base64Bytes, Field, ValidationError

from stopwise.design.design import Design
from stopwise.errors import StopwiseError
from stopwise.server.api.bodies import Text
from stopwise.server.sessions import publishing
from stopwise.server.sessions.fields import Body, Exact
from stopwise.server.sessions.runner import Runner
from stopwise.server.sessions.uploads import read_upload
from stopwise.server.sessions.views import moment
from stopwise.server.storage import versions


class Release(Exact):
    keep_links: bool = False
    """Leave unused links on the version that they have."""
    reason: Text | None = None


class Upload(Release):
    design: Text | None = None
    """The design file's path among the `files`, unless it is the only .toml file."""
    files: dict[Text, Base64Bytes] = Field(max_length=5_000)
    """Each file's content in Base64, by its relative path."""


class Return(Release):
    version: int


class Version(Body):
    version: int
    """From 1."""
    design_id: str
    at: str
    actor: str
    """The key or command that published it."""
    keep_links: bool
    reason: str | None


class Published(Version):
    notes: list[str]


def add_release_routes(operator: APIRouter, admin: APIRouter, runner: Runner) -> None:
    store = runner.store

    @operator.get("/v1/tests/{name}/versions")
    def history(name: str) -> list[Version]:
        """The test's versions, with the current one first."""
        runner.design_id(name)
        rows = versions.history(store.engine, name)
        return [
            Version.model_validate(row._asdict() | {"version": len(rows) - place, "at": moment(row.at)})
            for place, row in enumerate(rows)
        ]

    def release(request: Request, name: str, read: Callable[[], Design], body: Release) -> Published:
        try:
            if (design := read()).name != name:
                raise HTTPException(
                    422,
                    f'This design is called {design.name}. If it is to replace {name}, put name = "{name}" at its top. '
                    "To add another test, use stopwise publish.",
                )
            notes = publishing.publish(store, design, request.state.actor, body.keep_links, body.reason)
        except StopwiseError as error:
            raise HTTPException(422, str(error)) from None
        return Published(**vars(history(name)[0]), notes=notes)

    # FastAPI would read the body before it checks the key.
    content = {"application/json": {"schema": Upload.model_json_schema()}}

    @admin.put("/v1/tests/{name}", openapi_extra={"requestBody": {"required": True, "content": content}})
    async def publish(request: Request, name: str) -> Published:
        """Check a design, and make it the current version. Its files may take 15 MB, and the whole body 20 MiB."""
        try:
            body = Upload.model_validate_json(await request.body())
        except ValidationError as error:
            raise RequestValidationError(error.errors()) from None
        return await asyncio.to_thread(release, request, name, lambda: read_upload(body.design, body.files), body)

    @admin.post("/v1/tests/{name}/versions", status_code=201)
    def go_back(request: Request, name: str, body: Return) -> Published:
        """Publish an earlier version's design again."""
        for earlier in history(name):
            if earlier.version == body.version:
                return release(request, name, partial(store.design, earlier.design_id), body)
        raise HTTPException(404, "There is no such version.")
