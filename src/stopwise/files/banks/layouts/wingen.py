"""WinGen's .wgi: no header; number, model, categories, then the parameters. The file does not state D."""

from stopwise.errors import BankError
from stopwise.files.banks.headings import MODEL_NAMES
from stopwise.files.banks.layouts.base import Found, Record, from_records, in_turn
from stopwise.files.banks.layouts.lines import numbers, rows_without_header
from stopwise.files.options import BankOptions
from stopwise.files.tables.sheets import Sheet

_MODELS = ("1PLM", "2PLM", "3PLM", "GRM", "GPCM", "PCM")
_SLOPE_IS_OPTIONAL = ("1PLM", "PCM")


def read(sheet: Sheet, options: BankOptions) -> Found | None:
    first = sheet.find_header(lambda row: len(row) > 3 and row[1].upper() in _MODELS and row[2].isdecimal())
    if first is None or any(sum(map(bool, row)) > 3 for row in sheet.head[:first]):
        return None
    rows = rows_without_header(sheet, first)
    return Found(
        from_records(sheet, [(number, _item(row, sheet.name, number)) for number, row in rows]), "WinGen items"
    )


def _item(row: list[str], name: str, number: int) -> Record:
    if len(row) < 4 or row[1].upper() not in _MODELS or not row[2].isdecimal() or int(row[2]) < 2:
        raise BankError(
            f"{name}, row {number}: expected one of {', '.join(_MODELS)}, a number of categories and the parameters."
        )
    model, categories = row[1].upper(), int(row[2])
    cells = [cell for cell in row[3:] if cell]
    count = {"1PLM": 2, "2PLM": 2, "3PLM": 3}.get(model, categories)
    has_slope = model not in _SLOPE_IS_OPTIONAL or len(cells) >= count
    if not has_slope:
        count -= 1
    # Zeros may fill the row.
    while len(cells) > count and not cells[-1].strip("0.,"):
        cells.pop()
    values = numbers(cells, count, name, number)
    return {"id": row[0], "categories": categories, **in_turn(MODEL_NAMES[model.lower()], values, has_slope)}
