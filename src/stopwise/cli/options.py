"""The shared options, which carry the names of the Python arguments, and how a message spells one."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from stopwise._checks import one_or_many
from stopwise._settings import ids
from stopwise.cli.groups import From
from stopwise.cli.groups import option as option
from stopwise.design.settings import Settings
from stopwise.files import options as files
from stopwise.spelling import for_shell

EXAMINEES, RUNNING, OUTPUT = "Examinees", "Where it runs", "Output"

Target = Annotated[str | None, option("The standard error to reach, such as 0.3, or 3pt on the reporting scale.", "SE")]
Seed = Annotated[int, option("The same seed gives the same results. [default: 1]", "N", heading=EXAMINEES)]
Threads = Annotated[int | None, option("How many to use. [default: one for each core]", "N", heading=RUNNING)]
Plugins = Annotated[
    list[Path] | None, option("A Python file with your own rules, selectors or sections. Repeatable.", "FILE")
]
ResponseOptions = Annotated[dict[str, Any], From(files.ResponseOptions)]


@dataclass
class RunOptions:
    threads: Threads = None
    scheduler: Annotated[str | None, option("A Dask cluster to run on.", "ADDRESS", heading=RUNNING)] = None


@dataclass
class StudyOptions(RunOptions):
    examinees: Annotated[int | None, option("How many examinees to simulate.", "N", heading=EXAMINEES)] = None
    population: Annotated[
        str | None,
        option("Whom to simulate: normal(0,1) (default), uniform(lo,hi) or grid(lo,hi,n).", "TEXT", heading=EXAMINEES),
    ] = None
    seed: Seed = 1


@dataclass
class TableOptions:
    out: Annotated[Path | None, option("Write the tables into this folder as CSV.", "DIR", heading=OUTPUT)] = None
    json: Annotated[bool, option("Print one JSON object and nothing else.", None, "--json", heading=OUTPUT)] = False
    force: Annotated[
        bool,
        option("Replace files that are in the way, but never an input or a database.", None, "--force", heading=OUTPUT),
    ] = False


@dataclass
class OutputOptions(TableOptions):
    report: Annotated[Path | None, option("Write a report with figures.", "FILE.html", heading=OUTPUT)] = None
    figures: Annotated[
        str | None, option("Also write the figures into --out: svg, png or pdf.", "FORMAT", heading=OUTPUT)
    ] = None


_OPTIONS = From(Settings).options | From(files.BankOptions).options | From(files.ResponseOptions).options
_FLAGS = {name: own.flag for name, own in _OPTIONS.items()} | {"stop": "--rule", "short_forms": "--short-form"}
_PAIRS = ("across", *(name for name, own in _OPTIONS.items() if own.kind == tuple[float, float]))
_JOINED_BY_COMMAS = ("items", *(name for name, own in _OPTIONS.items() if own.parse is ids))


def as_flags(settings: dict[str, Any]) -> str:
    """Quoted, so that they can be pasted into a shell."""
    return for_shell(*(word for name, value in settings.items() for word in _words(name, value)))


def _words(name: str, value: Any) -> list[Any]:
    flag = _FLAGS.get(name) or f"--{name.replace('_', '-')}"
    if value is ... or isinstance(value, bool):
        return [flag]
    if name in _PAIRS:
        return [flag, *value]
    texts = one_or_many(value)
    if isinstance(value, Mapping):
        texts = [f"{key}={each}" for key, values in value.items() for each in one_or_many(values)]
    elif name in _JOINED_BY_COMMAS:
        texts = [",".join(map(str, texts))]
    return [word for text in texts for word in (flag, text)]
