"""The $next-question operation of HL7's Structured Data Capture guide.

Every request holds the whole history, which is replayed on our own bank. Only alerts are stored, and nothing that comes
back from the client is trusted except which options were chosen.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal

from fastapi import HTTPException
from pydantic import BaseModel, Field
from pydantic_core import from_json
from sqlalchemy.exc import IntegrityError

from stopwise.design.design import Design
from stopwise.irt.item import Item
from stopwise.server.fhir.items import INSTRUCTIONS, PASSAGE, PASSAGE_TEXT, Form
from stopwise.server.fhir.resources import language_for, now, questionnaire
from stopwise.server.fhir.scores import ALERTS, SCORES, add_alerts, score_items
from stopwise.server.storage import outbox
from stopwise.server.storage.database import writing
from stopwise.server.storage.records import Json
from stopwise.server.storage.store import Store
from stopwise.session import Session

_SEED, _DESIGN = "urn:stopwise:seed", "urn:stopwise:design"
_REBUILT = ("item", "text")
_NOT_QUESTIONS = {INSTRUCTIONS, PASSAGE, PASSAGE_TEXT, ALERTS, *SCORES}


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


class _Extension(BaseModel):
    url: str
    valueString: str | None = None


class _Contained(BaseModel):
    resourceType: str
    id: str = Field("q", pattern=r"^[A-Za-z0-9.-]{1,64}$")
    url: str | None = None
    language: str | None = None
    derivedFrom: list[str] = []
    extension: list[_Extension] = []
    item: list[_Item] = []


class _Response(BaseModel):
    resourceType: Literal["QuestionnaireResponse"]
    language: str | None = None
    contained: list[_Contained]
    item: list[_Item] = []


def _read(content: bytes) -> Any:
    """Much of a request is sent back, so only what can be written as JSON again is let in."""
    try:
        # Unlike json.loads, this refuses half a surrogate pair, and nesting too deep to write.
        body = from_json(content.decode("utf-8-sig"))
    except ValueError as error:
        raise HTTPException(400, f"The body is not JSON in UTF-8: {error}.") from None
    try:
        json.dumps(body, allow_nan=False)
    except ValueError:
        raise HTTPException(400, "The body holds NaN, Infinity or a number that is too large, such as 1e999.") from None
    return body


class Exchange:
    """One call of $next-question."""

    def __init__(self, content: bytes, accept_language: str) -> None:
        body, self._accept_language = _read(content), accept_language
        try:
            if body["resourceType"] == "Parameters":
                (body,) = (each["resource"] for each in body["parameter"] if each["name"] == "questionnaire-response")
            self._sent, self._response = body, _Response.model_validate(body)
            (self._asked,) = (each for each in self._response.contained if each.resourceType == "Questionnaire")
        except (TypeError, KeyError, ValueError):
            raise HTTPException(
                400, "Send a QuestionnaireResponse, bare or in Parameters, that contains one Questionnaire."
            ) from None
        # Clients differ in how they name it.
        name = next(iter(self._asked.derivedFrom), self._asked.url or self._asked.id)
        self.instrument = name.partition("|")[0].rpartition("/")[2]
        begun_on = (each.valueString for each in self._asked.extension if each.url == _DESIGN and self._asked.item)
        self.begun_on = next(begun_on, None)

    def reply(self, store: Store, design_id: str, design: Design, base: str) -> Json:
        language = self._language(design)
        form = Form(design, language, base)
        session, chosen = self._replay(design, form.option_system)
        pending, status = session.next_item.id if session.next_item else None, "in-progress"
        questions, answers = form.items(chosen, pending)
        if session.alerts:
            self._store_alerts(store, design.name, session)
        add_alerts(design, language, session.alerts, questions, answers)
        if session.result:
            score_questions, scores = score_items(design, session.result)
            questions += score_questions
            answers += scores
            status = "completed" if session.result.complete else "stopped"
        canonical = questionnaire(design, base, language)
        contained = {
            "resourceType": "Questionnaire",
            "id": self._asked.id,
            "language": language,
            "status": "active",
            "title": canonical["title"],
            "derivedFrom": [canonical["url"]],
            "extension": [
                *canonical["extension"],
                {"url": _SEED, "valueString": str(session.seed)},
                {"url": _DESIGN, "valueString": design_id},
            ],
            "item": questions,
        }
        others = [each for each in self._sent["contained"] if each["resourceType"] != "Questionnaire"]
        reply = {name: value for name, value in self._sent.items() if name not in _REBUILT and value not in ([], None)}
        reply |= {
            "language": language,
            "contained": [contained, *others],
            "questionnaire": f"#{self._asked.id}",
            "authored": now(),
            "status": status,
        }
        return reply | {"item": answers} if answers else reply

    def _store_alerts(self, store: Store, test: str, session: Session) -> None:
        """Before the reply. The seed tells one exchange from another, and whom it is about is taken on trust."""
        reference = None
        match self._sent.get("subject"):
            case {"reference": str(named)} | {"identifier": {"value": str(named)}}:
                reference = named.replace("\0", "")[:1_000]
        id = outbox.stable_id(test, session.seed, reference)
        # A repeat that races its original finds the alerts stored.
        with suppress(IntegrityError), writing(store.engine) as connection:
            outbox.add_alerts(connection, store.receivers, session.alerts, id, test, reference, fhir=True)

    def _language(self, design: Design) -> str:
        """The response chooses it and the Questionnaire keeps it, since clients rebuild the response each time."""
        of_response, of_questionnaire = self._response.language, self._asked.language
        named = (of_questionnaire or of_response) if self._asked.item else (of_response or of_questionnaire)
        return language_for(design.languages, self._accept_language, named)

    def _replay(self, design: Design, system: str) -> tuple[Session, dict[str, int | None]]:
        """The session, and the option chosen for each question so far, which is None after a skip."""
        seed = next((each.valueString or "" for each in self._asked.extension if each.url == _SEED), None)
        if seed is not None and not re.fullmatch(r"[0-9]{1,18}", seed):
            raise HTTPException(400, "Send the contained Questionnaire back as it was received.")
        session = design.start(None if seed is None else int(seed))
        answers: dict[str, list[_Answer]] = defaultdict(list)
        for answered in _flat(self._response.item):
            answers[answered.linkId] += answered.answer
        chosen: dict[str, int | None] = {}
        for offered in (each.linkId for each in _flat(self._asked.item)):
            if offered.partition(".")[0] in _NOT_QUESTIONS:
                continue
            item = session.next_item
            if item is None or item.id != offered:
                raise HTTPException(
                    422,
                    "The questions do not follow from the answers. After changing one, drop the questions after it.",
                )
            if answers[offered]:
                chosen[offered] = option = _option_chosen(item, system, answers[offered])
                session.answer(offered, item.category(option))
            elif design.delivery.skip == "no":
                raise HTTPException(400, f"{offered} is required, but has no answer.")
            else:
                chosen[offered] = None
                session.skip(offered)
        return session, chosen


def _flat(items: list[_Item]) -> Iterator[_Item]:
    for item in items:
        yield item
        yield from _flat([*item.item, *(inner for answer in item.answer for inner in answer.item)])


def _option_chosen(item: Item, system: str, answers: list[_Answer]) -> int:
    """By system and code, which are the same in every language."""
    given = {(answer.valueCoding.system, answer.valueCoding.code) for answer in answers}
    if len(given) > 1:
        raise HTTPException(400, f"{item.id} takes one answer, but has {len(given)}.")
    for index in range(item.choices):
        if (system, str(index)) in given:
            return index
    raise HTTPException(400, f"The answer to {item.id} is not one of its options.")
