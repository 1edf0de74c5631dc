"""The published versions of each test. Rows are only added, and a test's latest is its current one.

No worker remembers which that is, so all see a new one at once.
"""

import time

import sqlalchemy as sa

from stopwise.server.storage.changes import add_to_log
from stopwise.server.storage.database import writing
from stopwise.server.storage.records import Version
from stopwise.server.storage.schema import versions


def current(engine: sa.Engine) -> dict[str, str]:
    """The current design's id for each test's name, the latest to be published first."""
    latest = sa.select(sa.func.max(versions.c.number)).group_by(versions.c.name)
    query = sa.select(*versions.c["name", "design_id"]).where(versions.c.number.in_(latest))
    with engine.connect() as connection:
        return dict(connection.execute(query.order_by(versions.c.number.desc())).all())


def history(engine: sa.Engine, name: str) -> list[Version]:
    """The current one is first."""
    query = versions.select().where(versions.c.name == name).order_by(versions.c.number.desc())
    with engine.connect() as connection:
        return [Version(*row) for row in connection.execute(query)]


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
