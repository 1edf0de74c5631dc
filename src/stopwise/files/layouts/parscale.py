"""PARSCALE's .PAR: three fixed-width lines for each item. Threshold k is the location minus category value k."""

import re

from stopwise.errors import BankError
from stopwise.files.layouts.base import Found, Record, from_records, numbers
from stopwise.files.options import BankOptions
from stopwise.files.sheets import Sheet

FIXED_NUMBER = re.compile(r"-?\d*\.\d{5}")
_ITEM = re.compile(r"(?P<block>.{8})(?P<categories>[ \d]{4}\d)(?P<id>.{4})(?P<values>( *-?\d*\.\d{5}){6}) *")
# The third line gives the test's name, its blocks and items, and the model's code.
_SUMMARY = re.compile(r".{8}( +\d+){2} +(?P<model>\d+)( +\d+)+ *")
_MODELS = {3: "graded"}  # For any other code the user is asked.


def read(sheet: Sheet, options: BankOptions | None = None) -> Found | None:
    summary = next(filter(None, map(_SUMMARY.fullmatch, sheet.text[:2000].splitlines()[:8])), None)
    if summary is None or not any(map(_ITEM.fullmatch, sheet.text[:200_000].splitlines())):
        return None
    lines = [(number, line) for number, line in enumerate(sheet.text.splitlines(), start=1) if line.strip()]
    records: list[tuple[int, Record]] = []
    waiting: list[tuple[int, re.Match[str]]] = []
    # The items of a block share the category values that follow them.
    for number, line in [*lines, (0, "")]:
        if item := _ITEM.fullmatch(line):
            waiting.append((number, item))
        elif waiting:
            count = int(waiting[0][1]["categories"]) - 1
            offsets = numbers(FIXED_NUMBER.findall(line), count, sheet.name, number or lines[-1][0])
            model = _MODELS.get(int(summary["model"]))
            records += [(row, _item(item, offsets, model)) for row, item in waiting]
            waiting = []
        elif records and re.search(r"[A-Za-z]", line) and FIXED_NUMBER.search(line):
            raise BankError(f"{sheet.name}, row {number}: this is not an item's line as PARSCALE writes it.")
    return Found(from_records(sheet.name, records), "PARSCALE parameters")


def _item(item: re.Match[str], offsets: list[float], model: str | None) -> Record:
    slope, _, location, _, guessing, _ = map(float, FIXED_NUMBER.findall(item["values"]))
    common = {"id": item["id"].strip(), "block": item["block"].strip(), "a": slope, "categories": len(offsets) + 1}
    if len(offsets) == 1:
        return {**common, "model": "logistic", "b": location - offsets[0], "c": guessing}
    return {**common, "model": model, **{f"b{k}": location - offset for k, offset in enumerate(offsets, start=1)}}
