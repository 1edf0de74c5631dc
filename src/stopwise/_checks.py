"""Argument checks whose messages name the argument and the value."""

import difflib
import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from numbers import Real
from typing import Any, cast

from stopwise.errors import DesignError

MOST_ITEMS = 10_000
"""In one test."""


def number(
    name: str,
    value: object,
    *,
    above: float | None = None,
    least: float | None = None,
    below: float | None = None,
    most: float | None = None,
) -> float:
    """Return `value` as a finite float within the bounds given."""
    if isinstance(value, bool) or not isinstance(value, Real) or not abs(cast(float, value)) < 1e300:
        raise DesignError(f"{name} must be a finite number, not {value!r}.")
    found = float(value)
    bounds = [
        ("above", above, above is None or found > above),
        ("at least", least, least is None or found >= least),
        ("below", below, below is None or found < below),
        ("at most", most, most is None or found <= most),
    ]
    if not all(holds for _, _, holds in bounds):
        wanted = " and ".join(f"{word} {bound:,.16g}" for word, bound, _ in bounds if bound is not None)
        raise DesignError(f"{name} must be {wanted}, not {value}.")
    return found


def whole(name: str, value: object, *, least: int = 1, most: int | None = None) -> int:
    """Return `value` as an int within the bounds given."""
    if number(name, value, least=least, most=most) % 1:
        raise DesignError(f"{name} must be a whole number, not {value}.")
    return math.trunc(value) if isinstance(value, float) else int(str(value))


def pair(name: str, value: Any) -> tuple[float, float]:
    if isinstance(value, str | Mapping) or not isinstance(value, Collection) or len(value) != 2:
        raise DesignError(f"{name} must be two numbers, not {value!r}.")
    first, second = value
    return number(name, first), number(name, second)


def one_or_many(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def one_of(*choices: str) -> Callable[[str, object], str]:
    return partial(choice, choices=choices)


def choice(name: str, value: object, choices: Collection[str]) -> str:
    """Return `value` in lower case if it is one of `choices`."""
    word = str(value).strip().lower()
    if word not in choices:
        raise DesignError(f"{name} cannot be {value!r}.{suggestion(word, choices)} Choose from {', '.join(choices)}.")
    return word


def suggestion(word: str, choices: Collection[str]) -> str:
    """A sentence that offers the nearest of `choices`, or nothing."""
    near = difflib.get_close_matches(word, list(choices), n=1)
    return f" Did you mean {near[0]}?" if near else ""


def short_name(name: str, value: Any) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", value):
        raise DesignError(f"{name} must be up to 64 letters, digits, dots, dashes or underscores, not {value!r}.")
    return value
