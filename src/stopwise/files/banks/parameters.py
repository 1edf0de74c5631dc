"""From the text of items' rows to checked parameters in the plain layout."""

from typing import NamedTuple

import numpy as np
import polars as pl

from stopwise._checks import number
from stopwise._kernels import Floats
from stopwise.errors import BankError, Suggestion, UnsettledError
from stopwise.files.banks import unread_columns
from stopwise.files.banks.conversion import is_headed_like_mirt, plain_parameters
from stopwise.files.banks.item_rows import ItemRows
from stopwise.files.banks.parameter_columns import ParameterColumns
from stopwise.files.banks.slopes import take_directions
from stopwise.files.options import BankOptions
from stopwise.irt.models import MODELS
from stopwise.irt.models.base import Problem
from stopwise.spelling import spelled

_LARGEST_SLOPE = 1_000
_IF_NOT_GRADED = (
    Suggestion({"model": "gpcm"}, "if they are the steps of partial credit items"),
    Suggestion({"form": "intercept"}, "if they are intercepts"),
)

_NORMAL_METRIC = (1.7, 1.701, 1.702)
_METRICS = (
    Suggestion({"D": 1}, "if the slopes are in the logistic metric (mirt, flexMIRT, IRTPRO, catR's default, PROMIS)"),
    Suggestion({"D": 1.7}, "if they are in the normal metric (the default of BILOG-MG, NAEP, TIMSS)"),
)


class Parameters(NamedTuple):
    """The parameters in the plain layout, the indexes of the columns that they came from, and how those were read."""

    table: pl.DataFrame
    used: set[int]
    notes: list[str]
    directions: Floats | None


def parameters_of(items: ItemRows, options: BankOptions, layouts_constant: float | None) -> Parameters:
    columns = ParameterColumns(items, options)
    stated_constants, directions = _take_constants(columns), take_directions(columns)
    faulty_cells, columns.problems = columns.problems, []
    try:
        plain = plain_parameters(columns)
    except BankError:
        # Faulty cells come before any question about the file, which they may have caused.
        items.refuse(faulty_cells)
        raise
    readable = ~np.any([rows for rows, _ in faulty_cells], axis=0)
    problems = faulty_cells + [(rows & readable, say) for rows, say in columns.problems + _model_problems(plain)]
    items.refuse(problems, suggestions=_IF_NOT_GRADED if "graded" in plain["model"] else ())
    # With two categories and no asymptote, every model is the 2PL.
    fits_any_model = "b" in plain and not {"c", "d"} & set(plain.columns)
    if columns.asked and columns.asked not in plain["model"] and not fits_any_model:
        raise BankError(
            f"{items.name}: {spelled('model')} says {options.model}, but the columns describe {plain['model'][0]} "
            "items. Name thresholds b1, b2, ... and nominal parameters a1, c1, a2, c2, ..."
        )
    spare = {items.roles[role] for role in columns.unread()}
    unread_columns.check_spare(items, spare)
    D = np.broadcast_to(_scaling_constant(columns, stated_constants, layouts_constant), plain.height)
    table = plain.select(items.cells["id"], "model", pl.Series("D", D), pl.exclude("model"))
    return Parameters(table, set(items.numeric_roles.values()) - spare, columns.notes, directions)


def _model_problems(plain: pl.DataFrame) -> list[Problem]:
    problems = []
    for name, model in MODELS.items():
        own = (plain["model"] == name).to_numpy()
        if own.any():
            problems += [(rows & own, say) for rows, say in model.problems(plain)]
    for column in (column for column in plain.columns if column[0] == "a"):
        steep = (plain[column].abs() > _LARGEST_SLOPE).fill_null(False).to_numpy()
        problems.append((steep, f"the slope is beyond the limit of {_LARGEST_SLOPE:,}. Is a decimal point missing?"))
    return problems


def _take_constants(columns: ParameterColumns) -> Floats:
    """The column of D, or blanks. Where letter case is lost, `d` is that column if it can be nothing else."""
    d, could_be_asymptote = columns.peek("d"), columns.has_any("b", "c")
    is_constant = np.isin(d, _NORMAL_METRIC).all() or ((d == 1).all() and not could_be_asymptote)
    return columns.pop("d") if is_constant and "D" not in columns and columns.has_any("b", "b1") else columns.read("D")


def _scaling_constant(columns: ParameterColumns, column: Floats, of_layout: float | None) -> Floats | float:
    """D from the file's column, else from the user, else from the layout."""
    name, asked = columns.name, columns.options.D
    if asked is not None:
        asked = number("D", asked, above=0, most=10)
    stated = np.unique(column[np.isfinite(column)])
    if stated.size:
        if stated[0] <= 0 or stated[-1] > 10 or (len(stated) > 1 and np.isnan(column).any()):
            raise BankError(f"{name}: the column D must hold the scaling constant, such as 1 or 1.7, for every item.")
        if asked is not None and np.abs(stated - asked).max() > 0.005:
            raise BankError(
                f"{name} has D = {stated[-1]:g} in its column D, but {spelled(D=asked)} was given. Drop one of them."
            )
        return np.where(np.isnan(column), stated[0], column)
    D = asked or of_layout or columns.D
    if D is None:
        subject = f"{name} has mirt's headings but" if is_headed_like_mirt(columns) else name
        raise UnsettledError(
            f"{subject} does not give the scaling constant D, and the wrong one misstates information by up to "
            "2.9 times.",
            _METRICS,
        )
    return D
