"""Gathering the rows of a table that has a row per person and a column per item."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from stopwise.errors import ResponseError
from stopwise.files.answers.columns import IN_ORDER, wide_columns
from stopwise.files.answers.instrument import Instrument
from stopwise.files.answers.raw import RawAnswers, Vocabulary
from stopwise.files.answers.rows import people_among
from stopwise.files.answers.unmatched import check_unmatched
from stopwise.files.options import ResponseOptions
from stopwise.files.tables.cells import ROW, column_at, restored
from stopwise.files.tables.headers import find, heading_of, ignored_columns, squeezed
from stopwise.files.tables.sheets import Sheet

_CELLS_AT_ONCE = 2_000_000
# Qualtrics' Status, as a number or as a label, and its DistributionChannel.
_NOT_IN_EARNEST = r"(?i)^(1|2|9|17|(offline )?survey (preview|test)( spam)?|preview|test)$"
_ROW_NAMES = ("", "X", "Unnamed: 0")  # As R and pandas head them.


def from_wide(sheet: Sheet, instrument: Instrument, options: ResponseOptions, about: Sequence[str]) -> RawAnswers:
    columns = wide_columns(sheet, instrument, options.ignore, about)
    table, items, person = columns.table, columns.items, columns.person
    header, vocabulary = table.header, Vocabulary(table.name)
    others = [column for column in range(len(header)) if column not in items]
    asked = {heading: find(header, heading, table.name) for heading in about}
    wanted = {
        "id": restored(_text([] if person is None else [person])),
        "opening": _text(others[:1]),
        "trial": pl.any_horizontal(False, *(_text([each]).str.contains(_NOT_IN_EARNEST) for each in columns.how_given)),
        "cut_short": _text(columns.finished).str.contains("(?i)^(0|false)$").fill_null(False),
        **{str(column): restored(_text([column])) for column in (*columns.carried, *asked.values())},
    }
    cells, rows = [], []
    for batch in table.batches(max(200, _CELLS_AT_ONCE // len(header))):
        cells.append(vocabulary.numbered(batch.select(map(str, items))))
        rows.append(batch.select(ROW, **wanted, other=_text([] if cells[-1].any(axis=1).all() else others)))
    if not cells:
        raise ResponseError(f"{table.name} has no people.")
    raw = RawAnswers(
        table.name,
        np.concatenate(cells),
        list(vocabulary.words),
        np.array(list(items.values())),
        pl.concat(rows),
        [columns.note],
        table.account,
        {header[column]: column for column in columns.carried},
        asked,
    )
    raw = people_among(raw, table, person, instrument, options.missing)

    used = {*columns.carried, *columns.how_given, *columns.finished, *asked.values()}
    if person is None or (columns.guessed and not raw.people["id"].is_unique().all()):
        if columns.needs_ids:
            raise ResponseError(
                f"{table.name} has one column more than the bank has items, but the first does not hold a different id "
                "for each person. Head each column with its item's id."
            )
        raw.people.drop_in_place("id")
    else:
        used.add(person)
        if squeezed(header[person]) not in ("", "id"):
            raw.notes.append(f"ids from {header[person]}")
    table.account.unused_columns += [heading_of(header, column) for column in others if column not in used]

    # A first column that was merely taken for ids may hold answers too, unless it is R's or pandas' row names.
    settled = ignored_columns(header, [*options.ignore, *instrument.unscored]) | (
        used - {person} if columns.guessed else used
    )
    doubted = [column for column in others if column not in settled and (column or header[0] not in _ROW_NAMES)]
    if columns.note != IN_ORDER:
        sample = table.first_rows(doubted).join(raw.people, on=ROW, how="semi") if doubted else raw.people
        unused = {heading_of(header, column): sample[str(column)] for column in doubted}
        amid = {heading_of(header, column) for column in range(min(items), max(items))}
        check_unmatched(table.name, unused, set(items.values()), instrument, amid)
    return raw


def _text(columns: Sequence[int]) -> pl.Expr:
    """The first of these cells that is filled, or null."""
    cells = (column_at(column).str.strip_chars().replace("", None) for column in columns)
    return pl.coalesce(*cells, pl.lit(None, pl.String))
