"""A person's visits, and the earlier result from which a follow-up starts.

A session with a `visit` keeps what it found under `previous`, with the estimates that those answers get under the
visit's own design. So nothing that happens later changes a test that has an answer or a running clock.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from stopwise.design.design import Design
from stopwise.errors import DesignError
from stopwise.previous import Estimates, scored_again
from stopwise.server.sessions.steps import pending_in, restart
from stopwise.server.storage.records import EarlierResult, Record, SessionRow
from stopwise.server.storage.session_search import of_people
from stopwise.server.storage.store import Store, UnloadableError
from stopwise.session import answers_in

_MOST_LISTED = 200


def is_yet_to_begin(row: SessionRow) -> bool:
    return (row.visit is not None and row.started_at is None) or row.may_begin_again


def earlier_id(row: SessionRow) -> str | None:
    return row.previous["id"] if row.previous else None


def if_begun_now(store: Store, record: Record) -> Record:
    """With the earlier result that it would use, and the first item that follows from it. Nothing is stored."""
    design = store.design(record.design_id)
    if record.previous is not None:
        record = _starting_from(design, record, None)
    for earlier in of_people(store.engine, record.name, [str(record.reference)], ["finished"]):
        if earlier.visit == record.visit:
            continue  # Another attempt at the same visit.
        previous = EarlierResult(id=earlier.id, visit=earlier.visit, estimates=None, not_compared=None)
        try:
            previous["estimates"] = _estimates(store, earlier.id, design)
            if previous["estimates"] is None:
                continue
            return _starting_from(design, record, previous)
        except UnloadableError:
            why = "The earlier test's design cannot be loaded, as without its plugin."
        except DesignError as error:
            why = str(error)
        # An older result is not tried: the reader would take the change for that since the last visit.
        return replace(record, previous=previous | {"estimates": None, "not_compared": why})
    return record


def _starting_from(design: Design, record: Record, previous: EarlierResult | None) -> Record:
    record = replace(record, previous=previous)
    return replace(record, pending=pending_in(restart(design, record)))


def _estimates(store: Store, earlier_id: str, design: Design) -> Estimates | None:
    """None if the earlier test turns out to be incomplete. A `DesignError` says why it cannot be compared."""
    earlier = store.record(earlier_id)
    if earlier is None or earlier.result is None or earlier.timed_out:
        return None
    its_design, events = store.design(earlier.design_id), earlier.answers_in_force()
    if "complete" not in earlier.result:  # The first release did not store it.
        replayed = restart(its_design, earlier).resume(events).result
        if replayed is None or not replayed.complete:
            return None
    answers = answers_in(its_design._own_arm.plan, ((event, event.response) for event in events))
    return scored_again(answers, design._own_arm.plan, design.delivery.skip)


def of_person(store: Store, row: SessionRow) -> Sequence[SessionRow]:
    """That person's sessions of the test as they were begun, and then the rest. Nothing if none is a visit."""
    rows = of_people(store.engine, row.name, [row.reference], limit=_MOST_LISTED) if row.reference else []
    if all(each.visit is None for each in rows):
        return []
    return sorted(
        rows, key=lambda each: (math.inf if each.may_begin_again else each.started_at or math.inf, each.number)
    )


def notes_on_repeats(store: Store, rows: Sequence[SessionRow]) -> list[str]:
    """A second link to a visit is made, since that is how a lost one is replaced, but never silently."""
    wanted = [(row.reference, row.visit) for row in rows if row.reference and row.visit]
    people = list({reference for reference, _ in wanted})
    stored = {(row.reference, row.visit) for row in of_people(store.engine, rows[0].name, people)}
    repeats = [pair for pair in wanted if pair in stored]
    if not repeats:
        return []
    reference, visit = repeats[0]
    return [
        f"{len(repeats):,} of these visits already had a link, such as {visit!r} of {reference!r}. "
        "The earlier links still work, so hand out only one for each."
    ]
