"""ConQuest's exported parameters: a number, the estimate, and a comment that names the term."""

import re

from stopwise.errors import BankError
from stopwise.files.banks.layouts.base import FREE_POPULATION, Found, Record, from_records
from stopwise.files.banks.layouts.lines import filled_lines, numbers, set_aside_titles, stray_line
from stopwise.files.options import BankOptions
from stopwise.files.tables.sheets import Sheet

_PARAMETER = re.compile(r"\s*\d+\s+(?P<value>\S+)\s+/\*(?P<term>.*)\*/\s*")
_NAME = "ConQuest item difficulties, without the last item if the items were constrained to sum to 0"


def read(sheet: Sheet, options: BankOptions) -> Found | None:
    opening = filled_lines(sheet.text[:2000])[:5]
    first = next((index for index, (_, line) in enumerate(opening) if _PARAMETER.fullmatch(line)), None)
    if first is None or "b" in options.columns:
        return None
    lines = filled_lines(sheet.text)
    for number, line in lines[:first]:
        if "/*" in line or line.split()[0].isdecimal():
            raise stray_line(sheet, number, "ConQuest")
    set_aside_titles(sheet, lines[:first], "ConQuest")
    records = [(number, _item(sheet, number, line)) for number, line in lines[first:]]
    return Found(from_records(sheet, records), f"{_NAME}; {FREE_POPULATION}", D=1.0)


def _item(sheet: Sheet, number: int, line: str) -> Record:
    parameter = _PARAMETER.fullmatch(line)
    if parameter is None:
        raise stray_line(sheet, number, "ConQuest")
    words = parameter["term"].split()
    if len(words) != 2 or words[0].lower() not in ("item", "items"):
        raise BankError(
            f"{sheet.name}, row {number}: {' '.join(words)!r} is not an item's difficulty. ConQuest's files with "
            "steps, facets or other terms are not read. Make a table of each item's steps, under b1, b2, ..."
        )
    (difficulty,) = numbers([parameter["value"]], 1, sheet.name, number)
    return {"id": words[1], "a": 1, "b": difficulty}
