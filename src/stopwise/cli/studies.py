"""The commands for research: forecasts, replications and factorial studies."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import typer

import stopwise as sw
from stopwise.cli import outputs
from stopwise.cli.groups import Without, given
from stopwise.cli.inputs import Inputs
from stopwise.cli.options import OutputOptions, Plugins, RunOptions, Seed, StudyOptions, Target, option


@dataclass
class ForecastOptions(StudyOptions):
    target: Target = None
    methods: Annotated[
        list[str] | None, option("mi, mpwi-n, mpwi-u (the default three) or curtail. Repeatable.", "NAME", "--method")
    ] = None
    alpha: Annotated[float, option("The level of the forecast's test. [default: 0.05]", "SHARE")] = 0.05
    start: Annotated[int, option("The first item after which it is judged. [default: 5]", "N")] = 5


def forecast(
    *,
    inputs: Annotated[Inputs, Without({"responses", "reading"})],
    options: ForecastOptions,
    output: OutputOptions,
) -> None:
    """Judge the forecasts behind curtailment on a bank.

    It gives full-length tests, and holds the forecast made after each item against what then happened.

    Examples:
      stopwise forecast bank.csv --target 0.3 --report forecasts.html
      stopwise forecast bank.csv --method curtail --method mpwi-u --max-items 12
    """
    design = inputs.read()
    results = outputs.ResultOutput("forecast", output, inputs.files(design), sw.ForecastEvaluation)
    judged = sw.evaluate_forecasts(design, **given(options))
    results.hand_over(judged, judged.methods.heading())


def replicate(
    *,
    study: Annotated[str, typer.Argument(help="babcock-weiss-2012 or tai-2025.")],
    draws: Annotated[int, option("How often to redraw the banks. [default: 5]", "N")] = 5,
    seed: Seed = 1,
    examinees: Annotated[int, option("How many at each true theta. [default: 1000]", "N")] = 1_000,
    output: OutputOptions,
    running: RunOptions,
) -> None:
    """Run a published study again, beside its own results.

    The papers' banks are not available, so banks are drawn as the papers describe.

    Examples:
      stopwise replicate babcock-weiss-2012 --report replication.html
      stopwise replicate tai-2025 --draws 50 --out tables
    """
    results = outputs.ResultOutput("replicate", output, (), sw.Replication)
    replication = sw.replicate(study, draws=draws, seed=seed, examinees=examinees, **given(running))
    results.hand_over(replication, [replication.study])


@dataclass
class FactorialOptions(RunOptions):
    checkpoints: Annotated[Path | None, option("Where to keep finished cells. [default: by the file]", "DIR")] = None


def factorial(
    *,
    file: Annotated[Path, typer.Argument(help="A TOML file that names the banks, rules and factors.")],
    plugin: Plugins = None,
    output: OutputOptions,
    running: FactorialOptions,
) -> None:
    """Cross banks, estimators, selectors and rules in one study.

    An interrupted study resumes when it is run again. If --out names a .csv file, the summary alone is written.

    Examples:
      stopwise factorial study.toml --out results --report study.html
      stopwise factorial study.toml --out summary.csv
    """
    from stopwise.design.saving import LoadedFile

    inputs = [*LoadedFile.at(file).files(), *(plugin or ())]
    summary = outputs.table_file("factorial", output, inputs, "summary")
    one_file = summary and summary.path == output.out
    results = outputs.ResultOutput("factorial", replace(output, out=None) if one_file else output, inputs, sw.Factorial)
    notes: list[str] = []
    study = sw.run_study_file(file, full=True, notify=notes.append, **given(running))
    results.hand_over(study, [f"{file.name}: {study.summary.height:,} rows", *notes])
    if one_file:
        outputs.write(summary, study.summary)
