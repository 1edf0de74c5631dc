"""Gathering the marks of a wide table, a long table or an array, before any is interpreted."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stopwise._kernels import Ints, Mask
from stopwise.errors import ResponseError
from stopwise.files.formulas import restored
from stopwise.files.headings import squeezed
from stopwise.files.sheets import ROW, Table
from stopwise.irt.bank import Bank

PERSON = re.compile(
    r"(person|examinee|subject|respondent|participant|student|candidate|patient|user|case|record)(id|no|number|name)?|[ps]?id|name"
)
_LONG_ITEM = ("item", "itemid", "itemname", "question", "questionid", "variable")
_LONG_ANSWER = ("response", "resp", "answer", "category", "score", "value", "correct")
_CELLS_AT_ONCE = 2_000_000
_MOST_CELLS = 2_000_000_000
_MOST_DIFFERENT_MARKS = 5_000


@dataclass(frozen=True)
class Marks:
    """Answers as they were written.

    Attributes:
        cells: A row per person, of indexes into `words`.
        items: The item that each column answers.
        rows: Each person's row in the file, or a way to find a cell's.
        scored: Whether the marks are categories already, so that no key or reversal in the bank applies.
        cut_short: Whose test the source says did not run to its end.
    """

    name: str
    cells: NDArray[np.uint16]
    words: list[str]
    items: Ints
    rows: Ints | Callable[[int, int], int]
    ids: pl.Series | None = None
    notes: list[str] = field(default_factory=list)
    scored: bool = False
    cut_short: Mask | None = None


def from_array(source: object, bank: Bank) -> Marks:
    try:
        values = np.atleast_2d(
            source if isinstance(source, np.ndarray) and source.dtype.kind in "fiub" else np.array(source, float)
        )
    except (TypeError, ValueError):
        raise ResponseError("An array of responses must hold numbers, with NaN where there is no answer.") from None
    if values.ndim != 2 or values.shape[1] != len(bank):
        raise ResponseError(
            f"The responses have the shape {values.shape}, but need a column for each of the {len(bank):,} items."
        )
    # Small whole numbers are their own marks; anything else is looked up.
    with np.errstate(invalid="ignore"):
        cells = values.astype(np.uint16, order="C")
    odd = (cells != values) | (cells > 99)
    others, which = np.unique(values[odd], return_inverse=True)
    if len(others) > _MOST_DIFFERENT_MARKS:
        raise ResponseError(f"Responses must be whole numbers, not values such as {others[0]}.")
    cells[odd] = 100 + which
    words = [*map(str, range(100)), *(f"{value:g}" for value in others)]
    return Marks(
        "the responses array",
        cells,
        words,
        np.arange(len(bank)),
        np.arange(1, len(cells) + 1),
        scored=True,
    )


def long_columns(row: list[str]) -> tuple[int, int, int] | None:
    spelled = [squeezed(cell) for cell in row]
    item, answer = (
        next((spelled.index(name) for name in names if name in spelled), None) for names in (_LONG_ITEM, _LONG_ANSWER)
    )
    if item is None or answer is None or len(row) < 3:
        return None
    others = [index for index in range(len(row)) if index not in (item, answer)]
    return next((index for index in others if PERSON.fullmatch(spelled[index])), others[0]), item, answer


class _Vocabulary:
    """Numbers the different marks, so that each is interpreted once however many cells hold it."""

    def __init__(self, name: str) -> None:
        self.name, self.words = name, {"": 0}
        self._categories = pl.Categories.random()

    def numbered(self, frame: pl.DataFrame) -> NDArray[np.uint16]:
        coded = frame.select(pl.all().fill_null("").cast(pl.Categorical(self._categories)))
        physical = coded.select(pl.all().to_physical()).to_numpy()
        seen = self._categories.to_series()
        if len(seen) > _MOST_DIFFERENT_MARKS:
            raise ResponseError(
                f"{self.name}: the items' columns hold thousands of different values, so they are not answers."
            )
        lookup = [self.words.setdefault((word or "").strip(), len(self.words)) for word in seen]
        return np.ascontiguousarray(np.array(lookup, np.uint16)[physical])


def from_wide(table: Table, items: Ints, id_column: int | None, notes: list[str]) -> Marks:
    columns, vocabulary = [str(index) for index in np.flatnonzero(items >= 0)], _Vocabulary(table.name)
    cells, labels = [np.empty((0, len(columns)), np.uint16)], []
    for batch in table.batches(max(200, _CELLS_AT_ONCE // len(items))):
        numbered = vocabulary.numbered(batch.select(columns))
        label = batch.select(ROW, id=restored(pl.col(str(id_column or 0)).str.strip_chars()).replace("", None))
        # A frame's rows all count, so that scores line up with them. A file's empty rows are only spacing.
        kept = numbered.any(axis=1) | label["id"].is_not_null().to_numpy() | table.in_memory
        cells.append(numbered[kept])
        labels.append(label.filter(kept))
    people = pl.concat(labels) if labels else pl.DataFrame({ROW: [], "id": []})
    named = id_column is not None and (
        PERSON.fullmatch(squeezed(table.header[id_column])) or people["id"].is_unique().all()
    )
    ids = people["id"] if named else None
    return Marks(
        table.name,
        np.concatenate(cells),
        list(vocabulary.words),
        items[items >= 0],
        people[ROW].to_numpy(),
        ids,
        notes,
    )


def _same_answers(table: Table, headings: list[str]) -> bool:
    first, *others = (pl.col(str(table.header.index(heading))) for heading in headings)
    return bool(table.cells().select(pl.all_horizontal(first.eq_missing(other) for other in others).all()).item())


def from_long(table: Table, find_item: Callable[[str], int]) -> Marks:
    person, item, answer = map(str, long_columns(table.header) or ())
    rivals = [heading for heading in table.header if squeezed(heading) in _LONG_ANSWER]
    if len(rivals) > 1 and not _same_answers(table, rivals):
        raise ResponseError(
            f"{table.name}: the columns {' and '.join(rivals)} could each hold the answers, and they differ. Remove or "
            "rename all but one."
        )
    rows = table.cells().select(ROW, person=person, name=item, answer=answer)
    names: Iterable[str] = rows["name"].drop_nulls().unique()
    rows = rows.with_columns(
        item=pl.col("name").replace_strict({name: find_item(name) for name in names}, default=-1, return_dtype=pl.Int64)
    )
    known = rows.filter(pl.col("item") >= 0).unique(["person", "item", "answer"], maintain_order=True)
    faulty = known.filter(pl.col("person").is_null() | ~pl.struct("person", "item").is_first_distinct())
    if faulty.height:
        row = faulty.row(0, named=True)
        cause = (
            "the person is blank"
            if row["person"] is None
            else f"{row['person']} has already answered {row['name']} differently"
        )
        raise ResponseError(f"{table.name}, row {row[ROW]}: {cause}. Give one row for each person and item.")
    if not known.height:
        raise ResponseError(f"{table.name}: no value in the column {table.header[int(item)]} is an id of the bank.")
    people = known.unique("person", keep="first", maintain_order=True)
    spelling = pl.col("person").str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".")
    alike = people.filter(spelling.is_duplicated()).sort(spelling, maintain_order=True)
    if alike.height:
        raise ResponseError(
            f"{table.name}, row {alike[ROW][1]}: is {alike['person'][1]!r} the {alike['person'][0]!r} of row "
            f"{alike[ROW][0]}? Spell one person's id the same way throughout, and two people's ids more differently."
        )
    who = known["person"].replace_strict(people["person"], range(people.height)).to_numpy()
    items, which = np.unique(known["item"].to_numpy(), return_inverse=True)
    if people.height * len(items) > _MOST_CELLS:
        raise ResponseError(f"{table.name}: people times items exceeds the limit of {_MOST_CELLS:,}. Split the file.")
    vocabulary, cells = _Vocabulary(table.name), np.zeros((people.height, len(items)), np.uint16)
    cells[who, which] = vocabulary.numbered(known.select("answer"))[:, 0]
    ignored = rows.filter(pl.col("item") < 0).height
    notes = ["a row per answer", *[f"{ignored:,} rows for other items ignored"] * bool(ignored)]

    def row_of(person_index: int, column: int) -> int:
        return int(known[ROW].filter((who == person_index) & (which == column))[0])

    return Marks(
        table.name,
        cells,
        list(vocabulary.words),
        items,
        row_of,
        people["person"].alias("id"),
        notes,
    )
