"""Adaptive questionnaires in FHIR R4, by HL7's Structured Data Capture guide.

Every request holds the whole history, which is replayed on our own bank. Nothing is stored, and nothing that comes back
from the client is trusted except which options were chosen.
"""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, Literal
from urllib.parse import quote

from pydantic import BaseModel, Field, ValidationError

from stopwise.design.design import Design
from stopwise.irt.item import Item
from stopwise.server.marking import kind_of
from stopwise.server.sittings import RefusalError, finite
from stopwise.session import Result, Session, TraitResult

Resource = dict[str, Any]

ADAPTIVE = "http://hl7.org/fhir/uv/sdc/StructureDefinition/sdc-questionnaire-questionnaireAdaptive"
_HIDDEN = "http://hl7.org/fhir/StructureDefinition/questionnaire-hidden"
_OPERATION = "http://hl7.org/fhir/uv/sdc/OperationDefinition/Questionnaire-next-question"
_SEED = "urn:stopwise:seed"
_SCORES = {
    "stopwise-theta": "Theta",
    "stopwise-se": "Standard error of theta",
    "stopwise-score": "Score",
    "stopwise-score-se": "Standard error of the score",
    "stopwise-decision": "Cut scores reached",
    "stopwise-score-disagrees": "The score lies on the other side of a cut from the decision",
}
_REBUILT = ("item", "text")
_TYPES = {float: "decimal", int: "integer", bool: "boolean"}
_ISSUE_CODES = {
    400: "invalid",
    401: "login",
    404: "not-found",
    413: "too-long",
    415: "not-supported",
    422: "business-rule",
    429: "throttled",
}


class _Coding(BaseModel):
    system: str | None = None
    code: str | None = None


class _Answer(BaseModel):
    valueCoding: _Coding = _Coding()
    item: list["_Item"] = []


class _Item(BaseModel):
    linkId: str
    answer: list[_Answer] = []
    item: list["_Item"] = []

    def with_nested(self) -> Iterator["_Item"]:
        yield self
        for inner in (*self.item, *(inner for answer in self.answer for inner in answer.item)):
            yield from inner.with_nested()


class _Extension(BaseModel):
    url: str
    valueString: str | None = None


class _Contained(BaseModel):
    resourceType: str
    id: str = Field("q", pattern=r"^[A-Za-z0-9.-]{1,64}$")
    url: str | None = None
    derivedFrom: list[str] = []
    extension: list[_Extension] = []
    item: list[_Item] = []


class _Response(BaseModel):
    resourceType: Literal["QuestionnaireResponse"]
    contained: list[_Contained]
    item: list[_Item] = []


def resource_id(name: str) -> str:
    return name.replace("_", "-")


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def outcome(status: int, detail: str) -> Resource:
    return {
        "resourceType": "OperationOutcome",
        "issue": [{"severity": "error", "code": _ISSUE_CODES.get(status, "exception"), "diagnostics": detail}],
    }


def capabilities(base: str) -> Resource:
    questionnaire = {
        "type": "Questionnaire",
        "interaction": [{"code": "read"}, {"code": "search-type"}],
        "operation": [{"name": "next-question", "definition": _OPERATION}],
    }
    return {
        "resourceType": "CapabilityStatement",
        "status": "active",
        "date": _now(),
        "kind": "instance",
        "fhirVersion": "4.0.1",
        "format": ["json"],
        "implementation": {"description": "Stopwise", "url": base},
        "rest": [{"mode": "server", "resource": [questionnaire]}],
    }


def questionnaire(design: Design, base: str) -> Resource:
    """What a client discovers: the instrument without its items."""
    id = resource_id(design.name)
    return {
        "resourceType": "Questionnaire",
        "id": id,
        "url": f"{base}/Questionnaire/{id}",
        "status": "active",
        "date": _now(),
        "title": design.delivery.title or design.name,
        "extension": [{"url": ADAPTIVE, "valueUrl": base}],
    }


def search_set(found: list[Resource]) -> Resource:
    entries = [{"fullUrl": each["url"], "resource": each, "search": {"mode": "match"}} for each in found]
    bundle = {"resourceType": "Bundle", "type": "searchset", "total": len(found)}
    return bundle | {"entry": entries} if entries else bundle


class Exchange:
    """One call of $next-question."""

    def __init__(self, body: Any) -> None:
        try:
            if body["resourceType"] == "Parameters":
                (body,) = (each["resource"] for each in body["parameter"] if each["name"] == "questionnaire-response")
            self._sent, self._response = body, _Response.model_validate(body)
            (self._asked,) = (each for each in self._response.contained if each.resourceType == "Questionnaire")
        except (ValidationError, TypeError, KeyError, ValueError):
            raise RefusalError(
                400, "Send a QuestionnaireResponse, bare or in Parameters, that contains one Questionnaire."
            ) from None

    @property
    def instrument(self) -> str:
        """Clients differ in how they name it."""
        name = next(iter(self._asked.derivedFrom), self._asked.url or self._asked.id)
        return name.partition("|")[0].rpartition("/")[2]

    def reply(self, design: Design, base: str) -> Resource:
        canonical, session = questionnaire(design, base), self._replay(design, base)
        shown = [*(design.bank.item(event.item) for event in session.events if event.item), session.next_item]
        questions = [_question(item, design, base) for item in shown if item]
        answers = [
            {"linkId": event.item, "answer": [question["answerOption"][self._chosen[str(event.item)]]]}
            for event, question in zip(session.events, questions, strict=False)
            if event.kind == "answer"
        ]
        for linkId, text, value, shown_to_examinee in _scores(design, session.result):
            hidden = {} if shown_to_examinee else {"extension": [{"url": _HIDDEN, "valueBoolean": True}]}
            kind = _TYPES[type(value)]
            questions.append({**hidden, "linkId": linkId, "text": text, "type": kind, "readOnly": True})
            answers.append({"linkId": linkId, "answer": [{f"value{kind.title()}": value}]})
        contained = {
            "resourceType": "Questionnaire",
            "id": self._asked.id,
            "status": "active",
            "title": canonical["title"],
            "derivedFrom": [canonical["url"]],
            "extension": [*canonical["extension"], {"url": _SEED, "valueString": str(session.seed)}],
            "item": questions,
        }
        others = [each for each in self._sent["contained"] if each["resourceType"] != "Questionnaire"]
        reply = {name: value for name, value in self._sent.items() if name not in _REBUILT and value not in ([], None)}
        reply |= {"contained": [contained, *others], "questionnaire": f"#{self._asked.id}", "authored": _now()}
        reply["status"] = _status(session.result)
        return reply | {"item": answers} if answers else reply

    def _replay(self, design: Design, base: str) -> Session:
        seed = next((each.valueString or "" for each in self._asked.extension if each.url == _SEED), None)
        if seed is not None and not re.fullmatch(r"[0-9]{1,18}", seed):
            raise RefusalError(400, "Send the contained Questionnaire back as it was received.")
        session = design.start(None if seed is None else int(seed))
        answers = {
            item.linkId: item.answer for outer in self._response.item for item in outer.with_nested() if item.answer
        }
        self._chosen: dict[str, int] = {}
        for offered in (item.linkId for item in self._asked.item if item.linkId.partition(".")[0] not in _SCORES):
            item = session.next_item
            if item is None or item.id != offered:
                raise RefusalError(
                    422,
                    "The questions do not follow from the answers. After changing one, drop the questions after it.",
                )
            if offered in answers:
                self._chosen[offered] = _option_chosen(_question(item, design, base), answers[offered])
                session.answer(offered, item.category(self._chosen[offered]))
            elif design.delivery.skip == "no":
                raise RefusalError(400, f"{offered} is required, but has no answer.")
            else:
                session.skip(offered)
        return session


def _question(item: Item, design: Design, base: str) -> Resource:
    system = f"{base}/CodeSystem/{resource_id(design.name)}-options"
    labels = item.options or tuple(map(str, range(item.choices)))
    options = [
        {"valueCoding": {"system": system, "code": str(index), "display": label}} for index, label in enumerate(labels)
    ]
    return {
        "linkId": item.id,
        "text": item.text or item.id,
        "type": "choice",
        "required": design.delivery.skip == "no",
        "answerOption": options,
    }


def _option_chosen(question: Resource, answers: list[_Answer]) -> int:
    given = [(answer.valueCoding.system, answer.valueCoding.code) for answer in answers]
    for index, option in enumerate(question["answerOption"]):
        if given == [(option["valueCoding"]["system"], option["valueCoding"]["code"])]:
            return index
    raise RefusalError(400, f"The answer to {question['linkId']} is not one of its options.")


def _status(result: Result | None) -> str:
    if result is None:
        return "in-progress"
    return "completed" if result.complete else "stopped"


def _scores(design: Design, result: Result | None) -> Iterator[tuple[str, str, float, bool]]:
    """The linkId, text and value of each score that the client gets, and whether it may show that to the examinee."""
    if result is None:
        return
    if not result.traits:
        yield from _scores_of_trait(design, result)
    for name, trait in result.traits.items():
        for linkId, text, value, shown in _scores_of_trait(design, trait):
            yield f"{linkId}.{quote(name, safe='')}", f"{name}: {text}", value, shown


def _scores_of_trait(design: Design, result: Result | TraitResult) -> Iterator[tuple[str, str, float, bool]]:
    show = design.delivery.show_score
    numbers = (result.theta, result.se, result.score, result.score_se)
    values = [(finite(number), show and not result.score_disagrees) for number in numbers]
    values += [(result.decision, show), (result.score_disagrees or None, False)]
    for linkId, (value, shown) in zip(_SCORES, values, strict=True):
        # A clinic's system needs a questionnaire's hidden score, but an exam's client may be the candidate's own.
        if value is not None and (shown or kind_of(design) != "exam"):
            text = f"Score ({design.reporting_scale})" if linkId == "stopwise-score" else _SCORES[linkId]
            yield linkId, text, round(value, 6) if isinstance(value, float) else value, shown
