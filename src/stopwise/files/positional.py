"""Answers whose columns name no items. They are taken in the bank's order, after an id if there is one column more."""

import re

import numpy as np
import polars as pl

from stopwise.errors import ResponseError
from stopwise.files.headings import squeezed
from stopwise.files.marks import Marks, from_wide
from stopwise.files.sheets import BLANKS, ROW, Sheet, Table, widest_row
from stopwise.irt.bank import Bank

_NUMBERED_HEADING = re.compile(r"(v|x|q|i|item|col|column|question|response|resp)?\d*")
_NOTES = ["answers taken in the bank's order"]


def by_position(sheet: Sheet, bank: Bank) -> Marks:
    first, count = widest_row(sheet), len(bank.file_order)
    rows = [row for row in sheet.head[first:] if any(row)]
    width = max(map(len, rows))
    if width not in (count, count + 1) or not any(row[width - 1 :] != [""] for row in rows):
        width = max(len(row) - (row[-1] == "") for row in rows)  # Every line ends in a separator.
    place = {id: index for index, id in enumerate(bank.ids)}
    items = [place.get(id, -1) for id in bank.file_order]
    if width not in (count, count + 1):
        table, has_id = _split_strings(sheet, first, width, bank)
        return from_wide(table, np.array([-1, *items]), 0 if has_id else None, _NOTES)

    opening, has_id = sheet.head[first][width - count :], width > count
    has_header = sheet.labelled or any(map(_is_word, opening))
    bank_has_names = bank.ids != [str(number) for number in range(1, len(bank) + 1)]
    if has_header and bank_has_names and not all(_NUMBERED_HEADING.fullmatch(squeezed(cell)) for cell in opening):
        raise ResponseError(
            f"{sheet.name}: its headings ({', '.join(opening[:3])}, ...) match no id of the bank ({_first_ids(bank)}). "
            "Rename them, or remove the header if the columns are in the bank's order."
        )
    table = sheet.without_header(first + has_header, [""] * width)
    marks = from_wide(table, np.array([-1] * has_id + items), 0 if has_id else None, _NOTES)
    if has_id and marks.ids is None:
        raise ResponseError(
            f"{sheet.name} has one column more than the bank has items, but the first does not hold a different id for "
            "each person. Head each column with its item's id."
        )
    return marks


def _is_word(cell: str) -> bool:
    return len(cell) > 1 and cell.lower() not in (*BLANKS, "true", "false") and any(map(str.isalpha, cell))


def _first_ids(bank: Bank) -> str:
    return f"{', '.join(bank.ids[:3])}, ..."


def _split_strings(sheet: Sheet, first: int, width: int, bank: Bank) -> tuple[Table, bool]:
    """Spread a column of strings such as ABDCA, a character per item, behind the first column, which may hold ids."""
    count = len(bank.file_order)
    cells = sheet.without_header(first, [""] * width).cells()
    fitting = [
        index for index in range(width) if (cells[str(index)].str.len_chars() == count).sum() >= cells.height / 2
    ]
    if len(fitting) != 1 or count < 5 or not cells.height:
        raise ResponseError(
            f"{sheet.name}: no heading matches an id of the bank ({_first_ids(bank)}), and its {width} columns "
            f"cannot be the {count:,} items in order. Head each column with its item's id."
        )
    answers = pl.col(str(fitting[0]))
    has_header = not sheet.labelled and len(cells[str(fitting[0])][0] or "") != count
    cells = cells.slice(int(has_header))
    wrong = cells.filter(answers.str.len_chars() != count)
    if wrong.height:
        raise ResponseError(f"{sheet.name}, row {wrong[ROW][0]}: the answers are not {count} characters long.")
    letters = (answers.str.slice(k, 1).alias(str(k + 1)) for k in range(count))
    return Table(sheet.name, [""] * (count + 1), cells.lazy().select(ROW, "0", *letters), sheet.in_memory), fitting != [
        0
    ]
