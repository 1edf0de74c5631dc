"""Alembic's entry point. The store passes in a connection that already holds the migration lock."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table="stopwise_version")
context.run_migrations()
