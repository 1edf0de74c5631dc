"""The command that finds a design."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

import stopwise as sw
from stopwise.cli import contents, outputs
from stopwise.cli.groups import given
from stopwise.cli.inputs import design_from, response_arguments
from stopwise.cli.options import (
    BankArgument,
    BankOptions,
    OutputOptions,
    PeopleOptions,
    ResponseOptions,
    RunOptions,
    ScoringOptions,
    Sources,
    Target,
    TestOptions,
    option,
)
from stopwise.cli.progress_log import progress_shown
from stopwise.cli.sources import design_file, files_read


@dataclass
class RuleLimits:
    max_error_rate: Annotated[
        float | None, option("The most for a pass/fail rule's alpha and beta. [default: 0.1]", "RATE")
    ] = None
    max_delta: Annotated[float | None, option("The most for its delta. [default: 0.3]", "THETA")] = None


def tune(
    *,
    bank: BankArgument = None,
    rmse: Annotated[float | None, option("The most RMSE.", "NUMBER")] = None,
    reliability: Annotated[float | None, option("The least reliability.", "NUMBER")] = None,
    across: Annotated[
        tuple[float, float] | None, option("Demand those two throughout this range of theta.", "LO HI")
    ] = None,
    reached_target: Annotated[float | None, option("The least share who reach --target.", "SHARE")] = None,
    wrongly_stopped: Annotated[float | None, option("The most wrong stops, against --target.", "SHARE")] = None,
    accuracy: Annotated[float | None, option("The least share classified correctly by --cut.", "SHARE")] = None,
    false_pass: Annotated[float | None, option("The most false passes, as a share of all examinees.", "SHARE")] = None,
    false_fail: Annotated[float | None, option("The most false fails, likewise.", "SHARE")] = None,
    consistency: Annotated[float | None, option("The least share with the same decision twice.", "SHARE")] = None,
    max_exposure: Annotated[
        float | None, option("The highest share who see any one item. Sets a cap if it must.", "SHARE")
    ] = None,
    target: Target = None,
    save: Annotated[Path | None, option("Where to write the design. [default: a new design.toml]", "FILE.toml")] = None,
    responses: Annotated[str | None, option("Real people, whose posteriors supply the true values.", "FILE")] = None,
    limits: RuleLimits,
    output: OutputOptions,
    sources: Sources,
    test: TestOptions,
    people: PeopleOptions,
    scoring: ScoringOptions,
    bank_options: BankOptions,
    reading: ResponseOptions,
    running: RunOptions,
) -> None:
    """Find the shortest design that meets your demands, and write it as a design file."""
    if output.out and output.out.suffix == ".toml":
        save, output.out = output.out, None
    with progress_shown() as progress:
        from stopwise.design.saving import DesignTarget
        from stopwise.report.tuning_tables import with_rules_broken

        design = design_from(bank, sources, bank_options, scoring, test, responses, reading)
        loaded, inputs = design_file(bank, sources), files_read(design, bank, sources, responses)
        tables, figures = contents.of_tuning(design)
        of_a_new_cap = [] if max_exposure is None else ["exposure_by_theta"]
        results = outputs.ResultOutput(
            "tune", output, inputs, contents.Contents(tables, [*figures, *of_a_new_cap]), save
        )
        DesignTarget(save or outputs.new_design_name(output.out), results.guard, loaded).check()
        tuning = sw.tune(
            design,
            rmse=rmse,
            reliability=reliability,
            across=across,
            reached_target=reached_target,
            wrongly_stopped=wrongly_stopped,
            accuracy=accuracy,
            false_pass=false_pass,
            false_fail=false_fail,
            consistency=consistency,
            max_exposure=max_exposure,
            target=target,
            responses=responses,
            progress=progress,
            **given(limits),
            **given(people),
            **given(running),
            **response_arguments(responses, reading, bank_options),
        )
    save = save or outputs.new_design_name(output.out)
    heading = tuning.confirmation.methods.heading()
    digests = [*tuning.trait_digests(), *tuning.exposure_digests(), *map(with_rules_broken, tuning.design_digests())]
    results.hand_over(tuning, heading, digests, design=tuning.design and save)
    if tuning.design is None:
        raise typer.Exit(1)
    DesignTarget(save, results.guard, loaded).write(tuning.design._parts())
    outputs.wrote(save)
