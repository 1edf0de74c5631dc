"""mirt's rating scales: a slope a1, thresholds that the items share, and a shift c, which is no asymptote."""

from itertools import pairwise

from stopwise.errors import BankError
from stopwise.files.advice import question
from stopwise.files.banks.headings import model_named
from stopwise.files.banks.layouts.base import Found, Record, with_steps
from stopwise.files.banks.layouts.headed import Columns


def read(columns: Columns) -> Found | None:
    if columns.matching(r"a|b|d|a[2-9]|d0|model") or (columns.matching("b1") and columns.matching("d1")):
        return None
    shared, shifts = columns.numbers(columns.series(r"[bd](\d+)")), columns.numbers(columns.matching("c")[:1])
    is_shifted = any(len(values) > 1 and any(shift) for values, shift in zip(shared, shifts, strict=True))
    if not is_shifted or len(set(map(tuple, shared))) == len(shared):
        return None
    kind = "grsm" if columns.matching("d1") else _kind(shared, columns)

    def item(slope: list[float], values: list[float], shift: list[float]) -> Record:
        if not any(slope) or len(values) < 2 or not shift:
            raise BankError("an item of a rating scale needs a1, its thresholds and c.")
        a, c = slope + shift
        if kind == "rsm":
            return with_steps("gpcm", a, [value - c / a for value in values])
        return with_steps("graded", a, [-(value + c) / (a if kind == "grsm" else 1) for value in values])

    table = columns.converted(item, columns.numbers(columns.matching("a1")[:1]), shared, shifts)
    return Found(table, f"mirt coefficients ({kind})", D=1.0)


def _kind(shared: list[list[float]], columns: Columns) -> str:
    """mirt writes rsm and grsmIRT under the same headings. The values of grsmIRT always fall."""
    if not all(before > after for values in shared for before, after in pairwise(values)):
        return "rsm"
    if (model := columns.options.model) is None:
        raise question(
            f"{columns.sheet.name} is one of mirt's rating scales, which share their headings.",
            "model",
            graded="if the itemtype was grsm or grsmIRT",
            gpcm="if it was rsm",
        )
    return "grsmIRT" if model_named(model) == "graded" else "rsm"
