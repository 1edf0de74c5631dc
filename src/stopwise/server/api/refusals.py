"""The reply to a request that was not met: an OperationOutcome under /fhir, and `{"detail": ...}` elsewhere."""

import json
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa
from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from stopwise.server.storage.store import UnavailableError

_RETRY = {"retry-after": "1"}
_HEADERS = {401: {"www-authenticate": "Bearer"}, 429: _RETRY, 500: _RETRY, 503: _RETRY}
_MOST_FAULTS = 5
_ISSUE_CODES = {
    400: "invalid",
    401: "login",
    403: "forbidden",
    404: "not-found",
    405: "not-supported",
    413: "too-long",
    415: "not-supported",
    422: "business-rule",
    429: "throttled",
    503: "transient",
}


class FhirResponse(JSONResponse):
    media_type = "application/fhir+json"

    def render(self, content: Any) -> bytes:
        return json.dumps(content, allow_nan=False).encode()


def is_fhir(path: str) -> bool:
    return path == "/fhir" or path.startswith("/fhir/")


def refusal(path: str, status: int, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    headers = {**_HEADERS.get(status, {}), **(headers or {})}
    # A detail may quote the request, whose JSON can spell half a surrogate pair.
    detail = detail.encode(errors="replace").decode()
    if is_fhir(path):
        issue = {"severity": "error", "code": _ISSUE_CODES.get(status, "exception"), "diagnostics": detail}
        return FhirResponse({"resourceType": "OperationOutcome", "issue": [issue]}, status, headers)
    return JSONResponse({"detail": detail}, status, headers)


async def refused(request: Request, error: Any) -> JSONResponse:
    """For what a route or the framework raises on purpose."""
    path = request.scope["path"]
    if isinstance(error, RequestValidationError):
        faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:_MOST_FAULTS])
        return refusal(path, 422, "; ".join(faults))
    return refusal(path, error.status_code, error.detail, error.headers)


def failed(path: str, error: Exception) -> JSONResponse:
    """For any other error. Its message stays out of the reply."""
    if isinstance(error, sa.exc.DataError):
        return refusal(path, 422, "The database cannot hold one of the request's values.")
    if isinstance(error, sa.exc.SQLAlchemyError | UnavailableError):
        return refusal(path, 503, "The database is unavailable. Send the same request again.")
    return refusal(path, 500, "The server failed.")
