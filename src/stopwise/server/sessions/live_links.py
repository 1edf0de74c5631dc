"""Storing new links so that nobody gets a second live one unasked.

A link is live until its test ends, is cancelled or closes. Links for different visits do not double each other.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import polars as pl
import sqlalchemy as sa

from stopwise.errors import DesignError
from stopwise.server.sessions import actions
from stopwise.server.sessions.links import Links
from stopwise.server.storage.changes import locked
from stopwise.server.storage.records import Record, SessionRow
from stopwise.server.storage.schema import sessions
from stopwise.server.storage.session_search import live_of
from stopwise.server.storage.store import Store
from stopwise.spelling import spelled

Choice = Literal["replace", "add"]

_LINKS_LOCK = 0x4C494E4B


class LiveLinksError(DesignError):
    pass


def others_live(store: Store, row: SessionRow) -> list[str]:
    with store.engine.connect() as connection:
        return [old.id for old in _live_beside(connection, [row]).get(row.id, ()) if old.id != row.id]


def _live_beside(connection: sa.Connection, rows: Sequence[SessionRow]) -> dict[str, list[SessionRow]]:
    """By each row's id, any live sessions of the same person and visit. The one that is furthest on comes first."""
    ids = {(row.reference, row.visit): row.id for row in rows if row.reference}
    stored = live_of(connection, rows[0].name, list({reference for reference, _ in ids}))
    found: dict[str, list[SessionRow]] = {}
    for old in sorted(stored, key=lambda old: (-old.position, old.started_at is None, -old.number)):
        if old.shut != "closed" and (id := ids.get((str(old.reference), old.visit))):
            found.setdefault(id, []).append(old)
    return found


def settled(store: Store, made: Links, choice: Choice | None) -> Links:
    """The links as they will be handed out. One that replaces another leads to the same session."""
    with store.engine.connect() as connection:
        live = {} if choice == "add" else _live_beside(connection, made.rows)
    if not live:
        return made
    if choice is None:
        example = next(iter(live.values()))[0].reference
        raise LiveLinksError(
            f"No link was made, since {len(live):,} of these people can still use one, such as {example!r}.\n"
            f"Pass {spelled(live_links='replace')} to end the old links, or {spelled(live_links='add')} to keep them."
        )
    ids = {id: olds[0].id for id, olds in live.items()}
    note = f"Links replaced: {len(ids):,}. A test under way keeps its answers and its own settings."
    return Links(
        made.table.with_columns(pl.col("id", "url").str.replace_many(ids)),
        [replace(row, id=ids.get(row.id, row.id)) for row in made.rows],
        [*made.notes, note],
        list(ids.values()),
    )


def store_links(
    store: Store, actor: str, made: Links, design_id: str, choice: Choice | None, somebody_else: bool = False
) -> None:
    """All or none. The links must have been `settled`, which is checked again now that no others can be made."""
    rows = {row.id: row for row in made.under(design_id)}
    replacing = {id: rows.pop(id) for id in made.replaced}

    def replace_old(connection: sa.Connection) -> None:
        if connection.dialect.name == "postgresql":
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_LINKS_LOCK)))
        live = _live_beside(connection, made.rows)
        if {olds[0].id for olds in live.values()} != replacing.keys():
            raise DesignError("These people's links changed just now, so none was made. Try again.")
        for id, olds in live.items():
            for old in locked(connection, sessions.c.id.in_([old.id for old in olds])):
                if old.id == id:
                    actions.replace_link(connection, actor, _renewed(old, replacing[id]), replacing[id].token_hash)
                elif not old.result:
                    actions.cancel(connection, actor, old, "The person's links were replaced by one.")

    store.create(rows.values(), None if choice == "add" else replace_old, somebody_else)


def _renewed(old: Record, new: Record) -> Record:
    """An unused session takes the new link's design and settings."""
    return old if old.started_at or old.cancelled_at else replace(new, changes=old.changes, created_at=old.created_at)
