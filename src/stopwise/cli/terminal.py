"""What appears in the terminal: tables, progress and notices."""

import io
import os
import re
import shutil
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stopwise.report.core.display import DisplayTable


def printable(text: str) -> str:
    """Without the control characters by which a file's text could steer a terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)


def say(*lines: str) -> None:
    # Windows gives a file or a pipe a code page that lacks most letters.
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    with reader_may_leave():
        for line in lines:
            print(printable(line))


@contextmanager
def reader_may_leave() -> Iterator[None]:
    """A reader such as `head` closes the pipe, and the command must still write its files."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def note(*lines: str) -> None:
    """On standard error, apart from any data that is printed."""
    for line in lines:
        print(printable(line), file=sys.stderr)


def _wrapped(text: str) -> str:
    width = min(shutil.get_terminal_size().columns, 100) if sys.stdout.isatty() else 100
    return "\n".join(textwrap.fill(line, width, break_on_hyphens=False) for line in text.split("\n"))


def show(digest: "DisplayTable | str") -> None:
    if isinstance(digest, str):
        say("", _wrapped(digest))
        return
    say("", replace(digest, preface=_wrapped(digest.preface)).text())
    if digest.hidden_rows:
        say(f"... and {digest.hidden_rows:,} more rows")


def announce_compiling() -> None:
    """Say once why the first run is slow. Numba reports a compilation only when its cache has no answer."""
    from numba.core import event

    say_once = cache(partial(note, "Compiling for this machine: up to 20 seconds, and only this once."))

    class Notice(event.Listener):  # type: ignore[misc]
        def on_start(self, _: Any) -> None:
            say_once()

        def on_end(self, _: Any) -> None:
            pass

    event.register("numba:compile", Notice())
