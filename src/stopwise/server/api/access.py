"""Who may do what, and how often."""

import asyncio
import secrets
import time
from collections import OrderedDict

from fastapi import HTTPException, Request

from stopwise.server.api.addresses import client_address
from stopwise.server.sessions.runner import Runner
from stopwise.server.sessions.steps import hashed
from stopwise.server.storage import keys, schema
from stopwise.server.storage.records import Record

KEY_PREFIX = "stopwise."
"""Every named key begins so. No token has a dot, so none costs a query for a key."""

_BURST_SECONDS, _MOST_BUCKETS = 10, 100_000


class Access:
    def __init__(self, runner: Runner) -> None:
        self._config, self._runner = runner.config, runner
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()

    async def is_operator(self, request: Request) -> bool:
        """If so, it leaves the key's name in `request.state.actor`, for the log, and its `role` beside it."""
        if _presents(request, self._config.api_key):
            request.state.actor, request.state.role = "STOPWISE_API_KEY", "admin"
            return True
        if not (key := _bearer(request)).startswith(KEY_PREFIX):
            return False
        found = await asyncio.to_thread(keys.find, self._runner.store.engine, schema.keys.c.hash == hashed(key))
        if found:
            request.state.actor, request.state.role = found[0].name, found[0].role
        return bool(found)

    async def operator(self, request: Request) -> None:
        if not await self.is_operator(request):
            raise self._denial(request, "the operator's key")

    async def admin(self, request: Request) -> None:
        await self.operator(request)
        if request.state.role != "admin":
            raise HTTPException(403, "This needs an admin's key, and yours is an operator's.")

    async def fhir_client(self, request: Request) -> None:
        if await self.is_operator(request) or (self._config.fhir_key and _presents(request, self._config.fhir_key)):
            return
        if not self._config.open_fhir:
            raise self._denial(request, "the FHIR key or the operator's key")
        self.spend(request)

    async def session(self, request: Request, id: str, fresh: bool = True) -> tuple[Record, bool]:
        """The session, if the request may see it, and whether it is the operator's. Others learn nothing of it."""
        if await self.is_operator(request):
            return await self._runner.moved(await self._runner.record(id, fresh)), True
        token = _bearer(request)
        record = token and await self._runner.find(id, fresh)
        if not record or not secrets.compare_digest(hashed(token), record.token_hash):
            if record and not fresh:  # Another worker may have replaced the link.
                return await self.session(request, id)
            raise self._denial(request, "the session's token or the operator's key")
        self.spend(request, id)
        if record.cancelled_at:
            design = await self._runner.design(record.design_id)
            raise HTTPException(410, design.presentation(record.language).labels["cancelled"])
        return await self._runner.moved(record), False

    def spend(self, request: Request, key: str | None = None) -> None:
        """Count a request against a session or, by default, its address. A whole exam hall can share one address."""
        key = key or client_address(self._config, request)
        now, rate = time.monotonic(), self._config.rate_limit
        left, then = self._buckets.pop(key, (rate * _BURST_SECONDS, now))
        left = min(left + (now - then) * rate, rate * _BURST_SECONDS)
        self._buckets[key] = (left - (left >= 1), now)
        if len(self._buckets) > _MOST_BUCKETS:
            self._buckets.popitem(last=False)
        if left < 1:
            raise HTTPException(429, "Too many requests. Wait a moment.")

    def _denial(self, request: Request, credential: str) -> HTTPException:
        self.spend(request)
        return HTTPException(401, f"Send {credential} as Authorization: Bearer.")


def _bearer(request: Request) -> str:
    scheme, _, credential = request.headers.get("authorization", "").partition(" ")
    return credential.strip() if scheme.lower() == "bearer" else ""


def _presents(request: Request, key: str) -> bool:
    return secrets.compare_digest(hashed(_bearer(request)), hashed(key))
