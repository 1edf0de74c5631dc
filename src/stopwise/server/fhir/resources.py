"""What a FHIR R4 client finds before a test: the server's capabilities, and its questionnaires in its language."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

from fastapi import HTTPException

from stopwise.design.design import Design
from stopwise.server.fhir.search import PARAMETERS
from stopwise.server.storage.records import Json

CORE = "http://hl7.org/fhir/StructureDefinition"
ADAPTIVE = "http://hl7.org/fhir/uv/sdc/StructureDefinition/sdc-questionnaire-questionnaireAdaptive"
_OPERATION = "http://hl7.org/fhir/uv/sdc/OperationDefinition/Questionnaire-next-question"
_WISH = re.compile(r"\s*([A-Za-z0-9-]{1,35}|\*)\s*(?:;\s*[qQ]=([01](?:\.[0-9]*)?))?\s*")


def resource_id(name: str) -> str:
    return name.replace("_", "-")


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def capabilities(base: str) -> Json:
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


def questionnaire(design: Design, base: str, language: str) -> Json:
    """What a client discovers: the instrument without its items. Its title's translations name the other languages."""
    id = resource_id(design.name)
    titles = {tag: design.presentation(tag).title or design.name for tag in design.languages}
    resource: Json = {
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


def _translation(language: str, text: str) -> Json:
    parts = [{"url": "lang", "valueCode": language}, {"url": "content", "valueString": text}]
    return {"url": f"{CORE}/translation", "extension": parts}


def language_for(offered: Sequence[str], accept_language: str, named: str | None = None) -> str:
    """A language that a resource names is a demand. The header is a wish, which browsers send unasked."""
    if named:
        if language := _nearest(offered, named):
            return language
        raise HTTPException(422, f"This questionnaire is not offered in {named!r}, only in {', '.join(offered)}.")
    wishes = [(wish[1], float(wish[2] or 1)) for wish in map(_WISH.fullmatch, accept_language.split(",")) if wish]
    for tag, weight in sorted(wishes, key=lambda wish: -wish[1]):
        if weight and (language := _nearest(offered, tag)):
            return language
    return offered[0]


def _nearest(offered: Sequence[str], wanted: str) -> str | None:
    """The tag that shares most subtags from the left, and of those the most general: fr-CA gets fr before fr-BE."""
    subtags = wanted.lower().split("-")
    longest = max(len(tag.split("-")) for tag in offered)
    for length in range(min(len(subtags), longest), 0, -1):
        if related := [tag for tag in offered if tag.lower().split("-")[:length] == subtags[:length]]:
            return min(related, key=lambda tag: tag.count("-"))
    return None
