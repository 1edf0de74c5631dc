"""The shared options. They carry the names of the Python arguments."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from stopwise.cli.groups import From
from stopwise.design.settings import CONSTRAINTS, SCORING, TEST, TRAITS, Settings
from stopwise.files import options as files

EXAMINEES, RUNNING, OUTPUT = "Examinees", "Where it runs", "Output"


def option(help: str, metavar: str | None = None, *names: str, heading: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, show_default=False, rich_help_panel=heading)


BankArgument = Annotated[
    str | None,
    typer.Argument(
        help="An item bank, a design file, or TRAIT=FILE,TRAIT=FILE. By default a made-up bank; also demo:traits.",
        show_default=False,
    ),
]
Target = Annotated[float | None, option("The standard error to be reached.", "SE")]
ResponsesFile = Annotated[str | None, option("Recorded answers to use instead of simulated ones.", "FILE")]
Seed = Annotated[int, option("The same seed gives the same results. [default: 1]", "N", heading=EXAMINEES)]
Plugins = Annotated[list[Path] | None, option("A Python file that registers your own rules or selectors.", "FILE")]
Force = Annotated[
    bool,
    option("Replace files that are in the way, but never an input or a database.", None, "--force", heading=OUTPUT),
]


@dataclass
class Sources:
    design: Annotated[Path | None, option("A design file; other options override it.", "FILE")] = None
    plugin: Plugins = None


BankOptions = Annotated[dict[str, Any], From(files.BankOptions)]
ResponseOptions = Annotated[dict[str, Any], From(files.ResponseOptions)]
ScoringOptions = Annotated[dict[str, Any], From(Settings, (SCORING,))]
TestOptions = Annotated[dict[str, Any], From(Settings, (TEST, CONSTRAINTS, TRAITS))]


@dataclass
class PeopleOptions:
    examinees: Annotated[int | None, option("How many to simulate.", "N", heading=EXAMINEES)] = None
    population: Annotated[
        str | None, option("normal(0,1) (default), uniform(lo,hi) or grid(lo,hi,points).", "TEXT", heading=EXAMINEES)
    ] = None
    seed: Seed = 1


@dataclass
class RunOptions:
    threads: Annotated[int | None, option("[default: one for each core]", "N", heading=RUNNING)] = None
    scheduler: Annotated[str | None, option("Run on the Dask cluster at this address.", "ADDRESS", heading=RUNNING)] = (
        None
    )


@dataclass
class TableOptions:
    out: Annotated[Path | None, option("Write the tables into this folder as CSV.", "DIR", heading=OUTPUT)] = None
    json: Annotated[bool, option("Print one JSON object and nothing else.", None, "--json", heading=OUTPUT)] = False
    force: Force = False


@dataclass
class OutputOptions(TableOptions):
    report: Annotated[Path | None, option("Write a self-contained report.", "FILE.html")] = None
    figures: Annotated[
        str | None, option("Also write the figures into --out: svg, png or pdf.", "FORMAT", heading=OUTPUT)
    ] = None
