"""Columns that say something of each person, such as a group or a diagnosis."""

from collections.abc import Collection, Sequence
from typing import Any

import polars as pl

from stopwise.errors import DesignError, ResponseError
from stopwise.files.answers.export import is_export
from stopwise.files.answers.long import long_columns
from stopwise.files.answers.raw import RawAnswers
from stopwise.files.tables.cells import ROW, without_blanks
from stopwise.files.tables.headers import find, squeezed
from stopwise.files.tables.sheets import Sheet, widest_row
from stopwise.spelling import spelled


def long_places(header: list[str], ignore: Sequence[str]) -> tuple[int, ...] | None:
    """The columns of the person, the item and the answer, in a table with a row per answer."""
    if is_export(header):
        return tuple([squeezed(heading) for heading in header].index(name) for name in ("id", "item", "category"))
    return long_columns(header, ignore)


def column_about_people(sheet: Sheet, heading: str, raw: RawAnswers, ignore: Sequence[str]) -> pl.Series:
    """Each person's value in that column, or null."""
    header = sheet.find_header(lambda row: squeezed(heading) in map(squeezed, row))
    table = sheet.under(widest_row(sheet) if header is None else header)
    column = find(table.header, heading, sheet.name)
    raw.account.unused_columns = [each for each in raw.account.unused_columns if each != table.header[column]]
    group = _label(pl.col(str(column)))
    places = long_places(table.header, ignore)
    if places is None or raw.ids is None:
        people = pl.DataFrame({"key": raw.rows}).cast(pl.Int64)
        labels = table.body.select(key=pl.col(ROW).cast(pl.Int64), group=group).collect()
    else:
        people = raw.ids.to_frame("key")
        labels = table.cells().select(key=str(places[0]), group=group).drop_nulls().unique(maintain_order=True)
        if (torn := labels.filter(pl.col("key").is_duplicated())).height:
            raise ResponseError(f"{sheet.name}: {torn['key'][0]} has more than one {heading}. Give each person one.")
    return people.join(labels, on="key", how="left", maintain_order="left")["group"].alias(heading)


def given_for_each(setting: str, values: Any, people: int) -> pl.Series:
    """The same from a list that a user gave."""
    is_list = isinstance(values, Collection) and not isinstance(values, str) and len(getattr(values, "shape", [0])) == 1
    if not is_list or len(values) != people:
        raise DesignError(f"{spelled(setting)} needs a value for each of the {people:,} people.")
    texts = pl.Series(setting, [None if each is None else str(each) for each in values], pl.String)
    return texts.to_frame().select(_label(pl.first()).alias(setting)).to_series()


def _label(cell: pl.Expr) -> pl.Expr:
    """Null for a blank. The word None is a group's name, as it is among treatments."""
    text = cell.str.strip_chars()
    return pl.when(text.str.to_lowercase() == "none").then(text).otherwise(without_blanks(text))
