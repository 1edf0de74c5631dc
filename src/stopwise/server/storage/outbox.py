"""Alerts, and the messages that wait to be sent. Both are written in the transaction that gives rise to them.

A receiver is stored only by its name, such as `notify 1`. So no secret is, and messages reach a corrected address.
"""

import hashlib
import time
from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from stopwise.server.storage.database import writing
from stopwise.server.storage.records import Json, Message
from stopwise.server.storage.schema import alerts, messages

AT_ONCE = 8
# Longer than a try takes. Once it is over, any worker takes up the messages of one that was killed.
_CLAIM_SECONDS = 30
_LONGEST_WAIT = 300


def stable_id(*parts: Any) -> str:
    """The same at every repeat."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def queue(
    connection: sa.Connection, receivers: Iterable[str], type: str, *session_ids: str | None, data: Json | None = None
) -> None:
    """In one statement, since answers wait for it. People are not told of a test that merely ends."""
    now = time.time()
    if rows := [
        Message(data["id"] if data else stable_id(id or now, type), receiver, type, id, data, now, now)._asdict()
        for receiver in receivers
        if receiver.startswith("webhook") or not type.startswith("test")
        for id in session_ids
    ]:
        connection.execute(messages.insert(), rows)


def add_alerts(
    connection: sa.Connection,
    receivers: Iterable[str],
    names: Iterable[str],
    session_id: str,
    test: str,
    reference: str | None,
    fhir: bool = False,
) -> None:
    """Those that are new."""
    for name in names:
        id = stable_id(session_id, "alert", name)
        if not connection.scalar(sa.select(alerts.c.id).filter_by(id=id)):
            alert = {
                "id": id,
                "name": name,
                "test": test,
                "session_id": session_id,
                "reference": reference,
                "fhir": fhir,
            }
            connection.execute(alerts.insert(), alert | {"at": time.time()})
            queue(connection, receivers, "alert.raised", session_id, data=alert)


def claim(engine: sa.Engine, receiver: str) -> list[Message]:
    """Some of those that are due, which no other worker will now take. By their type's name, alerts come first."""
    theirs = messages.c.receiver == receiver
    due = messages.select().where(theirs, messages.c.due_at <= time.time()).order_by("type", "due_at").limit(AT_ONCE)
    with engine.connect() as connection:
        if not connection.scalar(due):  # Then answers need not share SQLite's lock.
            return []
    with writing(engine) as connection:
        found = [Message(*row) for row in connection.execute(due.with_for_update(skip_locked=True))]
        taken = messages.update().where(theirs, messages.c.id.in_([each.id for each in found]))
        connection.execute(taken.values(due_at=time.time() + _CLAIM_SECONDS))
    return found


def settle(engine: sa.Engine, failures: list[tuple[Message, str | None]]) -> None:
    """Remove those that arrived. The others wait twice as long each time, until an admin discards them."""
    with writing(engine) as connection:
        for message, failure in failures:
            due_at = time.time() + min(2**message.tries, _LONGEST_WAIT)
            again = messages.update().values(tries=message.tries + 1, due_at=due_at, failure=failure)
            change = again if failure else messages.delete()
            connection.execute(change.filter_by(id=message.id, receiver=message.receiver))
