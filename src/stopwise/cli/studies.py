"""The commands for research: forecasts, replications and factorial studies."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

import stopwise as sw
from stopwise.cli import outputs, terminal
from stopwise.cli.groups import Without, given
from stopwise.cli.inputs import Inputs, load_plugins
from stopwise.cli.options import OutputOptions, Plugins, RunOptions, Seed, StudyOptions, Target, option


def forecast(
    *,
    inputs: Annotated[Inputs, Without({"responses", "reading"})],
    target: Target = None,
    method: Annotated[
        list[str] | None,
        option("mi, mpwi-n, mpwi-u (the default three) or curtail. Repeatable.", "NAME"),
    ] = None,
    alpha: Annotated[float, option("The level of the forecast's test. [default: 0.05]", "SHARE")] = 0.05,
    start: Annotated[int, option("The first item after which it is judged. [default: 5]", "N")] = 5,
    study: StudyOptions,
    output: OutputOptions,
) -> None:
    """Judge the forecasts behind curtailment on a bank.

    It gives full-length tests, and holds the forecast made after each item against what then happened.

    Examples:
      stopwise forecast bank.csv --target 0.3 --report forecasts.html
      stopwise forecast bank.csv --method curtail --method mpwi-u --max-items 12
    """
    with terminal.progress_bar() as progress:
        design = inputs.read()
        results = outputs.ResultOutput("forecast", output, inputs.files(design), sw.ForecastEvaluation)
        chosen: dict[str, Any] = {"methods": method} if method else {}
        judged = sw.evaluate_forecasts(
            design, target, alpha=alpha, start=start, progress=progress, **chosen, **given(study)
        )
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
    with terminal.progress_bar() as progress:
        replication = sw.replicate(
            study, draws=draws, seed=seed, examinees=examinees, progress=progress, **given(running)
        )
    results.hand_over(replication, [replication.study])


def factorial(
    *,
    file: Annotated[Path, typer.Argument(help="A TOML file that names the banks, rules and factors.")],
    checkpoints: Annotated[
        Path | None, option("Where finished cells are kept. [default: beside the file]", "DIR")
    ] = None,
    plugin: Plugins = None,
    output: OutputOptions,
    running: RunOptions,
) -> None:
    """Cross banks, estimators, selectors and rules in one study.

    An interrupted study resumes when it is run again. If --out names a .csv file, the summary alone is written.

    Examples:
      stopwise factorial study.toml --out results --report study.html
      stopwise factorial study.toml --out summary.csv
    """
    from stopwise.design.sources import LoadedFile
    from stopwise.files.output.writing import write_table

    load_plugins(plugin)
    inputs = [*LoadedFile.at(file).files(), *(plugin or ())]
    summary = outputs.TableOutput("factorial", output, inputs, "summary")
    one_file = output.out if summary.path == output.out else None
    results = outputs.ResultOutput("factorial", replace(output, out=None) if one_file else output, inputs, sw.Factorial)
    options = given(running) | ({"checkpoints": checkpoints} if checkpoints else {})
    notes: list[str] = []
    with terminal.progress_bar() as progress:
        study = sw.run_study_file(file, full=True, progress=progress, notify=notes.append, **options)
    results.hand_over(study, [f"{file.name}: {study.summary.height:,} rows", *notes])
    if one_file:
        with summary.guard.writing(one_file):
            write_table(one_file, study.summary)
        outputs.wrote(one_file)
