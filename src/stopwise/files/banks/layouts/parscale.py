"""PARSCALE's .PAR: blocks of fixed-width item lines, each block followed by its category values and their SEs."""

import re
from collections.abc import Iterator

from stopwise.errors import BankError, Suggestion, UnsettledError
from stopwise.files.banks.layouts.base import Found, Record, from_records, with_steps
from stopwise.files.banks.layouts.lines import (
    COUNTS,
    FIXED_NUMBER,
    Line,
    filled_lines,
    numbers,
    set_aside_titles,
    stray_line,
)
from stopwise.files.options import BankOptions
from stopwise.files.tables.sheets import Sheet

_ITEM = re.compile(r"(?P<block>.{8})(?P<categories>[ \d]{4}\d)(?P<id>.{4})(?P<values>( *-?\d*\.\d{5}){6}) *")
_VALUES = re.compile(r"( *-?\d*\.\d{5})+ *")
_GROUP = re.compile(r"GROUP +\S+ *")
# The third line gives the test's name, its blocks and items, and the model's code.
_SUMMARY = re.compile(r".{8} +\d+ +(?P<items>\d+) +(?P<code>\d+)( +\d+)+ *")
_MODELS = dict.fromkeys((1, 2, 3, 4), "graded") | dict.fromkeys((5, 6, 7, 8), "gpcm")


def read(sheet: Sheet, options: BankOptions) -> Found | None:
    summaries = [_SUMMARY.fullmatch(line) for _, line in filled_lines(sheet.text[:2000])[:8]]
    summary = next(filter(None, summaries), None)
    if summary is None or not any(map(_ITEM.fullmatch, sheet.text[:200_000].splitlines())):
        return None
    lines, start, code = filled_lines(sheet.text), summaries.index(summary), int(summary["code"])
    set_aside_titles(sheet, lines[:start], "PARSCALE")
    if code not in _MODELS:
        raise BankError(f"{sheet.name}: PARSCALE's model code is {code}, but only the codes 1 to 8 can be read.")
    records = []
    for number, item, values in _items(sheet, lines[start + 1 :]):
        padding = values.pop(0 if _MODELS[code] == "gpcm" else -1)
        if padding != 0 or not values:
            raise BankError(f"{sheet.name}, row {number}: the category values do not fit PARSCALE's model {code}.")
        records.append((number, _record(item, values, code, options.form, sheet.name)))
    if len(records) != int(summary["items"]):
        raise BankError(
            f"{sheet.name}, row {lines[start][0]} counts {summary['items']} items, but {len(records)} follow."
        )
    return Found(from_records(sheet, records), "PARSCALE parameters")


def _items(sheet: Sheet, lines: list[Line]) -> Iterator[tuple[int, re.Match[str], list[float]]]:
    """Each item's row and line, with the category values of its block."""
    block: list[tuple[int, re.Match[str]]] = []
    started = errors_follow = False
    for number, line in lines:
        if item := _ITEM.fullmatch(line):
            block.append((number, item))
            started, errors_follow = True, False
        elif _VALUES.fullmatch(line) and (block or errors_follow):
            for row, item in block:
                yield row, item, numbers(FIXED_NUMBER.findall(line), int(item["categories"]), sheet.name, number)
            block, errors_follow = [], bool(block)
        elif started and (_GROUP.fullmatch(line) or _SUMMARY.fullmatch(line)):
            raise BankError(f"{sheet.name}, row {number}: a second group or test begins. Save one of them to a file.")
        elif started or not (COUNTS.fullmatch(line) or _GROUP.fullmatch(line)):
            raise stray_line(sheet, number, "PARSCALE")


def _record(item: re.Match[str], values: list[float], code: int, form: str | None, name: str) -> Record:
    slope, _, location, _, guessing, _ = map(float, FIXED_NUMBER.findall(item["values"]))
    common: Record = {"id": item["id"].strip(), "block": item["block"].strip(), "c": guessing}
    if code % 2 or not any(values):
        return common | with_steps(_MODELS[code], slope, [location - value for value in values])
    if form not in ("minus", "plus"):
        raise UnsettledError(
            f"{name} has PARSCALE's model code {code}, whose category values are read in two ways. Compare the first "
            "item with the output of the run.",
            [
                Suggestion({"form": "minus"}, "if a threshold is the location minus the value"),
                Suggestion({"form": "plus"}, "if it is the location plus the value"),
            ],
        )
    if len(values) == 1:
        return common | with_steps(None, slope, [location + (values[0] if form == "plus" else -values[0])])
    # As in any table with a location and offsets, the form says how the two combine.
    return common | with_steps(_MODELS[code], slope, values) | {"b": location}
