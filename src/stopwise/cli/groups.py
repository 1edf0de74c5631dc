"""Options that several commands share are declared once, as a group, and spread into each command's signature.

A group is a dataclass of options and further groups, or a dictionary marked with `From`.
"""

import dataclasses
import functools
from collections.abc import Callable
from inspect import Parameter, Signature, signature
from typing import Annotated, Any, get_args, get_origin

import typer

Parameters = dict[str, Parameter]


def option(help: str, metavar: str | None = None, *names: str, heading: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, show_default=False, rich_help_panel=heading)


class From:
    """Marks a dictionary that receives those of a model's settings that were given, under any of the headings."""

    def __init__(self, model: Any, *headings: str) -> None:
        self.options = {
            field.name: dataclasses.replace(
                own, flag=own.flag or f"--{field.name.replace('_', '-')}", help=own.help or field.metadata["help"]
            )
            for field in dataclasses.fields(model)
            if (own := field.metadata["option"]) and (not headings or own.heading in headings)
        }

    def parameters(self) -> Parameters:
        parameters = {}
        for name, own in self.options.items():
            help = f"{own.help} Repeatable." if get_origin(own.kind) is list else own.help
            annotation = Annotated[own.kind | None, option(help, own.metavar, own.flag, heading=own.heading)]  # type: ignore[name-defined]
            parameters[name] = Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        return parameters

    def gathered(self, values: dict[str, Any]) -> dict[str, Any]:
        return {
            name: own.parse(value) if own.parse else value
            for name, own in self.options.items()
            if (value := values.get(name)) is not None
        }


class Without(frozenset[str]):
    """Marks a group, with the names of the fields that this command does not offer."""


def _kind(parameter: Parameter) -> tuple[Any, Any]:
    """Its type, and what it is annotated with."""
    annotation = parameter.annotation
    return get_args(annotation) if get_origin(annotation) is Annotated else (annotation, None)


def _spread(function: Any, without: Any = None) -> Parameters:
    """A parameter for each option. Of two with one name, the later is kept."""
    parameters: Parameters = {}
    for name, parameter in signature(function).parameters.items():
        kind, mark = _kind(parameter)
        if without and name in without:
            continue
        if isinstance(mark, From):
            parameters |= mark.parameters()
        elif dataclasses.is_dataclass(kind):
            parameters |= _spread(kind, mark)
        else:
            parameters[name] = parameter.replace(kind=parameter.KEYWORD_ONLY)
    return parameters


def _called(function: Any, values: dict[str, Any]) -> Any:
    arguments: dict[str, Any] = {}
    for name, parameter in signature(function).parameters.items():
        kind, mark = _kind(parameter)
        if isinstance(mark, From):
            arguments[name] = mark.gathered(values)
        else:
            arguments[name] = _called(kind, values) if dataclasses.is_dataclass(kind) else values.get(name)
    return function(**arguments)


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the groups' options one by one, and hand the command their values together."""

    @functools.wraps(command)
    def run(**values: Any) -> None:
        _called(command, values)

    parameters = _spread(command)
    run.__signature__ = Signature(list(parameters.values()))  # type: ignore[attr-defined]
    run.__annotations__ = {name: parameter.annotation for name, parameter in parameters.items()}
    return run


def given(group: Any) -> dict[str, Any]:
    """The options of a group that the user set."""
    return {name: value for name, value in vars(group).items() if value is not None}
