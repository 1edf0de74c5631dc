"""The reply to a request that was not met: an OperationOutcome under /fhir, and `{"detail": ...}` elsewhere."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa
from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from stopwise.server.fhir import resources as fhir
from stopwise.server.fhir.routes import FhirResponse
from stopwise.server.sessions.steps import RefusalError
from stopwise.server.storage.store import UnavailableError

_RETRY = {"retry-after": "1"}
_HEADERS = {401: {"www-authenticate": "Bearer"}, 429: _RETRY, 500: _RETRY, 503: _RETRY}
_MOST_FAULTS = 5


def is_fhir(path: str) -> bool:
    return path == "/fhir" or path.startswith("/fhir/")


def refusal(path: str, status: int, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    headers = {**_HEADERS.get(status, {}), **(headers or {})}
    # A detail may quote the request, whose JSON can spell half a surrogate pair.
    detail = detail.encode(errors="replace").decode()
    if is_fhir(path):
        return FhirResponse(fhir.outcome(status, detail), status, headers)
    return JSONResponse({"detail": detail}, status, headers)


async def refused(request: Request, error: Any) -> JSONResponse:
    """For what a route or the framework raises on purpose."""
    path = request.scope["path"]
    if isinstance(error, RequestValidationError):
        faults = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:_MOST_FAULTS])
        return refusal(path, 422, "; ".join(faults))
    if isinstance(error, RefusalError):
        return refusal(path, error.status, error.detail)
    return refusal(path, error.status_code, error.detail, error.headers)


def failed(path: str, error: Exception) -> JSONResponse:
    """For any other error. Its message stays out of the reply."""
    if isinstance(error, sa.exc.DataError):
        return refusal(path, 422, "The database cannot hold one of the request's values.")
    if isinstance(error, sa.exc.SQLAlchemyError | UnavailableError):
        return refusal(path, 503, "The database is unavailable. Send the same request again.")
    return refusal(path, 500, "The server failed.")
