"""The order of a person's visits, and the earlier results that each is compared with.

A session with a `visit` keeps the result that it started from under `previous`, with the estimates that those answers
get under its own design. So nothing that happens later changes a test that has an answer or a running clock, and the
audit can replay it.

What is reported is never stored. It is worked out from the person's sessions whenever they are read, so a visit that
is cancelled or taken again needs no step of its own, and no race can leave a change out of date.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import TypeVar

import sqlalchemy as sa

from stopwise.design.design import Design
from stopwise.errors import DesignError
from stopwise.previous import Estimates, as_scores, changes_since, scored_again
from stopwise.server.sessions.fields import ChangeFields
from stopwise.server.sessions.steps import pending_in, restart
from stopwise.server.storage.database import one_view
from stopwise.server.storage.indexed_columns import status
from stopwise.server.storage.records import EarlierResult, Json, Record, SessionRow
from stopwise.server.storage.session_search import of_people, sessions_of
from stopwise.server.storage.store import Store, UnloadableError, with_events
from stopwise.session import answers_in

Row = TypeVar("Row", bound=SessionRow)

_MOST_LISTED = 200


def is_yet_to_begin(row: SessionRow) -> bool:
    return (row.visit is not None and row.started_at is None) or row.may_begin_again


def earlier_id(row: SessionRow) -> str | None:
    return row.previous["id"] if row.previous else None


def if_begun_now(store: Store, record: Record) -> Record:
    """With the earlier result that it would use, and the first item that follows from it. Nothing is stored."""
    design, previous = store.design(record.design_id), None
    with one_view(store.engine) as connection:
        person = Person(connection, store, sessions_of(connection, record.name, [str(record.reference)]))
        if earlier := person.before(record):
            previous = person.carried_over(earlier[-1], record)
    record = replace(record, previous=previous)
    return replace(record, pending=pending_in(restart(design, record)))


def reported(store: Store, rows: Sequence[Row], connection: sa.Connection | None = None) -> list[Row]:
    """Copies to show, never to store or resume: each visit that has begun has the changes that hold now."""
    visits = {row.id: row for row in rows if row.visit and row.started_at}
    if not visits:
        return list(rows)
    people = defaultdict(list)
    shown: dict[str, Row] = {}
    with nullcontext(connection) if connection else one_view(store.engine) as view:
        for name in {row.name for row in visits.values()}:
            for row in sessions_of(view, name, list({str(row.reference) for row in visits.values()})):
                people[name, row.reference].append(row)
        for theirs in people.values():
            person = Person(view, store, theirs)
            shown |= {row.id: person.compared(visits[row.id]) for row in theirs if row.id in visits}
    return [shown.get(row.id, row) for row in rows]


def compare_again(
    connection: sa.Connection, store: Store, name: str, reference: str, most: int | None = _MOST_LISTED
) -> Sequence[SessionRow]:
    """That person's latest sessions as `reported`, in the order of their visits. It writes nothing."""
    rows = sessions_of(connection, name, [reference])
    person = Person(connection, store, rows)
    latest = [person.compared(row) for row in rows[:most]]
    return sorted(latest, key=lambda row: (person.place(row), row.started_at or math.inf, row.number))


def of_person(store: Store, row: SessionRow) -> Sequence[SessionRow]:
    """That person's sessions of the test. Nothing if none is a visit."""
    with one_view(store.engine) as connection:
        rows = compare_again(connection, store, row.name, row.reference) if row.reference else []
    return rows if any(each.visit for each in rows) else []


def _visit(row: SessionRow) -> str:
    """A test without a label is a visit of its own."""
    return row.visit or row.id


class Person:
    """One person's sessions of one test. Of each visit, the complete test that ended last counts."""

    def __init__(self, connection: sa.Connection, store: Store, rows: Iterable[SessionRow]) -> None:
        self._connection, self._store = connection, store
        begun: dict[str, float] = {}
        complete = []
        for row in sorted(rows, key=lambda row: row.number):
            if row.started_at and row.position > 1:
                at = row.started_at
                if self._is_complete(row):
                    complete.append(row)
                else:
                    # It keeps its visit's place. But a link that was used too early, as by a stranger, must not put
                    # its visit ahead of those whose links were made before it.
                    at = max([at, *begun.values()])
                begun[_visit(row)] = min(at, begun.get(_visit(row), at))
        self._places = {visit: place for place, visit in enumerate(sorted(begun, key=begun.__getitem__))}
        complete.sort(key=lambda row: (self.place(row), row.finished_at))
        self._counting = {_visit(row): row for row in complete}

    def place(self, row: SessionRow) -> float:
        """That of its visit, which is where the visit was first taken."""
        return self._places.get(_visit(row), math.inf)

    def before(self, row: SessionRow) -> list[SessionRow]:
        """The test that counts of each earlier visit, from the baseline on."""
        place = self.place(row)
        return [each for each in self._counting.values() if self.place(each) < place]

    def compared(self, row: Row) -> Row:
        if not (row.visit and row.started_at):
            return row
        earlier = [] if row.cancelled_at else self.before(row)
        previous = self.carried_over(earlier[-1], row) if earlier else None
        if row.result is None:
            return replace(row, previous=previous)
        result = self._with_change(row, row.result, previous, "")
        result["superseded"] = status(row) == "finished" and self._counting.get(row.visit, row).id != row.id
        if earlier:
            baseline = self.carried_over(earlier[0], row)
            result = self._with_change(row, result, baseline, "_from_baseline")
            result.update(baseline_id=baseline["id"], baseline_visit=baseline["visit"])
            result["not_compared_with_baseline"] = baseline["not_compared"]
        return replace(row, previous=previous, result=result)

    def carried_over(self, earlier: SessionRow, row: SessionRow) -> EarlierResult:
        """Scored under the later test's design. If that fails no other result is tried, which would mislead."""
        if row.previous and row.previous["id"] == earlier.id and not row.may_begin_again:
            return row.previous
        found = EarlierResult(id=earlier.id, visit=earlier.visit, estimates=None, not_compared=None)
        try:
            design = self._store.design(row.design_id)
            plan = design._own_arm.plan
            if earlier.design_id == row.design_id and earlier.result and "complete" in earlier.result:
                found["estimates"] = _estimates(design, earlier.result) or None
            if not found["estimates"]:
                events = [(event, event.response) for event in self._record(earlier).answers_in_force()]
                answers = answers_in(self._store.design(earlier.design_id)._own_arm.plan, events)
                found["estimates"] = scored_again(answers, plan, design.delivery.skip)
        except UnloadableError:
            found["not_compared"] = "The design of one of the two tests cannot be loaded, as without its plugin."
        except DesignError as error:
            found["not_compared"] = str(error)
        return found

    def _with_change(self, row: SessionRow, result: Json, earlier: EarlierResult | None, suffix: str) -> Json:
        """The result with its change from `earlier`, in the fields whose names end in `suffix`."""
        stored = row.result or {}
        whole: Json = {}
        traits = stored.get("traits", {})
        if earlier and earlier["id"] == earlier_id(row):
            whole = stored
        elif earlier and earlier["estimates"]:
            design = self._store.design(row.design_id)
            plan = design._own_arm.plan
            scores = as_scores(earlier["estimates"], plan), as_scores(_estimates(design, stored), plan)
            changes = [
                change.as_reported(design.reporting_scale.sd, stored["complete"] and not row.timed_out)
                for change in changes_since(*scores, plan, design._own_arm.stopping)
            ]
            traits, judged = dict(zip(traits, changes, strict=False)), changes[plan.judged]
            whole = judged[0] if len(judged) == 1 else {}
        else:
            traits = {}

        def with_fields(score: Json, change: Json) -> Json:
            return score | {name + suffix: change.get(name) for name in ChangeFields.model_fields}

        by_trait = {name: with_fields(own, traits.get(name, {})) for name, own in result.get("traits", {}).items()}
        return with_fields(result, whole) | {"traits": by_trait}

    def _is_complete(self, row: SessionRow) -> bool:
        if status(row) != "finished" or row.timed_out:
            return False
        if "complete" in (row.result or {}):
            return True
        try:  # The first release did not store it.
            replay = restart(self._store.design(row.design_id), row).resume(self._record(row).answers_in_force())
        except UnloadableError:
            return True  # Whatever is compared with it says why that cannot be done.
        return replay.result is not None and replay.result.complete

    def _record(self, row: SessionRow) -> Record:
        return with_events(self._connection, [row])[0]


def _estimates(design: Design, result: Json) -> Estimates:
    """Those of a result that was stored under this design."""
    scores = zip(design._own_arm.plan.scores, [*result.get("traits", {}).values(), result], strict=False)
    return {name: (score["theta"], score["se"]) for name, score in scores if score["se"] is not None}


def notes_on_repeats(store: Store, rows: Sequence[SessionRow]) -> list[str]:
    """A visit can be taken again, but never silently."""
    wanted = [(row.reference, row.visit) for row in rows if row.reference and row.visit]
    people = list({reference for reference, _ in wanted})
    stored = {(row.reference, row.visit) for row in of_people(store.engine, rows[0].name, people, ["finished"])}
    repeats = [pair for pair in wanted if pair in stored]
    if not repeats:
        return []
    reference, visit = repeats[0]
    return [f"{len(repeats):,} of these visits have been taken already, such as {visit!r} of {reference!r}."]
