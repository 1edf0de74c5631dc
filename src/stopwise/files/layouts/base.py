"""What a file layout provides."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from stopwise.errors import BankError
from stopwise.files.options import BankOptions
from stopwise.files.sheets import ROW, Sheet, Table


@dataclass(frozen=True)
class Found:
    """A bank's table, under headings that `headings.meaning` knows.

    Attributes:
        layout: The layout's name, for the line that says how the file was read.
        scale: The scaling constant D, if the layout fixes it.
    """

    table: Table
    layout: str = ""
    scale: float | None = None


Layout = Callable[[Sheet, BankOptions], Found | None]
"""Reads a sheet, or returns None if the sheet is not in this layout."""

Record = Mapping[str, str | float | None]


def from_records(name: str, records: Sequence[tuple[int, Record]]) -> Table:
    """A table from each item's row in the file and its values by heading."""
    header = list(dict.fromkeys(heading for _, record in records for heading in record))
    if not header:
        raise BankError(f"{name} has no items.")
    columns = {
        str(index): [None if record.get(heading) is None else str(record[heading]) for _, record in records]
        for index, heading in enumerate(header)
    }
    body = pl.LazyFrame(columns, schema=dict.fromkeys(columns, pl.String))
    return Table(name, header, body.with_columns(pl.Series(ROW, [row for row, _ in records])))


def in_turn(model: str, cells: Sequence[str | float | None], has_slope: bool = True) -> dict[str, str | float | None]:
    """A record from parameters listed in the usual order: a, then b and c, or b1, b2, ..."""
    names = ["b", "c", "d"] if model == "logistic" else [f"b{k}" for k in range(1, len(cells) + 1)]
    return {"model": model, "a": 1, **dict(zip(["a", *names] if has_slope else names, cells, strict=False))}


def numbers(cells: Sequence[str], count: int, name: str, row: int) -> list[float]:
    """The first `count` cells as numbers."""
    try:
        values = [float(cell.replace(",", ".")) for cell in cells[:count]]
    except ValueError:
        values = []
    if len(values) < count:
        raise BankError(f"{name}, row {row}: expected {count} numbers, but found {' '.join(cells)[:80]!r}.")
    return values


def filled_rows(sheet: Sheet, first: int, width: int) -> list[tuple[int, list[str]]]:
    """The rows of a sheet without a header, each with its number."""
    cells = sheet.without_header(first, [""] * width).cells()
    rows = zip(cells[ROW], cells.drop(ROW).iter_rows(), strict=True)
    return [(number, [cell or "" for cell in row]) for number, row in rows]
