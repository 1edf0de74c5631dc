"""Running a job's blocks on threads or on a Dask cluster, and merging their sums in order."""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from stopwise._checks import whole
from stopwise.engine.block import Block, Examinees
from stopwise.engine.cancellation import watch
from stopwise.engine.plan import Plan
from stopwise.progress import working

Sums = dict[Any, Any]
"""What a block returns: whole-number arrays, which add exactly in any order, lists, which join, and more sums."""

Progress = Callable[[int, int], None]
"""Told how many more examinees are done, and how many more have been taken on."""

_SMALLEST_BLOCK = 250
_BLOCKS_PER_REMOTE_TASK = 32


Job = Callable[[int, int], Sums]
"""Tests one block, given its first examinee and how many it has."""


def merge(total: Sums, part: Sums) -> Sums:
    for key, value in part.items():
        if isinstance(value, dict):
            merge(total.setdefault(key, {}), value)
        else:
            total[key] = total[key] + value if key in total else value
    return total


def run_span(job: Job, block_size: int, first: int, count: int) -> Sums:
    """Run some examinees, a block at a time."""
    total: Sums = {}
    for start, size in _spans(first, count, math.ceil(count / block_size)):
        merge(total, job(start, size))
    return total


def _spans(first: int, count: int, parts: int) -> Iterator[tuple[int, int]]:
    for part in range(parts):
        start, stop = count * part // parts, count * (part + 1) // parts
        yield first + start, stop - start


def available_threads(asked: int | None = None) -> int:
    """As many as the user asked for, or else one for each core."""
    if asked is not None:
        return whole("threads", asked, most=1024)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Workers:
    """Where blocks run. Results are the same wherever that is.

    Attributes:
        stage: The part of a longer task that its jobs belong to, for the display.
    """

    threads: int
    client: Any = None
    progress: Progress | None = None
    stage: str = ""

    def run(self, job: Job, plan: Plan, size: int, doing: str = "Testing") -> Sums:
        """For so many examinees. The user's `progress` is told or else the display says what this is `doing`."""
        if self.progress:
            self.progress(0, size)
        span = plan.block_size * (_BLOCKS_PER_REMOTE_TASK if self.client else 1)
        # A whole number of rounds, so that no thread idles at the end.
        parts = self.threads * math.ceil(size / span / self.threads)
        parts = min(parts, math.ceil(size / min(_SMALLEST_BLOCK, plan.block_size)))
        total: Sums = {}
        run = partial(run_span, job, plan.block_size)
        step = working(f"{self.stage}: {doing}".removeprefix(": "), size, shown=not self.progress)
        with step as advance, self._submitter(run, plan, parts) as submit:
            submitted = ((count, submit(first, count)) for first, count in _spans(0, size, parts))
            # The workers stay fed, and only a few results are held, so that memory stays flat.
            queue = deque(islice(submitted, 3 * self.threads))
            while queue:
                queue.extend(islice(submitted, 1))
                count, future = queue.popleft()
                # Polars makes waits resume after a signal, so one without a time-out would sleep through Ctrl-C.
                while not self.client and not future.done():
                    wait([future], timeout=0.1)
                merge(total, future.result())
                advance(count)
                if self.progress:
                    self.progress(count, 0)
        return total

    @contextmanager
    def _submitter(self, job: Job, plan: Plan, parts: int) -> Iterator[Callable[[int, int], Any]]:
        if self.client:
            from stopwise.simulation.cluster import remote_submitter

            yield remote_submitter(self.client, job)
            return
        # One first item builds the tables that the blocks share, or each thread would build its own.
        Block.start(plan, Examinees(np.zeros(1, np.uint64))).next_items()
        cancelled = threading.Event()
        pool = ThreadPoolExecutor(min(self.threads, parts), initializer=watch, initargs=(cancelled,))
        try:
            yield lambda first, count: pool.submit(job, first, count)
        finally:
            cancelled.set()
            pool.shutdown(wait=False, cancel_futures=True)


@contextmanager
def workers(threads: int | None = None, scheduler: Any = None, progress: Progress | None = None) -> Iterator[Workers]:
    """Threads on this machine, or the cluster at a scheduler's address or behind a Dask client."""
    if scheduler is None:
        yield Workers(available_threads(threads), None, progress)
        return
    from stopwise.simulation.cluster import connected

    with connected(scheduler) as client:
        yield Workers(max(1, sum(client.nthreads().values())), client, progress)
