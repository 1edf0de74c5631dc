"""The command that finds a design."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

import stopwise as sw
from stopwise.cli import outputs
from stopwise.cli.groups import given
from stopwise.cli.inputs import Inputs
from stopwise.cli.options import OutputOptions, StudyOptions, Target, option


@dataclass
class Demands:
    rmse: Annotated[str | None, option("The highest root mean squared error, such as 0.3 or 3pt.", "NUMBER")] = None
    reliability: Annotated[float | None, option("The least reliability.", "NUMBER")] = None
    across: Annotated[
        tuple[str, str] | None,
        option("Demand --rmse and --reliability throughout this range of theta, or of pt.", "LO HI"),
    ] = None
    target: Target = None
    reached_target: Annotated[float | None, option("The least share who reach --target.", "SHARE")] = None
    wrongly_stopped: Annotated[
        float | None, option("Of those who would reach --target, the highest share stopped too soon.", "SHARE")
    ] = None
    accuracy: Annotated[float | None, option("The least share placed correctly by --cut.", "SHARE")] = None
    false_pass: Annotated[float | None, option("The highest share of all who pass wrongly.", "SHARE")] = None
    false_fail: Annotated[float | None, option("The highest share of all who fail wrongly.", "SHARE")] = None
    consistency: Annotated[float | None, option("The least share with the same decision twice.", "SHARE")] = None
    max_exposure: Annotated[
        float | None, option("The highest share who see any one item. Sets a cap if it must.", "SHARE")
    ] = None
    as_valid_as: Annotated[
        str | None,
        option("Match the validity, on --responses, of a design file, or of a rule without spreading.", "RULE|FILE"),
    ] = None
    allowance: Annotated[float | None, option("By how much validity may be lower. [default: 0.01]", "NUMBER")] = None
    max_error_rate: Annotated[
        float | None,
        option("The most for a pass/fail rule's alpha and beta, and each tail of an interval. [default: 0.1]", "RATE"),
    ] = None
    max_delta: Annotated[str | None, option("The most for a pass/fail rule's delta. [default: 0.3]", "THETA")] = None


def tune(
    *,
    inputs: Inputs,
    demands: Demands,
    save: Annotated[Path | None, option("Where to write the design. [default: a new design.toml]", "FILE.toml")] = None,
    study: StudyOptions,
    output: OutputOptions,
) -> None:
    """Find the shortest design that meets your demands, and save it.

    Give one demand or more. A share runs from 0 to 1. The design is confirmed on fresh examinees.

    Examples:
      stopwise tune bank.csv --reliability 0.9 --max-items 12 --save design.toml
      stopwise tune exam.csv --cut 0 --accuracy 0.9 --max-exposure 0.3
    """
    if output.out and output.out.suffix == ".toml":
        save, output.out = output.out, None
    from stopwise.design.saving import DesignTarget

    design = inputs.read()
    if unsaveable := inputs.why_not_to_save(design):
        raise sw.DesignError(unsaveable)
    results = outputs.ResultOutput("tune", output, [*inputs.files(design), demands.as_valid_as], sw.Tuning, save)
    DesignTarget(save or outputs.new_design_name(output.out), results.guard, design.loaded_from).check()
    tuning = sw.tune(design, **given(demands), **given(study), **inputs.answers())
    save = save or outputs.new_design_name(output.out)
    heading = tuning.confirmation.methods.heading()
    results.hand_over(tuning, heading, design=tuning.design and save)
    if tuning.design is None:
        raise typer.Exit(1)
    DesignTarget(save, results.guard, design.loaded_from).write(tuning.design._parts())
    outputs.wrote(save)
