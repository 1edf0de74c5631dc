"""Running many sessions at once. The database decides every race; what is in memory only saves replaying."""

import asyncio
import logging
import time
from collections import OrderedDict, defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from stopwise.design.design import Design
from stopwise.server.config import Config
from stopwise.server.sessions import steps, visits
from stopwise.server.sessions.steps import RefusalError, Reply
from stopwise.server.storage.committer import Committer
from stopwise.server.storage.store import Change, Record, Store, UnloadableError, may_begin_again
from stopwise.session import Session

T = TypeVar("T")

_MOST_REMEMBERED = 5_000
_ENDED_AT_ONCE, _PUT_OFF_SECONDS = 20, 30
# The cause stays out of it, since it quotes the rule, which an examinee may not see.
_UNLOADABLE = (
    "This server cannot load the design that the test began with. The answers so far are kept. "
    "Its operator must restart it with the {plugin} that the design needs."
)


class Runner:
    """`serving` gives, for each test's name, the id of the design under which its new sessions begin."""

    def __init__(self, store: Store, config: Config) -> None:
        self.store, self.serving = store, config.serving
        self._unloadable = _UNLOADABLE.format_map(config.option_names)
        self._committer = Committer(store)
        self._remembered: OrderedDict[str, tuple[Record, Session]] = OrderedDict()
        self._put_off: dict[str, float] = {}
        # A thread for each design, so that one with slow steps holds up neither the others nor the event loop.
        self._threads: dict[str, ThreadPoolExecutor] = defaultdict(lambda: ThreadPoolExecutor(2, "engine"))

    async def compute(self, design_id: str, function: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads[design_id], function, *arguments)

    async def design(self, id: str) -> Design:
        try:
            return self.store.loaded_design(id) or await asyncio.to_thread(self.store.design, id)
        except UnloadableError:
            raise RefusalError(503, self._unloadable) from None

    def design_id(self, name: str) -> str:
        if name not in self.serving:
            raise RefusalError(404, f"There is no such test. This server has: {', '.join(self.serving)}.")
        return self.serving[name]

    async def create(self, name: str, **settings: Any) -> tuple[Record, str]:
        id = self.design_id(name)
        design = await self.design(id)
        change, live, token = await self.compute(id, lambda: steps.begin(id, design, **settings))
        await self._committer.commit(change)
        return await self.look(self._remember(Record(change.row), live), False), token

    async def record(self, id: str, fresh: bool = True) -> Record | None:
        """The stored session or, where it need not be `fresh`, what this worker last knew of it."""
        if not fresh and id in self._remembered:
            return self._remembered[id][0]
        return await asyncio.to_thread(self.store.record, id)

    async def look(self, record: Record, start_clock: bool) -> Record:
        """A fresh record, with the clock started if an examinee is looking, and ended if its time is up.

        A visit that has not begun is shown as it would begin now, and the write that begins it stores that. Until its
        first answer, an untimed one begins again at each look of the examinee's.
        """
        await self.design(record.row["design_id"])  # No clock starts for a test that cannot be shown.
        if visits.is_yet_to_begin(record.row):
            record = Record(await self.compute(record.row["design_id"], visits.if_begun_now, self.store, record.row))
        now, row = time.time(), record.row
        if may_begin_again(row):
            row = row | {"started_at": None}
        if start_clock and row["started_at"] is None and row["pending"] is not None:
            await self._committer.commit(Change(steps.with_clock_running(row, now), row["position"]))
            return await self._reloaded(record)
        if row["deadline"] is not None and row["deadline"] < now:
            return await self._advance(record, None, now) or await self.look(await self._reloaded(record), False)
        return record

    async def answer(self, record: Record, position: int, reply: Reply) -> tuple[Record, bool]:
        """The session after the reply, and whether the reply was new. `record` may be stale."""
        now, design = time.time(), await self.design(record.row["design_id"])
        row = record.row
        unsure_of_clock = row["started_at"] is None or (row["deadline"] or now) < now
        if (row["position"], row["pending"]) != (position, reply.item) or unsure_of_clock or may_begin_again(row):
            stored = await self._reloaded(record)
            record = await self.look(stored, False)
            if may_begin_again(record.row) and visits.earlier_id(record.row) != visits.earlier_id(stored.row):
                record = Record(record.row | {"started_at": None})  # Its page was left open during another visit.
        while not 1 <= position < record.row["position"]:
            steps.check_reply(design, record.row, position, reply)
            if advanced := await self._advance(record, reply, now):
                return advanced, True
            record = await self._reloaded(record)
        earlier = record.events[position - 1]
        if not reply.repeats(earlier):
            raise RefusalError(
                409, "The time is up." if earlier["kind"] == "timeout" else "That position has another answer."
            )
        return record, False

    async def end_overdue(self) -> None:
        """Finish the timed tests that people walked away from. One that cannot be finished holds up no other."""
        self._put_off = {id: until for id, until in self._put_off.items() if until > time.monotonic()}
        due = [id for id in await asyncio.to_thread(self.store.overdue, time.time()) if id not in self._put_off]
        for first in range(0, len(due), _ENDED_AT_ONCE):
            await asyncio.gather(*map(self._end, due[first : first + _ENDED_AT_ONCE]))

    async def can_write(self) -> bool:
        return await self._committer.can_write()

    async def close(self) -> None:
        await self._committer.close()
        for thread in self._threads.values():
            thread.shutdown()
        self.store.engine.dispose()

    async def _end(self, id: str) -> None:
        try:
            if record := await self.record(id):
                await self.look(record, False)
        except Exception:
            self._put_off[id] = time.monotonic() + _PUT_OFF_SECONDS
            logging.getLogger("stopwise.server").exception("time-out failed", extra={"fields": {"session": id}})

    async def _advance(self, record: Record, reply: Reply | None, now: float) -> Record | None:
        """None if another request got there first."""
        design_id = record.row["design_id"]
        # Taking the live session out means that no other request can touch it, and that a failed write discards it.
        known, live = self._remembered.pop(record.row["id"], (None, None))
        if known and any(known.row[name] != record.row[name] for name in ("position", "previous")):
            live = None
        change, live = await self.compute(
            design_id, steps.advance, await self.design(design_id), record, live, reply, now
        )
        if not await self._committer.commit(change):
            return None
        return self._remember(Record(change.row, [*record.events, change.event or {}]), live)

    async def _reloaded(self, record: Record) -> Record:
        fresh = await self.record(record.row["id"])
        if fresh is None:
            raise RefusalError(404, "There is no such session.")
        return fresh

    def _remember(self, record: Record, live: Session) -> Record:
        if live.result is None:
            self._remembered[record.row["id"]] = (record, live)
            if len(self._remembered) > _MOST_REMEMBERED:
                self._remembered.popitem(last=False)
        return record
