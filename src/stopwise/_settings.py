"""Declaring a setting once, for Python, for design files and for the command line.

The declarations are plain dataclasses that import nothing heavy, because `--help` reads them.
"""

import dataclasses
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from stopwise._checks import suggestion
from stopwise.errors import DesignError

P = ParamSpec("P")
F = TypeVar("F", bound=Callable[..., Any])
Returned = TypeVar("Returned")


@dataclass(frozen=True)
class Option:
    """How the command line takes a setting.

    Attributes:
        heading: Under which `--help` lists it.
        kind: The type that is typed; a list if the option can be repeated.
        parse: From what was typed to the setting's value.
        flag: If it is not the setting's name with dashes.
        help: If it is not the setting's own.
    """

    heading: str
    metavar: str = "NAME"
    kind: Any = str
    parse: Callable[[Any], Any] | None = None
    flag: str | None = None
    help: str | None = None


def setting(
    default: Any, help: str, option: Option | None = None, check: Callable[[str, Any], Any] | None = None
) -> Any:
    """A dataclass field. `check` gets its name and any value but None, and returns the value to keep."""
    metadata = {"help": help, "option": option, "check": check}
    if callable(default):
        return dataclasses.field(default_factory=default, metadata=metadata)
    return dataclasses.field(default=default, metadata=metadata)


class Checked:
    """A frozen dataclass of settings, each checked on its own when it is made."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(cast(Any, self)):
            value, check = getattr(self, field.name), field.metadata.get("check")
            if check and value is not None:
                object.__setattr__(self, field.name, check(field.name, value))


def names_of(model: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(model)]


def made(model: type[Returned], owner: str, given: dict[str, Any], kind: str = "setting") -> Returned:
    """The model from keyword arguments, in which None means the default."""
    known = names_of(model)
    for name in given.keys() - set(known):
        raise DesignError(f"{owner} has no {kind} {name}.{suggestion(name, known)}")
    return model(**{name: value for name, value in given.items() if value is not None})


def taking(model: Callable[P, Any]) -> Callable[[Callable[..., None]], Callable[Concatenate[Any, Any, P], None]]:
    """Like `listing`, for `__init__(self, first, **settings)`, where editors can complete the names too."""
    return listing(model)


def listing(*models: Any) -> Callable[[F], F]:
    """Show `help` and notebooks the models' fields in place of a function's `**options`."""

    def decorate(function: Any) -> Any:
        own = inspect.signature(function)
        parameters = {each.name: each for each in own.parameters.values() if each.kind is not each.VAR_KEYWORD}
        lines = []
        for model in models:
            for field in dataclasses.fields(model):
                if field.name not in parameters:
                    parameters[field.name] = inspect.signature(model).parameters[field.name]
                    lines.append(f"    {field.name}: {field.metadata['help']}")
        function.__signature__ = own.replace(parameters=list(parameters.values()))
        function.__doc__ = "\n".join([inspect.getdoc(function) or "", "", "Keyword Args:", *lines])
        return function

    return decorate


def ids(text: str) -> list[str]:
    return [id.strip() for id in text.split(",") if id.strip()]


def pairs(texts: list[str]) -> dict[str, list[str]]:
    """The values for each name in texts such as NAME=VALUE."""
    found: dict[str, list[str]] = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals:
            raise DesignError(f"Expected NAME=VALUE, not {text!r}.")
        found.setdefault(name.strip(), []).append(value.strip())
    return found
