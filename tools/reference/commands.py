"""The page of commands and their options."""

import re
import textwrap

import typer

from stopwise.cli import app
from stopwise.cli.groups import From
from stopwise.cli.help import JOBS
from stopwise.design.settings import Settings
from stopwise.files.options import BankOptions, ResponseOptions
from tools.reference.docstrings import limits, lists_of
from tools.reference.markdown import code, filled, inline, listing, paragraphs, table

_INTRODUCTION = """`stopwise COMMAND --help` shows a command's main options, and `--help-all` shows every one. An option
has the name of the Python argument and of the key in a [design file](design-file.md), with dashes for underscores.
[Columns](columns.md) describes the tables that the commands write."""


def blocks():
    commands = typer.main.get_command(app).commands
    yield "# Commands"
    yield filled(_INTRODUCTION)
    yield table(
        ("Job", "Command", "What it does"),
        [
            (job if name == names[0] else "", f"[`{name}`](#{name})", commands[name].get_short_help_str(200))
            for job, names in JOBS.items()
            for name in names
        ],
    )
    shared = {own.heading: {} for own, _ in _settings().values()}
    for names in JOBS.values():
        for name in names:
            yield from _command(commands[name], shared)
    yield "## Shared options"
    for heading, rows in shared.items():
        yield f"### {heading}"
        yield table(("Option", "Meaning"), rows.values())


def _settings():
    """Each setting's option, and what its class says of it."""
    models = (Settings, BankOptions, ResponseOptions)
    return {
        own.flag: (own, limits(model).get(name, "")) for model in models for name, own in From(model).options.items()
    }


def _row(record, more=""):
    usage, help = record
    help = re.sub(r"\[env var: (\w+); ", r"The variable \1 sets it too. [", help)
    help = re.sub(r"\[default: (.*)\]$", r"By default, \1.", help)
    return code(usage), inline(f"{help} {more}")


def _command(command, shared):
    """Its settings go into `shared`, by heading, and only its main ones are shown here too."""
    description, _, examples = command.help.partition("Examples:")
    context, settings = typer.Context(command), _settings()
    sections = command.sections(context)
    arguments = [(code(each.name.upper()), inline(each.help)) for each in command.arguments()]
    yield f"## `{command.name}`"
    yield paragraphs(description)
    yield listing(textwrap.dedent(examples).strip())
    yield table(("Argument or main option", "Meaning"), [*arguments, *map(_row, sections.pop("Options"))])

    further, headings = [record for records in sections.values() for record in records], {}
    for each in command.params:
        own, more = settings.get(each.opts[0], (None, ""))
        if own and own.heading == each.rich_help_panel and each.help.startswith(own.help):
            record, heading = each.get_help_record(context), own.heading.lower()
            shared[own.heading][own.flag] = _row(record, more)
            headings[heading] = f"[{heading}](#{heading.replace(' ', '-')})"
            further = [other for other in further if other != record]
    yield table(("Further option", "Meaning"), map(_row, further))
    if headings:
        yield filled(f"It also takes these shared options: {', '.join(headings.values())}.")
    for section in lists_of(command.name):
        yield from section.blocks("Name")
