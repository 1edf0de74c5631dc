"""Running many sessions at once. The database decides every race; what is in memory only saves replaying."""

import asyncio
import logging
import re
import time
from collections import OrderedDict, defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter
from typing import Any, TypeVar

from fastapi import HTTPException

from stopwise.design.design import Design
from stopwise.server.config import Config
from stopwise.server.metrics import Metrics
from stopwise.server.sessions import moving, retakes, steps, visits
from stopwise.server.sessions.expected_length import expected_length
from stopwise.server.sessions.windows import check_admitted
from stopwise.server.storage import versions
from stopwise.server.storage.committer import Committer
from stopwise.server.storage.records import Record, Write
from stopwise.server.storage.store import Store, UnloadableError
from stopwise.session import Session

T = TypeVar("T")

_MOST_REMEMBERED = 5_000
_STATE = attrgetter("position", "changes", "previous", "seen")
_ENDED_AT_ONCE, _PUT_OFF_SECONDS = 20, 30
# The cause stays out of it, since it quotes the rule, which an examinee may not see.
_UNLOADABLE = (
    "This server cannot load the design that the test began with. The answers so far are kept. "
    "Its operator must restart it with the {plugin} that the design needs."
)


class Runner:
    def __init__(self, store: Store, config: Config) -> None:
        self.store, self.config, self.committer = store, config, Committer(store)
        self.metrics = Metrics()
        self._remembered: OrderedDict[str, tuple[Record, Session]] = OrderedDict()
        self._warm: set[str] = set()
        self._put_off: dict[str, float] = {}
        # A thread for each design, so that one with slow steps holds up neither the others nor the event loop.
        self._threads: dict[str, ThreadPoolExecutor] = defaultdict(lambda: ThreadPoolExecutor(2, "engine"))

    async def compute(self, design_id: str, function: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads[design_id], function, *arguments)

    async def design(self, id: str) -> Design:
        try:
            return self.store.loaded.get(id) or await asyncio.to_thread(self.store.design, id)
        except UnloadableError:
            raise HTTPException(503, _UNLOADABLE.format_map(self.config.option_names)) from None

    def design_id(self, name: str) -> str:
        """That of the test's current version. It reads the database, so call it in a thread."""
        serving = versions.current(self.store.engine)
        if name not in serving:
            raise HTTPException(404, f"There is no such test. This server has: {', '.join(serving)}.")
        return serving[name]

    def warm_up(self) -> None:
        """Take a test of each current version that is new to this worker, before an examinee does."""
        for id in set(versions.current(self.store.engine).values()) - self._warm:
            self._warm.add(id)
            with suppress(UnloadableError):
                steps.warm_up(self.store.design(id))
                expected_length(self.store.design(id))

    async def create(
        self, design_id: str, design: Design, somebody_else: bool = False, **settings: Any
    ) -> tuple[Record, str]:
        record, live, token = await self.compute(design_id, lambda: steps.begin(design_id, design, **settings))
        await self.committer.commit(Write(record, 0, somebody_else))
        self.metrics.sessions.labels(record.name).inc()
        return await self.look(self._remember(record, live)), token

    async def find(self, id: str, fresh: bool = True) -> Record | None:
        """The stored session or, where it need not be `fresh`, what this worker last knew of it."""
        if not fresh and id in self._remembered and not moving.may_move(self._remembered[id][0]):
            return self._remembered[id][0]
        return await asyncio.to_thread(self.store.record, id) if re.fullmatch("[0-9a-f]{24}", id) else None

    async def forget_erased(self) -> None:
        """Whichever worker erased them."""
        for id in await asyncio.to_thread(self.store.missing, list(self._remembered)):
            self._remembered.pop(id, None)

    async def record(self, id: str, fresh: bool = True) -> Record:
        """The same, or else 404."""
        if record := await self.find(id, fresh):
            return record
        raise HTTPException(404, "There is no such session.")

    async def moved(self, record: Record) -> Record:
        """The same session, on the version that it is to have if it is an unused link."""
        while moving.may_move(record) and (id := await asyncio.to_thread(moving.destination, self.store, record)):
            await self.compute(id, moving.move, self.store, record, id, await self.design(id))
            record = await self.record(record.id)
        return record

    async def look(self, record: Record, start_clock: bool = False) -> Record:
        """A fresh record, with the clock started if an examinee is looking, and ended if its time is up.

        A test that has not begun is shown as it would begin now, and the write that begins it stores that. Until its
        first answer, an untimed visit begins again at each look of the examinee's.
        """
        if start_clock:
            check_admitted(record, record.token_hash)
        if record.cancelled_at:
            return record
        await self.design(record.design_id)  # No clock starts for a test that cannot be shown.
        if visits.is_yet_to_begin(record):
            record = await self.compute(record.design_id, visits.if_begun_now, self.store, record)
        is_beginning = record.started_at is None or record.may_begin_again
        if is_beginning and record.person:
            record = await self.compute(record.design_id, retakes.if_begun_now, self.store, record)
        now = time.time()
        if start_clock and is_beginning and record.pending is not None:
            check_admitted(record, record.token_hash)
            begun = steps.with_clock_running(replace(record, started_at=None), now)
            applied = await self.committer.commit(Write(begun, record.position))
            latest = await self.record(record.id)
            check_admitted(latest, record.token_hash)
            # An operator's change may have come first, and no item is shown while the clock stands still.
            return await self.look(latest, start_clock=not applied and latest.started_at is None)
        if record.deadline is not None and record.deadline < now:
            return await self._advance(record, None, now) or await self.look(await self.record(record.id))
        return record

    async def answer(self, record: Record, position: int, reply: steps.Reply, token_hash: str | None) -> Record:
        """The session after the reply, which may be a repeat. `record` may be stale. The operator has no token."""
        now = time.time()
        unsure_of_clock = record.started_at is None or (record.deadline or now) < now
        unsure_of_item = (record.position, record.pending) != (position, reply.item) or record.may_begin_again
        if unsure_of_item or unsure_of_clock or record.shut:
            stored = record if moving.may_move(record) else await self.record(record.id)  # `find` has just read those.
            record = await self.look(stored)
            if record.may_begin_again and visits.earlier_id(record) != visits.earlier_id(stored):
                record = replace(record, started_at=None)  # Its page was left open during another visit.
        check_admitted(record, token_hash)
        while not 1 <= position < record.position:
            steps.check_reply(await self.design(record.design_id), record, position, reply)
            if advanced := await self._advance(record, reply, now):
                self.metrics.answers.labels(record.name).inc()
                return advanced
            record = await self.record(record.id)
            # Another of the person's tests began first, or extra time was taken back.
            if record.started_at is None or (record.deadline or now) < now:
                record = await self.look(record)
            check_admitted(record, token_hash)
        earlier = record.events[position - 1]
        if not reply.repeats(earlier):
            why = "The time is up." if earlier.kind in ("timeout", "forfeit") else "That position has another answer."
            raise HTTPException(409, why)
        return record

    async def undo(self, record: Record, position: int, token_hash: str | None) -> Record:
        """The session after going back, which may be a repeat. It takes a position too, so it races as answers do."""
        while True:
            record = await self.look(record)
            check_admitted(record, token_hash)
            if not (reply := steps.undo_of(await self.design(record.design_id), record, position)):
                return record
            if advanced := await self._advance(record, reply, time.time()):
                return advanced
            record = await self.record(record.id)

    async def end_overdue(self) -> None:
        """Finish the timed tests that people walked away from. One that cannot be finished holds up no other."""
        self._put_off = {id: until for id, until in self._put_off.items() if until > time.monotonic()}
        due = [id for id in await asyncio.to_thread(self.store.overdue, time.time()) if id not in self._put_off]
        for first in range(0, len(due), _ENDED_AT_ONCE):
            await asyncio.gather(*map(self._end, due[first : first + _ENDED_AT_ONCE]))

    async def close(self) -> None:
        await self.committer.close()
        for thread in self._threads.values():
            thread.shutdown()
        self.store.engine.dispose()

    async def _end(self, id: str) -> None:
        try:
            if record := await self.find(id):
                await self.look(record)
        except Exception:
            self._put_off[id] = time.monotonic() + _PUT_OFF_SECONDS
            logging.getLogger("stopwise.server").exception("time-out failed", extra={"fields": {"session": id}})

    async def _advance(self, record: Record, reply: steps.Reply | None, now: float) -> Record | None:
        """None if another request got there first."""
        # Taking the live session out means that no other request can touch it, and that a failed write discards it.
        known, live = self._remembered.pop(record.id, (None, None))
        if known and _STATE(known) != _STATE(record):
            live = None
        design = await self.design(record.design_id)
        advanced, live = await self.compute(record.design_id, steps.advance, design, record, live, reply, now)
        return self._remember(advanced, live) if await self.committer.commit(Write(advanced, record.position)) else None

    def _remember(self, record: Record, live: Session) -> Record:
        if live.result is None:
            self._remembered[record.id] = (record, live)
            if len(self._remembered) > _MOST_REMEMBERED:
                self._remembered.popitem(last=False)
        return record
