"""Reading a list of the people who are to take a test."""

from typing import Any

import polars as pl

from stopwise.errors import FileError, listed
from stopwise.files.headings import squeezed
from stopwise.files.sheets import ROW, Source, as_number, open_sheet, without_blanks

_REFERENCE = ("reference", "id", "recordid")


def read_roster(source: Source) -> list[dict[str, Any]]:
    """For each person: `reference`, `extra_time` in seconds, and the items to `exclude`, which the file joins by |."""
    sheet = open_sheet(source, "list of people")
    header_row = sheet.find_header(lambda row: any(squeezed(cell) in _REFERENCE for cell in row))
    if header_row is None:
        raise FileError(f"{sheet.name} needs a column named reference, with your own id for each person.")
    table = sheet.under(header_row)
    found = {squeezed(heading): pl.col(str(index)) for index, heading in enumerate(table.header)}
    time, exclude = (
        without_blanks(found[name]) if name in found else pl.lit(None, pl.String) for name in ("extratime", "exclude")
    )
    people = table.cells().select(
        ROW,
        reference=next(found[name] for name in _REFERENCE if name in found),
        extra_time=as_number(time.fill_null("0")),
        exclude=exclude.str.extract_all(r"[^|\s]([^|]*[^|\s])?").fill_null([]),
    )
    checks = {
        "the reference is blank.": pl.col("reference").is_null(),
        "an earlier row has this reference.": ~pl.col("reference").is_first_distinct(),
        "extra_time must be a number of seconds.": ~pl.col("extra_time").is_between(0, 1e8).fill_null(False),
    }
    problems = [
        f"{table.name}, row {row}: {problem}" for problem, wrong in checks.items() for row in people.filter(wrong)[ROW]
    ]
    if problems or not people.height:
        raise FileError(listed(problems) or f"{table.name} lists nobody.")
    return people.drop(ROW).to_dicts()
