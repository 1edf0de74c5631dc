"""Progress as plain lines, for a command that takes minutes when standard error is a file or a pipe."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from stopwise.cli import terminal

_LOOK_EVERY, _REPEAT_AFTER = 0.5, 15


class ProgressLog:
    """Writes a line when the work has changed, and every so often while it has not."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._began = clock, clock()
        self._doing, self._done = "Reading and preparing", 0
        self._said, self._said_at = "", 0

    def __call__(self, done: int, taken_on: int) -> None:
        self._done += done

    def describe(self, doing: str) -> None:
        self._doing = doing

    def write_if_due(self) -> None:
        doing, elapsed = self._doing, int(self._clock() - self._began)
        if doing != self._said or elapsed - self._said_at >= _REPEAT_AFTER:
            self._said, self._said_at = doing, elapsed
            count = f" ({self._done:,} examinees so far)" if self._done else ""
            terminal.note(f"{elapsed // 60}:{elapsed % 60:02} {doing}{count}")


@contextmanager
def progress_shown() -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal, and lines anywhere else. A run that is over at once shows neither."""
    log, finished = ProgressLog(), threading.Event()

    def keep_writing() -> None:
        while not (finished.wait(_LOOK_EVERY) or sys.stderr.isatty()):
            log.write_if_due()

    writer = threading.Thread(target=keep_writing, daemon=True)
    writer.start()
    try:
        with terminal.progress_bar() as bar:
            yield bar or log
    finally:
        finished.set()
        writer.join()
