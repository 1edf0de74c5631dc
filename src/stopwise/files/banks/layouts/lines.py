"""For the layouts that are read line by line."""

import math
import re
from collections.abc import Callable, Sequence

from stopwise.errors import BankError
from stopwise.files.banks.layouts.base import at_row
from stopwise.files.tables.account import opening_of
from stopwise.files.tables.cells import plain_number, without_last_blanks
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


def first_lines(sheet: Sheet) -> list[str]:
    """Enough to know a program's file by."""
    return [line for _, line in filled_lines(sheet.text[:4000])[:8]]


def lines_from(sheet: Sheet, first: re.Pattern[str], program: str) -> list[Line]:
    """The filled lines from the first such one on. Those above are titles, unless they have an item's decimals."""
    lines = filled_lines(sheet.text)
    while lines and not first.fullmatch(lines[0][1]):
        number, title = lines.pop(0)
        if len(_DECIMAL.findall(title)) > 1:
            with at_row(sheet, number):
                raise stray_line(program)
        sheet.account.leave_out("title", [(number, opening_of([title]))])
    return lines


def first_record(sheet: Sheet, is_record: Callable[[list[str]], int], widest_title: int = 3) -> int | None:
    """The first such row, if nothing above it is wide enough to be a header."""
    first = sheet.find_header(is_record)
    return None if first is None or any(sum(map(bool, row)) > widest_title for row in sheet.head[:first]) else first


def filled_rows(table: Table) -> list[Row]:
    """The rows that hold anything, each with its number, and without the blanks at its end."""
    return [(number, without_last_blanks(row, blanks=())) for number, *row in table.cells().rows()]


def rows_without_header(sheet: Sheet, first: int) -> list[Row]:
    """The filled rows from that one on. They differ in length, and the longest may be the last."""
    separators = (sum(map(line.count, "\t;| ,")) for line in sheet.text.splitlines())
    width = max(*map(len, sheet.head), max(separators, default=0) + 1)
    return filled_rows(sheet.headed(first, [""] * min(width, _WIDEST)))


def numbers(cells: Sequence[str], count: int) -> list[float]:
    """The cells as numbers, of which there must be exactly `count`."""
    values = list(map(plain_number, cells))
    if len(values) != count or not all(map(math.isfinite, values)):
        expected = "a number" if count == 1 else f"{count} numbers"
        raise BankError(f"expected {expected}, but found {' '.join(cells)[:80]!r}.")
    return values


def stray_line(program: str) -> BankError:
    return BankError(f"this is not a line that {program} writes there. Correct or remove it.")
