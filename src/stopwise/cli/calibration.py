"""The command that makes a bank from answers."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import stopwise as sw
from stopwise._settings import ids
from stopwise.cli import outputs, terminal
from stopwise.cli.databases import reading_database
from stopwise.cli.options import OutputOptions, Plugins, ResponseOptions, Seed, option
from stopwise.files.options import ANSWERS

if TYPE_CHECKING:
    from stopwise.server.exports.stored_answers import StoredAnswers

_DATABASE = "From the server's database"
_ITEMS = "Reading the table of items"


def calibrate(
    *,
    answers: Annotated[str | None, typer.Argument(help="Recorded answers, such as a row for each person.")] = None,
    model: Annotated[
        str | None, option("1pl, 2pl, 3pl, graded, gpcm or pcm. [default: the anchors' model, or else graded]", "NAME")
    ] = None,
    items: Annotated[
        str | None, option("The items' columns, or a table with their ids, wording, keys and models.", "FILE|ID,ID")
    ] = None,
    traits: Annotated[str | None, option("The column of --items with each item's trait.", "COLUMN")] = None,
    anchors: Annotated[str | None, option("A bank whose items set the scale.", "FILE")] = None,
    by: Annotated[
        list[str] | None, option("A column of groups, for their own means and SDs and for DIF. Repeatable.", "COLUMN")
    ] = None,
    forms: Annotated[
        str | None, option("How people got different forms: as groups, or routed by their answers.", "NAME")
    ] = None,
    hold_out: Annotated[
        float, option("Keep this share of the people out of the fit, and write their answers beside the bank.", "SHARE")
    ] = 0,
    write_bank: Annotated[Path | None, option("Write the bank, such as bank.csv.", "FILE")] = None,
    output: OutputOptions,
    seed: Seed = 1,
    database: Annotated[
        str | None, option("A SQLite file or a postgresql:// URL, in place of ANSWERS.", "URL", heading=_DATABASE)
    ] = None,
    name: Annotated[str | None, option("The test whose answers are used.", "NAME", "--name", heading=_DATABASE)] = None,
    plugin: Plugins = None,
    reading: ResponseOptions,
    ignore: Annotated[
        list[str] | None,
        option("A column to leave unused. Repeatable.", "HEADING", heading=ANSWERS),
    ] = None,
    keys: Annotated[str | None, option("letter or text, if a key could be either.", "NAME", heading=_ITEMS)] = None,
    bars: Annotated[str | None, option("text or separators, for bars within brackets.", "NAME", heading=_ITEMS)] = None,
) -> None:
    """Estimate item parameters from answers, and check them.

    An item without a trustworthy estimate is left out of the bank, and the output says why.

    Examples:
      stopwise calibrate answers.csv --write-bank bank.csv --report fit.html
      stopwise calibrate answers.csv --items items.csv --anchors bank.csv
    """
    from stopwise.files.banks.plain import plain_table
    from stopwise.files.output.guard import TableFile
    from stopwise.files.output.writing import real_path

    if (answers is None) == (database is None) or (database is None) != (name is None):
        raise sw.DesignError("Give a file of answers, or else --database with the test's --name.")
    if database and (by or reading or ignore):
        raise sw.DesignError("Stored answers need no options for reading, and have no column for --by.")
    inputs = [answers, items, anchors, *(plugin or ())]
    results = outputs.ResultOutput("calibrate", output, inputs, sw.Calibration, write_bank)
    # What is there may be a bank's only copy, so unasked it gives way only to one from the same answers.
    command = f"calibrate for {real_path(answers) if answers else f'the test {name}'}"
    bank_file = held_file = None
    if write_bank:
        bank_file = TableFile(write_bank, command, inputs, output.force)
        if hold_out:
            held_file = TableFile(write_bank.with_stem(f"{write_bank.stem}_held_out"), command, inputs, output.force)
    settings: dict[str, Any] = {"items": items and _file_or_ids(items), "traits": traits, "anchors": anchors}
    settings |= {"by": by and list(dict.fromkeys(by)), "forms": forms, "hold_out": hold_out, "seed": seed}
    settings |= {"model": model, "keys": keys, "bars": bars, "ignore": ignore, **reading}
    fit = _from_database(database, name, **settings) if database and name else sw.calibrate(answers, **settings)
    results.hand_over(fit, [*fit.attention(), "", *fit.notes], log_likelihood=fit.log_likelihood)
    outputs.write(bank_file, plain_table(fit.bank))
    if fit.held_out is not None:
        outputs.write(held_file, fit.held_out, private=True)
    if not write_bank and not output.json:
        terminal.say(f"To save the bank{' and the held-out answers' * bool(hold_out)}, pass --write-bank bank.csv")


def _file_or_ids(items: str) -> str | list[str]:
    """A single word without an ending, such as Q7, is an id unless there is such a file."""
    is_list = "," in items or not ({".", "/", "\\"} & set(items))
    return ids(items) if is_list and not os.access(items, os.F_OK) else items


def _from_database(address: str, name: str, items: Any, anchors: str | None, **settings: Any) -> "sw.Calibration":
    import polars as pl

    from stopwise.files.banks.wording import settled_attributes
    from stopwise.server.exports.stored_answers import stored_answers

    with reading_database(address) as store:
        stored = stored_answers(store, name)
    if items is None:
        rows = settled_attributes(stored.bank)
        items = rows.filter(rows["id"].is_in(stored.ids)) if anchors else []
    known = anchors or _with_unscored_items(stored)
    people, places = (stored.categories >= 0).nonzero()
    export = {
        "id": pl.Series(stored.sessions).gather(people),
        "kind": "answer",
        "item": pl.Series(stored.ids).gather(places),
        "response": stored.options[people, places],
        "category": stored.categories[people, places],
    }
    fit = sw.calibrate(pl.DataFrame(export), items=items, anchors=known, **settings)
    notes = [fit.notes[0].replace("the responses frame", name).replace("; a Stopwise export", ""), *stored.notes]
    return replace(fit.without(stored.retired), notes=[*notes, *fit.notes[1:]])


def _with_unscored_items(stored: "StoredAnswers") -> "sw.Bank":
    """The anchors, followed by the bank's other items as rows without parameters."""
    import polars as pl

    anchors = stored.anchors
    others = stored.bank.attributes.filter(~pl.col("id").is_in(anchors.ids))
    bank = sw.Bank(
        anchors.parameters,
        attributes=pl.concat([anchors.attributes, others], how="diagonal"),
        passages=stored.bank.passages,
        name=anchors.name,
        layout="as it was served",
        structure=anchors.structure,
    )
    bank.wording = {id: stored.bank.item(id) for id in others["id"]} | anchors.wording
    return bank
