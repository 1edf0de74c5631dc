"""One person's tests, their own data, and erasing them. References travel in bodies, which keeps them out of logs."""

import asyncio
import re
from contextlib import suppress

import sqlalchemy as sa
from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import JSONResponse
from pydantic import Field

from stopwise.server.api.bodies import Text
from stopwise.server.sessions import marking, views, visits
from stopwise.server.sessions.fields import Exact, ResultRow, Step
from stopwise.server.sessions.runner import Runner
from stopwise.server.sessions.urls import return_address
from stopwise.server.storage import erasing, people
from stopwise.server.storage.changes import add_to_log
from stopwise.server.storage.database import one_view, writing
from stopwise.server.storage.indexed_columns import folded
from stopwise.server.storage.records import Json, Record
from stopwise.server.storage.schema import log, sessions
from stopwise.server.storage.store import Store, UnloadableError, with_events

_MOST_SHOWN = 200
_NOBODY = "Nobody has exactly that reference."


class Who(Exact, json_schema_extra={"examples": [{"reference": "1001"}]}):
    reference: str = Field(min_length=1, max_length=1_000, pattern=r"^[^\x00]*$")
    """Exactly as it is stored."""


class Erasure(Who):
    reason: Text | None = None
    """For the log, so it must not name the person."""


class Erased(Exact):
    sessions: list[str]
    """The ids of those that were erased."""
    overwritten: bool
    """Whether SQLite's files hold no trace. If not, they hold none once the server has been started again.
    It is false for PostgreSQL."""


class WordedStep(Step):
    question: str | None
    """In the design's own language. Null if the item has no wording."""
    answer: str | None


class PersonsTest(ResultRow):
    return_url: str | None
    answers: list[WordedStep]


class Person(Who):
    tests: list[PersonsTest]
    """By test, and then in the order of their visits."""


class PersonShown(Person):
    alike: list[str]
    """Other people's references that differ only in spaces, letter case or Unicode form."""


class Note(Exact):
    at: str
    action: str
    session_id: str
    detail: str | None
    reason: str | None


class OwnData(Person):
    log: list[Note]


def add_people_routes(router: APIRouter, for_an_admin: APIRouter, runner: Runner) -> None:
    store = runner.store

    @router.get("/v1/people/alike")
    def alike() -> list[list[str]]:
        """Up to 100 groups of references that differ only in spaces, letter case or Unicode form."""
        with store.engine.connect() as connection:
            return people.alike(connection)

    @router.post("/v1/people/find", response_model=PersonShown)
    def find(who: Who) -> JSONResponse:
        """A person's latest 200 sessions of each test, with the questions and answers in words. It changes nothing."""
        records = _records(store, who.reference, _MOST_SHOWN)
        with store.engine.connect() as connection:
            groups = people.alike(connection, [who.reference])
        others = [each for group in groups for each in group if each != who.reference]
        tests = [_worded(store, record, exams_too=True) for record in records]
        return JSONResponse({"reference": who.reference, "tests": tests, "alike": others})

    @router.post("/v1/people/export", response_model=OwnData)
    def own_data(request: Request, who: Who) -> JSONResponse:
        """A person's sessions, answers and lines in the log, to hand to them.

        It leaves out the wording of exams, and cancelled tests, which somebody else may have answered.
        """
        records = _records(store, who.reference)
        lines = sa.select(*log.c[*Note.model_fields]).where(log.c.session_id.in_([record.id for record in records]))
        with writing(store.engine) as connection:
            found = connection.execute(lines.order_by("number")).mappings()
            notes = [{**line, "at": views.moment(line["at"])} for line in found]
            for record in records:
                add_to_log(connection, request.state.actor, "exported", name=record.name, session_id=record.id)
        tests = [_worded(store, record, exams_too=False) for record in records if not record.cancelled_at]
        return JSONResponse({"reference": who.reference, "tests": tests, "log": notes})

    @for_an_admin.post("/v1/people/erase")
    async def erase(request: Request, body: Erasure) -> Erased:
        """Remove a person from every test, for good."""
        if re.search(rf"(?<!\w){re.escape(folded(body.reference.strip()))}(?!\w)", folded(body.reason or "")):
            raise HTTPException(422, "The reason stays in the log, so leave the reference out of it.")
        ids = await asyncio.to_thread(erasing.erase, store.engine, body.reference, request.state.actor, body.reason)
        if not ids:
            raise HTTPException(404, _NOBODY)
        overwritten = await asyncio.to_thread(erasing.remove_traces, store.engine, serving=True)
        return Erased(sessions=ids, overwritten=overwritten)


def _records(store: Store, reference: str, most: int | None = None) -> list[Record]:
    tests = sa.select(sessions.c.name).filter_by(reference=reference).distinct().order_by("name")
    with one_view(store.engine) as connection:
        names = connection.scalars(tests).all()
        if not names:
            raise HTTPException(404, _NOBODY)
        rows = [row for name in names for row in visits.compare_again(connection, store, name, reference, most)]
        return with_events(connection, rows)


def _worded(store: Store, record: Record, exams_too: bool) -> Json:
    answers: list[Json] = [row | {"question": None, "answer": None} for row in views.answer_rows(record)]
    with suppress(UnloadableError):
        design = store.design(record.design_id)
        for row in answers:
            if row["item"] and (exams_too or marking.kind_of(design) == "questionnaire"):
                item = design.presentation(None).item(row["item"])
                row.update(question=item["text"], answer=dict(enumerate(item["options"])).get(row["response"]))
    return views.result_row(record) | {"return_url": return_address(record), "answers": answers}
