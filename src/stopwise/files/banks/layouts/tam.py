"""TAM's table of items. Category k has the logit B.Catk.Dim1 * theta - AXsi_.Catk."""

from stopwise.errors import BankError
from stopwise.files.banks.layouts.base import FREE_POPULATION, SEVERAL_TRAITS, Found, Record, from_logits
from stopwise.files.banks.layouts.headed import Columns, header_with
from stopwise.files.options import BankOptions
from stopwise.files.tables.cells import ROW
from stopwise.files.tables.sheets import Sheet


def read(sheet: Sheet, options: BankOptions) -> Found | None:
    header_row = header_with(sheet, options, r"(AXsi_?|tau).Cat1")
    if header_row is None:
        return None
    columns = Columns.under(sheet, header_row)
    if columns.matching(r"bcat\d+dim2"):
        raise BankError(f"{sheet.name}: {SEVERAL_TRAITS}")
    first = 0 if columns.matching("axsicat0") else 1
    slope_columns, xsi_columns = columns.series(r"bcat(\d+)dim1", first), columns.series(r"axsicat(\d+)", first)
    if not xsi_columns or len(slope_columns) != len(xsi_columns):
        raise BankError(f"{sheet.name}: of TAM's tables, only `$item` is read, with its columns AXsi_ and B.")
    bottom = [0.0] * first
    records: list[Record] = []
    all_slopes = columns.numbers(slope_columns)
    for number, slopes, xsi in zip(columns.cells[ROW], all_slopes, columns.numbers(xsi_columns), strict=True):
        # A category that the item lacks has no AXsi, and 0 or nothing under B.
        if len(xsi) + first < 2 or len(slopes) < len(xsi):
            raise BankError(f"{sheet.name}, row {number}: each category needs a number under both AXsi_ and B.")
        records.append(from_logits(bottom + slopes[: len(xsi)], bottom + [-value for value in xsi]))
    summaries = columns.matching("n|m|xsiitem|estguess")
    sheet.account.unused_columns += [columns.header[index] for index in summaries]
    table = columns.converted([*slope_columns, *xsi_columns, *summaries], records)
    is_rasch = all(record.get("a") == 1 for record in records)
    return Found(table, f"TAM items; {FREE_POPULATION}" if is_rasch else "TAM items", D=1.0)
