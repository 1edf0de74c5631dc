"""The commands that take a bank as it is: what it can measure, and the scores of recorded answers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

import stopwise as sw
from stopwise.cli import outputs, terminal
from stopwise.cli.groups import Without, given
from stopwise.cli.inputs import Inputs
from stopwise.cli.options import OutputOptions, StudyOptions, TableOptions, Target, Threads, option


def inspect(
    *,
    inputs: Inputs,
    target: Target = None,
    write_bank: Annotated[Path | None, option("Write the bank in Stopwise's plain layout.", "FILE")] = None,
    study: StudyOptions,
    output: OutputOptions,
) -> None:
    """Show how a bank was read and what it can measure.

    It lists the items that look wrong, and the new items that the bank needs to reach a target.

    Examples:
      stopwise inspect bank.csv --target 0.3 --max-items 12 --report bank.html
      stopwise inspect parameters.csv --model graded --D 1 --write-bank plain.csv
    """
    from stopwise.files.banks.plain import plain_table
    from stopwise.study.inspection import bank_file

    design = inputs.read()
    files = inputs.files(design)
    results = outputs.ResultOutput("inspect", output, files, sw.Inspection, write_bank)
    plain = bank_file(write_bank, design.bank, files, output.force) if write_bank else None
    found = sw.inspect(design, target, **given(study), **inputs.answers())
    reading_line, *rest = found.study.methods.heading()
    heading = [reading_line, f"first item {design.bank.ids[0]}: {found.first_item}", *rest]
    results.hand_over(found, heading, unreachable=found.unreachable)
    outputs.write(plain, plain_table(design.bank))


@dataclass
class ScoreOutput(TableOptions):
    out: Annotated[Path | None, option("A .csv, .tsv or .parquet file, or a folder for scores.csv.", "PATH")] = None


def score(
    *,
    inputs: Annotated[Inputs, Without({"test"})],
    bank: Annotated[str, typer.Argument(help="An item bank, or a design file.")],
    responses: Annotated[str, typer.Argument(help="Recorded answers, such as a row for each person.")],
    level: Annotated[float, option("The coverage of the interval. [default: 0.95]", "SHARE")] = 0.95,
    output: ScoreOutput,
    threads: Threads = None,
) -> None:
    """Score answers that were recorded elsewhere.

    A bank gives T-scores. A design file gives the scores and decisions that its own test would.

    Examples:
      stopwise score bank.csv answers.csv --out scores.csv
      stopwise score design.toml answers.csv --missing 9 --out scores.csv
    """
    from stopwise.report import display

    design = inputs.read(every_trait=True)
    file = outputs.table_file("score", output, inputs.files(design), "scores")
    reading = inputs.answers()
    recorded = sw.read_responses(reading.pop("responses"), design.bank, **reading)
    scores = sw.score(
        design if inputs.design else design.bank, recorded, level=level, threads=threads, **inputs.scoring
    )
    heading = [design.bank.reading, recorded.reading, f"scores: {scores['scale'][0]}"]
    if output.json:
        outputs.print_json({"heading": heading}, {"scores": scores})
    else:
        terminal.say(*heading)
        terminal.show(shown := display.of(scores.drop("scale"), most_rows=10))
        if shown.hidden_rows and not file:
            terminal.say("To save them all, pass --out scores.csv")
    outputs.write(file, scores, private=True)
