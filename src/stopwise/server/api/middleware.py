"""What every request passes through: a limit on its size, safe headers, a log line and metrics."""

import json
import logging
import re
import time
import traceback

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stopwise.server.api.refusals import failed, is_fhir, refusal
from stopwise.server.exports.score_reports import STYLE_HASH
from stopwise.server.metrics import Metrics
from stopwise.server.sessions.views import moment

LARGEST_BODY, LARGEST_UPLOAD = 65_536, 20 * 1_048_576
_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")
_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        b"style-src 'self' 'sha256-%s'" % STYLE_HASH,
    ),
    (b"referrer-policy", b"no-referrer"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]

_logger = logging.getLogger("stopwise.server")


class JsonLines(logging.Formatter):
    """One JSON object a line. A failure shows its type and place but never its message, which could hold an answer."""

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": moment(record.created),
            "level": record.levelname.lower(),
            "event": record.getMessage(),
        }
        if record.exc_info and (error := record.exc_info[1]):
            cause = getattr(error, "orig", error)
            place = traceback.extract_tb(error.__traceback__)[-1]
            entry |= {
                "error": getattr(cause, "sqlite_errorname", type(cause).__name__),
                "at": f"{place.name}:{place.lineno}",
            }
        return json.dumps(entry | getattr(record, "fields", {}))


def _largest_body(path: str) -> int:
    # The routes for a people file and a design read their bodies only after they have checked the key.
    return LARGEST_UPLOAD if is_fhir(path) or re.fullmatch("/v1/tests/[^/]+(/links)?", path) else LARGEST_BODY


class CrossOrigin(CORSMiddleware):
    """Lets the pages of the allowed sites call the API, and refuses the others as any request is refused."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") == "OPTIONS":
            headers = Headers(scope=scope)
            is_preflight = "origin" in headers and "access-control-request-method" in headers
            if is_preflight and (verdict := self.preflight_response(headers)).status_code != 200:
                await refusal(scope["path"], verdict.status_code, bytes(verdict.body).decode())(scope, receive, send)
                return
        await super().__call__(scope, receive, send)


class Envelope:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        began, status = time.perf_counter(), 0
        limit = room = _largest_body(scope["path"])

        async def receive_within_limit() -> Message:
            nonlocal room
            message = await receive()
            room -= len(message.get("body", b""))
            if room < 0:
                raise HTTPException(413, f"The body is larger than {limit:,} bytes.")
            return message

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, message["headers"] = message["status"], [*message["headers"], *_HEADERS]
            await send(message)

        try:
            await self._app(scope, receive_within_limit, send_with_headers)
        except Exception as error:
            _logger.exception("failure")
            if not status:
                await failed(scope["path"], error)(scope, receive, send_with_headers)
        # The route's pattern is logged, never the address, so nothing that a client typed reaches the log.
        route, method = (
            getattr(scope.get("route"), "path", "other"),
            scope["method"] if scope["method"] in _METHODS else "other",
        )
        seconds = time.perf_counter() - began
        self._metrics.requests.labels(method, route, status).inc()
        self._metrics.seconds.labels(route).observe(seconds)
        _logger.info(
            "request",
            extra={"fields": {"method": method, "route": route, "status": status, "ms": round(1000 * seconds, 1)}},
        )
