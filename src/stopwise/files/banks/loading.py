"""Reading an item bank: its table, the items' rows, their parameters, their attributes and wording, and the account."""

from contextlib import suppress
from itertools import compress

import polars as pl

from stopwise.errors import BankError
from stopwise.files.banks import headings, unread_columns, wording
from stopwise.files.banks.attributes import PASSAGE_HEADINGS, read_item_table, with_attributes, without_marks
from stopwise.files.banks.item_rows import ItemRows
from stopwise.files.banks.parameters import parameters_of
from stopwise.files.banks.table import find_table
from stopwise.files.banks.trait_structure import traits_of, without_matrix
from stopwise.files.banks.translations import evident_language
from stopwise.files.options import BankOptions
from stopwise.files.tables.account import Account
from stopwise.files.tables.cells import ROW
from stopwise.files.tables.headers import distinct_names
from stopwise.files.tables.sheets import Source, open_sheet
from stopwise.irt.bank import Bank
from stopwise.irt.dependence import DEPENDS, has_depends, pairs_in
from stopwise.irt.passages import passage_column

_ITEMS_COMPARED = 500


def load_bank(source: Source, options: BankOptions) -> Bank:
    """Read a bank, or say everything that is wrong with it."""
    sheet = open_sheet(source, "bank")
    found, account = find_table(sheet, options), sheet.account
    table, matrix = without_matrix(found.table)
    rows = ItemRows.of(table, options)
    items, uncalibrated = rows.calibrated_and_not()
    account.leave_out("no parameters", uncalibrated.cells[ROW, "id"].iter_rows())

    unread_columns.check_unrecognised(items, options, in_layout=bool(found.layout))
    parameters = parameters_of(items, options, found.D)
    used = ", ".join(rows.header[index] for index in sorted(parameters.used))

    if found.layout and "a" in parameters.table and (parameters.table["a"] == 1).all():
        parameters.notes.insert(0, "the population need not be N(0, 1) when all slopes are 1")

    notes: list[str] = []
    attributes = _attributes(items, uncalibrated, options, account, notes)
    account.unused_columns += [
        items.label(index) for index in items.numeric_roles.values() if index not in parameters.used
    ]
    passages = None
    if options.passages is not None:
        _, passages = read_item_table(options.passages, notes, "passages", PASSAGE_HEADINGS)
    bank = Bank(
        parameters.table,
        attributes=attributes,
        passages=passages,
        name=rows.name,
        layout="; ".join([found.layout or f"from the columns {used}", *dict.fromkeys(parameters.notes)]),
        file_order=rows.ids_in_order(),
        structure=traits_of(items, parameters, attributes, options, matrix),
    )
    bank.wording = wording.wording_of(bank, options.keys, options.bars)
    bank.set_aside, bank.unused_columns = sorted(account.set_aside), account.unused_columns
    with suppress(BankError):  # A column that is about something else matters only to a design.
        if has_depends(bank) and pairs_in(bank).is_empty() and bank.attribute(DEPENDS).is_not_null().any():
            notes.append(f"{DEPENDS} names no item of this bank, so it keeps none apart (were the items renamed?)")
    # A blueprint or content shares may yet use them.
    bank.notes = [*notes, *account.notes(unused="columns not used in scoring")]
    bank.ignored = list(map(items.label, sorted(items.ignored)))
    return bank


def first_items(bank: Bank) -> list[str]:
    """The first items in words, to tell readings apart by."""
    described = []
    for index, row in enumerate(bank.parameters.drop("D").head(_ITEMS_COMPARED).iter_rows(named=True)):
        item, model = bank.item(row.pop("id")), row.pop("model")
        facts = [model, *(f"{name} = {value + 0:.4g}" for name, value in row.items() if value is not None)]
        if bank.structure:
            measured = compress(bank.traits, bank.structure.directions[index])
            facts.append(f"measuring {' and '.join(measured)}")
        if item.options and item.key is not None:
            facts.append(f"{len(item.options)} options, of which {item.options[item.key]!r} is right")
        described.append(f"item {item.id}: {', '.join(facts)}")
    return described


def _attributes(
    items: ItemRows, uncalibrated: ItemRows, options: BankOptions, account: Account, notes: list[str]
) -> pl.DataFrame:
    """The file's other columns and those of the attributes' file, with the calibrated items' rows first."""
    taken = {items.roles.get("id"), *items.numeric_roles.values()}
    others = [index for index in range(len(items.header)) if index not in taken]
    table = pl.concat([items.cells, uncalibrated.cells]).select("id", *map(str, others))
    table.columns = distinct_names(["id", *(items.header[index] for index in others)])
    names = dict(zip(others, table.columns[1:], strict=True))
    used = {"id", *(names[items.roles[role]] for role in ("model", "position") if role in items.roles)}
    if options.attributes is not None:
        table = with_attributes(table, options.attributes, items.cells.height, notes)
    sources = wording.sources(table.columns, options.columns, items.name)
    used |= {*sources.values(), headings.CALIBRATED_ON, *filter(headings.STANDARD_ERROR.fullmatch, table.columns)}
    used |= {name for name in table.columns if name.casefold() == DEPENDS}
    used |= set(filter(evident_language, table.columns))
    if options.passages is not None and (column := passage_column(table)):
        used.add(column)
    account.unused_columns += [
        name.removeprefix(headings.ATTRIBUTE)
        for name in table.columns
        if name not in used and table[name].null_count() < table.height
    ]
    return without_marks(wording.with_wording_named(table, sources))
