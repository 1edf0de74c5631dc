"""Which columns of a file of answers are items, when nobody has said; and the further columns that are read."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from stopwise.calibration.free_items import FEWEST_ITEMS
from stopwise.errors import ResponseError, Suggestion
from stopwise.files.answers.columns import PERSON
from stopwise.files.answers.instrument import NO_ITEM, Instrument
from stopwise.files.answers.long import is_export, long_columns
from stopwise.files.answers.raw import RawAnswers
from stopwise.files.tables.cells import BLANKS, column_at, number_in
from stopwise.files.tables.headers import find, heading_of, ignored_columns, squeezed
from stopwise.files.tables.sheets import Sheet, widest_row
from stopwise.irt.categories import Categories
from stopwise.spelling import spelled

MOST_CATEGORIES = 15
_ROWS_SAMPLED = 1_000
_ABOUT_PEOPLE = re.compile(
    r"(age|agegroup|sex|gender|group|grp|arm|site|school|class|grade|cohort|country|language|race|ethnicity|education"
    r"|wave|visit|form|booklet|year|month|day|date|time|duration|weight|total|sum|score|totalscore|theta"
    r"|status|finished|progress|responsetype|redcap\w+|repeatinstance|x|unnamed0)\d*|"
)
_SMALLEST_SERIES = 2


ItemColumns = tuple[list[str], list[str]]
"""The ids of the items that were not known before, and the headings of the columns that are no items."""


def items_in(sheet: Sheet, known: Instrument, ignore: Sequence[str]) -> ItemColumns:
    """Items are a numbered series of columns that hold a few whole numbers. Any other such column is asked about."""
    if (header := sheet.find_header(lambda row: bool(long_columns(row, ignore)))) is not None:
        table = sheet.under(header)
        _, item, answer = map(str, long_columns(table.header, ignore))
        by_item = (
            table.cells().drop_nulls(item).group_by(item, maintain_order=True).agg(pl.col(answer).head(_ROWS_SAMPLED))
        )
        written = dict(zip(by_item[item], by_item[answer], strict=True))
        if is_export(table.header):
            return [id for id in written if known.find(id) == NO_ITEM and id not in ignore], []
        return _asked_or_found(sheet.name, written, known, ignore)
    table = sheet.under(widest_row(sheet))
    names = [heading_of(table.header, column) for column in range(len(table.header))]
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated and all(name.lower() in BLANKS or len(name) == 1 for name in repeated):
        raise ResponseError(f"{sheet.name} has no header. Head each column with its item's id.")
    sample = table.first_rows(range(len(names)))
    if sample.is_empty():
        raise ResponseError(f"{sheet.name} has no people.")
    ignored = ignored_columns(table.header, ignore)
    kept = {
        name: sample[str(column)] for column, name in enumerate(names) if table.header[column] and column not in ignored
    }
    return _asked_or_found(sheet.name, kept, known, ignore)


def _values(cells: pl.Series) -> Counter[str]:
    """How often each is written."""
    return Counter({cell: count for cell, count in cells.value_counts().rows() if (cell or "").lower() not in BLANKS})


def _asked_or_found(name: str, cells: dict[str, pl.Series], known: Instrument, ignore: Sequence[str]) -> ItemColumns:
    ignored = {each.strip().casefold() for each in ignore}
    unknown = [each for each in cells if known.find(each) == NO_ITEM and each.casefold() not in ignored]
    values = {each: _values(cells[each]) for each in unknown if not _is_about_people(each)}
    counts = {each: _different_numbers(held) for each, held in values.items()}
    plausible = [each for each, count in counts.items() if count is not None and count <= MOST_CATEGORIES]
    stems = Counter(_stem(each) for each in plausible if _stem(each) is not None)
    series = {_stem(id) for id in known.ids} - {None}
    series |= {stem for stem, count in stems.most_common(1) if count >= _SMALLEST_SERIES}
    members = [each for each in counts if _stem(each) in series]
    usual = np.median([count for each in members if (count := counts[each])] or [0])

    worded = [each for each, held in values.items() if counts[each] is None and _are_choices(held)]
    stems = Counter(map(_stem, worded))
    if members or known.ids or len(plausible) > len(worded):
        # Beside items in numbers, columns without a series of their own are more likely to be about the people.
        worded = [each for each in worded if _stem(each) is not None and stems[_stem(each)] >= FEWEST_ITEMS]
    if len(worded) >= FEWEST_ITEMS:
        raise ResponseError(
            f"{name}: {', '.join(worded)} hold letters or words. To score them, give {spelled('items')} a table with "
            "each item's id, and its key or options.",
            [Suggestion({"ignore": worded}, "if none of these is an item")] if members or known.ids else [],
        )

    doubts = {}
    for each, count in counts.items():
        if each not in members:
            if each in plausible and count:
                doubts[each] = "could hold answers, though outside any numbered series of items"
        elif count is None or count > MOST_CATEGORIES or (count > 1 and abs(count - usual) > 1):
            doubts[each] = "may hold something else than answers, since the other items have other values"
    if not members and len(plausible) < FEWEST_ITEMS and len(unknown) == len(cells):
        raise ResponseError(
            f"{name} has no columns that are plainly items, with scores such as 0 and 1 or 1 to 5. Name them with "
            f"{spelled('items')}. For answers in letters or words, give it a table with each item's id, and its key or "
            "options."
        )
    if doubts:
        problems = "\n".join(
            f"{name}: {', '.join(each for each in doubts if doubts[each] == doubt)} {doubt}."
            for doubt in dict.fromkeys(doubts.values())
        )
        every = [each for each in counts if each in members or each in doubts]
        raise ResponseError(
            f"{problems}\nName the items. If these are all items, pass {spelled(items=every)}.",
            [Suggestion({"ignore": list(doubts)}, "if none of these is an item")] if members or known.ids else [],
        )
    return members, [each for each in unknown if each not in members]


def _is_about_people(heading: str) -> bool:
    name = squeezed(heading)
    # R calls unnamed columns X1, X2 and so on.
    return bool(PERSON.fullmatch(name) or _ABOUT_PEOPLE.fullmatch(name)) and _stem(name) != "x"


def _stem(heading: str) -> str | None:
    """What comes before the number, in a heading that has one."""
    numbered = re.match(r"(\D*)\d", squeezed(heading))
    return numbered[1] if numbered else None


def _are_choices(values: Counter[str]) -> bool:
    are_words = np.isnan([number_in(word) for word in values]).mean() > 0.5
    return bool(are_words) and 1 < len(values) <= min(MOST_CATEGORIES, values.total() / 2)


def _different_numbers(values: Counter[str]) -> int | None:
    """How many different whole numbers a column holds; None if it mostly holds something else."""
    whole = [word for word in values if float(number_in(word)).is_integer()]
    return len(set(map(number_in, whole))) if 2 * sum(values[word] for word in whole) >= values.total() else None


def options_in(sheet: Sheet, raw: RawAnswers, instrument: Instrument) -> Categories | None:
    """From Stopwise's own export, the option that each person chose for each item, or -1."""
    header = sheet.find_header(is_export)
    if header is None or raw.ids is None:
        return None
    table = sheet.under(header)
    person, item, response = (column_at(find(table.header, name, sheet.name)) for name in ("id", "item", "response"))
    answers = table.cells().select(
        person=person.replace_strict(raw.ids, range(len(raw.ids)), default=None, return_dtype=pl.Int64),
        item=item.replace_strict(instrument.places, default=None, return_dtype=pl.Int64),
        option=response.cast(pl.Int8, strict=False),
    )
    people, items, options = answers.drop_nulls().to_numpy().T
    chosen = np.full((len(raw.ids), len(instrument)), -1, np.int8)
    chosen[people, items] = options
    return chosen
