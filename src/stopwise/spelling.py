"""Messages name a setting, and the front end spells it: `max_items=20` in Python, `--max-items 20` in a shell."""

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
