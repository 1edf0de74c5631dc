"""Answers whose columns name no items. They are taken in the bank's order, after an id if there is one column more."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from stopwise.errors import ResponseError
from stopwise.files.answers.columns import PERSON, Columns
from stopwise.files.answers.instrument import NO_ITEM, Instrument
from stopwise.files.answers.raw import RawAnswers
from stopwise.files.answers.wide import from_columns
from stopwise.files.tables.account import some
from stopwise.files.tables.cells import BLANKS, ROW
from stopwise.files.tables.headers import heading_of, ignored_columns, squeezed
from stopwise.files.tables.sheets import Sheet, Table, widest_row

_NUMBERED_HEADING = re.compile(r"(?:v|x|q|i|item|col|column|question|response|resp)?(\d{0,9})")
_NOTE = "answers taken in the bank's order"
_SHORTEST_STRING = 5


def by_position(sheet: Sheet, instrument: Instrument, ignore: Sequence[str]) -> RawAnswers:
    order = [instrument.places.get(id, NO_ITEM) for id in instrument.file_order or instrument.ids]
    first = widest_row(sheet)
    opening = sheet.head[first]
    ignored = ignored_columns(opening, ignore)
    fitting = (len(order) + len(ignored), len(order) + len(ignored) + 1)
    rows = [row for row in sheet.head[first:] if any(row)]
    width = max(map(len, rows))
    if width not in fitting or not any(row[width - 1 :] != [""] for row in rows):
        width = max(len(row) - (row[-1] == "") for row in rows)  # Every line ends in a separator.
    if width not in fitting:
        return _from_strings(sheet, first, width, instrument, order)

    opening = (opening + [""] * width)[:width]
    kept = [column for column in range(width) if column not in ignored]
    answering, person = kept[-len(order) :], kept[0] if len(kept) > len(order) else None
    headings = [opening[column] for column in answering]
    heads_ids = person is not None and bool(PERSON.fullmatch(squeezed(opening[person])))
    has_header = sheet.labelled or heads_ids or any(_is_heading(cell, instrument) for cell in headings)
    if has_header:
        _check_headings(sheet.name, headings, instrument)
    table = _table(sheet, first, width, has_header)
    items = np.full(width, NO_ITEM)
    items[answering] = order
    answers = from_columns(table, Columns(items, person, guessed=True), instrument, [_NOTE])
    if person is not None and answers.ids is None:
        raise ResponseError(
            f"{sheet.name} has one column more than the bank has items, but the first does not hold a different id for "
            "each person. Head each column with its item's id."
        )
    return answers


def _table(sheet: Sheet, first: int, width: int, has_header: bool) -> Table:
    if not has_header:
        return sheet.without_header(first, [""] * width)
    table = sheet.under(first)
    if len(table.header) >= width:
        return table
    return replace(table, header=[*table.header, *[""] * width][:width], body=sheet.rows_from(first + 1, width))


def _is_heading(cell: str, instrument: Instrument) -> bool:
    is_answer = cell.lower() in (*BLANKS, "true", "false") or cell.casefold() in instrument.labels
    return len(cell) > 1 and not is_answer and any(map(str.isalpha, cell))


def _check_headings(name: str, headings: list[str], instrument: Instrument) -> None:
    numbered = [_NUMBERED_HEADING.fullmatch(squeezed(heading)) for heading in headings]
    numbers = [int(found[1]) for found in numbered if found and found[1]]
    bank_has_names = list(instrument.ids) != [str(number) for number in range(1, len(instrument) + 1)]
    if (bank_has_names and not all(numbered)) or numbers != sorted(set(numbers)):
        raise ResponseError(
            f"{name}: its headings ({some(headings)}) match no id of the bank "
            f"({some(instrument.ids)}). Rename them, or remove the header if the columns are in the bank's order."
        )


def _from_strings(sheet: Sheet, first: int, width: int, instrument: Instrument, order: list[int]) -> RawAnswers:
    """Spread a column of strings such as ABDCA, a character per item, behind the first column, which may hold ids."""
    count = len(order)
    no_match = ResponseError(
        f"{sheet.name}: no heading matches an id of the bank ({some(instrument.ids)}), and its {width} columns "
        f"cannot be the {count:,} items in order. Head each column with its item's id."
    )
    if count < _SHORTEST_STRING:
        raise no_match
    has_header = sheet.labelled or count not in map(len, sheet.head[first])
    table = _table(sheet, first, width, has_header)
    cells = table.cells()
    fitting = [
        name for name in cells.drop(ROW).columns if (cells[name].str.len_chars() == count).sum() >= cells.height / 2
    ]
    if len(fitting) != 1 or not cells.height:
        raise no_match
    strings = pl.col(fitting[0])
    wrong = cells.filter(strings.str.len_chars() != count)
    if wrong.height:
        raise ResponseError(f"{sheet.name}, row {wrong[ROW][0]}: the answers are not {count} characters long.")

    others = [column for column in range(len(table.header)) if str(column) != fitting[0]]
    letters = (strings.str.slice(k, 1).alias(str(len(others) + k)) for k in range(count))
    body = cells.lazy().select(ROW, *(pl.col(str(old)).alias(str(new)) for new, old in enumerate(others)), *letters)
    header = [table.header[column] if column == 0 else heading_of(table.header, column) for column in others]
    header += [f"character {k + 1}" for k in range(count)]
    spread = Table(sheet.name, header, body, sheet.in_memory, sheet.account)
    columns = Columns(np.array([NO_ITEM] * len(others) + order), 0 if 0 in others else None, guessed=True)
    return from_columns(spread, columns, instrument, [_NOTE])
