"""Moving an unused link to a newer version. That is done when it is first used, so publishing touches no session."""

from dataclasses import replace

from fastapi import HTTPException

from stopwise.design.design import Design
from stopwise.errors import DesignError
from stopwise.server.sessions import steps
from stopwise.server.storage import changes, versions
from stopwise.server.storage.database import writing
from stopwise.server.storage.records import TRIAL, Record
from stopwise.server.storage.schema import sessions
from stopwise.server.storage.store import Store


def may_move(record: Record) -> bool:
    return record.started_at is None and not record.cancelled_at and record.reference != TRIAL


def destination(store: Store, record: Record) -> str | None:
    """The design of the latest version that took the unused links along, if that came after the link's own.

    Designs decide it, and not times, so a link that is made during a release cannot stay on the retired version.
    """
    history = versions.history(store.engine, record.name)
    for version in history:
        if version.design_id == record.design_id:
            break
        if not version.keep_links:
            was_published = any(each.design_id == record.design_id for each in history)
            return version.design_id if was_published or record.created_at < version.at else None
    return None


def move(store: Store, record: Record, design_id: str, design: Design) -> None:
    """Unless the link has been opened or changed since it was read."""
    limit, before = design.delivery.time_limit, store.tables_of(record.design_id).get("delivery", {})
    language, known = record.language or before.get("language", "en"), {*design.bank.ids, *design.bank.uncalibrated}
    moved = replace(
        record,
        design_id=design_id,
        always=dict.fromkeys(design.always) or None,
        exclude=[id for id in record.exclude if id in known],
        language=None if language == design.languages[0] or language not in design.languages else language,
        time_limit=limit and limit + (record.extra_time or 0),
        return_url=design.delivery.return_url if record.return_url == before.get("return_url") else record.return_url,
    )
    try:
        moved = replace(moved, pending=steps.pending_in(steps.restart(design, moved)))
    except DesignError:
        raise HTTPException(
            409, "The test's new version cannot be given without the items that this link excludes. Make a new link."
        ) from None
    with writing(store.engine) as connection:
        unchanged = sessions.c.started_at.is_(None), sessions.c.changes == record.changes
        if changes.locked(connection, sessions.c.id == record.id, *unchanged):
            changes.rewrite(connection, moved)
