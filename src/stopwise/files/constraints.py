"""Reading a blueprint's table of constraints, in TestDesign's layout."""

import polars as pl

from stopwise.errors import FileError, listed
from stopwise.files.headings import squeezed
from stopwise.files.sheets import ROW, Source, as_number, open_sheet, without_blanks

_COLUMNS = {
    "label": ("constraintid", "constraint", "id"),
    "type": ("type",),
    "what": ("what",),
    "condition": ("condition",),
    "lb": ("lb", "lower", "min"),
    "ub": ("ub", "upper", "max"),
    "onoff": ("onoff",),
}


def read_constraints(source: Source) -> pl.DataFrame:
    """The rows that are on: `label`, `type`, `what`, `condition`, `lb`, `ub`, and the `place` to name in messages."""
    sheet = open_sheet(source, "blueprint")
    header_row = sheet.find_header(lambda row: {"type", "condition"} <= set(map(squeezed, row)))
    if header_row is None:
        raise FileError(f"{sheet.name} needs the header CONSTRAINT_ID, TYPE, WHAT, CONDITION, LB, UB, ONOFF.")
    table = sheet.under(header_row)
    found = {squeezed(heading): pl.col(str(index)) for index, heading in enumerate(table.header)}
    columns = {
        role: next((without_blanks(found[name]) for name in names if name in found), pl.lit(None, pl.String))
        for role, names in _COLUMNS.items()
    }
    rows = table.cells().select(ROW, **columns)
    rows = rows.with_columns(
        pl.col("label").fill_null(pl.format("row {}", ROW)), pl.col("onoff").str.to_uppercase().fill_null("ON")
    )
    rows = rows.with_columns(place=pl.format("{}, row {} ({})", pl.lit(table.name), ROW, "label")).filter(
        pl.col("onoff") != "OFF"
    )
    problems = [f"{place}: ONOFF must be ON, OFF or blank." for place in rows.filter(pl.col("onoff") != "ON")["place"]]
    for bound in ("lb", "ub"):
        faulty = rows.filter(as_number(pl.col(bound)).is_null() & pl.col(bound).is_not_null())
        problems += [
            f"{place}: {bound.upper()} must be a number, not {text!r}."
            for place, text in faulty["place", bound].iter_rows()
        ]
    if problems or not rows.height:
        raise FileError(listed(problems) or f"{table.name} has no constraint that is on.")
    return rows.with_columns(as_number(pl.col(bound)).alias(bound) for bound in ("lb", "ub")).drop(ROW, "onoff")
