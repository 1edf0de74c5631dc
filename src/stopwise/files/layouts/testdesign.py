"""TestDesign's item pools: ID, MODEL, PAR1, PAR2, ..., where the model says what each PAR is."""

import polars as pl

from stopwise.errors import BankError
from stopwise.files.headings import MODEL_NAMES, squeezed
from stopwise.files.layouts.base import Found
from stopwise.files.layouts.headed import Columns
from stopwise.files.options import BankOptions
from stopwise.files.sheets import ROW, Sheet, Table, as_number, without_blanks

_WITHOUT_SLOPE = ("1pl", "pc", "pcm", "rasch")
_COUNTS = {"1pl": 1, "rasch": 1, "1plm": 2, "2pl": 2, "2plm": 2, "3pl": 3, "3plm": 3}
_MOST_RIGHT_WRONG = 4


def read(sheet: Sheet, options: BankOptions) -> Found | None:
    header_row = sheet.find_header(lambda row: "model" in map(str.lower, row) and "par1" in map(squeezed, row))
    if header_row is None:
        return None
    columns = Columns.under(sheet, header_row)
    pars = columns.series(r"par(\d+)")
    name = columns.cells[str(columns.matching("model")[0])].str.to_lowercase().str.replace_all(r"[\W_]", "")
    right_wrong = name.replace_strict(MODEL_NAMES, default=None) == "logistic"
    own_count = name.replace_strict(_COUNTS, default=_MOST_RIGHT_WRONG)
    count = pl.select(pl.when(right_wrong).then(own_count).otherwise(len(pars))).to_series()
    _check_no_surplus(columns, pars, count)

    listed: list[pl.Expr] = [pl.when(count > k).then(pl.col(str(index))) for k, index in enumerate(pars)]
    listed.append(pl.lit(None, pl.String))
    no_slope = name.is_in(_WITHOUT_SLOPE)
    after_slope = [pl.when(no_slope).then(listed[k]).otherwise(listed[k + 1]) for k in range(len(pars))]
    wanted = [(heading, pl.col(str(index))) for index, heading in enumerate(columns.header) if index not in pars]
    wanted.append(("a", pl.when(no_slope).then(pl.lit("1")).otherwise(listed[0])))
    for heading, value in zip(("b", "c", "upper"), after_slope, strict=False):
        wanted.append((heading, pl.when(right_wrong).then(value)))
    wanted += [(f"b{k}", pl.when(~right_wrong).then(value)) for k, value in enumerate(after_slope, start=1)]
    body = columns.cells.lazy().select(ROW, *(value.alias(str(index)) for index, (_, value) in enumerate(wanted)))
    table = Table(sheet.name, [heading for heading, _ in wanted], body, account=sheet.account)
    return Found(table, "TestDesign pool", D=1.0)


def _check_no_surplus(columns: Columns, pars: list[int], count: pl.Series) -> None:
    """A PAR that the row's model has no use for must be blank or 0."""
    unused = [pl.when(count <= k).then(pl.col(str(index))).alias(str(index)) for k, index in enumerate(pars)]
    cells = columns.cells.lazy().select(ROW, *unused).unpivot(index=ROW).drop_nulls()
    value = pl.col("value")
    surplus = cells.filter(without_blanks(value).is_not_null() & as_number(value).ne_missing(0)).collect()
    if surplus.height:
        number, index, text = surplus.sort(ROW).row(0)
        raise BankError(
            f"{columns.sheet.name}, row {number}: {columns.header[int(index)]} is {text}, but the item's model has no "
            "such parameter. Correct the model, or leave the cell blank."
        )
