"""What a file layout provides, and the records from which it builds its table."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from stopwise.errors import BankError
from stopwise.files.tables.cells import ROW
from stopwise.files.tables.sheets import Sheet, Table


class Found(NamedTuple):
    """A bank's table, under headings that `headings.meaning` knows.

    Attributes:
        layout: The layout's name, for the line that says how the file was read.
        D: The scaling constant, if the layout fixes it.
    """

    table: Table
    layout: str = ""
    D: float | None = None


class LeftOut(NamedTuple):
    """A row that is no item, as the account names it."""

    what: str
    why: str


Record = dict[str, str | float | None]
"""An item's values by heading."""
Content = TypeVar("Content")

SEVERAL_TRAITS = (
    "the bank is multidimensional, and this layout is read for one trait only. Give it in mirt's layout: the slopes "
    "a1, a2, ..., then the intercept d or the intercepts d1, d2, ..."
)


@contextmanager
def at_row(sheet: Sheet, number: int) -> Iterator[None]:
    """Put the file and the row before the message of any fault."""
    try:
        yield
    except BankError as error:
        error.args = (f"{sheet.name}, row {number}: {error}",)
        raise


def from_rows(
    sheet: Sheet, rows: Iterable[tuple[int, Content]], record_of: Callable[[Content], Record | LeftOut]
) -> Table:
    """A table from rows, each given with its number in the file."""
    records = {}
    for number, content in rows:
        with at_row(sheet, number):
            record = record_of(content)
        if isinstance(record, LeftOut):
            sheet.account.leave_out(record.why, [(number, record.what)])
        else:
            records[number] = {heading: None if value is None else str(value) for heading, value in record.items()}
    schema = {heading: pl.String for record in records.values() for heading in record}
    if not schema:
        raise BankError(f"{sheet.name} has no items.")
    body = pl.DataFrame(list(records.values()), schema)
    body.columns = list(map(str, range(body.width)))
    body.insert_column(0, pl.Series(ROW, records.keys()))
    return Table(sheet.name, list(schema), body.lazy(), sheet.account)


def in_turn(model: str | None, cells: Sequence[str | float | None], has_slope: bool = True) -> Record:
    """A record from parameters listed in the usual order: a, then b, c and d, or b1, b2, ..."""
    slope, *others = cells if has_slope else (1, *cells)
    names = ["b", "c", "d"][: len(others)] if model == "logistic" else [f"b{k + 1}" for k in range(len(others))]
    return {"model": model, "a": slope, **dict(zip(names, others, strict=True))}


def with_steps(model: str | None, slope: float, steps: Sequence[float]) -> Record:
    """A graded or partial credit item. With one step, either is the 2PL."""
    if len(steps) == 1:
        return in_turn("logistic", [slope, *steps])
    return in_turn(model, [slope, *steps]) | {"categories": len(steps) + 1}


def from_logits(slopes: Sequence[float], intercepts: Sequence[float]) -> Record:
    """The simplest item whose category k, from 0, has the logit slopes[k] * theta + intercepts[k]."""
    rises = np.diff(slopes)
    if rises[0] != 0 and rises.max() - rises.min() < 1e-9:
        return with_steps("gpcm", rises[0], list(-np.diff(intercepts) / rises[0]))
    record: Record = {"model": "nominal"}
    for k, (slope, intercept) in enumerate(zip(slopes, intercepts, strict=True)):
        record |= {f"a{k}": slope, f"c{k}": intercept}
    return record
