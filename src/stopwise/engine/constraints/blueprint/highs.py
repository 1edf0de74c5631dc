"""Running HiGHS beside whatever else in the process uses it, and within reach of Ctrl-C."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any

import highspy


@contextmanager
def own_scheduler() -> Iterator[None]:
    """Begin and end without a scheduler on this thread.

    The first run on a thread makes one, and HiGHS then refuses every model that asks for another number of threads.
    Dropping it costs its owner nothing, since any run makes a new one.
    """
    highspy.Highs.resetGlobalScheduler(True)
    try:
        yield
    finally:
        highspy.Highs.resetGlobalScheduler(True)


def run_interruptibly(model: Any) -> None:
    """Solve an integer model. Python hears Ctrl-C only while its main thread is free, so that thread only waits."""

    def run() -> None:
        with own_scheduler():
            model.run()

    if threading.current_thread() is not threading.main_thread():
        run()
        return
    abandoned = threading.Event()
    model.cbMipInterrupt.subscribe(lambda event: event.interrupt(abandoned.is_set()))
    pool = ThreadPoolExecutor(1)
    try:
        running = pool.submit(run)
        while not running.done():
            wait([running], timeout=0.05)  # A wait without end can sleep through a signal.
        running.result()
    finally:
        abandoned.set()
        pool.shutdown(wait=False)
