"""Polars and pandas frames, and the data files of SPSS, Stata and R, which become frames."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from stopwise._extras import needs_extra
from stopwise.files.tables.cells import ROW, Cells
from stopwise.files.tables.isolation import Budget, isolated
from stopwise.files.tables.parsers import r_columns, spss_or_stata_columns

_R_INTEGER_NA = -(2**31)
_BARS_ESCAPED = pl.element().str.replace_all("|", r"\|", literal=True)

_R_FILES = (".rds", ".rda", ".rdata")
DATA_FILES = (".sav", ".zsav", ".dta", *_R_FILES)

# R packs a 0 or 1 into little more than a bit.
_BUDGET = Budget(base_bytes=300_000_000, bytes_per_byte=150, seconds_per_megabyte=8)


def from_frame(frame: pl.LazyFrame, header: list[str] | None = None) -> Cells:
    schema = frame.collect_schema()

    def as_text(index: int, kind: pl.DataType) -> pl.Expr:
        if kind.is_nested():
            return pl.nth(index).cast(pl.List(pl.String)).list.eval(_BARS_ESCAPED).list.join("|")
        if kind in (pl.Int32, pl.Int64):
            # reticulate hands R's NA over as the number that R stores it as.
            return pl.when(pl.nth(index) != _R_INTEGER_NA).then(pl.nth(index)).cast(pl.String)
        return pl.nth(index).cast(pl.String).str.strip_suffix(".0" if kind.is_float() else "")

    cells = frame.select(as_text(index, kind).alias(str(index)) for index, kind in enumerate(schema.dtypes()))
    head = [[column.strip() for column in header or schema.names()]]
    return Cells(head, lambda *_: cells.with_row_index(ROW, offset=1), labelled=True)


def from_pandas(frame: Any) -> Cells:
    """Polars' own converter would need PyArrow."""
    if frame.index.name is not None or frame.index.dtype.kind != "i":
        frame = frame.rename_axis(frame.index.name or "").reset_index(allow_duplicates=True)
    columns = {str(index): _from_series(frame.iloc[:, index]) for index in range(frame.shape[1])}
    return from_frame(pl.LazyFrame(columns), [str(column) for column in frame.columns])


def _from_series(column: Any) -> pl.Series:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiub":
        return pl.Series(column.to_numpy(), nan_to_null=True)
    # A missing value must not become the word None, which can be an option.
    missing = column.isna().to_numpy()
    values = (column if column.dtype.kind in "Mm" else column.astype(object)).to_numpy()
    return pl.Series(values.astype(str), dtype=pl.String).scatter(np.flatnonzero(missing), None)


def from_data_file(path: Path) -> Cells:
    library, parse = ("rdata", r_columns) if path.suffix.lower() in _R_FILES else ("pyreadstat", spss_or_stata_columns)
    with needs_extra("data-files", f"Reading {path.name}"):
        if find_spec(library) is None:
            raise ModuleNotFoundError(name=library)
    headings, columns, labels = [], {}, {}
    for index, (heading, values, pairs) in enumerate(isolated(parse, library, path, _BUDGET)):
        headings.append(heading)
        # NaN, which differs from itself, stands for a missing value even among text or whole numbers.
        columns[str(index)] = pl.Series([value if value == value else None for value in values], strict=False)
        labels[index] = {str(code).removesuffix(".0"): label for code, label in pairs}
    return replace(from_frame(pl.LazyFrame(columns), headings), value_labels=labels)
