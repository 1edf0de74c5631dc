"""Reading a blueprint's table of constraints, in TestDesign's layout.

List `blueprint`: A blueprint is a table in TestDesign's layout, with a row per constraint.
    TYPE: One of the types below.
    WHAT: `Item` or `Passage` (also `Stimulus`).
    CONDITION: An attribute, or a condition in R's notation, with `==`, `!=`, `<`, `>=`, `&`, `|`, `!`, `%in% c(...)`
        and `is.na`. Letter case is ignored.
    LB, UB: The lower and upper bound. A blank one is open.
    ONOFF: `OFF` leaves the row out.

List `blueprint`: The types are these.
    Number: How many meet the condition. Without one, or with `Test`, it is the total. With an attribute, it holds for
        each of its values. With `Per Passage`, it counts the items from each passage that is used.
    Sum: The sum of an attribute, as in `WORDS`, or over some items, as in `WORDS[DOK == 1]`.
    Average, Mean: That sum, divided by the number of items or passages in the whole test.
    Enemy, XOR: At most one of those that meet the condition.
    Include: All of them.
    Exclude, Not: None of them.
    AllOrNone: All of them, or none.
    Order: The items come in rising order of an attribute. Those of a passage are ordered among themselves.
"""

import re

import polars as pl

from stopwise.errors import FileError, listed
from stopwise.files.tables.cells import ROW, as_number, without_blanks
from stopwise.files.tables.headers import squeezed
from stopwise.files.tables.sheets import Source, Table, open_sheet

_COLUMNS = {
    "label": ("constraintid", "constraint", "id"),
    "type": ("type",),
    "what": ("what",),
    "condition": ("condition",),
    "lb": ("lb", "lower", "min"),
    "ub": ("ub", "upper", "max"),
    "onoff": ("onoff",),
}
# Notes, row names, and what TestDesign adds when it prints a table.
_HARMLESS = re.compile(r"(note|comment).*|constraint(id)?|id|(st)?count|x?")
_THOUSANDS_OR_DECIMALS = r"^-?[1-9]\d{0,2}[.,]\d{3}$"
_SETTINGS = ("on", "off", "item", "passage", "stimulus")


def read_constraints(source: Source) -> pl.DataFrame:
    """The rows that are on: `label`, `type`, `what`, `condition`, `lb`, `ub`, and the `place` to name in messages.

    The frame is stored with a design. So each row also has `three_valued`, which marks the logic that its condition was
    written for, and `left_out`, which names the rows and columns of the file that are not used.
    """
    sheet = open_sheet(source, "blueprint")
    header_row = sheet.find_header(lambda row: {"type", "condition"} <= set(map(squeezed, row)))
    if header_row is None:
        raise FileError(f"{sheet.name} needs the header CONSTRAINT_ID, TYPE, WHAT, CONDITION, LB, UB, ONOFF.")
    table = sheet.under(header_row)
    cells, headings = table.cells(), [squeezed(heading) for heading in table.header]
    found = {
        role: next((str(headings.index(name)) for name in names if name in headings), None)
        for role, names in _COLUMNS.items()
    }
    _account_for_columns(table, cells.drop(ROW, *filter(None, found.values())))
    columns = {role: without_blanks(pl.col(at)) if at else pl.lit(None, pl.String) for role, at in found.items()}
    rows = cells.select(ROW, **columns).with_columns(
        pl.col("label").fill_null(pl.format("row {}", ROW)), pl.col("onoff").str.to_uppercase().fill_null("ON")
    )
    table.account.leave_out("OFF", rows.filter(onoff="OFF")[ROW, "label"].iter_rows())
    rows = rows.remove(onoff="OFF").with_columns(place=pl.format("{}, row {} ({})", pl.lit(table.name), ROW, "label"))
    problems = [f"{place}: ONOFF must be ON, OFF or blank." for place in rows.remove(onoff="ON")["place"]]
    has_commas = any(rows[bound].str.contains(",").any() for bound in ("lb", "ub"))
    for bound in ("lb", "ub"):
        written, rows = rows[bound], rows.with_columns(as_number(pl.col(bound)).alias(bound))
        for place, text, number in zip(rows["place"], written, rows[bound], strict=True):
            if text and number is None:
                problems.append(f"{place}: {bound.upper()} must be a number, not {text!r}.")
            elif text and has_commas and re.match(_THOUSANDS_OR_DECIMALS, text):
                problems.append(
                    f"{place}: {bound.upper()} {text!r} could be thousands or decimals. Write it like 1200 or 1.2."
                )
    if problems or not rows.height:
        raise FileError(listed(problems) or f"{table.name} has no constraint that is on.")
    return rows.with_columns(three_valued=True, left_out=pl.lit("; ".join(table.account.notes()))).drop(ROW, "onoff")


def as_written(constraints: pl.DataFrame) -> pl.DataFrame:
    """What `read_constraints` gave, as a table for a file."""
    return constraints.select(pl.col("label").alias("constraint_id"), "type", "what", "condition", "lb", "ub").rename(
        str.upper
    )


def _account_for_columns(table: Table, unused: pl.DataFrame) -> None:
    """Words are taken for remarks. Numbers or switches may be meant to change the test, as a misspelt UB is."""
    for column in unused:
        heading, values = table.header[int(column.name)], column.drop_nulls().to_frame("value")
        is_setting = as_number(pl.first()).is_not_null() | pl.first().str.to_lowercase().is_in(_SETTINGS)
        if values.height and values.select(is_setting.all()).item() and not _HARMLESS.fullmatch(squeezed(heading)):
            raise FileError(
                f"{table.name}: the column {heading} would have no effect. Only CONSTRAINT_ID, TYPE, WHAT, CONDITION, "
                f"LB, UB and ONOFF are used, once each, and every row that is on must be met. Correct the heading, "
                f"delete the column, or head it NOTE_{heading}."
            )
        if heading or values.height:
            table.account.unused_columns.append(heading or f"column {int(column.name) + 1}")
