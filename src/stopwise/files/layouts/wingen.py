"""WinGen's .wgi: no header; number, model, categories, then the parameters. The file does not state D."""

from stopwise.errors import BankError
from stopwise.files.headings import MODEL_NAMES
from stopwise.files.layouts.base import Found, filled_rows, from_records, in_turn
from stopwise.files.options import BankOptions
from stopwise.files.sheets import Sheet

_MODELS = ("1PLM", "2PLM", "3PLM", "GRM", "GPCM", "PCM")


def read(sheet: Sheet, options: BankOptions | None = None) -> Found | None:
    first = sheet.find_header(lambda row: len(row) > 3 and row[1].upper() in _MODELS and row[2].isdecimal())
    if first is None or any(sum(map(bool, row)) > 3 for row in sheet.head[:first]):
        return None
    records = []
    for number, (id, model, categories, *cells) in filled_rows(sheet, first, 60):
        values = [cell for cell in cells if cell]
        if model.upper() not in _MODELS or not categories.isdecimal():
            raise BankError(
                f"{sheet.name}, row {number}: expected one of {', '.join(_MODELS)} and a number of categories."
            )
        has_slope = model.upper() not in ("1PLM", "PCM") or len(values) >= int(categories)
        record = in_turn(MODEL_NAMES[model.lower()], values, has_slope)
        records.append((number, {"id": id, "categories": categories, **record}))
    return Found(from_records(sheet.name, records), "WinGen items")
