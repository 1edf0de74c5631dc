"""An event keeps each trait's running estimate, and has no single theta where several traits are measured."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    with op.batch_alter_table("stopwise_events") as events:
        events.alter_column("theta", existing_type=sa.Double, nullable=True)
        events.add_column(sa.Column("traits", sa.JSON(none_as_null=True)))
