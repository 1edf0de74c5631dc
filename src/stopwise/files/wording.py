"""Items' wording, from the columns `text`, `options`, `key` and `reverse`."""

import string
from collections.abc import Mapping

import polars as pl

from stopwise.errors import BankError, listed
from stopwise.files import headings
from stopwise.files.sheets import without_blanks
from stopwise.irt.bank import Bank
from stopwise.irt.item import Item

WORDING = ("text", "options", "key", "reverse")
_YES, _NO = ("1", "true", "t", "yes", "y", "x", "r", "reverse", "reversed"), ("0", "false", "f", "no", "n")


def with_wording_named(attributes: pl.DataFrame, mapping: Mapping[str, str], name: str) -> pl.DataFrame:
    """The attributes with the wording's columns under their own names, and with null for NA and its like."""
    for role in WORDING:
        same_name = [column for column in attributes.columns if column.casefold() == role]
        found = same_name + [column for column in attributes.columns if headings.meaning(column)[0] == role]
        if role in mapping:
            wanted = str(mapping[role])
            found = [attributes.columns[headings.find(attributes.columns, wanted, name)]] if wanted else []
        values = [attributes[column].alias(role) for column in found[:1]]
        attributes = attributes.drop(same_name).with_columns(values)
    # An option or a question can well be "None" or "-", so only R's NA is blank there.
    spoken = [role for role in ("text", "options", "key") if role in attributes.columns]
    return attributes.with_columns(without_blanks(pl.exclude("id", *spoken)), pl.col(spoken).replace("NA", None))


def wording_of(bank: Bank) -> dict[str, Item]:
    attributes, categories, name = bank.attributes, bank.categories.tolist(), bank.name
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
