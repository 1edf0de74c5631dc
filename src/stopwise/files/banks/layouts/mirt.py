"""mirt's rating scales: a slope a1, thresholds that the items share, and a shift c, which is no asymptote."""

from itertools import pairwise

from stopwise.errors import BankError, Suggestion, UnsettledError
from stopwise.files.banks.headings import model_named
from stopwise.files.banks.layouts.base import FREE_POPULATION, Found, Record, with_steps
from stopwise.files.banks.layouts.headed import Columns, header_with
from stopwise.files.options import BankOptions
from stopwise.files.tables.cells import ROW
from stopwise.files.tables.sheets import Sheet


def read(sheet: Sheet, options: BankOptions) -> Found | None:
    header_row = header_with(sheet, options, "a1", "[bd]1", "[bd]2", "c")
    if header_row is None:
        return None
    columns = Columns.under(sheet, header_row)
    if columns.matching(r"a|b|d|a[2-9]|d0|model") or (columns.matching("b1") and columns.matching("d1")):
        return None
    letter = "b" if columns.matching("b1") else "d"
    slope_columns, shift_columns = columns.matching("a1")[:1], columns.matching("c")[:1]
    shared_columns = columns.series(letter + r"(\d+)")
    shared, shifts = columns.numbers(shared_columns), columns.numbers(shift_columns)
    is_shifted = any(len(values) > 1 and any(shift) for values, shift in zip(shared, shifts, strict=True))
    if not is_shifted or len(set(map(tuple, shared))) == len(shared):
        return None
    kind = "grsm" if letter == "d" else _kind(shared, options.model, sheet.name)
    slopes = columns.numbers(slope_columns)
    records = []
    for number, slope, values, shift in zip(columns.cells[ROW], slopes, shared, shifts, strict=True):
        if not any(slope) or len(values) < 2 or not shift:
            raise BankError(f"{sheet.name}, row {number}: an item of a rating scale needs a1, its thresholds and c.")
        records.append(_item(kind, slope[0], values, shift[0]))
    table = columns.converted([*slope_columns, *shared_columns, *shift_columns], records)
    name = f"mirt coefficients ({kind})"
    return Found(table, f"{name}; {FREE_POPULATION}" if all(a == [1] for a in slopes) else name, D=1.0)


def _kind(shared: list[list[float]], model: str | None, name: str) -> str:
    """mirt writes rsm and grsmIRT under the same headings. The values of grsmIRT always fall."""
    if not all(before > after for values in shared for before, after in pairwise(values)):
        return "rsm"
    if model is None:
        raise UnsettledError(
            f"{name} is one of mirt's rating scales, which share their headings.",
            [
                Suggestion({"model": "graded"}, "if the itemtype was grsm or grsmIRT"),
                Suggestion({"model": "gpcm"}, "if it was rsm"),
            ],
        )
    return "grsmIRT" if model_named(model) == "graded" else "rsm"


def _item(kind: str, slope: float, values: list[float], shift: float) -> Record:
    if kind == "rsm":
        return with_steps("gpcm", slope, [value - shift / slope for value in values])
    if kind == "grsm":
        return with_steps("graded", slope, [-(value + shift) / slope for value in values])
    return with_steps("graded", slope, [-(value + shift) for value in values])
