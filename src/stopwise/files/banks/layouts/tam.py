"""TAM's table of items. Category k has the logit B.Catk.Dim1 * theta - AXsi_.Catk."""

from stopwise.errors import BankError
from stopwise.files.banks.layouts.base import SEVERAL_TRAITS, Found, Record, from_logits
from stopwise.files.banks.layouts.headed import Columns


def read(columns: Columns) -> Found:
    if columns.matching(r"bcat\d+dim2"):
        raise BankError(f"{columns.sheet.name}: {SEVERAL_TRAITS}")
    first = 0 if columns.matching("axsicat0") else 1
    slope_columns, xsi_columns = columns.series(r"bcat(\d+)dim1", first), columns.series(r"axsicat(\d+)", first)
    if not xsi_columns or len(slope_columns) != len(xsi_columns):
        raise BankError(f"{columns.sheet.name}: of TAM's tables, only `$item` is read, with its columns AXsi_ and B.")
    bottom = [0.0] * first

    def item(slopes: list[float], xsi: list[float]) -> Record:
        # A category that the item lacks has no AXsi, and 0 or nothing under B.
        if len(xsi) + first < 2 or len(slopes) < len(xsi):
            raise BankError("each category needs a number under both AXsi_ and B.")
        return from_logits(bottom + slopes[: len(xsi)], bottom + [-value for value in xsi])

    for index in columns.matching("n|m|xsiitem|estguess"):
        columns.taken.add(index)
        columns.sheet.account.unused_columns.append(columns.header[index])
    return Found(
        columns.converted(item, columns.numbers(slope_columns), columns.numbers(xsi_columns)), "TAM items", D=1.0
    )
