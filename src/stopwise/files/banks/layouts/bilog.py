"""BILOG-MG's .PAR: name, subtest, then intercept, slope, threshold, loading, asymptote and drift, each with its SE.

Whether the run was in the normal or the logistic metric is in its command file, not here.
"""

import re

from stopwise.errors import BankError, Suggestion
from stopwise.files.banks.layouts.base import Found, from_records
from stopwise.files.banks.layouts.lines import COUNTS, FIXED_NUMBER, filled_lines, set_aside_titles, stray_line
from stopwise.files.options import BankOptions
from stopwise.files.tables.sheets import Sheet

_ITEM = re.compile(r"(?P<id>.{8})(?P<subtest>.{8})(?P<values>( *-?\d*\.\d{5}){10,12}).*")


def read(sheet: Sheet, options: BankOptions) -> Found | None:
    opening = [line for _, line in filled_lines(sheet.text[:4000])[:8]]
    if not any(map(COUNTS.fullmatch, opening)) or not any(map(_ITEM.match, opening)):
        return None
    lines = filled_lines(sheet.text)
    first_count = next(index for index, line in enumerate(opening) if COUNTS.fullmatch(line))
    set_aside_titles(sheet, lines[:first_count], "BILOG-MG")
    records = []
    for number, line in lines[first_count:]:
        if item := _ITEM.fullmatch(line):
            _, slope, threshold, _, asymptote, *drift = FIXED_NUMBER.findall(item["values"])[::2]
            if any(map(float, drift)):
                raise BankError(f"{sheet.name}, row {number}: the item's threshold drifts, which is not supported.")
            record = {"id": item["id"].strip(), "subtest": item["subtest"].strip()}
            records.append((number, {**record, "a": slope, "b": threshold, "c": asymptote}))
        elif not COUNTS.fullmatch(line):
            raise stray_line(sheet, number, "BILOG-MG")
    subtests = list(dict.fromkeys(record["subtest"] for _, record in records))
    if len(subtests) > 1 and "subtest" not in map(str.lower, options.where):
        choices = [Suggestion({"where": {"subtest": name}}, "for that subtest") for name in subtests[:6]]
        raise BankError(f"{sheet.name} holds several subtests, each on its own scale.", choices)
    return Found(from_records(sheet, records), "BILOG-MG parameters")
