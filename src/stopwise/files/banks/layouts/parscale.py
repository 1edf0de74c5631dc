"""PARSCALE's .PAR: blocks of fixed-width item lines, each block followed by its category values and their SEs."""

import re

from stopwise.errors import BankError
from stopwise.files.advice import question
from stopwise.files.banks.layouts.base import Found, Record, at_row, from_rows, with_steps
from stopwise.files.banks.layouts.lines import (
    COUNTS,
    FIXED_NUMBER,
    Line,
    first_lines,
    lines_from,
    numbers,
    stray_line,
)
from stopwise.files.options import BankOptions
from stopwise.files.tables.sheets import Sheet

_ITEM = re.compile(r"(?P<block>.{8})(?P<categories>[ \d]{4}\d)(?P<id>.{4})(?P<values>( *-?\d*\.\d{5}){6}) *")
_VALUES = re.compile(r"( *-?\d*\.\d{5})+ *")
_GROUP = re.compile(r"GROUP +\S+ *")
# The third line gives the test's name, its blocks and items, and the model's code.
_SUMMARY = re.compile(r".{8} +\d+ +(?P<items>\d+) +(?P<code>\d+)( +\d+)+ *")
_CODES, _LAST_GRADED = range(1, 9), 4


def read(sheet: Sheet, options: BankOptions) -> Found | None:
    summary = next(filter(None, map(_SUMMARY.fullmatch, first_lines(sheet))), None)
    if summary is None or not any(map(_ITEM.fullmatch, sheet.text[:200_000].splitlines())):
        return None
    code = int(summary["code"])
    if code not in _CODES:
        raise BankError(f"{sheet.name}: PARSCALE's model code is {code}, but only the codes 1 to 8 can be read.")
    (start, _), *lines = lines_from(sheet, _SUMMARY, "PARSCALE")
    items = _items(sheet, lines)
    if len(items) != int(summary["items"]):
        raise BankError(f"{sheet.name}, row {start} counts {summary['items']} items, but {len(items)} follow.")
    return Found(
        from_rows(sheet, items.items(), lambda item: _record(*item, code, options.form)), "PARSCALE parameters"
    )


def _items(sheet: Sheet, lines: list[Line]) -> dict[int, tuple[re.Match[str], list[float]]]:
    """By its row, each item's line, with the category values of its block."""
    items, block, errors_follow = {}, {}, False
    for number, line in lines:
        with at_row(sheet, number):
            if item := _ITEM.fullmatch(line):
                block[number] = item
            elif _VALUES.fullmatch(line) and (block or errors_follow):
                for row, item in block.items():
                    items[row] = item, numbers(FIXED_NUMBER.findall(line), int(item["categories"]))
                block, errors_follow = {}, bool(block)
            elif (items or block) and (_GROUP.fullmatch(line) or _SUMMARY.fullmatch(line)):
                raise BankError("a second group or test begins. Save one of them to a file.")
            elif items or block or not (COUNTS.fullmatch(line) or _GROUP.fullmatch(line)):
                raise stray_line("PARSCALE")
    return items


def _record(item: re.Match[str], values: list[float], code: int, form: str | None) -> Record:
    model = "graded" if code <= _LAST_GRADED else "gpcm"
    if values.pop(0 if model == "gpcm" else -1) != 0 or not values:
        raise BankError(f"the category values do not fit PARSCALE's model {code}.")
    slope, location, guessing = map(float, FIXED_NUMBER.findall(item["values"])[::2])
    common: Record = {"id": item["id"], "block": item["block"], "c": guessing}
    if code % 2 or not any(values):
        return common | with_steps(model, slope, [location - value for value in values])
    if form not in ("minus", "plus"):
        raise question(
            f"under PARSCALE's model code {code}, the category values are read in two ways. Compare the first item "
            "with the output of the run.",
            "form",
            minus="if a threshold is the location minus the value",
            plus="if it is the location plus the value",
        )
    if len(values) == 1:
        return common | with_steps(None, slope, [location + (values[0] if form == "plus" else -values[0])])
    # As in any table with a location and offsets, the form says how the two combine.
    return common | with_steps(model, slope, values) | {"b": location}
