"""Reading recorded answers: wide or long, with or without a header and ids."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stopwise._kernels import Ints
from stopwise.errors import ResponseError
from stopwise.files.categories import Marks, ResponseOptions, categories_of
from stopwise.files.headings import squeezed
from stopwise.files.sheets import BLANKS, ROW, Sheet, Source, Table, open_sheet, widest_row
from stopwise.irt.bank import Bank

_PERSON = re.compile(
    r"(person|examinee|subject|respondent|participant|student|candidate|patient|user|case|record)(id|no|number|name)?|[ps]?id|name"
)
_LONG_ITEM = ("item", "itemid", "itemname", "question", "questionid", "variable")
_LONG_ANSWER = ("response", "resp", "answer", "category", "score", "value", "correct")
_CELLS_AT_ONCE = 2_000_000
_MOST_CELLS = 2_000_000_000
_MOST_DIFFERENT_MARKS = 5_000


@dataclass(frozen=True)
class Responses:
    """People's answers to a bank's items.

    Attributes:
        categories: A row per person and a column per item, counted from 0; -1 where there is no answer.
        ids: The people's ids, if the source has them.
        reading: One line that says how the source was read.
    """

    name: str
    categories: NDArray[np.int8]
    ids: pl.Series | None
    first_category: int
    reading: str

    def __len__(self) -> int:
        return len(self.categories)


def load_responses(source: Source, bank: Bank, options: ResponseOptions) -> Responses:
    """Read a path, a frame, or an array with a column per item and NaN where there is no answer."""
    marks = _from_array(source, bank) if isinstance(source, np.ndarray | list | tuple) else _from_sheet(source, bank)
    if not len(marks.cells):
        raise ResponseError(f"{marks.name} has no people.")
    categories, first, notes = categories_of(marks, bank, options)
    covered = (
        f"{len(marks.items):,} of the {len(bank):,} items"
        if len(marks.items) < len(bank)
        else f"all {len(bank):,} items"
    )
    reading = "; ".join([f"{marks.name}: {len(categories):,} people, {covered}", *marks.notes, *notes])
    return Responses(marks.name, categories, marks.ids, first, reading)


def _from_array(source: object, bank: Bank) -> Marks:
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
        in_memory=True,
    )


def _from_sheet(source: Source, bank: Bank) -> Marks:
    sheet = open_sheet(source, "responses", most_megabytes=4_000)
    find_item = _item_finder(bank)

    def names_items(row: list[str]) -> int:
        found = [find_item(cell) for cell in row if cell and find_item(cell) >= 0]
        # Where items are numbered, a row of answers must not pass for a header.
        if all(cell.isdecimal() or cell.lower() in BLANKS for cell in row) and not sheet.labelled:
            return len(found) if len(set(found)) == len(found) == sum(map(bool, row)) > 2 else 0
        return len(set(found)) if len(set(found)) > len(found) / 2 else 0

    long_header = sheet.find_header(lambda row: bool(_long_columns(row)))
    if long_header is not None:
        return _from_long(sheet.under(long_header), find_item)
    header_row = sheet.find_header(names_items)
    if header_row is None or (
        not sheet.labelled
        and any(names_items(row) for row in sheet.head[header_row + 1 :])
        and names_items(sheet.head[header_row]) < min(3, len(bank))
    ):
        return _by_position(sheet, bank)
    table = sheet.under(header_row)
    items = np.array([find_item(heading) for heading in table.header])
    repeated = [table.header[index] for index in np.flatnonzero(items >= 0) if (items == items[index]).sum() > 1]
    if repeated:
        raise ResponseError(f"{table.name} has more than one column for item {repeated[0]}. Keep one.")
    others = [index for index in range(len(items)) if items[index] < 0]
    named = [index for index in others if _PERSON.fullmatch(squeezed(table.header[index]))]
    id_column = named[0] if named else 0 if 0 in others and table.header[0] not in bank.uncalibrated else None
    ignored = len(others) - (id_column is not None)
    return _from_wide(table, items, id_column, [f"{ignored} other column{'s' * (ignored > 1)} ignored"] * bool(ignored))


def _item_finder(bank: Bank) -> Callable[[str], int]:
    exact = {id: index for index, id in enumerate(bank.ids)}
    loose: dict[str, int] = {}
    for index, id in enumerate(bank.ids):
        # R puts an X before a name that starts with a digit, and a dot in place of a space or a dash.
        for spelling in {
            id.casefold(),
            re.sub(r"\W", ".", id.casefold()),
            *(prefix + id for prefix in ("x", "v", "q", "i", "item", "item_", "item ") if id.isdecimal()),
        }:
            loose[spelling] = -1 if spelling in loose else index
    return lambda heading: exact.get(heading, loose.get(heading.casefold(), -1))


def _long_columns(row: list[str]) -> tuple[int, int, int] | None:
    spelled = [squeezed(cell) for cell in row]
    item, answer = (
        next((spelled.index(name) for name in names if name in spelled), None) for names in (_LONG_ITEM, _LONG_ANSWER)
    )
    if item is None or answer is None or len(row) < 3:
        return None
    others = [index for index in range(len(row)) if index not in (item, answer)]
    return next((index for index in others if _PERSON.fullmatch(spelled[index])), others[0]), item, answer


def _by_position(sheet: Sheet, bank: Bank) -> Marks:
    """Columns that name no items are taken in the bank's order, after an id if there is one column more."""
    first = widest_row(sheet)
    order = bank.file_order
    sample = sheet.head[first + 1 :] if not sheet.labelled else sheet.under(0).body.head(5).drop(ROW).collect().rows()
    last_row = next((row for row in reversed([sheet.head[first], *sample]) if any(row)), sheet.head[first])
    strings = [
        index for index, cell in enumerate(last_row) if len(cell or "") == len(order) > 4 and len(set(cell or "")) <= 12
    ]
    width = max(
        len(row) - (not row[-1] and not any(other[-1:] != [""] for other in sheet.head[first:] if any(other)))
        for row in sheet.head[first:]
        if any(row)
    )
    if width in (len(order), len(order) + 1):
        strings = []
    elif len(strings) != 1:
        raise ResponseError(
            f"{sheet.name}: no heading matches an id of the bank ({', '.join(bank.ids[:3])}, ...), and its {width} "
            f"columns cannot be the {len(order):,} items in order. Head each column with its item's id."
        )
    answers = sheet.head[first][strings[0] : strings[0] + 1] if strings else sheet.head[first][width - len(order) :]
    has_header = sheet.labelled or (
        len(answers[0]) != len(order)
        if strings
        else any(
            len(cell) > 1 and cell.lower() not in (*BLANKS, "true", "false") and re.search(r"[^\W\d]", cell)
            for cell in answers
        )
    )
    generic = re.compile(r"(v|x|q|i|item|col|column|question|response|resp)?\d*")
    if (
        has_header
        and not strings
        and bank.ids != [str(k) for k in range(1, len(bank) + 1)]
        and not all(generic.fullmatch(squeezed(cell)) for cell in answers)
    ):
        raise ResponseError(
            f"{sheet.name}: its headings ({', '.join(answers[:3])}, ...) match no id of the bank "
            f"({', '.join(bank.ids[:3])}, ...). Rename them, or remove the header if the columns are in the bank's order."
        )
    table = sheet.without_header(first + has_header, [""] * width)
    place = {id: index for index, id in enumerate(bank.ids)}
    items = [place.get(id, -1) for id in order]
    if strings:
        text = pl.col(str(strings[0])).str.strip_chars()
        wrong = table.cells().filter(text.str.len_chars() != len(order))
        if wrong.height:
            raise ResponseError(f"{sheet.name}, row {wrong[ROW][0]}: the answers are not {len(order)} characters long.")
        letters = (text.str.slice(k, 1).alias(str(k + 1)) for k in range(len(order)))
        table = Table(table.name, [""] * (len(order) + 1), table.body.select(ROW, "0", *letters), table.in_memory)
    has_id = len(table.header) > len(order)
    marks = _from_wide(
        table,
        np.array([-1] * has_id + items),
        0 if has_id and strings != [0] else None,
        ["answers taken in the bank's order"],
    )
    if has_id and not strings and marks.ids is None:
        raise ResponseError(
            f"{sheet.name} has one column more than the bank has items, but the first does not hold a different id for "
            "each person. Head each column with its item's id."
        )
    return marks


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


def _from_wide(table: Table, items: Ints, id_column: int | None, notes: list[str]) -> Marks:
    columns, vocabulary = [str(index) for index in np.flatnonzero(items >= 0)], _Vocabulary(table.name)
    cells, labels = [np.empty((0, len(columns)), np.uint16)], []
    for batch in table.batches(max(200, _CELLS_AT_ONCE // len(items))):
        numbered = vocabulary.numbered(batch.select(columns))
        label = batch.select(ROW, id=pl.col(str(id_column or 0)).str.strip_chars().replace("", None))
        # A frame's rows all count, so that scores line up with them. A file's empty rows are only spacing.
        kept = numbered.any(axis=1) | label["id"].is_not_null().to_numpy() | table.in_memory
        cells.append(numbered[kept])
        labels.append(label.filter(kept))
    people = pl.concat(labels) if labels else pl.DataFrame({ROW: [], "id": []})
    named = id_column is not None and (
        _PERSON.fullmatch(squeezed(table.header[id_column])) or people["id"].is_unique().all()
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
        in_memory=table.in_memory,
    )


def _from_long(table: Table, find_item: Callable[[str], int]) -> Marks:
    person, item, answer = map(str, _long_columns(table.header) or ())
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
        in_memory=table.in_memory,
    )
