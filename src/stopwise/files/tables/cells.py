"""What every format is turned into, cells of text, and what a cell can mean."""

import csv
import math
import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

import polars as pl

from stopwise.errors import FileError

ROW = "\0row"
BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", ".", "-")
NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
HEAD_ROWS = 60
_TRUTH = {"true": 1.0, "false": 0.0}
MOST_COLUMNS = 250_000

# Some spreadsheets take the full-width signs for the plain ones.
_EQUALS = r"=@\uff1d\uff20"
_SIGNS = r"+\-\uff0b\uff0d"
_OPENING = rf"\s*[{_EQUALS}{_SIGNS}\t\r]"
# A signed number stays as it is. Text with an apostrophe of its own there gets a second, and so keeps the first.
_AT_START = rf"(?s)^(\s*[{_EQUALS}\t\r]|\s*[{_SIGNS}].*[^\d.,\s]|'+{_OPENING})"

# A spreadsheet that expects another separator starts a cell at these, quoted or not. After one, a sign counts only if
# it leads to a function or a link, so that lists of dashed lines stay as they are.
_BREAKS = r";\t\r\n"
_AFTER_BREAK = rf"""'*[ "]*(?:[{_EQUALS}]|[{_SIGNS}][^{_BREAKS}]*[(!])"""


@dataclass(frozen=True)
class Cells:
    """What a format's reader returns.

    Attributes:
        head: The first rows.
        rows_from: The rows from an index on, as so many columns.
        text: The whole text, if it is a text file.
        labelled: Whether the first row is known to be the header.
        value_labels: For the columns of a data file that have them, what each code stands for.
    """

    head: list[list[str]]
    rows_from: Callable[[int, int], pl.LazyFrame]
    text: str = ""
    labelled: bool = False
    value_labels: Mapping[int, Mapping[str, str]] = field(default_factory=dict)


@contextmanager
def explained(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FileError(f"Cannot read {name}: {(error.strerror or str(error)).lower()}.") from None
    except (pl.exceptions.PolarsError, csv.Error) as error:
        cause = str(error).splitlines()[0][:120]
        raise FileError(f"Cannot read {name} as a table ({cause}). Look for a quote that is never closed.") from None


def beyond_header(name: str, row: int, width: int) -> FileError:
    return FileError(
        f"{name}, row {row}: there are more cells than the {width} columns of the header. Put quotes around text or "
        "decimal commas that contain the separator."
    )


def column_at(*places: int) -> pl.Expr:
    """A table's columns are named by their places, since headings can be blank or repeated."""
    return pl.col(map(str, places))


def without_blanks(column: pl.Expr) -> pl.Expr:
    """Null in place of NA and its like."""
    return pl.when(column.str.to_lowercase().is_in(BLANKS)).then(None).otherwise(column).name.keep()


def without_last_blanks(cells: Iterable[str | None], blanks: Container[str] = BLANKS) -> list[str]:
    """With "" for NA and its like, and without the blanks at the end."""
    filled = [cell if cell and cell.lower() not in blanks else "" for cell in cells]
    while filled and not filled[-1]:
        filled.pop()
    return filled


def as_number(column: pl.Expr) -> pl.Expr:
    """A number with a decimal point or comma; null for anything else."""
    plain = column.str.strip_chars(" '\N{NO-BREAK SPACE}").str.replace_many(
        [",", "\N{MINUS SIGN}", "\N{EN DASH}"], [".", "-", "-"]
    )
    number = plain.cast(pl.Float64, strict=False)
    return pl.when(number.is_finite()).then(number)


def defused(text: pl.Expr) -> pl.Expr:
    return text.str.replace_all(rf"([{_BREAKS}])({_AFTER_BREAK})", "${1}'${2}").str.replace(_AT_START, "'$1")


def restored(text: pl.Expr) -> pl.Expr:
    """The text as it was before `defused`. Spreadsheets put the same apostrophe at the start of a cell."""
    return text.str.replace(rf"^'('*{_OPENING})", "$1").str.replace_all(rf"([{_BREAKS}])'({_AFTER_BREAK})", "$1$2")


def as_label(column: pl.Expr) -> pl.Expr:
    """Null for a blank. The word None is a group's name, as it is among treatments."""
    return pl.when(column.str.to_lowercase() == "none").then(column).otherwise(without_blanks(column))


def plain_number(word: str) -> float:
    """NaN if the word is no number."""
    try:
        return float(word.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return math.nan


def number_in(word: str) -> float:
    """Likewise, with true and false as 1 and 0."""
    return _TRUTH.get(word.lower(), plain_number(word))
