"""Items' wording, from the columns `text`, `options`, `key` and `reverse`."""

import string
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import zip_longest

import polars as pl

from stopwise.errors import BankError, UnsettledError, listed
from stopwise.files.banks import headings
from stopwise.files.banks.options_and_keys import key_cell, key_index, options_cell, split_options
from stopwise.files.banks.translations import is_translated_option
from stopwise.files.tables import headers
from stopwise.files.tables.cells import without_blanks
from stopwise.irt.bank import Bank
from stopwise.irt.item import Item

WORDING = ("text", "options", "key", "reverse")
_YES, _NO = ("1", "true", "t", "yes", "y", "x", "r", "reverse", "reversed"), ("0", "false", "f", "no", "n")


def sources(columns: list[str], mapping: Mapping[str, str], name: str) -> dict[str, str]:
    """The column that holds each part of the wording, for the parts that there are."""
    found = {}
    for role in WORDING:
        candidates = [column for column in columns if column.casefold() == role]
        candidates += [column for column in columns if headings.role_of(column) == role]
        if role in mapping:
            wanted = str(mapping[role])
            candidates = [columns[headers.find(columns, wanted, name)]] if wanted else []
        if candidates:
            found[role] = candidates[0]
    return found


def with_wording_named(attributes: pl.DataFrame, sources: Mapping[str, str]) -> pl.DataFrame:
    """The attributes with the wording's columns under their own names, and with null for NA and its like."""
    parts = [attributes[column].alias(role) for role, column in sources.items()]
    attributes = attributes.drop(name for name in attributes.columns if name.casefold() in WORDING).with_columns(parts)
    # An option or a question can well be "None" or "-", so only R's NA is blank there.
    spoken = {role: pl.col(role).replace("NA", None) for role in ("text", "options", "key") if role in sources}
    if {"options", "key"} <= spoken.keys():
        offers_na = pl.col("options").str.contains(r"\|\s*NA\s*(\||$)|^NA\s*\|")
        spoken["key"] = pl.when(offers_na).then("key").otherwise(spoken["key"])
    spoken |= {name: pl.col(name).replace("NA", None) for name in filter(is_translated_option, attributes.columns)}
    return attributes.with_columns(without_blanks(pl.exclude("id", *spoken)), **spoken)


def wording_of(bank: Bank, keys: str | None, bars: str | None) -> dict[str, Item]:
    """Each item's wording. `keys` and `bars` are the user's answers, if any, as in `read_bank`."""
    return wording_in(bank.name, bank.attributes, bank.categories.tolist(), keys, bars)


def wording_in(
    name: str, attributes: pl.DataFrame, categories: Sequence[int], keys: str | None = None, bars: str | None = None
) -> dict[str, Item]:
    """The same for any table of items, of which the first have these numbers of `categories`."""
    present = [column for column in WORDING if column in attributes.columns]
    if not present:
        return {}
    signed = "reverse" in present and "-1" in attributes["reverse"]

    def item_in(row: dict[str, str | None], size: int | None) -> Item:
        flag = (row.get("reverse") or "0").lower()
        if flag not in (*_YES, *_NO, "-1"):
            raise BankError(f"reverse must be yes or no, not {flag!r}.")
        options, key = _options_and_key(row, size, keys, bars)
        if size is None:
            size = 2 if key is not None else max(len(options), 2)
        if key is not None and size != 2:
            raise BankError(f"it has a key, which scores it right or wrong, but {size} categories.")
        if options and key is None and len(options) != size:
            raise BankError(
                f"it has {size} categories but {len(options)} options. Separate the options with |, and give a "
                "multiple-choice item a key."
            )
        return Item(str(row["id"]), size, row.get("text"), options, key, flag == "-1" if signed else flag in _YES)

    items, problems = {}, []
    for row, size in zip_longest(attributes.select("id", *present).iter_rows(named=True), categories):
        try:
            items[row["id"]] = item_in(row, size)
        except UnsettledError as question:
            question.args = (f"{name}, item {row['id']}: {question}",)
            raise
        except BankError as error:
            problems.append(f"{name}, item {row['id']}: {error}")
    if problems:
        raise BankError(listed(problems))
    return items


def settled_attributes(bank: Bank, keys: str | None = None, bars: str | None = None) -> pl.DataFrame:
    """The attributes, with options and keys rewritten where `keys` and `bars` would not give the bank's wording."""
    return settled(bank.attributes, bank.wording, len(bank), keys, bars)


def settled(
    attributes: pl.DataFrame,
    items: Mapping[str, Item],
    calibrated: int,
    keys: str | None = None,
    bars: str | None = None,
) -> pl.DataFrame:
    """The same for any table of items, of which the first are `calibrated`."""
    if "options" not in attributes.columns:
        return attributes
    columns: list[str] = [name for name in ("options", "key") if name in attributes.columns]
    cells = attributes.select(columns).to_dict(as_series=False)
    for index, id in enumerate(attributes["id"]):
        item, row = items.get(id) or Item(id, 2), {name: cells[name][index] for name in columns}
        expected = item.categories if index < calibrated else None
        with suppress(BankError):
            if not item.options or _options_and_key(row, expected, keys, bars) == (item.options, item.key):
                continue
        cells["options"][index] = options_cell(item.options)
        if item.key is not None:
            cells["key"][index] = key_cell(item.key, item.options)
    return attributes.with_columns(pl.Series(name, cells[name], pl.String) for name in columns)


def with_reverse_as_words(attributes: pl.DataFrame, items: Mapping[str, Item]) -> pl.DataFrame:
    """In one table 1 means reversed, and in another that has -1 it means the opposite."""
    if "reverse" not in attributes:
        return attributes
    words = ["yes" if id in items and items[id].reverse else "no" for id in attributes["id"]]
    return attributes.with_columns(reverse=pl.Series(words, dtype=pl.String))


def _options_and_key(
    row: Mapping[str, str | None], categories: int | None, keys: str | None, bars: str | None
) -> tuple[tuple[str, ...], int | None]:
    key = row.get("key") or ""
    options = split_options(row.get("options") or "", bars, expected=None if key else categories)
    if options and key:
        return options, key_index(key, options, keys)
    if categories == 2 and len(key) == 1 and key.lower() in string.ascii_lowercase:
        return options, string.ascii_lowercase.index(key.lower())
    return options, None
