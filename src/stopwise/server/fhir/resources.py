"""What a FHIR R4 client finds before a test: the server's capabilities and its questionnaires. And its errors."""

from datetime import UTC, datetime
from typing import Any

from stopwise.design.design import Design
from stopwise.server.fhir.search import PARAMETERS

Resource = dict[str, Any]

CORE = "http://hl7.org/fhir/StructureDefinition"
ADAPTIVE = "http://hl7.org/fhir/uv/sdc/StructureDefinition/sdc-questionnaire-questionnaireAdaptive"
_OPERATION = "http://hl7.org/fhir/uv/sdc/OperationDefinition/Questionnaire-next-question"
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


def resource_id(name: str) -> str:
    return name.replace("_", "-")


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def outcome(status: int, detail: str) -> Resource:
    return {
        "resourceType": "OperationOutcome",
        "issue": [{"severity": "error", "code": _ISSUE_CODES.get(status, "exception"), "diagnostics": detail}],
    }


def capabilities(base: str) -> Resource:
    parameters = [
        {"name": name, "type": parameter.type, "documentation": parameter.documentation}
        for name, parameter in PARAMETERS.items()
    ]
    questionnaire = {
        "type": "Questionnaire",
        "interaction": [{"code": "read"}, {"code": "search-type"}],
        "documentation": "Any other search parameter is refused, unless the request has Prefer: handling=lenient.",
        "searchParam": parameters,
        "operation": [{"name": "next-question", "definition": _OPERATION}],
    }
    return {
        "resourceType": "CapabilityStatement",
        "status": "active",
        "date": now(),
        "kind": "instance",
        "fhirVersion": "4.0.1",
        "format": ["json"],
        "implementation": {"description": "Stopwise", "url": base},
        "rest": [{"mode": "server", "resource": [questionnaire]}],
    }


def questionnaire(design: Design, base: str, language: str) -> Resource:
    """What a client discovers: the instrument without its items. Its title's translations name the other languages."""
    id = resource_id(design.name)
    titles = {tag: design.presentation(tag).title or design.name for tag in design.languages}
    resource: Resource = {
        "resourceType": "Questionnaire",
        "id": id,
        "language": language,
        "url": f"{base}/Questionnaire/{id}",
        "name": design.name,
        "status": "active",
        "date": now(),
        "title": titles.pop(language),
        "extension": [{"url": ADAPTIVE, "valueUrl": base}],
    }
    if titles:
        resource["_title"] = {"extension": [_translation(tag, title) for tag, title in titles.items()]}
    if design.delivery.markup == "markdown":
        # A client that shows only the plain text could leave out the picture that a question is about.
        resource["extension"].append({"url": f"{CORE}/rendering-styleSensitive", "valueBoolean": True})
    return resource


def _translation(language: str, text: str) -> Resource:
    parts = [{"url": "lang", "valueCode": language}, {"url": "content", "valueString": text}]
    return {"url": f"{CORE}/translation", "extension": parts}
