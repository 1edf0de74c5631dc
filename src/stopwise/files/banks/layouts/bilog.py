"""BILOG-MG's .PAR: name, subtest, then intercept, slope, threshold, loading, asymptote and drift, each with its SE.

Whether the run was in the normal or the logistic metric is in its command file, not here.
"""

import re

from stopwise.errors import BankError, Suggestion
from stopwise.files.banks.layouts.base import Found, Record, from_rows
from stopwise.files.banks.layouts.lines import COUNTS, FIXED_NUMBER, first_lines, lines_from, stray_line
from stopwise.files.options import BankOptions
from stopwise.files.tables.sheets import Sheet

_ITEM = re.compile(r"(?P<id>.{8})(?P<subtest>.{8})(?P<values>( *-?\d*\.\d{5}){10,12}).*")


def read(sheet: Sheet, options: BankOptions) -> Found | None:
    opening = first_lines(sheet)
    if not any(map(COUNTS.fullmatch, opening)) or not any(map(_ITEM.match, opening)):
        return None
    lines = [(number, line) for number, line in lines_from(sheet, COUNTS, "BILOG-MG") if not COUNTS.fullmatch(line)]
    table = from_rows(sheet, lines, _item)
    subtests = table.cells()[str(table.header.index("subtest"))].fill_null("").unique(maintain_order=True)
    if len(subtests) > 1 and "subtest" not in map(str.lower, options.where):
        choices = [Suggestion({"where": {"subtest": name}}, "for that subtest") for name in subtests[:6]]
        raise BankError(f"{sheet.name} holds several subtests, each on its own scale.", choices)
    return Found(table, "BILOG-MG parameters")


def _item(line: str) -> Record:
    item = _ITEM.fullmatch(line)
    if item is None:
        raise stray_line("BILOG-MG")
    _, slope, threshold, _, asymptote, *drift = FIXED_NUMBER.findall(item["values"])[::2]
    if any(map(float, drift)):
        raise BankError("the item's threshold drifts, which is not supported.")
    return {"id": item["id"], "subtest": item["subtest"], "a": slope, "b": threshold, "c": asymptote}
