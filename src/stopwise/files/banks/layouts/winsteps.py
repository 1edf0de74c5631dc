"""Winsteps' IFILE: Rasch difficulties under MEASURE, in logits. The name comes last and may hold spaces.

Its SFILE has an item's entry number if there are several scales, a category, and its Andrich threshold.
"""

import re
from collections.abc import Mapping
from itertools import dropwhile
from typing import NamedTuple

from stopwise.errors import BankError, Suggestion, UnsettledError
from stopwise.files.banks.layouts.base import (
    Found,
    LeftOut,
    Record,
    at_row,
    from_rows,
    with_steps,
)
from stopwise.files.banks.layouts.lines import (
    Row,
    filled_lines,
    filled_rows,
    lines_from,
    numbers,
    rows_without_header,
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
    header, rows = _header_and_rows(sheet)
    if not header:
        if options.steps is not None:
            raise BankError(f"{spelled('steps')} goes with a Winsteps item file (IFILE), and {sheet.name} is not one.")
        return None
    roles = [_SYNONYMS.get(squeezed(heading), squeezed(heading)) for heading in header]
    sheet.account.unused_columns += [heading for heading, role in zip(header, roles, strict=True) if role not in _USED]
    items = [(number, {"entry": ""} | dict(zip(roles, cells, strict=False))) for number, cells in rows]
    groups = {item["entry"].lstrip("; "): item.get("group") for _, item in items}
    scales = None if options.steps is None else _scales_by_entry(options.steps, groups)
    ignores_weights = "weight" in roles and "weight" in map(squeezed, options.ignore)
    return Found(
        from_rows(sheet, items, lambda item: _record(item, scales, ignores_weights)), "Winsteps item file", D=1.0
    )


def _record(item: dict[str, str], scales: dict[str, Scale] | None, ignores_weights: bool) -> Record | LeftOut:
    entry = item["entry"]
    id = item.get("name") or entry[:30]
    if entry.startswith(";"):
        return LeftOut(id, "commented out")
    if not entry.isdecimal():
        raise stray_line("Winsteps")

    def value(role: str, default: str) -> float:
        return numbers([item.get(role, default)], 1)[0]

    status = value("status", "1")
    if status <= _HIGHEST_STATUS_WITHOUT_MEASURE:
        return LeftOut(id, f"not measured (status {status:g})")
    if item.get("model", "R").upper() != "R":
        raise BankError(f"only Winsteps' model R can be read, not {item['model']!r}.")
    measure, count, score, weight = value("measure", ""), value("count", "0"), value("score", "0"), value("weight", "1")
    if weight != 1 and not ignores_weights:
        raise UnsettledError(
            f"the item has the weight {weight:g}, but Stopwise counts every answer once.",
            [Suggestion({"ignore": ["WEIGHT"]}, "to use the items unweighted")],
        )
    if abs(measure) > _LARGEST_LOGIT:
        raise BankError(f"{measure:g} is no logit. Write the file with USCALE=1, UMEAN=0.")
    if scales is None and score > count:
        raise BankError(
            "SCORE exceeds COUNT, so this is a rating item, and its steps are in another file (SFILE). "
            f"Name that file with {spelled('steps')}."
        )
    scale = Scale([0.0], top=1) if scales is None else scales.get(entry)
    if scale is None or score > count * scale.top:
        raise BankError("the step file has no steps that fit this item. Is it of the same run?")
    record = {"id": id, **with_steps("gpcm", 1, [measure + threshold for threshold in scale.thresholds])}
    # A design file keeps the setting only if there is such a column.
    return record | {"WEIGHT": item.get("weight")} if ignores_weights else record


def _header_and_rows(sheet: Sheet) -> tuple[list[str], list[Row]]:
    """Aligned with spaces, or delimited. There are none if it is no item file."""
    if aligned := _ALIGNED_HEADER.search(sheet.text[:5000]):
        header, below = aligned["headings"].split(), lines_from(sheet, _ALIGNED_HEADER, "Winsteps")[1:]
        return header, [
            (number, re.sub(r"^;\s+", ";", line.strip()).split(maxsplit=len(header) - 1)) for number, line in below
        ]
    if (header_row := sheet.find_header(_is_header)) is None:
        return [], []
    table = sheet.under(header_row)
    return table.header, filled_rows(table)


def _is_header(row: list[str]) -> bool:
    if "measure" not in map(str.lower, row):
        return False
    headings = [squeezed(cell) for cell in row]
    return headings[:2] == ["entry", "measure"] or ("entry" in headings and bool({"st", "status"} & set(headings)))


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
        with at_row(sheet, number):
            *example, category, threshold = numbers(cells, len(rows[0][1]))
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
    return list(dropwhile(lambda row: row[1][0][0].isalpha(), [(number, cells) for number, cells in rows if cells]))
