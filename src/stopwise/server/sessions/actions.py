"""Cancelling a test, replacing its link and changing its times. Each takes a locked session, and logs what it did."""

import time
from dataclasses import replace

import sqlalchemy as sa
from fastapi import HTTPException

from stopwise.server.sessions import views, windows
from stopwise.server.storage.attempts import uncount
from stopwise.server.storage.changes import add_to_log, rewrite
from stopwise.server.storage.records import Json, Record
from stopwise.server.storage.schema import log
from stopwise.server.storage.store import Store

_CANCELLED = "cancelled"


def cancel(connection: sa.Connection, actor: str, record: Record, reason: str) -> Record:
    """A repeat changes nothing. The pending item and any result stay, for the audit."""
    if record.cancelled_at:
        return record
    uncount(connection, record)
    cancelled = replace(record, cancelled_at=time.time(), deadline=None)
    return _store(connection, actor, _CANCELLED, cancelled, reason=reason)


def why_cancelled(store: Store, id: str) -> str | None:
    with store.engine.connect() as connection:
        reason: str | None = connection.scalar(sa.select(log.c.reason).filter_by(session_id=id, action=_CANCELLED))
    return reason


def replace_link(connection: sa.Connection, actor: str, record: Record, token_hash: str) -> Record:
    windows.check_not_cancelled(record)
    return _store(connection, actor, "replaced a link", replace(record, token_hash=token_hash))


def set_times(
    connection: sa.Connection, store: Store, actor: str, record: Record, times: Json, reason: str | None
) -> Record:
    """`times` has any of `extra_time`, `opens_at` and `closes_at`. They are totals, so a repeat changes nothing."""
    times = {name: value for name, value in times.items() if value != getattr(record, name)}
    if not times:
        return record
    windows.check_not_cancelled(record)
    if record.result:
        raise HTTPException(409, "The test is over, so its times cannot change.")
    changed = replace(record, **times)
    if "extra_time" in times:
        limit = windows.time_allowed(store.design(record.design_id), times["extra_time"])
        changed = replace(changed, time_limit=limit)
        if limit and record.started_at:
            changed = replace(changed, deadline=record.started_at + limit)
            if record.started_at + limit <= time.time():
                raise HTTPException(409, "The test has already run for longer than that would allow.")
    if record.deadline and times.keys() - {"extra_time"}:
        raise HTTPException(409, "The clock is running, so opening and closing no longer apply.")
    windows.check_order(changed)
    detail = ", ".join(
        f"extra time {value:g} seconds" if name == "extra_time" else f"{name[:-3]} {views.moment(value) or 'unset'}"
        for name, value in times.items()
    )
    action = "set extra time" if "extra_time" in times else "set a window"
    return _store(connection, actor, action, changed, detail=detail, reason=reason)


def _store(connection: sa.Connection, actor: str, action: str, record: Record, **about: str | None) -> Record:
    add_to_log(connection, actor, action, name=record.name, session_id=record.id, **about)
    return rewrite(connection, record)
