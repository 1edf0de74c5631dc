"""TestDesign's item pools: ID, MODEL, PAR1, PAR2, ..., where the model says what each PAR is."""

import re

import polars as pl

from stopwise.files.headings import MODEL_NAMES, squeezed
from stopwise.files.layouts.base import Found
from stopwise.files.options import BankOptions
from stopwise.files.sheets import ROW, Sheet, Table


def read(sheet: Sheet, options: BankOptions | None = None) -> Found | None:
    header_row = sheet.find_header(lambda row: {"model", "par1"} <= set(map(squeezed, row)))
    if header_row is None:
        return None
    table = sheet.under(header_row)
    columns = {squeezed(heading): pl.col(str(index)) for index, heading in enumerate(table.header)}
    listed = [columns.get(f"par{k}", pl.lit(None, pl.String)) for k in range(1, len(table.header) + 4)]
    name = columns["model"].str.to_lowercase().str.replace_all(r"[\W_]", "")
    right_wrong = name.replace_strict(MODEL_NAMES, default=None) == "logistic"
    no_slope = name.is_in(["1pl", "pc", "pcm", "rasch"])
    after_slope = [pl.when(no_slope).then(listed[k]).otherwise(listed[k + 1]) for k in range(len(listed) - 1)]
    count = sum(bool(re.fullmatch(r"par\d+", heading)) for heading in columns)
    parameters = {
        "a": pl.when(no_slope).then(pl.lit("1")).otherwise(listed[0]),
        **{
            heading: pl.when(right_wrong).then(value)
            for heading, value in zip(("b", "c", "upper"), after_slope, strict=False)
        },
        **{f"b{k + 1}": pl.when(~right_wrong).then(after_slope[k]) for k in range(count)},
    }
    others = {
        heading: pl.col(str(index))
        for index, heading in enumerate(table.header)
        if not re.fullmatch(r"par\d+", squeezed(heading))
    }
    wanted = others | parameters
    body = table.cells().lazy().select(ROW, *(value.alias(str(index)) for index, value in enumerate(wanted.values())))
    return Found(Table(table.name, list(wanted), body), "TestDesign pool", scale=1.0)
