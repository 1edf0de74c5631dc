"""Reading an item bank."""

import polars as pl

from stopwise.errors import BankError
from stopwise.files import headings, wording
from stopwise.files.attributes import distinct_names, read_passages, with_attributes
from stopwise.files.calibration import calibration_of
from stopwise.files.item_rows import ItemRows
from stopwise.files.layouts import LAYOUTS
from stopwise.files.layouts.base import Found
from stopwise.files.options import BankOptions
from stopwise.files.sheets import Sheet, Source, open_sheet
from stopwise.irt.bank import Bank


def load_bank(source: Source, options: BankOptions) -> Bank:
    """Read a bank, or say everything that is wrong with it."""
    found = _find_table(open_sheet(source, "bank"), options)
    # Wording may be in the attributes' file, so its columns are looked for once that is joined.
    columns = {role: heading for role, heading in options.columns.items() if role not in wording.WORDING}
    rows = ItemRows.of(found.table, columns, options.where)
    items, uncalibrated = rows.calibrated_and_not()
    calibration = calibration_of(items, options, found.scale)
    used = ", ".join(rows.header[index] for index in sorted(rows.numeric_roles.values()))
    bank = Bank(
        calibration.parameters,
        attributes=_attributes(items, uncalibrated, options),
        passages=None if options.passages is None else read_passages(options.passages),
        name=rows.name,
        layout="; ".join([found.layout or f"from the columns {used}", *calibration.notes]),
        file_order=rows.ids_in_order(),
    )
    bank.wording = wording.wording_of(bank)
    return bank


def _find_table(sheet: Sheet, options: BankOptions) -> Found:
    for layout in LAYOUTS:
        if found := layout(sheet):
            return found
    mapped = {headings.squeezed(str(heading)) for heading in options.columns.values() if not str(heading).isdecimal()}
    header_row = sheet.find_header(
        lambda row: headings.parameter_count(row) + len(mapped & set(map(headings.squeezed, row)))
    )
    if header_row is not None:
        return Found(sheet.under(header_row))
    if not options.columns:
        raise BankError(
            f"{sheet.name} has no header that names item parameters, such as a, b, c or a, b1, b2. Add one, or say "
            "where they are with --column a=HEADING --column b=HEADING (a position such as 2 also serves)."
        )
    width = max(map(len, sheet.head))
    first = sheet.find_header(lambda row: sum(cell[-1:].isdecimal() for cell in row) >= len(options.columns)) or 0
    return Found(sheet.without_header(first, [f"column {position}" for position in range(1, width + 1)]))


def _attributes(items: ItemRows, uncalibrated: ItemRows, options: BankOptions) -> pl.DataFrame:
    """The file's other columns and those of the attributes' file, with the calibrated items' rows first."""
    taken = {items.roles.get("id"), *items.numeric_roles.values()}
    others = [index for index in range(len(items.header)) if index not in taken]
    table = pl.concat([items.cells, uncalibrated.cells]).select("id", *map(str, others))
    table.columns = distinct_names(["id", *(items.header[index] for index in others)])
    if options.attributes is not None:
        table = with_attributes(table, options.attributes, items.cells.height)
    return wording.with_wording_named(table, options.columns, items.name)
