"""Polars and pandas frames."""

from typing import Any

import polars as pl

from stopwise.files.cells import ROW, Cells


def from_frame(frame: pl.LazyFrame, header: list[str] | None = None) -> Cells:
    schema = frame.collect_schema()

    def as_text(index: int, kind: pl.DataType) -> pl.Expr:
        if kind.is_nested():
            return pl.nth(index).cast(pl.List(pl.String)).list.join("|")
        return pl.nth(index).cast(pl.String).str.strip_suffix(".0" if kind.is_float() else "")

    cells = frame.select(as_text(index, kind).alias(str(index)) for index, kind in enumerate(schema.dtypes()))
    head = [[column.strip() for column in header or schema.names()]]
    return Cells(head, lambda *_: cells.with_row_index(ROW, offset=1), labelled=True)


def from_pandas(frame: Any) -> Cells:
    """Polars' own converter would need PyArrow."""
    if frame.index.name is not None or frame.index.dtype.kind != "i":
        frame = frame.rename_axis(frame.index.name or "").reset_index(allow_duplicates=True)
    columns = {}
    for index in range(frame.shape[1]):
        values = frame.iloc[:, index].to_numpy()
        columns[str(index)] = values if values.dtype.kind in "fiub" else values.astype(str)
    return from_frame(pl.LazyFrame(columns), [str(column) for column in frame.columns])
