"""Whether a row looks like data, and so must not be passed over as a title, a header or a comment."""

import re
from collections.abc import Sequence

from stopwise.files.cells import BLANKS

NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_COLUMNS_COMPARED = 50
_ENOUGH_IN_COMMON = 3


def is_like_any(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether it has its numbers where one of those rows has, or the same words."""
    return sum(map(bool, row)) > 1 and any(
        _is_like(row, other) for other in below if other and not other[0].startswith("# ")
    )


def is_data_as_header(header: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Items can be headed 1, 2 or 1.1, 1.2, but their answers are then no fractions."""
    fractions = [index for index, cell in enumerate(header[:_COLUMNS_COMPARED]) if _is_fraction(cell)]
    with_fractions = [row for row in below if any(_is_fraction(row[index]) for index in fractions if index < len(row))]
    return is_like_any(header, with_fractions)


def is_prose(cells: Sequence[str | None]) -> bool:
    """Whether a row's untrimmed cells are one sentence, parted only by its own commas, which spaces follow."""
    rest = [cell for cell in cells[1:] if cell and cell.strip()]
    return all(cell.startswith(" ") for cell in rest) and sum(_is_number(cell.strip()) for cell in rest) < 2


def _is_like(row: Sequence[str], other: Sequence[str]) -> bool:
    pairs = zip(row[:_COLUMNS_COMPARED], other, strict=False)
    filled = [(one, two) for one, two in pairs if one.lower() not in BLANKS and two.lower() not in BLANKS]
    # An id may be a number in one row and a word in the next.
    if any(_is_number(one) != _is_number(two) for one, two in filled[1:]):
        return False
    in_common = sum(one == two or (_is_number(one) and _is_number(two)) for one, two in filled)
    return in_common >= _ENOUGH_IN_COMMON or in_common > sum(map(_is_number, other)) / 2


def _is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell))


def _is_fraction(cell: str) -> bool:
    return _is_number(cell) and bool(re.search(r"[.,]\d*[1-9]", cell))
