"""Reading recorded answers: wide or long, with or without a header and ids."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stopwise._kernels import Mask
from stopwise.errors import ResponseError
from stopwise.files.categories import categories_of
from stopwise.files.exports import from_export, is_export
from stopwise.files.headings import squeezed
from stopwise.files.marks import PERSON, Marks, from_array, from_long, from_wide, long_columns
from stopwise.files.options import ResponseOptions
from stopwise.files.positional import by_position
from stopwise.files.sheets import BLANKS, Sheet, Source, open_sheet
from stopwise.irt.bank import Bank


@dataclass(frozen=True)
class Responses:
    """People's answers to a bank's items.

    Attributes:
        categories: A row per person and a column per item, counted from 0; -1 where there is no answer.
        ids: The people's ids, if the source has them.
        reading: One line that says how the source was read.
        cut_short: Whose test the source says did not run to its end.
    """

    name: str
    categories: NDArray[np.int8]
    ids: pl.Series | None
    first_category: int
    reading: str
    cut_short: Mask | None = None

    def __len__(self) -> int:
        return len(self.categories)


def load_responses(source: Source, bank: Bank, options: ResponseOptions) -> Responses:
    """Read a path, a frame, or an array with a column per item and NaN where there is no answer."""
    marks = from_array(source, bank) if isinstance(source, np.ndarray | list | tuple) else _from_sheet(source, bank)
    if not len(marks.cells):
        raise ResponseError(f"{marks.name} has no people.")
    categories, first, notes = categories_of(marks, bank, options)
    covered = (
        f"{len(marks.items):,} of the {len(bank):,} items"
        if len(marks.items) < len(bank)
        else f"all {len(bank):,} items"
    )
    reading = "; ".join([f"{marks.name}: {len(categories):,} people, {covered}", *marks.notes, *notes])
    return Responses(marks.name, categories, marks.ids, first, reading, marks.cut_short)


def _from_sheet(source: Source, bank: Bank) -> Marks:
    sheet, find_item = open_sheet(source, "responses", most_megabytes=4_000), _item_finder(bank)
    if (export_header := sheet.find_header(is_export)) is not None:
        return from_export(sheet.under(export_header), find_item, bank.ids[0])
    long_header = sheet.find_header(lambda row: bool(long_columns(row)))
    if long_header is not None:
        return from_long(sheet.under(long_header), find_item)
    header_row = _wide_header(sheet, find_item, len(bank))
    if header_row is None:
        return by_position(sheet, bank)
    table = sheet.under(header_row)
    items = np.array([find_item(heading) for heading in table.header])
    named, counts = np.unique(items[items >= 0], return_counts=True)
    if counts.max() > 1:
        raise ResponseError(f"{table.name} has more than one column for item {bank.ids[named[counts.argmax()]]}.")
    others = np.flatnonzero(items < 0).tolist()
    people = [index for index in others if PERSON.fullmatch(squeezed(table.header[index]))]
    id_column = people[0] if people else 0 if 0 in others and table.header[0] not in bank.uncalibrated else None
    ignored = len(others) - (id_column is not None)
    return from_wide(
        table, items, id_column, [f"{ignored} other column{'s' * (ignored > 1)} ignored"] if ignored else []
    )


def _wide_header(sheet: Sheet, find_item: Callable[[str], int], bank_size: int) -> int | None:
    """The row that names the most items. Where items are numbered, a row of answers must not pass for it."""

    def items_named(row: list[str]) -> int:
        found = [item for item in map(find_item, filter(None, row)) if item >= 0]
        different = len(set(found))
        if not sheet.labelled and all(cell.isdecimal() or cell.lower() in BLANKS for cell in row):
            return different if different == len(found) == sum(map(bool, row)) > 2 else 0
        return different if different > len(found) / 2 else 0

    best = sheet.find_header(items_named)
    if best is None or sheet.labelled or items_named(sheet.head[best]) >= min(3, bank_size):
        return best
    return None if any(map(items_named, sheet.head[best + 1 :])) else best


def _item_finder(bank: Bank) -> Callable[[str], int]:
    exact = {id: index for index, id in enumerate(bank.ids)}
    loose: dict[str, int] = {}
    for index, id in enumerate(bank.ids):
        # R puts an X before a name that starts with a digit, and a dot in place of a space or a dash.
        for spelling in {
            id.casefold(),
            re.sub(r"\W", ".", id.casefold()),
            *(prefix + id for prefix in ("x", "v", "q", "i", "item", "item_", "item ") if id.isdecimal()),
        }:
            loose[spelling] = -1 if spelling in loose else index
    return lambda heading: exact.get(heading, loose.get(heading.casefold(), -1))
