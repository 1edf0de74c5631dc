"""Finding a bank's table: in a program's layout, under headings that name parameters, or by position."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import polars as pl

from stopwise.errors import BankError, Suggestion, UnsettledError
from stopwise.files import headings
from stopwise.files.cells import explained
from stopwise.files.layouts import LAYOUTS
from stopwise.files.layouts.base import Found, from_records, in_turn
from stopwise.files.layouts.lines import rows_without_header
from stopwise.files.options import BankOptions
from stopwise.files.sheets import ROW, Sheet, Table
from stopwise.files.unused import possible_parameters

_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_DECIMAL = re.compile(r"[-+\N{MINUS SIGN}]?\d*[.,]\d+(e[-+]?\d+)?", re.IGNORECASE)
_ANSWER = re.compile(r"\d|[a-e]|true|false", re.IGNORECASE)
_LONG_ANSWERS = {"response", "resp", "answer", "answers", "responses"}
_ROWS_LOOKED_AT = 60
_FEWEST_PEOPLE = 10  # To outweigh headings such as B1, B2, B3, which are usual for questions too.
_BLANKS = ("", "NA", ".")


def find_table(sheet: Sheet, options: BankOptions) -> Found:
    if re.match(r'\s*(\[\s*)?\{\s*"', sheet.text):
        raise BankError(f"{sheet.name} is JSON, which is not read. Save it as a table with the columns id, a and b.")
    for layout in LAYOUTS:
        if found := layout(sheet, options):
            return found
    header_row = _header_row(sheet, options)
    if header_row is not None:
        table = sheet.under(header_row)
        if not options.columns:
            _refuse_answers_under_parameter_headings(table)
        return Found(table)
    if not options.columns and (found := _by_model_names(sheet)):
        return found
    table = _by_position(sheet, options)
    if not any(headings.is_parameter(headings.role_named(role)) for role in options.columns):
        raise _no_parameters(table, sheet.head)
    return Found(table)


def _header_row(sheet: Sheet, options: BankOptions) -> int | None:
    mapped = {headings.squeezed(str(each)) for each in options.columns.values() if not str(each).isdecimal()} - {""}

    def merit(row: list[str]) -> int:
        return headings.parameter_count(row) + len(mapped & set(map(headings.squeezed, row)))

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

    first = sheet.find_header(model_column)
    if first is None or any(sum(map(bool, row)) > 2 for row in sheet.head[:first]):
        return None
    column, records = model_column(sheet.head[first]), []
    for number, row in rows_without_header(sheet, first):
        if len(row) <= column:
            return None
        values = row[column + 1 :]
        while values and values[-1] in _BLANKS:
            values.pop()
        model, categories = headings.model_named(row[column]), row[1] if column == 2 else ""
        count = _parameter_count(row[column], categories)
        if model is None or len(values) != count:
            return None
        records.append((number, {"id": row[0], "categories": categories or None, **in_turn(model, values)}))
    return Found(from_records(sheet, records), "no header; after each model, a and then b and c or the steps")


def _parameter_count(model_name: str, categories: str) -> int | None:
    """How many numbers an item has, its slope included, if its model and categories say."""
    if headings.model_named(model_name) == "logistic":
        return int(model_name[0]) if model_name[0] in "234" else None
    return int(categories) if categories.isdecimal() and len(categories) < 3 else None


def _by_position(sheet: Sheet, options: BankOptions) -> Table:
    """The table from the first row that holds parameters, under the row before it if that is a header."""
    if sheet.labelled:
        return sheet.under(0)
    positions = [
        int(place) - 1
        for role, place in options.columns.items()
        if str(place).isdecimal() and headings.is_parameter(headings.role_named(role))
    ]

    def cells_of(row: list[str]) -> list[str]:
        return [row[position] for position in positions if position < len(row)] if positions else row

    width = max(map(len, sheet.head))
    if width > 1 and sheet.head[0] == list(map(str, range(width))):
        sheet.claim([0])  # pandas numbers the columns of a frame that has no headings.
        return sheet.without_header(1, _numbered_headings(width))
    first = sheet.find_header(
        lambda row: sum(map(bool, row)) > width / 2 and any(map(_NUMBER.fullmatch, cells_of(row)))
    )
    if first is None:
        first = sheet.find_header(lambda row: any(map(_NUMBER.fullmatch, cells_of(row)))) or 0
    above = sheet.head[first - 1] if first else []
    if len(above) == width and not any(cell in _BLANKS for cell in above[1:]):
        return sheet.under(first - 1)
    return sheet.without_header(first, _numbered_headings(width))


def _numbered_headings(width: int) -> list[str]:
    return [f"column {position}" for position in range(1, width + 1)]


def _first_cells(table: Table) -> pl.DataFrame:
    with explained(table.name):
        return table.body.head(_ROWS_LOOKED_AT).drop(ROW).collect()


def _first_rows(table: Table) -> list[Sequence[str | None]]:
    return list(_first_cells(table).rows())


def _are_answers(rows: Sequence[Sequence[str | None]]) -> bool:
    cells = [cell.strip() for row in rows for cell in row if cell and cell.strip() not in _BLANKS]
    # Labels such as "Often" recur from one question to the next.
    columns_with = Counter(cell for column in zip(*rows, strict=True) for cell in set(column))
    answers = sum(bool(_ANSWER.fullmatch(cell)) or columns_with[cell] > 1 for cell in cells)
    decimals = sum(bool(_DECIMAL.fullmatch(cell)) for cell in cells)
    return answers > len(cells) / 3 and decimals <= len(cells) / 20


def _answers_as_bank(name: str) -> BankError:
    return BankError(
        f"{name} looks like people's answers, not an item bank. A bank has a row of parameters for each item, from a "
        "calibration program such as mirt or TAM. Give that as the bank, and this file as the responses."
    )


def _refuse_answers_under_parameter_headings(table: Table) -> None:
    roles = [headings.meaning(heading)[0] for heading in table.header]
    parameters = [index for index, role in enumerate(roles) if headings.is_parameter(role)]
    if {"a", "D", "model"} & set(roles) or len(parameters) < 3:
        return
    rows = [[row[index] for index in parameters] for row in _first_rows(table)]
    all_vary = all(len(set(column)) > 1 for column in zip(*rows, strict=True))
    are_whole = not any(re.search(r"[-.,]\d", cell or "") for row in rows for cell in row)
    if len(rows) >= _FEWEST_PEOPLE and all_vary and are_whole and _are_answers(rows):
        raise _answers_as_bank(table.name)


def _no_parameters(table: Table, head: list[list[str]]) -> BankError:
    rows = _first_rows(table)
    if _are_answers(rows) or _LONG_ANSWERS & set(map(headings.squeezed, head[0])):
        return _answers_as_bank(table.name)
    return UnsettledError(
        f"{table.name} has no header that names item parameters, such as a, b, c or a, b1, b2. Add one.",
        list(_usual_orders(table)),
    )


def _usual_orders(table: Table) -> Iterator[Suggestion]:
    header = {str(index): heading for index, heading in enumerate(table.header[:_ROWS_LOOKED_AT])}
    places = [str(int(index) + 1) for index in possible_parameters(_first_cells(table), header)]
    orders = {1: ["b"], 2: ["a b", "b a"], 3: ["a b c", "b a c"], 4: ["a b c d"]}.get(len(places), [])
    if len(places) > 2:
        orders.append(" ".join(["a", *(f"b{k}" for k in range(1, len(places)))]))
    for order in orders:
        roles = order.split()
        yield Suggestion({"columns": dict(zip(roles, places, strict=True))}, f"if the numbers are {', '.join(roles)}")
