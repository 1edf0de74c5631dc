"""The shared options. They carry the names of the Python arguments."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer


def option(help: str, metavar: str | None = None, *names: str) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, show_default=False)


BankArgument = Annotated[
    str | None, typer.Argument(help="An item bank or a design file; by default a made-up bank.", show_default=False)
]
Target = Annotated[float | None, option("The standard error to be reached.", "SE")]
ResponsesFile = Annotated[str | None, option("Recorded answers to use instead of simulated ones.", "FILE")]
Seed = Annotated[int, option("The same seed gives the same results. [default: 1]", "N")]
Plugins = Annotated[list[Path] | None, option("A Python file that registers rules of your own.", "FILE")]
Force = Annotated[bool, option("Replace files that are in the way, but never an input or a database.", None, "--force")]


@dataclass
class BankOptions:
    design: Annotated[Path | None, option("A design file; other options override it.", "FILE")] = None
    model: Annotated[str | None, option("logistic, graded, gpcm or nominal, if the file does not say.", "NAME")] = None
    D: Annotated[float | None, option("The scaling constant, 1 or 1.7, if the file does not say.", "NUMBER", "--D")] = (
        None
    )
    form: Annotated[
        str | None, option("What the b or d columns are: difficulty, intercept, minus or plus.", "NAME")
    ] = None
    padding: Annotated[
        str | None, option("zero if trailing zeros only fill a row; blank if they are real.", "NAME")
    ] = None
    column: Annotated[
        list[str] | None, option("Which column holds what, as in a=SLOPE. Repeatable.", "ROLE=HEADING")
    ] = None
    where: Annotated[list[str] | None, option("Keep only matching rows. Repeatable.", "COLUMN=VALUE")] = None
    attributes: Annotated[str | None, option("A table of item attributes or wording.", "FILE")] = None
    passages: Annotated[str | None, option("A table of passage attributes.", "FILE")] = None
    steps: Annotated[str | None, option("Winsteps' step file, for rating items.", "FILE")] = None
    keys: Annotated[str | None, option("letter or text, if a key could be either.", "NAME")] = None
    bars: Annotated[str | None, option("text or separators, for bars within an option's brackets.", "NAME")] = None
    ignore: Annotated[list[str] | None, option("A column to leave unused. Repeatable.", "HEADING")] = None
    plugin: Plugins = None


@dataclass
class ScoringOptions:
    estimator: Annotated[str | None, option("eap (default), map, ml or wle.", "NAME")] = None
    standard_error: Annotated[str | None, option("From expected (default) or observed information.", "NAME")] = None
    prior: Annotated[str | None, option("normal(0,1) (default) or uniform(lo,hi).", "TEXT")] = None
    theta_range: Annotated[tuple[float, float] | None, option("The range of estimates. [default: -6 6]", "LO HI")] = (
        None
    )
    scale: Annotated[tuple[float, float] | None, option("The reporting scale, such as 50 10.", "MEAN SD")] = None


@dataclass
class TestOptions:
    min_items: Annotated[int | None, option("[default: 10 for right/wrong banks, otherwise 4]", "N")] = None
    max_items: Annotated[int | None, option("[default: 30]", "N")] = None
    selector: Annotated[
        str | None, option("info (default), mlwi, mpwi, mei, mepv, kl, klp, difficulty, random, cut.", "NAME")
    ] = None
    ml_fallback: Annotated[str | None, option("Until the answers are mixed: map (default) or step.", "NAME")] = None
    final_estimator: Annotated[str | None, option("Another estimator for the reported score.", "NAME")] = None
    start_theta: Annotated[float | None, option("Where the first item is aimed.", "THETA")] = None
    first_items: Annotated[str | None, option("Items that open every test.", "ID,ID")] = None
    quadrature: Annotated[int | None, option("Points for the selectors' integrals.", "N")] = None
    exposure: Annotated[
        str | None, option("randomesque(5), progressive, sympson_hetter(0.25), eligibility(0.25).", "TEXT")
    ] = None
    blueprint: Annotated[str | None, option("A table of constraints in TestDesign's layout.", "FILE")] = None
    content: Annotated[str | None, option("Target shares, as in area:algebra=0.6,geometry=0.4.", "TEXT")] = None
    enemies: Annotated[
        list[str] | None, option("Items that exclude each other, or an attribute. Repeatable.", "ID,ID")
    ] = None
    pretest: Annotated[str | None, option("Unscored items.", "ID,ID")] = None
    pretest_count: Annotated[int | None, option("How many of them each examinee gets.", "N")] = None
    cut: Annotated[list[float] | None, option("A cut score on the theta scale. Repeatable.", "THETA")] = None


@dataclass
class ResponseOptions:
    first_category: Annotated[int | None, option("Whether recorded answers count from 0 or 1.", "N")] = None
    missing: Annotated[list[str] | None, option("A value that means no answer. Repeatable.", "VALUE")] = None
    reverse: Annotated[str | None, option("Items whose recorded categories run the other way.", "ID,ID")] = None
    unanswered: Annotated[str | None, option("Whether a blank is missing (default) or wrong.", "NAME")] = None
    no_check_fit: Annotated[bool, option("Go on even if another reading fits far better.", None, "--no-check-fit")] = (
        False
    )


@dataclass
class PeopleOptions:
    examinees: Annotated[int | None, option("How many to simulate.", "N")] = None
    population: Annotated[
        str | None, option("normal(0,1) (default), uniform(lo,hi) or grid(lo,hi,points).", "TEXT")
    ] = None
    seed: Seed = 1


@dataclass
class RunOptions:
    threads: Annotated[int | None, option("[default: one for each core]", "N")] = None
    scheduler: Annotated[str | None, option("Run on the Dask cluster at this address.", "ADDRESS")] = None


@dataclass
class TableOptions:
    out: Annotated[Path | None, option("Write the tables into this folder as CSV.", "DIR")] = None
    json: Annotated[bool, option("Print one JSON object and nothing else.", None, "--json")] = False
    force: Force = False


@dataclass
class OutputOptions(TableOptions):
    report: Annotated[Path | None, option("Write a self-contained report.", "FILE.html")] = None
    figures: Annotated[str | None, option("Also write the figures into --out: svg, png or pdf.", "FORMAT")] = None
