"""Winsteps' SFILE: an item's entry number if there are several scales, a category, and its Andrich threshold."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from stopwise.errors import BankError
from stopwise.files.banks.layouts.lines import Row, filled_lines, numbers, rows_without_header
from stopwise.files.tables.sheets import Sheet, Source, open_sheet

_EVERY_ITEM = ""
_OWN_SCALE = (None, "0")


class Scale(NamedTuple):
    """The thresholds, as offsets from an item's measure, and the number of the highest category."""

    thresholds: list[float]
    top: float


def scales_by_entry(source: Source, groups: Mapping[str, str | None]) -> dict[str, Scale]:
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
    rows = _rows(sheet)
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


def _rows(sheet: Sheet) -> list[Row]:
    """The rows without the comments, which follow a semicolon, and without the headings above the first."""
    if sheet.text:
        lines = filled_lines(sheet.text)
    else:
        lines = [(number, " ".join(cells)) for number, cells in rows_without_header(sheet, 0)]
    rows = [(number, re.findall(r'[^\s,"]+', line.partition(";")[0])) for number, line in lines]
    rows = [(number, cells) for number, cells in rows if cells]
    first = next((index for index, (_, cells) in enumerate(rows) if not cells[0][0].isalpha()), len(rows))
    return rows[first:]
