"""TestDesign's item pools: ID, MODEL, PAR1, PAR2, ..., where the model says what each PAR is."""

from stopwise.errors import BankError
from stopwise.files.banks.headings import MODEL_NAMES
from stopwise.files.banks.layouts.base import Found, Record, in_turn
from stopwise.files.banks.layouts.headed import Columns
from stopwise.files.tables.cells import BLANKS
from stopwise.files.tables.headers import squeezed

_WITHOUT_SLOPE = ("1pl", "pc", "pcm", "rasch")
_COUNTS = {"1pl": 1, "rasch": 1, "1plm": 2, "2pl": 2, "2plm": 2, "3pl": 3, "3plm": 3}
_MOST_RIGHT_WRONG = 4


def read(columns: Columns) -> Found:
    rows = columns.texts([columns.matching("model")[0], *columns.series(r"par(\d+)")])
    return Found(columns.converted(_item, rows), "TestDesign pool", D=1.0)


def _item(row: tuple[str, ...]) -> Record:
    written, *cells = row
    name = squeezed(written)
    model = MODEL_NAMES.get(name)
    count = _COUNTS.get(name, _MOST_RIGHT_WRONG) if model == "logistic" else len(cells)
    for place, cell in enumerate(cells[count:], count + 1):
        if cell.strip("0.,").lower() not in BLANKS:
            raise BankError(
                f"PAR{place} is {cell}, but the item's model has no such parameter. Correct the model, or leave the "
                "cell blank."
            )
    return in_turn(model, cells[:count], name not in _WITHOUT_SLOPE) | {"model": written}
