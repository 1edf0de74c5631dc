"""Group commit: the writes that arrive during one transaction share the next, and so its wait for the disk."""

import asyncio
import math
import time
from concurrent.futures import ThreadPoolExecutor

import sqlalchemy as sa

from stopwise.server.storage.people import AlikeError
from stopwise.server.storage.records import Write
from stopwise.server.storage.store import Store, UnavailableError

_Entry = tuple[Write, asyncio.Future[bool | None]]

_PAUSES_FOR_A_LOCK = (0.01, 0.02, 0.05, 0.1, 0.2, *[0.5] * 5)
_CHECK_SECONDS, _BETWEEN_CHECKS, _FAILURE_REMEMBERED = 3, 0.25, 5


class Committer:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._waiting: list[_Entry] = []
        self._draining: asyncio.Task[None] | None = None
        self._checking: asyncio.Task[bool] | None = None
        self._checked_at = self._failed_at = -math.inf
        self._thread = ThreadPoolExecutor(1, "commit")

    async def commit(self, write: Write) -> bool:
        """Whether the write applied. It returns only once that is durable."""
        for pause in _PAUSES_FOR_A_LOCK:
            outcome = asyncio.get_running_loop().create_future()
            self._waiting.append((write, outcome))
            if self._draining is None or self._draining.done():
                self._draining = asyncio.create_task(self._drain())
            if (applied := await asyncio.shield(outcome)) is not None:
                return bool(applied)
            await asyncio.sleep(pause)  # Its row is locked. It waits here, where it holds up no other write.
        raise UnavailableError("The session's row is locked.")

    async def can_write(self) -> bool:
        """Whether a trial write, queued with the answers, commits soon, and no answers have just failed to."""
        if self._checking is None or self._checking.done():
            self._checking = asyncio.create_task(self._check())
        done, _ = await asyncio.wait([self._checking], timeout=_CHECK_SECONDS)
        return any(check.result() for check in done) and time.monotonic() - self._failed_at > _FAILURE_REMEMBERED

    async def close(self) -> None:
        await asyncio.gather(*filter(None, (self._draining, self._checking)))
        self._thread.shutdown()

    async def _check(self) -> bool:
        # Anyone may ask for one, so checks are shared and spaced, and cannot crowd out answers.
        await asyncio.sleep(max(self._checked_at + _BETWEEN_CHECKS - time.monotonic(), 0))
        try:
            await asyncio.wrap_future(self._thread.submit(self._store.try_writing))
        except sa.exc.SQLAlchemyError:
            return False
        finally:
            self._checked_at = time.monotonic()
        return True

    async def _drain(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            await self._write(batch)

    async def _write(self, batch: list[_Entry]) -> None:
        try:
            applied = await asyncio.wrap_future(self._thread.submit(self._store.apply, [write for write, _ in batch]))
        except Exception as error:
            if not isinstance(error, sa.exc.DataError | sa.exc.IntegrityError | AlikeError):
                self._failed_at = time.monotonic()
            elif len(batch) > 1:
                # The database refuses one of the writes, which must not cost the others theirs.
                for entry in batch:
                    await self._write([entry])
                return
            for _, outcome in batch:
                outcome.set_exception(error)
        else:
            self._failed_at = -math.inf
            for (_, outcome), won in zip(batch, applied, strict=True):
                outcome.set_result(won)
