"""Winsteps' IFILE: Rasch difficulties under MEASURE, in logits. The name comes last and may hold spaces.

Its SFILE has an item's entry number if there are several scales, a category, and its Andrich threshold.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from stopwise.errors import BankError, Suggestion, UnsettledError
from stopwise.files.banks.layouts.base import FREE_POPULATION, Found, Record, from_records, with_steps
from stopwise.files.banks.layouts.lines import (
    Row,
    filled_lines,
    filled_rows,
    numbers,
    rows_without_header,
    set_aside_titles,
    stray_line,
)
from stopwise.files.options import BankOptions
from stopwise.files.tables.headers import squeezed
from stopwise.files.tables.sheets import Sheet, Source, open_sheet
from stopwise.spelling import spelled

_ALIGNED_HEADER = re.compile(r"(?im)^(.*;)?[ \xa0]*(?P<headings>ENTRY[ \xa0]+MEASURE[ \xa0].*)")
_LARGEST_LOGIT = 20
_HIGHEST_STATUS_WITHOUT_MEASURE = -2
_SYNONYMS = {"st": "status", "g": "group", "grouping": "group", "m": "model"}
_USED = ("entry", "measure", "status", "count", "score", "weight", "group", "model", "name")

_EVERY_ITEM = ""
_OWN_SCALE = (None, "0")


class Scale(NamedTuple):
    """The thresholds, as offsets from an item's measure, and the number of the highest category."""

    thresholds: list[float]
    top: float


def read(sheet: Sheet, options: BankOptions) -> Found | None:
    header, rows = _aligned(sheet) or _delimited(sheet) or ([], [])
    if not header:
        if options.steps is not None:
            raise BankError(f"{spelled('steps')} goes with a Winsteps item file (IFILE), and {sheet.name} is not one.")
        return None
    roles = [_SYNONYMS.get(squeezed(heading), squeezed(heading)) for heading in header]
    sheet.account.unused_columns += [heading for heading, role in zip(header, roles, strict=True) if role not in _USED]
    items = {number: {"entry": ""} | dict(zip(roles, cells, strict=False)) for number, cells in rows}
    groups = {item["entry"].lstrip("; "): item.get("group") for item in items.values()}
    scales = None if options.steps is None else _scales_by_entry(options.steps, groups)
    ignores_weights = "weight" in roles and "weight" in map(squeezed, options.ignore)
    records = []
    for number, item in items.items():
        if reason := _reason_to_set_aside(item, sheet, number):
            sheet.account.leave_out(reason, [(number, item.get("name") or item["entry"][:30])])
            continue
        _check_plain_rasch(item, ignores_weights, sheet.name, number)
        record = _record(item, scales, sheet.name, number)
        if ignores_weights:
            record["WEIGHT"] = item.get("weight")  # A design file keeps the setting only if there is such a column.
        records.append((number, record))
    return Found(from_records(sheet, records), f"Winsteps item file; {FREE_POPULATION}", D=1.0)


def _reason_to_set_aside(item: dict[str, str], sheet: Sheet, number: int) -> str | None:
    if item["entry"].startswith(";"):
        return "commented out"
    if not item["entry"].isdecimal():
        raise stray_line(sheet, number, "Winsteps")
    (status,) = numbers([item.get("status", "1")], 1, sheet.name, number)
    return f"not measured (status {status:g})" if status <= _HIGHEST_STATUS_WITHOUT_MEASURE else None


def _check_plain_rasch(item: dict[str, str], ignores_weights: bool, name: str, number: int) -> None:
    if item.get("model", "R").upper() != "R":
        raise BankError(f"{name}, row {number}: only Winsteps' model R can be read, not {item['model']!r}.")
    (weight,) = numbers([item.get("weight", "1")], 1, name, number)
    if weight != 1 and not ignores_weights:
        raise UnsettledError(
            f"{name}, row {number}: the item has the weight {weight:g}, but Stopwise counts every answer once.",
            [Suggestion({"ignore": ["WEIGHT"]}, "to use the items unweighted")],
        )


def _record(item: dict[str, str], scales: dict[str, Scale] | None, name: str, number: int) -> Record:
    cells = [item.get("measure", ""), item.get("count", "0"), item.get("score", "0")]
    measure, count, score = numbers(cells, 3, name, number)
    if abs(measure) > _LARGEST_LOGIT:
        raise BankError(f"{name}, row {number}: {measure:g} is no logit. Write the file with USCALE=1, UMEAN=0.")
    if scales is None and score > count:
        raise BankError(
            f"{name}, row {number}: SCORE exceeds COUNT, so this is a rating item, and its steps are in another "
            f"file (SFILE). Name that file with {spelled('steps')}."
        )
    scale = Scale([0.0], top=1) if scales is None else scales.get(item["entry"])
    if scale is None or score > count * scale.top:
        raise BankError(f"{name}, row {number}: the step file has no steps that fit this item. Is it of the same run?")
    steps = [measure + threshold for threshold in scale.thresholds]
    return {"id": item.get("name") or item["entry"], **with_steps("gpcm", 1, steps)}


def _aligned(sheet: Sheet) -> tuple[list[str], list[Row]] | None:
    found = _ALIGNED_HEADER.search(sheet.text[:5000])
    if found is None:
        return None
    header, header_row = found["headings"].split(), sheet.text.count("\n", 0, found.start()) + 1
    lines = filled_lines(sheet.text)
    set_aside_titles(sheet, [(number, line) for number, line in lines if number < header_row], "Winsteps")
    below = [(number, re.sub(r"^;\s+", ";", line.strip())) for number, line in lines if number > header_row]
    return header, [(number, line.split(maxsplit=len(header) - 1)) for number, line in below]


def _is_header(row: list[str]) -> bool:
    if "measure" not in map(str.lower, row):
        return False
    headings = [squeezed(cell) for cell in row]
    return headings[:2] == ["entry", "measure"] or ("entry" in headings and bool({"st", "status"} & set(headings)))


def _delimited(sheet: Sheet) -> tuple[list[str], list[Row]] | None:
    header_row = sheet.find_header(_is_header)
    if header_row is None:
        return None
    table = sheet.under(header_row)
    return table.header, filled_rows(table)


def _scales_by_entry(source: Source, groups: Mapping[str, str | None]) -> dict[str, Scale]:
    """Each item's scale. The file gives a group's under any one of its items, and `groups` has each item's group."""
    sheet = open_sheet(source, "steps")
    scales = _scales(sheet)
    if _EVERY_ITEM in scales:
        return dict.fromkeys(groups, scales[_EVERY_ITEM])
    if strangers := [entry for entry in scales if entry not in groups]:
        raise BankError(f"{sheet.name} has steps for entry {strangers[0]}, which the item file lacks.")
    of_group = {groups[entry]: scale for entry, scale in scales.items() if groups[entry] not in _OWN_SCALE}
    return {entry: of_group[group] for entry, group in groups.items() if group in of_group} | scales


def _scales(sheet: Sheet) -> dict[str, Scale]:
    rows = _step_rows(sheet)
    if not rows or len(rows[0][1]) not in (2, 3):
        raise BankError(f"{sheet.name} is not a Winsteps step file (SFILE), whose lines hold two or three numbers.")
    scales: dict[str, Scale] = {}
    for number, cells in rows:
        *example, category, threshold = numbers(cells, len(rows[0][1]), sheet.name, number)
        entry = f"{example[0]:.0f}" if example else _EVERY_ITEM
        if entry not in scales and threshold == 0:
            scales[entry] = Scale([], category)
        elif entry in scales and category == scales[entry].top + 1:
            scales[entry] = Scale([*scales[entry].thresholds, threshold], category)
        else:
            raise BankError(
                f"{sheet.name}, row {number}: a scale must begin with its bottom category, at 0, and list every "
                "category in order. Write the file with STKEEP=YES."
            )
    return {entry: scale for entry, scale in scales.items() if scale.thresholds}


def _step_rows(sheet: Sheet) -> list[Row]:
    """The rows without the comments, which follow a semicolon, and without the headings above the first."""
    if sheet.text:
        lines = filled_lines(sheet.text)
    else:
        lines = [(number, " ".join(cells)) for number, cells in rows_without_header(sheet, 0)]
    rows = [(number, re.findall(r'[^\s,"]+', line.partition(";")[0])) for number, line in lines]
    rows = [(number, cells) for number, cells in rows if cells]
    first = next((index for index, (_, cells) in enumerate(rows) if not cells[0][0].isalpha()), len(rows))
    return rows[first:]
