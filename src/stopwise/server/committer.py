"""Group commit: the changes that arrive during one transaction share the next, and so its wait for the disk."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from stopwise.server.store import Change, Store


class Committer:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._waiting: list[tuple[Change, asyncio.Future[bool]]] = []
        self._draining: asyncio.Task[None] | None = None
        self._thread = ThreadPoolExecutor(1, "commit")

    async def commit(self, change: Change) -> bool:
        """Whether the change applied. It returns only once that is durable."""
        outcome = asyncio.get_running_loop().create_future()
        self._waiting.append((change, outcome))
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return bool(await asyncio.shield(outcome))

    async def _drain(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            try:
                applied = await asyncio.wrap_future(
                    self._thread.submit(self._store.apply, [change for change, _ in batch])
                )
            except Exception as error:
                for _, outcome in batch:
                    outcome.set_exception(error)
            else:
                for (_, outcome), won in zip(batch, applied, strict=True):
                    outcome.set_result(won)

    async def close(self) -> None:
        if self._draining:
            await self._draining
        self._thread.shutdown()
