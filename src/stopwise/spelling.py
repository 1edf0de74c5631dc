"""Messages name a setting, and the front end spells it: `max_items=20` in Python, `--max-items 20` in a shell."""

import re
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

Speller = Callable[[dict[str, Any]], str]
"""From settings, by their Python names, to what a user would type. A value of `...` stands for any."""


def in_python(settings: dict[str, Any]) -> str:
    return ", ".join(name if value is ... else f"{name}={value!r}" for name, value in settings.items())


_speller: ContextVar[Speller] = ContextVar("speller", default=in_python)


def spelled(*names: str, **values: Any) -> str:
    """Those settings, bare or with their values, as this user would type them."""
    return _speller.get()(dict.fromkeys(names, ...) | values)


@contextmanager
def spelling(speller: Speller) -> Iterator[None]:
    token = _speller.set(speller)
    try:
        yield
    finally:
        _speller.reset(token)


def for_shell(*words: object) -> str:
    """A command, or part of one, quoted so that it can be pasted into this system's shell."""
    quote = _quoted_for_windows if sys.platform == "win32" else shlex.quote
    return " ".join(quote(str(word)) for word in words)


def _quoted_for_windows(word: str) -> str:
    """For both cmd and PowerShell. `subprocess.list2cmdline` is for no shell, and leaves | and brackets bare."""
    if re.fullmatch(r"[\w+=:./\\-]+", word):
        return word
    # Backslashes are doubled only before a quotation mark. A doubled mark, unlike \", keeps cmd inside the quotation.
    return '"' + re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""') + '"'
