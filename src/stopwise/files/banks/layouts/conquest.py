"""ConQuest's exported parameters: a number, the estimate, and a comment that names the term."""

import re

from stopwise.errors import BankError
from stopwise.files.banks.layouts.base import Found, Record, from_rows
from stopwise.files.banks.layouts.lines import first_lines, lines_from, numbers, stray_line
from stopwise.files.options import BankOptions
from stopwise.files.tables.sheets import Sheet

_PARAMETER = re.compile(r"\s*\d+\s+(?P<value>\S+)\s+/\*(?P<term>.*)\*/\s*")
# A damaged first item must not pass for a title.
_NO_TITLE = re.compile(r".*/\*.*|\s*\d+(\s.*)?")
_NAME = "ConQuest item difficulties, without the last item if the items were constrained to sum to 0"


def read(sheet: Sheet, options: BankOptions) -> Found | None:
    if "b" in options.columns or not any(map(_PARAMETER.fullmatch, first_lines(sheet))):
        return None
    return Found(from_rows(sheet, lines_from(sheet, _NO_TITLE, "ConQuest"), _item), _NAME, D=1.0)


def _item(line: str) -> Record:
    parameter = _PARAMETER.fullmatch(line)
    if parameter is None:
        raise stray_line("ConQuest")
    words = parameter["term"].split()
    if len(words) != 2 or words[0].lower() not in ("item", "items"):
        raise BankError(
            f"{' '.join(words)!r} is not an item's difficulty. ConQuest's files with "
            "steps, facets or other terms are not read. Make a table of each item's steps, under b1, b2, ..."
        )
    (difficulty,) = numbers([parameter["value"]], 1)
    return {"id": words[1], "a": 1, "b": difficulty}
