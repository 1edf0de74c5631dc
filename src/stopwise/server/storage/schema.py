"""The tables as queries need them, with a column for each field of their record. Keys and indexes are in migrations."""

from typing import Any, get_type_hints

import sqlalchemy as sa

from stopwise.server.storage.indexed_columns import IndexedRow
from stopwise.server.storage.records import (
    Alert,
    EarlierResult,
    Json,
    Key,
    LogEntry,
    Message,
    StoredDesign,
    StoredEvent,
    StoredPerson,
    Version,
)

_JSON = sa.JSON(none_as_null=True)
_TYPES: dict[Any, Any] = {
    bool | None: sa.Boolean,
    int | None: sa.BigInteger,
    float | None: sa.Double,
    bytes | None: sa.LargeBinary,
    list[str] | None: _JSON,
    Json | None: _JSON,
    EarlierResult | None: _JSON,
}

metadata = sa.MetaData()


def _table(name: str, record: type) -> sa.Table:
    columns = [sa.Column(field, _TYPES.get(hint | None, sa.Text)) for field, hint in get_type_hints(record).items()]
    return sa.Table(name, metadata, *columns)


# Each refers only to the one before it.
designs = _table("stopwise_designs", StoredDesign)
sessions = _table("stopwise_sessions", IndexedRow)
events = _table("stopwise_events", StoredEvent)

people = _table("stopwise_people", StoredPerson)
# Erasing a person reaches every table that has a `session_id`. No other may hold anything about them.
log = _table("stopwise_log", LogEntry)
alerts = _table("stopwise_alerts", Alert)
messages = _table("stopwise_messages", Message)
versions = _table("stopwise_versions", Version)
keys = _table("stopwise_keys", Key)
