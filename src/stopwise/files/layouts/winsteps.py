"""Winsteps' IFILE: Rasch difficulties under MEASURE, in logits. The name comes last and may hold spaces."""

import re

from stopwise.errors import BankError
from stopwise.files.headings import squeezed
from stopwise.files.layouts.base import Found, Record, filled_rows, from_records, numbers
from stopwise.files.options import BankOptions
from stopwise.files.sheets import Sheet

_LARGEST_LOGIT = 20


def read(sheet: Sheet, options: BankOptions | None = None) -> Found | None:
    rows = _aligned_rows(sheet.text) or _delimited_rows(sheet)
    if not rows:
        return None
    header = [squeezed(cell) for cell in rows[0][1]]
    records: list[tuple[int, Record]] = []
    for number, cells in rows[1:]:
        row = dict(zip(header, cells, strict=False))
        # Winsteps comments out the items that it deleted or could not measure.
        if cells[0].startswith(";"):
            continue
        (measure,) = numbers([row.get("measure", "")], 1, sheet.name, number)
        if abs(measure) > _LARGEST_LOGIT:
            raise BankError(
                f"{sheet.name}, row {number}: {measure:g} is no logit. Write the file with USCALE=1, UMEAN=0."
            )
        count, score = numbers([row.get("count", "0"), row.get("score", "0")], 2, sheet.name, number)
        if score > count:
            raise BankError(
                f"{sheet.name}, row {number}: SCORE exceeds COUNT, so this is a rating item, and its steps are in "
                "another file (SFILE). Make a table with the columns b, t1, t2, ... from the two."
            )
        records.append((number, {"id": row.get("name") or row["entry"], "a": 1, "b": measure}))
    return Found(from_records(sheet.name, records), "Winsteps item file", scale=1.0)


def _aligned_rows(text: str) -> list[tuple[int, list[str]]]:
    header = re.search(r"(?im)^[; ]*ENTRY +MEASURE .*", text[:5000])
    if header is None:
        return []
    lines = enumerate(text[header.start() :].splitlines(), start=text.count("\n", 0, header.start()) + 1)
    headings = header.group().lstrip("; ")
    rows = [(number, line.strip().split(maxsplit=len(headings.split()) - 1)) for number, line in lines if line.strip()]
    return [(rows[0][0], headings.split()), *rows[1:]]


def _delimited_rows(sheet: Sheet) -> list[tuple[int, list[str]]]:
    first = sheet.find_header(lambda row: list(map(squeezed, row[:2])) == ["entry", "measure"])
    if first is None:
        return []
    return [(first + 1, sheet.head[first]), *filled_rows(sheet, first + 1, len(sheet.head[first]))]
