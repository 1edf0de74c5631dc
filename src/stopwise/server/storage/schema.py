"""The database's tables as the latest migration leaves them. Times are seconds since 1970."""

import sqlalchemy as sa

metadata = sa.MetaData()

designs = sa.Table(
    "stopwise_designs",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("name", sa.String(64), nullable=False),
    sa.Column("snapshot", sa.Text, nullable=False),
)

sessions = sa.Table(
    "stopwise_sessions",
    metadata,
    sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    sa.Column("id", sa.String(32), nullable=False, unique=True),
    sa.Column("design_id", sa.ForeignKey(designs.c.id), nullable=False),
    sa.Column("name", sa.String(64), nullable=False),
    sa.Column("engine_version", sa.Integer, nullable=False),
    sa.Column("token_hash", sa.String(64), nullable=False),
    sa.Column("reference", sa.Text),
    sa.Column("seed", sa.BigInteger, nullable=False),
    sa.Column("examinee", sa.BigInteger, nullable=False),
    sa.Column("exclude", sa.JSON, nullable=False),
    sa.Column("return_url", sa.Text),
    sa.Column("time_limit", sa.Double),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("started_at", sa.Double),
    sa.Column("deadline", sa.Double, index=True),
    sa.Column("position", sa.Integer, nullable=False),
    sa.Column("pending", sa.Text),
    sa.Column("finished_at", sa.Double),
    sa.Column("result", sa.JSON(none_as_null=True)),
    sa.Column("language", sa.Text),  # Null is the design's own.
    sa.Column("visit", sa.Text),
    sa.Column("previous", sa.JSON(none_as_null=True)),  # Set when a visit begins: see visits.py.
    # The store fills these in: see indexed_columns.py. An index on `active_at` would be rewritten by every answer.
    sa.Column("status", sa.String(16)),
    sa.Column("decision", sa.Integer),
    sa.Column("active_at", sa.Double),
    sa.Column("listed_at", sa.Double),
    sa.Column("search_key", sa.LargeBinary),
    sa.Index("ix_stopwise_sessions_name_number", "name", "number"),
    sa.Index("ix_stopwise_sessions_activity", "name", "status", "decision", "listed_at", "number"),
    sa.Index("ix_stopwise_sessions_search", "name", "status", "decision", "search_key"),
)

events = sa.Table(
    "stopwise_events",
    metadata,
    sa.Column("session_id", sa.ForeignKey(sessions.c.id), primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("kind", sa.String(8), nullable=False),
    sa.Column("item", sa.Text),
    sa.Column("response", sa.Integer),
    sa.Column("category", sa.Integer),
    sa.Column("theta", sa.Double),
    sa.Column("se", sa.Double),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("traits", sa.JSON(none_as_null=True)),
)
