"""Delivering a design to real people. It needs the extra `serve`."""

from stopwise._extras import needs_extra

with needs_extra("serve", "Serving tests and reading their database"):
    import alembic  # noqa: F401
    import fastapi  # noqa: F401
    import prometheus_client  # noqa: F401
    import uvicorn  # noqa: F401
