"""What FastAPI cannot read from the routes: who may call each, and how it can be refused."""

from fastapi import FastAPI

from stopwise.server.api.bodies import Refusal
from stopwise.server.api.refusals import is_fhir
from stopwise.server.config import Config
from stopwise.server.storage.records import Json

INTRODUCTION = (
    "Keys and tokens travel as `Authorization: Bearer`. Press Authorize and enter one to send requests from this page. "
    "They are real: a session that you begin is stored."
)
TAGS = [
    {"name": "operator", "description": "Needs an operator's key, or an admin's."},
    {"name": "admin", "description": "Needs an admin's key, such as STOPWISE_API_KEY."},
    {"name": "token or operator", "description": "Needs the session's token, or the operator's key."},
    {"name": "open", "description": "Needs no credential."},
]
_MEANINGS = {
    400: "The body cannot be read.",
    401: "The key or token is missing or wrong.",
    403: "This key or token may not do that, or the link has not opened or has closed.",
    404: "There is no such test, session or questionnaire.",
    409: "The position has another answer or another item, or the test is too far on for that.",
    410: "The test was cancelled.",
    412: "The answer would end the test, and `may_end` is false.",
    413: "The body is too large.",
    415: "The body is not sent as JSON.",
    422: "A value is not acceptable.",
    429: "Too many requests. Wait for `Retry-After` seconds.",
    500: "The server failed.",
    503: "The database or the test's design is unavailable. Send the same request again.",
}


def described(app: FastAPI, config: Config) -> Json:
    schema = FastAPI.openapi(app)
    schema["servers"] = [{"url": (config.public_url or ".").rstrip("/")}]
    schema["components"]["securitySchemes"] = {"bearer": {"type": "http", "scheme": "bearer"}}
    models = schema["components"]["schemas"]
    # FastAPI's own 422 has a list of faults, which this server never sends.
    for name in ("HTTPValidationError", "ValidationError"):
        models.pop(name, None)
    models["Refusal"] = Refusal.model_json_schema()
    for path, operations in schema["paths"].items():
        for method, operation in operations.items():
            is_open = "open" in operation["tags"]
            operation["security"] = [] if is_open else [{"bearer": []}]
            replies, statuses = operation["responses"], _refusals(path, method, is_open)
            if "admin" in operation["tags"]:
                statuses.add(403)
            if replies.get("422", {}).get("description") == "Validation Error":
                del replies["422"]
                statuses.add(422)
            for status in statuses:
                replies.setdefault(str(status), {"description": _MEANINGS[status], "content": _content(path)})
            operation["responses"] = dict(sorted(replies.items()))
    return schema


def _refusals(path: str, method: str, is_open: bool) -> set[int]:
    statuses = {500, 503}
    if not is_open:
        statuses |= {401, 429}
    if "{" in path:
        statuses |= {404}
    if method != "get":
        statuses |= {400, 404, 413, 422}
    if method == "put":
        statuses |= {403, 409}
    if path.startswith("/v1/sessions/"):
        statuses |= {403, 409, 410}
    if method == "put" and "/answers/" in path:
        statuses |= {412}
    if method == "post" and is_fhir(path):
        statuses |= {415}
    return statuses


def _content(path: str) -> Json:
    if is_fhir(path):
        return {"application/fhir+json": {"schema": {"$ref": "#/components/schemas/OperationOutcome"}}}
    return {"application/json": {"schema": {"$ref": "#/components/schemas/Refusal"}}}
