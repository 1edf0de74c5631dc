"""Answers as they were written, before any is interpreted."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stopwise._kernels import Floats, Ints, kernel
from stopwise.errors import ResponseError
from stopwise.files.tables.account import Account
from stopwise.files.tables.cells import ROW, number_in

Categories = NDArray[np.int8]
WordIndexes = NDArray[np.uint8 | np.uint16]
_MOST_DIFFERENT_WORDS = 5_000
# An array's small whole numbers are their own indexes among the words. NaN comes next, and then anything else.
_SMALL_NUMBERS = 100
_NAN, _OTHER = _SMALL_NUMBERS, _SMALL_NUMBERS + 1
_CELLS_AT_ONCE = 200_000


@dataclass(frozen=True)
class RawAnswers:
    """A source's people and their cells.

    Attributes:
        cells: A row per person, of indexes into `words`.
        items: The item that each column answers.
        people: A row per person: `ROW`, `id` if the source has ids, `cut_short`, and the columns named below.
        carried: By heading, the numbers of the columns of `people` that say which sitting a row is.
        about: Likewise, those that the user asked for.
        scored: Whether the cells are categories already, so that no key or reversal applies.
        row_of: A cell's row in the file, given its person's `ROW` and its column.
    """

    name: str
    cells: WordIndexes
    words: list[str]
    items: Ints
    people: pl.DataFrame
    notes: list[str] = field(default_factory=list)
    account: Account = field(default_factory=Account)
    carried: dict[str, int] = field(default_factory=dict)
    about: dict[str, int] = field(default_factory=dict)
    scored: bool = False
    row_of: Callable[[int, int], int] = lambda row, _: row

    @property
    def ids(self) -> pl.Series | None:
        return self.people["id"] if "id" in self.people.columns else None

    @cached_property
    def numbers(self) -> Floats:
        """Each word's value, or NaN."""
        return np.array(list(map(number_in, self.words)))


class Vocabulary:
    """Numbers the different words, so that each is interpreted once however many cells hold it. An empty cell is 0."""

    def __init__(self, name: str) -> None:
        self.name, self.words = name, {"": 0}
        self._categories = pl.Categories.random()

    def numbered(self, frame: pl.DataFrame) -> NDArray[np.uint16]:
        coded = frame.select(pl.all().fill_null("").cast(pl.Categorical(self._categories)))
        physical = coded.select(pl.all().to_physical()).to_numpy()
        seen = self._categories.to_series()
        if len(seen) > _MOST_DIFFERENT_WORDS:
            raise ResponseError(
                f"{self.name}: the items' columns hold thousands of different values, so they are not answers."
            )
        lookup = [self.words.setdefault((word or "").strip(), len(self.words)) for word in seen]
        return np.ascontiguousarray(np.array(lookup, np.uint16).take(physical.T).T)


def from_array(source: object, item_count: int) -> RawAnswers:
    try:
        values = np.atleast_2d(
            source if isinstance(source, np.ndarray) and source.dtype.kind in "fiub" else np.array(source, float)
        )
    except (TypeError, ValueError):
        raise ResponseError("An array of responses must hold numbers, with NaN where there is no answer.") from None
    if values.ndim != 2 or values.shape[1] != item_count:
        raise ResponseError(
            f"The responses have the shape {values.shape}, but need a column for each of the {item_count:,} items."
        )
    cells, others = _indexed(values)
    words = [*map(str, range(_SMALL_NUMBERS)), "nan", *(f"{value:g}" for value in others)]
    people = pl.DataFrame({ROW: np.arange(1, len(cells) + 1), "cut_short": False})
    return RawAnswers("the responses array", cells, words, np.arange(item_count), people, scored=True)


def _indexed(values: NDArray[Any]) -> tuple[WordIndexes, list[float]]:
    """Each value's index among the words, and the values that are neither small whole numbers nor NaN."""
    cells = np.empty(values.shape, np.uint8)
    # The kernel is compiled for two types only. Others are converted a part at a time, to spare memory.
    kind = np.int64 if np.can_cast(values.dtype, np.int64) else np.float64
    size = _CELLS_AT_ONCE // values.shape[1] + 1
    for first in range(0, len(values), size):
        part = slice(first, first + size)
        _index(np.ascontiguousarray(values[part], kind).ravel(), cells[part].ravel())
    if cells.max(initial=0) < _OTHER:
        return cells, []
    odd = cells == _OTHER
    others, which = np.unique(values[odd], return_inverse=True)
    if len(others) > _MOST_DIFFERENT_WORDS:
        raise ResponseError(f"Responses must be whole numbers, not values such as {others[0]}.")
    wider = cells.astype(np.uint16)
    wider[odd] = _OTHER + which
    return wider, others.tolist()


@kernel
def _index(values: NDArray[Any], cells: NDArray[np.uint8]) -> None:
    for cell in range(len(values)):
        value = values[cell]
        small = np.int32(value if 0 <= value < _SMALL_NUMBERS else 0)
        cells[cell] = small if small == value else _NAN if value != value else _OTHER
