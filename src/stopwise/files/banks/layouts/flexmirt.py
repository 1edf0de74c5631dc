"""flexMIRT's -prm.txt: type, name, group, dimensions, model, categories, then the model's parameters."""

import math

import numpy as np

from stopwise._kernels import Floats
from stopwise.errors import BankError
from stopwise.files.banks.layouts.base import SEVERAL_TRAITS, Found, LeftOut, Record, from_logits, from_rows, with_steps
from stopwise.files.banks.layouts.lines import first_record, numbers, rows_without_header, stray_line
from stopwise.files.options import BankOptions
from stopwise.files.tables.cells import plain_number
from stopwise.files.tables.sheets import Sheet

_POPULATION, _ITEM = "0", "1"
_THREE_PL, _GRADED, _NOMINAL = 1, 2, 3
_TREND, _IDENTITY = 0, 1


def _is_item(row: list[str]) -> bool:
    has_estimates = any(cell and not cell.isdecimal() for cell in row[6:8] + row[-3:])
    return len(row) >= 8 and row[0] == _ITEM and all(cell.isdecimal() for cell in row[2:6]) and has_estimates


def read(sheet: Sheet, options: BankOptions) -> Found | None:
    first = first_record(sheet, lambda row: _is_item(row) or (row[:1] == [_POPULATION] and len(row) > 6))
    kinds = {row[0] for row in sheet.head[first:] if row and row[0].isdecimal()}
    if first is None or not kinds <= {_POPULATION, _ITEM} or not any(map(_is_item, sheet.head)):
        return None
    return Found(from_rows(sheet, rows_without_header(sheet, first), _record), "flexMIRT parameters", D=1.0)


def _record(row: list[str]) -> Record | LeftOut:
    if row[0] == _POPULATION:
        # A histogram's size and range come before the mean and the variance.
        mean, variance = numbers(row[7:9] if row[4:5] == ["1"] else row[5:7], 2)
        return LeftOut(f"{row[1]}: mean {mean:g}, variance {variance:g}", "population")
    if row[0] != _ITEM:
        raise stray_line("flexMIRT")
    _, dimensions, model, categories = map(int, numbers(row[2:6], 4))
    if dimensions != 1:
        raise BankError(SEVERAL_TRAITS)
    counts = {_THREE_PL: 3, _GRADED: categories, _NOMINAL: 2 * categories + 1}
    if model not in counts or not 2 <= categories <= (2 if model == _THREE_PL else 100):
        raise BankError("only flexMIRT's 3PL, graded, partial credit and nominal items can be read.")
    if model == _NOMINAL and not set(map(plain_number, row[6 :: categories + 1][:2])) <= {_TREND, _IDENTITY}:
        raise BankError("flexMIRT's own contrasts, trend (0) and identity (1), can be read, but not a user's matrix.")
    values = numbers(row[6:], counts[model])
    common: Record = {"id": row[1], "group": row[2]}
    if model == _NOMINAL:
        return common | _nominal(values, categories)
    *intercepts, slope = values
    if model == _THREE_PL:
        common["c"] = (1 + math.tanh(intercepts.pop(0) / 2)) / 2
    if slope == 0:
        raise BankError("the slope is 0, so the item measures nothing. Remove it.")
    return common | with_steps("graded", slope, [-intercept / slope for intercept in intercepts])


def _nominal(values: list[float], categories: int) -> Record:
    scoring_flag, *alpha, slope = values[: categories + 1]
    intercept_flag, *gamma = values[categories + 1 :]
    # Under identity, the first contrast scales the top category's score and the others are the middle scores.
    scores = _trend(categories) @ alpha if scoring_flag == _TREND else [0, *alpha[1:], alpha[0] * (categories - 1)]
    intercepts = _trend(categories) @ gamma if intercept_flag == _TREND else [0, *gamma]
    return from_logits([slope * score for score in scores], list(intercepts))


def _trend(categories: int) -> Floats:
    """A straight line through the categories, and then sine waves that are 0 at both ends."""
    k = np.arange(categories)
    waves = np.sin(np.pi * np.outer(k, k[1:-1]) / (categories - 1))
    return np.column_stack([k, waves])
