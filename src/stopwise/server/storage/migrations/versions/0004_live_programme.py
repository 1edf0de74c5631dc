"""What an operator can do to stored tests, and the log of it."""

import json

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
    _add_times()


def _add_times() -> None:
    for name in ("cancelled_at", "opens_at", "closes_at"):
        op.add_column("stopwise_sessions", sa.Column(name, sa.Double))
    op.add_column("stopwise_sessions", sa.Column("extra_time", sa.Double, server_default="0"))
    # Until now, extra time was stored only as a part of the time limit.
    fill = "UPDATE stopwise_sessions SET extra_time = time_limit - :limit WHERE design_id = :id AND time_limit > :limit"
    for id, snapshot in op.get_bind().exec_driver_sql("SELECT id, snapshot FROM stopwise_designs").all():
        if limit := json.loads(snapshot)["design"].get("delivery", {}).get("time_limit"):
            op.execute(sa.text(fill).bindparams(id=id, limit=limit))
