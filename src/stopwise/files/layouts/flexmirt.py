"""flexMIRT's -prm.txt: type, name, group, dimensions, model, categories, then intercepts and the slope."""

import math

from stopwise.errors import BankError
from stopwise.files.layouts.base import Found, Record, filled_rows, from_records, in_turn, numbers
from stopwise.files.options import BankOptions
from stopwise.files.sheets import Sheet

_THREE_PL, _GRADED = "1", "2"


def _is_item(row: list[str]) -> bool:
    return len(row) >= 8 and row[0] == "1" and all(cell.isdecimal() for cell in row[2:6]) and not row[6].isdecimal()


def read(sheet: Sheet, options: BankOptions | None = None) -> Found | None:
    first = sheet.find_header(_is_item)
    if first is None or not all(row[0] in ("0", "1") for row in sheet.head[first:] if any(row)):
        return None
    if any(sum(map(bool, row)) > 3 for row in sheet.head[:first]):
        return None
    # The last row can hold a whole empirical histogram.
    rows = [(number, row) for number, row in filled_rows(sheet, first, 400) if row[0] != "0"]
    records = [(number, _item(row, sheet.name, number)) for number, row in rows]
    return Found(from_records(sheet.name, records), "flexMIRT parameters", scale=1.0)


def _item(row: list[str], name: str, number: int) -> Record:
    _, dimensions, _, categories = numbers(row[2:], 4, name, number)
    place = f"{name}, row {number} (item {row[1]})"
    if dimensions != 1:
        raise BankError(f"{place}: the bank is multidimensional. Stopwise runs tests of one dimension.")
    if row[4] not in (_THREE_PL, _GRADED) or not 2 <= categories <= 100:
        raise BankError(
            f"{place}: only flexMIRT's 3PL, 2PL and graded items can be read. Its other models are stored as "
            "contrasts, so copy their a and b values from the output file into a table."
        )
    *intercepts, slope = numbers(row[6:], 3 if row[4] == _THREE_PL else int(categories), name, number)
    guessing = [(1 + math.tanh(intercepts.pop(0) / 2)) / 2] if row[4] == _THREE_PL else []
    locations = [-intercept / slope if slope else 0 for intercept in intercepts]
    model = "logistic" if len(locations) == 1 else "graded"
    return {"id": row[1], "group": row[2], **in_turn(model, [slope, *locations, *guessing])}
