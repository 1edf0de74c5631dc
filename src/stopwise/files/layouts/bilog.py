"""BILOG-MG's .PAR: name, subtest, then intercept, slope, threshold, loading and asymptote, each with its SE.

Whether the run was in the normal or the logistic metric is in its command file, not here.
"""

import re

from stopwise.errors import BankError
from stopwise.files.layouts.base import Found, from_records
from stopwise.files.layouts.parscale import FIXED_NUMBER
from stopwise.files.options import BankOptions
from stopwise.files.sheets import Sheet

_ITEM = re.compile(r"(?P<id>.{8})(?P<subtest>.{8})(?P<values>( *-?\d*\.\d{5}){10}).*")


def read(sheet: Sheet, options: BankOptions | None = None) -> Found | None:
    opening = [line for line in sheet.text[:4000].splitlines() if line.strip()][:6]
    if not any(re.fullmatch(r"( +\d+)+ *", line) for line in opening) or not any(map(_ITEM.fullmatch, opening)):
        return None
    records = []
    for number, line in enumerate(sheet.text.splitlines(), start=1):
        if item := _ITEM.fullmatch(line):
            _, slope, threshold, _, asymptote = FIXED_NUMBER.findall(item["values"])[::2]
            record = {"id": item["id"].strip(), "subtest": item["subtest"].strip()}
            records.append((number, {**record, "a": slope, "b": threshold, "c": asymptote}))
        elif records and line.strip():
            raise BankError(f"{sheet.name}, row {number}: this is not an item's line as BILOG-MG writes it.")
    if len({record["subtest"] for _, record in records}) > 1:
        raise BankError(f"{sheet.name} holds several subtests, each on its own scale. Save one of them to a file.")
    return Found(from_records(sheet.name, records), "BILOG-MG parameters")
