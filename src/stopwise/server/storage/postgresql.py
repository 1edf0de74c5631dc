"""Connecting to PostgreSQL, directly or through a pooler, so that no wait is endless."""

import time
from collections.abc import Generator
from typing import Any

import psycopg
import sqlalchemy as sa

LOCK_SECONDS, STATEMENT_SECONDS, IDLE_SECONDS, SILENT_SECONDS = 3, 6, 10, 8

# The URL's own values win over these.
_CONNECTING: dict[str, Any] = {
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 10_000,
}


class _SilenceError(psycopg.OperationalError):
    pass


class _Connection(psycopg.Connection[Any]):
    """Gives up on a peer that says nothing. TCP cannot, if a proxy or a frozen server's kernel still acknowledges."""

    silent_seconds: float

    def wait(self, gen: Any, *arguments: Any, **keywords: Any) -> Any:
        try:
            return super().wait(self._until_silence(gen), *arguments, **keywords)
        except _SilenceError:
            self.close()
            raise

    def _until_silence(self, exchange: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """Psycopg resumes an exchange when its socket is ready, and ten times a second with nothing ready."""
        try:
            awaited, heard = next(exchange), time.monotonic()
            while True:
                if ready := (yield awaited):
                    heard = time.monotonic()
                elif time.monotonic() - heard > self.silent_seconds:
                    raise _SilenceError(f"it has not answered for {self.silent_seconds:g} seconds")
                awaited = exchange.send(ready)
        except StopIteration as end:
            return end.value


def connect(url: sa.URL, patience: float) -> sa.Engine:
    """An engine whose time limits are `patience` times those that suit a request."""
    engine = sa.create_engine(url, hide_parameters=True, pool_pre_ping=True, pool_timeout=LOCK_SECONDS * patience)
    limits = {
        "lock_timeout": LOCK_SECONDS,
        "statement_timeout": STATEMENT_SECONDS,
        "idle_in_transaction_session_timeout": IDLE_SECONDS,  # Frees the rows that a vanished worker had locked.
    }
    settings = [f"SET LOCAL {name} = {round(1000 * seconds * patience)}" for name, seconds in limits.items()]
    # `local` and `off` acknowledge before a standby, or even the disk, has the commit. Stricter levels are kept.
    settings.append(
        "SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') <> "
        "'remote_apply'"
    )

    @sa.event.listens_for(engine, "do_connect")
    def open_connection(_dialect: Any, _record: Any, arguments: Any, given: dict[str, Any]) -> _Connection:
        # Without an encoding, a SQL_ASCII database returns bytes. A prepared statement stays behind on one of a
        # pooler's connections, and the next transaction may get another.
        required: dict[str, Any] = {"client_encoding": "utf8", "prepare_threshold": None}
        connection = _Connection.connect(*arguments, **(_CONNECTING | given | required))
        connection.silent_seconds = SILENT_SECONDS * patience
        return connection

    @sa.event.listens_for(engine, "begin")
    def set_limits(connection: sa.Connection) -> None:
        # For each transaction: a pooler refuses start-up options, and hands a session's settings to other clients.
        connection.exec_driver_sql("; ".join(settings))

    return engine
