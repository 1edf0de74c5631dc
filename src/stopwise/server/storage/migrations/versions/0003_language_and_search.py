"""A session keeps its language and visit, and the columns by which the operator finds, counts and orders it."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from stopwise.server.storage.indexed_columns import listing, search_key

revision = "0003"
down_revision = "0002"

_ROWS_AT_ONCE = 5_000  # No statement may run into PostgreSQL's time limit, however many sessions there are.
_DERIVED: dict[str, sa.types.TypeEngine[Any]] = {
    "status": sa.String(16),
    "decision": sa.Integer(),
    "active_at": sa.Double(),
    "listed_at": sa.Double(),
    "search_key": sa.LargeBinary(),
}
_WRITE_ARRAYS = sa.text("""
    UPDATE stopwise_sessions
    SET (status, decision, active_at, listed_at, search_key)
        = (new.status, new.decision, new.active_at, new.listed_at, new.search_key)
    FROM unnest(
        CAST(:number AS bigint[]), CAST(:status AS text[]), CAST(:decision AS integer[]),
        CAST(:active_at AS float8[]), CAST(:listed_at AS float8[]), CAST(:search_key AS bytea[])
    ) AS new(number, status, decision, active_at, listed_at, search_key)
    WHERE stopwise_sessions.number = new.number AND stopwise_sessions.number = ANY(CAST(:number AS bigint[]))
""")


def upgrade() -> None:
    op.add_column("stopwise_sessions", sa.Column("language", sa.Text))
    op.add_column("stopwise_sessions", sa.Column("visit", sa.Text))
    op.add_column("stopwise_sessions", sa.Column("previous", sa.JSON))
    for name, kind in _DERIVED.items():
        op.add_column("stopwise_sessions", sa.Column(name, kind))
    _fill(op.get_bind())
    group = ["name", "status", "decision"]
    op.create_index("ix_stopwise_sessions_activity", "stopwise_sessions", [*group, "listed_at", "number"])
    op.create_index("ix_stopwise_sessions_search", "stopwise_sessions", [*group, "search_key"])
    if op.get_bind().dialect.name == "postgresql":
        op.execute("ANALYZE stopwise_sessions")


def _fill(connection: Any) -> None:
    read = sa.text(
        "SELECT number, id, reference, created_at, started_at, result, COALESCE(finished_at, "
        "(SELECT MAX(at) FROM stopwise_events WHERE session_id = stopwise_sessions.id)) AS answered_at, "
        "NULL AS cancelled_at FROM stopwise_sessions WHERE number > :after ORDER BY number LIMIT :limit"
    ).columns(result=sa.JSON)
    after = 0
    while rows := list(connection.execute(read, {"after": after, "limit": _ROWS_AT_ONCE})):
        filled = [
            listing(row, row.answered_at) | {"number": row.number, "search_key": search_key(row.reference or row.id)}
            for row in rows
        ]
        _write(connection, filled)
        after = rows[-1].number


def _write(connection: sa.Connection, rows: list[dict[str, Any]]) -> None:
    if connection.dialect.name == "sqlite":
        settings = ", ".join(f"{name} = :{name}" for name in _DERIVED)
        connection.exec_driver_sql(f"UPDATE stopwise_sessions SET {settings} WHERE number = :number", rows)
    else:
        # PostgreSQL would plan a statement for each row, which takes several times as long.
        connection.execute(_WRITE_ARRAYS, {name: [row[name] for row in rows] for name in rows[0]})
