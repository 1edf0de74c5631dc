"""The roles of a wide table's columns: by their headings if those name items, and otherwise by their places."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from stopwise.errors import ResponseError
from stopwise.files.answers.instrument import NO_ITEM, Instrument
from stopwise.files.tables.account import some
from stopwise.files.tables.cells import BLANKS, ROW
from stopwise.files.tables.headers import ignored_columns, squeezed
from stopwise.files.tables.sheets import Sheet, Table, widest_row

PERSON = re.compile(
    r"(person|examinee|subject|respondent|participant|student|candidate|patient|user|case|record)(id|no|number|name)?"
    r"|[ps]?id|name"
)
# REDCap's export of raw data has the prefix, and its export of labels does not.
REDCAP_EVENT = re.compile(r"(redcap)?(eventname|repeatinstrument|repeatinstance)")
_NUMBERED_HEADING = re.compile(r"(?:v|x|q|i|item|col|column|question|response|resp)?(\d{0,9})")
_YES_OR_NO = r"(?i)^([01yn]|true|false|yes|no|na)$"
_SHORTEST_STRING = 5
IN_ORDER = "answers taken in the bank's order"


@dataclass(frozen=True)
class Columns:
    """A table with a row per person. Its columns are known by their places.

    Attributes:
        items: The item that each answers.
        person: The column of people's ids.
        guessed: Whether that is merely the first column, which holds ids only if no value recurs.
        note: What kind of table it is, for the line that says how it was read.
        carried: The columns that go beside the scores.
        how_given: Those that tell a preview or a test from a response in earnest.
        finished: Those that say whether a response was finished.
        needs_ids: Whether the items' columns are what they seem only if the first does hold ids.
    """

    table: Table
    items: dict[int, int]
    person: int | None
    guessed: bool = False
    note: str = ""
    carried: Sequence[int] = ()
    how_given: Sequence[int] = ()
    finished: Sequence[int] = ()
    needs_ids: bool = False


def wide_columns(sheet: Sheet, instrument: Instrument, ignore: Sequence[str], about: Sequence[str]) -> Columns:
    """The columns in `about` are neither items nor ids."""
    header = _header_row(sheet, instrument)
    if header is None:
        return _by_position(sheet, instrument, [*ignore, *about])
    table = sheet.under(header)
    ignored = ignored_columns(table.header, ignore)
    found = {column: instrument.find(heading) for column, heading in enumerate(table.header) if column not in ignored}
    items = {column: item for column, item in found.items() if item != NO_ITEM}
    if not items:
        raise ResponseError(f"{table.name}: every item's column is ignored, so there are no answers.")
    first_columns: dict[int, int] = {}
    for column, item in items.items():
        if first_columns.setdefault(item, column) != column:
            raise ResponseError(
                f"{table.name} has more than one column for item {instrument.ids[item]}: columns "
                f"{first_columns[item] + 1} and {column + 1}. Remove or rename one."
            )
    others = {column: squeezed(table.header[column]) for column in found if column not in items}

    def headed(pattern: str | re.Pattern[str]) -> list[int]:
        return [column for column, heading in others.items() if re.fullmatch(pattern, heading)]

    free = others.keys() - ignored_columns(table.header, about)
    people = [column for column in headed(PERSON) if column in free and not _says_yes_or_no(table, column)]
    if events := headed(REDCAP_EVENT):
        # A project names its record's field as it likes, and REDCap puts it first, directly before these.
        if events[0] - 1 in free and (not people or events[0] == 1):
            people = [events[0] - 1]
        return Columns(table, items, min(people, default=None), note="a REDCap export", carried=events)
    if responses := headed("responseid"):
        person, *carried = people[:1] + responses[:1]
        how_given = headed("status|responsetype|distributionchannel")
        return Columns(table, items, person, False, "a Qualtrics export", carried, how_given, headed("finished"))
    if people:
        return Columns(table, items, people[0])
    return Columns(table, items, 0 if 0 in free and table.header[0] not in instrument.unscored else None, guessed=True)


def _header_row(sheet: Sheet, instrument: Instrument) -> int | None:
    """The row that names the most items, by id if any does. Where items are numbered, answers must not pass for it."""

    def items_named(row: list[str]) -> int:
        found = [item for item in map(instrument.find, filter(None, row)) if item != NO_ITEM]
        different = len(set(found))
        if not sheet.labelled and all(cell.isdecimal() or cell.lower() in BLANKS for cell in row):
            return different if different == len(found) == sum(map(bool, row)) > 2 else 0
        return different if different > len(found) / 2 else 0

    def items_named_by_id(row: list[str]) -> int:
        return items_named(
            [cell for cell in row if cell in instrument.places or cell.casefold() not in instrument.texts]
        )

    best = sheet.find_header(items_named_by_id)
    if best is None:
        return sheet.find_header(items_named)
    if sheet.labelled or items_named(sheet.head[best]) >= min(3, len(instrument)):
        return best
    later = [row for row in sheet.head[best + 1 :] if row != sheet.head[best]]
    return None if any(map(items_named_by_id, later)) else best


def _says_yes_or_no(table: Table, column: int) -> bool:
    """A column headed "case" or "patient" may say who is one."""
    filled = table.first_rows([column])[str(column)].drop_nulls()
    return len(filled) > 2 and filled.str.contains(_YES_OR_NO).all()


def _by_position(sheet: Sheet, instrument: Instrument, ignore: Sequence[str]) -> Columns:
    """The columns are in the bank's order, after an id if there is one column more."""
    order = [instrument.places.get(id, NO_ITEM) for id in instrument.file_order or instrument.ids]
    first = widest_row(sheet)
    rows = [row for row in sheet.head[first:] if any(row)]
    ignored = ignored_columns(rows[0], ignore)
    fitting = (len(order) + len(ignored), len(order) + len(ignored) + 1)
    width = max(map(len, rows))
    if width not in fitting or not any(row[width - 1 :] != [""] for row in rows):
        width = max(len(row) - (row[-1] == "") for row in rows)  # Every line ends in a separator.
    opening = (rows[0] + [""] * width)[:width]

    def table(has_header: bool) -> Table:
        has_header = has_header or sheet.labelled
        return sheet.headed(first, opening if has_header else [""] * width, has_header)

    if width in fitting:
        kept = [column for column in range(width) if column not in ignored]
        answering, person = kept[-len(order) :], kept[0] if len(kept) > len(order) else None
        headings = [opening[column] for column in answering]
        words = [
            cell
            for cell in headings
            if len(cell) > 1 and cell.lower() not in BLANKS and not instrument.could_be_answer(cell)
        ]
        heads_ids = person is not None and PERSON.fullmatch(squeezed(opening[person]))
        chosen = table(bool(heads_ids) or any(map(str.isalpha, "".join(words))))
        if any(chosen.header):
            _check_headings(sheet.name, headings, instrument)
    else:
        chosen, answering = _spread(table(len(order) not in map(len, opening)), len(order), instrument)
        person = None if 0 in answering else 0
    items = {column: item for column, item in zip(answering, order, strict=True) if item != NO_ITEM}
    return Columns(
        chosen, items, person, guessed=True, note=IN_ORDER, needs_ids=width in fitting and person is not None
    )


def _check_headings(name: str, headings: list[str], instrument: Instrument) -> None:
    numbered = [_NUMBERED_HEADING.fullmatch(squeezed(heading)) for heading in headings]
    numbers = [int(found[1]) for found in numbered if found and found[1]]
    bank_has_names = list(instrument.ids) != [str(number) for number in range(1, len(instrument) + 1)]
    if (bank_has_names and not all(numbered)) or numbers != sorted(set(numbers)):
        raise ResponseError(
            f"{name}: its headings ({some(headings)}) match no id of the bank "
            f"({some(instrument.ids)}). Rename them, or remove the header if the columns are in the bank's order."
        )


def _spread(table: Table, count: int, instrument: Instrument) -> tuple[Table, list[int]]:
    """The table with a column for each character of its strings, such as ABDCA, and the places of those columns."""
    cells, width = table.cells(), len(table.header)
    fitting = [each for each in cells.drop(ROW) if (each.str.len_chars() == count).sum() >= max(len(each), 1) / 2]
    if len(fitting) != 1 or count < _SHORTEST_STRING:
        raise ResponseError(
            f"{table.name}: no heading matches an id of the bank ({some(instrument.ids)}), and its {width} columns "
            f"cannot be the {count:,} items in order. Head each column with its item's id."
        )
    strings = pl.col(fitting[0].name)
    for row in cells.filter(strings.str.len_chars() != count)[ROW]:
        raise ResponseError(f"{table.name}, row {row}: the answers are not {count} characters long.")
    places = [int(fitting[0].name), *range(width, width + count - 1)]
    body = cells.lazy().with_columns(strings.str.slice(k, 1).alias(str(place)) for k, place in enumerate(places))
    return replace(table, header=table.header + [""] * (count - 1), body=body), places
