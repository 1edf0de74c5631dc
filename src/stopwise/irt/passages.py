"""Which passage each item belongs to, and what it says."""

import re
from collections.abc import Sequence

import polars as pl

PASSAGE_COLUMNS = ("stid", "passage", "passage_id", "stimulus", "testlet")
"""The first of these attributes that the items have names their passages."""
PASSAGE_TEXT = r"(?:(?:passage|stimulus)[\W_]*)?(?:text|wording)"
"""The headings under which a table of passages holds their text."""


def passage_texts(passages: pl.DataFrame | None) -> dict[str, str]:
    """The text of each passage that has one."""
    if passages is None:
        return {}
    columns = [name for name in passages.columns[1:] if re.fullmatch(PASSAGE_TEXT, name, re.IGNORECASE)]
    return filled_cells(passages, columns[0]) if columns else {}


def passage_column(attributes: pl.DataFrame) -> str | None:
    headings = {name.casefold(): name for name in attributes.columns}
    return next((headings[name] for name in PASSAGE_COLUMNS if name in headings), None)


def passage_ids(attributes: pl.DataFrame) -> dict[str, str]:
    """The id of the passage of each item that names one."""
    column = passage_column(attributes)
    return filled_cells(attributes, column) if column else {}


def filled_cells(table: pl.DataFrame, column: str) -> dict[str, str]:
    """A column by the ids in the first column. Only R's NA is blank, since "None" can be meant."""
    rows: Sequence[tuple[str, str | None]] = table.select(table.columns[0], column).cast(pl.String).rows()
    return {id: cell for id, cell in rows if id and cell and cell != "NA"}
