"""Score reports: a page of HTML for each person, which prints without a script or a server."""

import base64
import hashlib
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import sqlalchemy as sa
from markupsafe import Markup

from stopwise.design.design import Design
from stopwise.errors import DesignError
from stopwise.server.sessions import views
from stopwise.server.sessions.explaining import Explainer
from stopwise.server.sessions.marking import kind_of
from stopwise.server.sessions.visits import Person
from stopwise.server.storage.database import one_view
from stopwise.server.storage.indexed_columns import status
from stopwise.server.storage.records import TRIAL, Json, SessionRow
from stopwise.server.storage.session_search import sessions_of
from stopwise.server.storage.store import Store, pages

_STATIC = Path(__file__).parents[1] / "static"
_STYLE = Markup("".join((_STATIC / name).read_text("utf-8") for name in ("scores.css", "report.css")))
STYLE_HASH = base64.b64encode(hashlib.sha256(_STYLE.encode()).digest())
"""A report that a page opens is under that page's security policy, which must allow this one inline style."""

_LATEST_VISITS, _AREAS_IN_A_TABLE = 3, 10


def has_report(row: SessionRow) -> bool:
    return status(row) in ("finished", "incomplete")


def report_of(store: Store, row: SessionRow, operator: bool, time_zone: str) -> str:
    """A link can be old or reach a stranger, so a token's report tells neither whose it is nor of any other test."""
    with one_view(store.engine) as connection:
        person = next(_people(connection, store, [row]))[0] if operator else None
        return _page(store, row, person, time_zone, first=True)


def reports_of(store: Store, name: str, time_zone: str) -> Iterator[bytes]:
    """For each person's latest test. They wait in a temporary file, so a failure never leaves one that ends early."""
    file, done = tempfile.TemporaryFile(), set[str | None]()  # noqa: SIM115
    with one_view(store.engine) as connection:
        for page in pages(connection, name):
            new = [row for row in page if has_report(row) and row.reference != TRIAL and row.person not in done]
            for person, rows in _people(connection, store, new):
                latest = max(
                    filter(has_report, rows),
                    key=lambda row: (person.place(row), status(row) == "finished", row.finished_at),
                )
                file.write(_page(store, latest, person, time_zone, first=not file.tell()).encode())
            done.update(row.person for row in new if row.person)
    if not file.tell():
        raise DesignError(f"Nobody has ended a test named {name}, so there are no reports.")
    file.seek(0)
    return iter(partial(file.read, 65_536), b"")


def _people(
    connection: sa.Connection, store: Store, rows: Sequence[SessionRow]
) -> Iterator[tuple[Person, list[SessionRow]]]:
    """Each with all their sessions of the test. A session without a reference stands alone."""
    theirs: dict[str | None, list[SessionRow]] = defaultdict(list)
    if references := list({row.person for row in rows if row.person}):
        for each in sessions_of(connection, rows[0].name, references):
            theirs[each.person].append(each)
    for row in {row.person or row.id: row for row in rows}.values():
        sessions = theirs[row.person] or [row]
        yield Person(connection, store, sessions), sessions


def _page(store: Store, row: SessionRow, person: Person | None, time_zone: str, first: bool) -> str:
    design = store.design(row.design_id)
    say, compared, earlier = Explainer(design, row.language), row, []
    if person and row.visit:
        compared, earlier = person.compared(row), person.before(row)
        del earlier[1:-_LATEST_VISITS]  # The baseline stays.
    return say.render(
        "report.html",
        style=first and _STYLE,
        row=row,
        person=person and row.person,
        time_zone=time_zone,
        alerts=views.alerts_shown(say.shown, row.alerts or ()),
        result=views.examinees_result(design, row),
        changes=views.result_row(compared),
        earlier=[(each, person.carried_over(each, row)["estimates"] or {}) for each in earlier if person],
        areas=list(_areas(design, row, say.shown.language)),
    )


def _areas(design: Design, row: SessionRow, language: str) -> Iterator[list[tuple[str, list[str]]]]:
    """Tables of names and verdicts, short enough to stand side by side. None mixes two attributes."""
    areas, bank = design._areas, design.bank
    if (
        not areas.cuts
        or status(row) != "finished"
        or (kind_of(design) == "questionnaire" and not design.delivery.areas)
    ):
        return
    result: Json = row.result or {}
    given = slice(result["length"] - (result.get("forfeited") or 0))
    items, categories = bank.indexes(result["items"][given]), np.array(result["responses"][given], int)
    for attribute in areas.attributes:
        among = [(name, own[items]) for name, own in areas.named(attribute, language)]
        rows = [(name, list(areas.verdicts(items[own], categories[own]))) for name, own in among]
        for first in range(0, len(rows), _AREAS_IN_A_TABLE):
            yield rows[first : first + _AREAS_IN_A_TABLE]
