"""For the layouts that are read line by line."""

import math
import re
from collections.abc import Sequence

from stopwise.errors import BankError
from stopwise.files.tables.account import opening_of
from stopwise.files.tables.cells import ROW, plain_number
from stopwise.files.tables.sheets import Sheet, Table

FIXED_NUMBER = re.compile(r"-?\d*\.\d{5}")
COUNTS = re.compile(r"( +\d+)+ *")

Line = tuple[int, str]
Row = tuple[int, list[str]]

_WIDEST = 400  # A row of flexMIRT's can hold a whole empirical histogram.
_DECIMAL = re.compile(r"(?<![\w.])-?\d*\.\d+")


def filled_lines(text: str) -> list[Line]:
    """The lines that hold anything, each with its number."""
    return [(number, line) for number, line in enumerate(text.splitlines(), start=1) if line.strip()]


def filled_rows(table: Table) -> list[Row]:
    """The rows that hold anything, each with its number, and without the blanks at its end."""
    cells = table.cells()
    rows = zip(cells[ROW], cells.drop(ROW).iter_rows(), strict=True)
    return [(number, without_last_blanks([cell or "" for cell in row])) for number, row in rows]


def rows_without_header(sheet: Sheet, first: int) -> list[Row]:
    """The filled rows from that one on. They differ in length, and the longest may be the last."""
    separators = (sum(map(line.count, "\t;| ,")) for line in sheet.text.splitlines())
    width = max(*map(len, sheet.head), max(separators, default=0) + 1)
    return filled_rows(sheet.without_header(first, [""] * min(width, _WIDEST)))


def without_last_blanks(cells: list[str]) -> list[str]:
    while cells and not cells[-1]:
        cells.pop()
    return cells


def numbers(cells: Sequence[str], count: int, name: str, row: int) -> list[float]:
    """The cells as numbers, of which there must be exactly `count`."""
    values = list(map(plain_number, cells))
    if len(values) != count or not all(map(math.isfinite, values)):
        expected = "a number" if count == 1 else f"{count} numbers"
        raise BankError(f"{name}, row {row}: expected {expected}, but found {' '.join(cells)[:80]!r}.")
    return values


def stray_line(sheet: Sheet, row: int, program: str) -> BankError:
    return BankError(f"{sheet.name}, row {row}: this is not a line that {program} writes there. Correct or remove it.")


def set_aside_titles(sheet: Sheet, lines: Sequence[Line], program: str) -> None:
    """Name the lines above the items. One with several decimals is more likely an item that has been damaged."""
    for number, line in lines:
        if len(_DECIMAL.findall(line)) > 1:
            raise stray_line(sheet, number, program)
        sheet.account.leave_out("title", [(number, opening_of([line]))])
