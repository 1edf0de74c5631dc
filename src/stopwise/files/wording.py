"""Item attributes from further files, and the wording among them."""

import string
from collections.abc import Mapping

import polars as pl

from stopwise.errors import BankError, listed
from stopwise.files.headings import ID_HEADINGS, squeezed
from stopwise.files.sheets import ROW, Source, open_sheet, widest_row, without_blanks
from stopwise.irt.item import Item

WORDING = ("text", "options", "key", "reverse")
_YES, _NO = ("1", "true", "t", "yes", "y", "x", "r", "reverse", "reversed"), ("0", "false", "f", "no", "n")


def distinct_names(headings: list[str]) -> list[str]:
    names: list[str] = []
    for position, heading in enumerate(headings, start=1):
        names.append(
            heading
            if heading and heading.casefold() not in map(str.casefold, names)
            else f"{heading or 'column'}_{position}"
        )
    return names


def read_attribute_table(source: Source, kind: str, id_headings: tuple[str, ...]) -> tuple[str, pl.DataFrame]:
    """The file's name and its rows, with the ids first under `id` if a heading marks them."""
    sheet = open_sheet(source, kind)
    named = sheet.find_header(
        lambda row: sum(map(bool, row)) > 1 and any(squeezed(cell) in id_headings[:6] for cell in row if cell)
    )
    table = sheet.under(widest_row(sheet) if named is None else named)
    cells = table.cells().drop(ROW)
    spelled = [squeezed(heading) for heading in table.header]
    id_column = next((spelled.index(heading) for heading in id_headings if heading in spelled), None)
    cells.columns = distinct_names(
        ["id" if index == id_column else heading for index, heading in enumerate(table.header)]
    )
    if id_column is not None:
        cells = cells.select(cells.columns[id_column], pl.exclude(cells.columns[id_column])).rename(
            {cells.columns[id_column]: "id"}
        )
        repeated = cells.filter(pl.col("id").is_duplicated())
        if repeated.height:
            raise BankError(f"{table.name} has several rows for {repeated['id'][0]!r}. Keep one.")
    return table.name, cells


def with_attributes(own: pl.DataFrame, source: Source, calibrated: int) -> pl.DataFrame:
    """The bank's own attributes joined with a file's, by id, or by position if the file has no ids."""
    name, more = read_attribute_table(source, "attributes", ID_HEADINGS)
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
            pl.Series("id", [spelling.get((id or "").casefold(), id) for id in more["id"]], pl.String)
        )
    lacking = own.head(calibrated).join(more, on="id", how="anti")["id"]
    if lacking.len():
        raise BankError(f"{name} has no row for {lacking.len():,} of the bank's items, such as {lacking[0]!r}.")
    replaced = {column.casefold() for column in more.columns} - {"id"}
    own = own.drop(column for column in own.columns if column.casefold() in replaced)
    return own.join(more, on="id", how="left", maintain_order="left")


def tidied(attributes: pl.DataFrame, roles: Mapping[str, str]) -> pl.DataFrame:
    """With the wording's columns under their own names, and NA as null. `None` can be an option or a question."""
    attributes = attributes.with_columns(
        pl.col(heading).alias(role) for role, heading in roles.items() if role.casefold() != heading.casefold()
    )
    attributes = attributes.rename(
        {heading: role for role, heading in roles.items() if role.casefold() == heading.casefold()}
    )
    not_available = pl.col(column for column in ("text", "options", "key") if column in attributes.columns).replace(
        "NA", None
    )
    return attributes.with_columns(without_blanks(pl.exclude("id", "text", "options", "key")), not_available)


def wording_of(attributes: pl.DataFrame, categories: list[int], name: str) -> dict[str, Item]:
    present = [column for column in WORDING if column in attributes.columns]
    if not present:
        return {}
    signed = "reverse" in present and "-1" in attributes["reverse"]
    items, problems = {}, []
    for index, row in enumerate(attributes.select("id", *present).iter_rows(named=True)):
        try:
            items[row["id"]] = _item(row, categories[index] if index < len(categories) else None, signed)
        except BankError as error:
            problems.append(f"{name}, item {row['id']}: {error}")
    if problems:
        raise BankError(listed(problems))
    return items


def _item(row: dict[str, str | None], categories: int | None, signed: bool) -> Item:
    options = tuple(option.strip() for option in (row.get("options") or "").split("|") if option.strip())
    flag = (row.get("reverse") or "0").lower()
    if flag not in (*_YES, *_NO, "-1"):
        raise BankError(f"reverse must be yes or no, not {flag!r}.")
    key = _key(row.get("key") or "", options) if options and row.get("key") else None
    if not options and categories == 2 and (letter := (row.get("key") or "").lower()) in list(string.ascii_lowercase):
        key = string.ascii_lowercase.index(letter)
    if categories is None:
        categories = 2 if key is not None else max(len(options), 2)
    if key is not None and categories != 2:
        raise BankError(f"it has a key, which scores it right or wrong, but {categories} categories.")
    if options and key is None and len(options) != categories:
        raise BankError(
            f"it has {categories} categories but {len(options)} options. Separate the options with |, and give a "
            "multiple-choice item a key."
        )
    return Item(str(row["id"]), categories, row.get("text"), options, key, flag == "-1" if signed else flag in _YES)


def _key(key: str, options: tuple[str, ...]) -> int:
    for labels in (options, [option.casefold() for option in options], string.ascii_lowercase[: len(options)]):
        for spelling in (key, key.casefold()):
            if spelling in list(labels):
                return list(labels).index(spelling)
    raise BankError(
        f"the key {key!r} is not one of its options. Give the option's text, or its letter (A is the first)."
    )
