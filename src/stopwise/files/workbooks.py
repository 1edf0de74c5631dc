"""Excel and OpenDocument workbooks."""

from pathlib import Path

import polars as pl

from stopwise.errors import FileError
from stopwise.files.cells import HEAD_ROWS, ROW, Cells

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def from_workbook(path: Path, worksheet: str) -> Cells:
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
    head = [[(cell or "").strip() for cell in row] for row in cells.head(HEAD_ROWS).iter_rows()]
    return Cells(head, lambda first, _: cells.lazy().with_row_index(ROW, offset=1).slice(first))
