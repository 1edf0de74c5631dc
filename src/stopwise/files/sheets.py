"""Any tabular source as cells of text: delimited text, Excel, Parquet, or a pandas or Polars frame."""

import csv
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl
from bs4.dammit import UnicodeDammit

from stopwise.errors import FileError
from stopwise.files.account import Account
from stopwise.files.formulas import restored

Source = str | os.PathLike[str] | pl.DataFrame | Any
"""A path or a frame. `book.xlsx#Sheet` names a worksheet."""

ROW = "\0row"
BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", ".", "-")

_HEAD_ROWS = 60
_LONGEST_KEPT_TEXT = 60_000_000  # Only fixed-width banks need their text, and theirs is shorter.
_MOST_COLUMNS = 250_000
_EXCEL = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PLAIN_CELL = re.compile(r"\s*([\w .()+-]+|[-+]?\d*,\d+(e[-+]?\d+)?)\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """Rows under a header. The body's columns are named "0", "1", ... and `ROW` holds the row in the file."""

    name: str
    header: list[str]
    body: pl.LazyFrame
    in_memory: bool = False
    account: Account = field(default_factory=Account)

    def batches(self, rows: int) -> Iterator[pl.DataFrame]:
        with _explained(self.name):
            for batch in self.body.collect_batches(chunk_size=rows):
                yield self._fitted(batch)

    def cells(self) -> pl.DataFrame:
        """The rows that hold anything, trimmed, with null for an empty cell."""
        with _explained(self.name):
            frame = self._fitted(self.body.collect())
        text = pl.exclude(ROW)
        frame = frame.with_columns(restored(text.str.strip_chars()).str.strip_chars().replace("", None))
        return frame.filter(
            pl.any_horizontal(text.is_not_null()) & ~pl.col("0").str.contains("^(# |```)").fill_null(False)
        )

    def _fitted(self, frame: pl.DataFrame) -> pl.DataFrame:
        beyond = [name for name in frame.columns if name != ROW and int(name) >= len(self.header)]
        if beyond:
            spilled = frame.filter(pl.any_horizontal(pl.col(beyond).str.strip_chars() != ""))
            if spilled.height:
                raise FileError(
                    f"{self.name}, row {spilled[ROW][0]}: there are more cells than the {len(self.header)} columns of "
                    "the header. Put quotes around text or decimal commas that contain the separator."
                )
        return frame.drop(beyond)


@dataclass(frozen=True)
class Sheet:
    """A source before its header has been found.

    Attributes:
        head: Its first rows.
        rows_from: Its rows from an index on, as so many columns.
        text: Its whole text, if it is a text file.
        labelled: Whether the first row is known to be the header.
        account: What has been left out of it, which its tables share.
    """

    name: str
    head: list[list[str]]
    rows_from: Callable[[int, int], pl.LazyFrame]
    text: str = ""
    labelled: bool = False
    in_memory: bool = False
    account: Account = field(default_factory=Account)

    def find_header(self, merit: Callable[[list[str]], int]) -> int | None:
        """The first of the rows that look most like the header, if any does. Title rows come before it."""
        merits = [merit(row) for row in self.head[: 1 if self.labelled else None]]
        return merits.index(max(merits)) if any(merits) else None

    def under(self, header_row: int) -> Table:
        header, below = list(self.head[header_row]), [row for row in self.head[header_row + 1 :] if any(row)]
        while header and not header[-1] and not any(any(row[len(header) - 1 :]) for row in below):
            header.pop()
        names = [row[0] for row in below]
        # R's write.table gives the row names no heading.
        if len(set(names)) == len(names) > 1 and all(len(row) == len(header) + 1 and row[-1] for row in below):
            header.insert(0, "")
        header = pl.select(restored(pl.lit(pl.Series(header, dtype=pl.String)))).to_series().to_list()
        return self.without_header(header_row + 1, header)

    def without_header(self, first_row: int, header: Sequence[str]) -> Table:
        return Table(self.name, list(header), self.rows_from(first_row, len(header)), self.in_memory, self.account)


def widest_row(sheet: Sheet) -> int:
    """The header of a table whose column names are not known in advance: the first row that is nearly full."""
    filled = [sum(map(bool, row)) for row in sheet.head]
    return 0 if sheet.labelled else next(i for i, count in enumerate(filled) if count > 0.6 * max(filled) or count > 3)


def open_sheet(source: Source, kind: str, most_megabytes: int = 200) -> Sheet:
    """Open the source of a `kind` of table, such as "bank"."""
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return _from_frame(f"the {kind} frame", source.lazy(), in_memory=True)
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        return _from_frame(f"the {kind} frame", *_from_pandas(source), in_memory=True)
    if not isinstance(source, str | os.PathLike):
        raise FileError(f"The {kind} must be a file's path or a data frame, not {type(source).__name__}.")
    path, worksheet = split_worksheet(source)
    with _explained(str(path)):
        if path.stat().st_size > most_megabytes * 1e6:
            raise FileError(f"{path.name} is larger than the limit of {most_megabytes:,} MB for a {kind} file.")
        if path.suffix.lower() == ".parquet":
            sheet = _from_frame(path.name, pl.scan_parquet(path, glob=False))
        elif path.suffix.lower() in _EXCEL:
            sheet = _from_workbook(path, worksheet)
        else:
            sheet = _from_text(path.name, read_text(path))
    if not any(map(any, sheet.head)):
        raise FileError(f"{path.name} is empty.")
    return sheet


def split_worksheet(source: str | os.PathLike[str]) -> tuple[Path, str]:
    file, _, worksheet = os.fspath(source).rpartition("#")
    return (Path(file).expanduser(), worksheet) if file.lower().endswith(_EXCEL) else (Path(source).expanduser(), "")


def read_text(path: Path) -> str:
    with _explained(str(path)):
        text = UnicodeDammit(path.read_bytes() or b" ", user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if "\0" in text:
        raise FileError(f"{path.name} is not plain text. Save it as CSV in UTF-8, or as .xlsx or .parquet.")
    return text


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FileError(f"Cannot read {name}: {(error.strerror or str(error)).lower()}.") from None
    except (pl.exceptions.PolarsError, csv.Error) as error:
        cause = str(error).splitlines()[0][:120]
        raise FileError(f"Cannot read {name} as a table ({cause}). Look for a quote that is never closed.") from None


def _from_text(name: str, text: str) -> Sheet:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = [line.group() for line in islice(re.finditer(r".*\n?", text), 4 * _HEAD_ROWS)]

    def plain_cells(separator: str) -> int:
        rows = (row[:500] for row in csv.reader(lines[:_HEAD_ROWS], delimiter=separator) if len(row) > 1)
        return sum(bool(_PLAIN_CELL.fullmatch(cell)) for row in rows for cell in row)

    aligned = sum(len(line.split()) > 1 and not re.search(r"[\t;]|,\D|\d,.*\d,", line) for line in lines[:_HEAD_ROWS])
    separator = max("\t;,", key=plain_cells)
    delimited = text
    if plain_cells(separator) < aligned or not plain_cells(separator):
        separator = "|" if plain_cells("|") else "\t" if aligned else separator
        if separator == "\t":
            delimited = re.sub(r'("[^"\n]*")| +', lambda found: found[1] or "\t", re.sub(r"(?m)^ +| +$", "", text))
            lines = delimited.splitlines(keepends=True)[: 4 * _HEAD_ROWS]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    head, lines_before = [], [0]
    for row in islice(reader, _HEAD_ROWS):
        head.append([cell.strip() for cell in row])
        lines_before.append(reader.line_num)
    if max(map(len, head), default=0) > _MOST_COLUMNS:
        raise FileError(f"{name} has more than the limit of {_MOST_COLUMNS:,} columns.")

    # Polars takes a quote for one only at the very start of a cell.
    if f'{separator} "' in "".join(lines):
        delimited = re.sub(rf'(?m)(^|{re.escape(separator)}) +"', r'\1"', delimited)
    data = delimited.encode()

    def rows_from(first: int, width: int) -> pl.LazyFrame:
        return pl.scan_csv(
            data,
            skip_lines=lines_before[first],
            has_header=False,
            separator=separator,
            schema=dict.fromkeys(map(str, range(width + 3)), pl.String),
            truncate_ragged_lines=True,
            missing_columns="insert",
            extra_columns="ignore",
            raise_if_empty=False,
        ).with_row_index(ROW, offset=first + 1)

    return Sheet(name, head, rows_from, text if len(text) < _LONGEST_KEPT_TEXT else "")


def _from_workbook(path: Path, worksheet: str) -> Sheet:
    import fastexcel

    try:
        book = fastexcel.read_excel(path)
        used = [name for name in book.sheet_names if book.load_sheet(name, header_row=None).height > 1]
        if worksheet not in book.sheet_names and (worksheet or len(used) > 1):
            raise FileError(f"{path.name} has the worksheets {', '.join(used)}. Name one, as in {path.name}#{used[0]}")
        text, numbers = (
            book.load_sheet(
                worksheet or (used[0] if used else 0), header_row=None, skip_rows=0, dtypes=kind
            ).to_polars()
            for kind in ("string", "float")
        )
    except fastexcel.FastExcelError as error:
        raise FileError(f"Cannot read {path.name} as a workbook: {str(error).splitlines()[0]}") from None
    # As text, a number is rounded to nine decimals.
    cells = text.select(
        pl.when(pl.col(column).cast(pl.Float64, strict=False) != numbers[column])
        .then(numbers[column].cast(pl.String))
        .otherwise(column)
        .alias(str(index))
        for index, column in enumerate(text.columns)
    )
    head = [[(cell or "").strip() for cell in row] for row in cells.head(_HEAD_ROWS).iter_rows()]
    return Sheet(path.name, head, lambda first, _: cells.lazy().with_row_index(ROW, offset=1).slice(first))


def _from_frame(name: str, frame: pl.LazyFrame, header: list[str] | None = None, in_memory: bool = False) -> Sheet:
    schema = frame.collect_schema()

    def as_text(index: int, kind: pl.DataType) -> pl.Expr:
        if kind.is_nested():
            return pl.nth(index).cast(pl.List(pl.String)).list.join("|")
        return pl.nth(index).cast(pl.String).str.strip_suffix(".0" if kind.is_float() else "")

    if not schema:
        raise FileError(f"{name} is empty.")
    cells = frame.select(as_text(index, kind).alias(str(index)) for index, kind in enumerate(schema.dtypes()))
    head = [[column.strip() for column in header or schema.names()]]
    return Sheet(name, head, lambda *_: cells.with_row_index(ROW, offset=1), labelled=True, in_memory=in_memory)


def _from_pandas(frame: Any) -> tuple[pl.LazyFrame, list[str]]:
    """Polars' own converter would need PyArrow."""
    if frame.index.name is not None or frame.index.dtype.kind != "i":
        frame = frame.rename_axis(frame.index.name or "").reset_index(allow_duplicates=True)
    columns = {}
    for index in range(frame.shape[1]):
        values = frame.iloc[:, index].to_numpy()
        columns[str(index)] = values if values.dtype.kind in "fiub" else values.astype(str)
    return pl.LazyFrame(columns), [str(column) for column in frame.columns]


def without_blanks(column: pl.Expr) -> pl.Expr:
    """Null in place of NA and its like."""
    return pl.when(column.str.to_lowercase().is_in(BLANKS)).then(None).otherwise(column).name.keep()


def as_number(column: pl.Expr) -> pl.Expr:
    """A number with a decimal point or comma; null for anything else."""
    plain = column.str.strip_chars(" '\N{NO-BREAK SPACE}").str.replace_many(
        [",", "\N{MINUS SIGN}", "\N{EN DASH}"], [".", "-", "-"]
    )
    number = plain.cast(pl.Float64, strict=False)
    return pl.when(number.is_finite()).then(number)
