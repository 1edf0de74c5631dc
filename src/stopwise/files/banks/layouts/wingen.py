"""WinGen's .wgi: no header; number, model, categories, then the parameters. The file does not state D."""

from stopwise.errors import BankError
from stopwise.files.banks.headings import MODEL_NAMES
from stopwise.files.banks.layouts.base import Found, Record, from_rows, in_turn
from stopwise.files.banks.layouts.lines import first_record, numbers, rows_without_header
from stopwise.files.options import BankOptions
from stopwise.files.tables.sheets import Sheet

_MODELS = ("1PLM", "2PLM", "3PLM", "GRM", "GPCM", "PCM")
_SLOPE_IS_OPTIONAL = ("1PLM", "PCM")


def _is_item(row: list[str]) -> bool:
    return len(row) > 3 and row[1].upper() in _MODELS and row[2].isdecimal()


def read(sheet: Sheet, options: BankOptions) -> Found | None:
    first = first_record(sheet, _is_item)
    return None if first is None else Found(from_rows(sheet, rows_without_header(sheet, first), _item), "WinGen items")


def _item(row: list[str]) -> Record:
    if not _is_item(row) or int(row[2]) < 2:
        raise BankError(f"expected one of {', '.join(_MODELS)}, a number of categories and the parameters.")
    model, categories = row[1].upper(), int(row[2])
    cells = [cell for cell in row[3:] if cell]
    count = {"1PLM": 2, "2PLM": 2, "3PLM": 3}.get(model, categories)
    has_slope = model not in _SLOPE_IS_OPTIONAL or len(cells) >= count
    if not has_slope:
        count -= 1
    # Zeros may fill the row.
    while len(cells) > count and not cells[-1].strip("0.,"):
        cells.pop()
    values = numbers(cells, count)
    return {"id": row[0], "categories": categories, **in_turn(MODEL_NAMES[model.lower()], values, has_slope)}
