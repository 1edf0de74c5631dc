"""What an operator can do to stored tests, and the log of it."""

import json
import time
from itertools import groupby

import sqlalchemy as sa
from alembic import op

from stopwise.server.storage.indexed_columns import likeness

revision = "0004"
down_revision = "0003"

_ROWS_AT_ONCE = 5_000
_NUMBER = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _versions_and_keys() -> None:
    op.create_table(
        "stopwise_versions",
        sa.Column("number", _NUMBER, primary_key=True),
        sa.Column("name", sa.String(64), nullable=False, index=True),
        sa.Column("design_id", sa.String(32), sa.ForeignKey("stopwise_designs.id"), nullable=False),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("actor", sa.Text, nullable=False),
        sa.Column("keep_links", sa.Boolean, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("file", sa.Text),
    )
    # Each test goes on with the design of its latest session, and every link keeps its own.
    op.execute(f"""
        INSERT INTO stopwise_versions (name, design_id, at, actor, keep_links)
        SELECT name, COALESCE(
            (SELECT design_id FROM stopwise_sessions WHERE name = stored.name ORDER BY number DESC LIMIT 1), MAX(id)
        ), {time.time()}, 'Stopwise before its upgrade', TRUE
        FROM stopwise_designs AS stored GROUP BY name
    """)
    op.create_table(
        "stopwise_keys",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("hash", sa.String(64), nullable=False, unique=True),
        sa.Column("at", sa.Double, nullable=False),
    )


def upgrade() -> None:
    _versions_and_keys()
    op.add_column("stopwise_sessions", sa.Column("changes", sa.Integer, nullable=False, server_default="0"))
    op.create_table(
        "stopwise_log",
        sa.Column("number", _NUMBER, primary_key=True),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("actor", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("name", sa.Text),
        sa.Column("session_id", sa.String(32), index=True),
        sa.Column("detail", sa.Text),
        sa.Column("reason", sa.Text),
    )
    _add_times()
    _add_people()
    _number_attempts()
    _add_outbox()
    for name in ("alerts", "always"):
        op.add_column("stopwise_sessions", sa.Column(name, sa.JSON))


def _add_outbox() -> None:
    op.execute("""
        CREATE TABLE stopwise_alerts (
            id TEXT PRIMARY KEY, name TEXT NOT NULL, test TEXT NOT NULL, session_id TEXT NOT NULL, reference TEXT,
            fhir BOOLEAN NOT NULL, at DOUBLE PRECISION NOT NULL, acknowledged_at DOUBLE PRECISION, acknowledged_by TEXT
        )
    """)
    op.execute("CREATE INDEX ix_stopwise_alerts_waiting ON stopwise_alerts (acknowledged_by, at)")
    op.execute("""
        CREATE TABLE stopwise_messages (
            id TEXT, receiver TEXT, type TEXT NOT NULL, session_id TEXT, data JSON, at DOUBLE PRECISION NOT NULL,
            due_at DOUBLE PRECISION NOT NULL, tries INTEGER NOT NULL, failure TEXT, PRIMARY KEY (id, receiver)
        )
    """)
    op.execute("CREATE INDEX ix_stopwise_messages_due ON stopwise_messages (receiver, type, due_at)")


def _number_attempts() -> None:
    op.add_column("stopwise_sessions", sa.Column("seen", sa.JSON))
    op.add_column("stopwise_sessions", sa.Column("earlier_attempts", sa.Integer, server_default="0"))
    retakes = op.get_bind().exec_driver_sql("""
        SELECT * FROM (
            SELECT number, ROW_NUMBER() OVER (PARTITION BY name, reference ORDER BY started_at, number) - 1 AS earlier
            FROM stopwise_sessions WHERE started_at IS NOT NULL AND reference NOT IN ('', 'try')
        ) AS begun WHERE earlier > 0 ORDER BY number
    """)
    fill = sa.text("UPDATE stopwise_sessions SET earlier_attempts = :earlier WHERE number = :number")
    for rows in retakes.mappings().partitions(_ROWS_AT_ONCE):
        op.get_bind().execute(fill, list(map(dict, rows)))


def _add_times() -> None:
    for name in ("cancelled_at", "opens_at", "closes_at"):
        op.add_column("stopwise_sessions", sa.Column(name, sa.Double))
    op.add_column("stopwise_sessions", sa.Column("extra_time", sa.Double, server_default="0"))
    # Until now, extra time was stored only as a part of the time limit.
    fill = "UPDATE stopwise_sessions SET extra_time = time_limit - :limit WHERE design_id = :id AND time_limit > :limit"
    for id, snapshot in op.get_bind().exec_driver_sql("SELECT id, snapshot FROM stopwise_designs").all():
        if limit := json.loads(snapshot)["design"].get("delivery", {}).get("time_limit"):
            op.execute(sa.text(fill).bindparams(id=id, limit=limit))


def _add_people() -> None:
    people = op.create_table(
        "stopwise_people",
        sa.Column("likeness", sa.LargeBinary, primary_key=True),
        sa.Column("variant", sa.Integer, primary_key=True),
        sa.Column("reference", sa.Text, nullable=False),
    )
    second = sa.text("variant > 0")
    op.create_index("ix_stopwise_people_alike", people.name, ["likeness"], sqlite_where=second, postgresql_where=second)
    # PostgreSQL's other indexes refuse a long entry.
    op.create_index("ix_stopwise_sessions_reference", "stopwise_sessions", ["reference"], postgresql_using="hash")
    connection = op.get_bind()
    references = connection.scalars(sa.text("SELECT DISTINCT reference FROM stopwise_sessions WHERE reference <> ''"))
    rows = [
        {"likeness": key, "variant": variant, "reference": reference}
        for key, group in groupby(sorted((likeness(each), each) for each in references), lambda pair: pair[0])
        for variant, (_, reference) in enumerate(group)
    ]
    for first in range(0, len(rows), _ROWS_AT_ONCE):
        connection.execute(people.insert(), rows[first : first + _ROWS_AT_ONCE])
    if rows and connection.dialect.name == "sqlite":
        op.execute("PRAGMA user_version = 1")  # Earlier releases overwrote nothing: see `erasing`.
