"""The commands for research: forecasts, replications and factorial studies."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

import stopwise as sw
from stopwise._checks import choice
from stopwise.cli import contents, outputs, terminal
from stopwise.cli.groups import given
from stopwise.cli.inputs import design_from, load_plugins
from stopwise.cli.options import (
    BankArgument,
    BankOptions,
    OutputOptions,
    PeopleOptions,
    Plugins,
    RunOptions,
    ScoringOptions,
    Seed,
    Sources,
    Target,
    TestOptions,
    option,
)
from stopwise.cli.sources import files_read

FACTORIAL = contents.Contents(("summary", "by_theta", "pooled", "pooled_by_theta"), ("factors", "frontier", "by_theta"))


def forecast(
    *,
    bank: BankArgument = None,
    target: Target = None,
    method: Annotated[
        list[str] | None, option("mi, mpwi-n, mpwi-u (the default three) or curtail. Repeatable.", "NAME")
    ] = None,
    alpha: Annotated[float, option("The level of the test. [default: 0.05]", "SHARE")] = 0.05,
    start: Annotated[int, option("The first position judged. [default: 5]", "N")] = 5,
    output: OutputOptions,
    sources: Sources,
    test: TestOptions,
    people: PeopleOptions,
    scoring: ScoringOptions,
    bank_options: BankOptions,
    running: RunOptions,
) -> None:
    """Judge the forecasts behind curtailment on a bank."""
    with terminal.progress_bar() as progress:
        design = design_from(bank, sources, bank_options, scoring, test)
        results = outputs.ResultOutput("forecast", output, files_read(design, bank, sources), contents.FORECASTS)
        chosen: dict[str, Any] = {"methods": method} if method else {}
        judged = sw.evaluate_forecasts(
            design, target, alpha=alpha, start=start, progress=progress, **chosen, **given(people), **given(running)
        )
    results.hand_over(judged, judged.methods.heading())


def replicate(
    *,
    study: Annotated[str, typer.Argument(help="babcock-weiss-2012 or tai-2025.")],
    draws: Annotated[int, option("How often to redraw the banks. [default: 5]", "N")] = 5,
    seed: Seed = 1,
    examinees: Annotated[int, option("At each true theta. [default: 1000]", "N")] = 1_000,
    output: OutputOptions,
    running: RunOptions,
) -> None:
    """Run a published study again, beside its published results."""
    expected = contents.REPLICATIONS[choice("study", study, contents.REPLICATIONS)]
    results = outputs.ResultOutput("replicate", output, (), expected)
    with terminal.progress_bar() as progress:
        replication = sw.replicate(
            study, draws=draws, seed=seed, examinees=examinees, progress=progress, **given(running)
        )
    results.hand_over(replication, [replication.study], [replication.misses_digest()])


def factorial(
    *,
    file: Annotated[Path, typer.Argument(help="A study file.")],
    checkpoints: Annotated[
        Path | None, option("Where finished cells are kept. [default: beside the file]", "DIR")
    ] = None,
    plugin: Plugins = None,
    output: OutputOptions,
    running: RunOptions,
) -> None:
    """Cross banks, estimators, selectors, rules and replications. An interrupted study resumes."""
    from stopwise.design.sources import LoadedFile
    from stopwise.files.output.writing import write_table

    load_plugins(plugin)
    inputs = [*LoadedFile.at(file).files(), *(plugin or ())]
    summary = outputs.TableOutput("factorial", output, inputs, "summary")
    one_file = output.out if summary.path == output.out else None
    results = outputs.ResultOutput("factorial", replace(output, out=None) if one_file else output, inputs, FACTORIAL)
    options = given(running) | ({"checkpoints": checkpoints} if checkpoints else {})
    notes: list[str] = []
    with terminal.progress_bar() as progress:
        study = sw.run_study_file(file, full=True, progress=progress, notify=notes.append, **options)
    results.hand_over(study, [f"{file.name}: {study.summary.height:,} rows", *notes])
    if one_file:
        with summary.guard.writing(one_file):
            write_table(one_file, study.summary)
        outputs.wrote(one_file)
