"""Saying what to install when an optional library is missing."""

from collections.abc import Iterator
from contextlib import contextmanager

from stopwise.errors import StopwiseError


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise StopwiseError(
            f"{purpose} needs the extra '{extra}' ({error.name} is missing). "
            f'In your copy of Stopwise, run: pip install ".[{extra}]"'
        ) from None
