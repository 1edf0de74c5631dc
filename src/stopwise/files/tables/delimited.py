"""Text files whose cells are parted by a separator, or aligned with spaces."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import polars as pl
from bs4.dammit import UnicodeDammit

from stopwise.errors import FileError
from stopwise.files.tables.cells import HEAD_ROWS, MOST_COLUMNS, ROW, Cells, beyond_header, explained

_LONGEST_KEPT_TEXT = 60_000_000  # Only fixed-width banks need their text, and theirs is shorter.
_SPARE_COLUMNS = 3
_SPACES = " "
_PLAIN_CELL = re.compile(r"\s*([\w .()+-]+|[-+]?\d*,\d+(e[-+]?\d+)?)\s*", re.IGNORECASE)
_HEADING = re.compile(r" *[^\W\d][\w .()-]*")
_QUOTED_LINES = re.compile(r'(?<=[\t;,])"(?:[^"\n]|"")*+\n(?:[^"]|"")*+("|\Z)')


def read_text(path: Path) -> str:
    with explained(str(path)):
        text = UnicodeDammit(path.read_bytes() or b" ", user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if "\0" in text:
        raise FileError(f"{path.name} is not plain text. Save it as CSV in UTF-8, or as .xlsx or .parquet.")
    return text


def from_text(name: str, text: str, separator: str = "") -> Cells:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    separator, delimited = separator or _separator(list(islice(_lines(text), HEAD_ROWS))), text
    if separator == _SPACES:
        separator = "\t"
        delimited = re.sub(r'("[^"\n]*")| +', lambda found: found[1] or "\t", re.sub(r"(?m)^ +| +$", "", text))
    lines = list(islice(_lines(delimited), 4 * HEAD_ROWS))
    if any(line.count(separator) >= MOST_COLUMNS for line in lines):
        raise FileError(f"{name} has more than the limit of {MOST_COLUMNS:,} columns.")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    head, lines_before = [], [0]
    for row in islice(reader, HEAD_ROWS):
        head.append([cell.strip() for cell in row])
        lines_before.append(reader.line_num)

    # Polars takes a quote for one only at the very start of a cell.
    if f'{separator} "' in "".join(lines):
        delimited = re.sub(rf'(?m)(^|{re.escape(separator)}) *("(?:[^"]|"")*+")', r"\1\2", delimited)
    data = delimited.encode()

    def rows_from(first: int, width: int) -> pl.LazyFrame:
        with explained(name):
            _check_rows(name, data, separator, first, width)
        return pl.scan_csv(
            data,
            skip_lines=lines_before[first],
            has_header=False,
            separator=separator,
            schema=dict.fromkeys(map(str, range(width + _SPARE_COLUMNS)), pl.String),
            truncate_ragged_lines=True,
            missing_columns="insert",
            extra_columns="ignore",
            raise_if_empty=False,
        ).with_row_index(ROW, offset=first + 1)

    return Cells(head, rows_from, text if len(text) < _LONGEST_KEPT_TEXT else "")


def _lines(text: str) -> Iterator[str]:
    return (line.group() for line in re.finditer(r".*\n?", text))


def _separator(lines: list[str]) -> str:
    """The one that gives a header and rows as wide as it, or else the most plain words and numbers."""
    # Prose, such as a passage, has more commas and spaces than its table has separators.
    lines = _QUOTED_LINES.sub('""', "".join(lines)).split("\n")
    for separator in "\t;,":
        if _gives_even_table(lines, separator):
            return separator

    def plain_cells(separator: str) -> int:
        rows = (row[:500] for row in csv.reader(lines, delimiter=separator) if len(row) > 1)
        return sum(bool(_PLAIN_CELL.fullmatch(cell)) for row in rows for cell in row)

    aligned = sum(len(line.split()) > 1 and not re.search(r"[\t;]|,\D|\d,.*\d,", line) for line in lines)
    best = max("\t;,", key=plain_cells)
    if plain_cells(best) >= max(aligned, 1):
        return best
    if plain_cells("|"):
        return "|"
    return _SPACES if aligned else best


def _gives_even_table(lines: list[str], separator: str) -> bool:
    rows = [row for row in csv.reader(lines, delimiter=separator) if any(row)]
    header = next((index for index, row in enumerate(rows) if sum(map(bool, row)) > 1), len(rows))
    table = rows[header:]
    # Rows above the header are titles, of which there are few.
    return len(table) > max(header, 1) and len(set(map(len, table))) == 1 and all(map(_HEADING.fullmatch, table[0]))


def _check_rows(name: str, data: bytes, separator: str, first: int, width: int) -> None:
    """Polars cuts a wide row short, and lets a stray quote swallow rows. A look at the punctuation rules most out."""
    other_bytes = bytes(set(range(256)) - set(f'{separator}"\n'.encode()))
    skeleton = re.sub(rb'"[^"\n]*"', b"", data.translate(None, other_bytes).replace(b'""', b""))
    if b'"' not in skeleton and separator.encode() * (width + _SPARE_COLUMNS) not in skeleton:
        return
    rows = csv.reader(io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=""), delimiter=separator)
    for number, row in islice(enumerate(rows, start=1), first, None):
        if "".join(row[width + _SPARE_COLUMNS :]).strip() and not row[0].startswith("# "):
            raise beyond_header(name, number, width)
        if any(_holds_rows(cell, separator, width) for cell in row if "\n" in cell):
            raise FileError(
                f'{name}, row {number}: a quotation mark (") makes the next rows part of one cell. If it is a ditto '
                "mark, write out what it stands for. Otherwise remove it, or save the file as .xlsx."
            )


def _holds_rows(cell: str, separator: str, width: int) -> bool:
    """Whether it lies between lone quotes, or has a row's separators on each line. In prose, spaces follow them."""
    is_between_dittos = cell.strip(" ")[0] in (separator, "\n") and cell.strip(" ")[-1] == separator
    return is_between_dittos or (
        width > 2 and len(re.findall(f"[{separator}](?! )", cell)) == cell.count("\n") * (width - 1)
    )
