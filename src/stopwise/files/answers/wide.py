"""A table with a row per person and a column per item."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import polars as pl

from stopwise._kernels import Ints
from stopwise.errors import ResponseError
from stopwise.files.answers.columns import Columns, named_columns
from stopwise.files.answers.instrument import NO_ITEM, Instrument
from stopwise.files.answers.raw import RawAnswers, Vocabulary
from stopwise.files.answers.rows import Rows
from stopwise.files.answers.strays import check_unused_columns
from stopwise.files.tables.cells import BLANKS, ROW, explained, restored
from stopwise.files.tables.headers import heading_of, ignored_columns, squeezed
from stopwise.files.tables.sheets import Sheet, Table

_CELLS_AT_ONCE = 2_000_000
_ROWS_SAMPLED = 1_000
_YES_OR_NO = ("0", "1", "true", "false", "yes", "no", "y", "n", "na")


def wide_header(sheet: Sheet, instrument: Instrument) -> int | None:
    """The row that names the most items. Where items are numbered, a row of answers must not pass for it."""

    def items_named(row: list[str]) -> int:
        found = [item for item in map(instrument.find, filter(None, row)) if item != NO_ITEM]
        different = len(set(found))
        if not sheet.labelled and all(cell.isdecimal() or cell.lower() in BLANKS for cell in row):
            return different if different == len(found) == sum(map(bool, row)) > 2 else 0
        return different if different > len(found) / 2 else 0

    def items_named_by_id(row: list[str]) -> int:
        return items_named(
            [cell for cell in row if instrument.find_by_text(cell) == NO_ITEM or cell in instrument.places]
        )

    best = sheet.find_header(items_named_by_id)
    if best is None:
        return sheet.find_header(items_named)
    if sheet.labelled or items_named(sheet.head[best]) >= min(3, len(instrument)):
        return best
    later = [row for row in sheet.head[best + 1 :] if row != sheet.head[best]]
    return None if any(map(items_named_by_id, later)) else best


def from_named_columns(table: Table, instrument: Instrument, ignore: Sequence[str]) -> RawAnswers:
    ignored = ignored_columns(table.header, ignore)
    columns = named_columns(table.name, table.header, instrument, ignored)
    if columns.person is not None and not columns.guessed and _says_yes_or_no(table, columns.person):
        # A column headed "case" or "patient" may say who is one.
        ignored |= {columns.person}
        columns = named_columns(table.name, table.header, instrument, ignored)
    raw = from_columns(table, columns, instrument, [f"a {columns.platform} export"] if columns.platform else [])
    # A first column without a heading holds R's or pandas' row names.
    row_names = {0} if table.header[0] in ("", "X", "Unnamed: 0") else set()
    unused = sorted(set(columns.unused(with_person=columns.guessed)) - ignored - row_names)
    sample = (
        table.body.head(_ROWS_SAMPLED)
        .filter(pl.col(ROW).is_in(cast(Ints, raw.rows)[:_ROWS_SAMPLED].tolist()))
        .select(map(str, unused))
        .collect()
    )
    cells = {column: sample[str(column)].alias(heading_of(table.header, column)) for column in unused}
    check_unused_columns(table.name, cells, columns.items, instrument)
    return raw


def _says_yes_or_no(table: Table, column: int) -> bool:
    with explained(table.name):
        filled = table.body.select(_text(column)).drop_nulls().head(_ROWS_SAMPLED).collect().to_series()
    return len(filled) > 2 and filled.str.to_lowercase().is_in(_YES_OR_NO).all()


def _text(column: int | None) -> pl.Expr:
    if column is None:
        return pl.lit(None, pl.String)
    return pl.col(str(column)).str.strip_chars().replace("", None)


def _gather(table: Table, columns: Columns, instrument: Instrument) -> Rows:
    answering = [str(column) for column in np.flatnonzero(columns.items != NO_ITEM)]
    others = np.flatnonzero(columns.items == NO_ITEM).tolist()
    wanted = {
        "id": restored(_text(columns.person)),
        "first": _text(0 if 0 in others and columns.person != 0 else None),
        **{name: _text(column) for name, column in columns.about_response.items()},
        **{str(column): restored(_text(column)) for column in columns.carried},
    }
    if columns.platform == "Qualtrics":
        wanted["response_id"] = _text(columns.carried[0] if columns.carried else columns.person)
    vocabulary, cells, about = Vocabulary(table.name), [], []
    for batch in table.batches(max(200, _CELLS_AT_ONCE // len(columns.items))):
        cells.append(vocabulary.numbered(batch.select(answering)))
        other = _text(None) if cells[-1].any(axis=1).all() else pl.coalesce(_text(None), *map(_text, others))
        about.append(batch.select(ROW, **wanted, other=other))
    if not cells:
        raise ResponseError(f"{table.name} has no people.")
    words = np.concatenate(cells)
    return Rows(
        table, columns, instrument, pl.concat(about), words, list(vocabulary.words), ~np.asarray(words.any(axis=1))
    )


def from_columns(table: Table, columns: Columns, instrument: Instrument, notes: list[str]) -> RawAnswers:
    rows = _gather(table, columns, instrument)
    people = rows.people()
    about = rows.about.filter(people)
    has_ids = columns.person is not None and (not columns.guessed or about["id"].is_unique().all())
    if has_ids and columns.person is not None and squeezed(table.header[columns.person]) not in ("", "id"):
        notes = [*notes, f"ids from {table.header[columns.person]}"]
    table.account.unused_columns += [heading_of(table.header, column) for column in columns.unused(not has_ids)]
    cut_short = None
    if "finished" in columns.about_response:
        cut_short = about["finished"].str.to_lowercase().is_in(["0", "false"]).fill_null(False).to_numpy()
    return RawAnswers(
        table.name,
        rows.cells if people.all() else rows.cells[people],
        rows.words,
        columns.items[columns.items != NO_ITEM],
        about[ROW].to_numpy(),
        about["id"] if has_ids else None,
        notes,
        table.account,
        cut_short=cut_short,
        carried=pl.DataFrame({table.header[column]: about[str(column)] for column in columns.carried}),
    )
