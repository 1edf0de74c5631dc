"""TIMSS and PIRLS: Slope (aj), Location (bj), Guessing (cj), Step 1 (dj1), ... Step k is the location minus dk.

In the workbooks each heading is merged over two columns, the estimate and its standard error.
"""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from stopwise.errors import BankError
from stopwise.files.banks.conversion import padding_question
from stopwise.files.banks.layouts.base import Found, Record, with_steps
from stopwise.files.banks.layouts.headed import Columns, header_with
from stopwise.files.options import BankOptions
from stopwise.files.tables.account import opening_of
from stopwise.files.tables.cells import ROW, without_blanks
from stopwise.files.tables.sheets import Sheet

_SCALING_CONSTANT = 1.7


def read(sheet: Sheet, options: BankOptions) -> Found | None:
    header_row = header_with(sheet, options, r"Slope\s*\(a[ij]\)", r"Location\s*\(b[ij]\)")
    if header_row is None:
        return None
    columns = Columns.under(sheet, header_row)
    main = [columns.matching("slopea[ij]")[0], columns.matching("locationb[ij]")[0]]
    guessing, offsets = columns.matching("guessingc[ij]")[:1], columns.series(r"step(\d+)d[ij]\d+")
    used = [*main, *guessing, *offsets]
    columns = _with_merged_headings(_without_text_rows(columns, used))
    errors = [index + 1 for index in used if columns.header[index + 1 : index + 2] == [""]]
    sheet.account.unused_columns += [f"SE of {columns.header[index - 1]}" for index in errors]
    all_steps = _without_padding(columns.numbers(offsets), options.padding, sheet.name)
    records: list[Record] = []
    rows = zip(columns.cells[ROW], columns.numbers(main), columns.numbers(guessing), all_steps, strict=True)
    for number, values, lower, steps in rows:
        if len(values) < 2:
            raise BankError(f"{sheet.name}, row {number}: an item needs both a slope and a location.")
        slope, location = values
        thresholds = [location - offset for offset in steps] or [location]
        records.append(with_steps(options.model or "gpcm", slope, thresholds) | {"c": lower[0] if lower else 0})
    # Others use these headings too, so only the studies' names settle D.
    titles = " ".join(cell for row in sheet.head[:header_row] for cell in row)
    D = _SCALING_CONSTANT if re.search("TIMSS|PIRLS", titles) else None
    return Found(columns.converted([*used, *errors], records), "TIMSS parameters, step k = location - dk", D)


def _without_padding(rows: list[list[float]], padding: str | None, name: str) -> list[list[float]]:
    """The studies leave unused steps blank, but a copy may have filled them with zeros."""
    has_blanks = len(set(map(len, rows))) > 1
    if padding is None and not has_blanks and any(steps[-1:] == [0] for steps in rows):
        raise padding_question(name)
    return [list(np.trim_zeros(steps, "b")) for steps in rows] if padding == "zero" else rows


def _without_text_rows(columns: Columns, parameters: list[int]) -> Columns:
    """Subheadings, the names of sections and footnotes stand among the items."""
    has_parameters = pl.any_horizontal(without_blanks(pl.col(str(index))).is_not_null() for index in parameters)
    for number, *cells in columns.cells.filter(~has_parameters).select(ROW, pl.exclude(ROW)).iter_rows():
        columns.sheet.account.leave_out("no parameters", [(number, opening_of(cells))])
    return replace(columns, cells=columns.cells.filter(has_parameters))


def _with_merged_headings(columns: Columns) -> Columns:
    """Item and RMSD may be merged over two columns too. The ids are in the one that tells the items apart."""
    header = list(columns.header)
    for index in columns.matching("item|rmsd"):
        if header[index + 1 : index + 2] != [""]:
            continue
        left, right = (columns.cells[str(each)].drop_nulls().n_unique() for each in (index, index + 1))
        if header[index].lower() == "item" and right > left:
            header[index : index + 2] = "block", header[index]
        else:
            header[index + 1] = f"{header[index]} 2"
    return replace(columns, header=header)
