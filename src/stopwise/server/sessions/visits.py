"""A person's visits, and the earlier result from which a follow-up starts.

A session with a `visit` keeps what it found under `previous`: that session's `id` and `visit`, and either the
`estimates` that its answers get under the visit's own design, or why it is `not_compared`. So nothing that happens
later changes a test that has an answer or a running clock.
"""

import math
from collections.abc import Sequence

from stopwise.design.design import Design
from stopwise.errors import DesignError
from stopwise.previous import Estimates, scored_again
from stopwise.server.sessions import first_release, steps
from stopwise.server.storage import session_search
from stopwise.server.storage.store import Row, Store, UnloadableError, may_begin_again
from stopwise.session import answers_in

_MOST_LISTED = 200


def is_yet_to_begin(row: Row) -> bool:
    return (row["visit"] is not None and row["started_at"] is None) or may_begin_again(row)


def earlier_id(row: Row) -> str | None:
    return row["previous"]["id"] if row["previous"] else None


def if_begun_now(store: Store, row: Row) -> Row:
    """The row with the earlier result that it would use, and the first item that follows from it. Nothing is stored."""
    design = store.design(row["design_id"])
    if row["previous"] is not None:
        row = _starting_from(design, row, None)
    for earlier in session_search.results_before(store.engine, row):
        previous: Row = {"id": earlier["id"], "visit": earlier["visit"], "estimates": None, "not_compared": None}
        try:
            estimates = _estimates(store, earlier, design)
            if estimates is None:
                continue
            return _starting_from(design, row, previous | {"estimates": estimates})
        except UnloadableError:
            why = "The earlier test's design cannot be loaded, as without its plugin."
        except DesignError as error:
            why = str(error)
        # An older result is not tried: the reader would take the change for that since the last visit.
        return row | {"previous": previous | {"not_compared": why}}
    return row


def _starting_from(design: Design, row: Row, previous: Row | None) -> Row:
    following = row | {"previous": previous}
    first_item = steps.restart(design, following).next_item
    return following | {"pending": first_item and first_item.id}


def _estimates(store: Store, earlier: Row, design: Design) -> Estimates | None:
    """None if the earlier test turns out to be incomplete. A `DesignError` says why it cannot be compared."""
    its_design, record = store.design(earlier["design_id"]), store.record(earlier["id"])
    if record is None:
        return None
    events = steps.events_of(record)
    if first_release.wrote(its_design, earlier["result"]):
        # That release did not store whether a test was complete.
        replayed = steps.restart(its_design, earlier).resume(events).result
        if replayed is None or not replayed.complete:
            return None
    chosen = (event["response"] for event in record.events)
    answers = answers_in(its_design._own_arm.plan, zip(events, chosen, strict=True))
    return scored_again(answers, design._own_arm.plan, design.delivery.skip)


def of_person(store: Store, row: Row) -> list[Row]:
    """That person's sessions of the test as they were begun, and then the rest. Nothing if none is a visit."""
    rows = (
        session_search.of_person(store.engine, row["name"], row["reference"], _MOST_LISTED) if row["reference"] else []
    )
    if all(each["visit"] is None for each in rows):
        return []
    return sorted(rows, key=lambda each: (_begun_at(each), each["number"]))


def _begun_at(row: Row) -> float:
    return math.inf if row["started_at"] is None or may_begin_again(row) else float(row["started_at"])


def notes_on_repeats(store: Store, rows: Sequence[Row]) -> list[str]:
    """A second link to a visit is made, since that is how a lost one is replaced, but never silently."""
    wanted = [(row["reference"], row["visit"]) for row in rows if row["visit"] is not None]
    if not wanted:
        return []
    stored = session_search.visits_of(store.engine, rows[0]["name"], {reference for reference, _ in wanted})
    repeats = [pair for pair in wanted if pair in stored]
    if not repeats:
        return []
    reference, visit = repeats[0]
    return [
        f"{len(repeats):,} of these visits already had a link, such as {visit!r} of {reference!r}. "
        "The earlier links still work, so hand out only one for each."
    ]
