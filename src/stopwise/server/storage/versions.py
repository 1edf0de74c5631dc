"""The published versions of each test. Rows are only added, and a test's latest is its current one.

No worker remembers which that is, so all see a new one at once.
"""

import time

import sqlalchemy as sa

from stopwise.server.storage.changes import add_to_log
from stopwise.server.storage.database import writing
from stopwise.server.storage.records import Version
from stopwise.server.storage.schema import versions

_LATEST_FIRST = versions.select().order_by(versions.c.number.desc())
_CURRENT = _LATEST_FIRST.where(
    versions.c.number.in_(sa.select(sa.func.max(versions.c.number)).group_by(versions.c.name))
)
_HISTORY = _LATEST_FIRST.filter_by(name=sa.bindparam("name"))


def current(engine: sa.Engine) -> dict[str, str]:
    """The current design's id for each test's name, the latest to be published first."""
    with engine.connect() as connection:
        return {row.name: row.design_id for row in connection.execute(_CURRENT)}


def history(engine: sa.Engine, name: str) -> list[Version]:
    """The current one is first."""
    with engine.connect() as connection:
        return [Version(*row) for row in connection.execute(_HISTORY, {"name": name})]


def add(
    engine: sa.Engine,
    name: str,
    design_id: str,
    actor: str,
    keep_links: bool = False,
    reason: str | None = None,
    file: str | None = None,
) -> None:
    """Make a stored design the current version."""
    row = {"name": name, "design_id": design_id, "actor": actor, "keep_links": keep_links, "reason": reason}
    with writing(engine) as connection:
        connection.execute(versions.insert(), row | {"at": time.time(), "file": file})
        detail = f"Design {design_id[:8]}. Unused links {'keep their version' if keep_links else 'move to it'}."
        add_to_log(connection, actor, "published", name=name, detail=detail, reason=reason)
