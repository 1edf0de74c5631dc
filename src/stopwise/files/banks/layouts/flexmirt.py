"""flexMIRT's -prm.txt: type, name, group, dimensions, model, categories, then the model's parameters."""

import math

import numpy as np

from stopwise._kernels import Floats
from stopwise.errors import BankError
from stopwise.files.banks.layouts.base import SEVERAL_TRAITS, Found, Record, from_logits, from_records, with_steps
from stopwise.files.banks.layouts.lines import numbers, rows_without_header, stray_line
from stopwise.files.options import BankOptions
from stopwise.files.tables.sheets import Sheet

_POPULATION, _ITEM = "0", "1"
_THREE_PL, _GRADED, _NOMINAL = 1, 2, 3
_TREND, _IDENTITY = 0, 1


def _is_item(row: list[str]) -> bool:
    has_estimates = any(cell and not cell.isdecimal() for cell in row[6:8] + row[-3:])
    return len(row) >= 8 and row[0] == _ITEM and all(cell.isdecimal() for cell in row[2:6]) and has_estimates


def read(sheet: Sheet, options: BankOptions) -> Found | None:
    first = sheet.find_header(lambda row: _is_item(row) or (row[:1] == [_POPULATION] and len(row) > 6))
    if first is None or any(sum(map(bool, row)) > 3 for row in sheet.head[:first]):
        return None
    kinds = {row[0] for row in sheet.head[first:] if row and row[0].isdecimal()}
    if not kinds <= {_POPULATION, _ITEM} or not any(map(_is_item, sheet.head)):
        return None
    records = []
    for number, row in rows_without_header(sheet, first):
        if row[0] == _ITEM:
            records.append((number, _item(row, sheet.name, number)))
        elif row[0] == _POPULATION:
            sheet.account.leave_out("population", [(number, _population(row, sheet.name, number))])
        else:
            raise stray_line(sheet, number, "flexMIRT")
    return Found(from_records(sheet, records), "flexMIRT parameters", D=1.0)


def _population(row: list[str], name: str, number: int) -> str:
    # A histogram's size and range come before the mean and the variance.
    moments = row[7:9] if row[4:5] == ["1"] else row[5:7]
    mean, variance = numbers(moments, 2, name, number)
    return f"{row[1]}: mean {mean:g}, variance {variance:g}"


def _item(row: list[str], name: str, number: int) -> Record:
    _, dimensions, model, categories = map(int, numbers(row[2:6], 4, name, number))
    place = f"{name}, row {number} (item {row[1]})"
    if dimensions != 1:
        raise BankError(f"{place}: {SEVERAL_TRAITS}")
    counts = {_THREE_PL: 3, _GRADED: categories, _NOMINAL: 2 * categories + 1}
    if model not in counts or not 2 <= categories <= (2 if model == _THREE_PL else 100):
        raise BankError(f"{place}: only flexMIRT's 3PL, graded, partial credit and nominal items can be read.")
    flags = row[6:7] + row[7 + categories : 8 + categories]
    if model == _NOMINAL and "2" in flags:
        raise BankError(f"{place}: flexMIRT's own contrasts, trend and identity, can be read, but not a user's matrix.")
    values = numbers(row[6:], counts[model], name, number)
    common: Record = {"id": row[1], "group": row[2]}
    if model == _NOMINAL:
        return common | _nominal(values, categories, place)
    *intercepts, slope = values
    if model == _THREE_PL:
        common["c"] = (1 + math.tanh(intercepts.pop(0) / 2)) / 2
    if slope == 0:
        raise BankError(f"{place}: the slope is 0, so the item measures nothing. Remove it.")
    return common | with_steps("graded", slope, [-intercept / slope for intercept in intercepts])


def _nominal(values: list[float], categories: int, place: str) -> Record:
    scoring_flag, *alpha, slope = values[: categories + 1]
    intercept_flag, *gamma = values[categories + 1 :]
    if not {scoring_flag, intercept_flag} <= {_TREND, _IDENTITY}:
        raise BankError(f"{place}: a nominal item's contrasts must be 0 (trend) or 1 (identity).")
    # Under identity, the first contrast scales the top category's score and the others are the middle scores.
    scores = _trend(categories) @ alpha if scoring_flag == _TREND else [0, *alpha[1:], alpha[0] * (categories - 1)]
    intercepts = _trend(categories) @ gamma if intercept_flag == _TREND else [0, *gamma]
    return from_logits([slope * score for score in scores], list(intercepts))


def _trend(categories: int) -> Floats:
    """A straight line through the categories, and then sine waves that are 0 at both ends."""
    k = np.arange(categories)
    waves = np.sin(np.pi * np.outer(k, k[1:-1]) / (categories - 1))
    return np.column_stack([k, waves])
