"""What every format is turned into, cells of text, and what a cell can mean."""

import csv
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from types import MappingProxyType
from typing import NamedTuple

import polars as pl

from stopwise.errors import FileError

ROW = "\0row"
BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", ".", "-")
HEAD_ROWS = 60
MOST_COLUMNS = 250_000


class Cells(NamedTuple):
    """A format's reader returns these, and `Sheet` says what each is."""

    head: list[list[str]]
    rows_from: Callable[[int, int], pl.LazyFrame]
    text: str = ""
    labelled: bool = False
    value_labels: Mapping[int, Mapping[str, str]] = MappingProxyType({})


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
