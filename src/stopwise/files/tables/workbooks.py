"""Excel and OpenDocument workbooks."""

from pathlib import Path

import polars as pl

from stopwise.errors import FileError
from stopwise.files.tables.cells import HEAD_ROWS, ROW, Cells
from stopwise.files.tables.isolation import Budget, isolated
from stopwise.files.tables.parsers import worksheet_sizes

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

_BUDGET = Budget(base_bytes=250_000_000, bytes_per_byte=200, seconds_per_megabyte=2)
_CELLS_IN_ANY_FILE = 5_000_000
_CELLS_PER_BYTE = 4


def from_workbook(path: Path, worksheet: str) -> Cells:
    import fastexcel

    worksheet = _chosen_worksheet(path, worksheet)
    try:
        book = fastexcel.read_excel(path)
        text, numbers = (
            book.load_sheet(worksheet, header_row=None, skip_rows=0, dtypes=kind).to_polars()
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
    head = [[(cell or "").strip() for cell in row] for row in cells.head(HEAD_ROWS).iter_rows()]

    def rows_from(first: int, width: int) -> pl.LazyFrame:
        padding = (pl.lit(None, pl.String).alias(str(index)) for index in range(cells.width, width))
        return cells.lazy().with_columns(padding).with_row_index(ROW, offset=1).slice(first)

    return Cells(head, rows_from)


def _chosen_worksheet(path: Path, named: str) -> str:
    """The one that is named or alone in use. A worksheet takes memory for every cell up to its furthest."""
    sizes: dict[str, list[int]] = isolated(worksheet_sizes, "fastexcel", path, _BUDGET)
    if not sizes:
        raise FileError(f"{path.name} is empty.")
    used = [name for name, (rows, _) in sizes.items() if rows > 1] or list(sizes)[:1]
    if named not in sizes and (named or len(used) > 1):
        raise FileError(f"{path.name} has the worksheets {', '.join(used)}. Name one, as in {path.name}#{used[0]}")
    chosen = named or used[0]
    rows, columns = sizes[chosen]
    if rows * columns > _CELLS_IN_ANY_FILE + _CELLS_PER_BYTE * path.stat().st_size:
        raise FileError(
            f"{path.name} spans {rows:,} rows and {columns:,} columns, nearly all empty. Look for a stray cell far "
            "from the table (Ctrl+End goes there), or save the table as CSV."
        )
    return chosen
