"""Options that several commands share are declared once, and spread into each command's signature."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, get_args, get_origin

import typer
from typer.core import TyperCommand

COMMON = "Common options"


@dataclasses.dataclass(frozen=True)
class From:
    """Marks a parameter that receives, as a dictionary, those of a model's settings that were given as options."""

    model: Any
    headings: tuple[str, ...] = ()

    def fields(self) -> list[dataclasses.Field[Any]]:
        offered = [field for field in dataclasses.fields(self.model) if field.metadata.get("option")]
        return [field for field in offered if not self.headings or field.metadata["option"].heading in self.headings]

    def parameters(self) -> list[inspect.Parameter]:
        parameters = []
        for field in self.fields():
            option = field.metadata["option"]
            help = option.help or field.metadata["help"]
            declared = typer.Option(
                option.flag or f"--{field.name.replace('_', '-')}",
                help=f"{help} Repeatable." if get_origin(option.kind) is list else help,
                metavar=None if option.kind is bool else option.metavar,
                show_default=False,
                rich_help_panel=option.heading,
            )
            parameters.append(_parameter(field.name, Annotated[option.kind | None, declared], None))
        return parameters

    def gathered(self, values: dict[str, Any]) -> dict[str, Any]:
        chosen = {}
        for field in self.fields():
            parse, value = field.metadata["option"].parse, values[field.name]
            if value is not None:
                chosen[field.name] = parse(value) if parse else value
        return chosen


def _parameter(name: str, annotation: Any, default: Any) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer a dataclass or a `From` as one option per field, and hand the command their values together."""
    groups: dict[str, Any] = {}
    parameters: dict[str, inspect.Parameter] = {}
    declared = inspect.signature(command).parameters
    for name, parameter in declared.items():
        group = next((each for each in get_args(parameter.annotation) if isinstance(each, From)), parameter.annotation)
        if isinstance(group, From):
            groups[name], spread = group, group.parameters()
        elif dataclasses.is_dataclass(group):
            groups[name], spread = (
                group,
                [_parameter(each.name, each.type, each.default) for each in dataclasses.fields(group)],
            )
        else:
            spread = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)]
        parameters |= {each.name: each for each in spread}

    def gathered(group: Any, values: dict[str, Any]) -> Any:
        if isinstance(group, From):
            return group.gathered(values)
        return group(**{field.name: values[field.name] for field in dataclasses.fields(group)})

    @functools.wraps(command)
    def run(**values: Any) -> None:
        command(**{name: gathered(groups[name], values) if name in groups else values[name] for name in declared})

    run.__signature__ = inspect.Signature(list(parameters.values()))  # type: ignore[attr-defined]
    run.__annotations__ = {name: parameter.annotation for name, parameter in parameters.items()}
    return run


class Command(TyperCommand):
    """Lists its options under their headings. Those without one are the common ones, and come first."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], COMMON: []}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                heading = getattr(parameter, "rich_help_panel", None) or COMMON
                sections.setdefault("Arguments" if parameter.param_type_name == "argument" else heading, []).append(
                    record
                )
        for heading, records in sections.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)


def given(group: Any, *without: str) -> dict[str, Any]:
    """The options of a group that the user set."""
    return {name: value for name, value in vars(group).items() if value is not None and name not in without}
