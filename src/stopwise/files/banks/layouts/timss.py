"""TIMSS and PIRLS: Slope (aj), Location (bj), Guessing (cj), Step 1 (dj1), ... Step k is the location minus dk.

In the workbooks each heading is merged over two columns, the estimate and its standard error.
"""

import re

import numpy as np
import polars as pl

from stopwise.errors import BankError
from stopwise.files.banks.conversion import padding_question
from stopwise.files.banks.layouts.base import Found, Record, with_steps
from stopwise.files.banks.layouts.headed import Columns
from stopwise.files.tables.account import opening_of
from stopwise.files.tables.cells import column_at, without_blanks

_SCALING_CONSTANT = 1.7


def read(columns: Columns) -> Found:
    sheet, options = columns.sheet, columns.options
    main = [columns.matching("slopea[ij]")[0], columns.matching("locationb[ij]")[0]]
    guessing, offsets = columns.matching("guessingc[ij]")[:1], columns.series(r"step(\d+)d[ij]\d+")
    used = [*main, *guessing, *offsets]
    # Subheadings, the names of sections and footnotes stand among the items.
    has_parameters = pl.any_horizontal(without_blanks(column_at(*used)).is_not_null())
    for number, *cells in columns.cells.remove(has_parameters).iter_rows():
        sheet.account.leave_out("no parameters", [(number, opening_of(cells))])
    columns.cells = columns.cells.filter(has_parameters)
    _name_merged_columns(columns, used)

    def item(values: list[float], lower: list[float], steps: list[float]) -> Record:
        if len(values) < 2:
            raise BankError("an item needs both a slope and a location.")
        slope, location = values
        thresholds = [location - offset for offset in steps] or [location]
        return with_steps(options.model or "gpcm", slope, thresholds) | {"c": lower[0] if lower else 0}

    # The studies leave unused steps blank, but a copy may have filled them with zeros.
    all_steps = columns.numbers(offsets)
    if options.padding == "zero":
        all_steps = [list(np.trim_zeros(steps, "b")) for steps in all_steps]
    elif not options.padding and len(set(map(len, all_steps))) == 1 and any(steps[-1:] == [0] for steps in all_steps):
        raise padding_question(sheet.name)
    table = columns.converted(item, columns.numbers(main), columns.numbers(guessing), all_steps)
    # Others use these headings too, so only the studies' names settle D.
    D = _SCALING_CONSTANT if re.search("TIMSS|PIRLS", str(sheet.head[: columns.header_row])) else None
    return Found(table, "TIMSS parameters, step k = location - dk", D)


def _name_merged_columns(columns: Columns, parameters: list[int]) -> None:
    """Item and RMSD may be merged over two columns too. The ids are in the one that tells the items apart."""
    header = columns.header
    for index in [*parameters, *columns.matching("item|rmsd")]:
        if header[index + 1 : index + 2] != [""]:
            continue
        left, right = (columns.cells[str(each)].drop_nulls().n_unique() for each in (index, index + 1))
        if index in parameters:
            columns.taken.add(index + 1)
            columns.sheet.account.unused_columns.append(f"SE of {header[index]}")
        elif header[index].lower() == "item" and right > left:
            header[index : index + 2] = "block", header[index]
        else:
            header[index + 1] = f"{header[index]} 2"
