"""What an operator can do to stored tests, and the log of it."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_NUMBER = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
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
