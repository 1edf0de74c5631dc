"""What a long job shows while it runs, in Python and on the command line alike.

It goes to standard error: one line that is rewritten on a terminal, and now and then a new one anywhere else.
"""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

_LOOK_EVERY, _FIRST_LINE_AFTER, _LINE_EVERY = 0.5, 3, 15  # In seconds.


class _Display(threading.Thread):
    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.steps: list[str] = []
        self.began, self.finished = time.monotonic(), threading.Event()

    def line(self) -> str:
        minutes, seconds = divmod(int(time.monotonic() - self.began), 60)
        return f"{minutes}:{seconds:02} {': '.join(self.steps).capitalize()}"

    def run(self) -> None:
        if self.finished.wait(_LOOK_EVERY):
            return
        from rich import console, live, text

        terminal = console.Console(stderr=True, force_jupyter=False)
        if terminal.is_interactive:
            with live.Live(
                console=terminal, transient=True, redirect_stdout=False, get_renderable=lambda: text.Text(self.line())
            ):
                self.finished.wait()
        pause = _FIRST_LINE_AFTER - _LOOK_EVERY
        while not self.finished.wait(pause):
            print(self.line(), file=sys.stderr, flush=True)
            pause = _LINE_EVERY

    def end(self) -> None:
        self.finished.set()
        self.join()


_CURRENT: ContextVar[_Display | None] = ContextVar("display", default=None)


@contextmanager
def working(doing: str, total: int = 0, shown: bool = True) -> Iterator[Callable[[int], None]]:
    """Name a job, or a step within one. It also serves as a decorator.

    It yields a function to be told how many more of the `total` are done. A step that is not `shown` ends the display.
    """
    with ExitStack() as afterwards:
        if (display := _CURRENT.get()) is None:
            display = _Display()
            afterwards.callback(_CURRENT.reset, _CURRENT.set(display))
            display.start()
            afterwards.callback(display.end)
        if not shown:
            display.end()
        steps, place, done = display.steps, len(display.steps), 0
        steps.append(doing)
        afterwards.callback(steps.pop)

        def advance(count: int) -> None:
            nonlocal done
            done += count
            steps[place] = f"{doing} ({done:,} of {total:,})"

        yield advance
