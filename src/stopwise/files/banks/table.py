"""Finding a bank's table: in a program's layout, under headings that name parameters, or by position."""

import re

from stopwise.errors import BankError, Suggestion, UnsettledError
from stopwise.files.banks import headings
from stopwise.files.banks.layouts import in_layout
from stopwise.files.banks.layouts.base import Found, Record, from_rows, in_turn
from stopwise.files.banks.layouts.lines import first_record, rows_without_header
from stopwise.files.banks.parameter_columns import MOST_CATEGORIES
from stopwise.files.banks.unread_columns import possible_parameters
from stopwise.files.options import BankOptions
from stopwise.files.tables import headers
from stopwise.files.tables.cells import NUMBER, ROW, without_last_blanks
from stopwise.files.tables.sheets import Sheet, Table

_DECIMAL = re.compile(r"[-+\N{MINUS SIGN}]?\d*[.,]\d+(e[-+]?\d+)?", re.IGNORECASE)
_ADVICE_ON_ANSWERS = "Give people's answers as the responses, or calibrate a bank from them."
_USUAL_ORDERS = {1: ["b"], 2: ["a b", "b a"], 3: ["a b c", "b a c", "a b1 b2"], 4: ["a b c d", "a b1 b2 b3"]}
_FEWEST_PEOPLE = 10  # To outweigh headings such as B1, B2, B3, which are usual for questions too.
_BLANKS = ("", "NA", ".")


def find_table(sheet: Sheet, options: BankOptions) -> Found:
    if re.match(r'\s*(\[\s*)?\{\s*"', sheet.text):
        raise BankError(f"{sheet.name} is JSON, which is not read. Save it as a table with the columns id, a and b.")
    if found := in_layout(sheet, options):
        return found
    header_row = _header_row(sheet, options)
    if header_row is not None:
        table = sheet.under(header_row)
        if not options.columns:
            _refuse_answers(table)
        return Found(table)
    if not options.columns and (found := _by_model_names(sheet)):
        return found
    places = [str(place) for role, place in options.columns.items() if headings.is_parameter(headings.role_named(role))]
    table = _by_position(sheet, places)
    if not places:
        raise UnsettledError(
            f"{table.name} has no header that names item parameters, such as a, b, c or a, b1, b2. If it is a bank, "
            f"add one. {_ADVICE_ON_ANSWERS}",
            _usual_orders(table),
        )
    return Found(table)


def _header_row(sheet: Sheet, options: BankOptions) -> int | None:
    mapped = {headers.squeezed(str(each)) for each in options.columns.values() if not str(each).isdecimal()} - {""}

    def merit(row: list[str]) -> int:
        named = {headings.role_of(cell) for cell in row if len(cell) < 60}
        return sum(map(headings.is_parameter, named)) + len(mapped & set(map(headers.squeezed, row)))

    # An item's own row can name parameters too, with the id B1 or the key C.
    without_estimates = sheet.find_header(lambda row: 0 if any(map(_DECIMAL.fullmatch, row)) else merit(row))
    if without_estimates is not None:
        return without_estimates
    return sheet.find_header(lambda row: merit(row) if merit(row) > 1 else 0)


def _by_model_names(sheet: Sheet) -> Found | None:
    """Rows without a header that hold an id, perhaps a number of categories, a model, and then its parameters."""

    def model_column(row: list[str]) -> int:
        named = [k for k, cell in enumerate(row[:3]) if k and headings.model_named(cell) not in (None, "nominal")]
        return named[0] if named and all(cell.isdecimal() for cell in row[1 : named[0]]) else 0

    first = first_record(sheet, model_column, widest_title=2)
    if first is None:
        return None
    column = model_column(sheet.head[first])

    def item(row: list[str]) -> Record:
        name, categories = "".join(row[column : column + 1]), "".join(row[1:column])
        model = headings.model_named(name)
        values = without_last_blanks(row[column + 1 :], blanks=("na", "."))
        if not model or len(values) < 2 or str(len(values)) != (name[0] if model == "logistic" else categories):
            raise BankError(
                "there is no header, and neither the model nor the categories say how many parameters this row has, "
                "its slope included. Add a header, such as id, model, a, b1, b2."
            )
        return {"id": row[0], "categories": categories or None, **in_turn(model, values)}

    table = from_rows(sheet, rows_without_header(sheet, first), item)
    return Found(table, "no header; after each model, a and then b and c or the steps")


def _by_position(sheet: Sheet, places: list[str]) -> Table:
    """The table from the first row that holds parameters, under the row before it if that is a header."""
    if sheet.labelled:
        return sheet.under(0)
    positions = [int(place) - 1 for place in places if place.isdecimal()]

    def cells_of(row: list[str]) -> list[str]:
        return [row[position] for position in positions if position < len(row)] if positions else row

    width = max(map(len, sheet.head))
    numbered = [f"column {position}" for position in range(1, width + 1)]
    if width > 1 and sheet.head[0] == list(map(str, range(width))):
        # pandas numbers the columns of a frame that has no headings.
        return sheet.headed(0, numbered, has_header=True)
    first = sheet.find_header(lambda row: sum(map(bool, row)) > width / 2 and any(map(NUMBER.fullmatch, cells_of(row))))
    if first is None:
        first = sheet.find_header(lambda row: any(map(NUMBER.fullmatch, cells_of(row)))) or 0
    above = sheet.head[first - 1] if first else []
    if len(above) == width and not any(cell in _BLANKS for cell in above[1:]):
        return sheet.under(first - 1)
    return sheet.headed(first, numbered)


def _refuse_answers(table: Table) -> None:
    """B1, B2 and B3 may as well head questions, whose answers vary and are small whole numbers."""
    roles = list(map(headings.role_of, table.header))
    parameters = [index for index, role in enumerate(roles) if headings.is_parameter(role)]
    if {"a", "D", "model"} & set(roles) or len(parameters) < 3:
        return
    cells = table.first_rows(parameters).drop(ROW)
    are_answers = all(each.n_unique() > 1 and not each.str.contains(r"[-.,]\d|\d{3}").any() for each in cells)
    if are_answers and cells.height >= _FEWEST_PEOPLE:
        raise BankError(f"{table.name} does not look like an item bank. {_ADVICE_ON_ANSWERS}")


def _usual_orders(table: Table) -> list[Suggestion]:
    header = {str(index): heading for index, heading in enumerate(table.header[:MOST_CATEGORIES])}
    places = [str(int(index) + 1) for index in possible_parameters(table.first_rows(map(int, header)), header)]
    graded = " ".join(["a", *(f"b{k}" for k in range(1, len(places)))])
    return [
        Suggestion({"columns": dict(zip(order.split(), places, strict=True))}, f"if the numbers are {order}")
        for order in (_USUAL_ORDERS.get(len(places), [graded]) if places else ())
    ]
