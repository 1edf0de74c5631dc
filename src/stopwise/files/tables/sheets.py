"""Any tabular source as a sheet, and the table under its header. Rows that are passed over enter its account."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from stopwise.errors import FileError
from stopwise.files.tables.account import Account, opening_of
from stopwise.files.tables.cells import (
    BLANKS,
    NUMBER,
    ROW,
    Cells,
    beyond_header,
    column_at,
    explained,
    restored,
)
from stopwise.files.tables.delimited import from_text, read_text
from stopwise.files.tables.frames import DATA_FILES, from_data_file, from_frame, from_pandas
from stopwise.files.tables.workbooks import WORKBOOKS, from_workbook

Source = str | os.PathLike[str] | pl.DataFrame | Any
"""A path or a frame. `book.xlsx#Sheet` names a worksheet."""

_ROWS_SAMPLED = 1_000
_MARKED_AS_COMMENT = pl.col("0").str.contains(r"^\s*(# |```)")

_COLUMNS_COMPARED = 50
_ENOUGH_IN_COMMON = 3


@dataclass(frozen=True)
class Table:
    """Rows under a header. The body's columns are `ROW`, which holds the row in the file, and then "0", "1", ...

    Attributes:
        may_have_comments: Whether the body is lines that somebody may have typed among.
    """

    name: str
    header: list[str]
    body: pl.LazyFrame
    account: Account
    in_memory: bool = False
    may_have_comments: bool = False

    def batches(self, rows: int) -> Iterator[pl.DataFrame]:
        with explained(self.name):
            for batch in self.body.collect_batches(chunk_size=rows):
                yield self._fitted(self._without_comments(batch))

    def first_rows(self, columns: Iterable[int]) -> pl.DataFrame:
        """Enough of those columns' cells to judge them by: trimmed, with null for an empty one."""
        cells = column_at(*columns).str.strip_chars().replace("", None)
        with explained(self.name):
            return self.body.head(_ROWS_SAMPLED).select(ROW, cells).collect()

    def cells(self) -> pl.DataFrame:
        """The rows that hold anything, trimmed, with null for an empty cell."""
        with explained(self.name):
            frame = self._fitted(self._without_comments(self.body.collect()))
        if self.may_have_comments:
            # A sentence may begin with #, but before an id it may be meant to switch the row off.
            marked = frame.select(ROW, "0").filter(_MARKED_AS_COMMENT)
            if marked.height and not frame["0"].str.strip_chars("#` ").str.contains(" ").any():
                raise FileError(
                    f"{self.name}, row {marked[ROW][0]}: {marked['0'][0]!r} begins like a comment, but its row holds "
                    "data. Delete the row to leave it out, or the # to keep it."
                )
        text = pl.exclude(ROW)
        # Restoring is slow, and few columns hold an apostrophe.
        quoted = [each.name for each in frame.select(text.str.contains("'", literal=True).any()) if each.item()]
        frame = frame.with_columns(restored(pl.col(quoted).str.strip_chars()))
        frame = frame.with_columns(text.str.strip_chars().replace("", None))
        return frame.filter(pl.any_horizontal(text.is_not_null()))

    def _without_comments(self, frame: pl.DataFrame) -> pl.DataFrame:
        if not self.may_have_comments or not frame.select("0").filter(_MARKED_AS_COMMENT).height:
            return frame
        comments = {
            row: opening_of(cells) for row, *cells in frame.filter(_MARKED_AS_COMMENT).rows() if is_prose(cells)
        }
        self.account.leave_out("comment", comments.items())
        return frame.remove(pl.col(ROW).is_in(comments))

    def _fitted(self, frame: pl.DataFrame) -> pl.DataFrame:
        beyond = [name for name in frame.columns if name != ROW and int(name) >= len(self.header)]
        if beyond:
            spilled = frame.filter(pl.any_horizontal(pl.col(beyond).str.strip_chars() != ""))
            if spilled.height:
                raise beyond_header(self.name, spilled[ROW][0], len(self.header))
        return frame.drop(beyond)


@dataclass(frozen=True, kw_only=True)
class Sheet(Cells):
    """A source before its header has been found.

    Attributes:
        account: What has been left out of it, which its tables share.
    """

    name: str
    in_memory: bool = False
    account: Account = field(default_factory=Account)

    def find_header(self, merit: Callable[[list[str]], int]) -> int | None:
        """The first of the rows that look most like the header, if any does. Title rows come before it."""
        merits = [merit(row) for row in self.head[: 1 if self.labelled else None]]
        return merits.index(max(merits)) if any(merits) else None

    def with_labels(self, options_under: Callable[[str], Sequence[str]]) -> "Sheet":
        """Put value labels in place of codes where they are a heading's options, since the codes may run otherwise."""
        replacements = []
        for column, labels in self.value_labels.items():
            options = {option.casefold() for option in options_under(self.head[0][column])}
            matching = {code: label for code, label in labels.items() if label.strip().casefold() in options}
            # Labels at the ends of a scale alone would leave a column of words and numbers.
            if len(matching) == len(options) > 0:
                replacements.append(column_at(column).replace(matching))
        return replace(self, rows_from=lambda first, width: self.rows_from(first, width).with_columns(replacements))

    def under(self, header_row: int) -> Table:
        """The table below that row of `head`."""
        header, below = list(self.head[header_row]), [row for row in self.head[header_row + 1 :] if any(row)]
        # Items can be headed 1, 2 or 1.1, 1.2, but their answers are then no fractions.
        fractions = [index for index, cell in enumerate(header[:_COLUMNS_COMPARED]) if _is_fraction(cell)]
        if is_like_any(header, [row for row in below if any(_is_fraction(row[k]) for k in fractions if k < len(row))]):
            raise self._looks_like_data(header_row, "the header")
        while header and not header[-1] and not any(any(row[len(header) - 1 :]) for row in below):
            header.pop()
        names = [row[0] for row in below]
        # R's write.table gives the row names no heading.
        if len(set(names)) == len(names) > 1 and all(len(row) == len(header) + 1 and row[-1] for row in below):
            header.insert(0, "")
        header = pl.select(restored(pl.lit(pl.Series(header, dtype=pl.String)))).to_series().to_list()
        return self.headed(header_row, header, has_header=True)

    def headed(self, first_row: int, header: list[str], has_header: bool = False) -> Table:
        """The table from that row of `head` on, with `header` in place of any that it has. Rows above are titles."""
        start = first_row + has_header
        for index, row in enumerate(self.head[:first_row]):
            if is_like_any(row, self.head[start:]):
                raise self._looks_like_data(index, "a title")
            if any(row):
                self.account.leave_out("title", [(index + 1, opening_of(row))])
        body = self.rows_from(start, len(header))
        return Table(self.name, header, body, self.account, self.in_memory, may_have_comments=not self.labelled)

    def _looks_like_data(self, index: int, taken_for: str) -> FileError:
        return FileError(
            f"{self.name}, row {index + 1} ({opening_of(self.head[index])}) would be taken for {taken_for}, but looks "
            "like the data below it. Put a header in the first row, and delete any row that is not data."
        )


def widest_row(sheet: Sheet) -> int:
    """The header of a table whose column names are not known in advance: the first row that is nearly full."""
    filled = [sum(map(bool, row)) for row in sheet.head]
    return 0 if sheet.labelled else next(i for i, count in enumerate(filled) if count > 0.6 * max(filled) or count > 3)


def open_sheet(source: Source, kind: str, most_megabytes: int = 200) -> Sheet:
    """Open the source of a `kind` of table, such as "bank"."""
    name, in_memory = f"the {kind} frame", True
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        cells = from_frame(source.lazy())
    elif hasattr(source, "iloc") and hasattr(source, "columns"):
        cells = from_pandas(source)
    elif isinstance(source, str | os.PathLike):
        path, worksheet = split_worksheet(source)
        name, in_memory = path.name, False
        with explained(str(path)):
            if path.stat().st_size > most_megabytes * 1e6:
                raise FileError(f"{name} is larger than the limit of {most_megabytes:,} MB for a {kind} file.")
            cells = _from_file(path, worksheet)
    else:
        raise FileError(f"The {kind} must be a file's path or a data frame, not {type(source).__name__}.")
    if not any(map(any, cells.head)):
        raise FileError(f"{name} is empty.")
    return Sheet(**vars(cells), name=name, in_memory=in_memory)


def _from_file(path: Path, worksheet: str) -> Cells:
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        return from_frame(pl.scan_parquet(path, glob=False))
    if suffix in WORKBOOKS:
        return from_workbook(path, worksheet)
    if suffix in DATA_FILES:
        return from_data_file(path)
    return from_text(path.name, read_text(path))


def split_worksheet(source: str | os.PathLike[str]) -> tuple[Path, str]:
    file, _, worksheet = os.fspath(source).rpartition("#")
    return (Path(file).expanduser(), worksheet) if file.lower().endswith(WORKBOOKS) else (Path(source).expanduser(), "")


def is_like_any(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether it has its numbers where one of those rows has, or the same words."""
    return sum(map(bool, row)) > 1 and any(
        _is_like(row, other) for other in below if other and not other[0].startswith("# ")
    )


def is_prose(cells: Sequence[str | None]) -> bool:
    """Whether a row's untrimmed cells are one sentence, parted only by its own commas, which spaces follow."""
    rest = [cell for cell in cells[1:] if cell and cell.strip()]
    return all(cell.startswith(" ") for cell in rest) and sum(_is_number(cell.strip()) for cell in rest) < 2


def _is_like(row: Sequence[str], other: Sequence[str]) -> bool:
    pairs = zip(row[:_COLUMNS_COMPARED], other, strict=False)
    filled = [(one, two) for one, two in pairs if one.lower() not in BLANKS and two.lower() not in BLANKS]
    # An id may be a number in one row and a word in the next.
    if any(_is_number(one) != _is_number(two) for one, two in filled[1:]):
        return False
    in_common = sum(one == two or (_is_number(one) and _is_number(two)) for one, two in filled)
    return in_common >= _ENOUGH_IN_COMMON or in_common > sum(map(_is_number, other)) / 2


def _is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell))


def _is_fraction(cell: str) -> bool:
    return _is_number(cell) and bool(re.search(r"[.,]\d*[1-9]", cell))
