"""Stopwise's own answers.csv. Its `response` is the option as shown, and only its `category` is a score."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from stopwise.errors import ResponseError
from stopwise.files.answers.instrument import NO_ITEM, Instrument
from stopwise.files.answers.long import from_long
from stopwise.files.answers.raw import RawAnswers
from stopwise.files.tables.account import SetAside
from stopwise.files.tables.cells import ROW
from stopwise.files.tables.headers import squeezed
from stopwise.files.tables.sheets import Table

_USED = ("id", "test", "status", "kind", "item", "category")


def is_export(row: list[str]) -> bool:
    return {"id", "kind", "item", "response", "category"} <= set(map(squeezed, row))


def from_export(table: Table, instrument: Instrument, ignore: Sequence[str]) -> RawAnswers:
    column = {squeezed(heading): pl.col(str(index)) for index, heading in enumerate(table.header)}
    cells = table.cells()
    tests = cells.select(column.get("test", pl.lit("")).unique(maintain_order=True)).to_series()
    if len(tests) > 1:
        raise ResponseError(f"{table.name} holds the tests {', '.join(tests.fill_null(''))}. Export one by its name.")
    cut_short = column["kind"].str.to_lowercase() == "timeout"
    if "status" in column:
        cut_short |= column["status"].str.to_lowercase() != "finished"
    people = cells.group_by(id=column["id"], maintain_order=True).agg(pl.col(ROW).first(), cut_short=cut_short.any())
    answers = cells.select(ROW, id=column["id"], item=column["item"], category=column["category"]).drop_nulls("item")
    # Somebody who answered no item of the bank is still a person, and gets an empty answer.
    in_bank = [item for item in answers["item"].unique() if instrument.find(item) != NO_ITEM]
    silent = people.join(answers.filter(pl.col("item").is_in(in_bank)), on="id", how="anti")
    empty = silent.select(ROW, "id", item=pl.lit(instrument.ids[0]), category=pl.lit(None, pl.String))
    body = (
        pl.concat([answers, empty] if in_bank else [answers])
        .sort(ROW)
        .rename({"id": "0", "item": "1", "category": "2"})
    )
    events = cells.filter(column["item"].is_null()).select(ROW, id=column["id"]).join(silent, on="id", how="anti")
    table.account.set_aside += [SetAside(row, id or "blank", "names no item") for row, id in events.iter_rows()]
    table.account.unused_columns += [heading for heading in table.header if squeezed(heading) not in _USED]
    raw = from_long(
        Table(table.name, ["id", "item", "category"], body.lazy(), account=table.account), instrument, ignore
    )
    cut = people.filter("cut_short")["id"].implode()
    cut_short_by_person = None if raw.ids is None else raw.ids.is_in(cut).to_numpy()
    return replace(raw, scored=True, cut_short=cut_short_by_person, notes=["a Stopwise export"])
