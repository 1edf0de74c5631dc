"""TestDesign's item pools: ID, MODEL, PAR1, PAR2, ..., where the model says what each PAR is."""

from stopwise.errors import BankError
from stopwise.files.banks.headings import MODEL_NAMES
from stopwise.files.banks.layouts.base import Found, in_turn
from stopwise.files.banks.layouts.headed import Columns
from stopwise.files.options import BankOptions
from stopwise.files.tables.cells import BLANKS, ROW
from stopwise.files.tables.headers import squeezed
from stopwise.files.tables.sheets import Sheet

_WITHOUT_SLOPE = ("1pl", "pc", "pcm", "rasch")
_COUNTS = {"1pl": 1, "rasch": 1, "1plm": 2, "2pl": 2, "2plm": 2, "3pl": 3, "3plm": 3}
_MOST_RIGHT_WRONG = 4


def read(sheet: Sheet, options: BankOptions) -> Found | None:
    header_row = sheet.find_header(lambda row: "model" in map(str.lower, row) and "par1" in map(squeezed, row))
    if header_row is None:
        return None
    columns = Columns.under(sheet, header_row)
    used, records = [columns.matching("model")[0], *columns.series(r"par(\d+)")], []
    for number, written, *cells in columns.cells.select(ROW, *map(str, used)).iter_rows():
        name = squeezed(written or "")
        model = MODEL_NAMES.get(name, "")
        count = _COUNTS.get(name, _MOST_RIGHT_WRONG) if model == "logistic" else len(cells)
        for place, cell in enumerate(cells[count:], count + 1):
            if cell and cell.strip("0.,").lower() not in BLANKS:
                raise BankError(
                    f"{sheet.name}, row {number}: PAR{place} is {cell}, but the item's model has no such parameter. "
                    "Correct the model, or leave the cell blank."
                )
        records.append(in_turn(model, cells[:count], name not in _WITHOUT_SLOPE) | {"model": written})
    return Found(columns.converted(used, records), "TestDesign pool", D=1.0)
