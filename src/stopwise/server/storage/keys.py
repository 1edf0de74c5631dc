"""Named keys. Only their hashes are stored, and no worker remembers one, so a withdrawal holds at once."""

import time

import sqlalchemy as sa

from stopwise.server.storage.changes import add_to_log
from stopwise.server.storage.database import writing
from stopwise.server.storage.records import Key
from stopwise.server.storage.schema import keys


def find(engine: sa.Engine, *conditions: sa.ColumnElement[bool]) -> list[Key]:
    with engine.connect() as connection:
        return [Key(*row) for row in connection.execute(keys.select().where(*conditions).order_by("name"))]


def add(engine: sa.Engine, name: str, role: str, hash: str, actor: str) -> None:
    """A name that is taken raises an `IntegrityError`."""
    with writing(engine) as connection:
        connection.execute(keys.insert(), Key(name, role, hash, time.time())._asdict())
        add_to_log(connection, actor, "made a key", detail=f"{name}, an {role}")


def withdraw(engine: sa.Engine, name: str, actor: str, reason: str | None) -> bool:
    """Whether there was such a key."""
    with writing(engine) as connection:
        if found := connection.execute(keys.delete().where(keys.c.name == name)).rowcount:
            add_to_log(connection, actor, "withdrew a key", detail=name, reason=reason)
    return bool(found)
