"""The text form `name(value, key=value)` of rules, populations and exposure controls. It is parsed, never evaluated."""

import ast
import dataclasses
import inspect
import re
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeVar

from stopwise._checks import choice
from stopwise.errors import DesignError

T = TypeVar("T")

MOST_NESTING = 20
NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
POINTS = rf"(?<![\w.])({NUMBER}) ?pt\b"
"""A value on the reporting scale. As an argument it is read as a word, for `Scale.read`."""
_WORD_OR_POINTS = re.compile(rf"""("[^"]*"|'[^']*')|{POINTS}""")


def parameter(check: Callable[..., Any], default: Any = dataclasses.MISSING, called: str = "", **bounds: Any) -> Any:
    """A field of a `Call`, which keeps what `check(name, value, **bounds)` returns.

    A message gives the field's name, unless it is `called` something else. In that, {0} stands for the call.
    """
    return dataclasses.field(default=default, metadata={"check": partial(check, **bounds), "called": called})


class Call:
    """A frozen dataclass that can be written as a call. Each `parameter` is checked when it is made."""

    def __post_init__(self: Any) -> None:
        for field in dataclasses.fields(self):
            if check := field.metadata.get("check"):
                called = field.metadata["called"].format(self) or field.name
                object.__setattr__(self, field.name, check(called, getattr(self, field.name)))


def syntax_tree(text: str, example: str, most_characters: int = 5_000) -> ast.expr:
    """Parse `text` as one expression."""
    if len(text) > most_characters:
        raise DesignError(f"The text has {len(text):,} characters; the limit is {most_characters:,}.")
    depth = 0
    for character in text:
        depth += (character in "([") - (character in ")]")
        if depth > MOST_NESTING:
            raise DesignError(f"Brackets can be nested at most {MOST_NESTING} deep.")
    quoted = _WORD_OR_POINTS.sub(lambda found: found[1] or repr(found[0]), " ".join(text.split()))
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(quoted, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise DesignError(f"Cannot read {text[:80]!r}. Write it like this: {example}") from None


def literal(node: ast.expr) -> Any:
    """A number, word or list of them."""
    try:
        value = node.id if isinstance(node, ast.Name) else ast.literal_eval(node)
    except (ValueError, TypeError, RecursionError):
        raise DesignError("An argument must be a number, a quoted word or a list of numbers.") from None
    return tuple(value) if isinstance(value, list) else value


def build(
    node: ast.expr,
    kind: str,
    makers: Mapping[str, Callable[..., T]],
    argument: Callable[[ast.expr], Any] = literal,
    convert: Callable[[str, str, Any], Any] = lambda name, key, value: value,
) -> T:
    """Call the maker that `node` names. A bare name is a call without arguments."""
    call = node if isinstance(node, ast.Call) else ast.Call(node, [], [])
    if not isinstance(call.func, ast.Name):
        raise DesignError(f"Expected a {kind}: one of {', '.join(makers)}.")
    name = choice(f"The {kind}", call.func.id, makers)
    positional = [argument(value) for value in call.args]
    named = {str(keyword.arg): argument(keyword.value) for keyword in call.keywords}
    signature = inspect.signature(makers[name])
    try:
        signature.bind(*positional, **named)
    except TypeError as error:
        usage = ", ".join(str(each.replace(annotation=each.empty)) for each in signature.parameters.values())
        raise DesignError(f"{name}: {error}. Write it as {name}({usage}).") from None
    positional[: len(signature.parameters)] = map(partial(convert, name), signature.parameters, positional)
    return makers[name](*positional, **{key: convert(name, key, value) for key, value in named.items()})


def parse(text: object, kind: str, makers: Mapping[str, Callable[..., T]], example: str) -> T:
    """Build the one call that `text` holds."""
    return build(syntax_tree(str(text), example), kind, makers)


def written(name: str, value: Any) -> str:
    """The call that rebuilds a dataclass. Arguments left at their default are left out."""
    arguments = [
        written_value(getattr(value, field.name))
        if field.default is dataclasses.MISSING
        else f"{field.name}={written_value(getattr(value, field.name))}"
        for field in dataclasses.fields(value)
        if field.init and getattr(value, field.name) != field.default
    ]
    return f"{name}({', '.join(arguments)})"


def written_value(value: object) -> str:
    if isinstance(value, str):
        return repr(value).replace("'", '"') if '"' not in value and "'" not in value else repr(value)
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(written_value, value))}]"
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
