"""Tables of item and passage attributes."""

from collections.abc import Iterable

import polars as pl

from stopwise.errors import BankError
from stopwise.files.banks.headings import ATTRIBUTE, ID_HEADINGS
from stopwise.files.tables.cells import ROW
from stopwise.files.tables.headers import distinct_names, squeezed
from stopwise.files.tables.sheets import Source, open_sheet, widest_row

PASSAGE_HEADINGS = ("stid", "passage", "passageid", "stimulus", "testlet", "id")


def without_marks(attributes: pl.DataFrame) -> pl.DataFrame:
    """The attributes with `attribute:` taken off their names."""
    names = distinct_names([name.removeprefix(ATTRIBUTE) for name in attributes.columns])
    return attributes.rename(dict(zip(attributes.columns, names, strict=True)))


def stacked(tables: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """One below the other. Headings that differ only in letter case are one column."""
    spelling: dict[str, str] = {}
    renamed = [table.rename(lambda name: spelling.setdefault(name.casefold(), name)) for table in tables]
    return pl.concat(renamed, how="diagonal")


def read_item_table(
    source: Source, notes: list[str], kind: str = "items", id_headings: tuple[str, ...] = ID_HEADINGS
) -> tuple[str, pl.DataFrame]:
    """The file's name and its rows, with the ids first under `id` if a heading marks them."""
    sheet = open_sheet(source, kind)
    named = sheet.find_header(
        lambda row: sum(map(bool, row)) > 1 and any(squeezed(cell) in id_headings[:6] for cell in row if cell)
    )
    table = sheet.under(widest_row(sheet) if named is None else named)
    cells = table.cells().drop(ROW)
    notes += [f"{table.name}: {note}" for note in sheet.account.notes()]
    spelled = [squeezed(heading) for heading in table.header]
    id_column = next((spelled.index(heading) for heading in id_headings if heading in spelled), None)
    cells.columns = distinct_names(
        ["id" if index == id_column else heading for index, heading in enumerate(table.header)]
    )
    if id_column is not None:
        cells = cells.select(pl.nth(id_column).alias("id"), pl.exclude(cells.columns[id_column]))
        repeated = cells.filter(pl.col("id").is_duplicated())
        if repeated.height:
            raise BankError(f"{table.name} has several rows for {repeated['id'][0]!r}. Keep one.")
    return table.name, cells


def with_attributes(own: pl.DataFrame, source: Source, calibrated: int, notes: list[str]) -> pl.DataFrame:
    """The bank's own attributes joined with a file's, by id, or by position if the file has no ids."""
    name, more = read_item_table(source, notes, "attributes")
    if "id" not in more.columns:
        holding_ids = [column for column in more.columns if set(own["id"][:calibrated]) <= set(more[column])]
        if holding_ids:
            more = more.rename({holding_ids[0]: "id"})
        elif more.height == own.height == calibrated:
            more = more.with_columns(own["id"])
        else:
            raise BankError(
                f"{name} has no id column, and {more.height:,} rows for {calibrated:,} items. Add an id column."
            )
    spelling = {id.casefold(): id for id in own["id"]}
    if len(spelling) == own.height:
        more = more.with_columns(
            pl.Series("id", [id and spelling.get(id.casefold(), id) for id in more["id"]], pl.String)
        )
    lacking = own.head(calibrated).join(more, on="id", how="anti")["id"]
    if len(lacking):
        raise BankError(f"{name} has no row for {len(lacking):,} of the bank's items, such as {lacking[0]!r}.")
    strangers = more.join(own, on="id", how="anti")["id"]
    if len(strangers):
        notes.append(f"{name}: {len(strangers):,} set aside as not in the bank, such as {strangers[0] or 'no id'}")
    given = {column.casefold() for column in more.columns} - {"id"}
    replaced = [column for column in own.columns if column.removeprefix(ATTRIBUTE).casefold() in given]
    if replaced:
        notes.append(f"{name} replaces {', '.join(replaced)}")
    return own.drop(replaced).join(more, on="id", how="left", maintain_order="left")
