"""Named keys, and the log of what was done with them."""

import secrets
from typing import Annotated, Literal

import sqlalchemy as sa
from fastapi import APIRouter, HTTPException, Query, Request
from pydantic import Field

from stopwise.server.api.access import KEY_PREFIX
from stopwise.server.api.bodies import Text
from stopwise.server.sessions.fields import Body, Exact
from stopwise.server.sessions.steps import hashed
from stopwise.server.sessions.views import moment
from stopwise.server.storage import keys
from stopwise.server.storage.schema import log


class Key(Exact, json_schema_extra={"examples": [{"name": "Front desk", "role": "operator"}]}):
    name: Annotated[Text, Field(max_length=64)]
    """What the log calls it."""
    role: Literal["operator", "admin"]
    """An admin can also publish, erase and manage keys."""


class NewKey(Key):
    key: str


class Withdrawal(Exact):
    name: Text
    reason: Text | None = None


class Entry(Body):
    number: int
    at: str
    actor: str
    """The key's name, or the command."""
    action: str
    test: str | None = Field(validation_alias="name")
    session_id: str | None
    detail: str | None
    reason: str | None


def add_key_routes(operator: APIRouter, admin: APIRouter, engine: sa.Engine) -> None:
    @operator.get("/v1/key")
    def own_key(request: Request) -> Key:
        """The name and role of the key that this request has."""
        return Key(name=request.state.actor, role=request.state.role)

    @admin.get("/v1/keys")
    def named_keys() -> list[Key]:
        """The named keys that work."""
        return [Key.model_validate({"name": key.name, "role": key.role}) for key in keys.find(engine)]

    @admin.post("/v1/keys", status_code=201)
    def make_key(request: Request, body: Key) -> NewKey:
        """Make a key. It is shown only here."""
        name, key = " ".join(body.name.split()), KEY_PREFIX + secrets.token_urlsafe(24)
        if not name or name.lower().startswith("stopwise"):  # The log names the commands so.
            raise HTTPException(422, "A key needs a name, which cannot begin with Stopwise.")
        try:
            keys.add(engine, name, body.role, hashed(key), request.state.actor)
        except sa.exc.IntegrityError:
            raise HTTPException(422, f"There is a key called {name}. Withdraw it, or choose another name.") from None
        return NewKey(name=name, role=body.role, key=key)

    @admin.post("/v1/keys/withdraw")
    def withdraw_key(request: Request, body: Withdrawal) -> list[Key]:
        """Stop a key from working, at once and for good. Gives those that are left."""
        if not keys.withdraw(engine, body.name, request.state.actor, body.reason):
            raise HTTPException(404, "There is no such key.")
        return named_keys()

    @operator.get("/v1/log")
    def entries(
        before: Annotated[int, Query(ge=0, lt=2**63, description="The last `number` of the page before.")] = 2**53,
        limit: Annotated[int, Query(ge=1, le=1_000)] = 100,
    ) -> list[Entry]:
        """Who did what and why, the latest first."""
        query = log.select().where(log.c.number < before).order_by(log.c.number.desc()).limit(limit)
        with engine.connect() as connection:
            return [Entry(**{**row, "at": moment(row["at"])}) for row in connection.execute(query).mappings()]
