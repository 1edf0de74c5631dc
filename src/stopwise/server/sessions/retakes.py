"""What a person's earlier attempts mean for a test that is about to begin: whether it may, and what it avoids."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from stopwise.server.sessions.marking import kind_of
from stopwise.server.sessions.steps import pending_in, restart
from stopwise.server.storage.attempts import THEIRS, of_person
from stopwise.server.storage.indexed_columns import IndexedRow
from stopwise.server.storage.records import Record
from stopwise.server.storage.schema import sessions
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
    if record.started_at is None:
        attempts = [row for row in others if row.attempt]
        record = replace(record, earlier_attempts=len(attempts))
        if delivery.attempts and len(attempts) >= delivery.attempts:
            return replace(record, barred="no_attempts")
        if delivery.wait_days and attempts:
            until = max(row.active_at for row in attempts) + delivery.wait_days * _DAY
            if until > max(time.time(), record.opens_at or 0):
                return replace(record, barred="too_soon", opens_at=until)
    seen = sorted({item for earlier in shown for item in _shown(store, earlier) if item}) or None
    if seen == record.seen:
        return record
    record = replace(record, seen=seen)
    return replace(record, pending=pending_in(restart(design, record)))


def _shown(store: Store, record: Record) -> Iterator[str | None]:
    answers = record.answers_in_force()
    yield from (record.pending, *(answer.item for answer in answers))
    if record.timed_out:  # The item on the screen at that moment is not stored.
        with suppress(UnloadableError):
            yield pending_in(restart(store.design(record.design_id), record).resume(answers))
