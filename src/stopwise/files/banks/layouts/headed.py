"""For the layouts that have a header: some columns are converted, and the others go through as they are."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from stopwise.errors import BankError
from stopwise.files.banks.layouts.base import Record, from_rows
from stopwise.files.options import BankOptions
from stopwise.files.tables.cells import ROW, as_number, column_at, without_blanks
from stopwise.files.tables.headers import squeezed
from stopwise.files.tables.sheets import Sheet, Table


@dataclass
class Columns:
    """The cells under a header.

    Attributes:
        taken: The columns that the layout has read or passed over, and that so do not go through.
    """

    sheet: Sheet
    options: BankOptions
    header_row: int
    header: list[str]
    cells: pl.DataFrame
    taken: set[int] = field(default_factory=set)

    @classmethod
    def headed(cls, sheet: Sheet, options: BankOptions, patterns: Sequence[str]) -> "Columns | None":
        """Under the first row that has a heading for each pattern, if any does."""
        matchers = [re.compile(pattern, re.IGNORECASE).fullmatch for pattern in patterns]
        header_row = sheet.find_header(lambda row: all(any(map(matches, row)) for matches in matchers))
        if header_row is None:
            return None
        table = sheet.under(header_row)
        return cls(sheet, options, header_row, table.header, table.cells())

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

    def texts(self, columns: Sequence[int]) -> list[tuple[str, ...]]:
        """Each row's cells in those columns."""
        self.taken.update(columns)
        return self.cells.select(map(str, columns)).fill_null("").rows()

    def numbers(self, columns: Sequence[int]) -> list[list[float]]:
        """Each row's numbers in those columns, which may end in blanks."""
        if not columns:
            return [[]] * self.cells.height
        self.taken.update(columns)
        text = self.cells.select(without_blanks(column_at(*columns)))
        rows, values = [], text.select(as_number(pl.all()).name.keep())
        for number, written, read in zip(self.cells[ROW], text.rows(), values.rows(), strict=True):
            filled = list(read[: len(written) - written.count(None)])
            if None in filled:
                at = filled.index(None)
                problem = f"{self.header[columns[at]]} must be a number, not {written[at] or ''!r}"
                raise BankError(f"{self.sheet.name}, row {number}: {problem}.")
            rows.append(filled)
        return rows

    def converted(self, record_of: Callable[..., Record], *arguments: Iterable[Any]) -> Table:
        """A table with a record in place of the `taken` columns. Each of the `arguments` has a value for each row."""
        rows = zip(self.cells[ROW], zip(*arguments, strict=True), strict=True)
        made = from_rows(self.sheet, rows, lambda values: record_of(*values))
        kept = [index for index in range(len(self.header)) if index not in self.taken]
        others = [self.cells[str(index)].alias(str(place)) for place, index in enumerate(kept, len(made.header))]
        header = [*made.header, *(self.header[index] for index in kept)]
        return replace(made, header=header, body=made.body.with_columns(others))
