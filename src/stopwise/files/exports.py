"""Stopwise's own answers.csv. Its `response` is the option as shown, and only its `category` is a score."""

from collections.abc import Callable
from dataclasses import replace

import polars as pl

from stopwise.errors import ResponseError
from stopwise.files.headings import squeezed
from stopwise.files.marks import Marks, from_long
from stopwise.files.sheets import ROW, Table


def is_export(row: list[str]) -> bool:
    return {"id", "kind", "item", "response", "category"} <= set(map(squeezed, row))


def from_export(table: Table, find_item: Callable[[str], int], some_item: str) -> Marks:
    column = {squeezed(heading): pl.col(str(index)) for index, heading in enumerate(table.header)}
    cells = table.cells()
    tests = cells.select(column.get("test", pl.lit("")).unique(maintain_order=True)).to_series()
    if len(tests) > 1:
        raise ResponseError(f"{table.name} holds the tests {', '.join(tests.fill_null(''))}. Export one, with --name.")
    cut_short = column["kind"].str.to_lowercase() == "timeout"
    if "status" in column:
        cut_short |= column["status"].str.to_lowercase() != "finished"
    people = cells.group_by(id=column["id"], maintain_order=True).agg(pl.col(ROW).first(), cut_short=cut_short.any())
    answers = cells.select(ROW, id=column["id"], item=column["item"], category=column["category"]).drop_nulls("item")
    # Somebody who answered no item of the bank is still a person, and gets an empty answer.
    in_bank = [item for item in answers["item"].unique() if find_item(item) >= 0]
    silent = people.join(answers.filter(pl.col("item").is_in(in_bank)), on="id", how="anti")
    empty = silent.select(ROW, "id", item=pl.lit(some_item), category=pl.lit(None, pl.String))
    body = (
        pl.concat([answers, empty] if in_bank else [answers])
        .sort(ROW)
        .rename({"id": "0", "item": "1", "category": "2"})
    )
    marks = from_long(Table(table.name, ["id", "item", "category"], body.lazy()), find_item)
    return replace(
        marks, scored=True, cut_short=people["cut_short"].to_numpy(), notes=["a Stopwise export", *marks.notes[1:]]
    )
