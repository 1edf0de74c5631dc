"""What a file layout provides, and the records from which it builds its table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from stopwise.errors import BankError
from stopwise.files.options import BankOptions
from stopwise.files.tables.cells import ROW
from stopwise.files.tables.sheets import Sheet, Table


@dataclass(frozen=True)
class Found:
    """A bank's table, under headings that `headings.meaning` knows.

    Attributes:
        layout: The layout's name, for the line that says how the file was read.
        D: The scaling constant, if the layout fixes it.
    """

    table: Table
    layout: str = ""
    D: float | None = None


Layout = Callable[[Sheet, BankOptions], Found | None]
"""Reads a sheet, or returns None if the sheet is not in this layout."""

Record = dict[str, str | float | None]

FREE_POPULATION = "the file does not give the population, which need not be N(0, 1) when all slopes are 1"
SEVERAL_TRAITS = (
    "the bank is multidimensional, and this layout is read for one trait only. Give it in mirt's layout: the slopes "
    "a1, a2, ..., then the intercept d or the intercepts d1, d2, ..."
)


def from_records(sheet: Sheet, records: Sequence[tuple[int, Mapping[str, str | float | None]]]) -> Table:
    """A table from each item's row in the file and its values by heading."""
    header = list(dict.fromkeys(heading for _, record in records for heading in record))
    if not header:
        raise BankError(f"{sheet.name} has no items.")
    columns = {
        str(index): [None if record.get(heading) is None else str(record[heading]) for _, record in records]
        for index, heading in enumerate(header)
    }
    body = pl.LazyFrame(columns, schema=dict.fromkeys(columns, pl.String))
    rows = pl.Series(ROW, [row for row, _ in records])
    return Table(sheet.name, header, body.with_columns(rows), account=sheet.account)


def in_turn(model: str, cells: Sequence[str | float | None], has_slope: bool = True) -> Record:
    """A record from parameters listed in the usual order: a, then b, c and d, or b1, b2, ..."""
    slope, *others = cells if has_slope else (1, *cells)
    names = ["b", "c", "d"][: len(others)] if model == "logistic" else [f"b{k + 1}" for k in range(len(others))]
    return {"model": model, "a": slope, **dict(zip(names, others, strict=True))}


def with_steps(model: str | None, slope: float, steps: Sequence[float]) -> Record:
    """A graded or partial credit item. With one step, either is the 2PL."""
    if len(steps) == 1:
        return in_turn("logistic", [slope, *steps])
    numbered = {f"b{k}": step for k, step in enumerate(steps, start=1)}
    return {"model": model, "a": slope, **numbered, "categories": len(steps) + 1}


def from_logits(slopes: Sequence[float], intercepts: Sequence[float]) -> Record:
    """The simplest item whose category k, from 0, has the logit slopes[k] * theta + intercepts[k]."""
    rises = np.diff(slopes)
    if rises[0] != 0 and rises.max() - rises.min() < 1e-9:
        return with_steps("gpcm", rises[0], list(-np.diff(intercepts) / rises[0]))
    record: Record = {"model": "nominal"}
    for k, (slope, intercept) in enumerate(zip(slopes, intercepts, strict=True)):
        record |= {f"a{k}": slope, f"c{k}": intercept}
    return record
