"""What a person's earlier attempts mean for a test that is about to begin: whether it may, and what it avoids."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from stopwise.design.delivery import Delivery
from stopwise.design.design import Design
from stopwise.files.tables.account import some
from stopwise.server.sessions.marking import kind_of
from stopwise.server.sessions.steps import pending_in, restart
from stopwise.server.storage.attempts import THEIRS, of_person
from stopwise.server.storage.indexed_columns import IndexedRow
from stopwise.server.storage.records import Record
from stopwise.server.storage.schema import sessions
from stopwise.server.storage.session_search import of_people
from stopwise.server.storage.store import Store, UnloadableError, with_events

_DAY = 86_400
_BEGUN = sessions.select().where(THEIRS, sessions.c.started_at.is_not(None))


def if_begun_now(store: Store, record: Record) -> Record:
    """With its attempt, the items to avoid and the first item that follows, or else `barred`. Nothing is stored."""
    design = store.design(record.design_id)
    delivery = design.delivery
    avoids = kind_of(design) == "exam" if delivery.repeat_items is None else not delivery.repeat_items
    with store.engine.connect() as connection:
        rows = connection.execute(_BEGUN, of_person(record)).mappings()
        others = [IndexedRow(**row) for row in rows if row["id"] != record.id]
        shown = with_events(connection, others) if avoids and others else []
    if record.started_at is None and (record := _as_attempt(delivery, record, others)).barred:
        return record
    seen = sorted({item for earlier in shown for item in _shown(store, earlier) if item}) or None
    if seen == record.seen:
        return record
    record = replace(record, seen=seen)
    return replace(record, pending=pending_in(restart(design, record)))


def notes_on_limits(store: Store, design: Design, new: Sequence[Record]) -> list[str]:
    """Such links are made all the same, since a wait ends and an attempt may be cancelled."""
    theirs = defaultdict(list)
    if design.delivery.limits_retakes:
        for row in of_people(store.engine, design.name, list({str(each.reference) for each in new})):
            theirs[row.reference].append(row)
    known = (each for each in new if each.reference in theirs)
    barred = [
        repr(each.reference) for each in known if _as_attempt(design.delivery, each, theirs[each.reference]).barred
    ]
    return [f"These people have used all their attempts, or must still wait: {some(barred)}."] if barred else []


def _as_attempt(delivery: Delivery, record: Record, others: Sequence[IndexedRow]) -> Record:
    ends = [row.active_at for row in others if row.attempt]
    record = replace(record, earlier_attempts=len(ends))
    if delivery.attempts and len(ends) >= delivery.attempts:
        return replace(record, barred="no_attempts")
    if delivery.wait_days and ends:
        until = max(ends) + delivery.wait_days * _DAY
        if until > max(time.time(), record.opens_at or 0):
            return replace(record, barred="too_soon", opens_at=until)
    return record


def _shown(store: Store, record: Record) -> Iterator[str | None]:
    """An item has been seen even if its answer was taken back."""
    yield record.pending
    for place, event in enumerate(record.events):
        if event.kind in ("answer", "skip"):
            yield event.item
        elif event.kind != "forfeit":  # The item on the screen at a time-out or an undo is not stored.
            with suppress(UnloadableError):
                yield pending_in(restart(store.design(record.design_id), record).resume(record.events[:place]))
