"""For the layouts that have a header: some columns are converted, and the others go through as they are."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import polars as pl

from stopwise.errors import BankError
from stopwise.files.banks.headings import TEXT_ROLES
from stopwise.files.banks.layouts.base import Record, from_records
from stopwise.files.options import BankOptions
from stopwise.files.tables.cells import ROW, as_number, without_blanks
from stopwise.files.tables.headers import squeezed
from stopwise.files.tables.sheets import Sheet, Table


def header_with(sheet: Sheet, options: BankOptions, *patterns: str) -> int | None:
    """The first row with a heading for each pattern, unless the user has said where the parameters are."""
    if any(role not in TEXT_ROLES and heading for role, heading in options.columns.items()):
        return None
    matchers = [re.compile(pattern, re.IGNORECASE).fullmatch for pattern in patterns]
    return sheet.find_header(lambda row: all(any(map(matches, row)) for matches in matchers))


@dataclass(frozen=True)
class Columns:
    """The cells under a header."""

    sheet: Sheet
    header: list[str]
    cells: pl.DataFrame

    @classmethod
    def under(cls, sheet: Sheet, header_row: int) -> "Columns":
        table = sheet.under(header_row)
        return cls(sheet, table.header, table.cells())

    def matching(self, pattern: str) -> list[int]:
        """The columns with such a heading, once it is in small letters and without punctuation."""
        return [index for index, heading in enumerate(self.header) if re.fullmatch(pattern, squeezed(heading))]

    def series(self, pattern: str, first: int = 1) -> list[int]:
        """The columns whose headings differ by a number, which is the pattern's group, in the order of that."""
        found = sorted((int(re.findall(pattern, squeezed(self.header[i]))[0]), i) for i in self.matching(pattern))
        if [number for number, _ in found] != list(range(first, first + len(found))):
            headings = ", ".join(self.header[index] for _, index in found)
            raise BankError(f"{self.sheet.name}: the columns {headings} skip or repeat a number. Correct the header.")
        return [index for _, index in found]

    def numbers(self, columns: Sequence[int]) -> list[list[float]]:
        """Each row's numbers in those columns, which may end in blanks."""
        if not columns:
            return [[] for _ in range(self.cells.height)]
        text = self.cells.select(without_blanks(pl.col(str(index))) for index in columns)
        values = text.select(as_number(pl.col(name)).alias(name) for name in text.columns)
        rows = []
        for number, written, read in zip(self.cells[ROW], text.iter_rows(), values.iter_rows(), strict=True):
            filled = list(read[: len(written) - written.count(None)])
            if None in filled:
                at = filled.index(None)
                problem = f"{self.header[columns[at]]} must be a number, not {written[at] or ''!r}"
                raise BankError(f"{self.sheet.name}, row {number}: {problem}.")
            rows.append(filled)
        return rows

    def converted(self, used: Collection[int], records: Sequence[Record]) -> Table:
        """A table with a record for each row in place of the `used` columns."""
        made = from_records(self.sheet, list(zip(self.cells[ROW], records, strict=True)))
        kept = [index for index in range(len(self.header)) if index not in used]
        others = [self.cells[str(index)].alias(str(place)) for place, index in enumerate(kept, len(made.header))]
        header = [*made.header, *(self.header[index] for index in kept)]
        return replace(made, header=header, body=made.body.with_columns(others))
