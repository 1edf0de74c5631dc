"""The first tables. A released migration never changes, so it does not import the schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "stopwise_designs",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("name", sa.String(64), nullable=False),
        sa.Column("snapshot", sa.Text, nullable=False),
    )
    op.create_table(
        "stopwise_sessions",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("id", sa.String(32), nullable=False, unique=True),
        sa.Column("design_id", sa.String(32), sa.ForeignKey("stopwise_designs.id"), nullable=False),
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
        sa.Index("ix_stopwise_sessions_name_number", "name", "number"),
    )
    op.create_table(
        "stopwise_events",
        sa.Column("session_id", sa.String(32), sa.ForeignKey("stopwise_sessions.id"), primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("kind", sa.String(8), nullable=False),
        sa.Column("item", sa.Text),
        sa.Column("response", sa.Integer),
        sa.Column("category", sa.Integer),
        sa.Column("theta", sa.Double, nullable=False),
        sa.Column("se", sa.Double),
        sa.Column("at", sa.Double, nullable=False),
    )
